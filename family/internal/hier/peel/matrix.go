// Package peel holds HODLR matrices: their block form, the passage to and from
// the nested form, and their recovery by peeling and least squares.
//
// Everything here is in the order of a [hier.Tree].
package peel

import (
	"context"
	"errors"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// Matrix is a HODLR matrix. Every node but the root has a low-rank block, in
// its own rows and its sibling's columns, and every leaf has a dense one. A
// symmetric matrix stores the low-rank blocks of right children only.
type Matrix struct {
	Tree      *hier.Tree
	Field     dense.Field
	Symmetric bool
	Arrays

	starts []offsets // of each node's part of the arrays, and then their ends
}

// Arrays are the numbers of a matrix: row-major blocks, node after node. If it is
// complex, U, V and D each hold all their real parts and then all their imaginary ones.
type Arrays struct {
	Ranks      []int // of each node's block; 0 where none is stored
	U, S, V, D []float64
}

type offsets struct{ u, s, v, d int }

// in returns how many real numbers come before these offsets, in a field.
func (at offsets) in(field dense.Field) offsets {
	planes := field.Planes()
	return offsets{planes * at.u, at.s, planes * at.v, planes * at.d}
}

// Block is the matrix U·diag(S)·Vᵀ. Unless a function says otherwise it is a
// singular value decomposition.
type Block struct {
	U dense.Mat
	S []float64
	V dense.Mat
}

func (b Block) transposed() Block { return Block{b.V, b.S, b.U} }

// leading views the first k terms, or all if there are fewer.
func (b Block) leading(k int) Block {
	k = min(k, len(b.S))
	return Block{b.U.ColRange(0, k), b.S[:k], b.V.ColRange(0, k)}
}

func (b Block) copyFrom(src Block) {
	if len(b.S) > 0 {
		b.U.CopyFrom(src.U)
		b.V.CopyFrom(src.V)
		copy(b.S, src.S)
	}
}

// decomposed returns the singular value decomposition of l·rᵀ.
func decomposed(l, r dense.Mat) Block {
	ql, rl := dense.QR(l)
	qr, rr := dense.QR(r)
	u, s, v := dense.SVD(dense.MulT(rl, rr))
	return Block{dense.Mul(ql, u), s, dense.Mul(qr, v)}
}

// sibling returns the other child of the parent of node i ≥ 1.
func sibling(i int) int { return i - 1 + 2*(i%2) }

// stored reports whether a matrix keeps the low-rank block of node i.
func stored(i int, symmetric bool) bool { return i > 0 && (i%2 == 0 || !symmetric) }

// rowsOf views the rows of m that node i holds.
func rowsOf(t *hier.Tree, i int, m dense.Mat) dense.Mat {
	return m.RowRange(t.Nodes[i].Lo, t.Nodes[i].Hi)
}

// maxRank returns the shorter side of the block of node i ≥ 1.
func maxRank(t *hier.Tree, i int) int { return min(t.Nodes[i].Size(), t.Nodes[sibling(i)].Size()) }

func layout(t *hier.Tree, ranks []int) []offsets {
	starts := make([]offsets, len(t.Nodes)+1)
	for i, v := range t.Nodes {
		at := starts[i]
		if k := ranks[i]; k > 0 {
			at = offsets{at.u + k*v.Size(), at.s + k, at.v + k*t.Nodes[sibling(i)].Size(), at.d}
		}
		if v.IsLeaf() {
			at.d += v.Size() * v.Size()
		}
		starts[i+1] = at
	}
	return starts
}

// blank returns a matrix of the given ranks whose numbers are all zero.
func blank(t *hier.Tree, field dense.Field, symmetric bool, ranks []int) *Matrix {
	starts := layout(t, ranks)
	end := starts[len(t.Nodes)].in(field)
	return &Matrix{t, field, symmetric, Arrays{ranks, zeros(end.u), zeros(end.s), zeros(end.v), zeros(end.d)}, starts}
}

func zeros(count int) []float64 { return dense.New(1, count).Data }

// Zero returns the zero matrix.
func Zero(t *hier.Tree, field dense.Field, symmetric bool) *Matrix {
	return blank(t, field, symmetric, make([]int, len(t.Nodes)))
}

// withBlocks returns a matrix that has the leaves of m and the blocks that
// block returns. It asks only for the stored ones, possibly at once.
func (m *Matrix) withBlocks(block func(i int) Block) *Matrix {
	blocks, ranks := make([]Block, len(m.Ranks)), make([]int, len(m.Ranks))
	parallel.For(len(blocks), func(i int) {
		if stored(i, m.Symmetric) {
			blocks[i] = block(i)
			ranks[i] = len(blocks[i].S)
		}
	})
	out := blank(m.Tree, m.Field, m.Symmetric, ranks)
	for i, b := range blocks {
		if stored(i, m.Symmetric) {
			out.Block(i).copyFrom(b)
		}
	}
	copy(out.D, m.D)
	return out
}

// FromArrays returns the n×n matrix that untrusted arrays describe.
func FromArrays(n, leaf int, field dense.Field, symmetric bool, a Arrays) (*Matrix, error) {
	mismatch := errors.New("the arrays do not fit the tree and the ranks")
	if leaf < 1 || len(a.D) < n {
		return nil, mismatch
	}
	t := hier.NewTree(n, leaf)
	if len(a.Ranks) != len(t.Nodes) {
		return nil, mismatch
	}
	for i, k := range a.Ranks {
		if k < 0 || k > 0 && (!stored(i, symmetric) || k > maxRank(t, i)) {
			return nil, mismatch
		}
	}
	starts := layout(t, a.Ranks)
	if starts[len(t.Nodes)].in(field) != (offsets{len(a.U), len(a.S), len(a.V), len(a.D)}) {
		return nil, mismatch
	}
	return &Matrix{t, field, symmetric, a, starts}, nil
}

// Block views the block in the rows of node i ≥ 1 and the columns of its sibling.
func (m *Matrix) Block(i int) Block {
	if !stored(i, m.Symmetric) {
		return m.Block(i + 1).transposed()
	}
	lo, hi, k := m.starts[i], m.starts[i+1], m.Ranks[i]
	return Block{
		U: m.view(m.U, lo.u, m.Tree.Nodes[i].Size(), k),
		S: m.S[lo.s:hi.s],
		V: m.view(m.V, lo.v, m.Tree.Nodes[sibling(i)].Size(), k),
	}
}

// view returns the matrix that starts at a place in one of the arrays.
func (m *Matrix) view(array []float64, at, rows, cols int) dense.Mat {
	re := dense.Wrap(rows, cols, array[at:][:rows*cols])
	if m.Field == dense.Real {
		return re
	}
	return dense.FromPlanes(re, dense.Wrap(rows, cols, array[len(array)/2+at:][:rows*cols]))
}

// oriented is Block of the matrix, or of its transpose.
func (m *Matrix) oriented(i int, transpose bool) Block {
	if transpose {
		return m.Block(sibling(i)).transposed()
	}
	return m.Block(i)
}

// leaf views the dense block of leaf i.
func (m *Matrix) leaf(i int) dense.Mat {
	size := m.Tree.Nodes[i].Size()
	return m.view(m.D, m.starts[i].d, size, size)
}

// Rank returns the largest rank of a block.
func (m *Matrix) Rank() int { return slices.Max(m.Ranks) }

// Parameters counts the entries of the factors and of the leaves.
func (m *Matrix) Parameters() int { return (len(m.U) + len(m.V) + len(m.D)) / m.Field.Planes() }

// Scaled returns c times the matrix, for c > 0.
func (m *Matrix) Scaled(c float64) *Matrix {
	out := *m
	out.S, out.D = make([]float64, len(m.S)), make([]float64, len(m.D))
	dense.Axpy(c, m.S, out.S)
	dense.Axpy(c, m.D, out.D)
	return &out
}

// Shifted returns the matrix plus shift·I.
func (m *Matrix) Shifted(shift float64) *Matrix {
	out := *m
	out.D = slices.Clone(m.D)
	for i, v := range m.Tree.Nodes {
		if v.IsLeaf() {
			out.leaf(i).AddToDiagonal(complex(shift, 0))
		}
	}
	return &out
}

// Apply sets dst = B·x, or dst = Bᵀ·x, where the rows of dst and x are in the
// user's order. It fails only if ctx ends.
func (m *Matrix) Apply(ctx context.Context, order hier.Order, dst, x dense.Mat, transpose bool) error {
	return order.InPanels(ctx, dst, x, func(dst, x dense.Mat) {
		p := product{m, dst, x, transpose && !m.Symmetric, dst.Field().Planes() * m.Rank() * x.Cols}
		p.diagonal(0, make([]float64, p.scratch))
	})
}

// Residual returns ax − B·x, or ax − Bᵀ·x. It fails only if ctx ends.
func (m *Matrix) Residual(ctx context.Context, x, ax dense.Mat, transpose bool) (dense.Mat, error) {
	r := m.Field.New(ax.Rows, ax.Cols)
	if x.Cols == 0 {
		return r, nil
	}
	err := m.Apply(ctx, nil, r, x, transpose)
	r.Scale(-1)
	r.AddScaled(1, ax)
	return r, err
}

// product is a multiplication in progress. It goes depth first, so that the
// vectors' rows stay in cache for all but the largest blocks.
type product struct {
	m         *Matrix
	dst, x    dense.Mat
	transpose bool
	scratch   int
}

// forkEntries is the least part of the vectors that is worth a second thread.
const forkEntries = 1 << 13

// diagonal sets the rows of node i to the product with its diagonal block.
func (p product) diagonal(i int, scratch []float64) {
	t := p.m.Tree
	switch v := t.Nodes[i]; {
	case v.IsLeaf():
		dense.Gemm(p.transpose, false, 1, p.m.leaf(i), rowsOf(t, i, p.x), 0, rowsOf(t, i, p.dst))
	case v.Size()*p.x.Cols >= forkEntries:
		parallel.For(2, func(c int) { p.child(v.Left+c, make([]float64, p.scratch)) })
	default:
		p.child(v.Left, scratch)
		p.child(v.Left+1, scratch)
	}
}

// child sets the rows of node i to the product with its parent's diagonal block.
func (p product) child(i int, scratch []float64) {
	p.diagonal(i, scratch)
	t, b := p.m.Tree, p.m.oriented(i, p.transpose)
	if len(b.S) == 0 {
		return
	}
	c := p.dst.Field().Wrap(len(b.S), p.x.Cols, scratch)
	dense.Gemm(true, false, 1, b.V, rowsOf(t, sibling(i), p.x), 0, c)
	c.ScaleRows(b.S)
	dense.Gemm(false, false, 1, b.U, c, 1, rowsOf(t, i, p.dst))
}
