package hier

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/family/internal/sketch"
)

// treeFit is block nullification on a growing sample.
type treeFit struct {
	sampler
	trend trend

	// steadyGoal says that the goal is known in advance. One that falls with the error needs every fit in full.
	steadyGoal bool
	base       *base
}

// base is the lowest levels of a large fit. They hold nearly all of the work and
// need the fewest columns, so they are fitted once, as soon as a few subtrees show
// that the sketch is wide enough for them. Later columns only pass through.
type base struct {
	*sweep
	goal float64 // the error that it was fitted for
}

func (c *sweep) baseDepth() int { return max(0, c.tree.Depth()-baseHeight+1) }

// pilot starts the rich fit c with a few of the subtrees at a depth. It returns the fit put
// off, with the error that all those subtrees would have at that rate.
func (s search) pilot(ctx context.Context, c *sweep, depth, picks int) (*candidate, error) {
	first, end := c.tree.Level(depth)
	picks, fit := min(picks, end-first), c.fitting(s.rules(richTree))
	err := arena.Each(ctx, picks, func(_ *arena.Scratch, k int) {
		// One from each stretch, at offsets that differ so as not to lock on to a period.
		lo, hi := k*(end-first)/picks, (k+1)*(end-first)/picks
		i := first + lo + (2*k+1)*37%(hi-lo)
		c.passed[i] = batches{c.walk(arena.Heap, i, s.data, c.passed, fit)}
	})
	forecast := loss{expected: total(c.losses).value() * float64(end-first) / float64(picks)}
	finish := func(ctx context.Context) (*candidate, error) { return s.finish(ctx, richTree, c) }
	return &candidate{shape: richTree, error: forecast.estimate(), finish: finish}, err
}

// fitSmall returns the best fit of a small matrix. Where the rich fit is slow, it is put
// off if a few leaves by themselves lose more than the goal allows.
func (t *treeFit) fitSmall(ctx context.Context, f floors, noisy bool, rival *multiscaleFit) (*candidate, error) {
	s := search{t.data(), f}
	c := s.start(richTree)
	if t.steadyGoal && !noisy && !rival.isAhead() && f.n*t.width*t.width > slowTree {
		first, end := c.tree.Level(c.tree.Depth())
		tree, err := s.pilot(ctx, c, c.tree.Depth(), max(1, (end-first)/pilotSubtrees))
		if err != nil {
			return nil, err
		}
		if total(c.losses).value() > square(f.goal) {
			t.trend.add(t.width, tree.error, f.norm)
			return rival.compete(ctx, s, tree)
		}
	}
	tree, err := s.bestTree(ctx, c, noisy)
	if err != nil {
		return nil, err
	}
	t.trend.add(t.width, tree.error, f.norm)
	return rival.compete(ctx, s, tree)
}

// fitLarge returns the best fit of a large matrix.
func (t *treeFit) fitLarge(ctx context.Context, f floors, noisy bool, rival *multiscaleFit) (*candidate, error) {
	if err := t.carryBase(ctx, f.goal, noisy); err != nil {
		return nil, err
	}
	if t.base == nil {
		t.eachStore((*sketch.Store).Recall)
	}
	s := search{t.data(), f}
	best, err := t.fitRich(ctx, s, noisy)
	if err == nil && noisy {
		best, err = s.tryLean(ctx, best)
	}
	if err != nil {
		return nil, err
	}
	t.trend.add(t.width, best.error, f.norm)
	if rival == nil && t.base != nil {
		t.eachStore((*sketch.Store).Forget)
	}
	return rival.compete(ctx, s, best)
}

// fitRich returns a rich fit. While the goal is clearly out of reach, and unless the
// error may be noise, it only guesses the error and puts the fit off.
//
// With ℓ the loss of the base as the pilot forecasts it, the guess is g = √(ℓ/baseShare).
// The base is fitted for good once g ≤ goal. A slowly falling tail can keep g above that
// though the whole fit would do, so near the goal, a g that has levelled off is measured.
func (t *treeFit) fitRich(ctx context.Context, s search, noisy bool) (*candidate, error) {
	if t.base != nil {
		return s.finish(ctx, richTree, t.base.fork())
	}
	c := s.start(richTree)
	rich, err := s.pilot(ctx, c, c.baseDepth(), pilotSubtrees)
	if err != nil {
		return nil, err
	}
	rich.error.Value /= math.Sqrt(baseShare)
	guess, goal := rich.error.Value, s.floors.goal
	level := guess < levelReach*goal && len(t.trend.Trend) > 0 && (!t.trend.guess || levelFall*guess > t.trend.last().Error*s.floors.norm)
	switch near := guess <= goal || level && guess <= levelBaseReach*goal; {
	case near && t.steadyGoal:
		if err := c.fitTo(ctx, c.baseDepth(), s.data, s.rules(richTree)); err != nil {
			return nil, err
		}
		t.base = &base{c.fork(), goal}
	case !near && !noisy && !level:
		return rich, nil
	}
	return rich.finished(ctx)
}

// carryBase brings the base up to date with the newest columns, or drops it if
// it is no longer good enough, or may be what holds the fit back.
func (t *treeFit) carryBase(ctx context.Context, goal float64, suspect bool) error {
	b, newest := t.base, t.data()[len(t.draws)-1]
	t.base = nil
	if b == nil || suspect || goal < b.goal/2 || newest.width() < 0 {
		return nil
	}
	if err := b.extend(ctx, newest); err != nil {
		return err
	}
	if total(b.losses).value() <= baseSlack*baseShare*square(goal) {
		t.base = b
	}
	return nil
}
