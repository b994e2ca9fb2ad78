package sum

import (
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
		return rowfit.Matrix(d, floats.SubTo(make([]float64, len(valuesA)), valuesA, valuesB))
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
