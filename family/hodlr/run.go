package hodlr

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/hier"
	"github.com/matprobe/matprobe/internal/hier/peel"
	"github.com/matprobe/matprobe/oracle"
)

// run is the default method, a heuristic. It grows one Gaussian sketch, fits a
// richer matrix with nested bases to it, and projects that. If the fit has error
// e and the projection moves it by τ, the ratio is about √(1 + e²/τ²). A matrix of
// nested rank r takes about 6r products, whatever its size.
//
// When the error of that fit stalls, the run peels if the largest blocks prove to
// have low rank, and goes on by least squares on the HODLR factors themselves.
// Both reuse the sketch.
type run struct {
	*learner
	oracle *oracle.Oracle
	sketch *hier.Sketch

	aim      float64 // the relative error aimed at: the tolerance, or less once that proved too loose
	goal     float64 // the relative error that the richer fit should reach; 0 at first
	progress []gap

	peeling peelingStage
	refit   *refitStage // once the nested fit is given up

	model member // without a matrix if that is still to be cut from the richer fit
}

// gap is how many times its goal the nested fit's error was, at some width.
type gap struct {
	columns int
	factor  float64
}

func newRun(l *learner, o *oracle.Oracle) *run {
	p := l.problem
	if p.Untargeted() {
		p.Eps = math.SmallestNonzeroFloat64 // or the sketch would take the whole budget at once
	}
	return &run{learner: l, oracle: o, sketch: hier.NewSketch(o, l.order, p), aim: p.Tol}
}

// Step implements [family.Run].
func (r *run) Step(ctx context.Context) (family.Standing, error) {
	if r.refit == nil {
		if err := r.considerSwitch(ctx); err != nil {
			return family.Standing{}, err
		}
	}
	switch {
	case r.refit != nil:
		return r.refine(ctx)
	case r.rank > 0:
		return r.growToRank(ctx)
	}
	return r.growToTolerance(ctx)
}

func (r *run) growToRank(ctx context.Context) (family.Standing, error) {
	aim := r.goal
	if r.problem.Untargeted() {
		aim = 0
	}
	if err := r.sketch.Grow(ctx, aim); err != nil {
		return family.Standing{}, err
	}
	m, err := r.previewNested(ctx)
	if err != nil {
		return family.Standing{}, err
	}
	e, norm := r.sketch.Error(), r.sketch.Norm()
	r.goal = hier.RichGoal(r.problem, r.excess(), m.distance, norm)
	r.progress = append(r.progress, gap{r.sketch.Columns(), e.Value / (r.goal * norm)})
	s := r.adopt(m, e, hier.RichRatio(e, m.distance))
	if r.sketch.Useless() {
		s = r.adopt(r.zero(), family.About(norm, math.Inf(1)), family.Estimate{})
	}
	s.Needs = r.needs()
	return s, nil
}

// toleranceGoal returns the relative error that a richer fit must reach, if the
// tolerance chooses the ranks.
func (r *run) toleranceGoal() float64 {
	share := hier.FitShare
	if r.problem.Eps > 0 {
		share = min(share, 0.7*hier.RichShare*math.Sqrt(r.excess()))
	}
	return max(share*r.aim, r.oracle.Floor())
}

func (r *run) growToTolerance(ctx context.Context) (family.Standing, error) {
	r.goal = r.toleranceGoal()
	if err := r.sketch.Grow(ctx, r.goal); err != nil {
		return family.Standing{}, err
	}
	r.model = member{}
	if e := r.sketch.Error(); e.Bound > r.goal*r.sketch.Norm() {
		s := r.outside(e)
		s.Needs, s.Final = r.sketch.Needs(r.goal), r.sketch.Hopeless(r.goal)
		return s, nil
	}
	m, err := r.cutNested(ctx)
	if err != nil {
		return family.Standing{}, err
	}
	return r.inside(m, r.sketch.Error()), nil
}

// outside returns the standing of a richer fit that has missed its goal, which
// must not pass for the tolerance being met.
func (r *run) outside(e family.Estimate) family.Standing {
	e.Bound *= max(1, r.problem.Tol/r.goal) // the cut and the shift are still to come
	return family.Standing{Norm: r.sketch.Norm(), Error: e}
}

// inside adopts a member cut from a richer fit that has reached its goal. Another
// step is asked for only if that was not good enough, and then aims lower.
func (r *run) inside(m member, e family.Estimate) family.Standing {
	var ratio family.Estimate
	if r.problem.Eps > 0 {
		ratio = hier.RichRatio(e, m.distance)
	}
	s := r.adopt(m, e, ratio)
	r.aim *= min(0.7, 0.7*r.problem.Tol*s.Norm/s.Error.Bound)
	return s
}

// adopt makes m the model and returns its standing, given the error e of what it
// was cut from.
func (r *run) adopt(m member, e, ratio family.Estimate) family.Standing {
	r.model = m
	added := r.added(m)
	return family.Standing{
		Norm: r.sketch.Norm(), Error: family.About(math.Hypot(e.Value, added), math.Hypot(e.Bound, added)),
		Ratio: ratio, Shift: m.shift,
	}
}

// room returns how far a richer fit with error e may be cut.
func (r *run) room(e family.Estimate) float64 {
	return hier.Room(max(r.problem.Tol, r.oracle.Floor())*r.sketch.Norm(), e)
}

// cutNested returns the member that the nested fit leads to.
func (r *run) cutNested(ctx context.Context) (member, error) {
	f, err := r.sketch.Form(ctx)
	if err != nil {
		return member{}, err
	}
	e := r.sketch.Error()
	return r.project(ctx, f, r.room(e), e.Value/4)
}

// previewNested is cutNested for a family with a rank. It leaves the matrix out,
// since few steps are the last.
func (r *run) previewNested(ctx context.Context) (member, error) {
	f, err := r.sketch.Form(ctx)
	if err != nil {
		return member{}, err
	}
	distance, err := peel.Distance(ctx, f, r.leaf, r.rank)
	return member{distance: distance}, err
}

// Fitted implements [family.Run].
func (r *run) Fitted(ctx context.Context) (out family.Fitted, err error) {
	var m member
	switch {
	case r.model.matrix != nil:
		m = r.model
	case r.refit != nil:
		m, err = r.cutRefit(ctx)
	case r.sketch.Useless():
		m = r.zero()
	default:
		m, err = r.cutNested(ctx)
	}
	if err != nil {
		return out, err
	}
	if out, err = r.fitted(ctx, m); r.refit != nil {
		out.Method = r.refit.method
	}
	return out, err
}
