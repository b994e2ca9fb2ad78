package dense

import (
	"math"
	"math/cmplx"
)

// LU is the factorisation of a square matrix with row pivoting.
type LU struct {
	factors Mat
	swaps   []int // step i exchanged rows i and swaps[i]
}

// FactorLU factorises a. A singular matrix has the sign 0 in LogDet.
func FactorLU(a Mat) *LU {
	a.mustBe(a.Rows, a.Rows)
	lu := &LU{a.Clone(), make([]int, a.Rows)}
	Eliminate(lu.factors, func(j int) bool {
		lu.swaps[j] = lu.factors.largestBelow(j)
		lu.factors.swapRows(j, lu.swaps[j])
		return true
	})
	return lu
}

// Eliminate is Gaussian elimination of a matrix that is not wide, which it replaces by the
// multipliers L below the diagonal and by U. Before step j it calls pivot, which may exchange
// row j with a later one, and ends it all by returning false. A zero pivot is passed over.
func Eliminate(a Mat, pivot func(j int) bool) bool { return a.eliminate(0, a.Cols, pivot) }

// eliminate takes the steps lo to hi−1, and updates those columns alone.
func (m *Mat) eliminate(lo, hi int, pivot func(j int) bool) bool {
	if hi-lo > 8 {
		mid := lo + halve(hi-lo)
		if !m.eliminate(lo, mid, pivot) {
			return false
		}
		ApplyElimination(m.Slice(lo, m.Rows, lo, mid), m.Slice(lo, m.Rows, mid, hi))
		return m.eliminate(mid, hi, pivot)
	}
	for j := lo; j < hi; j++ {
		switch {
		case !pivot(j):
			return false
		case m.imag == nil && m.from(j, j).data[0] != 0:
			eliminateReal(m.from(j, j), m.Rows-j, hi-j)
		case m.imag != nil && m.AtC(j, j) != 0:
			eliminateComplex(new(planar).set(m, j, j), m.Rows-j, hi-j)
		}
	}
	return true
}

// ApplyElimination repeats on b the row operations, exchanges apart, with which [Eliminate] left factors.
func ApplyElimination(factors, b Mat) {
	w := factors.Cols
	square, top := factors.RowRange(0, w), b.RowRange(0, w)
	solveHalf(&square, true, ones, false, &top)
	Gemm(false, false, -1, factors.RowRange(w, factors.Rows), top, 1, b.RowRange(w, b.Rows))
}

// PartialPivot returns the row that has the largest |re| + |im| in column j, from the diagonal down.
func (m Mat) PartialPivot(j int) int { return m.largestBelow(j) }

func (m *Mat) largestBelow(j int) (row int) {
	re, im, row, size := m.re().data, m.im().data, j, 0.0
	for i, at := j, j*m.Stride+j; i < m.Rows; i, at = i+1, at+m.Stride {
		v := math.Abs(re[at])
		if at < len(im) {
			v += math.Abs(im[at])
		}
		if v > size {
			row, size = i, v
		}
	}
	return row
}

// eliminateReal is a step of Gaussian elimination on an m×n matrix. It leaves the multipliers in the first column.
func eliminateReal(a corner, m, n int) {
	pivot := a.row(0, n)
	for i := 1; i < m; i++ {
		row := a.row(i, len(pivot))
		factor := row[0] / pivot[0]
		for c, v := range pivot {
			row[c] -= factor * v
		}
		row[0] = factor
	}
}

func eliminateComplex(a *planar, m, n int) {
	pivotRe, pivotIm := a.re.row(0, n), a.im.row(0, n)
	// The reciprocal of a tiny pivot would overflow, so both sides of the quotient are scaled up.
	unit := 1.0
	if modulus(pivotRe[0], pivotIm[0]) < 0x1p-900 {
		unit = 0x1p200
	}
	inverse := 1 / complex(unit*pivotRe[0], unit*pivotIm[0])
	for i := 1; i < m; i++ {
		re, im := a.re.row(i, n), a.im.row(i, n)
		factor := complex(unit*re[0], unit*im[0]) * inverse
		for c := 1; c < len(re); c++ {
			v := factor * complex(pivotRe[c], pivotIm[c])
			re[c], im[c] = re[c]-real(v), im[c]-imag(v)
		}
		re[0], im[0] = real(factor), imag(factor)
	}
}

// SwapRows exchanges rows i and j.
func (m Mat) SwapRows(i, j int) { m.swapRows(i, j) }

func (m *Mat) swapRows(i, j int) {
	if i == j || m.Cols == 0 {
		return
	}
	if m.re().swapRows(i, j, m.Cols); m.imag != nil {
		m.im().swapRows(i, j, m.Cols)
	}
}

func (c corner) swapRows(i, j, n int) {
	x, y := c.row(i, n), c.row(j, n)
	for k := range x {
		x[k], y[k] = y[k], x[k]
	}
}

// Solve replaces b by a⁻¹·b, or by a⁻ᴴ·b.
func (lu *LU) Solve(b Mat, transpose bool) {
	b.mustBe(lu.factors.Rows, b.Cols)
	for i := 0; i < b.Rows && !transpose; i++ {
		b.swapRows(i, lu.swaps[i])
	}
	first, second := ones, stored
	if transpose {
		first, second = stored, ones
	}
	solveHalf(&lu.factors, true, first, transpose, &b)
	solveHalf(&lu.factors, false, second, transpose, &b)
	for i := b.Rows - 1; i >= 0 && transpose; i-- {
		b.swapRows(i, lu.swaps[i])
	}
}

// LogDet returns log|det a| and the sign of det a for a real a. The sign is 0 if a is singular.
func (lu *LU) LogDet() (logAbs, sign float64) {
	lu.factors.mustBeReal()
	logAbs, phase := lu.LogDetC()
	return logAbs, real(phase)
}

// LogDetC returns log|det a| and the phase det a/|det a|, which is 0 if a is singular.
func (lu *LU) LogDetC() (logAbs float64, phase complex128) {
	logAbs, phase = LogProduct(lu.factors.Diagonal())
	for i, other := range lu.swaps {
		if other != i && phase != 0 {
			phase = -phase
		}
	}
	return logAbs, phase
}

// LogProduct returns the logarithm of the modulus of the product of all entries, and its
// phase, which is 0 if the product is. With [Mat.Diagonal] it gives a triangle's determinant.
func LogProduct(m Mat) (logAbs float64, phase complex128) {
	phase = 1
	for i := range m.Rows {
		for j := range m.Cols {
			v := m.AtC(i, j)
			size := math.Abs(real(v))
			if m.imag != nil {
				size = modulus(size, imag(v))
			}
			if size == 0 {
				return math.Inf(-1), 0
			}
			logAbs += math.Log(size)
			if imag(v) != 0 {
				phase *= complex(real(v)/size, imag(v)/size)
			} else if real(v) < 0 {
				phase = -phase
			}
		}
	}
	return logAbs, unitPhase(phase)
}

// unitPhase removes the rounding errors that a product of phases has gathered in its modulus.
func unitPhase(z complex128) complex128 {
	size := cmplx.Abs(z)
	return complex(real(z)/size, imag(z)/size+0) // +0 makes the argument of −1 be π
}
