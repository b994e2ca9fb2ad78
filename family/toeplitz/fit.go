package toeplitz

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
	"github.com/matprobe/matprobe/oracle"
)

// Fit implements [family.Fitter].
func (l *learner) Fit(ctx context.Context, pairs family.Pairs) (family.Fitted, error) {
	s, x, ax := l.shape, pairs.X, pairs.AX
	switch {
	case pairs.Y.Empty():
	case s.rows == s.cols:
		x, ax = s.withLeftPairs(pairs)
	case pairs.Y.Cols*s.cols > x.Cols*s.rows:
		s, x, ax = s.transposedIf(true), pairs.Y, pairs.ATY
	}
	if needed := int(math.Ceil(s.load())); x.Cols < needed {
		return family.Fitted{}, fmt.Errorf("%w: %s needs at least %d, not %d", family.ErrTooFewPairs, s.kind, needed, x.Cols)
	}
	r := newRegression(s, x.Cols)
	r.add(x, ax)
	r.whiten(x.SumSquares())
	if err := r.solve(ctx); err != nil {
		return family.Fitted{}, err
	}
	return l.fitted(s, r.member(r.coordinates)), nil
}

// whiten preconditions by the power spectrum of probes that have the given
// energy, so that correlated ones converge as white ones do. For a circulant it
// is the inverse of the normal equations.
func (r *regression) whiten(energy float64) {
	const weakest = 1e-3 // of the mean power
	var filter func(diagonals []float64)
	if r.kind == Circulant {
		filter = circularWhitener(r.probes.Autocorrelation(), weakest*energy)
	} else {
		filter = r.weighted(r.probes.Whitener(weakest * energy))
	}
	r.precondition = func(dst, gradient []float64) {
		filter(r.expand(r.sums, gradient))
		r.project(dst, r.sums)
	}
}

// weighted scales diagonals by the roots of their lengths on both sides of a filter.
func (s shape) weighted(filter func(diagonals []float64)) func(diagonals []float64) {
	roots := dense.Make[float64](s.diagonals())
	for d := range roots {
		roots[d] = math.Sqrt(float64(s.length(d)))
	}
	return func(diagonals []float64) {
		floats.Mul(diagonals, roots)
		filter(diagonals)
		floats.Mul(diagonals, roots)
	}
}

// circularWhitener returns a filter that divides the spectrum of a circulant by
// that of an autocorrelation, which it overwrites, or by least where that is
// more. The filter leaves only the first column.
func circularWhitener(lags []float64, least float64) func(diagonals []float64) {
	n := len(lags)
	for p := 1; 2*p <= n; p++ {
		lags[p] += lags[n-p]
		lags[n-p] = lags[p]
	}
	inverse := spectrumOf(lags).mapped(func(z complex128) complex128 { return complex(1/max(real(z), least), 0) })
	convolver := fft.NewConvolver(n, n, inverse, nil)
	return func(diagonals []float64) {
		column := asColumn(diagonals[n-1:])
		_ = convolver.Mul(context.Background(), column, column, false) // its only error is that of the context
		clear(diagonals[:n-1])
	}
}

// withLeftPairs counts left pairs as right ones. Aᵀ has the same Hankel
// projection as a square A, and Aᵀ turned by half a turn has the same Toeplitz one.
func (s shape) withLeftPairs(pairs family.Pairs) (x, ax oracle.Block) {
	x, ax = pairs.Y, pairs.ATY
	if s.kind != Hankel {
		x, ax = upsideDown(x), upsideDown(ax)
	}
	if pairs.X.Empty() {
		return x, ax
	}
	return dense.HStack(pairs.X, x), dense.HStack(pairs.AX, ax)
}

func upsideDown(x oracle.Block) oracle.Block {
	flipped := dense.New(x.Rows, x.Cols)
	for i := range x.Rows {
		copy(flipped.Row(x.Rows-1-i), x.Row(i))
	}
	return flipped
}
