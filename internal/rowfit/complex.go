package rowfit

import (
	"context"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sparse"
)

// regressComplex solves a complex regression as a real one. Since b·x = Re(b)·x + Im(b)·(i·x),
// each place has two real unknowns, whose inputs are x and i·x, and each pair is two real ones.
func regressComplex(ctx context.Context, s sparse.Support, x, y dense.Mat, opt Options) (Fit, error) {
	n, m := x.Rows, x.Cols
	if 2*n > math.MaxInt32 {
		return Fit{}, fmt.Errorf("a complex regression takes at most %d columns, not %d", math.MaxInt32/2, n)
	}
	x, y = dense.Complex.Promote(x), dense.Complex.Promote(y)
	inputs := dense.New(2*n, 2*m)
	for p := range 2 {
		inputs.Slice(0, n, p*m, p*m+m).CopyFrom(x.Plane(p))
		inputs.Slice(n, 2*n, p*m, p*m+m).AddScaled(float64(2*p-1), x.Plane(1-p))
	}
	// twice follows the columns in list, from begin on, by those of i·x.
	twice := func(list []int32, begin int) []int32 {
		for _, j := range list[begin:] {
			list = append(list, int32(n)+j)
		}
		return list
	}
	doubled := sparse.Support{Rows: s.Rows, Cols: 2 * n, Start: dense.Make[int](s.Rows + 1), Col: dense.Make[int32](2 * s.Len())[:0]}
	for i := range s.Rows {
		doubled.Col = twice(append(doubled.Col, s.Row(i)...), doubled.Len())
		doubled.Start[i+1] = doubled.Len()
	}
	if around := opt.Around; around != nil {
		opt.Around = func(i int, list []int32) []int32 { return twice(around(i, list), len(list)) }
	}
	parts, err := Regress(ctx, doubled, inputs, dense.HStack(y.Real(), y.Imag()), opt)

	fit := Fit{Values: s.Zeros(dense.Complex), Noise: parts.Noise}
	if opt.Gains {
		fit.Gains = s.Zeros(dense.Real)
	}
	s.EachRow(func(i int) {
		lo, hi := s.Start[i], s.Start[i+1]
		copy(fit.Values[lo:hi], parts.Values[2*lo:])
		copy(fit.Values[s.Len():][lo:hi], parts.Values[lo+hi:])
		if fit.Noise[i] *= 2; opt.Gains {
			copy(fit.Gains[lo:hi], parts.Gains[2*lo:])
		}
	})
	return fit, err
}

// Rows is the one or two planes of a matrix, for work on single rows in either field.
type Rows []dense.Mat

// RowsOf views m.
func RowsOf(m dense.Mat) Rows {
	if m.Field() == dense.Complex {
		return Rows{m.Real(), m.Imag()}
	}
	return Rows{m}
}

// Add adds c times row j of x to row i.
func (r Rows) Add(i int, c complex128, x Rows, j int) {
	for p := range x {
		if dense.Axpy(real(c), x[p].Row(j), r[p].Row(i)); imag(c) != 0 {
			dense.Axpy(float64(1-2*p)*imag(c), x[p].Row(j), r[1-p].Row(i))
		}
	}
}

// Inner returns row i times the adjoint of row j of x, which has the same field.
func (r Rows) Inner(i int, x Rows, j int) complex128 {
	re := dense.Dot(r[0].Row(i), x[0].Row(j))
	if len(r) == 1 && len(x) == 1 {
		return complex(re, 0)
	}
	return complex(re+dense.Dot(r[1].Row(i), x[1].Row(j)), dense.Dot(r[1].Row(i), x[0].Row(j))-dense.Dot(r[0].Row(i), x[1].Row(j)))
}

// Squares returns the sum of the squared moduli in row i.
func (r Rows) Squares(i int) (sum float64) {
	for p := range r {
		sum += dense.Dot(r[p].Row(i), r[p].Row(i))
	}
	return sum
}
