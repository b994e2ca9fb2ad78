package hier

import (
	"context"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// stretch is some neighbouring steps of an arm. Each array goes by side: the rows
// first, and then the columns. With U and V the arm's bases for all the indices
// before a cut, the block in the rows of a stretch and all earlier columns is
// in[0]·Vᵀ. The stretch turns U into U·through[0] above out[0].
type stretch struct {
	in, out, through [2]dense.Mat
	d                dense.Mat // its diagonal block, until it has bases of its own
}

// rebalancer writes an arm of a chain on the balanced tree. A node of that tree
// meets the rest of the matrix through the bases at its two ends, so that is exact.
type rebalancer struct {
	ctx      context.Context
	form     *Form
	store    *arena.Store
	arm      *arm
	mirrored bool              // the arm runs from right to left
	left     int               // steps not yet used; they are taken from the last
	rest     dense.Mat         // what the later steps hold in the bases of that one
	room     [2]*arena.Scratch // for rest, in turn
}

// form returns a finished chain as a Form.
func (c *chain) form(ctx context.Context) (*Form, error) {
	f := &Form{Tree: c.tree, Blocks: make([]Blocks, len(c.tree.Nodes)), Symmetric: c.arms[0].state.symmetric()}
	last, d := c.arms[0].steps[len(c.arms[0].steps)-1], c.root.d
	p, q := last.u.Cols, last.v.Cols
	var store arena.Store
	var halves [2]stretch
	parallel.For(2, func(k int) {
		rest := [2]dense.Mat{d.Slice(0, p, 0, q), d.Slice(p, d.Rows, q, d.Cols)}[k]
		r := rebalancer{ctx, f, &store, &c.arms[k], k == 1, len(c.arms[k].steps), rest, [2]*arena.Scratch{{}, {}}}
		halves[k] = r.node(arena.Heap, 1+k)
	})
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	l, r := halves[0].out, halves[1].out
	f.Blocks[0] = Blocks{U: dense.New(l[0].Rows+r[0].Rows, 0), V: dense.New(l[1].Rows+r[1].Rows, 0)}
	f.Couple(&store, 0, dense.MulT(dense.Mul(l[0], d.Slice(0, p, q, d.Cols)), r[1]), dense.MulT(dense.Mul(r[0], d.Slice(p, d.Rows, 0, q)), l[1]))
	return f, nil
}

// node fills the subtree of node i, and returns its stretch in its own bases,
// allocated from keep.
func (r *rebalancer) node(keep *arena.Scratch, i int) (s stretch) {
	w := arena.Get()
	defer w.Release()
	v, b := r.form.Tree.Nodes[i], &r.form.Blocks[i]
	if v.IsLeaf() {
		for s = r.step(w); s.d.Rows < v.Size(); {
			earlier := r.step(w)
			joined, upper, lower := r.join(w, earlier, s)
			first, second := inOrder(r.mirrored, earlier.d, s.d)
			s = joined
			s.d = w.Quadrants(first, upper, lower, second)
		}
		if b.D = r.store.Clone(s.d); r.form.Symmetric {
			b.D.Symmetrize()
		}
	} else {
		first, second := inOrder(r.mirrored, v.Left, v.Left+1)
		later := r.node(w, second)
		earlier := r.node(w, first)
		if r.ctx.Err() != nil {
			return s
		}
		var upper, lower dense.Mat
		s, upper, lower = r.join(w, earlier, later)
		r.form.Couple(r.store, i, upper, lower)
	}
	b.U = r.orthonormalise(w, keep, &s, 0)
	if r.form.Symmetric {
		b.V, s.in[1], s.out[1], s.through[1] = b.U, s.in[0], s.out[0], s.through[0]
	} else {
		b.V = r.orthonormalise(w, keep, &s, 1)
	}
	return s
}

// step returns the last step that is left as a stretch.
func (r *rebalancer) step(w *arena.Scratch) stretch {
	r.left--
	t, own := r.arm.steps[r.left], r.arm.spans[r.left]
	room := r.room[r.left%2]
	room.Reset()
	d := t.diagonal(room, r.rest)
	p, q := d.Rows-(own.hi-own.lo), d.Cols-(own.hi-own.lo)
	r.rest = d.Slice(0, p, 0, q)
	return stretch{
		in:      [2]dense.Mat{w.Clone(d.Slice(p, d.Rows, 0, q)), w.T(d.Slice(0, p, q, d.Cols))},
		out:     [2]dense.Mat{t.u.RowRange(p, d.Rows), t.v.RowRange(q, d.Cols)},
		through: [2]dense.Mat{t.u.RowRange(0, p), t.v.RowRange(0, q)},
		d:       w.Clone(d.Slice(p, d.Rows, q, d.Cols)),
	}
}

// join returns two neighbouring stretches as one, and the blocks between them.
func (r *rebalancer) join(w *arena.Scratch, earlier, later stretch) (s stretch, upper, lower dense.Mat) {
	for side := range 2 {
		s.in[side] = w.Stack(inOrder(r.mirrored, earlier.in[side], w.MulT(later.in[side], earlier.through[1-side])))
		s.out[side] = w.Stack(inOrder(r.mirrored, w.Mul(earlier.out[side], later.through[side]), later.out[side]))
		s.through[side] = w.Mul(earlier.through[side], later.through[side])
	}
	upper, lower = inOrder(r.mirrored, w.MulT(earlier.out[0], later.in[1]), w.MulT(later.in[0], earlier.out[1]))
	return s, upper, lower
}

// orthonormalise returns a basis for one side of s, and rewrites that side in it.
func (r *rebalancer) orthonormalise(w, keep *arena.Scratch, s *stretch, side int) dense.Mat {
	both, k := w.Beside(s.in[side], s.out[side]), s.in[side].Cols
	basis, both, _ := w.QR(both, min(both.Rows, both.Cols))
	both = keep.Clone(both)
	s.in[side], s.out[side], s.through[side] = both.ColRange(0, k), both.ColRange(k, both.Cols), keep.Clone(s.through[side])
	return r.store.Clone(basis)
}

func inOrder[T any](mirrored bool, a, b T) (T, T) {
	if mirrored {
		return b, a
	}
	return a, b
}
