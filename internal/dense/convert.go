package dense

import (
	"unsafe"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/parallel"
)

// Interleaved is a complex number as Go and file formats hold it.
type Interleaved interface{ complex64 | complex128 }

// FromComplex returns a complex matrix with a copy of data, which goes row by row.
func FromComplex[T Interleaved](rows, cols int, data []T) Mat {
	m := Complex.New(rows, cols)
	Deinterleave(m, data, cols)
	return m
}

// Complex128s returns a copy of the entries of m, row by row.
func (m Mat) Complex128s() []complex128 {
	data := Make[complex128](m.Rows * m.Cols)
	Interleave(data, m.Cols, m)
	return data
}

// FromCDense returns a copy of d.
func FromCDense(d *mat.CDense) Mat {
	m := Complex.New(d.Dims())
	m.CopyFromCDense(d)
	return m
}

// CopyFromCDense sets the complex m to d.
func (m Mat) CopyFromCDense(d *mat.CDense) {
	m.mustBe(d.Dims())
	raw := d.RawCMatrix()
	Deinterleave(m, raw.Data, raw.Stride)
}

// CopyToCDense sets d, which has the shape of m, to m.
func (m Mat) CopyToCDense(d *mat.CDense) {
	m.mustBe(d.Dims())
	raw := d.RawCMatrix()
	Interleave(raw.Data, raw.Stride, m)
}

// CDense returns a copy of m, which must not be empty.
func (m Mat) CDense() *mat.CDense { return mat.NewCDense(m.Rows, m.Cols, m.Complex128s()) }

// Deinterleave sets entry (i, j) of the complex dst to src[i·stride + j].
func Deinterleave[T Interleaved](dst Mat, src []T, stride int) {
	dst.mustHold(Complex)
	dst.eachRun(stride, func(at int, re, im []float64) { deinterleave(re, im, src[at:]) })
}

// Interleave sets dst[i·stride + j] to entry (i, j) of src.
func Interleave[T Interleaved](dst []T, stride int, src Mat) {
	src.eachRun(stride, func(at int, re, im []float64) { interleave(dst[at:], re, im) })
}

func deinterleave[T Interleaved](re, im []float64, src []T) {
	im = im[:len(re)]
	for j, v := range src[:len(re)] {
		re[j], im[j] = real(complex128(v)), imag(complex128(v))
	}
}

// interleave takes a nil im for zeros.
func interleave[T Interleaved](dst []T, re, im []float64) {
	if dst = dst[:len(re)]; im == nil {
		for j, v := range re {
			dst[j] = T(complex(v, 0))
		}
		return
	}
	for j, v := range im[:len(re)] {
		dst[j] = T(complex(re[j], v))
	}
}

// AsComplex views pairs of real numbers as complex ones.
func AsComplex(x []float64) []complex128 {
	return unsafe.Slice((*complex128)(unsafe.Pointer(unsafe.SliceData(x))), len(x)/2)
}

// eachRun visits stretches of m that are contiguous both there and in an array of
// the given stride, where they start at the place at. A real m has a nil im.
func (m Mat) eachRun(stride int, visit func(at int, re, im []float64)) {
	if m.Empty() {
		return
	}
	parallel.Range(m.Rows, m.rowGrain(), func(lo, hi int) {
		rows, n := hi-lo, m.Cols
		if m.Stride == n && stride == n {
			rows, n = 1, rows*n
		}
		for i := lo; i < lo+rows; i++ {
			x := m.line(i, 0, n)
			visit(i*stride, x.re, x.im)
		}
	})
}
