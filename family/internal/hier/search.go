package hier

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
)

// floors sets how weak a direction a node still keeps.
type floors struct {
	n     int
	norm  float64 // ‖A‖
	goal  float64 // the error wanted
	noise float64 // the error below which a fit would only follow noise
}

// rules returns the rules for the nodes of a tree. What a node drops is noise to
// the levels above, which magnify it, so the floor rises faster than the size.
func (f floors) rules(rank int, kind ruleKind) rules {
	return func(size int) rule {
		share := float64(size) / float64(f.n)
		floor := max(floorShare*square(f.goal)*math.Pow(share, floorPower), square(f.noise)*math.Sqrt(float64(size))/float64(f.n))
		return rule{rank: rank, floor: floor, kind: kind, precise: f.goal < preciseGoal*f.norm}
	}
}

// shape is a way to fit.
type shape int

const (
	// richTree has the highest rank that the sketch can carry.
	richTree shape = iota
	// leanTree has small leaves and ignores flat tails. Only its error comes
	// down to the level of the noise as the sketch grows.
	leanTree
	// multiscaleShape is a [multiscaleFit].
	multiscaleShape
)

// richRank returns the highest rank that a tree can carry on a sketch of the given
// width: twice it for the diagonal block, once for the basis, and three columns to spare.
func richRank(width int) int { return max(0, width/3-1) }

// RankWidth returns the columns on each side that block nullification needs for
// the given rank.
func RankWidth(rank int) int { return 3 * (rank + 1) }

// candidate is one fit. A fit that is sure to miss the goal may be put off, with
// its error only guessed, and its Form is made only if it is asked for.
type candidate struct {
	shape    shape
	error    contract.Estimate
	expected float64 // of a finished fit on a tree: see [analysis]

	finish func(context.Context) (*candidate, error) // of a fit that was put off
	build  func(context.Context) (*Form, error)      // of one that was not
}

// finished returns c with its fit finished.
func (c *candidate) finished(ctx context.Context) (*candidate, error) {
	if c.finish == nil {
		return c, nil
	}
	return c.finish(ctx)
}

// search fits data in several shapes.
type search struct {
	data   batches
	floors floors
}

// meets reports whether a fit is safely within the goal.
func (s search) meets(c *candidate) bool { return c.error.Within(s.floors.goal) }

// start returns a sweep for a shape of tree.
func (s search) start(sh shape) *sweep {
	width := s.data.width()
	leaf := max(2*richRank(width), 1)
	if sh == leanTree {
		leaf = min(leaf, int(leanLeaf*math.Sqrt(float64(width+1))))
	}
	return newSweep(NewTree(s.data.size(), leaf), s.data.symmetric())
}

// rules returns the rules for a shape of tree.
func (s search) rules(sh shape) rules {
	if sh == leanTree {
		return s.floors.rules(richRank(s.data.width()), aboveNoise)
	}
	return s.floors.rules(richRank(s.data.width()), aboveFloor)
}

// finish fits the levels of c that are left.
func (s search) finish(ctx context.Context, sh shape, c *sweep) (*candidate, error) {
	err := c.finish(ctx, s.data, s.rules(sh))
	l := total(c.losses)
	return &candidate{shape: sh, error: l.estimate(), expected: l.expected, build: c.form}, err
}

// bestTree finishes the rich fit c, and tries the lean one too if the error may be noise.
func (s search) bestTree(ctx context.Context, c *sweep, noisy bool) (*candidate, error) {
	tree, err := s.finish(ctx, richTree, c)
	if err != nil || !noisy {
		return tree, err
	}
	return s.tryLean(ctx, tree)
}

// tryLean returns the lean fit if best misses the goal and does worse.
func (s search) tryLean(ctx context.Context, best *candidate) (*candidate, error) {
	if s.meets(best) {
		return best, nil
	}
	lean, err := s.finish(ctx, leanTree, s.start(leanTree))
	if lean.error.Value < best.error.Value {
		return lean, err
	}
	return best, err
}

// refit fits best's tree again with no columns held out. It keeps the error of
// best, which more columns should not raise. A multiscale fit can blow up at one
// width between two good ones, so it is never taken unmeasured.
func (s search) refit(ctx context.Context, best *candidate) (*candidate, error) {
	if best.shape == multiscaleShape {
		return best, nil
	}
	s.data = s.data.holding(0, 0)
	all, err := s.finish(ctx, best.shape, s.start(best.shape))
	if err != nil || !(all.expected < best.expected) {
		return best, err
	}
	all.error = best.error
	return all, nil
}
