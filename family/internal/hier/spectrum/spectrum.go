// Package spectrum finds the leading directions of a small matrix, for truncating it.
package spectrum

import (
	"math"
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
	for i := q.Cols - 1; i >= 0; i-- {
		tails[i] = tails[i+1] + dense.Dot(r.Row(i), r.Row(i))
	}
	return Spectrum{q, tails}
}

// pivotRows runs Gram–Schmidt on the rows of a, the longest first, and returns
// Lᵀ and the squared norm of what is left in a.
func pivotRows(w *arena.Scratch, a dense.Mat, limit int, floor float64) (lt dense.Mat, rest float64) {
	lt = w.Mat(min(limit, a.Rows, a.Cols), a.Rows)
	squares, q := w.Mat(1, a.Rows).Data, w.Mat(1, a.Cols)
	trusted := math.Inf(1) // below this, the running squares have lost too many digits
	for k := 0; ; k++ {
		if rest < trusted {
			rest = rowSquares(squares, a)
			trusted = 1e-9 * rest
		}
		if k == lt.Rows || rest <= floor {
			return lt.RowRange(0, k), rest
		}
		copy(q.Data, a.Row(largest(squares)))
		l, unit := dense.Wrap(1, a.Rows, lt.Row(k)), 1/math.Sqrt(dense.Dot(q.Data, q.Data))
		dense.Gemm(false, true, unit, q, a, 0, l)
		dense.Gemm(true, false, -unit, l, q, 1, a)
		rest = 0
		for i, v := range l.Data {
			squares[i] -= v * v
			rest += squares[i]
		}
	}
}

// blockedRank is the least rank for which pivotRowsBlocked is the quicker.
const blockedRank = 48

// pivotRowsBlocked is pivotRows in products of matrices. The pivoted Cholesky factor of
// a·aᵀ is the same L, but with half the digits, so it is taken only while the rows keep
// 10⁻⁴ of their norm. They are then updated, and the rest follows in the same way.
func pivotRowsBlocked(w *arena.Scratch, a dense.Mat, limit int, floor float64) (lt dense.Mat, rest float64) {
	lt = w.Mat(min(limit, a.Rows, a.Cols), a.Rows)
	squares, gram := w.Mat(1, a.Rows).Data, w.Mat(a.Rows, a.Rows)
	for k := 0; ; {
		if rest = rowSquares(squares, a); k == lt.Rows || !(rest > floor) {
			return lt.RowRange(0, k), rest
		}
		dense.Gemm(false, true, 1, a, a, 0, gram)
		first, trusted := k, max(floor, 1e-8*rest)
		var pivots []int
		for ; k < lt.Rows && rest > trusted; k++ {
			p, l := largest(squares), lt.Row(k)
			copy(l, gram.Row(p))
			for j := first; j < k; j++ {
				dense.Axpy(-lt.At(j, p), lt.Row(j), l)
			}
			unit := 1 / math.Sqrt(l[p])
			pivots, rest = append(pivots, p), 0
			for i := range l {
				l[i] *= unit
				squares[i] -= l[i] * l[i]
				rest += squares[i]
			}
		}
		stage, r, q := lt.RowRange(first, k), w.Mat(k-first, k-first), w.Mat(k-first, a.Cols)
		for j := range stage.Rows {
			dense.Gather(r.Row(j), stage.Row(j), pivots)
		}
		dense.GatherRows(q, a, pivots)
		dense.SolveTriangular(r, q, true)
		dense.Gemm(true, false, -1, stage, q, 1, a)
	}
}

func rowSquares(squares []float64, a dense.Mat) (sum float64) {
	for i := range squares {
		squares[i] = dense.Dot(a.Row(i), a.Row(i))
		sum += squares[i]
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
