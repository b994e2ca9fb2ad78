package auto

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

// run grows the sketch and makes a selection at each width. It is ready once some
// candidate's bound on the held-out probes is within the tolerance, and gives up when
// doubling the sketch has not cut the least error by a fifth.
type run struct {
	*learner
	oracle      *oracle.Oracle
	stream      *random.Stream
	right, left sketch.Store // the newest right probes are held out
	last        *selection
	past        *history
	guide       family.Model // the most accurate winner so far, if any is of use
	guideError  float64
	errors      sketch.Trend // the guess after each selection
}

func (l *learner) Start(o *oracle.Oracle) contract.Run {
	return &run{learner: l, oracle: o, stream: o.Stream("auto"), left: sketch.Store{Transpose: true}, past: newHistory()}
}

func (r *run) Fitted(ctx context.Context) (contract.Fitted, error) {
	if r.last != nil {
		err := r.last.findBest(ctx)
		return r.last.result(), err
	}
	// Too few products to hold any out: the diagonal is all that can be tried.
	diagonal, err := pattern.Diagonal{}.Prepare(ctx, r.problem.For(pattern.Diagonal{}))
	if err != nil {
		return contract.Fitted{}, err
	}
	fitted, err := diagonal.(contract.Fitter).Fit(ctx, contract.Pairs{X: r.right.X, AX: r.right.AX})
	fitted.Family, fitted.Method = pattern.Diagonal{}.String(), ""
	return fitted, err
}

func (r *run) Step(ctx context.Context) (contract.Standing, error) {
	held, err := r.grow(ctx)
	if err != nil || held == 0 {
		return contract.Standing{}, err
	}
	older, newest := r.right.Split(held)
	pairs := contract.Pairs{X: older.X, AX: older.AX, Y: r.left.X, ATY: r.left.AX}
	if r.problem.PlainSymmetric {
		pairs = pairs.Mirrored()
	}
	c := r.selectionOn(ctx, pairs, newest, max(r.problem.Tol, 2*r.oracle.Floor(), roundingLevel), r.past)
	c.sequences, c.gaussian = sequences(r.problem, r.problem.Transpose), true
	if c.norm, err = r.norm(ctx); err != nil {
		return contract.Standing{}, err
	}
	if err = c.findSmallest(ctx); err == nil && c.width <= mostForBest {
		err = c.findBest(ctx)
	}
	if err != nil {
		return contract.Standing{}, err
	}
	if w := c.winner(); c.relative(w) <= useless && (r.guide == nil || w.error.Value < r.guideError) {
		r.guide, r.guideError = w.Model, w.error.Value
	}
	r.last = c

	s := contract.Standing{Norm: c.norm, Error: c.winner().error}
	if !c.meets(c.winner()) {
		r.errors.Add(c.width, r.past.guess)
		s.Error = contract.Guess(r.past.guess)
		s.Final = r.problem.Tol > 0 && c.width >= fewestToGiveUp && (r.errors.Stalled(stallSpan) || c.width >= r.mostUseful())
	}
	return s, nil
}

// mostUseful returns the width past which no sequence gains a size.
func (r *run) mostUseful() int {
	p := r.problem
	if !p.Transpose {
		return mostForBands
	}
	rank := p.Rows * p.Cols / (p.Rows + p.Cols) / p.Sides() // that holds half the numbers of A
	return min(max(rank*6/5, min(mostForNested, min(p.Rows, p.Cols)/2)), mostForLowRank)
}

// grow adds probes to both sides, and returns how many of the new right ones to
// hold out.
func (r *run) grow(ctx context.Context) (held int, err error) {
	p, have, room := r.problem, r.right.Len(), r.oracle.Remaining()
	right := sketch.Growth{First: 2 * fewestHeld, Least: have / leastGrowth, Block: p.Block}.Next(have, 0)
	if right = max(right, fewestHeld); p.Untargeted() && have > 0 {
		right = have // only an exact fit can end the run early
	}
	left := 0
	if p.Transpose && !p.Symmetric && !p.PlainSymmetric && have > 0 {
		left = have + right - fewestHeld - r.left.Len()
	}
	// Too little for another step is spent on this one, unless reading will follow.
	if step := right + left; p.Budget == 0 && have > 0 && 2*room < step {
		return 0, oracle.ErrBudget
	} else if room < step+2*fewestHeld && (p.Untargeted() || room < step) {
		left = min(left*room/step, max(0, room-fewestHeld))
		right = room - left
	}
	if right == 0 || have > 0 && right < 2 {
		return 0, oracle.ErrBudget
	}
	if err := r.right.Draw(ctx, r.oracle, r.stream, right); err != nil {
		return 0, err
	}
	if left > 0 {
		err = r.left.Draw(ctx, r.oracle, r.stream, left)
	}
	return min(right, mostHeld, r.right.Len()/2), err
}

// norm estimates ‖A‖_F. The guide supplies its leading directions, in
// which random probes vary most, and its products are free.
func (r *run) norm(ctx context.Context) (float64, error) {
	x, ax := r.right.X, r.right.AX
	if r.guide == nil {
		return errorOf(ax).Value, nil
	}
	b := r.guide
	some := x.ColRange(0, min(x.Cols/2, mostHeld))
	bx := r.problem.Field.New(ax.Rows, some.Cols)
	if err := linop.Product(ctx, bx, b, some, false); err != nil {
		return 0, err
	}
	q, _ := dense.QR(bx)
	top := r.problem.Field.New(x.Rows, q.Cols)
	if err := linop.Product(ctx, top, b, q, true); err != nil {
		return 0, err
	}
	rest := ax.ColRange(q.Cols, ax.Cols).Clone()
	dense.ProjectOut(rest, q)
	return math.Hypot(top.Norm(), errorOf(rest).Value), nil
}
