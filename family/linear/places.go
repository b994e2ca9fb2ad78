package linear

import (
	"slices"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sparse"
)

// side is the side from which a matrix is multiplied.
type side int

const (
	right side = iota // A·x
	left              // Aᵀ·y
)

func (s side) other() side { return 1 - s }

// places is where members may be nonzero. A member is held as a vector of
// values, one for each place.
type places struct {
	sparse.Support
	full bool // every entry is a place, so that values are a dense matrix

	row      func() []int32                   // of each place
	byColumn func() (sparse.Support, []int32) // the transpose, and the place of each of its entries
}

// newPlaces returns the entries that are nonzero in some member. If those are
// most of the matrix, it takes all of it.
func newPlaces(rows, cols int, members []member) *places {
	p := &places{full: anyDense(members)}
	if !p.full {
		p.Support = union(rows, cols, members)
		p.full = 2*p.Len() > rows*cols
	}
	if p.full {
		p.Support = sparse.Support{Rows: rows, Cols: cols, Start: make([]int, rows+1), Col: make([]int32, 0, rows*cols)}
		for i := range rows {
			for j := range cols {
				p.Col = append(p.Col, int32(j))
			}
			p.Start[i+1] = len(p.Col)
		}
	}
	p.byColumn = sync.OnceValues(p.T)
	p.row = sync.OnceValue(func() []int32 {
		row := dense.Make[int32](p.Len())
		for i := range rows {
			for k := p.Start[i]; k < p.Start[i+1]; k++ {
				row[k] = int32(i)
			}
		}
		return row
	})
	return p
}

// union returns the support of members that are listed.
func union(rows, cols int, members []member) sparse.Support {
	// The end of each row moves down to its start as the row is filled.
	edge := dense.Make[int](rows + 1)
	for k := range members {
		for _, i := range members[k].row {
			edge[i]++
		}
	}
	for i := range rows {
		edge[i+1] += edge[i]
	}
	col := dense.Make[int32](edge[rows])
	for _, m := range slices.Backward(members) {
		for n, i := range slices.Backward(m.row) {
			edge[i]--
			col[edge[i]] = m.col[n]
		}
	}
	all := sparse.Support{Rows: rows, Cols: cols, Start: edge, Col: col}
	all.EachRow(func(i int) { slices.Sort(all.Row(i)) })
	kept := 0
	for i := range rows {
		row := slices.Compact(all.Row(i))
		edge[i], kept = kept, kept+copy(col[kept:], row)
	}
	edge[rows], all.Col = kept, col[:kept]
	return all
}

// find returns the place of an entry that has one.
func (p *places) find(i, j int) int {
	if p.full {
		return i*p.Cols + j
	}
	return p.Find(i, j)
}

// length returns the length of a probe on the given side.
func (p *places) length(s side) int { return [2]int{right: p.Cols, left: p.Rows}[s] }

// index returns, for each place, the entry of a probe that multiplies it.
func (p *places) index(s side) []int32 {
	if s == left {
		return p.row()
	}
	return p.Col
}

func (p *places) matrix(values []float64) dense.Mat { return dense.Wrap(p.Rows, p.Cols, values) }

// mul returns B·x or Bᵀ·x, for the matrix B that has the given values.
func (p *places) mul(s side, values []float64, x dense.Mat) dense.Mat {
	y := dense.New(p.length(s.other()), x.Cols)
	switch {
	case y.Empty():
	case p.full:
		dense.Gemm(s == left, false, 1, p.matrix(values), x, 0, y)
	case s == right:
		dense.SparseMul(y, p.Start, p.Col, values, x)
	default:
		t, from := p.byColumn()
		dense.SparseMul(y, t.Start, t.Col, gathered(values, from), x)
	}
	return y
}

// addAdjoint is the adjoint of mul: it adds y·xᵀ, or x·yᵀ, to values.
func (p *places) addAdjoint(s side, values []float64, x, y dense.Mat) {
	if s == left {
		x, y = y, x
	}
	switch {
	case x.Empty():
	case p.full:
		dense.Gemm(false, true, 1, y, x, 1, p.matrix(values))
	default:
		p.EachRow(func(i int) {
			for k, j := range p.Row(i) {
				values[p.Start[i]+k] += dense.Dot(y.Row(i), x.Row(int(j)))
			}
		})
	}
}

// entries returns the values that a has in the places.
func (p *places) entries(a dense.Mat) []float64 {
	values := make([]float64, p.Len())
	p.EachRow(func(i int) { dense.Gather(values[p.Start[i]:], a.Row(i), p.Row(i)) })
	return values
}

func gathered(values []float64, at []int32) []float64 {
	return dense.Gather(dense.Make[float64](len(at)), values, at)
}

func asRow(v []float64) dense.Mat { return dense.Wrap(1, len(v), v) }
