package rowfit

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/ridge"
	"github.com/matprobe/matprobe/internal/sparse"
)

// slowSweep is the fall in the ridge, from one sweep to the next, at which they end.
const slowSweep = 0.97

// Separate finds the part S on the support of a matrix A = S + L, where L has
// nearly low rank, from right products y = A·x with random probes of like size.
// It improves values, a first guess at S, in place, keeps them self-adjoint if it
// is given a mirror, and returns y − S·x. S leaves out what L has on the support.
//
// The rows of y − S·x lie near one subspace, that of L. Each sweep whitens them
// by their own covariance, which discounts that subspace, and regresses every
// row anew. For L of rank k and rows of w places it takes more than k + w
// probes. This is a heuristic: it has no proof of convergence.
func Separate(ctx context.Context, s sparse.Support, mirror sparse.Mirror, values []float64, x, y dense.Mat) (dense.Mat, error) {
	residual := y.Field().New(y.Rows, y.Cols)
	s.Residual(residual, values, x, y)
	width := float64(s.Len()) / float64(s.Rows)
	if s.Len() == 0 || x.Cols < s.Widest()+2 {
		return residual, nil
	}
	whitened := y.Field().New(x.Rows, x.Cols)
	level := math.Inf(1)
	for range sweeps(s, x.Cols) {
		axes, last := ridge.AxesOfGram(dense.Gram(residual)), level
		// Fitting width entries of each row has taken about so much energy out of every direction.
		// Without that ridge the sweeps would drive width of the singular values to zero, whatever A is.
		if level = ridge.ForFreedom(axes.S, width); level == 0 || level > slowSweep*last {
			break
		}
		basis := axes.Whitener(level)
		basis.Scale(math.Sqrt(level))
		dense.Gemm(false, false, 1, x, basis, 0, whitened)
		mulInPlace(residual, basis)
		step, err := Regress(ctx, s, whitened, residual, Options{})
		if err != nil {
			return dense.Mat{}, err
		}
		dense.Axpy(1, step.Values, values)
		mirror.Average(values)
		s.Residual(residual, values, x, y)
	}
	return residual, nil
}

// sweeps returns the most sweeps worth making, which is fewer when each is dear.
func sweeps(s sparse.Support, probes int) int {
	const allowance = 1e11 // operations
	work := 2 * float64(probes) * float64(s.Len()) * float64(s.Widest()) * 10
	return int(min(max(allowance/work, 3), 40))
}

// mulInPlace replaces a by a·b, for a square b.
func mulInPlace(a, b dense.Mat) {
	buffer := a.Field().New(min(a.Rows, 1<<13), a.Cols)
	for lo := 0; lo < a.Rows; lo += buffer.Rows {
		part := a.RowRange(lo, min(lo+buffer.Rows, a.Rows))
		product := buffer.RowRange(0, part.Rows)
		dense.Gemm(false, false, 1, part, b, 0, product)
		part.CopyFrom(product)
	}
}
