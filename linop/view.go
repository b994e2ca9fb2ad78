package linop

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
)

// AsSymmetric declares that the square operator a is symmetric, so that its
// Mul serves for the transpose too. The result is an [Incremental], a
// [Composite] or a [Factorer] if a is.
func AsSymmetric(a Operator) Operator {
	if TraitsOf(a).Symmetric {
		return a
	}
	return (&view{base: a, symmetric: true}).expose()
}

// Transposed returns Aᵀ, with the capabilities of a. If a has no transpose,
// its Mul fails with [ErrNoTranspose].
func Transposed(a Operator) Operator {
	if TraitsOf(a).Symmetric {
		return a
	}
	return (&view{base: a, transposed: true}).expose()
}

// Shifted returns A + shift·I, with the capabilities of the square operator a.
func Shifted(a Operator, shift float64) Operator {
	if shift == 0 {
		return a
	}
	return (&view{base: a, shift: shift}).expose()
}

// Inexact declares that the answers of a have the given relative error. The
// result has the capabilities of a.
func Inexact(a Operator, noise float64) Operator {
	if noise <= TraitsOf(a).Noise {
		return a
	}
	return (&view{base: a, noise: noise}).expose()
}

// view is another operator with exactly one of four changes.
type view struct {
	base       Operator
	symmetric  bool
	transposed bool
	shift      float64
	noise      float64
}

// expose hides the optional methods of v that its base cannot back, so that
// a type assertion tells the truth.
func (v *view) expose() Operator {
	type (
		core interface {
			Transposer
			Describer
		}
		incremental interface {
			MulIncremental(ctx context.Context, dst, x *mat.Dense, transpose bool, done func(lo, hi int) error) error
		}
		composite interface{ InnerProducts() int }
		factorer  interface {
			Factor(ctx context.Context, shift float64) (Factorization, error)
		}
	)
	_, inc := v.base.(Incremental)
	_, com := v.base.(Composite)
	_, fac := v.base.(Factorer)
	switch {
	case inc && com && fac:
		return v
	case inc && com:
		return struct {
			core
			incremental
			composite
		}{v, v, v}
	case inc && fac:
		return struct {
			core
			incremental
			factorer
		}{v, v, v}
	case com && fac:
		return struct {
			core
			composite
			factorer
		}{v, v, v}
	case inc:
		return struct {
			core
			incremental
		}{v, v}
	case com:
		return struct {
			core
			composite
		}{v, v}
	case fac:
		return struct {
			core
			factorer
		}{v, v}
	}
	return struct{ core }{v}
}

func (v *view) Dims() (rows, cols int) {
	rows, cols = v.base.Dims()
	if v.transposed {
		return cols, rows
	}
	return rows, cols
}

func (v *view) Traits() Traits {
	t := TraitsOf(v.base)
	t.Symmetric = t.Symmetric || v.symmetric
	t.Transpose = t.Transpose || v.transposed
	t.Noise = max(t.Noise, v.noise)
	return t
}

func (v *view) Mul(ctx context.Context, dst, x *mat.Dense) error { return v.mul(ctx, dst, x, false) }

func (v *view) MulT(ctx context.Context, dst, x *mat.Dense) error { return v.mul(ctx, dst, x, true) }

func (v *view) mul(ctx context.Context, dst, x *mat.Dense, transpose bool) error {
	transpose, err := v.side(dst, x, transpose)
	if err != nil {
		return err
	}
	if err := Apply(ctx, dst, v.base, x, transpose); err != nil {
		return err
	}
	v.addShift(dense.Of(dst), dense.Of(x))
	return nil
}

func (v *view) MulIncremental(ctx context.Context, dst, x *mat.Dense, transpose bool, done func(lo, hi int) error) error {
	transpose, err := v.side(dst, x, transpose)
	if err != nil {
		return err
	}
	return v.base.(Incremental).MulIncremental(ctx, dst, x, transpose, func(lo, hi int) error {
		v.addShift(dense.Of(dst).ColRange(lo, hi), dense.Of(x).ColRange(lo, hi))
		return done(lo, hi)
	})
}

// side checks a product with v and reports whether it needs the base's transpose.
func (v *view) side(dst, x *mat.Dense, transpose bool) (bool, error) {
	var err error
	switch {
	case v.symmetric:
		_, err = order(v, "symmetry")
	case v.shift != 0:
		_, err = order(v, "a shift")
	}
	if err != nil {
		return false, err
	}
	return transpose != v.transposed && !v.symmetric, CheckShapes(dst, v, x, transpose)
}

func (v *view) addShift(dst, x dense.Mat) {
	if v.shift != 0 {
		dst.AddScaled(v.shift, x)
	}
}

func (v *view) InnerProducts() int { return v.base.(Composite).InnerProducts() }

func (v *view) Factor(ctx context.Context, shift float64) (Factorization, error) {
	f, err := v.base.(Factorer).Factor(ctx, v.shift+shift)
	if err != nil || !v.transposed {
		return f, err
	}
	return transposedFactorization{f}, nil
}

type transposedFactorization struct{ Factorization }

func (t transposedFactorization) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return t.Factorization.MulT(ctx, dst, x)
}

func (t transposedFactorization) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return t.Factorization.Mul(ctx, dst, x)
}
