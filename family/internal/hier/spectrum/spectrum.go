// Package spectrum finds the leading directions of a small matrix, for truncating it.
package spectrum

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// Spectrum is an orthonormal basis for the leading part of a matrix's range,
// the strongest directions first, with what each rank would leave out.
type Spectrum struct {
	Vectors dense.Mat
	Tails   []float64 // Tails[r] is the squared norm outside the first r vectors
}

// Gain returns the squared norm that vector r captures.
func (s Spectrum) Gain(r int) float64 { return s.Tails[r] - s.Tails[r+1] }

// Within returns the least rank that leaves out no more than the given squared
// norm, or else all the vectors.
func (s Spectrum) Within(loss float64) int {
	rank := s.Vectors.Cols
	for rank > 0 && s.Tails[rank-1] <= loss {
		rank--
	}
	return rank
}

// Exact returns the spectrum of a by its SVD.
func Exact(a dense.Mat) Spectrum {
	u, values := dense.LeftSingular(a)
	tails := make([]float64, len(values)+1)
	for r, v := range slices.Backward(values) {
		tails[r] = tails[r+1] + v*v
	}
	return Spectrum{u, tails}
}

// Quick returns at most limit vectors of a spectrum of a, which it
// destroys, and none that capture much less than floor. It is Stewart's QLP: a
// pivoted factorisation a ≈ L·Q and then the QR of L, which tracks the SVD
// closely at a fraction of its cost. The result lies in w.
func Quick(w *arena.Scratch, a dense.Mat, limit int, floor float64) Spectrum {
	pivot := pivotRows
	if min(a.Rows, limit) >= blockedRank {
		pivot = pivotRowsBlocked
	}
	lt, rest := pivot(w, a, limit, floor)
	q, r, _ := w.QR(w.T(lt), lt.Rows)
	tails := w.Mat(1, q.Cols+1).Data
	tails[q.Cols] = rest
	rowSquares(tails[:q.Cols], r)
	for i := q.Cols - 1; i >= 0; i-- {
		tails[i] += tails[i+1]
	}
	return Spectrum{q, tails}
}

// pivotRows runs Gram–Schmidt on the rows of a, the longest first, and returns
// Lᴴ and the squared norm of what is left in a.
func pivotRows(w *arena.Scratch, a dense.Mat, limit int, floor float64) (lt dense.Mat, rest float64) {
	lt = w.MatIn(a.Field(), min(limit, a.Rows, a.Cols), a.Rows)
	squares, q := w.Mat(1, a.Rows).Data, w.MatIn(a.Field(), 1, a.Cols)
	trusted := math.Inf(1) // below this, the running squares have lost too many digits
	for k := 0; ; k++ {
		if rest < trusted {
			rest = rowSquares(squares, a)
			trusted = 1e-9 * rest
		}
		if k == lt.Rows || rest <= floor {
			return lt.RowRange(0, k), rest
		}
		p, l := largest(squares), lt.RowRange(k, k+1)
		q.CopyFrom(a.RowRange(p, p+1))
		unit := 1 / math.Sqrt(rowSquares(make([]float64, 1), q))
		dense.Gemm(false, true, unit, q, a, 0, l)
		dense.Gemm(true, false, -unit, l, q, 1, a)
		rest = takeSquares(squares, l)
	}
}

// takeSquares subtracts the squared moduli of the entries of a row from squares, and returns their new sum.
func takeSquares(squares []float64, row dense.Mat) (sum float64) {
	for p := range row.Field().Planes() {
		sum = 0
		for i, v := range row.Plane(p).Row(0) {
			squares[i] -= v * v
			sum += squares[i]
		}
	}
	return sum
}

// blockedRank is the least rank for which pivotRowsBlocked is the quicker.
const blockedRank = 48

// pivotRowsBlocked is pivotRows in products of matrices. The pivoted Cholesky factor of
// a·aᴴ is the same L, but with half the digits, so it is taken only while the rows keep
// 10⁻⁴ of their norm. They are then updated, and the rest follows in the same way.
func pivotRowsBlocked(w *arena.Scratch, a dense.Mat, limit int, floor float64) (lt dense.Mat, rest float64) {
	lt = w.MatIn(a.Field(), min(limit, a.Rows, a.Cols), a.Rows)
	squares, gram := w.Mat(1, a.Rows).Data, w.MatIn(a.Field(), a.Rows, a.Rows)
	for k := 0; ; {
		if rest = rowSquares(squares, a); k == lt.Rows || !(rest > floor) {
			return lt.RowRange(0, k), rest
		}
		dense.Gemm(false, true, 1, a, a, 0, gram)
		first, trusted := k, max(floor, 1e-8*rest)
		var pivots []int
		for ; k < lt.Rows && rest > trusted; k++ {
			p, l := largest(squares), lt.RowRange(k, k+1)
			l.CopyFrom(gram.RowRange(p, p+1))
			for j := first; j < k; j++ {
				l.AddScaledC(-cmplx.Conj(lt.AtC(j, p)), lt.RowRange(j, j+1))
			}
			l.Scale(1 / math.Sqrt(real(l.AtC(0, p))))
			pivots, rest = append(pivots, p), takeSquares(squares, l)
		}
		stage, r, q := lt.RowRange(first, k), w.MatIn(a.Field(), k-first, k-first), w.MatIn(a.Field(), k-first, a.Cols)
		for p := range a.Field().Planes() {
			for j := range stage.Rows {
				dense.Gather(r.Plane(p).Row(j), stage.Plane(p).Row(j), pivots)
			}
		}
		dense.GatherRows(q, a, pivots)
		dense.SolveTriangular(r, q, true)
		dense.Gemm(true, false, -1, stage, q, 1, a)
	}
}

func rowSquares(squares []float64, a dense.Mat) (sum float64) {
	clear(squares)
	for p := range a.Field().Planes() {
		plane := a.Plane(p)
		sum = 0
		for i := range squares {
			squares[i] += dense.Dot(plane.Row(i), plane.Row(i))
			sum += squares[i]
		}
	}
	return sum
}

// largest returns the index of the largest value.
func largest(values []float64) (index int) {
	most := values[0]
	for i, v := range values {
		if v > most {
			index, most = i, v
		}
	}
	return index
}
