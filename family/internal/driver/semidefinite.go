package driver

import (
	"cmp"
	"context"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
)

// Runs judge their models before these are made positive semidefinite, since
// finding the shift is dear and matters only once the targets seem met. The
// driver then charges for it here.

// fitted returns the run's model, and makes the standing allow for its shift.
func (d *driver) fitted(ctx context.Context, run contract.Run) (contract.Fitted, error) {
	if d.model.Model != nil {
		return d.model, nil
	}
	fitted, err := run.Fitted(ctx)
	if err == nil {
		d.model, d.standing = fitted, shifted(d.standing, fitted.Shift, d.problem.Rows)
	}
	return fitted, err
}

// allowForShift revises v, a verdict that the targets are met. The run goes on
// if more products may yet bring the shifted model within them.
func (d *driver) allowForShift(ctx context.Context, run contract.Run, v verdict) (verdict, error) {
	before := d.standing
	fitted, err := d.fitted(ctx, run)
	if err != nil || fitted.Shift == 0 {
		return v, err
	}
	spent, floor, n := d.oracle.Spent(), d.oracle.Floor(), d.problem.Rows
	if v := d.judge.decide(d.standing, spent, floor); v.stop != "" || !before.Ratio.Known {
		return v, nil
	}
	d.shifts.Add(spent, fitted.Shift)
	if noiseExplains(before, fitted.Shift, n) && !d.shifts.Stalled(shiftSpan) {
		return verdict{}, nil
	}
	// The shift will last. One that leaves little room for noise takes too many
	// products to work around.
	switch p := d.lastingTargets(); {
	case p.met(d.standing, floor):
		return v, nil
	case p.met(shifted(noiseless(before, n), shiftMargin*fitted.Shift, n), floor):
		return verdict{}, nil
	}
	return verdict{family.StopUnreachable, false}, nil
}

// lastingTargets returns the targets that a shift counts against even if noise
// did not cause it. The default accuracy is there only to keep noise out.
func (j *job) lastingTargets() problem {
	p := j.problem
	if j.accuracyByDefault() {
		p.Accuracy = 0
	}
	return p
}

// shifted returns the standing of a model of order n that is given this shift,
// in place of s.Shift. The ratio and the accuracy still refer to the best member
// of the whole family, since the best positive semidefinite one is not known.
func shifted(s contract.Standing, shift float64, n int) contract.Standing {
	if shift == 0 && s.Shift == 0 || !s.Error.Known {
		return s
	}
	added, best := shift*math.Sqrt(float64(n)), leastError(s, n)
	s.Error, s.Shift = unshiftedError(s, n).Plus(added), shift
	s.Ratio = s.Ratio.Plus(added / best)
	s.Accuracy = s.Accuracy.Plus(added / leg(s.Norm, best))
	return s
}

func unshiftedError(s contract.Standing, n int) contract.Estimate {
	allowed := s.Shift * math.Sqrt(float64(n))
	return contract.About(leg(s.Error.Value, allowed), leg(s.Error.Bound, allowed))
}

// leastError estimates the least error in the family.
func leastError(s contract.Standing, n int) float64 {
	return unshiftedError(s, n).Value / max(1, s.Ratio.Value)
}

// noiseless returns the standing that endless products would lead to.
func noiseless(s contract.Standing, n int) contract.Standing {
	return contract.Standing{Norm: s.Norm, Error: contract.About(leastError(s, n), leastError(s, n)), Ratio: contract.About(1, 1), Accuracy: contract.About(0, 0)}
}

// noiseExplains reports whether the model's distance from the best member may
// be all that made it indefinite.
func noiseExplains(s contract.Standing, shift float64, n int) bool {
	noise := leg(unshiftedError(s, n).Value, leastError(s, n))
	return shift <= spectralGain*noise/math.Sqrt(min(cmp.Or(s.Freedom, float64(n)), float64(n)))
}

// leg returns √(c² − a²), or 0 if a exceeds c.
func leg(c, a float64) float64 { return math.Sqrt(max(0, (c-a)*(c+a))) }
