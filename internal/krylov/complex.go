package krylov

import (
	"context"
	"math"
	"math/cmplx"

	"github.com/matprobe/matprobe/internal/dense"
)

// A complex vector runs through the methods as a real one, its real parts above its imaginary
// parts. A Hermitian matrix is then a symmetric one with the same eigenvalues, on which the
// short recurrences take the very steps that they would in complex arithmetic.

// stack returns a copy of m in that form.
func stack(m dense.Mat) dense.Mat {
	stacked := dense.New(2*m.Rows, m.Cols)
	unstack(stacked).CopyFrom(m)
	return stacked
}

// unstack views a stacked block as a complex one.
func unstack(m dense.Mat) dense.Mat {
	return dense.FromPlanes(m.RowRange(0, m.Rows/2), m.RowRange(m.Rows/2, m.Rows))
}

// onStacks returns the product with stacked blocks, or nil if a is.
func (a Op) onStacks() Op {
	if a == nil {
		return nil
	}
	return func(ctx context.Context, dst, x dense.Mat) error { return a(ctx, unstack(dst), unstack(x)) }
}

// vector is a vector of either field, for the one method whose coefficients are complex.
type vector struct{ re, im []float64 } // im is nil if it is real

func newVector(field dense.Field, n int) vector {
	return view(field, make([]float64, n*field.Planes()))
}

// view takes x for a stacked vector, if the field is complex.
func view(field dense.Field, x []float64) vector {
	if field == dense.Real {
		return vector{re: x}
	}
	return vector{x[:len(x)/2], x[len(x)/2:]}
}

func (v vector) at(i int) complex128 {
	if v.im == nil {
		return complex(v.re[i], 0)
	}
	return complex(v.re[i], v.im[i])
}

func (v vector) set(i int, z complex128) {
	if v.re[i] = real(z); v.im != nil {
		v.im[i] = imag(z)
	}
}

func (v vector) head(n int) vector {
	if v.re = v.re[:n]; v.im != nil {
		v.im = v.im[:n]
	}
	return v
}

func (v vector) norm() float64 { return math.Hypot(dense.Norm2(v.re), dense.Norm2(v.im)) }

// dot returns vᴴ·w.
func (v vector) dot(w vector) complex128 {
	if v.im == nil {
		return complex(dense.Dot(v.re, w.re), 0)
	}
	return complex(dense.Dot(v.re, w.re)+dense.Dot(v.im, w.im), dense.Dot(v.re, w.im)-dense.Dot(v.im, w.re))
}

// add adds c·w to v.
func (v vector) add(c complex128, w vector) {
	if dense.Axpy(real(c), w.re, v.re); v.im != nil {
		dense.Axpy(-imag(c), w.im, v.re)
		dense.Axpy(real(c), w.im, v.im)
		dense.Axpy(imag(c), w.re, v.im)
	}
}

// turn is the unitary rotation [conj(cos) sin; −sin cos] of two neighbouring entries.
type turn struct{ cos, sin complex128 }

// newTurn returns the turn that takes (a, b) to (length, 0).
func newTurn(a complex128, b float64) (t turn, length float64) {
	length = math.Hypot(cmplx.Abs(a), b)
	return turn{over(a, length), complex(b/length, 0)}, length
}

func (t turn) apply(v vector, i int) {
	a, b := v.at(i), v.at(i+1)
	v.set(i, cmplx.Conj(t.cos)*a+t.sin*b)
	v.set(i+1, t.cos*b-t.sin*a)
}

func (t turn) inverse() turn { return turn{cmplx.Conj(t.cos), -t.sin} }

func over(z complex128, d float64) complex128 { return complex(real(z)/d, imag(z)/d) }
