package linop

import (
	"cmp"
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"
)

var errNoApply = errors.New("the function operator has no Apply")

// Func is an operator given by a function of a block of vectors.
// Only Rows and Apply are required.
type Func struct {
	Rows int
	Cols int // 0 means Rows

	// Apply sets dst = A·x and ApplyT sets dst = Aᵀ·x, on the terms of [Operator].
	Apply, ApplyT func(ctx context.Context, dst, x *mat.Dense) error

	// Symmetric, Cheap, Noise and Points are as in [Traits].
	Symmetric, Cheap bool
	Noise            float64
	Points           *mat.Dense
}

// Dims returns the numbers of rows and columns.
func (f Func) Dims() (rows, cols int) { return f.Rows, cmp.Or(f.Cols, f.Rows) }

// Traits returns what the fields declare.
func (f Func) Traits() Traits {
	return Traits{Transpose: f.ApplyT != nil, Symmetric: f.Symmetric, Cheap: f.Cheap, Noise: f.Noise, Points: f.Points}
}

// Mul sets dst = A·x.
func (f Func) Mul(ctx context.Context, dst, x *mat.Dense) error { return f.mul(ctx, dst, x, false) }

// MulT sets dst = Aᵀ·x.
func (f Func) MulT(ctx context.Context, dst, x *mat.Dense) error { return f.mul(ctx, dst, x, true) }

func (f Func) mul(ctx context.Context, dst, x *mat.Dense, transpose bool) error {
	apply, err := pick(f.Apply, f.ApplyT, f.Symmetric, transpose)
	if err != nil {
		return err
	}
	if err := ready(ctx, dst, f, x, transpose); err != nil {
		return err
	}
	return apply(ctx, dst, x)
}

// pick chooses the function that serves for a product.
func pick[V any, F func(context.Context, V, V) error](apply, applyT F, symmetric, transpose bool) (F, error) {
	switch {
	case transpose && applyT != nil:
		return applyT, nil
	case transpose && !symmetric:
		return nil, ErrNoTranspose
	case apply == nil:
		return nil, errNoApply
	}
	return apply, nil
}

// VecFunc is an operator given by a function of one vector.
// Only Rows and Apply are required.
type VecFunc struct {
	Rows int
	Cols int // 0 means Rows

	// Apply sets dst = A·x and ApplyT sets dst = Aᵀ·x. They receive a dst of
	// zeros and a copy of x, and must keep neither.
	Apply, ApplyT func(ctx context.Context, dst, x []float64) error

	// Symmetric and Noise are as in [Traits].
	Symmetric bool
	Noise     float64
}

// Dims returns the numbers of rows and columns.
func (f VecFunc) Dims() (rows, cols int) { return f.Rows, cmp.Or(f.Cols, f.Rows) }

// Traits returns what the fields declare.
func (f VecFunc) Traits() Traits {
	return Traits{Transpose: f.ApplyT != nil, Symmetric: f.Symmetric, Noise: f.Noise}
}

// Mul sets dst = A·x.
func (f VecFunc) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return f.MulIncremental(ctx, dst, x, false, ignoreProgress)
}

// MulT sets dst = Aᵀ·x.
func (f VecFunc) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return f.MulIncremental(ctx, dst, x, true, ignoreProgress)
}

func ignoreProgress(_, _ int) error { return nil }

// MulIncremental implements [Incremental], one column at a time.
func (f VecFunc) MulIncremental(ctx context.Context, dst, x *mat.Dense, transpose bool, done func(lo, hi int) error) error {
	apply, err := pick(f.Apply, f.ApplyT, f.Symmetric, transpose)
	if err != nil {
		return err
	}
	if err := CheckShapes(dst, f, x, transpose); err != nil {
		return err
	}
	length, vectors := x.Dims()
	in, out := make([]float64, length), make([]float64, dst.RawMatrix().Rows)
	for j := range vectors {
		if err := ctx.Err(); err != nil {
			return err
		}
		clear(out)
		if err := apply(ctx, out, mat.Col(in, j, x)); err != nil {
			return err
		}
		dst.SetCol(j, out)
		if err := done(j, j+1); err != nil {
			return err
		}
	}
	return nil
}
