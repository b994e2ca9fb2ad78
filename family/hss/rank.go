package hss

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
)

// rankRun learns a member of a given rank in two ways from one growing sketch,
// and stops with whichever first is known to be near the best.
//
// It truncates a richer fit with error e over a distance τ, and stops when, safely,
//
//	√(1 + e²/τ²) + greedySlope·e/τ ≤ 1 + ε.
//
// Where singular values fall too slowly for that, it fits at the rank itself, and judges
// the ratio by how much worse half of the products do: see [hier.Direct].
type rankRun struct {
	*learner
	sketch *hier.Sketch

	excess   float64 // of squared error that the targets allow
	directAt int     // the columns at which the direct fit is within that

	goal float64 // the relative error that the richer fit should reach; 0 if not known
	best choice
}

// choice is a member with what is known of its error.
type choice struct {
	member
	error, ratio contract.Estimate
}

func newRankRun(l *learner, sketch *hier.Sketch) *rankRun {
	excess := hier.Excess(l.problem)
	// The sketch starts narrow, since A may have a lower rank than the family.
	sketch.Checkpoint = hier.RankColumns(l.rank, l.problem.PaidSides() == 1)
	return &rankRun{
		learner: l, sketch: sketch, excess: excess, directAt: hier.DirectWidth(l.rank, l.leaf, excess),
		goal: hier.FitShare * l.problem.Tol, best: choice{member: l.zero()},
	}
}

// Step implements [contract.Run].
func (r *rankRun) Step(ctx context.Context) (contract.Standing, error) {
	// If the goal was reached and another step is asked for, it was too loose.
	if e, norm := r.sketch.Error(), r.sketch.Norm(); e.Known && norm > 0 && e.Bound <= r.goal*norm {
		r.goal = hier.Tightening * e.Bound / norm
	}
	if err := r.sketch.Grow(ctx, r.goal); err != nil {
		return contract.Standing{}, err
	}
	if err := r.truncateRich(ctx); err != nil {
		return contract.Standing{}, err
	}
	if err := r.tryDirect(ctx); err != nil {
		return contract.Standing{}, err
	}
	s := contract.Standing{Norm: r.sketch.Norm(), Error: r.best.error, Ratio: r.best.ratio, Needs: r.sketch.Needs(r.goal)}
	if r.sketch.Columns() >= r.sketch.Checkpoint {
		r.sketch.Checkpoint = r.directAt
	}
	if left := r.sketch.Checkpoint - r.sketch.Columns(); left > 0 {
		s.Needs = min(s.Needs, left*r.problem.PaidSides())
	}
	s.Final = r.sketch.OutOfReach(r.goal) && r.directAt > 8*r.sketch.Columns()
	return s, nil
}

// truncateRich makes the truncated fit the best choice, and sets the next goal.
func (r *rankRun) truncateRich(ctx context.Context) error {
	f, err := r.sketch.Form(ctx)
	if err != nil {
		return err
	}
	m, err := r.truncate(ctx, f)
	if err != nil {
		return err
	}
	e, tau, norm := r.sketch.Error(), m.Distance, r.sketch.Norm()
	r.best = choice{m, contract.About(math.Hypot(e.Value, tau), math.Hypot(e.Bound, tau)), hier.RichRatio(e, tau)}
	if r.best.ratio.Known {
		r.best.ratio.Bound += greedySlope * e.Value / tau
	}
	if r.sketch.Useless() {
		r.best = choice{member: r.zero(), error: contract.Guess(norm)}
	}
	reach := math.Sqrt(greedySlope*greedySlope+r.excess) - greedySlope // the e/τ that uses up the excess
	r.goal = hier.RichGoal(r.problem, reach*reach, tau, norm)
	return nil
}

// tryDirect replaces the best choice by the direct fit if that is better.
func (r *rankRun) tryDirect(ctx context.Context) error {
	columns := r.sketch.Columns()
	certain := func(ratio contract.Estimate) bool {
		return ratio.Known && ratio.Bound <= math.Sqrt(1+r.excess) && !r.problem.Untargeted()
	}
	early := columns < r.directAt && !r.sketch.Spent()
	if certain(r.best.ratio) || early || columns < hier.DirectLeast(r.rank, r.leaf) {
		return nil
	}
	d, err := r.sketch.Direct(ctx, r.rank, r.leaf)
	if err != nil {
		return err
	}
	if d.Ratio.Known && columns >= r.directAt {
		further := directOvershoot * (d.Ratio.Bound*d.Ratio.Bound - 1) / r.excess
		r.directAt = int(min(further, mostDirectGrowth)*float64(columns)) + 1
	}
	if certain(d.Ratio) || d.Error.Value < r.best.error.Value {
		r.best = choice{member{form: d.Form}, d.Error, d.Ratio}
	}
	return nil
}

// Fitted implements [contract.Run].
func (r *rankRun) Fitted(ctx context.Context) (contract.Fitted, error) {
	return r.finish(ctx, r.best.member)
}
