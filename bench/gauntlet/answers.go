package main

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// box answers for a truth as a user's program would, and counts the products.
// It declares nothing.
type box struct {
	truth
	answers  string
	rtol     float64 // of the inner iteration
	products int
}

func (t *trial) box(m truth) *box {
	return &box{truth: m, answers: t.kind["answers"], rtol: t.logUniform(1e-9, 1e-4)}
}

func (b *box) operator(transpose bool) linop.Operator {
	if b.a.Field() == dense.Complex {
		return b.complexOperator(transpose)
	}
	side := func(transpose bool) func(context.Context, *mat.Dense, *mat.Dense) error {
		return func(_ context.Context, dst, x *mat.Dense) error {
			b.products += x.RawMatrix().Cols
			dense.Of(dst).CopyFrom(b.answer(dense.Of(x), transpose))
			return nil
		}
	}
	f := linop.Func{Rows: b.a.Rows, Cols: b.a.Cols, Apply: side(false)}
	if transpose {
		f.ApplyT = side(true)
	}
	return f
}

func (b *box) complexOperator(adjoint bool) linop.Operator {
	side := func(adjoint bool) func(context.Context, *mat.CDense, *mat.CDense) error {
		return func(_ context.Context, dst, x *mat.CDense) error {
			b.products += x.RawCMatrix().Cols
			b.answer(dense.FromCDense(x), adjoint).CopyToCDense(dst)
			return nil
		}
	}
	f := linop.ComplexFunc{Rows: b.a.Rows, Cols: b.a.Cols, Apply: side(false)}
	if adjoint {
		f.ApplyH = side(true)
	}
	return f
}

// answer makes its errors in the variables' own units, as a solver does.
func (b *box) answer(x dense.Mat, transpose bool) dense.Mat {
	in, out := b.right, b.left
	if transpose {
		in, out = out, in
	}
	x, y := x.Clone(), b.a.Field().New(len(out), x.Cols)
	x.ScaleRows(in)
	if b.answers == "float32" {
		toSingle(x)
	}
	dense.Gemm(transpose, false, 1, b.plain, x, 0, y)
	switch b.answers {
	case "float32":
		toSingle(y)
	case "iteration":
		for p := range y.Field().Planes() {
			for j := range y.Cols {
				y.Plane(p).SetCol(j, iterate(y.Plane(p).Col(j), b.rtol))
			}
		}
	}
	y.ScaleRows(out)
	return y
}

// noise returns the relative error of the answers to the inputs x.
func (b *box) noise(x dense.Mat) float64 {
	exact := dense.Mul(b.a, x)
	return distance(b.answer(x, false), exact) / exact.Norm()
}

func toSingle(m dense.Mat) {
	for p := range m.Field().Planes() {
		for i := range m.Rows {
			row := m.Plane(p).Row(i)
			for j, v := range row {
				row[j] = float64(float32(v))
			}
		}
	}
}

// iterate returns y as conjugate gradients find it from M·y, for M = tridiag(−1, 2.5, −1).
func iterate(y []float64, rtol float64) []float64 {
	times := func(v []float64) []float64 {
		w := floats.ScaleTo(make([]float64, len(v)), 2.5, v)
		floats.Sub(w[1:], v[:len(v)-1])
		floats.Sub(w[:len(v)-1], v[1:])
		return w
	}
	x, r, p := make([]float64, len(y)), times(y), times(y)
	size := floats.Dot(r, r)
	for goal := max(rtol*rtol*size, math.SmallestNonzeroFloat64); size > goal; {
		q := times(p)
		step := size / floats.Dot(p, q)
		floats.AddScaled(x, step, p)
		floats.AddScaled(r, -step, q)
		before := size
		size = floats.Dot(r, r)
		floats.AddScaledTo(p, r, size/before, p)
	}
	return x
}
