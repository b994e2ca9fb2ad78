// Package rowfit fits a matrix with a known support to products, one row at a
// time.
package rowfit

import (
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// SupportOf returns the stored entries of s, whose memory it shares.
func SupportOf(s *linop.Sparse) sparse.Support { return (*sparse.Matrix)(s).Support() }

// Matrix returns the operator with the given values on s, whose memory it shares.
func Matrix(s sparse.Support, values []float64) *linop.Sparse {
	return (*linop.Sparse)(s.Matrix(values))
}
