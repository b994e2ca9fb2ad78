package linop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
)

// epsilon is the gap between 1 and the next float64.
const epsilon = 0x1p-52

// HessianOptions describes the function whose Hessian is wanted. The zero value works.
type HessianOptions struct {
	// Noise is the relative error of the gradient, such as 1e-7 if it is
	// computed in float32. The default is float64 rounding.
	Noise float64

	// Scale is the typical size of a variable. The default is 1.
	Scale float64
}

// Hessian returns the symmetric matrix of second derivatives at a point, given
// a function that sets dst, which starts as zeros, to the gradient at x.
//
// A product with v takes two gradients: (∇f(x + hv) − ∇f(x − hv))/2h. The step
// moves no variable by more than ∛Noise times its size, or times Scale if that
// is larger, which for a smooth function leaves an error near Noise^⅔.
func Hessian(gradient func(ctx context.Context, dst, x []float64) error, point []float64, opt HessianOptions) (Operator, error) {
	if gradient == nil || len(point) == 0 {
		return nil, errors.New("a Hessian needs a gradient function and a point")
	}
	if !dense.Column(point).Finite() {
		return nil, errors.New("the point of a Hessian has a NaN or infinite entry")
	}
	if !(opt.Noise >= 0 && opt.Noise < 1 && opt.Scale >= 0 && opt.Scale <= math.MaxFloat64) {
		return nil, fmt.Errorf("a Hessian needs a noise from 0 to below 1 and a finite scale of at least 0, not %g and %g", opt.Noise, opt.Scale)
	}
	point = slices.Clone(point)
	step, scale := math.Cbrt(max(opt.Noise, epsilon)), cmp.Or(opt.Scale, 1)
	apply := func(ctx context.Context, dst, v []float64) error {
		largest := 0.0
		for i, x := range point {
			largest = max(largest, math.Abs(v[i])/max(math.Abs(x), scale))
		}
		if largest == 0 {
			return nil
		}
		for i := range v {
			v[i] = v[i] / largest * step
		}
		x, behind := make([]float64, len(v)), make([]float64, len(v))
		if err := gradient(ctx, dst, floats.AddTo(x, point, v)); err != nil {
			return err
		}
		if err := gradient(ctx, behind, floats.SubTo(x, point, v)); err != nil {
			return err
		}
		floats.Sub(dst, behind)
		floats.Scale(largest/(2*step), dst)
		return nil
	}
	return VecFunc{Rows: len(point), Apply: apply, Symmetric: true, Noise: 4 * step * step}, nil
}
