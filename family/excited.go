package family

import (
	"context"
	"errors"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// FitExcited runs a fit that whitens its inputs, and so magnifies noise in the
// outputs along the directions that they barely excite. It passes on only the
// combinations of pairs with the strongest inputs, as many as predict held-out
// pairs best. Inputs that are evenly spread are passed on as they are.
func FitExcited(ctx context.Context, pairs Pairs, seed uint64, fit func(context.Context, Pairs) (Fitted, error)) (Fitted, error) {
	if evenlySpread(pairs.X) && evenlySpread(pairs.Y) {
		return fit(ctx, pairs)
	}
	rest, held := pairs.HoldOut(random.New(seed, "fit/excited"))
	if held.Len() == 0 {
		return fit(ctx, pairs)
	}
	misfit := func(f Fitted) (float64, error) {
		residual, err := held.Residual(ctx, f.Model)
		return residual.Norm() / held.AX.Norm(), err
	}
	const exact, clearly = 1e-10, 0.85
	rest = rest.principal()
	all := max(rest.X.Cols, rest.Y.Cols)
	var best Fitted
	keep, least := all, math.Inf(1)
	for count := all; count > 0 && least > exact; count = count * 2 / 3 {
		trial, err := fit(ctx, rest.first(count))
		if errors.Is(err, ErrTooFewPairs) {
			break
		}
		if err != nil {
			return Fitted{}, err
		}
		e, err := misfit(trial)
		if err != nil {
			return Fitted{}, err
		}
		if e < clearly*least {
			best, keep, least = trial, count, e
		}
	}
	if keep < all {
		pairs = pairs.principal().first(keep)
	}
	whole, err := fit(ctx, pairs)
	if err != nil {
		return Fitted{}, err
	}
	// A fit to noisy pairs is erratic, so more of them may still do worse.
	if e, err := misfit(whole); err != nil || e > max(least, exact) {
		return best, err
	}
	return whole, nil
}

// principal returns the combinations of pairs whose inputs are orthogonal, with
// the longest first.
func (p Pairs) principal() Pairs {
	rotate := func(x, ax dense.Mat) (dense.Mat, dense.Mat) {
		if x.Empty() {
			return x, ax
		}
		_, _, v := dense.SVD(x)
		return dense.Mul(x, v), dense.Mul(ax, v)
	}
	p.X, p.AX = rotate(p.X, p.AX)
	p.Y, p.ATY = rotate(p.Y, p.ATY)
	return p
}

// first returns at most count pairs of each side.
func (p Pairs) first(count int) Pairs {
	cut := func(m dense.Mat) dense.Mat {
		if m.Cols <= count {
			return m
		}
		return m.ColRange(0, count)
	}
	return Pairs{cut(p.X), cut(p.AX), cut(p.Y), cut(p.ATY)}
}
