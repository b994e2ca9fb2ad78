package toeplitz

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// shape is a family at one size. Its members are held as the rows+cols−1 values
// along their diagonals, from the top right, or for Hankel along their
// antidiagonals, from the top left.
//
// Complex values are stacked, all the real parts before all the imaginary ones. Least
// squares over the complex numbers is then least squares over the reals.
type shape struct {
	kind       Family
	rows, cols int
	field      dense.Field
	symmetric  bool // each entry is tied to its mirror image,
	hermitian  bool // which is its conjugate
}

func (s shape) planes() int { return s.field.Planes() }

// plane views the real parts of stacked values for p = 0, and the imaginary parts for p = 1.
func (s shape) plane(v []float64, p int) []float64 {
	n := len(v) / s.planes()
	return v[p*n:][:n]
}

// column views stacked values as a column.
func (s shape) column(v []float64) dense.Mat { return s.field.Wrap(len(v)/s.planes(), 1, v) }

// stacked returns room for n values.
func (s shape) stacked(n int) []float64 { return dense.Make[float64](n * s.planes()) }

// firstColumn views that of a Toeplitz or circulant member.
func (s shape) firstColumn(diagonals []float64) dense.Mat {
	return s.column(diagonals).RowRange(s.cols-1, s.diagonals())
}

// selfAdjoint reports whether members are tied to equal their adjoints.
func (s shape) selfAdjoint() bool { return s.hermitian || s.symmetric && s.field == dense.Real }

// skew reports whether plane p of a member is the negative of its transpose.
func (s shape) skew(p int) bool { return s.hermitian && p == 1 }

func (s shape) diagonals() int { return s.rows + s.cols - 1 }

func (s shape) diagonalOf(i, j int) int {
	if s.kind == Hankel {
		return i + j
	}
	return i - j + s.cols - 1
}

// length returns how many entries lie on diagonal d.
func (s shape) length(d int) int { return min(d+1, s.diagonals()-d, s.rows, s.cols) }

// free views the diagonals of one plane that hold the parameters, one each.
func (s shape) free(diagonals []float64) []float64 {
	if s.parameters() == s.diagonals() {
		return diagonals
	}
	return diagonals[s.cols-1:][:s.parameters()]
}

// mirrors visits each free diagonal of a symmetric Toeplitz or circulant plane, with the one that
// it is tied to. A diagonal that is its own mirror image is not visited, and in a skew plane is cleared.
func (s shape) mirrors(diagonals []float64, skew bool, visit func(free, tied *float64, sign float64)) {
	n, sign := s.cols, 1.0
	if skew {
		if sign, diagonals[n-1] = -1, 0; s.kind == Hankel {
			clear(diagonals)
		} else if s.kind == Circulant && n%2 == 0 {
			diagonals[n-1+n/2] = 0
		}
	}
	for p := 1; s.symmetric && s.kind == Circulant && 2*p < n; p++ {
		visit(&diagonals[n-1+p], &diagonals[2*n-1-p], sign)
	}
	for p := 1; s.symmetric && s.kind == Toeplitz && p < n; p++ {
		visit(&diagonals[n-1+p], &diagonals[n-1-p], sign)
	}
}

// fold adds to the free diagonals of one plane those that are tied to them, and views them.
func (s shape) fold(diagonals []float64, skew bool) []float64 {
	if n := s.cols; s.kind == Circulant {
		dense.Axpy(1, diagonals[:n-1], diagonals[n:])
	}
	s.mirrors(diagonals, skew, func(free, tied *float64, sign float64) { *free += sign * *tied })
	return s.free(diagonals)
}

// unfold copies the free diagonals to those that are tied to them.
func (s shape) unfold(diagonals []float64) {
	for p := range s.planes() {
		own := s.plane(diagonals, p)
		s.mirrors(own, s.skew(p), func(free, tied *float64, sign float64) { *tied = sign * *free })
		if n := s.cols; s.kind == Circulant {
			copy(own[:n-1], own[n:])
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

// transposeDiagonals returns the diagonals of a member's transpose, or of its adjoint.
func (s shape) transposeDiagonals(diagonals []float64, adjoint bool) []float64 {
	diagonals = dense.Copy(diagonals)
	for p := 0; p < s.planes() && s.kind != Hankel; p++ {
		slices.Reverse(s.plane(diagonals, p))
	}
	if adjoint {
		s.column(diagonals).Conjugate()
	}
	return diagonals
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
	entry := s.fold(lengths, false)
	for p, count := range entry {
		entry[p] = 1 / math.Sqrt(count)
	}
	return basis{s, entry}
}

// expand sets dst to the diagonals of the member that has the given
// coordinates, and returns it.
func (b basis) expand(dst, coordinates []float64) []float64 {
	for p := range b.planes() {
		b.weigh(b.free(b.plane(dst, p)), b.plane(coordinates, p))
	}
	b.unfold(dst)
	return dst
}

// member is expand into new memory.
func (b basis) member(coordinates []float64) []float64 {
	return b.expand(b.stacked(b.diagonals()), coordinates)
}

// project sets dst to the coordinates of a matrix, given the sums along its
// diagonals, which it overwrites.
func (b basis) project(dst, sums []float64) {
	for p := range b.planes() {
		b.weigh(b.plane(dst, p), b.fold(b.plane(sums, p), b.skew(p)))
	}
}

func (b basis) weigh(dst, v []float64) {
	parallel.Range(len(v), 1<<15, func(lo, hi int) { floats.MulTo(dst[lo:hi], v[lo:hi], b.entry[lo:hi]) })
}
