package peel

import (
	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/dense"
)

// point is a HODLR matrix as a vector of unknowns: its blocks are U·Vᵀ, with
// no singular values between.
type point struct {
	*Matrix
	all []float64 // U, V and D, end to end
}

// newPoint returns the zero point with the layout of m.
func newPoint(m *Matrix) point {
	like := *m
	all := zeros(m.Field.Planes() * m.Parameters())
	like.U, like.V, like.D = all[:len(m.U)], all[len(m.U):len(m.U)+len(m.V)], all[len(m.U)+len(m.V):]
	return point{&like, all}
}

// panel is some of the recorded products of one side, with what the
// derivatives of its residual need at the current point.
type panel struct {
	x, ax     dense.Mat
	transpose bool
	order     []int // the nodes depth first, which keeps the rows of small ones in the cache

	residual dense.Mat   // ax − H·x
	inner    []dense.Mat // Vᵀ·x for each node's block
	work     dense.Mat
	scratch  []float64
	gradient point
}

// panels splits the record into parts that fit in cache and can be worked on at
// once.
func (r *record) panels(m *Matrix) (out []*panel) {
	const width = 64
	order := depthFirst(m.Tree, nil, 0)
	for s, x := range r.x {
		count := (x.Cols + width - 1) / width
		for k := range count { // of like widths, in whole vectors
			lo, hi := k*x.Cols/count&^7, (k+1)*x.Cols/count&^7
			if k == count-1 {
				hi = x.Cols
			}
			p := &panel{
				x: x.ColRange(lo, hi).Clone(), ax: r.ax[s].ColRange(lo, hi), transpose: s == 1, order: order,
				residual: m.Field.New(x.Rows, hi-lo), work: m.Field.New(x.Rows, hi-lo),
				inner: make([]dense.Mat, len(m.Ranks)), scratch: make([]float64, m.Field.Planes()*m.Rank()*(hi-lo)), gradient: newPoint(m),
			}
			for i := 1; i < len(p.inner); i++ {
				p.inner[i] = m.Field.New(len(m.oriented(i, p.transpose).S), hi-lo)
			}
			out = append(out, p)
		}
	}
	return out
}

// depthFirst appends the subtree of node i.
func depthFirst(t *hier.Tree, order []int, i int) []int {
	if v := t.Nodes[i]; !v.IsLeaf() {
		order = depthFirst(t, depthFirst(t, order, v.Left), v.Left+1)
	}
	return append(order, i)
}

// moveTo makes h the current point, and returns the squared residual.
func (p *panel) moveTo(h point) float64 {
	t := h.Tree
	p.residual.CopyFrom(p.ax)
	for _, i := range p.order {
		r := rowsOf(t, i, p.residual)
		if t.Nodes[i].IsLeaf() {
			dense.Gemm(p.transpose, false, -1, h.leaf(i), rowsOf(t, i, p.x), 1, r)
		}
		if i > 0 {
			b := h.oriented(i, p.transpose)
			dense.Gemm(true, false, 1, b.V, rowsOf(t, sibling(i), p.x), 0, p.inner[i])
			dense.Gemm(false, false, -1, b.U, p.inner[i], 1, r)
		}
	}
	return p.residual.SumSquares()
}

// forward sets work to the change in H·x along the direction d from h.
func (p *panel) forward(h, d point) {
	t := h.Tree
	for _, i := range p.order {
		out := rowsOf(t, i, p.work)
		if t.Nodes[i].IsLeaf() {
			dense.Gemm(p.transpose, false, 1, d.leaf(i), rowsOf(t, i, p.x), 0, out) // a leaf comes before its ancestors
		}
		if p.inner[i].Rows > 0 {
			b, db, c := h.oriented(i, p.transpose), d.oriented(i, p.transpose), p.small(i)
			dense.Gemm(true, false, 1, db.V, rowsOf(t, sibling(i), p.x), 0, c)
			dense.Gemm(false, false, 1, b.U, c, 1, out)
			dense.Gemm(false, false, 1, db.U, p.inner[i], 1, out)
		}
	}
}

// backward sets gradient to the adjoint of forward, applied to r.
func (p *panel) backward(h point, r dense.Mat) {
	t, g := h.Tree, p.gradient
	// A symmetric matrix has each block twice, and its gradient is the sum.
	beta := 0.0
	if h.Symmetric {
		beta = 1
		clear(g.all)
	}
	for _, i := range p.order {
		rows := rowsOf(t, i, r)
		if t.Nodes[i].IsLeaf() {
			a, b := rows, rowsOf(t, i, p.x)
			if p.transpose {
				a, b = b, a
			}
			dense.Gemm(false, true, 1, a, b, 0, g.leaf(i))
			if h.Symmetric {
				g.leaf(i).Symmetrize()
			}
		}
		if p.inner[i].Rows > 0 {
			b, gb, c := h.oriented(i, p.transpose), g.oriented(i, p.transpose), p.small(i)
			dense.Gemm(true, false, 1, b.U, rows, 0, c)
			dense.Gemm(false, true, 1, rowsOf(t, sibling(i), p.x), c, beta, gb.V)
			dense.Gemm(false, true, 1, rows, p.inner[i], beta, gb.U)
		}
	}
}

// small returns scratch space in the shape of inner[i].
func (p *panel) small(i int) dense.Mat {
	return p.work.Field().Wrap(p.inner[i].Rows, p.x.Cols, p.scratch)
}
