package hier

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// Sketch is a growing set of Gaussian products with A and Aᵀ, and the best
// nested fit to them. The newest few are held out of the fit, to choose its
// shape and measure its error, and join it at the next step. Everything is in
// the tree's order.
type Sketch struct {
	// Landmark, if not 0, is a number of columns that no step jumps over.
	Landmark int

	// Stepwise makes a sketch without a target grow step by step too, for a run
	// that may find a better use for the budget.
	Stepwise bool

	source  Source
	problem contract.Problem
	streams [2]*random.Stream

	data    batches
	squares float64 // of all the answers
	trend   trend

	patience int // see extendPatience; 0 until it matters

	base  *base // the lower levels of a large fit
	best  *candidate
	error contract.Estimate

	form     *Form // of best, once built
	formNorm float64
}

// NewSketch returns a sketch without products, whose fit is zero.
func NewSketch(o *oracle.Oracle, order Order, p contract.Problem) *Sketch {
	return &Sketch{source: Source{o, order, p.Symmetric}, problem: p, streams: probeStreams(o)}
}

func (s *Sketch) sides() int { return s.problem.Sides() }

// atOnce reports whether the sketch takes the whole budget in one step.
func (s *Sketch) atOnce() bool { return s.problem.Untargeted() && !s.Stepwise }

// Columns returns the number of products on each side.
func (s *Sketch) Columns() int { return s.data.columns(0) }

// Spent reports whether the budget allows no further column.
func (s *Sketch) Spent() bool { return s.source.Oracle.Remaining() < s.sides() }

// Grow spends some products towards a relative error of goal, or the least
// possible if that is 0, and fits anew. If there is no target it spends all that
// remain. It returns [oracle.ErrBudget] if none do.
func (s *Sketch) Grow(ctx context.Context, goal float64) error {
	count := min(s.plan(goal), s.source.Oracle.Remaining()/s.sides())
	if count == 0 {
		return oracle.ErrBudget
	}
	if err := s.draw(ctx, count); err != nil {
		return err
	}
	s.form = nil
	if err := s.fit(ctx, goal); err != nil {
		return err
	}
	s.trend.add(s.Columns(), s.error, s.Norm())
	return s.extendPatience(ctx)
}

func (s *Sketch) search(goal float64) search {
	norm := s.Norm()
	return search{s.data, floors{s.problem.Rows, norm, goal * norm, s.source.Oracle.Floor() * norm}, s.problem.Cheap}
}

// fit finds the best shape for the products so far.
func (s *Sketch) fit(ctx context.Context, goal float64) error {
	noisy := s.mayBeNoisy(goal * s.Norm())
	err := s.carryBase(ctx, goal*s.Norm(), noisy)
	if err != nil {
		return err
	}
	if s.base == nil {
		s.recallProbes()
	}
	find := s.search(goal)
	if small(s.problem.Rows, s.problem.Cheap) || s.atOnce() {
		s.best, err = find.best(ctx, noisy)
	} else if s.best, err = s.fitLarge(ctx, find, noisy); err == nil && noisy {
		s.best, err = find.tryLean(ctx, s.best)
	}
	if err != nil {
		return err
	}
	s.error = s.best.loss.estimate()
	if s.atOnce() {
		s.best, err = find.refit(ctx, s.best)
	}
	if s.base != nil {
		s.forgetProbes()
	}
	if err == nil && s.error.Bound <= 1.3*find.floors.goal {
		_, err = s.Form(ctx) // a close call needs the true norm
	}
	return err
}

// mayBeNoisy reports whether a lean fit is worth trying, for an absolute goal: if
// the error falls slowly and is near enough to be noise that a rich fit magnified.
func (s *Sketch) mayBeNoisy(goal float64) bool {
	const mostMagnified = 100
	if s.Spent() || s.best != nil && s.best.shape == leanTree {
		return true
	}
	return s.trend.slow() && (goal == 0 || s.error.Value < mostMagnified*goal)
}

// Error returns the estimate of ‖A − B‖_F for the B that Form returns.
func (s *Sketch) Error() contract.Estimate { return s.error }

// Norm returns an estimate of ‖A‖_F.
func (s *Sketch) Norm() float64 {
	if s.form != nil && s.error.Bound < 0.02*s.formNorm {
		return s.formNorm
	}
	return math.Sqrt(s.squares / float64(max(1, s.sides()*s.Columns())))
}

// Form returns the fit, on a tree whose leaves suit it.
func (s *Sketch) Form(ctx context.Context) (*Form, error) {
	if s.best == nil || s.data.width() < RankWidth(0) {
		return Zero(NewTree(s.problem.Rows, 16), s.problem.Symmetric), nil
	}
	if s.form == nil {
		best, err := s.best.settled(ctx)
		if err != nil {
			return nil, err
		}
		s.best = best
		form, err := best.build(ctx)
		if err != nil {
			return nil, err
		}
		s.form, s.formNorm, s.error = form, form.Norm(), s.best.loss.estimate()
	}
	return s.form, nil
}

// Pairs returns a copy of all the products. Those of a symmetric operator stand
// on both sides.
func (s *Sketch) Pairs() contract.Pairs {
	n := s.problem.Rows
	if len(s.data) == 0 {
		none := dense.New(n, 0)
		return contract.Pairs{X: none, AX: none, Y: none, ATY: none}
	}
	s.recallProbes()
	all := s.data.rows(arena.Heap, 0, n)
	right, left := all[0], all[len(all)-1]
	return contract.Pairs{X: right.probes, AX: right.answers, Y: left.probes, ATY: left.answers}
}

// Stalled reports whether half as many columns again have not cut the error by
// a fifth. That is also how it goes until the sketch is wide enough for the rank.
func (s *Sketch) Stalled() bool { return s.trend.stalled() }

// Useless reports whether there is no fit yet that is better than zero.
func (s *Sketch) Useless() bool {
	return s.best == nil || s.data.width() < RankWidth(0) || s.error.Value > s.Norm()
}
