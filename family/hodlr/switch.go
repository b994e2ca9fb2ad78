package hodlr

import (
	"context"
	"errors"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/family/internal/hier/peel"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

// peelingStage is what the default method has peeled so far.
type peelingStage struct {
	splitter *peel.Splitter
	asked    []contract.Pairs
	levels   int // that are known
	tried    int // the sketch's columns at the last attempt
}

// pairs returns the sketch's products, each of them once.
func (r *run) pairs() contract.Pairs {
	pairs := r.sketch.Pairs()
	if r.problem.Symmetric {
		pairs.Y, pairs.ATY = dense.Mat{}, dense.Mat{}
	}
	return pairs
}

// considerSwitch starts the refit if the nested fit will not do, from a peeled
// matrix if there is one to be had.
func (r *run) considerSwitch(ctx context.Context) error {
	if r.sketch.Columns() == 0 || r.oracle.Remaining() < 2*fewestHeld {
		return nil
	}
	if r.worthPeeling() {
		start, err := r.peel(ctx)
		if start != nil {
			r.startRefit(start, peeled)
		}
		if start != nil || err != nil {
			return err
		}
	}
	if !r.worthRefitting() {
		return nil
	}
	f, err := r.sketch.Form(ctx)
	if err != nil {
		return err
	}
	start, err := r.onTree(ctx, f, peel.Cut{Rank: r.rank + extraRank})
	if err != nil {
		return err
	}
	if r.peeling.levels > 0 {
		start = r.peeling.splitter.Over(start)
	}
	r.startRefit(start, refitted)
	return nil
}

// exact returns the error that rounding and the operator's noise explain.
func (r *run) exact() float64 { return exactFloors * r.oracle.Floor() * r.sketch.Norm() }

// resolvedRank returns the rank up to which the nested fit would have found
// blocks with shared bases by now. A node has two neighbours, and the fit needs
// three columns for each unit of its rank.
func (r *run) resolvedRank() int { return (r.sketch.Columns() - 8) / 6 }

// worthPeeling reports whether the nested fit has stalled on blocks that may be
// of low rank all the same.
func (r *run) worthPeeling() bool {
	p := &r.peeling
	return r.sketch.Columns() > p.tried && r.resolvedRank() >= max(r.rank, 1) &&
		(p.levels > 0 || r.sketch.Stalled() || r.worthRefitting()) && !r.peelingIsInVain()
}

// peelingIsInVain reports whether the peeled blocks show noise, and fitting
// through noise would cost more than reading.
func (r *run) peelingIsInVain() bool {
	return r.peeledNoise() && r.problem.Eps > 0 && r.rank > 0 && !r.refitAffordable()
}

func (r *run) peeledNoise() bool {
	return r.peeling.levels > 0 && r.peeling.splitter.Leak() > noisyLeak*r.exact()
}

func (r *run) refitAffordable() bool {
	return r.problem.Untargeted() || r.refitCost() < dearestRefit*float64(r.problem.Rows)
}

// worthRefitting reports whether least squares is likely to reach the goal
// before the nested fit does.
func (r *run) worthRefitting() bool {
	if r.rank == 0 || !r.refitAffordable() || r.resolvedRank() < r.rank || r.sketch.Columns() < r.shape().leaf*3/2 {
		return false
	}
	// A sketch twice as wide as the blocks that exact peeling has left will read them.
	if p := &r.peeling; p.levels > 0 && !r.peeledNoise() && float64(2*p.splitter.NodeSize()*r.sides()) <= r.refitCost() {
		return false
	}
	// Least squares needs more answers than unknowns, and many of its own choosing.
	spent := r.oracle.Spent()
	if budget := r.problem.Budget; budget > 0 && (budget < 3*spent/2 || budget < 3*r.perRow()*r.sides()/2) {
		return false
	}
	return r.nestedCost() > max(r.refitCost(), switchGain*float64(spent))
}

// nestedCost returns the products in all at which the nested fit would reach its
// goal, if its error went on falling as a power of them.
func (r *run) nestedCost() float64 {
	now := r.progress[len(r.progress)-1]
	then := now
	for _, g := range r.progress {
		if 3*g.columns <= 2*now.columns {
			then = g
		}
	}
	products := float64(now.columns * r.problem.PaidSides())
	switch {
	case then == now || now.factor <= 1:
		return products
	case now.factor < then.factor:
		power := math.Log(then.factor/now.factor) / math.Log(float64(now.columns)/float64(then.columns))
		return products * math.Pow(now.factor, 1/power)
	}
	return math.Inf(1)
}

// needs returns how many more products a family with a rank will take, while the
// nested fit lasts.
func (r *run) needs() int {
	needs := r.sketch.Needs(r.goal)
	switch {
	case r.refitAffordable():
		return min(needs, max(1, int(r.refitCost())-r.oracle.Spent()))
	case r.resolvedRank() <= r.rank+1: // peeling has yet to be tried
		return min(needs, r.oracle.Spent())
	}
	return needs
}

// peel learns as many levels as have low rank. It returns a whole matrix once a
// nested fit explains what they leave, and until then nil.
func (r *run) peel(ctx context.Context) (*peel.Matrix, error) {
	p, pairs, norm := &r.peeling, r.pairs(), r.sketch.Norm()
	if p.splitter == nil {
		p.splitter = peel.NewSplitter(r.tree(), r.problem.Field, r.problem.Symmetric, r.askAndKeep)
	}
	p.tried = r.sketch.Columns()
	d := peel.Demand{Least: r.rank, Most: r.resolvedRank(), Goal: max(r.goal*norm/4, r.exact()), Exact: r.exact()}
	if r.rank > 0 {
		d.Goal = min(r.sketch.Error().Value, norm) / 5
	}
	for !r.peelingIsInVain() {
		var ok bool
		var err error
		if p.splitter.Levels() > 0 {
			ok, err = p.splitter.Attempt(ctx, pairs.X, pairs.AX, d)
		}
		spent := errors.Is(err, oracle.ErrBudget)
		if err != nil && !spent {
			return nil, err
		}
		if ok {
			p.levels++
		}
		if p.levels > 0 && (!ok || p.splitter.NodeSize() <= 4*p.tried) {
			if m, err := r.complete(ctx, pairs, spent); m != nil || err != nil {
				return m, err
			}
		}
		if !ok {
			break
		}
	}
	return nil, nil
}

// askAndKeep is the splitter's door. It leaves enough products to judge the result.
func (r *run) askAndKeep(ctx context.Context, x dense.Mat, transpose bool) (dense.Mat, error) {
	if x.Cols+2*fewestHeld > r.oracle.Remaining() {
		return x, oracle.ErrBudget
	}
	ax, err := r.Order.Ask(ctx, r.oracle, x, transpose)
	if err != nil {
		return ax, err
	}
	pairs := contract.Pairs{X: x, AX: ax}
	if transpose {
		pairs = contract.Pairs{Y: x, ATY: ax}
	}
	r.peeling.asked = append(r.peeling.asked, pairs)
	return ax, nil
}

// complete adds to the peeled levels a nested fit of what they leave of the
// pairs. Unless it must, it returns nil if that fit is much worse than they are.
func (r *run) complete(ctx context.Context, pairs contract.Pairs, must bool) (*peel.Matrix, error) {
	s := r.peeling.splitter
	var errs [2]error
	pairs.AX, errs[0] = s.Known().Residual(ctx, pairs.X, pairs.AX, false)
	pairs.ATY, errs[1] = s.Known().Residual(ctx, pairs.Y, pairs.ATY, true)
	exactly := r.problem
	exactly.Tol = 0
	given, err := hier.NewGiven(pairs, r.Geometry, exactly, 1)
	if err := errors.Join(errs[0], errs[1], err); err != nil {
		return nil, err
	}
	f, e, err := given.Fit(ctx)
	if err != nil {
		return nil, err
	}
	enough := max(10*s.Leak(), 10*r.exact())
	if r.rank == 0 {
		enough = max(enough, r.goal*r.sketch.Norm()/2)
	}
	if e.Value > enough && !must {
		return nil, nil
	}
	cut := peel.Cut{Slack: e.Value}
	if r.rank > 0 {
		cut = peel.Cut{Rank: max(r.rank, s.Known().Rank()) + extraRank}
	}
	rest, err := r.onTree(ctx, f, cut)
	if err != nil {
		return nil, err
	}
	return s.Over(rest), nil
}
