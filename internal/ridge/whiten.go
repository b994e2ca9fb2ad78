// Package ridge whitens vectors and chooses the ridge of a regression. Both are
// filters on the singular values of the inputs.
package ridge

import (
	"math"

	"github.com/matprobe/matprobe/internal/dense"
)

// Axes are the principal axes of the columns of a matrix X: its singular values S,
// largest first, and its right singular vectors V. The columns of X·V are orthogonal.
type Axes struct {
	S []float64
	V dense.Mat
}

// AxesOf returns the axes of x. Any matrix with the same Gram matrix serves as well.
func AxesOf(x dense.Mat) Axes {
	if x.Rows > 2*x.Cols {
		x = dense.RFactor(x)
	}
	_, s, v := dense.SVD(x)
	return Axes{s, v}
}

// AxesOfGram returns the axes of X from XᵀX. That is quicker, but singular values
// below 10⁻⁸ of the largest are lost in rounding.
func AxesOfGram(gram dense.Mat) Axes {
	values, vectors := dense.SymEig(gram)
	n := len(values)
	a := Axes{make([]float64, n), gram.Field().New(n, n)}
	for j := range n {
		a.S[j] = math.Sqrt(max(values[n-1-j], 0))
		a.V.ColRange(j, j+1).CopyFrom(vectors.ColRange(n-1-j, n-j))
	}
	return a
}

// Above returns the axes whose singular values exceed least.
func (a Axes) Above(least float64) Axes {
	count := 0
	for count < len(a.S) && a.S[count] > least {
		count++
	}
	return Axes{a.S[:count], a.V.ColRange(0, count)}
}

// Whitener returns W = V·diag(s² + λ)^−½. The columns of X·W are orthogonal, of
// length 1 where s² ≫ λ and fading where s² ≪ λ. Y·W·(X·W)ᵀ is the ridge regression of Y on X.
func (a Axes) Whitener(lambda float64) dense.Mat {
	return a.filter(func(s float64) float64 { return 1 / math.Hypot(s, math.Sqrt(lambda)) })
}

// Clipper returns the W for which X·W has the singular values min(s, level), for a
// positive level. It whitens the strong axes and leaves the others as they are.
func (a Axes) Clipper(level float64) dense.Mat {
	return a.filter(func(s float64) float64 { return level / max(s, level) })
}

func (a Axes) filter(factor func(s float64) float64) dense.Mat {
	factors := make([]float64, len(a.S))
	for j, s := range a.S {
		factors[j] = factor(s)
	}
	w := a.V.Clone()
	w.ScaleCols(factors)
	return w
}
