package dense

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"
)

// plain is a matrix of complex128, computed by the textbook's loops.
type plain struct {
	rows, cols int
	data       []complex128
}

func (p plain) at(i, j int) complex128 { return p.data[i*p.cols+j] }

func plainOf(m Mat) plain { return fill(m.Rows, m.Cols, m.AtC) }

func fill(rows, cols int, entry func(i, j int) complex128) plain {
	p := plain{rows, cols, make([]complex128, rows*cols)}
	for k := range p.data {
		p.data[k] = entry(k/cols, k%cols)
	}
	return p
}

func (p plain) as(op Op) plain {
	switch op {
	case Conjugated:
		return fill(p.rows, p.cols, func(i, j int) complex128 { return cmplx.Conj(p.at(i, j)) })
	case PlainTransposed:
		return fill(p.cols, p.rows, func(i, j int) complex128 { return p.at(j, i) })
	case Adjoint:
		return p.as(Conjugated).as(PlainTransposed)
	}
	return p
}

func (p plain) mul(q plain) plain {
	c := plain{p.rows, q.cols, make([]complex128, p.rows*q.cols)}
	for i := range p.rows {
		row := c.data[i*c.cols:][:c.cols]
		for l := range p.cols {
			x := p.at(i, l)
			for j, y := range q.data[l*q.cols:][:len(row)] {
				row[j] += x * y
			}
		}
	}
	return c
}

// plus returns c·p + d·q.
func (p plain) plus(c, d complex128, q plain) plain {
	return fill(p.rows, p.cols, func(i, j int) complex128 { return c*p.at(i, j) + d*q.at(i, j) })
}

func (p plain) timesDiagonal(s []float64) plain {
	return fill(p.rows, p.cols, func(i, j int) complex128 { return p.at(i, j) * complex(s[j], 0) })
}

// det eliminates with partial pivoting.
func (p plain) det() complex128 {
	a, n, det := fill(p.rows, p.cols, p.at), p.rows, complex(1, 0)
	for j := range n {
		for i := j + 1; i < n; i++ {
			if cmplx.Abs(a.at(i, j)) > cmplx.Abs(a.at(j, j)) {
				for c := range n {
					a.data[i*n+c], a.data[j*n+c] = a.at(j, c), -a.at(i, c)
				}
			}
			for c := n - 1; c >= j && a.at(i, j) != 0; c-- {
				a.data[i*n+c] -= a.at(i, j) / a.at(j, j) * a.at(j, c)
			}
		}
		det *= a.at(j, j)
	}
	return det
}

// in returns a copy of p, or of its real part, whose padding is as awkward makes it.
func (p plain) in(f Field, rng *rand.Rand) Mat {
	re := awkward(rng, tabulate(p.rows, p.cols, func(i, j int) float64 { return real(p.at(i, j)) }))
	if f == Real {
		return re
	}
	im := re
	im.Data = append([]float64(nil), re.Data...)
	for k, v := range p.data {
		im.Set(k/p.cols, k%p.cols, imag(v))
	}
	return FromPlanes(re, im)
}

func (f Field) sample(rng *rand.Rand, rows, cols int) Mat {
	return fill(rows, cols, func(int, int) complex128 { return complex(rng.NormFloat64(), rng.NormFloat64()) }).in(f, rng)
}

// agrees fails unless got and want differ by at most tol times the largest entry of want.
func agrees(t *testing.T, what string, got Mat, want plain, tol float64) {
	t.Helper()
	same(t, what, plainOf(got), want, tol)
}

func same(t *testing.T, what string, got, want plain, tol float64) {
	t.Helper()
	if got.rows != want.rows || got.cols != want.cols {
		t.Fatalf("%s: shape %d×%d, want %d×%d", what, got.rows, got.cols, want.rows, want.cols)
	}
	length := func(z complex128) float64 { return max(math.Abs(real(z)), math.Abs(imag(z))) }
	var diff, size float64
	for k, v := range want.data {
		diff, size = max(diff, length(got.data[k]-v)), max(size, length(v))
	}
	if !(diff <= tol*size) {
		t.Fatalf("%s (%d×%d): off by %.3g at size %.3g", what, got.rows, got.cols, diff, size)
	}
}

func number(z complex128) plain { return plain{1, 1, []complex128{z}} }

// written is agrees for a destination made by in, whose padding must be as it was.
func written(t *testing.T, what string, got Mat, want plain, tol float64) {
	t.Helper()
	agrees(t, what, got, want, tol)
	for p := range got.Field().Planes() {
		intact(t, got.Plane(p))
	}
}

// mixtures are the fields of two operands, of which one at least is complex.
var mixtures = [][2]Field{{Complex, Complex}, {Real, Complex}, {Complex, Real}}
