package dense

import (
	"errors"
	"math"
	"unsafe"
)

// Field says whether entries are real or complex. The field that holds both f and g is f|g.
type Field uint8

// The two fields.
const (
	Real Field = iota
	Complex
)

func (f Field) String() string { return [...]string{"real", "complex"}[f] }

// Planes returns how many real numbers make an entry.
func (f Field) Planes() int { return 1 + int(f) }

var (
	errNotReal    = errors.New("dense: a complex matrix is used as if it were real")
	errNotComplex = errors.New("dense: a real matrix has no room for an imaginary part")
)

// noEntries is the imaginary plane of every empty complex matrix.
var noEntries float64

// Field returns the field of m. An empty matrix has one too.
func (m Mat) Field() Field { return m.field() }

func (m *Mat) field() Field {
	if m.imag != nil {
		return Complex
	}
	return Real
}

// FieldOf returns the field that holds the entries of all the matrices.
func FieldOf(all ...Mat) (f Field) {
	for i := range all {
		f |= all[i].field()
	}
	return f
}

// FieldOfNumber returns Real if z has no imaginary part, or only the NaN that complex
// arithmetic leaves there when a real number overflows.
func FieldOfNumber(z complex128) Field {
	if overflowed := math.IsNaN(imag(z)) && !(math.Abs(real(z)) <= math.MaxFloat64); imag(z) != 0 && !overflowed {
		return Complex
	}
	return Real
}

func (m *Mat) mustBeReal() {
	if m.imag != nil {
		panic(errNotReal)
	}
}

func (m *Mat) mustHold(f Field) {
	if f == Complex && m.imag == nil {
		panic(errNotComplex)
	}
}

// New returns a zero matrix.
func (f Field) New(rows, cols int) (m Mat) {
	m.lay(f, rows, cols, cols, Make[float64](f.Planes()*rows*cols))
	return m
}

// Wrap views data as a matrix. The imaginary plane, if any, follows the real one.
func (f Field) Wrap(rows, cols int, data []float64) Mat { return f.padded(rows, cols, cols, data) }

// padded is Wrap with a stride.
func (f Field) padded(rows, cols, stride int, data []float64) (m Mat) {
	m.lay(f, rows, cols, stride, data)
	return m
}

// lay is padded in place, which is quicker than copying a Mat.
func (m *Mat) lay(f Field, rows, cols, stride int, data []float64) {
	size := rows * stride
	if m.Rows, m.Cols, m.Stride, m.Data, m.imag = rows, cols, stride, data[:size], nil; f == Complex {
		m.join(data[size : 2*size])
	}
}

// Eye returns the n×n identity.
func (f Field) Eye(n int) Mat {
	m := f.New(n, n)
	m.AddToDiagonal(1)
	return m
}

// Constant returns a column of n entries c that share their memory, so it is only to be read. It lets a
// number stand wherever a diagonal can. It is real if c is.
func Constant(n int, c complex128) Mat {
	m := FieldOfNumber(c).New(min(n, 1), 1)
	m.AddToDiagonal(c)
	m.Rows, m.Stride = n, 0
	return m
}

// Clone returns a copy of m whose field holds f.
func (f Field) Clone(m Mat) Mat {
	c := (f | m.field()).New(m.Rows, m.Cols)
	c.combine(assign, 1, &m)
	return c
}

// Promote returns m itself if its field holds f, and else a complex copy.
func (f Field) Promote(m Mat) Mat {
	if f <= m.field() {
		return m
	}
	return f.Clone(m)
}

// FromPlanes views two real matrices of one shape and stride as re + i·im.
func FromPlanes(re, im Mat) Mat {
	re.mustBeReal()
	im.mustBeReal()
	if im.mustBe(re.Rows, re.Cols); re.Stride != im.Stride && re.Rows > 1 {
		panic("dense: the planes of a complex matrix need one stride")
	}
	re.join(im.Data)
	return re
}

