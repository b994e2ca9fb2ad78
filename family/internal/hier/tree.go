// Package hier holds what the hierarchical families share: the tree over the
// indices, their order, and the nested form with its fit, truncation and solves.
package hier

import (
	"context"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
)

// Tree splits the positions 0 to N−1: a node of size m > Leaf splits at ⌊m/2⌋.
// Leaves may sit at two depths.
type Tree struct {
	N, Leaf int

	// Nodes runs level by level from the root, and from left to right.
	Nodes []Node

	starts []int // the first node of each level, and then len(Nodes)
}

// Node is the positions Lo to Hi−1.
type Node struct {
	Lo, Hi int
	Left   int // its children are the nodes Left and Left+1; 0 for a leaf
	parent int
}

// Size returns the number of positions in the node.
func (v Node) Size() int { return v.Hi - v.Lo }

// IsLeaf reports whether the node has no children.
func (v Node) IsLeaf() bool { return v.Left == 0 }

// NewTree returns the tree on n positions with leaves of at most leaf ≥ 1.
func NewTree(n, leaf int) *Tree {
	most := 1 // nodes, if all leaves were at the greatest depth
	for size := n; size > leaf; size -= size / 2 {
		most = 2*most + 1
	}
	t := &Tree{N: n, Leaf: leaf, Nodes: append(make([]Node, 0, most), Node{Hi: n}), starts: []int{0}}
	for first := 0; first < len(t.Nodes); {
		end := len(t.Nodes)
		for i := first; i < end; i++ {
			if v := t.Nodes[i]; v.Size() > leaf {
				mid := v.Lo + v.Size()/2
				t.Nodes[i].Left = len(t.Nodes)
				t.Nodes = append(t.Nodes, Node{Lo: v.Lo, Hi: mid, parent: i}, Node{Lo: mid, Hi: v.Hi, parent: i})
			}
		}
		t.starts, first = append(t.starts, end), end
	}
	return t
}

// Depth returns the depth of the deepest leaf; the root's is 0.
func (t *Tree) Depth() int { return len(t.starts) - 2 }

// Level returns the range of the nodes at a depth.
func (t *Tree) Level(depth int) (first, end int) { return t.starts[depth], t.starts[depth+1] }

// Visitor does the work of node i, with an empty scratch.
type Visitor func(w *arena.Scratch, i int)

// taskDepth is the depth of the subtrees that one thread takes whole. It walks
// them depth first, so that a node finds its neighbours' work in the cache.
const taskDepth = 6

// Up visits every node after its children, in parallel. It fails only if ctx ends.
func (t *Tree) Up(ctx context.Context, visit Visitor) error {
	depth := t.split()
	err := t.Across(ctx, depth, func(w *arena.Scratch, i int) { t.walk(ctx, w, i, nil, visit) })
	for depth--; depth >= 0 && err == nil; depth-- {
		err = t.Across(ctx, depth, visit)
	}
	return err
}

// Down is Up with every node visited before its children.
func (t *Tree) Down(ctx context.Context, visit Visitor) error {
	for depth := range t.split() {
		if err := t.Across(ctx, depth, visit); err != nil {
			return err
		}
	}
	return t.Across(ctx, t.split(), func(w *arena.Scratch, i int) { t.walk(ctx, w, i, visit, nil) })
}

// byLevels is Up and then Down, a level at a time, until ctx ends. That is the order
// of a loaded model's blocks in memory, which matters when each visit is little work.
func (t *Tree) byLevels(ctx context.Context, up, down Visitor) {
	for depth := t.Depth(); depth >= 0; depth-- {
		_ = t.Across(ctx, depth, up)
	}
	for depth := range t.Depth() + 1 {
		_ = t.Across(ctx, depth, down)
	}
}

// split returns the depth at which a walk is shared out. A tiny tree is one task.
func (t *Tree) split() int {
	if t.N <= 128 {
		return 0
	}
	return min(t.Depth(), taskDepth)
}

// walk visits the subtree of node i depth first. Either visitor may be nil.
func (t *Tree) walk(ctx context.Context, w *arena.Scratch, i int, before, after Visitor) {
	if before != nil {
		before(w, i)
		w.Reset()
	}
	if v := t.Nodes[i]; !v.IsLeaf() && ctx.Err() == nil {
		t.walk(ctx, w, v.Left, before, after)
		t.walk(ctx, w, v.Left+1, before, after)
	}
	if after != nil && ctx.Err() == nil {
		after(w, i)
		w.Reset()
	}
}

// Across visits the nodes at one depth in parallel.
func (t *Tree) Across(ctx context.Context, depth int, visit Visitor) error {
	first, end := t.Level(depth)
	return arena.Each(ctx, end-first, func(w *arena.Scratch, i int) { visit(w, first+i) })
}
