package hier

import (
	"context"
	"math"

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
}

// elimination is one node's part: with [U⊥ U] and Q = [Q₁ Q₂] orthogonal,
// U⊥ᵀ·M = Rᵀ·Q₁ᵀ.
type elimination struct {
	complement dense.Mat // U⊥
	q, r       dense.Mat
	onKept     dense.Mat // Uᵀ·M·Q₁: what the solved unknowns add to the other equations
	onOutside  dense.Mat // likewise, transposed, to the coefficients of the node's column basis

	sign float64 // the determinant of the two orthogonal matrices
}

// remainder is what a node leaves to its parent: Uᵀ·M·Q₂, and the transpose of
// the map from the unknowns left to the coefficients of its column basis.
type remainder struct{ system, outward dense.Mat }

// newULV factorises f + shift·I.
func newULV(ctx context.Context, f *Form, shift float64) (*ulv, error) {
	u := &ulv{f, make([]elimination, len(f.Blocks))}
	remainders := make([]remainder, len(f.Blocks))
	var store, passing arena.Store
	return u, f.Tree.Up(ctx, func(w *arena.Scratch, i int) {
		v, b := f.Tree.Nodes[i], &f.Blocks[i]
		var system, outward dense.Mat
		if v.IsLeaf() {
			system, outward = w.Clone(b.D), b.V
			addIdentity(system, shift)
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
	rows, basisR, rowSign := w.QR(basis, size)
	e.complement = store.Clone(rows.ColRange(kept, size))
	q, r, unknownSign := w.QR(w.TMul(system, e.complement), size)
	e.q, e.r, e.sign = store.Clone(q), store.Clone(r), real(rowSign*unknownSign)

	if kept*solved%2 == 1 { // [U⊥ U] has the columns of the reflections' [U U⊥] in another order
		e.sign = -e.sign
	}
	for j := range kept {
		e.sign *= math.Copysign(1, basisR.At(j, j))
	}

	keptRows, outward := w.Mul(w.TMul(basis, system), q), w.TMul(q, outward)
	e.onKept, e.onOutside = store.Clone(keptRows.ColRange(0, solved)), store.Clone(outward.RowRange(0, solved))
	return remainder{keptRows.ColRange(solved, size), outward.RowRange(solved, size)}
}

// logDet returns log|det B| and the sign of det B.
func (u *ulv) logDet() (logAbs, sign float64) {
	sign = 1
	for i := range u.nodes {
		e, own := &u.nodes[i], 0.0
		sign *= e.sign
		for j := range e.r.Rows {
			own, sign = own+math.Log(math.Abs(e.r.At(j, j))), sign*math.Copysign(1, e.r.At(j, j))
		}
		logAbs += own
	}
	return logAbs, sign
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
	kept, known := all.Mat(rowAt[len(rowAt)-1], b.Cols), all.Mat(colAt[len(colAt)-1], b.Cols)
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
