package hier

import (
	"context"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/parallel"
)

// chain is a fit on the tree in which each node is the one before it and a few
// more indices. A node then borders the rest of an open curve at one end, not
// two, and needs half the rank. One arm starts from each end, and they meet at
// the root.
type chain struct {
	tree *Tree // for the form; no step reaches across two of its leaves
	rule rule
	arms [2]arm
	root step

	parts, fitted int  // of each arm
	loss          loss // of the fitted parts
	store         arena.Store
}

// arm is the half of a chain that runs from one end to the middle.
type arm struct {
	spans []span // of each step
	steps []step
	state sample // what the last step hands on
}

// newChain returns a chain whose steps take at most stride indices, of at least 2.
// It is fitted in parts whose errors are taken to be independent, whereas
// neighbouring nodes share theirs.
func newChain(data batches, r rule, stride int) *chain {
	const fewestParts, longestPart = 6, 700
	n := data.size()
	c := &chain{tree: NewTree(n, min(max(4*r.rank, stride), n-1)), rule: r, parts: max(fewestParts, n/2/longestPart)}
	for k := range c.arms {
		c.arms[k] = arm{spans: c.tree.strides(nil, 1+k, stride), state: data.rows(arena.Heap, 0, 0)}
	}
	slices.Reverse(c.arms[1].spans)
	return c
}

// strides appends the leaves under node i, each cut evenly into parts of at most
// the given size.
func (t *Tree) strides(spans []span, i, size int) []span {
	v := t.Nodes[i]
	if !v.IsLeaf() {
		return t.strides(t.strides(spans, v.Left, size), v.Left+1, size)
	}
	count := (v.Size() + size - 1) / size
	for k := range count {
		spans = append(spans, span{v.Lo + k*v.Size()/count, v.Lo + (k+1)*v.Size()/count})
	}
	return spans
}

func (c *chain) done() bool { return c.fitted == c.parts }

// advance fits the next part of each arm, and after the last the root.
func (c *chain) advance(ctx context.Context, data batches) error {
	c.fitted++
	var losses [2]loss
	parallel.For(2, func(k int) { losses[k] = c.extend(ctx, &c.arms[k], data) })
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if c.done() {
		var last loss
		c.root, last = rule{precise: c.rule.precise}.fit(new(arena.Scratch), &c.store, stack(arena.Heap, c.arms[0].state, c.arms[1].state))
		losses[0].add(last)
	}
	for _, part := range losses {
		part.variance = 2 * square(part.held) / float64(max(part.probes, 1))
		c.loss.add(part)
	}
	return nil
}

// extend fits an arm up to the end of the current part.
func (c *chain) extend(ctx context.Context, a *arm, data batches) (part loss) {
	const gathered = 32 // steps whose rows are fetched at once
	w, previous, rows := arena.Get(), arena.Get(), arena.Get()
	defer w.Release()
	defer previous.Release()
	defer rows.Release()
	if c.fitted == 2 { // most chains are dropped after one part
		a.steps = slices.Grow(a.steps, len(a.spans)-len(a.steps))
	}
	for spans := range slices.Chunk(a.spans[len(a.steps):len(a.spans)*c.fitted/c.parts], gathered) {
		if ctx.Err() != nil {
			break
		}
		rows.Reset()
		first, last := spans[0], spans[len(spans)-1]
		lo := min(first.lo, last.lo)
		near := data.rows(rows, lo, max(first.hi, last.hi))
		for _, s := range spans {
			in := stack(w, a.state, near.rows(s.lo-lo, s.hi-lo))
			t, l := c.rule.fit(w, &c.store, in)
			a.steps, a.state = append(a.steps, t), t.pass(w, w, in)
			part.add(l)
			w, previous = previous, w
			w.Reset()
		}
	}
	a.state = stack(arena.Heap, a.state, a.state.rows(0, 0))
	return part
}

// forecast returns the loss of the whole chain if it goes on as it began.
func (c *chain) forecast() loss { return c.loss.times(float64(c.parts) / float64(c.fitted)) }
