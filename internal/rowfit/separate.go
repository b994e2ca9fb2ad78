package rowfit

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/internal/sparse"

	"github.com/matprobe/matprobe/internal/dense"
)

// Separate finds the part S on the support of a matrix A = S + L, where L has
// nearly low rank, from right products y = A·x with random probes of like size.
// It improves values, a first guess at S, in place, keeps them symmetric if it
// is given a mirror, and returns y − S·x. S leaves out what L has on the support.
//
// The rows of y − S·x lie near one subspace, that of L. Each sweep whitens them
// by their own covariance, which discounts that subspace, and regresses every
// row anew. For L of rank k and rows of w places it takes more than k + w
// probes. This is a heuristic: it has no proof of convergence.
func Separate(ctx context.Context, s sparse.Support, mirror sparse.Mirror, values []float64, x, y dense.Mat) (dense.Mat, error) {
	residual := dense.New(y.Rows, y.Cols)
	s.Residual(residual, values, x, y)
	width := float64(s.Len()) / float64(s.Rows)
	if s.Len() == 0 || x.Cols < s.Widest()+2 {
		return residual, nil
	}
	whitened := dense.New(x.Rows, x.Cols)
	level := math.Inf(1)
	for range sweeps(s, x.Cols) {
		spectrum, basis := dense.SymEig(dense.Gram(residual))
		last := level
		if level = noiseLevel(spectrum, width); level == 0 || level > 0.97*last {
			break
		}
		for j, v := range spectrum {
			spectrum[j] = math.Sqrt(level / (max(v, 0) + level))
		}
		basis.ScaleCols(spectrum)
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

// noiseLevel returns the δ for which Σ δ/(λ + δ) = width, over the ascending
// eigenvalues λ of the residual's Gram matrix. That is about the energy which
// fitting width entries of each row has taken out of every direction. Without
// it the sweeps would drive width of the eigenvalues to zero, whatever A is.
func noiseLevel(spectrum []float64, width float64) float64 {
	top := spectrum[len(spectrum)-1]
	if top <= 0 {
		return 0
	}
	lo, hi := 1e-15*top, float64(len(spectrum))*top
	for hi > 1.001*lo {
		mid, taken := math.Sqrt(lo)*math.Sqrt(hi), 0.0
		for _, v := range spectrum {
			taken += mid / (max(v, 0) + mid)
		}
		if taken < width {
			lo = mid
		} else {
			hi = mid
		}
	}
	return hi
}

// mulInPlace replaces a by a·b, for a square b.
func mulInPlace(a, b dense.Mat) {
	buffer := dense.New(min(a.Rows, 1<<13), a.Cols)
	for lo := 0; lo < a.Rows; lo += buffer.Rows {
		part := a.RowRange(lo, min(lo+buffer.Rows, a.Rows))
		product := buffer.RowRange(0, part.Rows)
		dense.Gemm(false, false, 1, part, b, 0, product)
		part.CopyFrom(product)
	}
}
