package linear

import (
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// The complex span of P₁, P₂, … is the real span of P₁, i·P₁, P₂, i·P₂, …, and a complex
// matrix is held as the real one that has its real part above its imaginary part. So a
// [span] is always real, and only products and symmetry need to know the field.

// realMembers returns the stored matrices whose real span stands for that of the given ones.
func realMembers(stored []linop.Operator, field dense.Field) []linop.Operator {
	if field == dense.Real {
		return stored
	}
	var members []linop.Operator
	for _, b := range stored {
		for _, phase := range []complex128{1, 1i} {
			members = append(members, stackedMultiple(b, phase))
		}
	}
	return members
}

// stackedMultiple returns the real part of c·b above its imaginary part.
func stackedMultiple(b linop.Operator, c complex128) linop.Operator {
	multiple := func(m dense.Mat) dense.Mat {
		m = dense.Complex.Clone(m)
		m.ScaleC(c)
		return stacked(m)
	}
	if d, ok := b.(*linop.Dense); ok {
		return linop.DenseOf(multiple(d.Planes()))
	}
	s := b.(*linop.Sparse)
	one := rowfit.SupportOf(s)
	two := sparse.Support{Rows: 2 * one.Rows, Cols: one.Cols, Start: slices.Clone(one.Start), Col: slices.Repeat(one.Col, 2)}
	for _, end := range one.Start[1:] {
		two.Start = append(two.Start, one.Len()+end)
	}
	return rowfit.Matrix(two, multiple(one.Column(rowfit.ValuesOf(s))).Data[:two.Len()])
}

// stacked returns the planes of a complex m, each above the next.
func stacked(m dense.Mat) dense.Mat { return dense.VStack(m.Real(), m.Imag()) }

// adjointValues returns the values of the adjoint, given the place that each of its entries comes from.
func (p *places) adjointValues(values []float64, from []int32) []float64 {
	adjoint := dense.Make[float64](len(values))
	re, im := p.Parts(values)
	if dense.Gather(adjoint, re, from); im != nil {
		asRow(dense.Gather(adjoint[len(re):], im, from)).Scale(-1)
	}
	return adjoint
}
