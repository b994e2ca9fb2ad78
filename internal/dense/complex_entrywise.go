package dense

import "github.com/matprobe/matprobe/internal/parallel"

// Conjugate replaces m by its complex conjugate.
func (m Mat) Conjugate() { m.conjugate() }

func (m *Mat) conjugate() {
	switch rows, cols := runs(m, m); {
	case m.imag == nil || m.Empty():
	case m.large():
		m.Imag().Scale(-1)
	default:
		update(assign, rows, cols, -1, m.im(), m.im())
	}
}

// ScaleC multiplies m by c.
func (m Mat) ScaleC(c complex128) {
	if imag(c) == 0 {
		m.combine(assign, real(c), &m)
	} else {
		ComplexProduct{}.withNumber(&m, &m, c)
	}
}

// AddScaledC adds c·b to m.
func (m Mat) AddScaledC(c complex128, b Mat) {
	switch {
	case imag(c) == 0:
		m.combine(add, real(c), &b)
	case b.imag == nil:
		m.Imag().AddScaled(imag(c), b)
		m.Real().AddScaled(real(c), b)
	default:
		ComplexProduct{Add: true}.withNumber(&m, &b, c)
	}
}

// ScaleColsBy multiplies column j by entry j of d, which is a row or a column of either field.
func (m Mat) ScaleColsBy(d Mat) {
	if d.Rows != 1 {
		d = d.As(PlainTransposed)
	}
	d.mustBe(1, m.Cols)
	d.Rows, d.Stride = m.Rows, 0
	m.combine(multiply, 1, &d)
}

// ScaleRowsBy multiplies row i by entry i of d, which is a row or a column of either field.
func (m Mat) ScaleRowsBy(d Mat) {
	if d.Rows == 1 {
		d = d.Reshape(d.Cols, 1)
	}
	switch d.mustBe(m.Rows, 1); {
	case m.Cols == 1:
		m.combine(multiply, 1, &d)
	case d.imag == nil && d.Stride == 1:
		m.ScaleRows(d.Data[:d.Rows])
	case d.imag == nil:
		m.ScaleRows(d.Col(0))
	default:
		ComplexProduct{}.apply(true, &m, &m, &d)
	}
}

// ComplexProduct is a way to multiply complex matrices entry by entry.
type ComplexProduct struct {
	Conjugate bool // take a·conj(b) for a·b
	Add       bool // add the products to dst
}

// Into stores the products of a and b in dst, which may be either of them. All three are complex.
func (p ComplexProduct) Into(dst, a, b Mat) {
	b.mustBe(dst.Rows, dst.Cols)
	p.apply(false, &dst, &a, &b)
}

// withNumber is Into for a b whose entries are all c.
func (p ComplexProduct) withNumber(dst, a *Mat, c complex128) {
	a.mustBe(dst.Rows, dst.Cols)
	switch dst.mustHold(Complex); {
	case dst.large():
		p.inChunks(true, *dst, *a, Constant(dst.Rows, c))
	case !dst.Empty():
		rows, cols := runs(dst, a)
		timesNumber(p, rows, cols, dst.planar(), a.planar(), c)
	}
}

func timesNumber(p ComplexProduct, m, n int, dst, a *planar, c complex128) {
	parts := [2]float64{real(c), imag(c)}
	complexProducts(p, true, m, n, dst, a, &planar{corner{data: parts[:1]}, corner{data: parts[1:]}})
}

// apply is Into. With broadcast, b is a column that stands for all of its columns.
func (p ComplexProduct) apply(broadcast bool, dst, a, b *Mat) {
	a.mustBe(dst.Rows, dst.Cols)
	switch {
	case dst.imag == nil || a.imag == nil || b.imag == nil:
		panic(errNotComplex)
	case dst.large():
		p.inChunks(broadcast, *dst, *a, *b)
	case !dst.Empty():
		rows, cols := dst.Rows, dst.Cols
		if !broadcast && b.Stride == cols {
			rows, cols = runs(dst, a)
		}
		complexProducts(p, broadcast, rows, cols, dst.planar(), a.planar(), b.planar())
	}
}

func (p ComplexProduct) inChunks(broadcast bool, dst, a, b Mat) {
	parallel.Range(dst.Rows, dst.rowGrain(), func(lo, hi int) {
		to, x, y := dst.RowRange(lo, hi), a.RowRange(lo, hi), b.RowRange(lo, hi)
		p.apply(broadcast, &to, &x, &y)
	})
}
