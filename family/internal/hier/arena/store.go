package arena

import (
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
)

// Store hands out lasting matrices that will be dropped at about the same time. It
// cuts them from a few large arrays, whose pages cost a fraction of what those of
// small ones do. The zero value is ready, and it is safe for concurrent use.
type Store struct {
	mu    sync.Mutex
	slab  []float64 // what is left of the last array
	total int       // entries handed out
}

// largestSlab is the most entries of an array that is shared.
const largestSlab = 1 << 20

// New returns a real zero matrix.
func (s *Store) New(rows, cols int) dense.Mat {
	size := rows * cols
	if size == 0 || size > largestSlab/16 {
		return dense.New(rows, cols)
	}
	s.mu.Lock()
	if s.total += size; size > len(s.slab) {
		s.slab = dense.Make[float64](min(s.total, largestSlab))
	}
	data := s.slab[:size:size]
	s.slab = s.slab[size:]
	s.mu.Unlock()
	return dense.Mat{Rows: rows, Cols: cols, Stride: cols, Data: data}
}

// NewIn is New in the given field. The methods below take that of their operands.
func (s *Store) NewIn(field dense.Field, rows, cols int) dense.Mat {
	if field == dense.Real {
		return s.New(rows, cols)
	}
	return field.Wrap(rows, cols, s.New(2*rows, cols).Data)
}

// Clone returns a copy of a.
func (s *Store) Clone(a dense.Mat) dense.Mat {
	m := s.NewIn(a.Field(), a.Rows, a.Cols)
	m.CopyFrom(a)
	return m
}

// T returns aᴴ.
func (s *Store) T(a dense.Mat) dense.Mat {
	m := s.NewIn(a.Field(), a.Cols, a.Rows)
	m.TransposeFrom(a)
	return m
}

// Product returns op(a)·op(b), where op takes the adjoint if asked.
func (s *Store) Product(transA, transB bool, a, b dense.Mat) dense.Mat {
	m := s.NewIn(productShape(transA, transB, &a, &b))
	dense.Gemm(transA, transB, 1, a, b, 0, m)
	return m
}
