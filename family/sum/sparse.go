package sum

import (
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// This file is arithmetic on sparse terms of either field. Values on their places are laid
// out as a [sparse.Support] has them: the real plane, and then any imaginary one.

func fieldOf(s *linop.Sparse) dense.Field { return (*sparse.Matrix)(s).Field() }

// planesOf views the one or two planes of the values of s.
func planesOf(s *linop.Sparse) [][]float64 {
	re, im := (*sparse.Matrix)(s).Values()
	return [][]float64{re, im}[:fieldOf(s).Planes()]
}

// valuesOf returns the values of s, which the caller must not change.
func valuesOf(s *linop.Sparse) []float64 {
	if fieldOf(s) == dense.Real {
		return s.Values()
	}
	return rowfit.ValuesOf(s)
}

func sparseNorm(s *linop.Sparse) float64 { return dense.Norm2(valuesOf(s)) }

// placesOf iterates over the places of s, with their positions in each plane.
func placesOf(s *linop.Sparse) iter.Seq2[int, sparse.Place] { return (*sparse.Matrix)(s).Places() }

// sparseRows sets dst to some rows of s·x, from lo on.
func sparseRows(dst dense.Mat, s *linop.Sparse, places sparse.Support, lo int, x dense.Mat) {
	re, im := (*sparse.Matrix)(s).Values()
	dense.SparseMulC(dst, places.Start[lo:lo+dst.Rows+1], places.Col, re, im, x)
}

func sparseTimes(s *linop.Sparse, x dense.Mat) dense.Mat {
	places := rowfit.SupportOf(s)
	y := (fieldOf(s) | x.Field()).New(places.Rows, x.Cols)
	sparseRows(y, s, places, 0, x)
	return y
}

func scaledSparse(s *linop.Sparse, rows, cols []float64) *linop.Sparse {
	values := make([]float64, 0, fieldOf(s).Planes()*s.NNZ())
	for _, plane := range planesOf(s) {
		for k, at := range placesOf(s) {
			values = append(values, rows[at.Row]*plane[k]*cols[at.Col])
		}
	}
	return rowfit.MatrixIn(fieldOf(s), rowfit.SupportOf(s), values)
}

func addTo(dst dense.Mat, c float64, s *linop.Sparse) {
	for p, plane := range planesOf(s) {
		into := dst.Plane(p)
		for k, at := range placesOf(s) {
			into.Row(at.Row)[at.Col] += c * plane[k]
		}
	}
}

// difference returns a − b.
func difference(a, b *linop.Sparse) *linop.Sparse {
	places, others := rowfit.SupportOf(a), rowfit.SupportOf(b)
	if fieldOf(a) == fieldOf(b) && slices.Equal(places.Start, others.Start) && slices.Equal(places.Col, others.Col) {
		return rowfit.MatrixIn(fieldOf(a), places, floats.SubTo(places.Zeros(fieldOf(a)), valuesOf(a), valuesOf(b)))
	}
	t := newTriplets(fieldOf(a)|fieldOf(b), a.NNZ()+b.NNZ())
	t.add(1, a)
	t.add(-1, b)
	m, err := t.matrix(places.Rows, places.Cols)
	if err != nil {
		panic(err) // the places are those of valid matrices
	}
	return m
}

// triplets lists the entries of a sparse matrix. Those at one place add up.
type triplets struct {
	is, js []int
	planes [][]float64
}

func newTriplets(field dense.Field, capacity int) *triplets {
	t := &triplets{is: make([]int, 0, capacity), js: make([]int, 0, capacity)}
	for range field.Planes() {
		t.planes = append(t.planes, make([]float64, 0, capacity))
	}
	return t
}

// put lists an entry, which must be of the list's field.
func (t *triplets) put(i, j int, z complex128) {
	t.is, t.js = append(t.is, i), append(t.js, j)
	for p, plane := range t.planes {
		t.planes[p] = append(plane, [2]float64{real(z), imag(z)}[p])
	}
}

// add lists the entries of c·s.
func (t *triplets) add(c float64, s *linop.Sparse) {
	places, values := rowfit.SupportOf(s), valuesOf(s)
	for k, at := range placesOf(s) {
		t.put(at.Row, at.Col, complex(c, 0)*places.At(values, k))
	}
}

func (t *triplets) matrix(rows, cols int) (*linop.Sparse, error) {
	re, err := linop.NewSparse(rows, cols, t.is, t.js, t.planes[0])
	if err != nil || len(t.planes) == 1 {
		return re, err
	}
	im, err := linop.NewSparse(rows, cols, t.is, t.js, t.planes[1])
	if err != nil {
		return nil, err
	}
	return rowfit.MatrixIn(dense.Complex, rowfit.SupportOf(re), slices.Concat(re.Values(), im.Values())), nil
}
