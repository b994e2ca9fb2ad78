package dense

import (
	"math"

	"github.com/matprobe/matprobe/internal/parallel"
)

// Inner returns the sum of the entrywise product of the real a and b.
func Inner(a, b Mat) float64 {
	a.mustBeReal()
	b.mustBeReal()
	return realInner(&a, &b)
}

// RealInner returns the real part of InnerC, in half the time.
func RealInner(a, b Mat) float64 { return realInner(&a, &b) }

// InnerC returns tr(aᴴ·b), the sum of the entrywise product of conj(a) and b.
func InnerC(a, b Mat) complex128 {
	var im float64
	if b.imag != nil {
		im += Inner(a.Real(), b.Imag())
	}
	if a.imag != nil {
		im -= Inner(a.Imag(), b.Real())
	}
	return complex(realInner(&a, &b), im)
}

func realInner(a, b *Mat) float64 {
	b.mustBe(a.Rows, a.Cols)
	switch rows, cols := runs(a, b); {
	case rows == 0 || cols == 0:
		return 0
	case a.large():
		return innerInChunks(*a, *b)
	case a.imag == nil && b.imag == nil:
		return inner(rows, cols, a.from(0, 0), b.from(0, 0))
	}
	return innerOfPlanes(a, b)
}

func innerOfPlanes(a, b *Mat) float64 {
	rows, cols := runs(a, b)
	sum := inner(rows, cols, a.re(), b.re())
	if a.imag != nil && b.imag != nil {
		sum += inner(rows, cols, a.im(), b.im())
	}
	return sum
}

func innerInChunks(a, b Mat) float64 {
	return sumOverRows(a.Rows, a.rowGrain(), 1, 1, func(part Mat, lo, hi int) {
		x, y := a.RowRange(lo, hi), b.RowRange(lo, hi)
		part.Data[0] = innerOfPlanes(&x, &y)
	}).Data[0]
}

// AddMoments takes the real samples x[i,j]·y[i,j] into means[i] and into squares[i],
// the sum of squares about that mean, given how many earlier samples they hold.
// It sums deviations from the old mean, so that a large mean does not cancel
// the digits of a small spread.
func AddMoments(means, squares []float64, earlier int, x, y Mat) {
	x.mustBeReal()
	y.mustBeReal()
	mustMatch(means, squares)
	x.mustBe(len(means), y.Cols)
	y.mustBe(len(means), x.Cols)
	if x.Empty() {
		return
	}
	parallel.Range(x.Rows, x.rowGrain(), func(lo, hi int) {
		for i := lo; i < hi && earlier == 0; i++ {
			means[i], squares[i] = x.At(i, 0)*y.At(i, 0), 0
		}
		moments(x.Cols, x.from(lo, 0), y.from(lo, 0), 1/float64(earlier+x.Cols), means[lo:hi], squares[lo:hi])
	})
}

// SumSquares returns the sum of the squared moduli, which may overflow or underflow.
func (m Mat) SumSquares() float64 { return realInner(&m, &m) }

// ColSumSquares returns the sum of the squared moduli in each column.
func (m Mat) ColSumSquares() []float64 {
	if m.Empty() {
		return make([]float64, m.Cols)
	}
	if m.imag != nil {
		sums := m.Real().ColSumSquares()
		Axpy(1, m.Imag().ColSumSquares(), sums)
		return sums
	}
	if joined, rest := m.folded(); !joined.Empty() {
		sums := rest.ColSumSquares()
		for j, sum := range joined.ColSumSquares() {
			sums[j%m.Cols] += sum
		}
		return sums
	}
	return sumOverRows(m.Rows, m.rowGrain(), 1, m.Cols, func(part Mat, lo, hi int) {
		const rowsAtOnce = 64 // so that a wide matrix is still read in order
		for i := lo; i < hi; i += rowsAtOnce {
			columnDots(min(hi-i, rowsAtOnce), 1, m.from(i, 0), m.from(i, 0), part.Data)
		}
	}).Data
}

