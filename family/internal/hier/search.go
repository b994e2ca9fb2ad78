package hier

import (
	"context"
	"math"
)

// floors sets how weak a direction a node still keeps.
type floors struct {
	n     int
	norm  float64 // ‖A‖
	goal  float64 // the error wanted
	noise float64 // the error below which a fit would only follow noise
}

func (f floors) precise() bool { return f.goal < 1e-11*f.norm }

// balanced returns the rules for a balanced tree. What a node drops is noise to
// the levels above, which magnify it, so the floor rises faster than the size.
func (f floors) balanced(rank int, kind ruleKind) rules {
	return func(size int) rule {
		share := float64(size) / float64(f.n)
		floor := max(0.001*square(f.goal)*math.Pow(share, 1.3), square(f.noise)*math.Sqrt(float64(size))/float64(f.n))
		return rule{rank: rank, floor: floor, kind: kind, precise: f.precise()}
	}
}

// chain returns the rule for a chain, whose nodes magnify each other's errors
// unless they drop very little.
func (f floors) chain(rank int) rule {
	return rule{rank: rank, floor: max(1e-3*square(f.goal), square(f.noise)) / float64(f.n), precise: f.precise()}
}

// shape is a way to fit: a tree, and a rule for its ranks.
type shape int

const (
	// richTree has the highest rank that the sketch can carry.
	richTree shape = iota
	// leanTree has small leaves and ignores flat tails. Only its error comes
	// down to the level of the noise as the sketch grows.
	leanTree
	// longChain is the best on open curves, and the slowest.
	longChain
)

// small reports whether n indices are few enough to try a chain at every step. It
// saves up to a third of the products, and takes longer than the rest of the fit.
func small(n int, cheapProducts bool) bool { return n <= 1<<13 || n <= 1<<15 && !cheapProducts }

// richRank returns the highest rank that a balanced tree can carry on a sketch
// of the given width: twice it for the diagonal block, once for the basis, and
// three columns to spare.
func richRank(width int) int { return max(0, width/3-1) }

// RankWidth returns the columns on each side that a balanced fit of the given
// rank needs.
func RankWidth(rank int) int { return 3 * (rank + 1) }

// candidate is one fit. A fit that is sure to miss the goal may be put off, with
// its loss only forecast, and its Form is made only if it is asked for.
type candidate struct {
	shape shape
	loss  loss

	settle func(context.Context) (*candidate, error) // finishes a fit that was put off
	build  func(context.Context) (*Form, error)      // of one that was not
}

// settled returns c with its fit finished.
func (c *candidate) settled(ctx context.Context) (*candidate, error) {
	if c.settle == nil {
		return c, nil
	}
	return c.settle(ctx)
}

// search fits data in several shapes.
type search struct {
	data   batches
	floors floors
	cheap  bool // products are quick
}

// meets reports whether a fit with that loss is safely within the goal.
func (s search) meets(l loss) bool { return l.estimate().Bound <= s.floors.goal }

// start returns a climb for a balanced shape.
func (s search) start(sh shape) *climb {
	width := s.data.width()
	leaf := max(2*richRank(width), 1)
	if sh == leanTree {
		leaf = min(leaf, int(3*math.Sqrt(float64(width+1))))
	}
	return newClimb(NewTree(s.data.size(), leaf), s.data.symmetric())
}

// rules returns the rules for a balanced shape.
func (s search) rules(sh shape) rules {
	if sh == leanTree {
		return s.floors.balanced(richRank(s.data.width()), aboveNoise)
	}
	return s.floors.balanced(richRank(s.data.width()), aboveFloor)
}

// finish fits the levels of c that are left.
func (s search) finish(ctx context.Context, sh shape, c *climb) (*candidate, error) {
	err := c.finish(ctx, s.data, s.rules(sh))
	return &candidate{shape: sh, loss: total(c.losses), build: c.form}, err
}

// best returns the first shape that meets the goal, or else the one that comes
// nearest. The lean one is tried only if the error may be noise.
func (s search) best(ctx context.Context, noisy bool) (*candidate, error) {
	// The loss of the base is less than that of the whole, so a chain that beats it
	// saves the rest of the work.
	_, best, err := s.pilot(ctx)
	if err == nil && (noisy || best.loss.value() <= square(s.floors.goal)) {
		best, err = best.settled(ctx)
	}
	if err == nil && noisy {
		best, err = s.tryLean(ctx, best)
	}
	switch {
	case err != nil || s.meets(best.loss):
		return best, err
	case small(s.data.size(), s.cheap) && s.carriesChain():
		return s.race(ctx, s.newChain(0), best, s.floors.goal > 0)
	}
	return best.settled(ctx)
}

// tryLean returns the lean fit if best misses the goal and does worse.
func (s search) tryLean(ctx context.Context, best *candidate) (*candidate, error) {
	if s.meets(best.loss) {
		return best, nil
	}
	lean, err := s.finish(ctx, leanTree, s.start(leanTree))
	if lean.loss.value() < best.loss.value() {
		return lean, err
	}
	return best, err
}

func (s search) carriesChain() bool { return s.data.width() >= 10 && s.data.size() >= 2 }

// newChain returns a chain whose steps are longer than is best by extra indices.
func (s search) newChain(extra int) *chain {
	// A chain is stable on three columns for each unit of its rank, and four more. A
	// low rank needs fewer of those.
	width := s.data.width()
	stride := max(2, width/18)
	rank := max((width-stride-4)/3, (width-stride)*10/34)
	return newChain(s.data, s.floors.chain(rank), stride+extra)
}

// race fits the rest of a chain, unless it falls behind its rival. A rival that was
// put off is finished once its forecast is no longer beaten.
func (s search) race(ctx context.Context, c *chain, rival *candidate, mayPutOff bool) (*candidate, error) {
	for !c.done() {
		err := c.advance(ctx, s.data)
		sofar, forecast := c.loss.value(), c.forecast().value()
		if err == nil && !(forecast < rival.loss.value()) {
			rival, err = rival.settled(ctx)
		}
		if err != nil || !(max(sofar, forecast/2) <= rival.loss.value()) {
			return rival, err
		}
		if mayPutOff && sofar > square(s.floors.goal) && forecast < rival.loss.value() {
			later := func(ctx context.Context) (*candidate, error) { return s.race(ctx, c, rival, false) }
			return &candidate{shape: longChain, loss: c.forecast(), settle: later}, nil
		}
	}
	return &candidate{shape: longChain, loss: c.loss, build: c.form}, nil
}

// refit fits best's shape again with no columns held out. It keeps the loss of
// best, which more columns should not raise.
func (s search) refit(ctx context.Context, best *candidate) (*candidate, error) {
	best, err := best.settled(ctx)
	if err != nil {
		return nil, err
	}
	s.data = s.data.holding(0)
	var all *candidate
	if best.shape == longChain {
		all, err = s.race(ctx, s.newChain(0), &candidate{loss: loss{expected: best.loss.expected}}, false)
	} else {
		all, err = s.finish(ctx, best.shape, s.start(best.shape))
	}
	if err != nil || !(all.loss.value() < best.loss.expected) {
		return best, err
	}
	all.loss = best.loss
	return all, nil
}
