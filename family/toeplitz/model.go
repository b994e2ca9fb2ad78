package toeplitz

import (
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
	convolver func() *fft.Convolver
}

func newModel(s shape, diagonals []float64) *Model {
	return &Model{s, diagonals, sync.OnceValue(func() *fft.Convolver {
		if s.kind == Hankel {
			return fft.NewConvolver(s.rows, s.cols, nil, diagonals)
		}
		return fft.NewConvolver(s.rows, s.cols, diagonals, nil)
	})}
}

// At returns the entry in row i and column j.
func (m *Model) At(i, j int) float64 { return m.diagonals[m.shape.diagonalOf(i, j)] }

// Dims implements [linop.Operator].
func (m *Model) Dims() (rows, cols int) { return m.shape.rows, m.shape.cols }

// Traits implements [linop.Describer].
func (m *Model) Traits() linop.Traits {
	s := m.shape
	return linop.Traits{Transpose: true, Cheap: true, Symmetric: s.symmetric || s.kind == Hankel && s.rows == s.cols}
}

// Mul implements [linop.Operator].
func (m *Model) Mul(ctx context.Context, dst, x *mat.Dense) error { return m.apply(ctx, dst, x, false) }

// MulT implements [linop.Transposer].
func (m *Model) MulT(ctx context.Context, dst, x *mat.Dense) error { return m.apply(ctx, dst, x, true) }

func (m *Model) apply(ctx context.Context, dst, x *mat.Dense, transpose bool) error {
	if err := linop.CheckShapes(dst, m, x, transpose); err != nil {
		return err
	}
	return m.convolver().Mul(ctx, dense.Of(dst), dense.Of(x), transpose)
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
	column, row := dense.Make[float64](s.rows), dense.Make[float64](s.cols)
	for i := range column {
		column[i] = m.At(i, 0)
	}
	for j := range row {
		row[j] = m.At(s.storedRow(), j)
	}
	r.PutFloats("column", column)
	if s.kind != Circulant {
		r.PutFloats("row", row)
	}
	return r
}

// storedRow returns the row that defines a member, with its first column.
func (s shape) storedRow() int {
	if s.kind == Hankel {
		return s.rows - 1
	}
	return 0
}

func (f Family) decode(r *record.Record) (family.Model, error) {
	s := shape{kind: f, rows: r.Rows, cols: r.Cols, symmetric: r.Symmetric}
	if r.Layout != f.String() || f == Circulant && s.rows != s.cols {
		return nil, fmt.Errorf("a %s model cannot be %d×%d with the layout %q", f, s.rows, s.cols, r.Layout)
	}
	column := r.Floats("column", s.rows)
	var row []float64
	if f != Circulant {
		row = r.Floats("row", s.cols)
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	if f == Circulant {
		diagonals := dense.Make[float64](2*s.rows - 1)
		copy(diagonals[copy(diagonals, column[1:]):], column)
		return checked(s, diagonals)
	}
	diagonals := dense.Make[float64](s.diagonals())
	for j, v := range row {
		diagonals[s.diagonalOf(s.storedRow(), j)] = v
	}
	for i, v := range column {
		diagonals[s.diagonalOf(i, 0)] = v
	}
	return checked(s, diagonals)
}

func checked(s shape, diagonals []float64) (family.Model, error) {
	if s.symmetric && !slices.Equal(diagonals, s.transposeDiagonals(diagonals)) {
		return nil, fmt.Errorf("the %s model is not symmetric, though it says so", s.kind)
	}
	return newModel(s, diagonals), nil
}
