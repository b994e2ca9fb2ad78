package linop

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/matprobe/matprobe/internal/banded"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// stored is a square matrix M = A + shift·I whose entries can be read.
type stored struct {
	n     int
	shift float64

	// A dense A has a stride instead of rowStart, and all its rows share col.
	rowStart []int
	stride   int
	col      []int32
	val      []float64

	band *banded.Full // if A is one
}

func (d *Dense) stored(shift float64) *stored {
	every := make([]int32, d.m.Cols)
	for j := range every {
		every[j] = int32(j)
	}
	return &stored{n: d.m.Rows, shift: shift, stride: d.m.Stride, col: every, val: d.m.Data}
}

func (s *Sparse) stored(shift float64) *stored {
	rowStart, col, val := s.CSR()
	m := &stored{n: s.rows, shift: shift, rowStart: rowStart, col: col, val: val}
	if band, ok := s.fullBand(); ok {
		m.band = &band
	}
	return m
}

// row returns row i of A, with the columns ascending.
func (m *stored) row(i int) (cols []int32, values []float64) {
	if m.rowStart == nil {
		return m.col, m.val[i*m.stride:][:len(m.col)]
	}
	lo, hi := m.rowStart[i], m.rowStart[i+1]
	return m.col[lo:hi], m.val[lo:hi]
}

// inParts shares the rows among the threads.
func (m *stored) inParts(work func(lo, hi int)) {
	parallel.Range(m.n, 1<<15/(1+len(m.val)/m.n), work)
}

// at returns entry (i, j) of A.
func (m *stored) at(i, j int) float64 {
	cols, values := m.row(i)
	if k, ok := find(cols, j); ok {
		return values[k]
	}
	return 0
}

// find returns the place of j among ascending columns.
func find(cols []int32, j int) (k int, ok bool) {
	// In a dense row or a band, it follows from the first column.
	if len(cols) > 0 {
		if k = j - int(cols[0]); uint(k) < uint(len(cols)) && int(cols[k]) == j {
			return k, true
		}
	}
	return slices.BinarySearch(cols, int32(j))
}

// symmetric reports whether entries (i, j) and (j, i) always agree, to within
// tol times the geometric mean of their diagonal entries.
func (m *stored) symmetric(tol float64) bool {
	if m.band != nil && m.band.Width() == 1 {
		return true
	}
	root := func(i int) float64 { return math.Sqrt(math.Abs(m.at(i, i) + m.shift)) }
	var differ atomic.Bool
	m.inParts(func(lo, hi int) {
		for i := lo; i < hi && !differ.Load(); i++ {
			if m.mirroredInBand(i) {
				continue
			}
			cols, values := m.row(i)
			for k, j := range cols {
				if gap := math.Abs(values[k] - m.at(int(j), i)); gap != 0 && !(gap <= tol*root(i)*root(int(j))) {
					differ.Store(true)
				}
			}
		}
	})
	return !differ.Load()
}

// ErrFalseSymmetry reports a false claim of symmetry.
var ErrFalseSymmetry = errors.New("the operator is not symmetric, though it was declared so")

// printedAsymmetry is a tolerance for [CheckSymmetric] that few printed digits still meet.
const printedAsymmetry = 3e-3

// CheckSymmetric returns an error that wraps [ErrFalseSymmetry] and names an entry, if a is a stored square
// matrix, or a view of one, in which that entry is farther from its mirror image
// than tol times the geometric mean of the norms of their rows.
func CheckSymmetric(a Operator, tol float64) error {
	if s, ok := TraitsOf(a).Stored.(interface{ asymmetry(tol float64) error }); ok {
		return s.asymmetry(tol)
	}
	return nil
}

func (d *Dense) asymmetry(tol float64) error  { return d.stored(0).asymmetry(tol) }
func (s *Sparse) asymmetry(tol float64) error { return s.stored(0).asymmetry(tol) }

func (m *stored) asymmetry(tol float64) error {
	if m.symmetric(0) {
		return nil
	}
	roots := make([]float64, m.n)
	for i := range roots {
		_, values := m.row(i)
		roots[i] = math.Sqrt(dense.Norm2(values))
	}
	for i := range m.n {
		cols, values := m.row(i)
		for k, j := range cols {
			if mirror := m.at(int(j), i); math.Abs(values[k]-mirror) > tol*roots[i]*roots[j] {
				return fmt.Errorf("%w: entry (%d, %d), counting from 0, is %.6g and its mirror image %.6g", ErrFalseSymmetry, i, j, values[k], mirror)
			}
		}
	}
	return nil
}

// mirroredInBand is a quick test that row i, right of the diagonal, equals
// column i below it, for a full band that is as wide on both sides.
func (m *stored) mirroredInBand(i int) bool {
	b := m.band
	if b == nil || b.Lower != b.Upper || !b.Whole(i-b.Lower, i+b.Lower+1) {
		return false
	}
	at := b.Start(i) + b.Lower
	for k, v := range m.val[at:][:b.Upper+1] {
		if v != m.val[at+2*k*b.Lower] {
			return false
		}
	}
	return true
}
