package lu

import (
	"context"
	"errors"
	"math"
	"math/cmplx"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sparse"
)

// ShiftToSemidefinite adds to the diagonal of a Hermitian matrix the least shift
// that makes it positive semidefinite, found to a thousandth by bisection. If
// the matrix is too large to factorise, it adds Gershgorin's bound.
func ShiftToSemidefinite(ctx context.Context, s sparse.Support, values []float64) (shift float64, err error) {
	var scale float64
	for i := range s.Rows {
		var sum float64
		for k := s.Start[i]; k < s.Start[i+1]; k++ {
			sum += cmplx.Abs(s.At(values, k))
		}
		diagonal := values[s.Find(i, i)]
		scale, shift = max(scale, sum), max(shift, sum-math.Abs(diagonal)-diagonal)
	}
	if shift > 0 {
		if shift, err = leastShift(ctx, s, values, 1e-15*scale, shift); err != nil {
			return 0, err
		}
	}
	for i := range s.Rows {
		values[s.Find(i, i)] += shift
	}
	return shift, nil
}

// leastShift searches between a shift that is only rounding and one that is enough.
func leastShift(ctx context.Context, s sparse.Support, values []float64, negligible, enough float64) (float64, error) {
	plan, err := NewPlan(ctx, s)
	if errors.Is(err, errors.ErrUnsupported) {
		return enough, nil
	}
	if err != nil {
		return 0, err
	}
	re, im := s.Parts(values)
	for low, try := negligible, negligible; enough > 1.001*low; try = math.Sqrt(low) * math.Sqrt(enough) {
		switch _, err := plan.Factor(ctx, Matrix{Values: re, Imag: im, Shift: dense.Constant(s.Rows, complex(try, 0))}, Positive); {
		case err == nil:
			enough = try
		case errors.Is(err, ErrPivot):
			low = try
		default:
			return 0, err
		}
	}
	if enough <= negligible {
		return 0, nil
	}
	return enough, nil
}
