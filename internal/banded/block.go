package banded

import "github.com/matprobe/matprobe/internal/dense"

// block is what the elimination of a panel leaves: the tail coefficients of its
// pivot rows, its columns, and the rest of its pivot rows, which span right columns.
type block struct {
	data  []float64
	right int
}

// store hands out the memory of blocks from large chunks.
type store struct {
	chunk int
	data  []float64
}

func (s *store) keep(coef, factors, right dense.Mat) block {
	if size := factors.Cols * (coef.Cols + factors.Rows + right.Cols); len(s.data) < size {
		s.data = dense.Make[float64](max(size, s.chunk))
	}
	data := s.data[:0]
	for _, m := range [...]dense.Mat{coef, factors, right} {
		for i := range m.Rows {
			data = append(data, m.Row(i)...)
		}
	}
	s.data = s.data[len(data):]
	return block{data, right.Cols}
}
