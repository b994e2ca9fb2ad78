package hss

import (
	"context"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
)

// toleranceRun grows a sketch until its fit is safely inside the tolerance, and
// spends what is left of the tolerance on lowering the ranks.
type toleranceRun struct {
	*learner
	sketch    *hier.Sketch
	tolerance *hier.Tolerance
	model     *member // once the fit has reached its goal
}

// Step implements [contract.Run].
func (r *toleranceRun) Step(ctx context.Context) (contract.Standing, error) {
	s, reached, err := r.tolerance.Grow(ctx)
	if err != nil {
		return s, err
	}
	if r.model = nil; !reached {
		return s, nil
	}
	m, err := r.cut(ctx)
	if err != nil {
		return s, err
	}
	r.model = &m
	return r.tolerance.Inside(r.sketch.Error(), m.Trim), nil
}

// cut returns the smallest mended member that the fit's error leaves room for.
func (r *toleranceRun) cut(ctx context.Context) (member, error) {
	f, err := r.sketch.Form(ctx)
	if err != nil {
		return member{}, err
	}
	e := r.sketch.Error()
	return r.within(ctx, r.tolerance.Room(e), e.Value/4, func(distance float64) (member, error) { return r.shrink(ctx, f, distance) })
}

// Fitted implements [contract.Run].
func (r *toleranceRun) Fitted(ctx context.Context) (contract.Fitted, error) {
	if r.model != nil {
		return r.fitted(ctx, *r.model)
	}
	if _, err := r.sketch.Form(ctx); err != nil { // it settles the error
		return contract.Fitted{}, err
	}
	if r.sketch.Useless() {
		return r.fitted(ctx, r.zero())
	}
	m, err := r.cut(ctx)
	if err != nil {
		return contract.Fitted{}, err
	}
	return r.fitted(ctx, m)
}
