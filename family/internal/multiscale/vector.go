package multiscale

import "github.com/matprobe/matprobe/internal/dense"

// vector is real or complex numbers, in a form that is quick to slice.
type vector struct{ re, im []float64 }

func newVector(field dense.Field, n int) (v vector) {
	if v.re = dense.Make[float64](n); field == dense.Complex {
		v.im = dense.Make[float64](n + 1)[:n] // never nil
	}
	return v
}

// vectorOf views a column whose entries are contiguous.
func vectorOf(m dense.Mat) vector {
	switch {
	case m.Empty():
		return newVector(m.Field(), 0)
	case m.Field() == dense.Real:
		return vector{re: m.Data[:m.Rows]}
	}
	return vector{m.Real().Data[:m.Rows], m.Imag().Data[:m.Rows]}
}

func valuesOf(r dense.SparseRow) vector { return vector{r.Values, r.Imag} }

func (v vector) field() dense.Field {
	if v.im != nil {
		return dense.Complex
	}
	return dense.Real
}

func (v vector) at(k int) complex128 {
	if v.im == nil {
		return complex(v.re[k], 0)
	}
	return complex(v.re[k], v.im[k])
}

// set takes a z that is real if v is.
func (v vector) set(k int, z complex128) {
	if v.re[k] = real(z); v.im != nil {
		v.im[k] = imag(z)
	}
}

// sparse views the numbers from lo to hi−1, as lying at the first places of index.
func (v vector) sparse(lo, hi int, index []int32) dense.SparseRow {
	r := dense.SparseRow{Index: index[:hi-lo], Values: v.re[lo:hi]}
	if v.im != nil {
		r.Imag = v.im[lo:hi]
	}
	return r
}

// column views v as a matrix.
func (v vector) column() dense.Mat {
	if v.im == nil {
		return dense.Column(v.re)
	}
	return dense.FromPlanes(dense.Column(v.re), dense.Column(v.im))
}

func (v vector) clone() vector {
	c := newVector(v.field(), len(v.re))
	copy(c.re, v.re)
	copy(c.im, v.im)
	return c
}

// copyRow sets v to a matrix of one row.
func (v vector) copyRow(m dense.Mat) {
	if m.Cols == 0 {
		return
	}
	if copy(v.re, m.Real().Row(0)); v.im != nil {
		copy(v.im, m.Imag().Row(0))
	}
}

// setConjugate sets v to the conjugate of u, with which it shares its real parts.
func (v vector) setConjugate(u vector) {
	for k, part := range u.im {
		v.im[k] = -part
	}
}
