package sketch

import (
	"math"

	"github.com/matprobe/matprobe/internal/dense"
)

// GeneralizedNystrom returns the approximation q·rightᵀ of A, where q is an
// orthonormal basis of the leading directions of ax = A·X, at most width of
// them, and rightᵀ = (Yᵀq)⁺·YᵀA comes from aty = Aᵀ·Y. It is exact if q spans the
// range of A. Otherwise Y should have 1.5 to 2 times width columns.
func GeneralizedNystrom(ax, y, aty dense.Mat, width int) (q, right dense.Mat) {
	q = dense.Orth(ax, 1e-15)
	q = q.ColRange(0, min(q.Cols, width))
	return q, dense.MulT(aty, dense.LeastSquares(dense.TMul(y, q), dense.Eye(y.Cols)))
}

// Nystrom returns a factor f with f·fᵀ = AX·(XᵀAX)⁺·(AX)ᵀ, the approximation of a
// positive semidefinite A from ax = A·x. The columns of x should be orthonormal.
//
// Negative eigenvalues of XᵀAX, and its lack of symmetry, show how noisy the
// answers are. Directions below that level are left out, not magnified.
func Nystrom(x, ax dense.Mat) dense.Mat {
	core := dense.TMul(x, ax)
	if core.Empty() {
		return ax.Field().New(ax.Rows, 0)
	}
	skew := core.T()
	skew.AddScaled(-1, core)
	values, vectors := dense.SymEig(core)
	noise := max(1e-15*values[len(values)-1], -2*values[0], skew.Norm()/math.Sqrt(float64(core.Rows)))
	weak := 0
	for weak < len(values) && values[weak] <= noise {
		weak++
	}
	values, vectors = values[weak:], vectors.ColRange(weak, core.Cols)
	for j, v := range values {
		values[j] = 1 / math.Sqrt(v)
	}
	vectors.ScaleCols(values)
	return dense.Mul(ax, vectors)
}
