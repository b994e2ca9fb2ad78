package butterfly

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/oracle"
)

// toleranceRun finds the depth and the ranks that a tolerance T needs. Each node gets as
// many probes as its own blocks ask for, until held-out probes bound the draft's error
// by e ≤ draftShare·T. The cut may then lose √((safeShare·T)² − e²).
type toleranceRun struct {
	run
	chosen shape
	width  int     // that the pilot needed; 0 before it
	energy float64 // ‖A‖²

	passes     int     // of the levels method
	passCost   int     // the products of the last
	strictness float64 // by how much the goal for the sketches has been lowered
	missed     float64 // a bound on the squared error of the last draft
}

// goal returns the squared error that the tolerance, or the noise, allows.
func (r *toleranceRun) goal() float64 {
	return square(max(r.problem.Tol, r.oracle.Floor())) * r.energy
}

// missGoal returns how much the lanes may miss in all.
func (r *toleranceRun) missGoal() float64 { return square(draftShare) * r.goal() / r.strictness }

// Step implements [contract.Run].
func (r *toleranceRun) Step(ctx context.Context) (contract.Standing, error) {
	if r.width == 0 {
		err := r.begin(ctx)
		return r.standing, err
	}
	if r.middle != nil && r.middle.pending() == 0 {
		r.plan()
	}
	if err := r.keepToMemory(); err != nil {
		return r.standing, err
	}
	if r.middle == nil {
		err := r.pass(ctx)
		return r.standing, err
	}
	if complete, err := r.sample(ctx); !complete || err != nil {
		r.standing.Needs = r.needs()
		return r.standing, err
	}
	miss := r.middle.miss()
	if miss <= max(r.missGoal(), square(noiseFloors*r.oracle.Floor())*r.energy) {
		d, err := r.middle.draft(ctx)
		if err == nil {
			err = r.assess(ctx, d)
		}
		if err != nil {
			return r.standing, err
		}
		// If the run goes on, it is because this was not enough.
		fall := max(leastFall, nearGoal*r.missed/(square(draftShare)*r.goal()))
		if miss > 0 && fall < math.Inf(1) {
			r.strictness *= max(1, r.missGoal()*fall/miss)
		}
	} else {
		r.standing.Error = contract.Guess(math.Sqrt(min(miss, r.energy)))
	}
	r.plan()
	r.standing.Needs = r.needs()
	r.standing.Final = r.standing.Needs == 0
	return r.standing, nil
}

// needs returns the products planned. Where they are more than are allowed, the
// driver must choose between going on and reading, so a lane that is making slow
// progress is then taken to need its full width.
func (r *toleranceRun) needs() int {
	products := r.middle.pending()
	if products <= r.oracle.Remaining() {
		return products
	}
	for _, l := range r.middle.lanes {
		if l.slow && l.want > l.width {
			products += (l.most - l.want) * l.count
		}
	}
	return products
}

// begin measures the norm, runs the pilot and plans the first sketches.
func (r *toleranceRun) begin(ctx context.Context) error {
	if err := r.holdOut(ctx); err != nil {
		return err
	}
	if r.held.Len() == 0 {
		return oracle.ErrBudget
	}
	if err := r.orient(ctx); err != nil {
		return err
	}
	r.energy, r.strictness = r.heldEnergy(), 1
	best, err := r.search(ctx)
	if err != nil {
		return err
	}
	r.chosen, r.width = best.shape, max(1, best.lane.width)
	r.standing = contract.Standing{Norm: math.Sqrt(r.energy), Needs: r.cost(best)}
	if r.problem.Method == middleMethod {
		r.middle = best.middle
		for _, l := range r.middle.lanes {
			l.aim(max(2, r.width*3/4)) // other nodes may need less than the pilot
		}
	}
	return nil
}

// plan widens the lanes that miss more than their share. Those that miss less
// leave the others more.
func (r *toleranceRun) plan() {
	lanes, goal := r.middle.lanes, min(r.missGoal(), r.middle.miss()/leastFall)
	share := goal / float64(len(lanes))
	for range 4 {
		left, over := goal, 0.0
		for _, l := range lanes {
			if l.miss > share {
				over++
			} else {
				left -= l.miss
			}
		}
		share = max(share, left/max(over, 1))
	}
	for _, l := range lanes {
		if l.miss > share || l.width == 0 || goal == 0 {
			r.widen(l, share)
		}
	}
}

// widen aims a lane at missing no more than goal.
func (r *toleranceRun) widen(l *lane, goal float64) {
	step := r.problem.Block
	if step == 0 {
		step = stride(l.width, l.miss/goal, l.slow)
	}
	l.aim(l.width + step)
}

// pass is Step for the levels method. Each pass cuts its bases less than the last.
func (r *toleranceRun) pass(ctx context.Context) error {
	s := r.chosen
	nodeSize := freeNodes(r.width - spareProbes)
	l, levels := r.newLevels(s, nodeSize), s.levels(nodeSize)+1
	l.cut = limit{r.affordableRank(s, min(r.problem.Rows, r.problem.Cols)), r.goal() / (levelsMagnify * r.strictness * float64(levels*s.blocks()))}
	l.width, l.most = r.width+spareProbes, l.cut.rank+spareProbes
	l.width = min(l.width, l.most)
	l.noise, l.extra = r.goal()/float64(2*s.blocks()*(1+r.passes)), 1<<r.passes-1
	r.passes++
	before := r.oracle.Spent()
	if r.oracle.Remaining() < r.passCost {
		return oracle.ErrBudget // a narrower pass would give a worse model
	}
	d, err := l.draft(ctx)
	r.passCost = r.oracle.Spent() - before
	if err == nil {
		err = r.assess(ctx, d)
	}
	r.strictness *= max(4, min(1e4, 4*r.missed/r.goal()))
	r.standing.Final = l.short
	return err
}

// assess measures a draft, and cuts a model from it if it is good enough or will
// not be kept.
func (r *toleranceRun) assess(ctx context.Context, d *draft) error {
	miss, err := r.measure(ctx, d.times(anyRank))
	if err != nil {
		return err
	}
	r.energy, r.missed = d.beyond(0)+miss.Mean, miss.Upper()
	r.standing = contract.Standing{Norm: math.Sqrt(r.energy), Error: contract.Measured(miss)}
	if r.middle != nil && r.missed > square(draftShare)*r.goal() {
		r.standing.State = contract.NotReady // the model would lose more besides
		return nil
	}
	if err := r.build(ctx, d); err != nil {
		return err
	}
	total, err := r.measure(ctx, r.model.times)
	r.standing.Error = contract.Measured(total)
	return err
}

// build cuts a model, and lets it lose what the draft has left of the tolerance.
func (r *toleranceRun) build(ctx context.Context, d *draft) error {
	goal := square(safeShare) * r.goal()
	m, _, err := d.factor(ctx, 0, max(goal-r.missed, goal/10))
	if err == nil {
		r.model, r.stale = m, false
	}
	return err
}

// Fitted implements [contract.Run].
func (r *toleranceRun) Fitted(ctx context.Context) (contract.Fitted, error) {
	return r.result(ctx, r.build)
}
