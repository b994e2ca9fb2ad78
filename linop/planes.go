package linop

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
)

// This file is how matprobe's own packages multiply, on blocks whose real and imaginary
// parts lie in separate planes. Other programs have no such blocks, and use Apply and ApplyC.

// Planar is one of matprobe's own operators, whose product is written once for both fields.
// Callers reach it through [Product].
type Planar interface {
	Operator

	// MulPlanes sets dst = A·x or dst = Aᴴ·x. Both blocks have the right shape and the
	// operator's own field, and are not empty.
	MulPlanes(ctx context.Context, dst, x dense.Mat, adjoint bool) error
}

// PlanarIncremental is to [Planar] as [Incremental] is to [Operator].
type PlanarIncremental interface {
	Planar
	MulPlanesIncremental(ctx context.Context, dst, x dense.Mat, adjoint bool, done func(lo, hi int) error) error
}

// MulReal is the whole of a [Planar] operator's Mul or MulT.
func MulReal(ctx context.Context, dst *mat.Dense, a Planar, x *mat.Dense, transpose bool) error {
	t := TraitsOf(a)
	if t.Complex {
		return ErrComplex
	}
	if transpose && !t.Transpose && !t.Symmetric {
		return ErrNoTranspose
	}
	if err := ready(ctx, dst, a, x, transpose); err != nil {
		return err
	}
	return a.MulPlanes(ctx, dense.Of(dst), dense.Of(x), transpose && t.Transpose)
}

// Product sets dst = A·x or dst = Aᴴ·x, for any operator and blocks of either field.
// dst must be complex if A or x is. Either symmetry stands in for a missing adjoint.
func Product(ctx context.Context, dst dense.Mat, a Operator, x dense.Mat, adjoint bool) error {
	return ProductIncremental(ctx, dst, a, x, adjoint, nil)
}

// ProductIncremental is [Product] that calls done, unless that is nil, as an [Incremental]
// does. For any other operator it calls it once, at the end.
func ProductIncremental(ctx context.Context, dst dense.Mat, a Operator, x dense.Mat, adjoint bool, done func(lo, hi int) error) error {
	if err := checkPlanes(dst, a, x, adjoint); err != nil {
		return err
	}
	t := TraitsOf(a)
	switch {
	case t.Field()|x.Field()|dst.Field() != dst.Field():
		return ErrComplex
	case t.Complex:
		return complexProduct(ctx, dst, a, t, dense.Complex.Promote(x), adjoint, done)
	case x.Field() == dense.Complex:
		if err := realProduct(ctx, dst.Imag(), a, x.Imag(), adjoint, nil); err != nil {
			return err
		}
	case dst.Field() == dense.Complex:
		dst.Imag().Zero()
	}
	return realProduct(ctx, dst.Real(), a, x.Real(), adjoint, done)
}

// realProduct goes by the public methods, which a type that embeds one of ours may have replaced.
func realProduct(ctx context.Context, dst dense.Mat, a Operator, x dense.Mat, transpose bool, done func(lo, hi int) error) (err error) {
	answer := dst.Dense()
	if slow, ok := a.(Incremental); ok && done != nil {
		err, done = slow.MulIncremental(ctx, answer, x.Dense(), transpose, done), nil
	} else {
		err = Apply(ctx, answer, a, x.Dense(), transpose)
	}
	if err != nil {
		return err
	}
	// An operator may have pointed its result at other memory, as CloneFrom does.
	switch got := dense.Of(answer); {
	case got.Rows != dst.Rows || got.Cols != dst.Cols:
		return resized(got.Rows, got.Cols, dst)
	case &got.Data[0] != &dst.Data[0]:
		dst.CopyFrom(got)
	case got.Stride != dst.Stride:
		dst.CopyFrom(got.Clone())
	}
	if done == nil {
		return nil
	}
	return done(0, x.Cols)
}

func resized(rows, cols int, dst dense.Mat) error {
	return fmt.Errorf("the operator returned a %d×%d block where %d×%d was expected", rows, cols, dst.Rows, dst.Cols)
}

func complexProduct(ctx context.Context, dst dense.Mat, a Operator, t Traits, x dense.Mat, adjoint bool, done func(lo, hi int) error) error {
	if adjoint && !t.Transpose {
		if !t.Hermitian && !t.Symmetric {
			return ErrNoTranspose
		}
		if adjoint = false; !t.Hermitian {
			return conjugated(dst, x, done, func(x dense.Mat, done func(lo, hi int) error) error {
				return complexProduct(ctx, dst, a, t, x, false, done)
			})
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if slow, ok := a.(PlanarIncremental); ok && done != nil {
		return slow.MulPlanesIncremental(ctx, dst, x, adjoint, done)
	}
	var err error
	if own, ok := a.(Planar); ok {
		err = own.MulPlanes(ctx, dst, x, adjoint)
	} else {
		err = interleavedProduct(ctx, dst, a, x, adjoint)
	}
	if err != nil || done == nil {
		return err
	}
	return done(0, x.Cols)
}

// conjugated turns a product that sets dst = M·x into one that sets dst = conj(M)·x.
func conjugated(dst, x dense.Mat, done func(lo, hi int) error, product func(x dense.Mat, done func(lo, hi int) error) error) error {
	return product(x.As(dense.Conjugated), func(lo, hi int) error {
		if dst.ColRange(lo, hi).Conjugate(); done == nil {
			return nil
		}
		return done(lo, hi)
	})
}

func interleavedProduct(ctx context.Context, dst dense.Mat, a Operator, x dense.Mat, adjoint bool) error {
	var mul func(ctx context.Context, dst, x *mat.CDense) error
	if h, ok := a.(Adjointer); ok && adjoint {
		mul = h.MulH
	} else if c, ok := a.(ComplexOperator); !ok {
		return fmt.Errorf("the operator says that it is complex, but its type %T has no method MulC", a)
	} else if mul = c.MulC; adjoint {
		return ErrNoTranspose
	}
	out := mat.NewCDense(dst.Rows, dst.Cols, nil)
	if err := mul(ctx, out, x.CDense()); err != nil {
		return err
	}
	if rows, cols := out.Dims(); rows != dst.Rows || cols != dst.Cols {
		return resized(rows, cols, dst)
	}
	dst.CopyFromCDense(out)
	return nil
}

// Field returns the field of the entries.
func (t Traits) Field() dense.Field {
	if t.Complex {
		return dense.Complex
	}
	return dense.Real
}

// In returns the traits of an operator of the given field, from ones in which Symmetric means A = Aᴴ.
func (t Traits) In(field dense.Field) Traits {
	if field == dense.Complex {
		t.Complex, t.Hermitian, t.Symmetric = true, t.Symmetric, false
	}
	return t
}
