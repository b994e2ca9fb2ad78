package linop

import (
	"context"
	"fmt"
	"iter"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/direct"
	"github.com/matprobe/matprobe/internal/sparse"
)

// Sparse is a stored sparse matrix, real or complex. It never changes, and is safe for
// concurrent use. Its dimensions and its entries number at most 2³¹−1.
type Sparse sparse.Matrix

func (s *Sparse) matrix() *sparse.Matrix { return (*sparse.Matrix)(s) }

func (s *Sparse) stored() *direct.Stored { return direct.OfSparse(s.matrix()) }

// Entry is one stored entry of a sparse matrix.
type Entry struct {
	Row, Col int
	Value    float64
}

// NewSparse returns the matrix with v[k] at row i[k] and column j[k], counted
// from 0. Entries at the same place are summed, and zeros stay in the pattern.
func NewSparse(rows, cols int, i, j []int, v []float64) (*Sparse, error) {
	if len(i) != len(v) || len(j) != len(v) {
		return nil, fmt.Errorf("a sparse matrix needs a row and a column for each value, not %d rows and %d columns for %d values", len(i), len(j), len(v))
	}
	run := make([]sparse.Triplet, len(v))
	for k := range v {
		if i[k] != int(int32(i[k])) || j[k] != int(int32(j[k])) {
			return nil, sparse.OutsideError(i[k], j[k], rows, cols)
		}
		run[k] = sparse.Triplet{Row: int32(i[k]), Col: int32(j[k]), Value: v[k]}
	}
	m, err := sparse.Assemble(rows, cols, [][]sparse.Triplet{run}, 0)
	return (*Sparse)(m), err
}

// NewSparseC is [NewSparse] for complex values.
func NewSparseC(rows, cols int, i, j []int, v []complex128) (*Sparse, error) {
	values := dense.FromComplex(1, len(v), v)
	re, err := NewSparse(rows, cols, i, j, values.Real().Data[:len(v)])
	if err != nil {
		return nil, err
	}
	im, err := NewSparse(rows, cols, i, j, values.Imag().Data[:len(v)])
	if err != nil {
		return nil, err
	}
	return (*Sparse)(re.matrix().With(re.Values(), append([]float64{}, im.Values()...))), nil
}

// NewCSR returns the matrix whose row i has the values val[k] in the columns
// col[k], for k from rowStart[i] to rowStart[i+1]−1. The columns of a row must
// increase. The matrix takes ownership of the slices.
func NewCSR(rows, cols int, rowStart []int, col []int32, val []float64) (*Sparse, error) {
	s := sparse.Support{Rows: rows, Cols: cols, Start: rowStart, Col: col}
	if err := s.Check(len(val)); err != nil {
		return nil, err
	}
	return (*Sparse)(s.Matrix(val)), nil
}

// Dims returns the numbers of rows and columns.
func (s *Sparse) Dims() (rows, cols int) { return s.matrix().Dims() }

// Traits declares a transpose and cheap products. To declare symmetry, use [AsSymmetric].
func (s *Sparse) Traits() Traits {
	return Traits{Transpose: true, Cheap: true, Stored: s}.In(s.matrix().Field())
}

// NNZ returns the number of stored entries, explicit zeros included.
func (s *Sparse) NNZ() int { return s.matrix().Len() }

// Values returns the stored values, in the order of [Sparse.Entries]. The caller must not change them.
// It panics if they are complex: see [ToCDense], or [ApplyC] for chosen columns.
func (s *Sparse) Values() []float64 {
	re, im := s.matrix().Values()
	if im != nil {
		panic("linop: a complex sparse matrix is used as if it were real")
	}
	return re
}

// IsSymmetric reports whether s equals its transpose, or if complex its adjoint. An entry that is not stored is zero.
func (s *Sparse) IsSymmetric() bool { return s.stored().Hermitian() }

// CSR returns the compressed rows, as [NewCSR] takes them. The caller must
// not change them. It may take time in proportion to the number of rows.
// It panics if the entries are complex: see [ToCDense] and [ApplyC].
func (s *Sparse) CSR() (rowStart []int, col []int32, val []float64) {
	places := s.matrix().Support()
	return places.Start, places.Col, s.Values()
}

// Entries iterates over the stored entries, by row and then by column.
// It panics if they are complex: see [ToCDense] and [ApplyC].
func (s *Sparse) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		values := s.Values()
		for k, at := range s.matrix().Places() {
			if !yield(Entry{at.Row, at.Col, values[k]}) {
				return
			}
		}
	}
}

// T returns the transpose, or if s is complex the adjoint, which is built on first use and kept.
func (s *Sparse) T() *Sparse { return (*Sparse)(s.matrix().T()) }

// Mul sets dst = A·x.
func (s *Sparse) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return MulReal(ctx, dst, s, x, false)
}

// MulT sets dst = Aᵀ·x.
func (s *Sparse) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return MulReal(ctx, dst, s, x, true)
}

// MulPlanes implements [Planar].
func (s *Sparse) MulPlanes(_ context.Context, dst, x dense.Mat, adjoint bool) error {
	s.matrix().Mul(dst, x, adjoint)
	return nil
}
