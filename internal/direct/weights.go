package direct

import (
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// weights are a power of two for each row, or nil for ones.
type weights []float64

func (w weights) at(i int) float64 {
	if w == nil {
		return 1
	}
	return w[i]
}

func (w weights) scaleRows(b dense.Mat) {
	if w != nil {
		b.ScaleRows(w)
	}
}

// logDet returns the logarithm of their product.
func (w weights) logDet() float64 {
	exponents := 0
	for _, v := range w {
		exponents += math.Ilogb(v)
	}
	return float64(exponents) * math.Ln2
}

// halfway returns a power of two near 1/√size.
func halfway(size float64) float64 {
	if size == 0 || 0.25 <= size && size < 2 {
		return 1
	}
	_, exponent := math.Frexp(size)
	return math.Ldexp(1, -exponent/2)
}

// unitDiagonal returns the weights that, on both sides, bring the diagonal near 1.
func (m *shifted) unitDiagonal() weights {
	w := dense.Make[float64](m.n)
	m.inParts(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			w[i] = halfway(real(m.diagonal(i)))
		}
	})
	return w
}

// largest finds the largest entries in the rows and columns of diag(rows)·M·diag(cols).
func (m *shifted) largest(inRow, inColumn []float64, rows, cols weights) {
	clear(inColumn)
	for i := range m.n {
		most := modulus(m.diagonal(i)) * rows.at(i) * cols.at(i)
		inColumn[i] = max(inColumn[i], most)
		at, values := m.sizesOfRow(i)
		for k, j := range at {
			if size := math.Abs(values[k]) * rows.at(i) * cols.at(int(j)); int(j) != i {
				most, inColumn[j] = max(most, size), max(inColumn[j], size)
			}
		}
		inRow[i] = most
	}
}

// equilibrate brings the largest entry of every row and column near 1, by
// Ruiz's iteration, so that pivots are not chosen for their units. It returns
// the weights of the rows alone, as those of the columns change no pivot.
func (m *shifted) equilibrate() weights {
	rows, cols := slices.Repeat(weights{1}, m.n), slices.Repeat(weights{1}, m.n)
	inRow, inColumn := dense.Make[float64](m.n), dense.Make[float64](m.n)
	// Each pass halves the exponents, which have 11 bits.
	for pass, changed := 0, true; pass < 14 && changed; pass++ {
		m.largest(inRow, inColumn, rows, cols)
		changed = false
		for i := range m.n {
			r, c := halfway(inRow[i]), halfway(inColumn[i])
			rows[i], cols[i], changed = r*rows[i], c*cols[i], changed || r != 1 || c != 1
		}
	}
	return rows
}
