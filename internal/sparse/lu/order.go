package lu

import (
	"cmp"
	"slices"

	"github.com/matprobe/matprobe/internal/sparse"
)

// entry returns the value at (i, j), which is 0 outside the support.
func entry(s *sparse.Support, values []float64, i, j int) float64 {
	if k := s.Find(i, j); k >= 0 {
		return values[k]
	}
	return 0
}

// ordering numbers the unknowns of a pattern by their places in order. Both
// slices are nil for the order 0, 1, 2, ….
type ordering struct {
	sparse.Support
	order []int
	place []int32
}

func newOrdering(pat sparse.Support, order []int32) *ordering {
	o := &ordering{pat, make([]int, len(order)), make([]int32, len(order))}
	for k, i := range order {
		o.order[k], o.place[i] = int(i), int32(k)
	}
	return o
}

func (o *ordering) unknown(place int) int {
	if o.order == nil {
		return place
	}
	return o.order[place]
}

func (o *ordering) placeOf(unknown int32) int {
	if o.place == nil {
		return int(unknown)
	}
	return int(o.place[unknown])
}

// graph joins i and j if they differ and a pattern has (i, j) or (j, i).
type graph struct {
	start []int
	edges []int32
}

func newGraph(p sparse.Support) graph {
	n := p.Rows
	each := func(join func(i, j int32)) {
		for i := range int32(n) {
			for _, j := range p.Row(int(i)) {
				if i == j {
					continue
				}
				join(i, j)
				if _, mirrored := slices.BinarySearch(p.Row(int(j)), i); !mirrored {
					join(j, i)
				}
			}
		}
	}
	start := make([]int, n+2)
	each(func(i, _ int32) { start[int(i)+2]++ })
	for i := range n {
		start[i+2] += start[i+1]
	}
	edges, next := make([]int32, start[n+1]), start[1:]
	each(func(i, j int32) { edges[next[i]], next[i] = j, next[i]+1 })
	return graph{start[:n+1], edges}
}

func (g graph) neighbours(i int32) []int32 { return g.edges[g.start[i]:g.start[i+1]] }

func (g graph) size() int { return len(g.start) - 1 }

func (g graph) degree(i int32) int { return g.start[i+1] - g.start[i] }

func (g graph) maxDegree() (most int) {
	for i := range int32(g.size()) {
		most = max(most, g.degree(i))
	}
	return most
}

func (g graph) byDegree(i, j int32) int { return cmp.Compare(g.degree(i), g.degree(j)) }

// partition lists the nodes of degree at most limit, and then the others.
func (g graph) partition(limit int) (low, high []int32) {
	low = make([]int32, 0, g.size())
	for i := range int32(g.size()) {
		if g.degree(i) <= limit {
			low = append(low, i)
		} else {
			high = append(high, i)
		}
	}
	return low, high
}

// cuthillMcKee orders the nodes outside the border by breadth-first search
// from a far end of each component, which keeps neighbours close.
func (g graph) cuthillMcKee(border []int32) []int32 {
	seen := make([]bool, g.size())
	for _, i := range border {
		seen[i] = true
	}
	order := make([]int32, 0, g.size())
	for i := range int32(g.size()) {
		if seen[i] {
			continue
		}
		// Start again from the last level for as long as the search gets deeper.
		const restarts = 5
		root, deepest := i, 1
		for try := 0; ; try++ {
			depth, lastLevel := 0, 0
			component := g.search(root, order[len(order):], seen, func(from, _ int) { depth, lastLevel = depth+1, from })
			if depth <= deepest || try == restarts {
				order = order[:len(order)+len(component)]
				break
			}
			root, deepest = slices.MinFunc(component[lastLevel:], g.byDegree), depth
			unsee(seen, component)
		}
	}
	return order
}

// search appends to the empty queue the unseen nodes that root reaches, by
// levels. It tells level, unless that is nil, where each lies in the queue.
func (g graph) search(root int32, queue []int32, seen []bool, level func(from, to int)) []int32 {
	queue, seen[root] = append(queue, root), true
	for from, to := 0, 1; from < to; from, to = to, len(queue) {
		if level != nil {
			level(from, to)
		}
		for _, i := range queue[from:to] {
			for _, j := range g.neighbours(i) {
				if !seen[j] {
					queue, seen[j] = append(queue, j), true
				}
			}
		}
	}
	return queue
}

func unsee(seen []bool, nodes []int32) {
	for _, i := range nodes {
		seen[i] = false
	}
}
