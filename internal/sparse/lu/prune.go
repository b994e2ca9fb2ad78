package lu

import (
	"context"
	"slices"
)

// A prunedNode is a node that is eliminated ahead of the dissection.
type prunedNode struct {
	node       int32
	neighbours []int32 // at that time
}

// prune eliminates nodes of low degree, in rounds of which no two are
// neighbours, for as long as a round takes a fair share. It returns them in
// order, and the graph that the others are left with. A tree goes entirely.
func (g graph) prune(ctx context.Context) (core graph, pruned []prunedNode) {
	const mostNeighbours, leastShare = 64, 100
	left, gone, touched := make([]int32, g.size()), make([]bool, g.size()), make([]bool, g.size())
	for i := range left {
		left[i] = int32(i)
	}
	for len(left) > 0 && ctx.Err() == nil {
		before := len(left)
		clear(touched)
		for _, i := range g.lowest(left, mostNeighbours) {
			if !touched[i] {
				pruned, gone[i] = append(pruned, prunedNode{i, slices.Clone(g.neighbours(i))}), true
				for _, j := range g.neighbours(i) {
					touched[j] = true
				}
			}
		}
		g, left = g.without(gone), slices.DeleteFunc(left, func(i int32) bool { return gone[i] })
		if before-len(left) <= before/leastShare {
			break
		}
	}
	return g, pruned
}

// lowest lists, by ascending degree up to a limit, about the lowest quarter of
// the nodes. Those of degree 2 always count, as they add no edges.
func (g graph) lowest(nodes []int32, limit int) (low []int32) {
	byDegree := make([][]int32, limit+1)
	for _, i := range nodes {
		if d := g.degree(i); d <= limit {
			byDegree[d] = append(byDegree[d], i)
		}
	}
	for d := 0; d <= limit && (d <= 2 || len(low) <= len(nodes)/4); d++ {
		low = append(low, byDegree[d]...)
	}
	return low
}

// without returns the graph in which the neighbours of each node that is gone
// are joined to each other instead. No two of those nodes may be joined.
func (g graph) without(gone []bool) graph {
	next := graph{make([]int, len(g.start)), make([]int32, 0, len(g.edges))}
	joinedTo := slices.Repeat([]int32{-1}, g.size())
	for i := range int32(g.size()) {
		if joinedTo[i] = i; !gone[i] {
			for at, j := range g.neighbours(i) {
				reached := g.neighbours(i)[at : at+1]
				if gone[j] {
					reached = g.neighbours(j)
				}
				for _, k := range reached {
					if joinedTo[k] != i {
						next.edges, joinedTo[k] = append(next.edges, k), i
					}
				}
			}
		}
		next.start[i+1] = len(next.edges)
	}
	return next
}

// graft adds the pruned nodes to a dissection of the other nodes, each below the first
// of its neighbours to be eliminated. It returns the order of all the nodes.
func graft(root *part, core []int32, pruned []prunedNode) []int32 {
	const smallest = 6 // a part this small costs less as one dense matrix
	n := len(core) + len(pruned)
	step := make([]int, n)
	for k, t := range pruned {
		step[t.node] = k
	}
	for k, i := range core {
		step[i] = len(pruned) + k
	}
	below, loose := make([][]int32, n), []int32{}
	for _, t := range pruned {
		if len(t.neighbours) == 0 {
			loose = append(loose, t.node)
			continue
		}
		first := slices.MinFunc(t.neighbours, func(i, j int32) int { return step[i] - step[j] })
		below[first] = append(below[first], t.node)
	}

	order := make([]int32, 0, n)
	var number func(p *part, own, hanging []int32) *part
	number = func(p *part, own, hanging []int32) *part {
		p.first = len(order)
		for _, child := range p.children {
			number(child, core[child.lo:child.hi], nil)
		}
		for _, i := range own {
			hanging = append(hanging, below[i]...)
		}
		for k := range hanging {
			p.children = append(p.children, number(&part{}, hanging[k:k+1], nil))
		}
		p.lo, order = len(order), append(order, own...)
		if p.hi = len(order); p.hi-p.first <= smallest {
			p.lo, p.children = p.first, nil
		}
		return p
	}
	number(root, core[root.lo:root.hi], loose)
	return order
}
