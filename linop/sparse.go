package linop

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/banded"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// Sparse is a stored sparse matrix. It never changes, and is safe for
// concurrent use. Its dimensions and its entries number at most 2³¹−1.
type Sparse struct {
	rows, cols int

	// Entries are sorted by row and then by column. A nearly empty matrix
	// lists the row of each, so that its memory does not grow with its
	// dimensions. Any other has rowStart instead.
	rowStart []int
	row      []int32
	col      []int32
	val      []float64

	transposeOnce sync.Once
	transpose     *Sparse

	bandOnce sync.Once
	band     banded.Full
	isBand   bool
}

// Entry is one stored entry of a sparse matrix.
type Entry struct {
	Row, Col int
	Value    float64
}

// NewSparse returns the matrix with v[k] at row i[k] and column j[k], counted
// from 0. Entries at the same place are summed, and zeros stay in the pattern.
func NewSparse(rows, cols int, i, j []int, v []float64) (*Sparse, error) {
	if err := checkSparseSize(rows, cols, len(v)); err != nil {
		return nil, err
	}
	if len(i) != len(v) || len(j) != len(v) {
		return nil, fmt.Errorf("a sparse matrix needs a row and a column for each value, not %d rows and %d columns for %d values", len(i), len(j), len(v))
	}
	run := make([]Triplet, len(v))
	for k := range v {
		if i[k] < 0 || i[k] >= rows || j[k] < 0 || j[k] >= cols {
			return nil, outsideError(i[k], j[k], rows, cols)
		}
		run[k] = Triplet{int32(i[k]), int32(j[k]), v[k]}
	}
	return assemble(rows, cols, len(run), [][]Triplet{run}, 0), nil
}

func outsideError(i, j, rows, cols int) error {
	return fmt.Errorf("entry (%d, %d), counted from 0, lies outside a %d×%d matrix", i, j, rows, cols)
}

func checkSparseSize(rows, cols, entries int) error {
	if min(rows, cols) < 1 || max(rows, cols) > math.MaxInt32 {
		return fmt.Errorf("a sparse matrix must have between 1 and %d rows and columns, not %d×%d", math.MaxInt32, rows, cols)
	}
	if entries > math.MaxInt32 {
		return fmt.Errorf("a sparse matrix holds at most %d entries, not %d", math.MaxInt32, entries)
	}
	return nil
}

// NewCSR returns the matrix whose row i has the values val[k] in the columns
// col[k], for k from rowStart[i] to rowStart[i+1]−1. The columns of a row must
// increase. The matrix takes ownership of the slices.
func NewCSR(rows, cols int, rowStart []int, col []int32, val []float64) (*Sparse, error) {
	if err := checkSparseSize(rows, cols, len(val)); err != nil {
		return nil, err
	}
	if len(col) != len(val) {
		return nil, fmt.Errorf("a sparse matrix needs a column for each value, not %d for %d", len(col), len(val))
	}
	if len(rowStart) != rows+1 || rowStart[0] != 0 || rowStart[rows] != len(val) || !slices.IsSorted(rowStart) {
		return nil, fmt.Errorf("a sparse matrix of %d rows and %d entries needs %d row starts that rise from 0 to %d", rows, len(val), rows+1, len(val))
	}
	s := &Sparse{rows: rows, cols: cols, rowStart: rowStart, col: col, val: val}
	const grain = 1 << 16
	faults := make([]error, (rows+grain-1)/grain)
	parallel.Range(rows, grain, func(lo, hi int) { faults[lo/grain] = s.checkColumns(lo, hi) })
	if err := cmp.Or(faults...); err != nil {
		return nil, err
	}
	return s, nil
}

// NewDiagonal returns the matrix that has these min(rows, cols) values on its
// diagonal. It takes ownership of them.
func NewDiagonal(rows, cols int, values []float64) (*Sparse, error) {
	if err := checkSparseSize(rows, cols, len(values)); err != nil {
		return nil, err
	}
	if len(values) != min(rows, cols) {
		return nil, fmt.Errorf("the diagonal of a %d×%d matrix has %d entries, not %d", rows, cols, min(rows, cols), len(values))
	}
	s := &Sparse{rows: rows, cols: cols, col: dense.Make[int32](len(values)), val: values}
	parallel.Range(len(values), 1<<18, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			s.col[i] = int32(i)
		}
	})
	if s.row = s.col; len(values) >= rows/8 {
		s.row, s.rowStart = nil, dense.Make[int](rows+1)
		parallel.Range(rows+1, 1<<18, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				s.rowStart[i] = min(i, len(values))
			}
		})
	}
	s.bandOnce.Do(func() { s.band, s.isBand = banded.Full{N: rows}, rows == cols })
	return s, nil
}

