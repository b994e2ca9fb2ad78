package linear

import (
	"context"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sparse/lu"
)

// canShift reports whether members are symmetric and stay members when a
// multiple of the identity is added.
func (s *span) canShift(ctx context.Context) (bool, error) {
	if s.mirror == nil || !s.CanBeSemidefinite() {
		return false, nil
	}
	identity := make([]float64, s.Len())
	s.addIdentity(identity, 1)
	return s.holds(ctx, identity)
}

func (s *span) addIdentity(values []float64, c float64) {
	for i := range s.Rows {
		values[s.find(i, i)] += c
	}
}

// shiftToSemidefinite adds to a symmetric member the least multiple of the
// identity that makes it positive semidefinite.
func (s *span) shiftToSemidefinite(ctx context.Context, values []float64) (float64, error) {
	if !s.full {
		return lu.ShiftToSemidefinite(ctx, s.Support, values)
	}
	shift := max(0, -dense.SymEigValues(s.matrix(values))[0])
	s.addIdentity(values, shift)
	return shift, nil
}
