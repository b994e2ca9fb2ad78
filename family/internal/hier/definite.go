package hier

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// cholesky factorises a symmetric form, with changes to its leaves and couplings,
// from the leaves up. Each node eliminates the directions orthogonal to its basis
// and passes on their Schur complement.
type cholesky struct {
	form  *Form
	nodes []pivot // of the last factorisation, whose memory the next one reuses
	store arena.Store
}

// pivot is one node's part of a factorisation.
type pivot struct {
	rotation dense.Mat // [U⊥ U]
	r        dense.Mat // the triangular factor of the system on U⊥
	cross    dense.Mat // r⁻ᵀ times the system between U⊥ and U

	// Going up, the Schur complement on U. Going down, the inverse on U.
	passed dense.Mat
}

// change is given a leaf's diagonal block, or another node's upper coupling.
type change func(w *arena.Scratch, node int, block dense.Mat)

func newCholesky(f *Form) *cholesky { return &cholesky{form: f, nodes: make([]pivot, len(f.Blocks))} }

func (c *cholesky) newPivot(w *arena.Scratch, u dense.Mat) pivot {
	solved := u.Rows - u.Cols
	zeros := func(rows, cols int) dense.Mat { return c.store.NewIn(c.form.Field(), rows, cols) }
	p := pivot{zeros(u.Rows, u.Rows), zeros(solved, solved), zeros(solved, u.Cols), zeros(u.Cols, u.Cols)}
	q, _, _ := w.QR(u, u.Rows)
	p.rotation.ColRange(0, solved).CopyFrom(q.ColRange(u.Cols, u.Rows))
	p.rotation.ColRange(solved, u.Rows).CopyFrom(u)
	return p
}

// factor reports whether the form is positive definite once add has changed a
// copy of each node's block.
func (c *cholesky) factor(ctx context.Context, add change) (bool, error) {
	f := c.form
	var failed atomic.Bool
	err := f.Tree.Up(ctx, func(w *arena.Scratch, i int) {
		if failed.Load() {
			return
		}
		v, b, p := f.Tree.Nodes[i], &f.Blocks[i], &c.nodes[i]
		if p.rotation.Rows == 0 {
			*p = c.newPivot(w, b.U)
		}
		var system dense.Mat
		if v.IsLeaf() {
			system = w.Clone(b.D)
			add(w, i, system)
		} else {
			upper := w.Clone(f.Field().Promote(b.Upper))
			add(w, i, upper)
			system = w.Quadrants(c.nodes[v.Left].passed, upper, w.T(upper), c.nodes[v.Left+1].passed)
		}
		if 0 < b.U.Cols {
			system = w.TMul(p.rotation, w.Mul(system, p.rotation))
		}
		k, m := p.r.Rows, system.Rows
		if p.r.CopyFrom(system.Slice(0, k, 0, k)); !dense.CholeskyInPlace(p.r) {
			failed.Store(true)
			return
		}
		p.cross.CopyFrom(system.Slice(0, k, k, m))
		dense.SolveTriangular(p.r, p.cross, true)
		p.passed.CopyFrom(system.Slice(k, m, k, m))
		dense.Gemm(true, false, -1, p.cross, p.cross, 1, p.passed)
		p.passed.Symmetrize()
	})
	return !failed.Load(), err
}

// invert shows to see each node's block of the inverse of the matrix that factor
// describes, in the form's bases, and returns the matrix's log-determinant. It
// reports whether the matrix is definite, and ctx still open.
func (c *cholesky) invert(ctx context.Context, add, see change) (logDet float64, ok bool) {
	if ok, err := c.factor(ctx, add); !ok || err != nil {
		return 0, false
	}
	f, logs := c.form, make([]float64, len(c.nodes))
	err := f.Tree.Down(ctx, func(w *arena.Scratch, i int) {
		p := &c.nodes[i]
		for j := range p.r.Rows {
			logs[i] += 2 * math.Log(real(p.r.AtC(j, j)))
		}
		own, passed := w.Clone(p.rotation.ColRange(0, p.r.Rows)), w.Clone(f.Field().Promote(f.Blocks[i].U))
		dense.SolveTriangularRight(p.r, own, false)
		dense.Gemm(false, false, -1, own, p.cross, 1, passed)
		block := w.MulT(own, own)
		dense.Gemm(false, true, 1, w.Mul(passed, p.passed), passed, 1, block)
		block.Symmetrize()
		if v := f.Tree.Nodes[i]; !v.IsLeaf() {
			k, m := f.Blocks[v.Left].U.Cols, block.Rows
			c.nodes[v.Left].passed.CopyFrom(block.Slice(0, k, 0, k))
			c.nodes[v.Left+1].passed.CopyFrom(block.Slice(k, m, k, m))
			block = block.Slice(0, k, k, m)
		}
		see(w, i, block)
	})
	for _, l := range logs {
		logDet += l
	}
	return logDet, err == nil
}

// definite reports whether the form plus shift·I is positive definite.
func (c *cholesky) definite(ctx context.Context, shift float64) (bool, error) {
	return c.factor(ctx, func(_ *arena.Scratch, i int, block dense.Mat) {
		if c.form.Tree.Nodes[i].IsLeaf() {
			block.AddToDiagonal(complex(shift, 0))
		}
	})
}

// leastEnough returns the least value between low and high that is enough, from
// above and to within a thousandth. High must be enough.
func leastEnough(low, high float64, enough func(float64) (bool, error)) (float64, error) {
	for high > 1.001*low {
		middle := math.Sqrt(low * high)
		ok, err := enough(middle)
		if err != nil {
			return 0, err
		}
		if ok {
			high = middle
		} else {
			low = middle
		}
	}
	return high, nil
}

// LeastShift returns the least multiple of the identity that makes the symmetric
// f positive semidefinite, from above and to within a thousandth. It is 0 if f
// is so already, but for rounding.
func (f *Form) LeastShift(ctx context.Context) (float64, error) {
	unit, scale, norm := f.toUnit(0)
	c, high := newCholesky(unit), 1.01*norm
	low := 1e-15 * high
	if ok, err := c.definite(ctx, low); ok || err != nil || high == 0 {
		return 0, err
	}
	shift, err := leastEnough(low, high, func(shift float64) (bool, error) { return c.definite(ctx, shift) })
	return shift / scale, err
}
