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
// sampled, so no check products follow.
func (d *driver) read(ctx context.Context) (outcome, error) {
	p, o := d.problem, d.oracle
	o.SetLimit(math.MaxInt)
	d.expected = o.Spent() + o.ReadCost()
	a, err := o.Read(ctx)
	if errors.Is(err, oracle.ErrBudget) {
		return outcome{}, Usagef("reading the matrix takes %d products, but the queries leave %d", o.ReadCost(), o.Remaining())
	}
	if err != nil {
		return outcome{}, err
	}
	floor := o.Floor()
	d.anchor(o.Scale())
	fitted, err := d.learner.Project(ctx, a, max(p.Tol-floor, floor))
	if err != nil {
		return outcome{}, err
	}
	norm := a.Norm()
	distance, err := Distance(ctx, a, fitted.Model)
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
