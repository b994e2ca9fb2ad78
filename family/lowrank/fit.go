package lowrank

import (
	"context"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
)

// methodRegression names the fit to pairs from one side.
const methodRegression = "regression"

// Fit implements [contract.Fitter]. With pairs on both sides, or symmetry, it is
// generalized Nyström, and k pairs on each side recover a member. With one side
// alone it is reduced-rank regression, and the model is zero on whatever the
// inputs do not span.
func (l *learner) Fit(ctx context.Context, pairs contract.Pairs) (contract.Fitted, error) {
	pairs, lengthen := l.Shorten(pairs)
	if pairs.X.Empty() {
		pairs.X, pairs.AX = dense.New(pairs.ATY.Rows, 0), dense.New(pairs.Y.Rows, 0)
	}
	if l.Symmetric && !pairs.Y.Empty() {
		pairs = pairs.Folded()
	}
	if have := max(pairs.X.Cols, pairs.Y.Cols); have < max(l.rank, 1) {
		return contract.Fitted{}, fmt.Errorf("%w: %s needs at least %d, but has %d", family.ErrTooFewPairs, l.family, max(l.rank, 1), have)
	}
	if err := ctx.Err(); err != nil {
		return contract.Fitted{}, err
	}
	right := sketch.Whiten(pairs.X, pairs.AX)
	left := right
	if !l.Symmetric {
		left = sketch.Whiten(pairs.Y, pairs.ATY)
	}
	all, method := l.fitAll(right, left)
	fitted := l.fitted(l.nearest(all, l.rankWithin(all, l.Tol)))
	fitted.Model = lengthen(fitted.Model)
	fitted.Method = method
	if method == methodRegression && right.X.Cols < l.Cols && left.X.Cols < l.Rows {
		fitted.Notes = []string{"the model is zero on the directions that the inputs do not excite; pairs with the transpose, or symmetry, would fill them in"}
	}
	return fitted, nil
}

// fitAll returns an approximation of any rank, and the name of its method.
func (l *learner) fitAll(right, left sketch.Whitened) (all *Model, method string) {
	m, n := right.X.Cols, left.X.Cols
	enough := min(m, n) > 0 && (l.Symmetric || min(m, n) >= l.rank)
	switch {
	case m == l.Cols || !enough && m >= n:
		return l.regress(right, l.Rows), methodRegression
	case n == l.Rows || !enough:
		return l.regress(left, l.Cols).transposed(), methodRegression
	case l.PSD:
		return fromFactor(sketch.Nystrom(right.X, right.AX)), methodNystrom
	case m <= n:
		return l.fitBothSides(right, left), methodNystrom
	}
	return l.fitBothSides(left, right).transposed(), methodNystrom
}

// regress returns the ridge estimate of A, confined to the output directions
// that stand out from the noise. Truncating that afterwards aims at A itself,
// where plain reduced-rank regression aims at A weighted by the inputs.
// The outputs had the given length before they were shortened.
func (l *learner) regress(w sketch.Whitened, length int) *Model {
	outputs := w.AX.Clone()
	outputs.ScaleCols(w.Gains)
	q, s := dense.LeftSingular(outputs)
	edge := 1.1 * math.Sqrt(w.Noise) * (1 + math.Sqrt(float64(outputs.Cols)/float64(length)))
	keep := min(l.rank, len(s))
	for keep < len(s) && s[keep] > edge {
		keep++
	}
	q = q.ColRange(0, keep)
	return FromProduct(q, dense.Mul(w.X, dense.TMul(w.AX, q)))
}

// fitBothSides is generalized Nyström. Whitened pairs suit it best if they are
// exact, and pairs as given if they are noisy, so it tries weightings between
// the two and keeps the one that leaves the least variance.
func (l *learner) fitBothSides(right, left sketch.Whitened) *Model {
	k := max(l.rank, 1)
	best := newTwoSided(right, left, k)
	for _, share := range []float64{0.003, 0.01, 0.03, 0.1, 0.3} {
		if f := newTwoSided(right.Softened(share), left.Softened(share), k); f.variance < 0.8*best.variance {
			best = f
		}
	}
	if left.X.Cols == k && right.Noise+left.Noise == 0 {
		// One member alone fits so few pairs, and a ridge would lose it.
		return FromProduct(best.q, dense.LeastSquares(best.seen, best.answers.T()).T())
	}
	inner := sketch.Whiten(best.seen.T(), best.answers)
	return FromProduct(dense.Mul(best.q, inner.X), inner.AX)
}

// twoSided is the regression of left answers AᵀY on seen = YᵀQ, for a basis Q
// of leading directions of the right answers.
type twoSided struct {
	q, seen, answers dense.Mat
	variance         float64 // of the coefficients of the first k directions
}

// newTwoSided takes as many directions as the left pairs can support.
func newTwoSided(right, left sketch.Whitened, k int) twoSided {
	q := dense.Orth(right.AX, 1e-14)
	seen := dense.TMul(left.X, q)
	qr := dense.FactorQR(seen)
	rotated := left.AX.T()
	qr.ApplyQ(rotated, true)
	residuals := make([]float64, rotated.Rows+1) // of the regression on the first w directions
	for w := rotated.Rows - 1; w >= 0; w-- {
		residuals[w] = residuals[w+1] + rotated.RowRange(w, w+1).SumSquares()
	}
	r := qr.R()
	inverse := dense.InvertTriangular(r.ColRange(0, r.Rows))
	magnified := inverse.RowRange(0, min(k, r.Rows)).ColSumSquares()

	width, least, gain := min(k, q.Cols), math.Inf(1), 0.0
	for w := 1; w <= r.Rows && w < rotated.Rows; w++ {
		gain += magnified[w-1]
		// A residual with few degrees of freedom may be small by chance.
		spare := float64(rotated.Rows - w)
		if variance := gain * residuals[w] / max(spare-2, 0.1*spare); w >= k && variance < least {
			width, least = w, variance
		}
	}
	return twoSided{q.ColRange(0, width), seen.ColRange(0, width), left.AX, least}
}

// fromFactor returns the model f·fᵀ.
func fromFactor(f dense.Mat) *Model {
	u, s := dense.LeftSingular(f)
	for j, v := range s {
		s[j] = v * v
	}
	return NewEigen(u, s)
}
