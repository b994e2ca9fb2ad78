// Package geometry orders points from fine to coarse and finds their neighbours,
// in O(n log n) time. A point is a row of a matrix.
package geometry

import (
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

const leafSize = 16

// tree is a balanced k-d tree. Node 1 is the root, and the children of node v are
// 2v and 2v + 1, which split its range of positions in half.
type tree struct {
	dims   int
	points []float64 // by position
	index  []int32   // the caller's row at each position
	boxes  []float64 // for each node, its least corner and then its greatest
}

// newTree returns the tree of the rows of points from first on.
func newTree(points dense.Mat, first int) *tree {
	n, nodes := points.Rows-first, 2
	for size := n; size > leafSize; size = (size + 1) / 2 {
		nodes *= 2
	}
	t := &tree{points.Cols, points.RowRange(first, points.Rows).Clone().Data, make([]int32, n), make([]float64, 2*points.Cols*nodes)}
	for k := range t.index {
		t.index[k] = int32(first + k)
	}
	t.build(1, 0, n)
	return t
}

func (t *tree) at(position int) []float64 { return t.points[position*t.dims:][:t.dims] }

func (t *tree) box(node int) (least, greatest []float64) {
	box := t.boxes[2*node*t.dims:]
	return box[:t.dims], box[t.dims : 2*t.dims]
}

func (t *tree) build(node, lo, hi int) {
	least, greatest := t.box(node)
	widest := 0
	for d := range t.dims {
		low, high := math.Inf(1), math.Inf(-1)
		for k := lo*t.dims + d; k < hi*t.dims; k += t.dims {
			if v := t.points[k]; v < low {
				low = v
			}
			if v := t.points[k]; v > high {
				high = v
			}
		}
		if least[d], greatest[d] = low, high; high-low > greatest[widest]-least[widest] {
			widest = d
		}
	}
	if hi-lo <= leafSize {
		return
	}
	mid := (lo + hi) / 2
	t.partition(lo, hi, mid, widest)
	if hi-lo < 1<<13 {
		t.build(2*node, lo, mid)
		t.build(2*node+1, mid, hi)
		return
	}
	ends := [3]int{lo, mid, hi}
	parallel.For(2, func(child int) { t.build(2*node+child, ends[child], ends[child+1]) })
}

// partition moves the points of a range so that those before mid come first along
// one axis. It is Hoare's selection, with pseudorandom pivots.
func (t *tree) partition(lo, hi, mid, axis int) {
	key := func(k int) float64 { return t.points[k*t.dims+axis] }
	for state := uint64(lo); hi-lo > 1; {
		state = state*6364136223846793005 + 1442695040888963407
		pivot, i, j := key(lo+int(state>>33)%(hi-lo)), lo, hi-1
		for i <= j {
			for key(i) < pivot {
				i++
			}
			for key(j) > pivot {
				j--
			}
			if i <= j {
				a, b := t.at(i), t.at(j)
				for d := range a {
					a[d], b[d] = b[d], a[d]
				}
				t.index[i], t.index[j] = t.index[j], t.index[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case mid <= j:
			hi = j + 1
		case mid >= i:
			lo = i
		default:
			return
		}
	}
}

func squaredDistance(x, y []float64) (sum float64) {
	for d, v := range x {
		sum += float64((v - y[d]) * (v - y[d])) // the conversion forbids an FMA, so that ties fall alike everywhere
	}
	return sum
}

// squaredGap returns the squared distance from x to the box of a node.
func (t *tree) squaredGap(node int, x []float64) (sum float64) {
	least, greatest := t.box(node)
	for d, v := range x {
		if gap := least[d] - v; gap > 0 {
			sum += float64(gap * gap)
		} else if gap := v - greatest[d]; gap > 0 {
			sum += float64(gap * gap)
		}
	}
	return sum
}

// search calls visit with the range of each leaf that lies nearer to x than the
// root of *reach, the nearest first as far as the tree tells. visit may lower *reach.
func (t *tree) search(node, lo, hi int, x []float64, reach *float64, visit func(lo, hi int)) {
	if hi-lo <= leafSize {
		visit(lo, hi)
		return
	}
	mid := (lo + hi) / 2
	left, right := t.squaredGap(2*node, x), t.squaredGap(2*node+1, x)
	if left <= right && left < *reach {
		t.search(2*node, lo, mid, x, reach, visit)
	}
	if right < *reach {
		t.search(2*node+1, mid, hi, x, reach, visit)
	}
	if left > right && left < *reach {
		t.search(2*node, lo, mid, x, reach, visit)
	}
}

// normalized returns the points scaled by a power of two, so that the squares of
// their distances are in range.
func normalized(points dense.Mat) dense.Mat {
	points = points.Clone()
	_, exponent := math.Frexp(points.Norm())
	for k, v := range points.Data {
		points.Data[k] = math.Ldexp(v, -exponent)
	}
	return points
}
