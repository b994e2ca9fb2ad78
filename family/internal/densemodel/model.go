// Package densemodel is the model of the families whose members may be dense
// matrices with no further structure.
package densemodel

import (
	"errors"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/record"
	"github.com/matprobe/matprobe/linop"
)

// The layout of a record, and the name of its one array.
const (
	Layout = "dense"
	Array  = "matrix"
)

// Model is a matrix held as all its entries.
type Model struct {
	*linop.Dense
	symmetric bool
}

// New returns the model that shares the given entries. It is marked symmetric, or Hermitian,
// if they are exactly so.
func New(entries dense.Mat) *Model {
	return &Model{linop.DenseOf(entries), entries.Rows == entries.Cols && dense.Equal(entries, entries.T())}
}

// Traits implements [linop.Describer].
func (m *Model) Traits() linop.Traits {
	return linop.Traits{Transpose: true, Symmetric: m.symmetric, Cheap: true}.In(m.Planes().Field())
}

// Parameters implements [family.Model].
func (m *Model) Parameters() int {
	rows, cols := m.Dims()
	return rows * cols
}

// Scaled implements [family.Model].
func (m *Model) Scaled(c float64) family.Model {
	entries := m.Planes().Clone()
	entries.Scale(c)
	return &Model{linop.DenseOf(entries), m.symmetric}
}

// Record implements [family.Model].
func (m *Model) Record() *record.Record {
	r := record.New(Layout, m)
	r.PutMatrix(Array, m.Planes())
	return r
}

// Decode returns the model that a record holds.
func Decode(r *record.Record) (family.Model, error) {
	entries := r.Matrix(Array, r.Rows, r.Cols)
	if r.Err() != nil {
		return nil, r.Err()
	}
	m := New(entries)
	if r.Symmetric && !m.symmetric {
		return nil, errors.New("it is marked symmetric, but its entries are not")
	}
	m.symmetric = r.Symmetric
	return m, nil
}
