package inverse

import (
	"context"
	"fmt"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/record"
	"github.com/matprobe/matprobe/linop"
)

// Model is B = S⁻¹ for a sparse S, and a [linop.Factorer]. A solve with B is a product
// with S, and a product with B is a solve with S.
type Model struct {
	s      *pattern.Model
	solver solver
}

func newModel(s *pattern.Model) *Model { return &Model{s, solver{s: s.Sparse()}} }

// SparseInverse returns S.
func (m *Model) SparseInverse() *linop.Sparse { return m.s.Sparse() }

// Dims implements [linop.Operator].
func (m *Model) Dims() (rows, cols int) { return m.s.Dims() }

// Traits implements [linop.Describer].
func (m *Model) Traits() linop.Traits { return m.s.Traits() }

// Mul implements [linop.Operator].
func (m *Model) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, m, x, false)
}

// MulT implements [linop.Transposer].
func (m *Model) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, m, x, true)
}

// MulPlanes implements [linop.Planar].
func (m *Model) MulPlanes(ctx context.Context, dst, x dense.Mat, adjoint bool) error {
	return m.solver.apply(ctx, dst, x, adjoint)
}

// Parameters returns the number of entries of S.
func (m *Model) Parameters() int { return m.s.Parameters() }

// Scaled implements [family.Model].
func (m *Model) Scaled(c float64) family.Model { return newModel(m.s.Scaled(1 / c).(*pattern.Model)) }

// Rescaled implements [family.RescalableModel].
func (m *Model) Rescaled(left, right []float64) family.Model {
	return newModel(m.s.Rescaled(reciprocals(right), reciprocals(left)).(*pattern.Model))
}

func reciprocals(v []float64) []float64 {
	out := make([]float64, len(v))
	for i, x := range v {
		out[i] = 1 / x
	}
	return out
}

// A record holds the layout and the arrays of S, with these before their names.
const layoutPrefix, arrayPrefix = "inverse-", "inverse_"

// Record implements [family.Model].
func (m *Model) Record() *record.Record {
	s := m.s.Record()
	r := record.New(layoutPrefix+s.Layout, m)
	r.PutPart(arrayPrefix, s)
	return r
}

func decode(r *record.Record) (family.Model, error) {
	if r.Rows != r.Cols {
		return nil, fmt.Errorf("an inverse cannot be %d×%d", r.Rows, r.Cols)
	}
	s, err := pattern.Decode(r.Part(arrayPrefix, strings.TrimPrefix(r.Layout, layoutPrefix)))
	if err != nil {
		return nil, err
	}
	return newModel(s.(*pattern.Model)), nil
}
