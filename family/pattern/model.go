package pattern

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/record"
	"github.com/matprobe/matprobe/internal/rowfit"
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
	symmetric bool // it equals its adjoint
	plain     bool // it is complex, and equals its plain transpose
}

// NewModel returns s as a model. Set symmetric only if s equals its transpose, or if complex its adjoint.
func NewModel(s *linop.Sparse, symmetric bool) *Model {
	return &Model{entries: s, symmetric: symmetric}
}

// NewPlainSymmetricModel returns as a model an s that equals its plain transpose, in either field.
func NewPlainSymmetricModel(s *linop.Sparse) *Model {
	isComplex := s.Traits().Complex
	return &Model{s, !isComplex, isComplex}
}

func (m *Model) stored() *sparse.Matrix { return (*sparse.Matrix)(m.entries) }

// Sparse returns the entries.
func (m *Model) Sparse() *linop.Sparse { return m.entries }

// Dims implements [linop.Operator].
func (m *Model) Dims() (rows, cols int) { return m.entries.Dims() }

// Traits implements [linop.Describer].
func (m *Model) Traits() linop.Traits {
	t := linop.Traits{Transpose: true, Symmetric: m.symmetric, Cheap: true}.In(m.stored().Field())
	t.Symmetric = t.Symmetric || m.plain
	return t
}

// Mul implements [linop.Operator].
func (m *Model) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, m, x, false)
}

// MulT implements [linop.Transposer].
func (m *Model) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, m, x, true)
}

// MulPlanes implements [linop.Planar].
func (m *Model) MulPlanes(ctx context.Context, dst, x dense.Mat, adjoint bool) error {
	return m.entries.MulPlanes(ctx, dst, x, adjoint && !m.symmetric)
}

// Parameters returns the number of stored entries.
func (m *Model) Parameters() int { return m.entries.NNZ() }

// Scaled implements [family.Model].
func (m *Model) Scaled(c float64) family.Model {
	return m.changed(func(_ sparse.Support, parts []float64) { dense.Column(parts).Scale(c) })
}

// Rescaled implements [family.RescalableModel].
func (m *Model) Rescaled(left, right []float64) family.Model {
	return m.changed(func(s sparse.Support, parts []float64) {
		for i := range left {
			for k := s.Start[i]; k < s.Start[i+1]; k++ {
				parts[k] *= left[i] * right[s.Col[k]]
			}
		}
	})
}

// changed returns a copy of m, to each plane of whose values a change was made.
func (m *Model) changed(change func(s sparse.Support, parts []float64)) *Model {
	s, values := rowfit.SupportOf(m.entries), rowfit.ValuesOf(m.entries)
	for _, parts := range s.Planes(values) {
		change(s, parts)
	}
	return &Model{rowfit.MatrixIn(m.stored().Field(), s, values), m.symmetric, m.plain}
}

// Record returns the array "diagonal" if the model stores just its main
// diagonal, and otherwise the compressed rows "indptr", "indices" and "data".
func (m *Model) Record() *record.Record {
	s := m.stored().Support()
	re, im := m.stored().Values()
	values := dense.Column(re)
	if im != nil {
		values = dense.FromPlanes(values, dense.Column(im))
	}
	if isDiagonal(s) {
		r := record.New(layoutDiagonal, m)
		r.PutVector("diagonal", values)
		return r
	}
	indices := dense.Make[int](s.Len())
	for k, j := range s.Col {
		indices[k] = int(j)
	}
	r := record.New(layoutCSR, m)
	r.PutInts("indptr", s.Start)
	r.PutInts("indices", indices)
	r.PutVector("data", values)
	return r
}

func isDiagonal(s sparse.Support) bool {
	if s.Len() != min(s.Rows, s.Cols) {
		return false
	}
	for k, j := range s.Col {
		if int(j) != k || s.Start[k+1] != k+1 {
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
	m := &Model{s, r.Symmetric, r.PlainSymmetric}
	if m.symmetric && (r.Complex || !r.Has("diagonal")) && !s.IsSymmetric() || m.plain && !m.equalsTranspose() {
		return nil, fmt.Errorf("it is marked symmetric, but its entries are not")
	}
	return m, nil
}

// equalsTranspose reports whether both planes of a complex model are symmetric.
func (m *Model) equalsTranspose() bool {
	re, im := m.stored().Values()
	return (*linop.Sparse)(m.stored().With(re, nil)).IsSymmetric() && (*linop.Sparse)(m.stored().With(im, nil)).IsSymmetric()
}

// partsOf returns the planes of a column of values. In a complex record im is never nil.
func partsOf(r *record.Record, values dense.Mat) (re, im []float64) {
	if values = r.Field().Promote(values); r.Complex {
		im = append([]float64{}, values.Imag().Data[:values.Rows]...)
	}
	return values.Real().Data[:values.Rows], im
}

func decodeDiagonal(r *record.Record) (*linop.Sparse, error) {
	values := r.Vector("diagonal", min(r.Rows, r.Cols))
	if r.Err() != nil {
		return nil, r.Err()
	}
	re, im := partsOf(r, values)
	d, err := sparse.Diagonal(r.Rows, r.Cols, re)
	if err != nil {
		return nil, err
	}
	return (*linop.Sparse)(d.With(re, im)), nil
}

func decodeCSR(r *record.Record) (*linop.Sparse, error) {
	start, values := r.Ints("indptr", r.Rows+1), r.Vector("data", record.AnySize)
	indices := r.Ints("indices", values.Rows)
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
	re, im := partsOf(r, values)
	s, err := linop.NewCSR(r.Rows, r.Cols, start, col, re)
	if err != nil {
		return nil, err
	}
	return (*linop.Sparse)((*sparse.Matrix)(s).With(re, im)), nil
}

// Factor implements [linop.Factorer].
func (m *Model) Factor(ctx context.Context, shift float64) (linop.Factorization, error) {
	return m.entries.Factor(ctx, shift)
}

// FactorC is Factor at a complex shift.
func (m *Model) FactorC(ctx context.Context, shift complex128) (linop.Factorization, error) {
	return m.entries.FactorC(ctx, shift)
}
