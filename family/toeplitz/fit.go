package toeplitz

import (
	"context"
	"fmt"
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
	"github.com/matprobe/matprobe/internal/parallel"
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
	if s.kind == Circulant {
		diagonals, err := s.fitCirculant(ctx, x, ax)
		if err != nil {
			return family.Fitted{}, err
		}
		return l.fitted(s, diagonals), nil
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
// energy, so that correlated ones converge as white ones do.
func (r *regression) whiten(energy float64) {
	const weakest = 1e-3 // of the mean power
	filter, roots := r.probes.Whitener(weakest*energy), dense.Make[float64](r.diagonals())
	for d := range roots {
		roots[d] = math.Sqrt(float64(r.length(d)))
	}
	r.precondition = func(dst, gradient []float64) {
		asColumn(r.expand(r.sums, gradient)).ScaleRows(roots)
		filter(r.sums)
		asColumn(r.sums).ScaleRows(roots)
		r.project(dst, r.sums)
	}
}

// fitCirculant returns the diagonals of the least squares fit, which has one
// unknown for each frequency. A ridge, the power of the residual over that of
// a typical eigenvalue, damps the frequencies that the inputs hardly excite.
func (s shape) fitCirculant(ctx context.Context, x, ax oracle.Block) ([]float64, error) {
	plan, count := fft.NewRealPlan(s.cols), s.cols/2+1
	sides, terms := [2]dense.Mat{x.T(), ax.T()}, [2][]complex128{}
	cross, power := dense.Make[complex128](count), dense.Make[float64](count)
	var energy, explained float64
	for j := range x.Cols {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		parallel.For(2, func(side int) { terms[side] = plan.Spectrum(terms[side], sides[side].Row(j)) })
		var own float64
		for k, in := range terms[0] {
			out := terms[1][k]
			cross[k], power[k], own = cross[k]+out*cmplx.Conj(in), power[k]+squared(in), own+squared(out)
		}
		energy += own
	}
	mean := floats.Sum(power) / float64(count)
	ridge := 1e-26*mean + 0x1p-1000 // below this an input is rounding error
	for k, z := range cross {
		explained += squared(z) / (power[k] + ridge)
	}
	// A smaller share is the rounding error of the subtraction.
	if unexplained := 1 - explained/energy; x.Cols > 1 && unexplained > 1e-12 {
		ridge += mean * unexplained / float64(x.Cols-1)
	}
	for k, z := range cross {
		if s.symmetric {
			z = complex(real(z), 0)
		}
		cross[k] = z * complex(1/(power[k]+ridge), 0)
	}
	diagonals := dense.Make[float64](s.diagonals())
	plan.Sequence(diagonals[s.cols-1:], cross)
	s.unfold(diagonals)
	return diagonals, nil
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