// join gives the real m an imaginary plane. Data then points at the real one but has no length or
// capacity, so that any index into it panics. Only re, im and within rely on that.
func (m *Mat) join(im []float64) {
	if m.Rows == 0 || m.Cols == 0 {
		m.Data, m.imag = nil, &noEntries
		return
	}
	last := (m.Rows-1)*m.Stride + m.Cols - 1
	_, _ = &m.Data[last], &im[last]
	m.Data, m.imag = m.Data[:0:0], &im[0]
}

// re views the real plane of m.
func (m *Mat) re() corner {
	if m.imag == nil {
		return corner{m.Data, m.Stride}
	}
	return corner{unsafe.Slice(unsafe.SliceData(m.Data), m.extent()), m.Stride}
}

// im views the imaginary plane of m. For a real m its data is nil.
func (m *Mat) im() corner {
	if m.imag == nil {
		return corner{}
	}
	return corner{unsafe.Slice(m.imag, m.extent()), m.Stride}
}

// extent is the length of a plane of the complex m.
func (m *Mat) extent() int {
	if m.imag == &noEntries {
		return 0
	}
	return (m.Rows-1)*m.Stride + m.Cols
}

// within views a part of the complex m that the caller has checked.
func (m *Mat) within(i, j, rows, cols int) Mat {
	if rows == 0 || cols == 0 {
		return Mat{Rows: rows, Cols: cols, Stride: cols, imag: &noEntries}
	}
	bytes := 8 * (i*m.Stride + j)
	re, im := unsafe.Add(unsafe.Pointer(unsafe.SliceData(m.Data)), bytes), unsafe.Add(unsafe.Pointer(m.imag), bytes)
	return Mat{Rows: rows, Cols: cols, Stride: m.Stride, Data: unsafe.Slice((*float64)(re), 0), imag: (*float64)(im)}
}

// Plane views the real part of m for p = 0, and the imaginary part for p = 1.
func (m Mat) Plane(p int) Mat {
	m.mustHold(Field(p))
	switch {
	case m.Empty():
		return Mat{Rows: m.Rows, Cols: m.Cols, Stride: m.Cols}
	case p == 0:
		return m.re().mat(m.Rows, m.Cols)
	}
	return m.im().mat(m.Rows, m.Cols)
}

// Real views the real part of m, which is all of a real matrix.
func (m Mat) Real() Mat {
	if m.imag == nil {
		return m
	}
	return m.Plane(0)
}

// Imag views the imaginary part of m, which must be complex.
func (m Mat) Imag() Mat { return m.Plane(1) }

// View applies to each plane of m a function that makes a view of a real matrix, and
// joins the results. It serves views that Slice cannot make, such as every other row.
func (m Mat) View(of func(plane Mat) Mat) Mat {
	if m.imag == nil {
		return of(m)
	}
	return FromPlanes(of(m.Real()), of(m.Imag()))
}

// inPlanes applies to dst and src a map that is linear over the reals. A real src
// leaves zeros in the imaginary plane of dst.
func inPlanes(dst, src Mat, apply func(dst, src Mat)) {
	dst.mustHold(src.field())
	apply(dst.Real(), src.Real())
	if src.imag != nil {
		apply(dst.Imag(), src.Imag())
	} else if dst.imag != nil {
		dst.Imag().Zero()
	}
}

// AtC returns entry (i, j) in either field.
func (m Mat) AtC(i, j int) complex128 {
	at := i*m.Stride + j
	if m.imag == nil {
		return complex(m.Data[at], 0)
	}
	return complex(m.re().data[at], m.im().data[at])
}

// SetC sets entry (i, j) in either field.
func (m Mat) SetC(i, j int, v complex128) {
	m.mustHold(FieldOfNumber(v))
	at := i*m.Stride + j
	if m.re().data[at] = real(v); m.imag != nil {
		m.im().data[at] = imag(v)
	}
}
