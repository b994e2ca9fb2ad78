package hier

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

// Sketch is a growing set of Gaussian products with A and Aᵀ, and the best nested form
// that they point to. Two fits compete for that: block nullification on the tree, and the
// multiscale form, which is converted with free products. The newest few pairs are held
// out, to choose between the fits and measure their error, and join them at the next step.
// Everything is in the tree's order.
type Sketch struct {
	// Checkpoint, if not 0, is a number of columns that no step jumps over.
	Checkpoint int

	// Stepwise makes a sketch without a target grow step by step too, for a run
	// that may spend the rest of its budget in another way.
	Stepwise bool

	treeFit
	multiscale *multiscaleFit // nil if it is not tried

	source  Source
	problem contract.Problem
	plateau int // see plateauWidth; 0 until it matters

	best  *candidate
	error contract.Estimate

	form     *Form // of best, once built
	formNorm float64
}

// NewSketch returns a sketch without products, whose fit is zero.
func NewSketch(o *oracle.Oracle, g Geometry, p contract.Problem) *Sketch {
	s := &Sketch{source: Source{o, g, p.Symmetric}, problem: p}
	s.treeFit = treeFit{sampler: newSampler(s.source, p.PaidSides() == 1, o.Stream), steadyGoal: p.Eps == 0}
	s.mirrors = p.PlainSymmetric
	if !p.Cheap || p.Rows <= smallOrder {
		s.multiscale = newMultiscaleFit(g, p)
	}
	return s
}

// Spent reports whether the budget allows no further column.
func (s *Sketch) Spent() bool { return s.source.Remaining() < s.sides() }

// atOnce reports whether the first step takes all the products.
func (s *Sketch) atOnce() bool { return s.problem.Untargeted() && !s.Stepwise }

// Grow spends some products towards a relative error of goal, or the least
// possible if that is 0, and fits anew. If there is no target it spends all that
// remain. It returns [oracle.ErrBudget] if none do.
func (s *Sketch) Grow(ctx context.Context, goal float64) error {
	count := min(s.nextStep(goal), s.source.Remaining()/s.sides())
	if count == 0 {
		return oracle.ErrBudget
	}
	if err := s.draw(ctx, count); err != nil {
		return err
	}
	s.form = nil
	if s.plateau == 0 && s.Columns() >= s.leastPlateau() {
		s.plateau = s.plateauWidth()
	}
	return s.fit(ctx, goal)
}

// nextStep returns how many columns to add.
func (s *Sketch) nextStep(goal float64) int {
	columns := s.Columns()
	if s.atOnce() {
		return s.source.Remaining()
	}
	growth := sketch.Growth{First: firstWidth + fewestHeld/s.sides(), Least: heldColumns(2*columns, s.sides())}
	forecast := s.leader().step(goal)
	switch {
	case s.base != nil: // it is measured on the newest draw alone
		growth.Least *= s.sides()
	case !s.multiscaleLeads():
	case s.problem.Rows*columns*columns > slowMultiscale && !s.leader().slow():
		forecast = s.leader().longStep(goal)
	default: // one more pair may halve its error
		growth.Least = 1
	}
	count := growth.Next(columns, forecast)
	if columns < s.Checkpoint {
		count = min(count, s.Checkpoint-columns)
	}
	if block := (s.problem.Block + s.sides() - 1) / s.sides(); block > 0 {
		count = (count + block - 1) / block * block
	}
	return count
}

func (s *Sketch) multiscaleLeads() bool { return s.best != nil && s.best.shape == multiscaleShape }

// leader returns the trend of the fit that is ahead.
func (s *Sketch) leader() trend {
	if s.multiscaleLeads() {
		return s.multiscale.trend
	}
	return s.trend
}

func (s *Sketch) floors(goal float64) floors {
	norm := s.Norm()
	return floors{s.problem.Rows, norm, goal * norm, s.source.Oracle.Floor() * norm}
}

// fit finds the best shape for the products so far.
func (s *Sketch) fit(ctx context.Context, goal float64) (err error) {
	f, noisy := s.floors(goal), s.mayBeNoisy(goal*s.Norm())
	if s.problem.Rows <= smallOrder || s.atOnce() {
		s.best, err = s.fitSmall(ctx, f, noisy, s.multiscale)
	} else {
		s.best, err = s.fitLarge(ctx, f, noisy, s.multiscale)
	}
	if err != nil {
		return err
	}
	s.error = s.best.error
	if s.atOnce() {
		s.best, err = search{s.data(), f}.refit(ctx, s.best)
	}
	if err == nil && s.error.Bound <= closeCall*f.goal {
		_, err = s.Form(ctx) // for its norm
	}
	return err
}

// mayBeNoisy reports whether a lean fit is worth trying, for an absolute goal: if
// the error falls slowly and is near enough to be noise that a rich fit magnified.
func (s *Sketch) mayBeNoisy(goal float64) bool {
	if s.Spent() || s.best != nil && s.best.shape == leanTree {
		return true
	}
	return s.leader().slow() && (goal == 0 || s.error.Value < mostMagnified*goal)
}

// Error returns the estimate of ‖A − B‖_F for the B that Form returns.
func (s *Sketch) Error() contract.Estimate { return s.error }

// Norm returns an estimate of ‖A‖_F.
func (s *Sketch) Norm() float64 {
	if s.form != nil && s.error.Bound < trustedNormError*s.formNorm {
		return s.formNorm
	}
	return s.sampledNorm()
}

// Form returns the fit, on a tree whose leaves suit it.
func (s *Sketch) Form(ctx context.Context) (_ *Form, err error) {
	if s.best == nil || s.width < RankWidth(0) {
		return Zero(NewTree(s.problem.Rows, 2*leastLeaf), s.problem.Field, s.problem.Symmetric), nil
	}
	if s.form == nil {
		if s.best, err = s.best.finished(ctx); err != nil {
			return nil, err
		}
		if s.form, err = s.best.build(ctx); err != nil {
			return nil, err
		}
		s.formNorm, s.error = s.form.Norm(), s.best.error
	}
	return s.form, nil
}

// Pairs returns a copy of all the products. Those of a symmetric operator stand
// on both sides.
func (s *Sketch) Pairs() contract.Pairs {
	n := s.problem.Rows
	if len(s.draws) == 0 {
		none := dense.New(n, 0)
		return contract.Pairs{X: none, AX: none, Y: none, ATY: none}
	}
	s.eachStore((*sketch.Store).Recall)
	all := s.data().rows(arena.Heap, 0, n)
	right, left := all[0], all[len(all)-1]
	return contract.Pairs{X: right.probes, AX: right.answers, Y: left.probes, ATY: left.answers}
}

// Stalled reports whether half as many columns again have not cut the error by
// a fifth. That is also how it goes until the sketch is wide enough for the rank.
func (s *Sketch) Stalled() bool { return s.leader().stalled() }

// Useless reports whether there is no fit yet that is better than zero.
func (s *Sketch) Useless() bool {
	return s.best == nil || s.width < RankWidth(0) || math.IsNaN(s.error.Value) || s.error.Value > s.Norm()
}
