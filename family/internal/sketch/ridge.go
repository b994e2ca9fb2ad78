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
		return product(f, f, true)
	case r.Symmetric:
		core := dense.TMul(right.X, right.AX)
		core.Symmetrize()
		half := right.AX.Clone()
		dense.Gemm(false, false, -0.5, right.X, core, 1, half)
		return product(dense.HStack(half, right.X), dense.HStack(right.X, half), true)
	case left.X.Rows == 0:
		return product(right.AX, right.X, false)
	case right.X.Rows == 0:
		return product(left.X, left.AX, false)
	}
	return product(dense.HStack(right.AX, left.X), dense.HStack(right.X, right.Unexcited(left.AX)), false)
}

// Unexcited returns (I − X·Xᵀ)·v, the part of v that the inputs miss.
func (w Whitened) Unexcited(v dense.Mat) dense.Mat {
	if !w.X.Empty() {
		v = v.Clone()
		dense.Gemm(false, false, -1, w.X, dense.TMul(w.X, v), 1, v)
	}
	return v
}

// product returns the operator a·bᵀ.
func product(a, b dense.Mat, symmetric bool) linop.Operator {
	times := func(a, b dense.Mat) func(context.Context, *mat.Dense, *mat.Dense) error {
		return func(ctx context.Context, dst, x *mat.Dense) error {
			dense.Gemm(false, false, 1, a, dense.TMul(b, dense.Of(x)), 0, dense.Of(dst))
			return ctx.Err()
		}
	}
	return linop.Func{Rows: a.Rows, Cols: b.Rows, Apply: times(a, b), ApplyT: times(b, a), Symmetric: symmetric, Cheap: true}
}