// AddColDots adds to sums[j] c times the inner product of the columns j of the real
// a and b, on one thread. It serves many small problems at once, one in each column.
func AddColDots(sums []float64, c float64, a, b Mat) {
	a.mustBeReal()
	b.mustBeReal()
	a.mustBe(b.Rows, len(sums))
	if b.mustBe(a.Rows, len(sums)); a.Rows > 0 && a.Cols > 0 {
		columnDots(a.Rows, c, corner{a.Data, a.Stride}, corner{b.Data, b.Stride}, sums)
	}
}

// AddColInners is AddColDots for any fields: it adds c·aⱼᴴ·bⱼ to entry j of the row sums.
func AddColInners(sums Mat, c float64, a, b Mat) {
	sums.mustBe(1, a.Cols)
	sums.mustHold(a.field() | b.field())
	for p := range a.field().Planes() {
		for q := range b.field().Planes() {
			sign := 1.0
			if p > q {
				sign = -1
			}
			AddColDots(sums.Plane(p^q).Row(0), sign*c, a.Plane(p), b.Plane(q))
		}
	}
}

// ColNorms returns the length of each column, even where its square is out of range.
func (m Mat) ColNorms() []float64 {
	norms := m.ColSumSquares()
	for j, sum := range norms {
		if norms[j] = math.Sqrt(sum); !safeSquare(sum) {
			norms[j] = m.ColRange(j, j+1).Norm()
		}
	}
	return norms
}

// sumOverRows splits [0, n) by its size alone, has add accumulate each piece
// into a zero rows×cols matrix, and returns the sum of those matrices.
func sumOverRows(n, grain, rows, cols int, add func(part Mat, lo, hi int)) Mat {
	const maxPieces = 32
	pieces := min(maxPieces, max(1, n/grain&^1)) // an odd number leaves one of two threads idle
	grain = roundUp((n+pieces-1)/pieces, 8)
	// All parts but the first are borrowed, since fresh memory would cost page faults.
	count, size := (n+grain-1)/grain, roundUp(rows*cols, 8)
	sum, room := New(rows, cols), Borrow((count-1)*size)
	defer room.Release()
	part := func(i int) Mat { return Wrap(rows, cols, room.Data[(i-1)*size:]) }
	parallel.Range(n, grain, func(lo, hi int) {
		own := sum
		if lo > 0 {
			own = part(lo / grain)
		}
		own.Zero()
		add(own, lo, hi)
	})
	for i := 1; i < count; i++ {
		sum.AddScaled(1, part(i))
	}
	return sum
}

// Norm returns the Frobenius norm, even where its square is out of range.
func (m Mat) Norm() float64 {
	sum := m.SumSquares()
	if safeSquare(sum) {
		return math.Sqrt(sum)
	}
	unit := m.unit()
	sum = 0
	for v := range m.numbers {
		v *= 1 / unit
		sum += v * v
	}
	return unit * math.Sqrt(sum)
}

// numbers yields the real and imaginary parts of all entries.
func (m Mat) numbers(yield func(float64) bool) {
	for p := range m.field().Planes() {
		plane := m.Plane(p)
		for i := range m.Rows {
			for _, v := range plane.Row(i) {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// safeSquare reports whether a sum of squares is far from both ends of the range of float64.
func safeSquare(sum float64) bool { return 0x1p-400 < sum && sum < 0x1p400 }

// unit returns a power of two near the largest entry of m, whose reciprocal is in range.
func (m Mat) unit() float64 {
	var largest float64
	for v := range m.numbers {
		if v = math.Abs(v); v > largest {
			largest = v
		}
	}
	_, exp := math.Frexp(largest)
	return math.Ldexp(1, max(-1022, min(exp, 1022)))
}

// normalize divides m by a power of two, if its squares are not safe otherwise, and returns that power.
func (m *Mat) normalize() (unit float64) {
	if safeSquare(realInner(m, m)) {
		return 1
	}
	unit = m.unit()
	m.Scale(1 / unit)
	return unit
}

// Finite reports whether m is free of NaNs and infinities.
func (m Mat) Finite() bool {
	if m.SumSquares() <= math.MaxFloat64 {
		return true
	}
	for v := range m.numbers {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return false
		}
	}
	return true
}
