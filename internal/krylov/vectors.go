package krylov

import (
	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
)

// normalize scales x to unit length, unless it is zero, and returns its old length.
func normalize(x []float64) float64 {
	norm := dense.Norm2(x)
	if norm > 0x1p-1000 {
		floats.Scale(1/norm, x)
	} else if norm > 0 {
		floats.Scale(0x1p100, x)
		floats.Scale(1/(norm*0x1p100), x)
	}
	return norm
}

// orthogonalize removes from w its parts along an orthonormal basis, and returns them.
func orthogonalize(w []float64, basis [][]float64) []float64 {
	parts := make([]float64, len(basis), len(basis)+1)
	for i, v := range basis {
		parts[i] = dense.Dot(v, w)
		dense.Axpy(-parts[i], v, w)
	}
	return parts
}

// combine adds c·Σ weights[i]·basis[i] to dst.
func combine(dst []float64, c float64, weights []float64, basis [][]float64) {
	for i, w := range weights {
		dense.Axpy(c*w, basis[i], dst)
	}
}
