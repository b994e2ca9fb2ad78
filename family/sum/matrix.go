package sum

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/family/internal/pursuit"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// matrix is one whose nearest member is sought: A itself, or an estimate of it.
type matrix interface {
	times(x dense.Mat, transpose bool) dense.Mat
	entries(places sparse.Support) []float64
	sumSquares() float64

	// largest returns the rows, with the entries that a member of the limit may use.
	largest(limit pursuit.Limit) []pursuit.Row

	// These return new matrices, but for lessProduct, which subtracts u·vᵀ and may
	// use up its receiver.
	scaled(rows, cols []float64) matrix
	less(s *linop.Sparse) matrix
	lessProduct(u, v dense.Mat) matrix
}

// stored is a matrix held entry by entry.
type stored struct{ dense.Mat }

func (m stored) times(x dense.Mat, transpose bool) dense.Mat {
	if transpose {
		return dense.TMul(m.Mat, x)
	}
	return dense.Mul(m.Mat, x)
}

func (m stored) entries(places sparse.Support) []float64 {
	values := places.Zeros(m.Field())
	for p, into := range places.Planes(values) {
		plane := m.Plane(p)
		for i := range places.Rows {
			dense.Gather(into[places.Start[i]:places.Start[i+1]], plane.Row(i), places.Row(i))
		}
	}
	return values
}

func (m stored) sumSquares() float64 { return m.SumSquares() }

func (m stored) largest(limit pursuit.Limit) []pursuit.Row { return limit.ReadAll(m.Mat) }

func (m stored) scaled(rows, cols []float64) matrix {
	b := m.Clone()
	b.ScaleRows(rows)
	b.ScaleCols(cols)
	return stored{b}
}

func (m stored) less(s *linop.Sparse) matrix {
	b := m.Clone()
	addTo(b, -1, s)
	return stored{b}
}

func (m stored) lessProduct(u, v dense.Mat) matrix {
	dense.Gemm(false, true, -1, u, v, 1, m.Mat)
	return m
}

// factored is the matrix sparse + f·gᵀ.
type factored struct {
	sparse *linop.Sparse
	f, g   dense.Mat
}

func (m factored) times(x dense.Mat, transpose bool) dense.Mat {
	if transpose {
		m = factored{m.sparse.T(), m.g, m.f}
	}
	y := m.f.Field().Promote(sparseTimes(m.sparse, x))
	dense.Gemm(false, false, 1, m.f, dense.TMul(m.g, x), 1, y)
	return y
}

func (m factored) entries(places sparse.Support) []float64 {
	values := places.Sample(m.f, m.g)
	for p, plane := range planesOf(m.sparse) {
		for k, e := range placesOf(m.sparse) {
			if at := places.Find(e.Row, e.Col); at >= 0 {
				values[p*places.Len()+at] += plane[k]
			}
		}
	}
	return values
}

func (m factored) sumSquares() float64 {
	s, low := valuesOf(m.sparse), rowfit.SupportOf(m.sparse).Sample(m.f, m.g)
	return max(0, dense.Dot(s, s)+2*dense.Dot(s, low)+dense.MulT(m.f, dense.RFactor(m.g)).SumSquares())
}

// largest forms the rows a few at a time. If a member has fewer entries than rows,
// it forms only those that the sparse term uses and as many of the largest.
func (m factored) largest(limit pursuit.Limit) []pursuit.Row {
	places, energies := rowfit.SupportOf(m.sparse), rowSquares(dense.MulT(m.f, dense.RFactor(m.g)))
	least := slices.Sorted(slices.Values(energies))[max(0, places.Rows-limit.Size(places.Rows, places.Cols))]
	found, formed := make([]pursuit.Row, places.Rows), []int{}
	for i, energy := range energies {
		if found[i] = (pursuit.Row{Rest: energy, Read: true}); energy > 0 && energy >= least || len(places.Row(i)) > 0 {
			formed = append(formed, i)
		}
	}
	for some := range slices.Chunk(formed, max(8, 1<<16/places.Cols)) {
		f := m.f.Field().New(len(some), m.f.Cols)
		dense.GatherRows(f, m.f, some)
		panel := dense.MulT(f, m.g)
		for p, plane := range planesOf(m.sparse) {
			for k, i := range some {
				row := panel.Plane(p).Row(k)
				for at, j := range places.Row(i) {
					row[j] += plane[places.Start[i]+at]
				}
			}
		}
		for k, row := range limit.ReadAll(panel) {
			found[some[k]] = row
		}
	}
	return found
}

func (m factored) whole() dense.Mat {
	b := dense.MulT(m.f, m.g)
	addTo(b, 1, m.sparse)
	return b
}

func (m factored) scaled(rows, cols []float64) matrix {
	f, g := m.f.Clone(), m.g.Clone()
	f.ScaleRows(rows)
	g.ScaleRows(cols)
	return factored{scaledSparse(m.sparse, rows, cols), f, g}
}

func (m factored) less(s *linop.Sparse) matrix { return factored{difference(m.sparse, s), m.f, m.g} }

// lessProduct writes out the largest rows, each as a term of its own. Their parts
// may cancel to many digits, and must then do so alike in every use.
func (m factored) lessProduct(u, v dense.Mat) matrix {
	f, g := dense.HStack(m.f, u), dense.HStack(m.g, v)
	f.ColRange(m.f.Cols, f.Cols).Scale(-1)
	heavy := top(rowSquares(f), m.f.Cols)
	units, others := unitVectors(f.Rows, heavy...), ones(f.Rows)
	for _, i := range heavy {
		others[i] = 0
	}
	rows := factored{m.sparse, f, g}.times(units, true)
	f.ScaleRows(others)
	return factored{scaledSparse(m.sparse, others, ones(g.Rows)), dense.HStack(f, units), dense.HStack(g, rows)}
}

// top returns the indices of the largest values, at most count of them. It
// overwrites the values.
func top(values []float64, count int) (indices []int) {
	for range min(count, len(values)) {
		i := floats.MaxIdx(values)
		indices, values[i] = append(indices, i), math.Inf(-1)
	}
	return indices
}

// unitVectors returns the given columns of the identity of order n.
func unitVectors(n int, indices ...int) dense.Mat {
	units := dense.New(n, len(indices))
	for c, i := range indices {
		units.Set(i, c, 1)
	}
	return units
}

func ones(n int) []float64 { return slices.Repeat([]float64{1}, n) }

// rowSquares returns the sum of the squares in each row.
func rowSquares(m dense.Mat) []float64 {
	sums := make([]float64, m.Rows)
	for p := range m.Field().Planes() {
		plane := m.Plane(p)
		for i := range sums {
			sums[i] += dense.Dot(plane.Row(i), plane.Row(i))
		}
	}
	return sums
}

func reciprocal(v float64) float64 { return 1 / v }

func square(v float64) float64 { return v * v }
