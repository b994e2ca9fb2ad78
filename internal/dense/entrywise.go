package dense

import (
	"slices"

	"github.com/matprobe/matprobe/internal/parallel"
)

// streamChunk is how many entries one thread takes at a time in a pass over memory.
const streamChunk = 1 << 16

// rowGrain is how many rows of m make one such chunk.
func (m Mat) rowGrain() int { return max(1, streamChunk/max(1, m.Cols)) }

// large reports whether a pass over m is worth sharing between threads.
func (m *Mat) large() bool { return m.Rows > 1 && m.Rows*m.Cols > 2*streamChunk }

// runs returns the shape in which to walk two matrices: one long row if neither is padded.
func runs(x, y *Mat) (m, n int) {
	if x.Stride == x.Cols && y.Stride == y.Cols {
		return 1, x.Rows * x.Cols
	}
	return x.Rows, x.Cols
}

// combine applies op to m and x.
func (m *Mat) combine(op operation, c float64, x *Mat) {
	x.mustBe(m.Rows, m.Cols)
	if m.large() {
		combineInChunks(op, c, *x, *m)
	} else if rows, cols := runs(m, x); rows > 0 && cols > 0 {
		update(op, rows, cols, c, x.from(0, 0), m.from(0, 0))
	}
}

func combineInChunks(op operation, c float64, x, y Mat) {
	parallel.Range(y.Rows, y.rowGrain(), func(lo, hi int) {
		from, to := x.RowRange(lo, hi), y.RowRange(lo, hi)
		to.combine(op, c, &from)
	})
}

// Clone returns a copy of m without padding.
func (m Mat) Clone() Mat {
	c := New(m.Rows, m.Cols)
	c.CopyFrom(m)
	return c
}

// CopyFrom sets m to src. The two must be the same view or share no entry.
func (m Mat) CopyFrom(src Mat) { m.combine(assign, 1, &src) }

// Scale multiplies m by c.
func (m Mat) Scale(c float64) { m.combine(assign, c, &m) }

// AddScaled adds c·b to m.
func (m Mat) AddScaled(c float64, b Mat) { m.combine(add, c, &b) }

// fold is how many rows folded joins.
const fold = 8

// folded splits m into its first rows, joined to fill whole vectors if they are
// many, short and without padding, and the rest.
func (m Mat) folded() (joined, rest Mat) {
	count := 0
	if m.Rows >= 256 && m.Stride == m.Cols && m.Cols < 24 && m.Cols%fold != 0 {
		count = m.Rows / fold
	}
	return Wrap(count, fold*m.Cols, m.Data), m.RowRange(fold*count, m.Rows)
}

// ScaleCols multiplies column j by s[j].
func (m Mat) ScaleCols(s []float64) {
	joined, rest := m.folded()
	if !joined.Empty() {
		joined.ScaleCols(slices.Repeat(s, fold))
	}
	rest.combine(multiply, 1, &Mat{Rows: rest.Rows, Cols: len(s), Stride: 0, Data: s})
}

// ScaleRows multiplies row i by s[i].
func (m Mat) ScaleRows(s []float64) {
	if m.mustBe(len(s), m.Cols); m.Cols == 1 {
		m.combine(multiply, 1, &Mat{Rows: m.Rows, Cols: 1, Stride: 1, Data: s})
		return
	}
	rows, n := m.from(0, 0), m.Cols
	parallel.Range(m.Rows, m.rowGrain(), func(lo, hi int) {
		for i := lo; i < hi && n > 0; i++ {
			scale(s[i], rows.row(i, n))
		}
	})
}

// Zero sets every entry of m to zero.
func (m Mat) Zero() {
	if m.large() {
		zeroInChunks(m)
		return
	}
	rows, cols := runs(&m, &m)
	for i := 0; i < rows && cols > 0; i++ {
		clear(m.from(i, 0).data[:cols])
	}
}

func zeroInChunks(m Mat) {
	parallel.Range(m.Rows, m.rowGrain(), func(lo, hi int) { m.RowRange(lo, hi).Zero() })
}

// SetSigns sets entry (i, j) to −1 if bit j of words[i] is set, and else to 1.
func (m Mat) SetSigns(words []uint64) {
	if m.mustBe(len(words), m.Cols); !m.Empty() {
		signs(m.Cols, words, m.from(0, 0))
	}
}

// Symmetrize replaces the square matrix m by (m + mᵀ)/2.
func (m Mat) Symmetrize() {
	m.mustBe(m.Rows, m.Rows)
	const tile = 8
	for j0 := 0; j0 < m.Rows; j0 += tile {
		for i := j0; i < m.Rows; i++ {
			for j := j0; j < min(i, j0+tile); j++ {
				mean := m.At(i, j)/2 + m.At(j, i)/2
				m.Set(i, j, mean)
				m.Set(j, i, mean)
			}
		}
	}
}
