package testkit

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// Box hides an operator, as a user's solver would, and counts its products.
type Box struct {
	A           linop.Operator
	NoTranspose bool
	Right, Left int // products with A and with Aᵀ so far
}

// NewBox returns a box around a dense matrix.
func NewBox(a dense.Mat) *Box { return &Box{A: linop.DenseOf(a)} }

// Products returns Right + Left.
func (b *Box) Products() int { return b.Right + b.Left }

// Dims implements [linop.Operator].
func (b *Box) Dims() (rows, cols int) { return b.A.Dims() }

// Traits implements [linop.Describer]. A box is neither cheap nor symmetric.
func (b *Box) Traits() linop.Traits {
	return linop.Traits{Transpose: !b.NoTranspose, Complex: linop.TraitsOf(b.A).Complex}
}

// Mul implements [linop.Operator].
func (b *Box) Mul(ctx context.Context, dst, x *mat.Dense) error {
	b.Right += x.RawMatrix().Cols
	return b.A.Mul(ctx, dst, x)
}

// MulT implements [linop.Transposer].
func (b *Box) MulT(ctx context.Context, dst, x *mat.Dense) error {
	b.Left += x.RawMatrix().Cols
	return linop.Apply(ctx, dst, b.A, x, true)
}

// MulPlanes implements [linop.Planar].
func (b *Box) MulPlanes(ctx context.Context, dst, x dense.Mat, adjoint bool) error {
	if adjoint {
		b.Left += x.Cols
	} else {
		b.Right += x.Cols
	}
	return linop.Product(ctx, dst, b.A, x, adjoint)
}
