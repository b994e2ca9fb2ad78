package toeplitz

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
	"github.com/matprobe/matprobe/internal/record"
	"github.com/matprobe/matprobe/linop"
)

// Model is a Toeplitz, circulant or Hankel matrix, applied by FFT.
type Model struct {
	shape     shape
	diagonals []float64
	convolver func() convolver
}

func newModel(s shape, diagonals []float64) *Model {
	return &Model{s, diagonals, sync.OnceValue(func() convolver {
		if s.kind == Hankel {
			return s.newConvolver(nil, diagonals)
		}
		return s.newConvolver(diagonals, nil)
	})}
}

// convolver multiplies by a Toeplitz plus a Hankel matrix. It has a part for each plane.
type convolver []*fft.Convolver

// newConvolver takes the diagonals of the two terms, one of which may be nil.
func (s shape) newConvolver(diagonals, antidiagonals []float64) (c convolver) {
	for p := range s.planes() {
		c = append(c, fft.NewConvolver(s.rows, s.cols, s.plane(diagonals, p), s.plane(antidiagonals, p)))
	}
	return c
}

// mul takes blocks of the matrix's own field.
func (c convolver) mul(ctx context.Context, dst, x dense.Mat, adjoint bool) error {
	if len(c) == 1 {
		return c[0].Mul(ctx, dst, x, adjoint)
	}
	more, loan := dense.Complex.Borrow(dst.Rows, dst.Cols)
	defer loan.Release()
	for p := range 2 {
		if err := cmp.Or(c[0].Mul(ctx, dst.Plane(p), x.Plane(p), adjoint), c[1].Mul(ctx, more.Plane(p), x.Plane(p), adjoint)); err != nil {
			return err
		}
	}
	if adjoint {
		dst.AddScaledC(-1i, more)
	} else {
		dst.AddScaledC(1i, more)
	}
	return nil
}

// At returns the entry in row i and column j. It panics if the model is complex.
func (m *Model) At(i, j int) float64 {
	return m.shape.column(m.diagonals).At(m.shape.diagonalOf(i, j), 0)
}

// AtC is At for a model that may be complex.
func (m *Model) AtC(i, j int) complex128 {
	return m.shape.column(m.diagonals).AtC(m.shape.diagonalOf(i, j), 0)
}

// Dims implements [linop.Operator].
func (m *Model) Dims() (rows, cols int) { return m.shape.rows, m.shape.cols }

// Traits implements [linop.Describer].
func (m *Model) Traits() linop.Traits {
	s := m.shape
	return linop.Traits{
		Transpose: true, Cheap: true, Complex: s.field == dense.Complex,
		Hermitian: s.hermitian, Symmetric: s.symmetric && !s.hermitian || s.kind == Hankel && s.rows == s.cols,
	}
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
	return m.convolver().mul(ctx, dst, x, adjoint)
}

// Parameters implements [family.Model].
func (m *Model) Parameters() int { return m.shape.parameters() }

// Scaled implements [family.Model].
func (m *Model) Scaled(c float64) family.Model {
	diagonals := dense.Copy(m.diagonals)
	dense.Column(diagonals).Scale(c)
	return newModel(m.shape, diagonals)
}

// Record implements [family.Model]. Its arrays are the arguments of SciPy's
// toeplitz, circulant and hankel.
func (m *Model) Record() *record.Record {
	r, s := record.New(m.shape.kind.String(), m), m.shape
	column, row := s.field.New(s.rows, 1), s.field.New(s.cols, 1)
	s.eachEdge(m.diagonals, column, row, func(edge, diagonal *float64) { *edge = *diagonal })
	r.PutVector("column", column)
	if s.kind != Circulant {
		r.PutVector("row", row)
	}
	return r
}

// eachEdge visits the numbers of the row and then of the column that define a member, each with its
// place among the diagonals. They are the first of each, but the last row of a Hankel matrix.
func (s shape) eachEdge(diagonals []float64, column, row dense.Mat, visit func(edge, diagonal *float64)) {
	stored := 0
	if s.kind == Hankel {
		stored = s.rows - 1
	}
	for p := range s.planes() {
		own, column, row := s.plane(diagonals, p), column.Plane(p).Data, row.Plane(p).Data
		for j := range s.cols {
			visit(&row[j], &own[s.diagonalOf(stored, j)])
		}
		for i := range s.rows {
			visit(&column[i], &own[s.diagonalOf(i, 0)])
		}
	}
}

func (f Family) decode(r *record.Record) (family.Model, error) {
	s := shape{kind: f, rows: r.Rows, cols: r.Cols, field: r.Field(), symmetric: r.Symmetric || r.PlainSymmetric, hermitian: r.Complex && r.Symmetric}
	if r.Layout != f.String() || f == Circulant && s.rows != s.cols {
		return nil, fmt.Errorf("a %s model cannot be %d×%d with the layout %q", f, s.rows, s.cols, r.Layout)
	}
	column := r.Vector("column", s.rows)
	row := column
	if f != Circulant {
		row = r.Vector("row", s.cols)
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	diagonals := s.stacked(s.diagonals())
	s.eachEdge(diagonals, s.field.Promote(column), s.field.Promote(row), func(edge, diagonal *float64) { *diagonal = *edge })
	if f == Circulant {
		shape{kind: f, rows: s.rows, cols: s.cols, field: s.field}.unfold(diagonals)
	}
	if s.symmetric && !slices.Equal(diagonals, s.transposeDiagonals(diagonals, s.hermitian)) {
		return nil, fmt.Errorf("the %s model is not symmetric, though it says so", s.kind)
	}
	return newModel(s, diagonals), nil
}