// checkColumns returns the first fault in the rows lo to hi−1.
func (s *Sparse) checkColumns(lo, hi int) error {
	for i := lo; i < hi; i++ {
		last := int32(-1)
		for _, j := range s.col[s.rowStart[i]:s.rowStart[i+1]] {
			if j < 0 || int(j) >= s.cols {
				return outsideError(i, int(j), s.rows, s.cols)
			}
			if j <= last {
				return fmt.Errorf("the columns of row %d must increase, but %d follows %d", i, j, last)
			}
			last = j
		}
	}
	return nil
}

// Dims returns the numbers of rows and columns.
func (s *Sparse) Dims() (rows, cols int) { return s.rows, s.cols }

// Traits declares a transpose and cheap products. To declare symmetry, use [AsSymmetric].
func (s *Sparse) Traits() Traits { return Traits{Transpose: true, Cheap: true, Stored: s} }

// NNZ returns the number of stored entries, explicit zeros included.
func (s *Sparse) NNZ() int { return len(s.val) }

// Values returns the stored values, in the order of [Sparse.Entries]. The caller must not change them.
func (s *Sparse) Values() []float64 { return s.val }

// IsSymmetric reports whether s equals its transpose. An entry that is not stored is zero.
func (s *Sparse) IsSymmetric() bool { return s.rows == s.cols && s.stored(0).symmetric(0) }

// CSR returns the compressed rows, as [NewCSR] takes them. The caller must
// not change them. It may take time in proportion to the number of rows.
func (s *Sparse) CSR() (rowStart []int, col []int32, val []float64) {
	if s.rowStart != nil {
		return s.rowStart, s.col, s.val
	}
	rowStart = make([]int, s.rows+1)
	for _, i := range s.row {
		rowStart[i+1]++
	}
	for i := range s.rows {
		rowStart[i+1] += rowStart[i]
	}
	return rowStart, s.col, s.val
}

// Entries iterates over the stored entries, by row and then by column.
func (s *Sparse) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		i := 0
		for k, j := range s.col {
			if s.rowStart == nil {
				i = int(s.row[k])
			} else {
				for s.rowStart[i+1] <= k {
					i++
				}
			}
			if !yield(Entry{i, int(j), s.val[k]}) {
				return
			}
		}
	}
}

// T returns the transpose, which is built on first use and kept.
func (s *Sparse) T() *Sparse {
	s.transposeOnce.Do(func() {
		if s.transpose == nil {
			s.transpose = s.transposed()
			s.transpose.transpose = s
		}
	})
	return s.transpose
}

func (s *Sparse) transposed() *Sparse {
	if s.rowStart == nil || len(s.val) < s.cols/8 {
		run := make([]Triplet, 0, len(s.val))
		for e := range s.Entries() {
			run = append(run, Triplet{int32(e.Col), int32(e.Row), e.Value})
		}
		return assemble(s.cols, s.rows, len(run), [][]Triplet{run}, 0)
	}
	// start is shifted by one while it says where each row has got to.
	start, col, val := dense.Make[int](s.cols+2), dense.Make[int32](len(s.val)), dense.Make[float64](len(s.val))
	for _, j := range s.col {
		start[int(j)+2]++
	}
	for j := range s.cols {
		start[j+2] += start[j+1]
	}
	for i := range s.rows {
		for k := s.rowStart[i]; k < s.rowStart[i+1]; k++ {
			next := &start[s.col[k]+1]
			col[*next], val[*next] = int32(i), s.val[k]
			*next++
		}
	}
	return &Sparse{rows: s.cols, cols: s.rows, rowStart: start[:s.cols+1], col: col, val: val}
}

// Mul sets dst = A·x.
func (s *Sparse) Mul(ctx context.Context, dst, x *mat.Dense) error {
	if err := ready(ctx, dst, s, x, false); err != nil {
		return err
	}
	if s.mulBand(dense.Of(dst), dense.Of(x), false) {
		return nil
	}
	if s.rowStart != nil {
		dense.SparseMul(dense.Of(dst), s.rowStart, s.col, s.val, dense.Of(x))
		return nil
	}
	dst.Zero()
	for e := range s.Entries() {
		dense.Axpy(e.Value, x.RawRowView(e.Col), dst.RawRowView(e.Row))
	}
	return nil
}

// MulT sets dst = Aᵀ·x.
func (s *Sparse) MulT(ctx context.Context, dst, x *mat.Dense) error {
	if err := ready(ctx, dst, s, x, true); err != nil || s.mulBand(dense.Of(dst), dense.Of(x), true) {
		return err
	}
	return s.T().Mul(ctx, dst, x)
}
