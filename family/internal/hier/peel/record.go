package peel

import (
	"math"

	"github.com/matprobe/matprobe/internal/dense"
)

// record keeps products with A and Aᵀ, combined so that the probes of each side
// are orthonormal. Equal weights on them then make the most of noisy answers,
// whatever the probes were.
type record struct {
	symmetric bool
	x, ax     [2]dense.Mat // right, then left
}

// newRecord returns an empty record for an n×n matrix.
func newRecord(n int, symmetric bool) *record {
	none := dense.New(n, 0)
	return &record{symmetric, [2]dense.Mat{none, none}, [2]dense.Mat{none, none}}
}

func (r *record) side(transpose bool) int {
	if transpose && !r.symmetric {
		return 1
	}
	return 0
}

// share returns how often the record holds each entry of A, on average.
func (r *record) share() float64 {
	return float64(r.x[r.side(false)].Cols+r.x[r.side(true)].Cols) / float64(r.x[0].Rows)
}

// add records ax = A·x, or ax = Aᵀ·x.
func (r *record) add(x, ax dense.Mat, transpose bool) {
	if x.Cols == 0 {
		return
	}
	s := r.side(transpose)
	old, mix := r.beyond(x, s)
	r.x[s] = dense.HStack(r.x[s], combined(x, r.x[s], old, mix))
	r.ax[s] = dense.HStack(r.ax[s], combined(ax, r.ax[s], old, mix))
}

// novel returns an orthonormal basis for what x adds to the probes of a side.
func (r *record) novel(x dense.Mat, transpose bool) dense.Mat {
	s := r.side(transpose)
	old, mix := r.beyond(x, s)
	return combined(x, r.x[s], old, mix)
}

// beyond returns the matrices for which (x − X·old)·mix is orthonormal and
// orthogonal to the probes X of a side. It leaves out directions so nearly known
// that errors in the answers would be magnified.
func (r *record) beyond(x dense.Mat, side int) (old, mix dense.Mat) {
	const weak = 0.02
	old = dense.TMul(r.x[side], x)
	rest := x.Clone()
	dense.Gemm(false, false, -1, r.x[side], old, 1, rest)
	unit := inverseLengths(x, 1)
	rest.ScaleCols(unit)
	values, vectors := dense.SymEig(dense.Gram(rest))
	first := 0
	for first < len(values) && values[first] < weak*weak {
		first++
	}
	mix, values = vectors.ColRange(first, x.Cols), values[first:]
	for j, v := range values {
		values[j] = 1 / math.Sqrt(v)
	}
	mix.ScaleCols(values)
	mix.ScaleRows(unit)
	return old, mix
}

// combined returns (x − known·old)·mix.
func combined(x, known, old, mix dense.Mat) dense.Mat {
	x = x.Clone()
	dense.Gemm(false, false, -1, known, old, 1, x)
	return dense.Mul(x, mix)
}

// inverseLengths returns the factors that bring the columns of x to a length.
func inverseLengths(x dense.Mat, length float64) []float64 {
	factors := x.ColSumSquares()
	for j, v := range factors {
		if v > 0 {
			factors[j] = length / math.Sqrt(v)
		}
	}
	return factors
}
