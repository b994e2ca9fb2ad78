package hier

import (
	"context"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// The most vectors that go through a tree together, and the most entries of them.
const panel, panelEntries = 96, 1 << 23

// Apply sets dst = B·x, or dst = Bᵀ·x, where the rows of dst and x are in the
// user's order. It fails only if ctx ends.
func (f *Form) Apply(ctx context.Context, order Order, dst, x dense.Mat, transpose bool) error {
	transpose = transpose && !f.Symmetric
	in, out := f.offsets(!transpose), f.offsets(transpose)
	return order.InPanels(ctx, dst, x, func(dst, x dense.Mat) {
		w := arena.Get()
		defer w.Release()
		up, down := w.MatIn(dst.Field(), in[len(in)-1], x.Cols), w.MatIn(dst.Field(), out[len(out)-1], x.Cols)
		f.Tree.byLevels(ctx, func(_ *arena.Scratch, i int) {
			v := f.Tree.Nodes[i]
			dense.Gemm(true, false, 1, f.Blocks[i].basis(!transpose), below(v, x, up, in), 0, up.RowRange(in[i], in[i+1]))
		}, func(_ *arena.Scratch, i int) {
			v, b := f.Tree.Nodes[i], &f.Blocks[i]
			from, to := below(v, x, up, in), below(v, dst, down, out)
			dense.Gemm(false, false, 1, b.basis(transpose), down.RowRange(out[i], out[i+1]), 0, to)
			if v.IsLeaf() {
				dense.Gemm(transpose, false, 1, b.D, from, 1, to)
			} else {
				b.addCoupled(1, from, to, transpose)
			}
		})
	})
}

// addCoupled adds to dst c times what two siblings, whose coefficients are x,
// contribute to each other.
func (b *Blocks) addCoupled(c float64, x, dst dense.Mat, transpose bool) {
	upper, lower, p, q := b.Upper, b.Lower, b.Upper.Rows, b.Lower.Cols
	if transpose {
		upper, lower, p, q = lower, upper, q, p
	}
	dense.Gemm(transpose, false, c, upper, x.RowRange(q, x.Rows), 1, dst.RowRange(0, p))
	dense.Gemm(transpose, false, c, lower, x.RowRange(0, q), 1, dst.RowRange(p, dst.Rows))
}

// offsets returns where each node's coefficients start when those of all row
// bases, or of all column bases, are stacked; and then their number.
func (f *Form) offsets(columns bool) []int {
	at := make([]int, len(f.Blocks)+1)
	for i := range f.Blocks {
		at[i+1] = at[i] + f.Blocks[i].basis(columns).Cols
	}
	return at
}

// below views what lies under v: its rows of the vectors if it is a leaf, and
// otherwise its children's coefficients.
func below(v Node, vectors, coefficients dense.Mat, at []int) dense.Mat {
	if v.IsLeaf() {
		return vectors.RowRange(v.Lo, v.Hi)
	}
	return coefficients.RowRange(at[v.Left], at[v.Left+2])
}

// InPanels computes dst from x, both in the user's order, by calling do on a
// few columns at a time, in the tree's order and possibly at once.
func (o Order) InPanels(ctx context.Context, dst, x dense.Mat, do func(dst, x dense.Mat)) error {
	parallel.Range(x.Cols, min(panel, max(8, panelEntries/max(x.Rows, 1))), func(lo, hi int) {
		if ctx.Err() != nil {
			return
		}
		to, from := dst.ColRange(lo, hi), x.ColRange(lo, hi)
		if o == nil {
			do(to, from)
			return
		}
		ordered := to.Field().New(to.Rows, to.Cols)
		do(ordered, o.ToTree(from))
		dense.ScatterRows(to, ordered, o)
	})
	return context.Cause(ctx)
}
