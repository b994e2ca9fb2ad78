package hier

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
)

// base is the lowest levels of a large fit. They hold nearly all of the work and
// need the fewest columns, so they are fitted once, as soon as a few subtrees show
// that the sketch is wide enough for them. Later columns only pass through.
type base struct {
	*climb
	goal float64 // the error that it was fitted for
}

// baseHeight is how many levels the base has.
const baseHeight = 4

// baseShare is the part of the squared goal that the base may use. The levels
// above magnify its error.
const baseShare = 0.005

// pilot starts a rich fit with a few of the subtrees of its base. It returns the fit
// put off, with the loss that the whole base would have at that rate.
func (s search) pilot(ctx context.Context) (*climb, *candidate, error) {
	const subtrees = 8
	c := s.start(richTree)
	first, end := c.tree.Level(c.baseDepth())
	picks, fit := min(subtrees, end-first), c.fitting(s.rules(richTree))
	err := arena.Each(ctx, picks, func(_ *arena.Scratch, k int) {
		// One from each stretch, at offsets that differ so as not to lock on to a period.
		lo, hi := k*(end-first)/picks, (k+1)*(end-first)/picks
		i := first + lo + (2*k+1)*37%(hi-lo)
		c.passed[i] = batches{c.walk(arena.Heap, i, s.data, c.passed, fit)}
	})
	ahead := total(c.losses).value() * float64(end-first) / float64(picks)
	finish := func(ctx context.Context) (*candidate, error) {
		if err := c.fitTo(ctx, c.baseDepth(), s.data, s.rules(richTree)); err != nil {
			return nil, err
		}
		return s.finish(ctx, richTree, c)
	}
	return c, &candidate{shape: richTree, loss: loss{expected: ahead}, settle: finish}, err
}

func (c *climb) baseDepth() int { return max(0, c.tree.Depth()-baseHeight+1) }

// fitLarge returns a fit of a large matrix. While the goal is clearly out of reach,
// and unless the error may be noise, it only guesses the error and puts the fit off.
func (s *Sketch) fitLarge(ctx context.Context, find search, noisy bool) (*candidate, error) {
	if s.base != nil {
		return find.finish(ctx, richTree, s.base.fork())
	}
	c, rich, err := find.pilot(ctx)
	if err != nil {
		return nil, err
	}
	rich.loss.expected /= baseShare
	guess, goal := math.Sqrt(rich.loss.expected), find.floors.goal
	// A slowly falling tail can keep the base above its share for good, though the
	// whole fit would do.
	levelling := guess < 8*goal && (guess > s.error.Value/2.5 || s.error.Bounded())
	switch near := guess <= goal || levelling && guess <= 1.6*goal; {
	case near && s.problem.Eps == 0 && s.problem.Tol > 0: // otherwise the goal keeps falling, and a base would cost products
		if err := c.fitTo(ctx, c.baseDepth(), find.data, find.rules(richTree)); err != nil {
			return nil, err
		}
		s.base = &base{c.fork(), goal}
	case !near && !noisy && !levelling:
		return find.shortcut(ctx, rich)
	}
	// The subtrees may have missed a stretch of high rank, which a chain carries sooner.
	if rich, err = rich.settled(ctx); err != nil || find.meets(rich.loss) {
		return rich, err
	}
	return find.shortcut(ctx, rich)
}

// shortcut returns a chain if that meets the goal, and otherwise rival. Where the
// ranks hardly grow with the level, it does so long before a balanced fit.
func (s search) shortcut(ctx context.Context, rival *candidate) (*candidate, error) {
	if s.cheap || !s.carriesChain() {
		return rival, nil
	}
	c := s.newChain(1) // a third quicker, and as good where the error falls suddenly
	for !c.done() {
		if err := c.advance(ctx, s.data); err != nil || !s.meets(c.forecast()) {
			return rival, err
		}
	}
	return &candidate{shape: longChain, loss: c.loss, build: c.form}, nil
}

// carryBase brings the base up to date with the newest columns, or drops it if
// it is no longer good enough, or may be what holds the fit back.
func (s *Sketch) carryBase(ctx context.Context, goal float64, suspect bool) error {
	b, newest := s.base, s.data[len(s.data)-1]
	s.base = nil
	if b == nil || suspect || goal < b.goal/2 || newest.width() < 0 {
		return nil
	}
	if err := b.extend(ctx, newest); err != nil {
		return err
	}
	if total(b.losses).value() <= 10*baseShare*square(goal) {
		s.base = b
	}
	return nil
}
