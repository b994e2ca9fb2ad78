package hier

import (
	"context"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// sweep is a fit on a balanced tree, made level by level from the leaves.
type sweep struct {
	tree      *Tree
	symmetric bool
	next      int // the deepest level not yet fitted; −1 once the root is

	// For each node of the fitted levels:
	factors []factors
	losses  []loss
	passed  []batches // what it hands up, until its parent is fitted
}

// rules gives the rule for a node of the given size.
type rules func(size int) rule

func newSweep(t *Tree, symmetric bool) *sweep {
	nodes := len(t.Nodes)
	return &sweep{
		tree: t, symmetric: symmetric, next: t.Depth(),
		factors: make([]factors, nodes), losses: make([]loss, nodes), passed: make([]batches, nodes),
	}
}

// fork returns a sweep that can go on from here without changing c.
func (c *sweep) fork() *sweep {
	return &sweep{c.tree, c.symmetric, c.next, slices.Clone(c.factors), slices.Clone(c.losses), slices.Clone(c.passed)}
}

// visitor does a node's work, given its sample.
type visitor func(w *arena.Scratch, i int, in sample)

// fitting returns the visitor that fits a node.
func (c *sweep) fitting(by rules) visitor {
	var store arena.Store
	return func(w *arena.Scratch, i int, in sample) {
		r := by(c.tree.Nodes[i].Size())
		if i == 0 {
			r.rank = 0
		}
		c.factors[i], c.losses[i] = r.fit(w, &store, in)
	}
}

// walk visits the subtree of node i depth first, down to the nodes that have a
// sample in passed, which it uses up. It returns what node i hands up, allocated
// from keep.
func (c *sweep) walk(keep *arena.Scratch, i int, data batches, passed []batches, visit visitor) sample {
	if b := passed[i]; b != nil {
		passed[i] = nil
		return b.joined(keep)
	}
	w := arena.Get()
	defer w.Release()
	var in sample
	if v := c.tree.Nodes[i]; v.IsLeaf() {
		in = data.rows(w, v.Lo, v.Hi)
	} else {
		in = stack(w, c.walk(w, v.Left, data, passed, visit), c.walk(w, v.Left+1, data, passed, visit))
	}
	visit(w, i, in)
	return c.factors[i].pass(w, keep, in)
}

// rise visits the levels from depth from up to depth to, and leaves in passed
// what the last hands up.
func (c *sweep) rise(ctx context.Context, from, to int, data batches, passed []batches, visit visitor) error {
	for from >= to {
		top := max(to, min(from, taskDepth))
		if err := c.tree.Across(ctx, top, func(_ *arena.Scratch, i int) { passed[i] = batches{c.walk(arena.Heap, i, data, passed, visit)} }); err != nil {
			return err
		}
		from = top - 1
	}
	return nil
}

// fitTo fits the levels up to the given depth.
func (c *sweep) fitTo(ctx context.Context, depth int, data batches, by rules) error {
	from := c.next
	c.next = depth - 1
	return c.rise(ctx, from, depth, data, c.passed, c.fitting(by))
}

// finish fits the levels that are left.
func (c *sweep) finish(ctx context.Context, data batches, by rules) error {
	return c.fitTo(ctx, 0, data, by)
}

// replay sends new columns through the fitted levels, and measures those anew
// on the ones that are held out. It returns what the last level hands up.
func (c *sweep) replay(ctx context.Context, more sample) ([]batches, error) {
	passed := make([]batches, len(c.passed))
	return passed, c.rise(ctx, c.tree.Depth(), c.next+1, batches{more}, passed, func(w *arena.Scratch, i int, in sample) {
		l := &c.losses[i]
		l.measure(w, c.factors[i], in, [2]float64{l.expected, l.expected})
	})
}

// extend adds new columns to a sweep that is under way.
func (c *sweep) extend(ctx context.Context, more sample) error {
	passed, err := c.replay(ctx, more)
	if err != nil {
		return err
	}
	return c.tree.Across(ctx, c.next+1, func(_ *arena.Scratch, i int) { c.passed[i] = slices.Concat(c.passed[i], passed[i]) })
}

// form returns a finished sweep as a Form, by pushing each node's diagonal
// blocks down to its children.
func (c *sweep) form(ctx context.Context) (*Form, error) {
	f := &Form{Tree: c.tree, Blocks: make([]Blocks, len(c.factors)), Symmetric: c.symmetric}
	inherited := make([]dense.Mat, len(c.factors))
	var store, passing arena.Store
	err := c.tree.Down(ctx, func(w *arena.Scratch, i int) {
		v, t, b := c.tree.Nodes[i], c.factors[i], &f.Blocks[i]
		d := t.diagonal(w, inherited[i])
		if c.symmetric {
			d.Symmetrize()
		}
		b.U, b.V, inherited[i] = t.u, t.v, dense.Mat{}
		if v.IsLeaf() {
			b.D = store.Clone(d)
			return
		}
		p, q := c.factors[v.Left].u.Cols, c.factors[v.Left].v.Cols
		f.Couple(&store, i, d.Slice(0, p, q, d.Cols), d.Slice(p, d.Rows, 0, q))
		inherited[v.Left], inherited[v.Left+1] = passing.Clone(d.Slice(0, p, 0, q)), passing.Clone(d.Slice(p, d.Rows, q, d.Cols))
	})
	return f, err
}
