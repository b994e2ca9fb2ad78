package dense

func rowOf(x []float64) Mat { return Mat{Rows: 1, Cols: len(x), Stride: len(x), Data: x} }

// Column views x as a real matrix of one column, whose passes threads share.
func Column(x []float64) Mat { return Mat{Rows: len(x), Cols: 1, Stride: 1, Data: x} }

func mustMatch(x, y []float64) {
	if len(x) != len(y) {
		panic(shapeError{1, len(y), 1, len(x)})
	}
}

// short is the length below which a plain loop is quicker than calling a kernel.
const short = 8

// Dot returns the inner product of x and y, which have one length.
func Dot(x, y []float64) (sum float64) {
	if mustMatch(x, y); len(x) >= short {
		return inner(1, len(x), corner{data: x}, corner{data: y})
	}
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

// Axpy adds c·x to y, which has the length of x.
func Axpy(c float64, x, y []float64) {
	if mustMatch(x, y); len(x) >= short {
		update(add, 1, len(x), c, corner{data: x}, corner{data: y})
		return
	}
	for i, v := range x {
		y[i] += c * v
	}
}

// Copy returns a copy of x. Threads share the page faults of a long one.
func Copy(x []float64) []float64 { return Column(x).Clone().Data }

// Norm2 returns the Euclidean norm of x, even where its square is out of range.
func Norm2(x []float64) float64 { return rowOf(x).Norm() }

func scale(c float64, x []float64) {
	if len(x) >= short {
		update(assign, 1, len(x), c, corner{data: x}, corner{data: x})
		return
	}
	for i := range x {
		x[i] *= c
	}
}

// vector is a contiguous vector of either field. A real one has a nil im. Two
// vectors in one operation have the same field.
type vector struct{ re, im []float64 }

// line views n entries of m from (i, j) on.
func (m *Mat) line(i, j, n int) vector {
	if m.imag == nil {
		return vector{re: m.Data[i*m.Stride+j:][:n]}
	}
	return vector{m.re().from(i, j).data[:n], m.im().from(i, j).data[:n]}
}

func (x *vector) at(k int) complex128 {
	if x.im == nil {
		return complex(x.re[k], 0)
	}
	return complex(x.re[k], x.im[k])
}

// set copies y, or its conjugate, into x.
func (x *vector) set(op Op, y *vector) {
	if copy(x.re, y.re); x.im != nil {
		copy(x.im, y.im)
		x.apply(op)
	}
}

// apply conjugates x if op does.
func (x *vector) apply(op Op) {
	if x.im != nil && op&Conjugated != 0 {
		scale(-1, x.im)
	}
}

// readCol copies n entries of m, from (i, j) down, into x.
func (x *vector) readCol(n int, m *Mat, i, j int) {
	if m.re().from(i, j).readCol(x.re[:n]); x.im != nil {
		m.im().from(i, j).readCol(x.im[:n])
	}
}

// dot returns xᴴ·y.
func (x *vector) dot(y *vector) complex128 {
	if x.im == nil {
		return complex(Dot(x.re, y.re), 0)
	}
	return complex(Dot(x.re, y.re)+Dot(x.im, y.im), Dot(x.re, y.im)-Dot(x.im, y.re))
}

// addScaled adds c·y to x.
func (x *vector) addScaled(c complex128, y *vector) {
	if Axpy(real(c), y.re, x.re); x.im != nil {
		Axpy(real(c), y.im, x.im)
		Axpy(-imag(c), y.im, x.re)
		Axpy(imag(c), y.re, x.im)
	}
}

// scale multiplies the complex x by c.
func (x *vector) scale(c complex128) {
	if len(x.re) > 0 {
		z := planar{corner{data: x.re}, corner{data: x.im}}
		timesNumber(ComplexProduct{}, 1, len(x.re), &z, &z, c)
	}
}
