package hss

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/hier"
	"github.com/matprobe/matprobe/oracle"
)

// toleranceRun grows a sketch until its fit is safely inside the tolerance, and
// spends what is left of the tolerance on lowering the ranks.
type toleranceRun struct {
	*learner
	oracle *oracle.Oracle
	sketch *hier.Sketch

	aim   float64 // the relative error aimed at: the tolerance, or less once that proved too loose
	model *member // once the fit is inside the aim
}

// goal returns the relative error that the fit must reach.
func (r *toleranceRun) goal() float64 {
	share := hier.FitShare
	if r.problem.Eps > 0 {
		share = min(share, 0.7*hier.RichShare*math.Sqrt(r.problem.AllowedExcess()))
	}
	return max(share*r.aim, r.oracle.Floor())
}

// Step implements [family.Run].
func (r *toleranceRun) Step(ctx context.Context) (family.Standing, error) {
	goal := r.goal()
	if err := r.sketch.Grow(ctx, goal); err != nil {
		return family.Standing{}, err
	}
	r.model = nil
	s := family.Standing{Norm: r.sketch.Norm(), Error: r.sketch.Error()}
	if s.Error.Bound > goal*s.Norm {
		s.Needs, s.Final = r.sketch.Needs(goal), r.sketch.Hopeless(goal)
		s.Error.Bound *= r.problem.Tol / r.aim / hier.FitShare // the cut and the shift are still to come
		return s, nil
	}
	m, err := r.cut(ctx)
	if err != nil {
		return s, err
	}
	r.model = &m
	e, added := s.Error, math.Hypot(m.distance, m.shiftError())
	s.Error, s.Shift = family.About(math.Hypot(e.Value, added), math.Hypot(e.Bound, added)), m.shift
	if r.problem.Eps > 0 {
		s.Ratio = hier.RichRatio(e, m.distance)
	}
	// Another step is asked for only if this model was not good enough.
	r.aim *= min(0.7, 0.7*r.problem.Tol*s.Norm/s.Error.Bound)
	return s, nil
}

// cut returns the smallest mended member that the fit's error leaves room for.
func (r *toleranceRun) cut(ctx context.Context) (member, error) {
	f, err := r.sketch.Form(ctx)
	if err != nil {
		return member{}, err
	}
	e, tol := r.sketch.Error(), max(r.problem.Tol, r.oracle.Floor())*r.sketch.Norm()
	return r.within(ctx, hier.Room(tol, e), e.Value/4, func(distance float64) (member, error) { return r.shrink(ctx, f, distance) })
}

// Fitted implements [family.Run].
func (r *toleranceRun) Fitted(ctx context.Context) (family.Fitted, error) {
	if r.model != nil {
		return r.fitted(ctx, *r.model)
	}
	if _, err := r.sketch.Form(ctx); err != nil { // it settles the error
		return family.Fitted{}, err
	}
	if r.sketch.Useless() {
		return r.fitted(ctx, r.zero())
	}
	m, err := r.cut(ctx)
	if err != nil {
		return family.Fitted{}, err
	}
	return r.fitted(ctx, m)
}
