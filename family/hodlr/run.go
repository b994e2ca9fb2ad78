package hodlr

import (
	"context"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/family/internal/hier/peel"
	"github.com/matprobe/matprobe/internal/oracle"
)

// run is the default method, a heuristic. It grows one Gaussian sketch, fits a
// richer matrix with nested bases to it, and projects that. If the fit has error
// e and the projection moves it by τ, the ratio is at most (τ + e)/(τ − e), and in
// practice about √(1 + e²/τ²). The run stops when that is safely within 1 + ε. A matrix
// of nested rank r takes at most about 6r products, whatever its size.
//
// When the error of that fit stalls, the run peels if the largest blocks prove to
// have low rank, and goes on by least squares on the HODLR factors themselves.
// Both reuse the sketch.
type run struct {
	*learner
	oracle *oracle.Oracle
	sketch *hier.Sketch

	tolerance *hier.Tolerance
	goal      float64 // the relative error that the richer fit should reach; 0 at first
	progress  []gap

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
	sketch := hier.NewSketch(o, l.Geometry, l.problem)
	sketch.Stepwise = true
	return &run{learner: l, oracle: o, sketch: sketch, tolerance: hier.NewTolerance(sketch)}
}

// Step implements [contract.Run].
func (r *run) Step(ctx context.Context) (contract.Standing, error) {
	if r.refit == nil {
		if err := r.considerSwitch(ctx); err != nil {
			return contract.Standing{}, err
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

func (r *run) growToRank(ctx context.Context) (contract.Standing, error) {
	aim := r.goal
	if r.problem.Untargeted() {
		aim = 0
	}
	if err := r.sketch.Grow(ctx, aim); err != nil {
		return contract.Standing{}, err
	}
	m, err := r.previewNested(ctx)
	if err != nil {
		return contract.Standing{}, err
	}
	e, norm := r.sketch.Error(), r.sketch.Norm()
	r.goal = hier.RichGoal(r.problem, hier.Excess(r.problem), m.Distance, norm)
	r.progress = append(r.progress, gap{r.sketch.Columns(), e.Value / (r.goal * norm)})
	s := r.adopt(m, e, hier.RichRatio(e, m.Distance))
	if r.sketch.Useless() {
		s = r.adopt(r.zero(), contract.Guess(norm), contract.Estimate{})
	}
	if r.peelingIsInVain() && !s.Ratio.Within(1+r.problem.Eps) {
		s.State = contract.Stalled
	} else {
		s.Needs = r.needs()
	}
	return s, nil
}

func (r *run) growToTolerance(ctx context.Context) (contract.Standing, error) {
	r.goal = r.tolerance.Goal()
	s, reached, err := r.tolerance.Grow(ctx)
	if err != nil {
		return s, err
	}
	if r.model = (member{}); !reached {
		return s, nil
	}
	if r.model, err = r.cutNested(ctx); err != nil {
		return s, err
	}
	return r.tolerance.Inside(r.sketch.Error(), r.model.Trim), nil
}

// adopt makes m the model and returns its standing, given the error e of what it
// was cut from.
func (r *run) adopt(m member, e, ratio contract.Estimate) contract.Standing {
	r.model = m
	return m.Standing(r.problem.Rows, r.sketch.Norm(), e, ratio)
}

// cutNested returns the member that the nested fit leads to.
func (r *run) cutNested(ctx context.Context) (member, error) {
	f, err := r.sketch.Form(ctx)
	if err != nil {
		return member{}, err
	}
	e := r.sketch.Error()
	return r.project(ctx, f, r.tolerance.Room(e), e.Value/4)
}

// previewNested is cutNested for a family with a rank. It leaves the matrix out,
// since few steps are the last.
func (r *run) previewNested(ctx context.Context) (member, error) {
	f, err := r.sketch.Form(ctx)
	if err != nil {
		return member{}, err
	}
	distance, err := peel.Distance(ctx, f, r.leaf, r.rank)
	return member{Trim: hier.Trim{Distance: distance}}, err
}

// Fitted implements [contract.Run].
func (r *run) Fitted(ctx context.Context) (out contract.Fitted, err error) {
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
