package hier

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
)

// Tolerance steers a run whose ranks a tolerance T chooses. The run grows a richer fit
// until held-out probes bound its error by e ≤ FitShare·T, and then cuts it by up to
// √(T² − e²), any shift that keeps it semidefinite included.
type Tolerance struct {
	sketch *Sketch
	aim    float64 // the relative error aimed at: the tolerance, or less once that proved too loose
}

// NewTolerance returns the steering for the problem of a sketch.
func NewTolerance(s *Sketch) *Tolerance { return &Tolerance{s, s.problem.Tol} }

// Goal returns the relative error that the fit must reach.
func (t *Tolerance) Goal() float64 {
	share := FitShare
	if p := t.sketch.problem; p.Eps > 0 {
		share = min(share, Tightening*richShare*math.Sqrt(p.AllowedExcess()))
	}
	return max(share*t.aim, t.sketch.source.Oracle.Floor())
}

// Reached reports whether a fit with error e is within the goal.
func (t *Tolerance) Reached(e contract.Estimate) bool { return e.Bound <= t.Goal()*t.sketch.Norm() }

// Room returns how far a fit with error e may be cut.
func (t *Tolerance) Room(e contract.Estimate) float64 {
	s := t.sketch
	return Room(max(s.problem.Tol, s.source.Oracle.Floor())*s.Norm(), e)
}

// Grow grows the sketch and reports whether its fit has reached the goal. If not, it
// returns the run's standing.
func (t *Tolerance) Grow(ctx context.Context) (_ contract.Standing, reached bool, err error) {
	goal := t.Goal()
	if err := t.sketch.Grow(ctx, goal); err != nil || t.Reached(t.sketch.Error()) {
		return contract.Standing{}, err == nil, err
	}
	s := t.Outside(t.sketch.Error())
	if s.Needs, s.Final = t.sketch.Needs(goal), t.sketch.OutOfReach(goal); t.sketch.SavesLittle(goal) {
		s.State = contract.Stalled
	}
	return s, false, nil
}

// Outside returns the standing of a fit that has missed the goal. It is not ready
// even within the tolerance, since the cut and the shift are still to come.
func (t *Tolerance) Outside(e contract.Estimate) contract.Standing {
	return contract.Standing{State: contract.NotReady, Norm: t.sketch.Norm(), Error: e}
}

// Inside returns the standing of a member cut from a fit that has reached the goal.
// Another step is asked for only if that was not good enough, so the goal falls.
func (t *Tolerance) Inside(e contract.Estimate, trim Trim) contract.Standing {
	p := t.sketch.problem
	var ratio contract.Estimate
	if p.Eps > 0 {
		ratio = RichRatio(e, trim.Distance)
	}
	s := trim.Standing(p.Rows, t.sketch.Norm(), e, ratio)
	t.aim *= Tightening * min(1, p.Tol*s.Norm/s.Error.Bound)
	return s
}
