package dense

import (
	"fmt"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"
)

// Mat is a view of a row-major matrix, real or complex. Unlike a mat.Dense it may be empty.
type Mat struct {
	Rows, Cols, Stride int
	Data               []float64 // empty if the matrix is complex

	imag *float64 // where the imaginary plane starts; nil if the matrix is real
}

// New returns a real zero matrix.
func New(rows, cols int) Mat { return Wrap(rows, cols, Make[float64](rows*cols)) }

// Wrap views data as a real matrix.
func Wrap(rows, cols int, data []float64) Mat {
	return Mat{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}

// Eye returns the real n×n identity.
func Eye(n int) Mat { return Real.Eye(n) }

// Of views d as a Mat.
func Of(d *mat.Dense) Mat {
	raw := d.RawMatrix()
	return Mat{Rows: raw.Rows, Cols: raw.Cols, Stride: raw.Stride, Data: raw.Data}
}

// Dense views m, which must be real and not empty, as a mat.Dense.
func (m Mat) Dense() *mat.Dense {
	m.mustBeReal()
	var d mat.Dense
	d.SetRawMatrix(blas64.General{Rows: m.Rows, Cols: m.Cols, Stride: m.Stride, Data: m.Data})
	return &d
}

func (m *Mat) mustBe(rows, cols int) {
	if m.Rows != rows || m.Cols != cols {
		panic(shapeError{m.Rows, m.Cols, rows, cols})
	}
}

// shapeError formats itself late, which keeps mustBe small enough to inline.
type shapeError [4]int

func (e shapeError) Error() string {
	return fmt.Sprintf("dense: got a %d×%d matrix where %d×%d is needed", e[0], e[1], e[2], e[3])
}

// Empty reports whether m has no entries.
func (m Mat) Empty() bool { return m.Rows == 0 || m.Cols == 0 }

// At returns entry (i, j) of a real matrix.
func (m Mat) At(i, j int) float64 {
	at := i*m.Stride + j
	if uint(at) >= uint(len(m.Data)) {
		panic(entryError{i, j, m.imag != nil})
	}
	return m.Data[at]
}

// Set sets entry (i, j) of a real matrix.
func (m Mat) Set(i, j int, v float64) {
	at := i*m.Stride + j
	if uint(at) >= uint(len(m.Data)) {
		panic(entryError{i, j, m.imag != nil})
	}
	m.Data[at] = v
}

// entryError explains the failure of a bounds check that is made anyway.
type entryError struct {
	i, j    int
	complex bool
}

func (e entryError) Error() string {
	if e.complex {
		return errNotReal.Error()
	}
	return fmt.Sprintf("dense: there is no entry (%d, %d)", e.i, e.j)
}

// Row views row i of a real matrix.
func (m Mat) Row(i int) []float64 {
	if m.mustBeReal(); m.Cols == 0 {
		return nil
	}
	return m.Data[i*m.Stride:][:m.Cols:m.Cols]
}

// Slice views rows i0 to i1−1 of columns j0 to j1−1.
func (m Mat) Slice(i0, i1, j0, j1 int) Mat {
	if i0 < 0 || i1 < i0 || i1 > m.Rows || j0 < 0 || j1 < j0 || j1 > m.Cols {
		panic(sliceError{i0, i1, j0, j1, m.Rows, m.Cols})
	}
	if m.imag != nil {
		return m.within(i0, j0, i1-i0, j1-j0)
	}
	if i0 == i1 || j0 == j1 {
		return Mat{Rows: i1 - i0, Cols: j1 - j0, Stride: j1 - j0}
	}
	return Mat{Rows: i1 - i0, Cols: j1 - j0, Stride: m.Stride, Data: m.Data[i0*m.Stride+j0 : (i1-1)*m.Stride+j1]}
}

type sliceError [6]int

func (e sliceError) Error() string {
	return fmt.Sprintf("dense: slice [%d:%d, %d:%d] of a %d×%d matrix", e[0], e[1], e[2], e[3], e[4], e[5])
}

// RowRange views rows lo to hi−1.
func (m Mat) RowRange(lo, hi int) Mat { return m.Slice(lo, hi, 0, m.Cols) }

// ColRange views columns lo to hi−1.
func (m Mat) ColRange(lo, hi int) Mat { return m.Slice(0, m.Rows, lo, hi) }

// Reshape views the entries of m, which has no padding, in another shape.
func (m Mat) Reshape(rows, cols int) Mat {
	if m.Rows > 1 && m.Stride != m.Cols && !m.Empty() || rows*cols != m.Rows*m.Cols {
		panic(fmt.Sprintf("dense: a %d×%d matrix of stride %d cannot be seen as %d×%d", m.Rows, m.Cols, m.Stride, rows, cols))
	}
	m.Rows, m.Cols, m.Stride = rows, cols, cols
	return m
}

// Diagonal views the diagonal of m as a column.
func (m Mat) Diagonal() Mat {
	m.Rows, m.Cols, m.Stride = min(m.Rows, m.Cols), 1, m.Stride+1
	return m
}
