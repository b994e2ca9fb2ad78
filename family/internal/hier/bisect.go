package hier

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// cloud is a set of points, bisected along a tree.
type cloud struct {
	points dense.Mat // in the user's order, moved and scaled
	tree   *Tree
	order  Order

	// straight says of each leaf whether its points lie nearly on a line.
	straight []bool
}

// bisect splits each node at the median of its points' principal direction.
func bisect(ctx context.Context, points dense.Mat) (*cloud, error) {
	n := points.Rows
	c := &cloud{points: normalised(points), tree: NewTree(n, cloudLeaf), order: make(Order, n)}
	for i := range c.order {
		c.order[i] = i
	}
	c.straight = make([]bool, len(c.tree.Nodes))
	directions := dense.New(len(c.tree.Nodes), points.Cols)
	keys := make([]float64, n)
	err := c.tree.Down(ctx, func(_ *arena.Scratch, i int) {
		v, direction := c.tree.Nodes[i], directions.Row(i)
		members := c.order[v.Lo:v.Hi]
		c.straight[i] = c.principal(members, direction) > straightShare
		for _, p := range members {
			keys[p] = dense.Dot(direction, c.points.Row(p))
		}
		slices.SortFunc(members, func(p, q int) int { return cmp.Or(cmp.Compare(keys[p], keys[q]), p-q) })
		if !v.IsLeaf() {
			copy(directions.Row(v.Left), direction)
			copy(directions.Row(v.Left+1), direction)
		}
	})
	return c, err
}

// normalised returns the points moved and scaled so that no square overflows.
func normalised(points dense.Mat) dense.Mat {
	largest := 0.0
	for i := range points.Rows {
		for _, v := range points.Row(i) {
			largest = max(largest, math.Abs(v))
		}
	}
	_, exponent := math.Frexp(largest)
	out := dense.New(points.Rows, points.Cols)
	for i := range out.Rows {
		for j, v := range points.Row(i) {
			out.Set(i, j, math.Ldexp(v, -exponent)-math.Ldexp(points.At(0, j), -exponent))
		}
	}
	return out
}

// centred returns the given points less their mean.
func (c *cloud) centred(members []int) dense.Mat {
	m := dense.New(len(members), c.points.Cols)
	dense.GatherRows(m, c.points, members)
	mean := make([]float64, m.Cols)
	for i := range m.Rows {
		dense.Axpy(1/float64(m.Rows), m.Row(i), mean)
	}
	for i := range m.Rows {
		dense.Axpy(-1, mean, m.Row(i))
	}
	return m
}

// principal replaces direction by the one in which the points spread most,
// pointing the same way, and returns its share of their variance. It keeps to
// the widest axis unless that loses much, so that grids are cut cleanly.
func (c *cloud) principal(members []int, direction []float64) float64 {
	const powerSteps = 6
	m := c.centred(members)
	spreads := m.ColSumSquares()
	widest := slices.Max(spreads)
	if widest == 0 {
		return 1
	}
	axis := dense.New(m.Cols, 1)
	axis.Data[slices.Index(spreads, widest)] = 1
	best := axis
	for range powerSteps {
		best = dense.TMul(m, dense.Mul(m, best))
		if norm := best.Norm(); norm > 1e-300 {
			best.Scale(1 / norm)
		}
	}
	spread := square(dense.Mul(m, best).Norm())
	if widest >= axisShare*spread {
		best = axis
	}
	if dense.Dot(best.Data, direction) < 0 {
		best.Scale(-1)
	}
	copy(direction, best.Data)
	return spread / square(m.Norm())
}

// locallyStraight reports whether most leaves look like pieces of a curve.
func (c *cloud) locallyStraight() bool {
	votes := 0
	for i, v := range c.tree.Nodes {
		if v.IsLeaf() && c.straight[i] {
			votes++
		} else if v.IsLeaf() {
			votes--
		}
	}
	return votes > 0 && c.points.Cols > 1
}

// nearlyAsCompact reports whether, at every depth, the nodes are not much wider
// in another order than when bisected. A curve that fills an area fails.
func (c *cloud) nearlyAsCompact(other Order) bool {
	for depth := 1; depth <= c.tree.Depth(); depth++ {
		var own, others float64
		first, end := c.tree.Level(depth)
		for _, v := range c.tree.Nodes[first:end] {
			own += c.centred(c.order[v.Lo:v.Hi]).Norm()
			others += c.centred(other[v.Lo:v.Hi]).Norm()
		}
		if others > curveSlack*own {
			return false
		}
	}
	return true
}
