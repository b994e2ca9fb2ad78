package sketch

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// Ridge is the estimate A·P + Q·A·(I − P), where P and Q are the faded projectors
// on the whitened inputs of the right and of the left. It is A where the pairs
// show it and zero elsewhere, so it assumes no structure and is no farther from A
// than zero is. Either side may be empty.
type Ridge struct {
	Right, Left Whitened
	Symmetric   bool // the sides are the same
}

// Operator returns the estimate. For a positive semidefinite A it returns the
// Nyström approximation instead, which lies between zero and A.
func (r Ridge) Operator(psd bool) linop.Operator {
	right, left := r.Right, r.Left
	switch {
	case psd:
		f := Nystrom(right.X, right.AX)
		return outerProduct{f, f, true}
	case r.Symmetric:
		core := dense.TMul(right.X, right.AX)
		core.Symmetrize()
		half := right.AX.Clone()
		dense.Gemm(false, false, -0.5, right.X, core, 1, half)
		return outerProduct{dense.HStack(half, right.X), dense.HStack(right.X, half), true}
	case left.X.Rows == 0:
		return outerProduct{right.AX, right.X, false}
	case right.X.Rows == 0:
		return outerProduct{left.X, left.AX, false}
	}
	return outerProduct{dense.HStack(right.AX, left.X), dense.HStack(right.X, right.Unexcited(left.AX)), false}
}

// Unexcited returns (I − X·Xᵀ)·v, the part of v that the inputs miss.
func (w Whitened) Unexcited(v dense.Mat) dense.Mat {
	if !w.X.Empty() {
		v = w.X.Field().Clone(v)
		dense.Gemm(false, false, -1, w.X, dense.TMul(w.X, v), 1, v)
	}
	return v
}

// outerProduct is the operator a·bᴴ.
type outerProduct struct {
	a, b      dense.Mat
	symmetric bool
}

func (p outerProduct) Dims() (rows, cols int) { return p.a.Rows, p.b.Rows }

func (p outerProduct) Traits() linop.Traits {
	return linop.Traits{Transpose: true, Symmetric: p.symmetric, Cheap: true}.In(dense.FieldOf(p.a, p.b))
}

func (p outerProduct) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, p, x, false)
}

func (p outerProduct) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, p, x, true)
}

func (p outerProduct) MulPlanes(_ context.Context, dst, x dense.Mat, adjoint bool) error {
	if adjoint {
		p.a, p.b = p.b, p.a
	}
	dense.Gemm(false, false, 1, p.a, dense.TMul(p.b, x), 0, dst)
	return nil
}
