package family

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/oracle"
)

// Fit returns the member of f that the given pairs point to, with no new
// products. Of the options it uses Tol, Symmetric, PSD, Points, Memory and Seed.
//
// The error is measured on a few pairs that a first fit leaves out, so it holds
// for inputs like these. If it exceeds Tol, the error wraps [ErrTargetNotMet]
// and the model is returned too.
func Fit(ctx context.Context, pairs Pairs, f Family, opt Options) (*Result, error) {
	start := time.Now()
	rows, cols, err := pairs.dims()
	if err != nil {
		return nil, err
	}
	if opt.Eps != 0 || opt.Accuracy != 0 || opt.SolveTol != 0 || opt.Queries != 0 || opt.Method != "" {
		return nil, Usagef("a fit to given pairs takes no eps, accuracy, solve-tol, queries or method")
	}
	// The pairs are the budget, and leave no method to refuse for lack of Aᵀ.
	count := pairs.X.Cols + pairs.Y.Cols
	opt.Queries, opt.Check = count, NoCheck
	j, err := prepare(ctx, f, rows, cols, linop.Traits{Transpose: true}, opt)
	if err != nil {
		return nil, err
	}
	fitter, ok := j.learner.(Fitter)
	if !ok {
		return nil, Usagef("%s must choose its own products, so it cannot be fitted to given pairs", f)
	}
	pairs, scale, err := pairs.inRange()
	if err != nil {
		return nil, err
	}
	j.anchor(1 / scale)
	short, lengthen := pairs, func(m Model) Model { return m }
	if s, ok := fitter.(Shortener); ok {
		short, lengthen = s.Shorten(pairs)
	}
	fitted, err := fitter.Fit(ctx, short)
	if err != nil {
		return nil, err
	}
	e, held, err := crossValidate(ctx, fitter, short, fitted.Model, j.problem)
	if err != nil {
		return nil, err
	}

	fitted.Model = lengthen(fitted.Model)
	fitted.Notes = append(fitted.Notes, describeInputs(pairs, held)...)
	res := j.newResult(fitted, scale)
	r := &res.Report
	r.Samples, r.Error, r.Stop, r.Met = count, e.Scaled(scale), StopDone, opt.Tol == 0 || e.Relative <= opt.Tol
	r.Seconds.Learner = time.Since(start).Seconds()
	if !r.Met {
		return res, fmt.Errorf("%w: %s", ErrTargetNotMet, unproven("the relative error on held-out pairs", e.Relative, "tol", opt.Tol))
	}
	return res, nil
}

// crossValidate estimates the error of a model that was fitted to all the
// pairs, from a fit that holds some out. It returns how many that was.
func crossValidate(ctx context.Context, fitter Fitter, pairs Pairs, whole Model, p Problem) (oracle.Interval, int, error) {
	rest, held := pairs.HoldOut(random.New(p.Seed, "fit/held out"))
	if held.X.Cols == 0 {
		return oracle.Unmeasured(), 0, nil
	}
	partial, err := fitter.Fit(ctx, rest)
	if errors.Is(err, ErrTooFewPairs) {
		return oracle.Unmeasured(), 0, nil
	}
	if err != nil {
		return oracle.Interval{}, 0, err
	}
	unseen, err := held.Residual(ctx, partial.Model)
	if err != nil {
		return oracle.Interval{}, 0, err
	}
	seen, err := held.Residual(ctx, whole)
	if err != nil {
		return oracle.Interval{}, 0, err
	}
	// White inputs of any size then give the Frobenius norm.
	length := p.Cols
	if held.Transpose {
		length = p.Rows
	}
	unit := math.Sqrt(float64(length)) / held.X.Norm()
	e := oracle.NewInterval(unit*unseen.Norm(), held.X.Cols, unit*held.AX.Norm())
	// More pairs usually help, so the whole fit may be as good as it looks.
	e.Low = min(e.Low, oracle.NewInterval(unit*seen.Norm(), held.X.Cols, 1).Low)
	return e, held.X.Cols, nil
}
