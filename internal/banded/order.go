package banded

import (
	"cmp"
	"slices"
)

// graph joins i and j once for each of the entries (i, j) and (j, i).
type graph struct {
	start []int
	edges []int32
}

func newGraph(rowStart []int, col []int32) graph {
	n := len(rowStart) - 1
	start := make([]int, n+2)
	for i := range n {
		start[i+2] += rowStart[i+1] - rowStart[i]
	}
	for _, j := range col {
		start[j+2]++
	}
	for i := range n {
		start[i+2] += start[i+1]
	}
	edges, next := make([]int32, 2*len(col)), start[1:]
	for i := range n {
		for _, j := range col[rowStart[i]:rowStart[i+1]] {
			edges[next[i]] = j
			next[i]++
			edges[next[j]] = int32(i)
			next[j]++
		}
	}
	return graph{start[:n+1], edges}
}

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
			component, lastLevel, depth := g.search(root, order[len(order):], seen)
			if depth <= deepest || try == restarts {
				order = order[:len(order)+len(component)]
				break
			}
			root, deepest = slices.MinFunc(lastLevel, g.byDegree), depth
			for _, j := range component {
				seen[j] = false
			}
		}
	}
	return order
}

// search appends to the empty queue the unseen nodes that root reaches.
func (g graph) search(root int32, queue []int32, seen []bool) (component, lastLevel []int32, depth int) {
	queue, seen[root] = append(queue, root), true
	for done := 0; done < len(queue); depth++ {
		lastLevel, done = queue[done:], len(queue)
		for _, i := range lastLevel {
			before := len(queue)
			for _, j := range g.edges[g.start[i]:g.start[i+1]] {
				if !seen[j] {
					queue, seen[j] = append(queue, j), true
				}
			}
			slices.SortFunc(queue[before:], g.byDegree)
		}
	}
	return queue, lastLevel, depth
}
