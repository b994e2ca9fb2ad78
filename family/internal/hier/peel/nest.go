package peel

import (
	"context"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/family/internal/hier/spectrum"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// negligible is the share of a block row that Nested takes for rounding.
const negligible = 2e-15

// Nested returns the matrix in nested form, equal to it up to rounding. The
// basis of a node spans its rows of the factors of all its ancestors.
func (m *Matrix) Nested(ctx context.Context) (*hier.Form, error) {
	f := &hier.Form{Tree: m.Tree, Blocks: make([]hier.Blocks, len(m.Ranks)), Symmetric: m.Symmetric}
	n := nester{ctx: ctx, m: m, f: f}
	n.nest(arena.Heap, 0, [2]path{})
	return f, context.Cause(ctx)
}

type nester struct {
	ctx   context.Context
	m     *Matrix
	f     *hier.Form
	store arena.Store
}

// path is the row factors, or the column factors, of the blocks from below the
// root down to a node, with their singular values.
type path struct {
	factors []factor
	weights []float64
}

// to returns the paths on to child i. They share memory with p unless fork is set.
func (n *nester) to(p [2]path, i int, fork bool) [2]path {
	for side := range p {
		b, own := n.m.oriented(i, side == 1), &p[side]
		if fork {
			own.factors, own.weights = slices.Clip(own.factors), slices.Clip(own.weights)
		}
		own.factors, own.weights = append(own.factors, factor{b.U, n.m.Tree.Nodes[i].Lo}), append(own.weights, b.S...)
	}
	return p
}

// nest fills the subtree of node i. It returns, allocated from keep, the factors of
// each path side by side, restricted to the node and expressed in its bases.
func (n *nester) nest(keep *arena.Scratch, i int, paths [2]path) (inBases [2]dense.Mat) {
	w := arena.Get()
	defer w.Release()
	v, out := n.m.Tree.Nodes[i], &n.f.Blocks[i]
	var children [2][2]dense.Mat
	switch {
	case v.IsLeaf():
		out.D = n.m.leaf(i)
	case v.Size() < forkSize:
		children[0] = n.nest(w, v.Left, n.to(paths, v.Left, false))
		children[1] = n.nest(w, v.Left+1, n.to(paths, v.Left+1, false))
	default:
		children = n.fork(v, paths)
	}
	if n.ctx.Err() != nil {
		return inBases
	}
	if !v.IsLeaf() {
		coupling := func(c int) dense.Mat {
			rows, cols := children[c][0], children[1-c][1]
			rows = w.Clone(rows.ColRange(len(paths[0].weights), rows.Cols))
			rows.ScaleCols(n.m.Block(v.Left + c).S)
			return w.MulT(rows, cols.ColRange(len(paths[1].weights), cols.Cols))
		}
		n.f.Couple(&n.store, i, coupling(0), coupling(1))
	}
	for side, basis := range [2]*dense.Mat{&out.U, &out.V} {
		if side == 1 && n.m.Symmetric {
			*basis, inBases[1] = out.U, inBases[0]
			break
		}
		var factors dense.Mat
		if p := paths[side]; v.IsLeaf() {
			factors = p.rows(w, n.m.Field, v)
		} else {
			factors = w.Stack(children[0][side].ColRange(0, len(p.weights)), children[1][side].ColRange(0, len(p.weights)))
		}
		*basis = n.store.Clone(span(w, factors, paths[side].weights))
		inBases[side] = keep.TMul(*basis, factors)
	}
	return inBases
}

// fork nests both children of v at once.
func (n *nester) fork(v hier.Node, paths [2]path) (children [2][2]dense.Mat) {
	parallel.For(2, func(c int) {
		if n.ctx.Err() == nil {
			children[c] = n.nest(arena.Heap, v.Left+c, n.to(paths, v.Left+c, true))
		}
	})
	return children
}

// rows returns a leaf's rows of the factors, side by side.
func (p path) rows(w *arena.Scratch, field dense.Field, leaf hier.Node) dense.Mat {
	out, at := w.MatIn(field, leaf.Size(), len(p.weights)), 0
	for _, f := range p.factors {
		out.ColRange(at, at+f.Cols).CopyFrom(f.RowRange(leaf.Lo-f.lo, leaf.Hi-f.lo))
		at += f.Cols
	}
	return out
}

// span returns an orthonormal basis for a·diag(weights), less what is negligible.
func span(w *arena.Scratch, a dense.Mat, weights []float64) dense.Mat {
	a = w.Clone(a)
	a.ScaleCols(weights)
	norm := a.Norm()
	if norm == 0 {
		return w.Mat(a.Rows, 0)
	}
	a.Scale(1 / norm)
	return spectrum.Quick(w, a, a.Rows, negligible*negligible).Vectors
}
