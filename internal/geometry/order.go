package geometry

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// tieBreak is the share by which a squared distance may be raised at random. In a
// grid's own order a sweep marches like a shooting method, and is as unstable.
const tieBreak = 0.5

// FineToCoarse returns the rows of points in reverse farthest-point order: each is nearly the
// farthest from all that come after it. Ties fall at random, so points that
// coincide come first, in a random order.
func FineToCoarse(ctx context.Context, points dense.Mat, rng *rand.Rand) ([]int, error) {
	n := points.Rows
	t := newTree(normalized(points), 0)
	q := farthest{tree: t, gaps: make([]float64, n), weights: make([]float64, n), best: make([]candidate, len(t.boxes)/(2*t.dims))}
	for k := range n {
		q.gaps[k], q.weights[k] = math.Inf(1), 1+tieBreak*rng.Float64()
	}
	for node := range q.best {
		q.best[node].key = math.Inf(1)
	}
	order, next := make([]int, n), t.central()
	for k := n - 1; k >= 0; k-- {
		if k%4096 == 0 && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		order[k] = next
		q.gaps[next] = -1
		q.update(1, 0, n, next)
		next = q.best[1].position
	}
	localize(order)
	for k, position := range order {
		order[k] = int(t.index[position])
	}
	return order, nil
}

// Streams is how many distant places a long order visits in turn.
const Streams = 8

// localize sorts each stretch of an order by position, so that a sweep finds the data of
// nearby points in the cache. A stretch is too sparse for its own order to matter. It is
// dealt into streams, whose points can be worked on at once.
func localize(positions []int) {
	const share, cached = 6, 2048
	for len(positions) > cached {
		each := len(positions) / share / Streams
		sorted := slices.Clone(positions[:each*Streams])
		slices.Sort(sorted)
		for k, position := range sorted {
			positions[k%each*Streams+k/each] = position
		}
		positions = positions[len(sorted):]
	}
}

// central returns the position of the point nearest to the middle of the root's box.
func (t *tree) central() (best int) {
	least, greatest := t.box(1)
	middle := make([]float64, t.dims)
	for d := range middle {
		middle[d] = (least[d] + greatest[d]) / 2
	}
	for k := range t.index {
		if squaredDistance(t.at(k), middle) < squaredDistance(t.at(best), middle) {
			best = k
		}
	}
	return best
}

// farthest uses the tree as a tournament among the points not yet chosen.
type farthest struct {
	*tree
	gaps    []float64 // squared, from the chosen points; −1 once chosen
	weights []float64
	best    []candidate // of each node
}

type candidate struct {
	key      float64
	position int
}

// update takes a newly chosen point into the gaps under a node. It passes over a
// child that is farther from that point than its largest gap.
func (q *farthest) update(node, lo, hi, chosen int) {
	x := q.at(chosen)
	if hi-lo <= leafSize {
		best := candidate{math.Inf(-1), lo}
		for k := lo; k < hi; k++ {
			if q.gaps[k] < 0 {
				continue
			}
			if d := squaredDistance(x, q.at(k)); d < q.gaps[k] {
				q.gaps[k] = d
			}
			key := q.gaps[k] * q.weights[k]
			if key == 0 {
				key = -q.weights[k]
			}
			if key > best.key {
				best = candidate{key, k}
			}
		}
		q.best[node] = best
		return
	}
	mid := (lo + hi) / 2
	for child, span := range [2][2]int{{lo, mid}, {mid, hi}} {
		child += 2 * node
		if span[0] <= chosen && chosen < span[1] || q.squaredGap(child, x) < q.best[child].key {
			q.update(child, span[0], span[1], chosen)
		}
	}
	if q.best[node] = q.best[2*node]; q.best[2*node+1].key > q.best[node].key {
		q.best[node] = q.best[2*node+1]
	}
}
