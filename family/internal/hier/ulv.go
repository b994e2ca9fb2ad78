package hier

import (
	"context"
	"math"
	"math/cmplx"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// ulv is a factorisation by elimination from the leaves up. A node holds a square
// system M, with one equation for each row of its basis U. The equations
// orthogonal to U involve no unknowns from outside the node, so a change of the
// unknowns makes them triangular. The others go on to the parent.
type ulv struct {
	form  *Form
	nodes []elimination
	field dense.Field // of the shifted matrix
}

// elimination is one node's part: with [U⊥ U] and Q = [Q₁ Q₂] orthogonal,
// U⊥ᵀ·M = Rᵀ·Q₁ᵀ.
type elimination struct {
	complement dense.Mat // U⊥
	q, r       dense.Mat
	onKept     dense.Mat // Uᵀ·M·Q₁: what the solved unknowns add to the other equations
	onOutside  dense.Mat // likewise, transposed, to the coefficients of the node's column basis

	phase complex128 // the determinant of [U⊥ U] over that of Q
}

// remainder is what a node leaves to its parent: Uᵀ·M·Q₂, and the transpose of
// the map from the unknowns left to the coefficients of its column basis.
type remainder struct{ system, outward dense.Mat }

// newULV factorises f + shift·I.
func newULV(ctx context.Context, f *Form, shift complex128) (*ulv, error) {
	u := &ulv{f, make([]elimination, len(f.Blocks)), f.Field() | dense.FieldOfNumber(shift)}
	remainders := make([]remainder, len(f.Blocks))
	var store, passing arena.Store
	return u, f.Tree.Up(ctx, func(w *arena.Scratch, i int) {
		v, b := f.Tree.Nodes[i], &f.Blocks[i]
		var system, outward dense.Mat
		if v.IsLeaf() {
			system, outward = w.MatIn(u.field, v.Size(), v.Size()), b.V
			system.CopyFrom(b.D)
			system.AddToDiagonal(shift)
		} else {
			l, r := remainders[v.Left], remainders[v.Left+1]
			remainders[v.Left], remainders[v.Left+1] = remainder{}, remainder{}
			system = w.Quadrants(l.system, w.MulT(b.Upper, r.outward), w.MulT(b.Lower, l.outward), r.system)
			outward = w.MulDiag(l.outward, r.outward, b.V)
		}
		left := u.nodes[i].eliminate(w, &store, system, b.U, outward)
		remainders[i] = remainder{passing.Clone(left.system), passing.Clone(left.outward)}
	})
}

// eliminate fills in e, and returns the remainder, allocated from w.
func (e *elimination) eliminate(w *arena.Scratch, store *arena.Store, system, basis, outward dense.Mat) remainder {
	size, kept := basis.Rows, basis.Cols
	solved := size - kept
	rows, basisR, rowDet := w.QR(basis, size)
	e.complement = store.Clone(rows.ColRange(kept, size))
	q, r, unknownDet := w.QR(w.TMul(system, e.complement), size)
	e.q, e.r, e.phase = store.Clone(q), store.Clone(r), rowDet*cmplx.Conj(unknownDet)

	if kept*solved%2 == 1 { // [U⊥ U] has the columns of the reflections' [U U⊥] in another order
		e.phase = -e.phase
	}
	for j := range kept {
		e.phase *= complex(math.Copysign(1, real(basisR.AtC(j, j))), 0)
	}

	keptRows, outward := w.Mul(w.TMul(basis, system), q), w.TMul(q, outward)
	e.onKept, e.onOutside = store.Clone(keptRows.ColRange(0, solved)), store.Clone(outward.RowRange(0, solved))
	return remainder{keptRows.ColRange(solved, size), outward.RowRange(solved, size)}
}

// logDet returns log|det B| and the phase of det B.
func (u *ulv) logDet() (logAbs float64, phase complex128) {
	phase = 1
	for i := range u.nodes {
		e, own := &u.nodes[i], 0.0
		phase *= e.phase
		for j := range e.r.Rows {
			pivot := real(e.r.AtC(j, j))
			own, phase = own+math.Log(math.Abs(pivot)), phase*complex(math.Copysign(1, pivot), 0)
		}
		logAbs += own
	}
	return logAbs, phase
}

// solve sets dst = B⁻¹·b. If ctx ends, dst means nothing.
func (u *ulv) solve(ctx context.Context, dst, b dense.Mat) {
	f := u.form
	rowAt, colAt := f.offsets(false), f.offsets(true)
	// Going up, kept holds each node's right-hand side for its parent, and
	// known what its solved unknowns add to its coefficients. The solved unknowns
	// wait where the node's answer will go. Going down, kept holds unknowns.
	all := arena.Get()
	defer all.Release()
	kept, known := all.MatIn(u.field, rowAt[len(rowAt)-1], b.Cols), all.MatIn(u.field, colAt[len(colAt)-1], b.Cols)
	known.Zero()
	dst.CopyFrom(b)
	_ = f.Tree.Up(ctx, func(w *arena.Scratch, i int) {
		v, blocks, e := f.Tree.Nodes[i], &f.Blocks[i], &u.nodes[i]
		g, ownKept, ownKnown := below(v, dst, kept, rowAt), kept.RowRange(rowAt[i], rowAt[i+1]), known.RowRange(colAt[i], colAt[i+1])
		if !v.IsLeaf() {
			h := below(v, dst, known, colAt)
			blocks.addCoupled(-1, h, g, false)
			dense.Gemm(true, false, 1, blocks.V, h, 0, ownKnown)
		}
		solved := w.TMul(e.complement, g)
		dense.SolveTriangular(e.r, solved, true)
		dense.Gemm(true, false, 1, blocks.U, g, 0, ownKept)
		dense.Gemm(false, false, -1, e.onKept, solved, 1, ownKept)
		dense.Gemm(true, false, 1, e.onOutside, solved, 1, ownKnown)
		g.RowRange(0, solved.Rows).CopyFrom(solved)
	})
	_ = f.Tree.Down(ctx, func(w *arena.Scratch, i int) {
		e, x := &u.nodes[i], below(f.Tree.Nodes[i], dst, kept, rowAt)
		unknowns := w.Stack(x.RowRange(0, e.r.Rows), kept.RowRange(rowAt[i], rowAt[i+1]))
		dense.Gemm(false, false, 1, e.q, unknowns, 0, x)
	})
}
