package dense

import (
	"math"

	"github.com/matprobe/matprobe/internal/parallel"
)

// Inner returns the sum of the entrywise product of a and b.
func Inner(a, b Mat) float64 {
	b.mustBe(a.Rows, a.Cols)
	if a.large() {
		return innerInChunks(a, b)
	}
	rows, cols := runs(&a, &b)
	if rows == 0 || cols == 0 {
		return 0
	}
	return inner(rows, cols, a.from(0, 0), b.from(0, 0))
}

func innerInChunks(a, b Mat) float64 {
	return sumOverRows(a.Rows, a.rowGrain(), 1, 1, func(part Mat, lo, hi int) {
		x, y := a.RowRange(lo, hi), b.RowRange(lo, hi)
		rows, cols := runs(&x, &y)
		part.Data[0] = inner(rows, cols, x.from(0, 0), y.from(0, 0))
	}).Data[0]
}

// AddMoments takes the samples x[i,j]·y[i,j] into means[i] and into squares[i],
// the sum of squares about that mean, given how many earlier samples they hold.
// It sums deviations from the old mean, so that a large mean does not cancel
// the digits of a small spread.
func AddMoments(means, squares []float64, earlier int, x, y Mat) {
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

// SumSquares returns the sum of the squared entries, which may overflow or underflow.
func (m Mat) SumSquares() float64 { return Inner(m, m) }

// ColSumSquares returns the sum of the squares in each column.
func (m Mat) ColSumSquares() []float64 {
	if m.Empty() {
		return make([]float64, m.Cols)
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

// AddColDots adds to sums[j] c times the inner product of the columns j of a and
// b, on one thread. It serves many small problems at once, one in each column.
func AddColDots(sums []float64, c float64, a, b Mat) {
	a.mustBe(b.Rows, len(sums))
	if b.mustBe(a.Rows, len(sums)); a.Rows > 0 && a.Cols > 0 {
		columnDots(a.Rows, c, corner{a.Data, a.Stride}, corner{b.Data, b.Stride}, sums)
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
	sum, room := New(rows, cols), borrow((count-1)*size)
	defer giveBack(room)
	part := func(i int) Mat { return Wrap(rows, cols, (*room)[(i-1)*size:]) }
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
	for i := range m.Rows {
		for _, v := range m.Row(i) {
			v *= 1 / unit
			sum += v * v
		}
	}
	return unit * math.Sqrt(sum)
}

// safeSquare reports whether a sum of squares is far from both ends of the range of float64.
func safeSquare(sum float64) bool { return 0x1p-400 < sum && sum < 0x1p400 }

// unit returns a power of two near the largest entry of m, whose reciprocal is in range.
func (m Mat) unit() float64 {
	var largest float64
	for i := range m.Rows {
		for _, v := range m.Row(i) {
			if v = math.Abs(v); v > largest {
				largest = v
			}
		}
	}
	_, exp := math.Frexp(largest)
	return math.Ldexp(1, max(-1022, min(exp, 1022)))
}

// normalize divides m by a power of two, if its squares are not safe otherwise, and returns that power.
func (m Mat) normalize() (unit float64) {
	if safeSquare(m.SumSquares()) {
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
	for i := range m.Rows {
		for _, v := range m.Row(i) {
			if math.IsNaN(v) || math.IsInf(v, 0) {
				return false
			}
		}
	}
	return true
}
