package toeplitz

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// shape is a family at one size. Its members are held as the rows+cols−1 values
// along their diagonals, from the top right, or for Hankel along their
// antidiagonals, from the top left.
type shape struct {
	kind       Family
	rows, cols int
	symmetric  bool
}

func (s shape) diagonals() int { return s.rows + s.cols - 1 }

func (s shape) diagonalOf(i, j int) int {
	if s.kind == Hankel {
		return i + j
	}
	return i - j + s.cols - 1
}

// length returns how many entries lie on diagonal d.
func (s shape) length(d int) int { return min(d+1, s.diagonals()-d, s.rows, s.cols) }

// free views the diagonals that hold the parameters, one each.
func (s shape) free(diagonals []float64) []float64 {
	if s.parameters() == s.diagonals() {
		return diagonals
	}
	return diagonals[s.cols-1:][:s.parameters()]
}

// fold adds to the free diagonals those that are tied to them, and views them.
func (s shape) fold(diagonals []float64) []float64 {
	n, free := s.cols, s.free(diagonals)
	switch {
	case s.kind == Circulant:
		dense.Axpy(1, diagonals[:n-1], diagonals[n:])
		for p := 1; s.symmetric && 2*p < n; p++ {
			free[p] += diagonals[2*n-1-p]
		}
	case s.kind == Toeplitz && s.symmetric:
		for p := 1; p < n; p++ {
			free[p] += diagonals[n-1-p]
		}
	}
	return free
}

// unfold copies the free diagonals to those that are tied to them.
func (s shape) unfold(diagonals []float64) {
	n, free := s.cols, s.free(diagonals)
	switch {
	case s.kind == Circulant:
		for p := 1; s.symmetric && 2*p < n; p++ {
			diagonals[2*n-1-p] = free[p]
		}
		copy(diagonals[:n-1], diagonals[n:])
	case s.kind == Toeplitz && s.symmetric:
		for p := 1; p < n; p++ {
			diagonals[n-1-p] = free[p]
		}
	}
}

func (s shape) parameters() int {
	switch {
	case s.kind == Circulant && s.symmetric:
		return s.cols/2 + 1
	case s.kind == Circulant, s.kind == Toeplitz && s.symmetric:
		return s.cols
	}
	return s.diagonals()
}

// load returns the parameters for each entry of an answer.
func (s shape) load() float64 { return float64(s.parameters()) / float64(s.rows) }

func (s shape) transposedIf(transpose bool) shape {
	if transpose {
		s.rows, s.cols = s.cols, s.rows
	}
	return s
}

// transposeDiagonals returns the diagonals of a member's transpose.
func (s shape) transposeDiagonals(diagonals []float64) []float64 {
	if s.kind == Hankel {
		return diagonals
	}
	return reversed(diagonals)
}

// basis is the orthonormal basis of a shape that has a matrix for each
// parameter.
type basis struct {
	shape
	entry []float64 // the value of the nonzero entries of each matrix
}

func newBasis(s shape) basis {
	lengths := dense.Make[float64](s.diagonals())
	for d := range lengths {
		lengths[d] = float64(s.length(d))
	}
	entry := s.fold(lengths)
	for p, count := range entry {
		entry[p] = 1 / math.Sqrt(count)
	}
	return basis{s, entry}
}

// expand sets dst to the diagonals of the member that has the given
// coordinates, and returns it.
func (b basis) expand(dst, coordinates []float64) []float64 {
	b.weigh(b.free(dst), coordinates)
	b.unfold(dst)
	return dst
}

// member is expand into new memory.
func (b basis) member(coordinates []float64) []float64 {
	return b.expand(dense.Make[float64](b.diagonals()), coordinates)
}

// project sets dst to the coordinates of a matrix, given the sums along its
// diagonals, which it overwrites.
func (b basis) project(dst, sums []float64) { b.weigh(dst, b.fold(sums)) }

func (b basis) weigh(dst, v []float64) {
	parallel.Range(len(v), 1<<15, func(lo, hi int) { floats.MulTo(dst[lo:hi], v[lo:hi], b.entry[lo:hi]) })
}
