package butterfly

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/oracle"
)

// rankRun learns a member of one rank. It widens the sketches of all nodes together,
// until the model is as good as an exact draft would make it.
//
// Let m bound the squared error of the draft, and t be that of the model cut from it.
// More products can remove at most m, so the run stops when m/(t − m) ≤ (1+ε)² − 1.
// Over a flat tail m stays large. It then stops when t is that near the squared distance
// of the middle blocks from the rank, plus what the outer levels cut. Both are heuristic.
type rankRun struct {
	run
	oriented bool // the order has been chosen
	width    int  // of the last complete sketches
	next     int  // the width to go to

	missed float64 // the squared error of their draft, measured or expected
	slow   bool    // it fell slowly on the way there

	// Of the last model that was measured:
	overLower float64 // its error over the lower bound
	lost      float64 // the squared distance from its draft
}

// Step implements [contract.Run].
func (r *rankRun) Step(ctx context.Context) (contract.Standing, error) {
	if r.held.Len() == 0 && r.oracle.Spent() == 0 {
		if err := r.holdOut(ctx); err != nil || r.held.Len() > 0 {
			r.standing.Needs = r.Cost().Expected - heldOutProbes
			return r.standing, err
		}
	}
	if !r.oriented {
		r.oriented = true
		if err := r.orient(ctx); err != nil {
			return r.standing, err
		}
	}
	d, tail, err := r.nextDraft(ctx)
	if d == nil || err != nil {
		return r.standing, err
	}
	if err := r.build(ctx, d); err != nil {
		return r.standing, err
	}
	if r.held.Len() == 0 {
		r.next++
	} else if err := r.assess(ctx, d, tail); err != nil {
		return r.standing, err
	}
	r.standing.Final = r.width >= r.widest()
	return r.standing, nil
}

// widest returns the width beyond which probes cannot help.
func (r *rankRun) widest() int {
	if r.middle != nil {
		return r.shape.fullRank() + spareProbes
	}
	return max(r.shape.axes[rowSide].largest(r.shape.inner(rowSide)), r.shape.axes[colSide].largest(r.shape.inner(colSide))) + firstSpare
}

// nextDraft widens the sketches. It returns no draft if it has got only part of
// the way, and otherwise also the squared distance of the middle blocks from the
// rank, as the sketches show it.
func (r *rankRun) nextDraft(ctx context.Context) (d *draft, tail float64, err error) {
	if r.middle != nil {
		if r.next = max(r.next, r.rank+2); r.problem.Untargeted() {
			r.next = r.affordableWidth()
		}
		for _, l := range r.middle.lanes {
			l.aim(r.next)
		}
		if err := r.keepToMemory(); err != nil {
			return nil, 0, err
		}
	}
	if r.middle == nil {
		return r.pass(ctx)
	}
	if complete, err := r.sample(ctx); !complete || err != nil {
		return nil, 0, err
	}
	r.next = 0
	for _, l := range r.middle.lanes {
		r.next = max(r.next, l.width)
	}
	r.noteWidth(r.middle.miss())
	if r.held.Len() > 0 {
		if tail, err = r.middle.tail(ctx, r.rank); err != nil || r.skipsCut(tail) {
			return nil, 0, err
		}
	}
	d, err = r.middle.draft(ctx)
	return d, tail, err
}

// affordableWidth returns the width at which the middle method uses up the
// products or the memory.
func (r *rankRun) affordableWidth() int {
	strips := r.strips(r.shape)
	width := min((r.oracle.Spent()+r.oracle.Remaining())/strips+1, r.widest())
	for width > r.rank+spareProbes && r.middleMemory(r.shape, width*strips) > float64(r.problem.Memory) {
		width--
	}
	return width
}

// noteWidth notes that the sketches have the next width, and miss so much.
func (r *rankRun) noteWidth(missed float64) {
	r.slow = r.width > 0 && fellSlowly(r.missed, missed, r.next-r.width)
	r.width, r.missed = r.next, missed
}

// skipsCut saves the time of cutting a model that is clearly short of the target,
// and plans the next width instead. Each level loses about as much as the middle.
func (r *rankRun) skipsCut(tail float64) bool {
	s := r.shape
	lost := tail * float64(s.levels(r.rank))
	goal := r.allowed(lost) * lost
	exact := r.missed <= square(exactFloors*r.oracle.Floor())*r.heldEnergy()
	if r.slow || exact || r.missed <= nearGoal*goal || r.width >= r.widest() || r.capped() && r.oracle.Remaining() < 2*r.strips(s) {
		return false
	}
	r.plan(goal)
	return true
}

// pass is nextDraft for the levels method.
func (r *rankRun) pass(ctx context.Context) (*draft, float64, error) {
	l, rank := r.newLevels(r.shape, r.rank), min(r.rank, r.shape.fullRank())
	width := max(r.next, rank+firstSpare, r.width*3/2)
	if r.problem.Untargeted() {
		width = math.MaxInt
	}
	width = min(width, r.widest(), r.oracle.Remaining()/l.probed())
	// The probes beyond the rank go half to richer bases.
	richest := r.affordableRank(r.shape, (r.rank+width)/2)
	for width > richest+firstSpare && 4*r.probeMemory(float64(width)) > float64(r.problem.Memory) {
		width--
	}
	if width <= r.width {
		return nil, 0, oracle.ErrBudget
	}
	l.width, l.most, l.rank, r.next = width, width, r.rank, width
	l.cut.rank = max(r.rank, richest)
	d, err := l.draft(ctx)
	if err == nil && r.held.Len() == 0 {
		r.width = width
	}
	return d, l.tail, err
}

func (r *rankRun) build(ctx context.Context, d *draft) error {
	m, lost, err := d.factor(ctx, r.rank, 0)
	if err == nil {
		r.model, r.lost, r.stale = m, lost, false
	}
	return err
}

// allowed returns how much squared error the sketches may add, as a share of what
// the model loses: enough for eps, or else to meet the tolerance or to show that
// it is out of reach.
func (r *rankRun) allowed(lost float64) float64 {
	if r.problem.Eps > 0 {
		return r.problem.AllowedExcess()
	}
	return max(hier.ReachExcess, square(r.problem.Tol)/max(lost/r.heldEnergy(), square(rounding))-1)
}

// plan chooses the next width, for a draft whose squared error is to be goal.
func (r *rankRun) plan(goal float64) {
	step := max(2, stride(r.width, 2*r.missed/goal, false))
	switch {
	case r.problem.Block > 0:
		step = r.problem.Block
	case r.slow && r.middle == nil:
		step = r.width * 3 / 2 // a pass reuses nothing, so few had better do
	case r.slow:
		step = max(step, r.width/2)
	}
	r.next = r.width + step
	if r.standing.Needs = step * r.strips(r.shape); r.middle == nil {
		r.standing.Needs = 2 * r.next * r.strips(r.shape)
	}
}

// Fitted implements [contract.Run].
func (r *rankRun) Fitted(ctx context.Context) (contract.Fitted, error) {
	fitted, err := r.result(ctx, r.build)
	if s := r.standing; s.Ratio.Known && s.Error.Value > leastNoted*s.Norm {
		fitted.Notes = append(fitted.Notes, ratioNote(r.overLower, s.Ratio.Bound))
	}
	return fitted, err
}
