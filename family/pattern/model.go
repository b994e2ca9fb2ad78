package pattern

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/record"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// The layouts of a model's record.
const (
	layoutDiagonal = "diagonal"
	layoutCSR      = "csr"
)

// Model is a learned sparse matrix. It is a [family.SparseModel] and a
// [linop.Factorer].
type Model struct {
	entries   *linop.Sparse
	symmetric bool
}

// NewModel returns s as a model. Set symmetric only if s equals its transpose.
func NewModel(s *linop.Sparse, symmetric bool) *Model { return &Model{s, symmetric} }

// Sparse returns the entries.
func (m *Model) Sparse() *linop.Sparse { return m.entries }

// Dims implements [linop.Operator].
func (m *Model) Dims() (rows, cols int) { return m.entries.Dims() }

// Traits implements [linop.Describer].
func (m *Model) Traits() linop.Traits {
	return linop.Traits{Transpose: true, Symmetric: m.symmetric, Cheap: true}
}

// Mul implements [linop.Operator].
func (m *Model) Mul(ctx context.Context, dst, x *mat.Dense) error { return m.entries.Mul(ctx, dst, x) }

// MulT implements [linop.Transposer].
func (m *Model) MulT(ctx context.Context, dst, x *mat.Dense) error {
	if m.symmetric {
		return m.entries.Mul(ctx, dst, x)
	}
	return m.entries.MulT(ctx, dst, x)
}

// Parameters returns the number of stored entries.
func (m *Model) Parameters() int { return m.entries.NNZ() }

// Scaled implements [family.Model].
func (m *Model) Scaled(c float64) family.Model {
	rows, cols := m.Dims()
	start, col, values := m.entries.CSR()
	scaled := dense.Copy(values)
	dense.Wrap(len(scaled), 1, scaled).Scale(c)
	s, _ := linop.NewCSR(rows, cols, start, col, scaled) // the places are those of a valid matrix
	return NewModel(s, m.symmetric)
}

// Rescaled implements [family.RescalableModel].
func (m *Model) Rescaled(left, right []float64) family.Model {
	out := m.Scaled(1).(*Model)
	start, col, values := out.entries.CSR()
	for i := range left {
		for k := start[i]; k < start[i+1]; k++ {
			values[k] *= left[i] * right[col[k]]
		}
	}
	return out
}

// Record returns the array "diagonal" if the model stores just its main
// diagonal, and otherwise the compressed rows "indptr", "indices" and "data".
func (m *Model) Record() *record.Record {
	start, col, values := m.entries.CSR()
	if m.isDiagonal() {
		r := record.New(layoutDiagonal, m)
		r.PutFloats("diagonal", values)
		return r
	}
	indices := dense.Make[int](len(col))
	for k, j := range col {
		indices[k] = int(j)
	}
	r := record.New(layoutCSR, m)
	r.PutInts("indptr", start)
	r.PutInts("indices", indices)
	r.PutFloats("data", values)
	return r
}

func (m *Model) isDiagonal() bool {
	start, col, _ := m.entries.CSR()
	if len(col) != min(m.Dims()) {
		return false
	}
	for k, j := range col {
		if int(j) != k || start[k+1] != k+1 {
			return false
		}
	}
	return true
}

// Decode returns the *Model that [Model.Record] stored. It tells the layout
// from the arrays, so it also reads a model that is part of another's record.
func Decode(r *record.Record) (family.Model, error) {
	decode := decodeCSR
	if r.Has("diagonal") {
		decode = decodeDiagonal
	}
	s, err := decode(r)
	if err != nil {
		return nil, err
	}
	if r.Symmetric && !r.Has("diagonal") && !s.IsSymmetric() {
		return nil, fmt.Errorf("it is marked symmetric, but its entries are not")
	}
	return NewModel(s, r.Symmetric), nil
}

func decodeDiagonal(r *record.Record) (*linop.Sparse, error) {
	values := r.Floats("diagonal", min(r.Rows, r.Cols))
	if r.Err() != nil {
		return nil, r.Err()
	}
	d, err := sparse.Diagonal(r.Rows, r.Cols, values)
	return (*linop.Sparse)(d), err
}

func decodeCSR(r *record.Record) (*linop.Sparse, error) {
	start, values := r.Ints("indptr", r.Rows+1), r.Floats("data", record.AnySize)
	indices := r.Ints("indices", len(values))
	if r.Err() != nil {
		return nil, r.Err()
	}
	col := dense.Make[int32](len(indices))
	for k, j := range indices {
		if j < 0 || j > math.MaxInt32 {
			return nil, fmt.Errorf("the column index %d lies outside a %d×%d matrix", j, r.Rows, r.Cols)
		}
		col[k] = int32(j)
	}
	return linop.NewCSR(r.Rows, r.Cols, start, col, values)
}

// Factor implements [linop.Factorer].
func (m *Model) Factor(ctx context.Context, shift float64) (linop.Factorization, error) {
	return m.entries.Factor(ctx, shift)
}
