package family

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/oracle"
)

// read reads the whole matrix and projects it. The error is then computed, not
// sampled. Only an inexact operator is asked for more, since what its noise does
// to solves is not in the entries.
func (d *driver) read(ctx context.Context) (outcome, error) {
	end, err := d.project(ctx)
	if err != nil || d.problem.Rows != d.problem.Cols {
		return end, err
	}
	d.probes = oracle.Sample{}
	if d.oracle.Noise() > noticeableNoise && d.oracle.Asymmetry() == 0 {
		if err := d.drawSample(ctx); err != nil {
			return end, err
		}
	}
	if d.probes.G.Empty() {
		d.probes = d.oracle.SampleOf(d.entries)
	}
	computed := end.error
	err = d.measure(ctx, &end)
	end.error = computed
	return end, err
}

// project returns the family's projection of A, which it reads the first time.
func (d *driver) project(ctx context.Context) (_ outcome, err error) {
	p, o := d.problem, d.oracle
	if d.entries.Empty() {
		o.SetLimit(math.MaxInt)
		d.expected = o.Paid() + o.ReadCost()
		if d.entries, err = o.Read(ctx); errors.Is(err, oracle.ErrBudget) {
			err = Usagef("reading the matrix takes %d products, but the queries leave %d", o.ReadCost(), o.Remaining())
		}
		if err != nil {
			return outcome{}, err
		}
	}
	a := d.entries
	if p.Symmetric {
		if o.Asymmetry() > 0 {
			a = a.Clone()
		}
		a.Symmetrize()
	}
	floor := o.Floor()
	d.anchor(o.Scale())
	fitted, err := d.learner.Project(ctx, a, max(p.Tol-floor, floor))
	if err != nil {
		return outcome{}, err
	}
	norm := a.Norm()
	distance, err := Distance(ctx, d.entries, fitted.Model)
	if err != nil {
		return outcome{}, err
	}

	s := Standing{Norm: norm, Error: About(distance, distance), Ratio: About(1, 1), Basis: Exact, Shift: fitted.Shift}
	if d.info.Accuracy > 0 {
		s.Accuracy = About(0, 0)
	}
	if fitted.Shift > 0 && distance > nearFloor(floor)*norm {
		s = s.shifted(fitted.Shift, p.Rows)
	}
	if d.standing = s; d.info.Heuristic {
		d.standing.Ratio = Estimate{}
	}
	fitted.Method = ReadMethod
	if d.byDefault() {
		fitted.Notes = append(fitted.Notes, fmt.Sprintf("sampling could not win, so the whole %d×%d matrix was read and projected", p.Rows, p.Cols))
	}
	e := oracle.Interval{Estimate: distance, Low: distance, High: distance}
	end := outcome{Fitted: fitted, verdict: verdict{StopRead, true}, error: widened(e, floor*norm).RelativeTo(norm)}
	switch {
	case !p.epsMet(s) || !d.lastingTargets().accuracyMet(s):
		end.verdict = verdict{StopUnreachable, false}
	case p.Tol == 0 || norm == 0:
	case !p.tolAbove(floor) && distance <= 15*floor*norm:
		end.verdict = verdict{StopNoise, false}
	case distance > p.Tol*norm:
		end.verdict = verdict{StopUnreachable, false}
	}
	return end, nil
}

// Distance returns ‖a − b‖_F.
func Distance(ctx context.Context, a oracle.Block, b Model) (float64, error) {
	entries, err := linop.ToDense(ctx, b)
	if err != nil {
		return 0, err
	}
	residual := dense.Of(entries)
	residual.AddScaled(-1, a)
	return residual.Norm(), nil
}
