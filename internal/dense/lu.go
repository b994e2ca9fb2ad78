package dense

import "math"

// LU is the factorisation of a square matrix with row pivoting.
type LU struct {
	factors Mat
	swaps   []int // step i exchanged rows i and swaps[i]
}

// FactorLU factorises a. A singular matrix has the sign 0 in LogDet.
func FactorLU(a Mat) *LU {
	a.mustBe(a.Rows, a.Rows)
	lu := &LU{a.Clone(), make([]int, a.Rows)}
	lu.factor(0, a.Rows)
	return lu
}

// factor eliminates below the diagonal in columns lo to hi−1.
func (lu *LU) factor(lo, hi int) {
	a := lu.factors
	if hi-lo <= 8 {
		for j := lo; j < hi; j++ {
			lu.eliminate(j, hi)
		}
		return
	}
	mid := lo + halve(hi-lo)
	lu.factor(lo, mid)
	side := a.Slice(lo, mid, mid, hi)
	done := triangle{a.view(false).from(lo, lo), true, ones}
	done.solve(&side)
	Gemm(false, false, -1, a.Slice(mid, a.Rows, lo, mid), side, 1, a.Slice(mid, a.Rows, mid, hi))
	lu.factor(mid, hi)
}

// eliminate clears column j and updates the columns up to hi.
func (lu *LU) eliminate(j, hi int) {
	a := lu.factors
	best, size := j, 0.0
	for i := j; i < a.Rows; i++ {
		if v := math.Abs(a.Data[i*a.Stride+j]); v > size {
			best, size = i, v
		}
	}
	lu.swaps[j] = best
	a.swapRows(j, best)
	pivot := a.Row(j)[j:hi]
	for i := j + 1; i < a.Rows && size > 0; i++ {
		row := a.Data[i*a.Stride+j:][:len(pivot)]
		factor := row[0] / pivot[0]
		for c, v := range pivot {
			row[c] -= factor * v
		}
		row[0] = factor
	}
}

func (m Mat) swapRows(i, j int) {
	if i == j {
		return
	}
	x, y := m.Row(i), m.Row(j)
	for c := range x {
		x[c], y[c] = y[c], x[c]
	}
}

// Solve replaces b by a⁻¹·b, or by a⁻ᵀ·b.
func (lu *LU) Solve(b Mat, transpose bool) {
	b.mustBe(lu.factors.Rows, b.Cols)
	for i := 0; i < b.Rows && !transpose; i++ {
		b.swapRows(i, lu.swaps[i])
	}
	lower, upper := triangle{lu.factors.view(transpose), true, ones}, triangle{lu.factors.view(transpose), false, stored}
	if transpose {
		lower.diagonal, upper.diagonal = stored, ones
	}
	lower.solve(&b)
	upper.solve(&b)
	for i := b.Rows - 1; i >= 0 && transpose; i-- {
		b.swapRows(i, lu.swaps[i])
	}
}

// LogDet returns log|det a| and the sign of det a, which is 0 if a is singular.
func (lu *LU) LogDet() (logAbs, sign float64) {
	sign = 1
	for i, other := range lu.swaps {
		pivot := lu.factors.At(i, i)
		if pivot == 0 {
			return math.Inf(-1), 0
		}
		if (pivot < 0) != (other != i) {
			sign = -sign
		}
		logAbs += math.Log(math.Abs(pivot))
	}
	return logAbs, sign
}
