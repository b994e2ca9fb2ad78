package hier

import (
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// followCurves returns the points in the order of a walk over their minimum
// spanning tree, from one end of its longest path and into short branches
// first. On a curve that tree is the curve, less its widest gap if it is closed.
func (c *cloud) followCurves(ctx context.Context) (Order, error) {
	neighbours, err := c.spanningTree(ctx)
	if err != nil {
		return nil, err
	}
	visited, _ := outward(neighbours, 0)
	visited, parent := outward(neighbours, visited[len(visited)-1])
	size := make([]int, len(visited))
	for _, p := range slices.Backward(visited[1:]) {
		size[p]++
		size[parent[p]] += size[p]
	}
	order := make(Order, 0, len(visited))
	for stack := []int{visited[0]}; len(stack) > 0; {
		p := stack[len(stack)-1]
		order = append(order, c.order[p])
		branches := slices.DeleteFunc(neighbours[p], func(q int) bool { return q == parent[p] })
		slices.SortStableFunc(branches, func(a, b int) int { return size[b] - size[a] })
		stack = append(stack[:len(stack)-1], branches...)
	}
	if order[0] > order[len(order)-1] {
		slices.Reverse(order)
	}
	return order, nil
}

// outward lists the vertices of a tree by their distance from root, and gives
// each one's parent.
func outward(neighbours [][]int, root int) (visited, parent []int) {
	parent = make([]int, len(neighbours))
	parent[root], visited = -1, []int{root}
	for i := 0; i < len(visited); i++ {
		p := visited[i]
		for _, q := range neighbours[p] {
			if q != parent[p] {
				parent[q], visited = p, append(visited, q)
			}
		}
	}
	return visited, parent
}

// forest is the state of Borůvka's algorithm, in which every part joins the
// nearest point outside it until one part is left. Points go by position.
type forest struct {
	tree      *Tree
	points    dense.Mat
	low, high dense.Mat // the box around each node
	leader    []int     // leads from a point, in steps, to the name of its part
	nodePart  []int     // the part that holds all of a node, or −1
}

type edge struct {
	from, to int
	length   float64 // squared
}

// spanningTree returns the neighbours of each position in a minimum spanning tree.
func (c *cloud) spanningTree(ctx context.Context) ([][]int, error) {
	f := newForest(c)
	n := c.tree.N
	neighbours, best := make([][]int, n), make([]edge, n)
	for parts := n; parts > 1; {
		f.label()
		for p := range best {
			best[p].length = math.Inf(1)
		}
		for p := range n {
			if err := context.Cause(ctx); err != nil {
				return nil, err
			}
			f.search(0, p, &best[f.leader[p]])
		}
		for _, l := range best {
			if a, b := f.part(l.from), f.part(l.to); a != b {
				f.leader[a] = b
				neighbours[l.from], neighbours[l.to] = append(neighbours[l.from], l.to), append(neighbours[l.to], l.from)
				parts--
			}
		}
	}
	return neighbours, nil
}

func newForest(c *cloud) *forest {
	nodes, dims := len(c.tree.Nodes), c.points.Cols
	f := &forest{
		tree: c.tree, points: c.order.ToTree(c.points), low: dense.New(nodes, dims), high: dense.New(nodes, dims),
		leader: make([]int, c.tree.N), nodePart: make([]int, nodes),
	}
	for p := range f.leader {
		f.leader[p] = p
	}
	for i, v := range c.tree.Nodes {
		low, high := f.low.Row(i), f.high.Row(i)
		copy(low, f.points.Row(v.Lo))
		copy(high, low)
		for p := v.Lo; p < v.Hi; p++ {
			for j, x := range f.points.Row(p) {
				low[j], high[j] = min(low[j], x), max(high[j], x)
			}
		}
	}
	return f
}

func (f *forest) part(p int) int {
	for f.leader[p] != p {
		f.leader[p] = f.leader[f.leader[p]]
		p = f.leader[p]
	}
	return p
}

// label points every leader straight at its part, and fills in nodePart.
func (f *forest) label() {
	for p := range f.leader {
		f.leader[p] = f.part(p)
	}
	for i, v := range slices.Backward(f.tree.Nodes) {
		parts := f.leader[v.Lo:v.Hi]
		if !v.IsLeaf() {
			parts = f.nodePart[v.Left : v.Left+2]
		}
		f.nodePart[i] = parts[0]
		if slices.Min(parts) != slices.Max(parts) {
			f.nodePart[i] = -1
		}
	}
}

// search improves best by the points of node i that lie outside the part of p.
func (f *forest) search(i, p int, best *edge) {
	v, x := f.tree.Nodes[i], f.points.Row(p)
	if f.nodePart[i] == f.leader[p] || gap(x, f.low.Row(i), f.high.Row(i)) >= best.length {
		return
	}
	if !v.IsLeaf() {
		near, far := v.Left, v.Left+1
		if p >= f.tree.Nodes[far].Lo {
			near, far = far, near
		}
		f.search(near, p, best)
		f.search(far, p, best)
		return
	}
	for q := v.Lo; q < v.Hi; q++ {
		y := f.points.Row(q)
		if length := gap(x, y, y); length < best.length && f.leader[q] != f.leader[p] {
			*best = edge{p, q, length}
		}
	}
}

// gap returns the squared distance from x to a box.
func gap(x, low, high []float64) float64 {
	sum := 0.0
	for j, v := range x {
		if v < low[j] {
			sum += square(low[j] - v)
		} else if v > high[j] {
			sum += square(v - high[j])
		}
	}
	return sum
}
