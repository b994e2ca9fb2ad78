// Package rowfit fits a matrix with a known support to products, one row at a
// time.
package rowfit

import (
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// SupportOf returns the stored entries of s, whose memory it shares.
func SupportOf(s *linop.Sparse) sparse.Support { return (*sparse.Matrix)(s).Support() }

// Matrix returns the operator with the given values on s, whose memory it shares.
func Matrix(s sparse.Support, values []float64) *linop.Sparse {
	return (*linop.Sparse)(s.Matrix(values))
}

// MatrixIn is Matrix in the field f, which holds even if s is empty.
func MatrixIn(f dense.Field, s sparse.Support, values []float64) *linop.Sparse {
	return (*linop.Sparse)(s.MatrixIn(f, values))
}

// ValuesOf returns a copy of the stored values of s, as its support lays them out.
func ValuesOf(s *linop.Sparse) []float64 {
	re, im := (*sparse.Matrix)(s).Values()
	values := dense.Make[float64](len(re) + len(im))
	dense.Column(values[:len(re)]).CopyFrom(dense.Column(re))
	dense.Column(values[len(re):]).CopyFrom(dense.Column(im))
	return values
}
