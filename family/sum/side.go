package sum

import (
	"math"
	"runtime/debug"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/linop"
)

// side is probes, with their products with A − S for the current sparse term S,
// or with the transpose of that. The products are changed in place with S.
type side struct {
	transpose       bool
	probes, answers dense.Mat // views of the first columns of wider buffers
}

func (l *learner) newSide(transpose bool) *side {
	if transpose {
		return &side{true, dense.New(l.Rows, 0), dense.New(l.Cols, 0)}
	}
	return &side{false, dense.New(l.Cols, 0), dense.New(l.Rows, 0)}
}

func (s *side) len() int { return s.probes.Cols }

// widen returns m with count more columns. If it must move, the new buffer has
// at least the given capacity.
func widen(m dense.Mat, count, capacity int) dense.Mat {
	width := m.Cols + count
	if m.Cols == 0 || width > m.Stride {
		wider := dense.New(m.Rows, max(width, capacity))
		wider.ColRange(0, m.Cols).CopyFrom(m)
		m = wider
	}
	return dense.Mat{Rows: m.Rows, Cols: width, Stride: m.Stride, Data: m.Data[:m.Rows*m.Stride]}
}

// newest returns the last count pairs.
func (s *side) newest(count int) *side {
	lo, hi := s.len()-count, s.len()
	return &side{s.transpose, s.probes.ColRange(lo, hi), s.answers.ColRange(lo, hi)}
}

// add adds c times the products with m to the answers.
func (s *side) add(c float64, m *linop.Sparse) {
	if s.len() == 0 {
		return
	}
	if s.transpose {
		m = m.T()
	}
	start, col, values := m.CSR()
	inPanels(s.answers.Rows, s.len(), func(lo, hi int, scratch dense.Mat) {
		dense.SparseMul(scratch, start[lo:hi+1], col, values, s.probes)
		s.answers.RowRange(lo, hi).AddScaled(c, scratch)
	})
}

// less returns the answers less the products with m.
func (s *side) less(m *linop.Sparse) dense.Mat {
	rest := side{s.transpose, s.probes, s.answers.Clone()}
	rest.add(-1, m)
	return rest.answers
}

// difference returns a − b.
func difference(a, b *linop.Sparse) *linop.Sparse {
	startA, colA, valuesA := a.CSR()
	startB, colB, valuesB := b.CSR()
	d := rowfit.SupportOf(a)
	if slices.Equal(startA, startB) && slices.Equal(colA, colB) {
		return d.Matrix(floats.SubTo(make([]float64, len(valuesA)), valuesA, valuesB))
	}
	var is, js []int
	var values []float64
	for k, m := range []*linop.Sparse{a, b} {
		for e := range m.Entries() {
			is, js, values = append(is, e.Row), append(js, e.Col), append(values, float64(1-2*k)*e.Value)
		}
	}
	m, err := linop.NewSparse(d.Rows, d.Cols, is, js, values)
	if err != nil {
		panic(err) // the places are those of valid matrices
	}
	return m
}

// inPanels calls f for consecutive ranges of rows, with a scratch matrix of
// that many rows and the given width.
func inPanels(rows, width int, f func(lo, hi int, scratch dense.Mat)) {
	scratch := dense.New(min(rows, max(1<<13, 8*width)), width)
	for lo := 0; lo < rows; lo += scratch.Rows {
		hi := min(lo+scratch.Rows, rows)
		f(lo, hi, scratch.RowRange(0, hi-lo))
	}
}

// mix overwrites the first columns of m with m·c, and returns them.
func mix(m, c dense.Mat) dense.Mat {
	mixed := m.ColRange(0, c.Cols)
	inPanels(m.Rows, c.Cols, func(lo, hi int, scratch dense.Mat) {
		dense.Gemm(false, false, 1, m.RowRange(lo, hi), c, 0, scratch)
		mixed.RowRange(lo, hi).CopyFrom(scratch)
	})
	return mixed
}

// gramRoot returns a square r with rᵀr = fᵀf, for f = y − basis·c, without
// forming f. It takes the quick way, through fᵀf, if that blurs only singular
// values far below resolution.
func gramRoot(y, basis, c dense.Mat, resolution float64) dense.Mat {
	eachPanel := func(use func(dense.Mat)) {
		inPanels(y.Rows, y.Cols, func(lo, hi int, f dense.Mat) {
			f.CopyFrom(y.RowRange(lo, hi))
			dense.Gemm(false, false, -1, basis.RowRange(lo, hi), c, 1, f)
			use(f)
		})
	}
	root := dense.New(y.Cols, y.Cols)
	eachPanel(func(f dense.Mat) { dense.Gemm(true, false, 1, f, f, 1, root) })
	values, vectors := dense.SymEig(root)
	if len(values) == 0 || max(values[0], resolution*resolution) > 1e-10*values[len(values)-1] {
		vectors.ScaleCols(mapped(values, func(v float64) float64 { return math.Sqrt(max(v, 0)) }))
		return vectors.T()
	}
	root.Zero()
	panels := 0
	eachPanel(func(f dense.Mat) {
		root = dense.FactorQR(dense.VStack(root, dense.FactorQR(f).R())).R()
		if panels++; panels%8 == 0 {
			collect(y)
		}
	})
	return root
}

// largeBlock is the number of entries from which memory matters more than time.
const largeBlock = 1 << 24

// collect frees garbage now if the job works on blocks as large as m. Left to
// itself the collector would let the heap grow to twice what is in use.
func collect(m dense.Mat) {
	if m.Rows*m.Cols >= largeBlock/8 {
		debug.FreeOSMemory()
	}
}

// orthonormalize makes the columns of m orthonormal, and orthogonal to those of
// basis, in place. It reports false if they are too nearly dependent for that.
func orthonormalize(m, basis dense.Mat) bool {
	for range 4 {
		lengths := m.ColSumSquares()
		m.ScaleCols(mapped(lengths, func(v float64) float64 { return 1 / math.Sqrt(v) }))
		dense.Gemm(false, false, -1, basis, dense.TMul(basis, m), 1, m)
		gram := dense.Gram(m)
		if !gram.Finite() {
			return false
		}
		values, vectors := dense.SymEig(gram)
		vectors.ScaleCols(mapped(values, func(v float64) float64 { return 1 / math.Sqrt(max(v, 1e-15)) }))
		mix(m, vectors)
		if len(values) == 0 || values[0] > 0.5 {
			return true
		}
	}
	return false
}
