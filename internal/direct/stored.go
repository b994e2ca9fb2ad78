// Package direct solves with stored matrices, dense or sparse and real or complex, plus a
// diagonal shift. It chooses as little pivoting and scaling as is safe, finds out how much
// refinement its solves need, and refuses a matrix that is singular to working precision.
package direct

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"sync/atomic"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/sparse"
)

// Stored is a matrix whose entries can be read. They must not change while it or its solvers are in use.
type Stored struct {
	dense  dense.Mat
	sparse *sparse.Matrix // or nil
}

// OfDense views a.
func OfDense(a dense.Mat) *Stored { return &Stored{dense: a} }

// OfSparse views a.
func OfSparse(a *sparse.Matrix) *Stored { return &Stored{sparse: a} }

func (s *Stored) dims() (rows, cols int) {
	if s.sparse != nil {
		return s.sparse.Dims()
	}
	return s.dense.Rows, s.dense.Cols
}

// Hermitian reports whether the matrix equals its adjoint.
func (s *Stored) Hermitian() bool {
	rows, cols := s.dims()
	return rows == cols && s.shifted(dense.Constant(rows, 0)).mirrored(dense.Adjoint, 0)
}

// CheckMirrored returns an error that names an entry, if the square matrix A has one that is farther
// from its fellow in op(A) than tol times the geometric mean of the norms of their rows.
func (s *Stored) CheckMirrored(op dense.Op, tol float64) error {
	n, cols := s.dims()
	if n != cols {
		return fmt.Errorf("the matrix is %d×%d", n, cols)
	}
	m := s.shifted(dense.Constant(n, 0))
	if m.mirrored(op, 0) {
		return nil
	}
	roots := make([]float64, n)
	for i := range roots {
		_, sizes := m.sizesOfRow(i)
		roots[i] = math.Sqrt(dense.Norm2(sizes))
	}
	for i := range n {
		cols, first := m.row(i)
		for k, j := range cols {
			if own, mirror := m.value(first+k), m.at(int(j), i); distance(own, mirror, op) > tol*roots[i]*roots[j] {
				return fmt.Errorf("entry (%d, %d), counting from 0, is %s and its mirror image %s", i, j, spell(own), spell(mirror))
			}
		}
	}
	return nil
}

func spell(z complex128) string {
	if imag(z) == 0 {
		return fmt.Sprintf("%.6g", real(z))
	}
	return fmt.Sprintf("%.6g", z)
}

// shifted is the square matrix M = A + diag(shift), by rows.
type shifted struct {
	*Stored
	n     int
	field dense.Field

	// A dense A has a stride instead of start, and all its rows share col.
	start  []int
	stride int
	col    []int32
	re, im []float64    // im is nil if A is real
	sizes  []float64    // ± the modulus of each entry
	band   *sparse.Band // if A is one, and M is real

	shift            dense.Mat
	shiftRe, shiftIm []float64
}

func (s *Stored) shifted(shift dense.Mat) *shifted {
	m := &shifted{Stored: s, n: shift.Rows, field: shift.Field(), shift: shift}
	m.shiftRe, m.shiftIm = planes(shift)
	if s.sparse == nil {
		a := s.dense
		if a.Field() == dense.Complex {
			a = a.Clone() // so that sizes has its stride
		}
		m.stride, m.col = a.Stride, make([]int32, m.n)
		for j := range m.col {
			m.col[j] = int32(j)
		}
		m.re, m.im = planes(a)
	} else {
		places := s.sparse.Support()
		m.start, m.col = places.Start, places.Col
		m.re, m.im = s.sparse.Values()
		if band, ok := s.sparse.FullBand(); ok && m.field|s.sparse.Field() == dense.Real {
			m.band = &band
		}
	}
	if m.sizes = m.re; m.im != nil {
		m.field, m.sizes = dense.Complex, dense.FromPlanes(dense.Wrap(1, len(m.re), m.re), dense.Wrap(1, len(m.im), m.im)).Abs().Data
	}
	return m
}

// planes returns the numbers of a. A real one has a nil im.
func planes(a dense.Mat) (re, im []float64) {
	if a.Field() == dense.Complex {
		im = a.Imag().Data
	}
	return a.Real().Data, im
}

func number(re, im []float64, k int) complex128 {
	if im == nil {
		return complex(re[k], 0)
	}
	return complex(re[k], im[k])
}

// modulus is cmplx.Abs, and quick for a real number.
func modulus(z complex128) float64 {
	if imag(z) == 0 {
		return math.Abs(real(z))
	}
	return math.Hypot(real(z), imag(z))
}

// row returns the ascending columns of row i of A, and the index of its first value.
func (m *shifted) row(i int) (cols []int32, first int) {
	if m.start == nil {
		return m.col, i * m.stride
	}
	return m.col[m.start[i]:m.start[i+1]], m.start[i]
}

func (m *shifted) sizesOfRow(i int) (cols []int32, sizes []float64) {
	cols, first := m.row(i)
	return cols, m.sizes[first:][:len(cols)]
}

func (m *shifted) value(k int) complex128 { return number(m.re, m.im, k) }

func (m *shifted) shiftAt(i int) complex128 { return number(m.shiftRe, m.shiftIm, i*m.shift.Stride) }

// at returns entry (i, j) of A.
func (m *shifted) at(i, j int) complex128 {
	cols, first := m.row(i)
	if k, ok := find(cols, j); ok {
		return m.value(first + k)
	}
	return 0
}

// diagonal returns entry (i, i) of M.
func (m *shifted) diagonal(i int) complex128 { return m.at(i, i) + m.shiftAt(i) }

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

// inParts shares the rows among the threads.
func (m *shifted) inParts(work func(lo, hi int)) {
	parallel.Range(m.n, 1<<15/(1+len(m.re)/m.n), work)
}

// mul sets dst = M·x, or dst = Mᴴ·x.
func (m *shifted) mul(dst, x dense.Mat, transpose bool) {
	if m.sparse != nil {
		m.sparse.Mul(dst, x, transpose)
	} else {
		dense.Gemm(transpose, false, 1, m.dense, x, 0, dst)
	}
	shift := distinct(m.shift)
	if transpose {
		shift = shift.As(dense.Conjugated)
	}
	if shift.Rows > 1 {
		scaled := dst.Field().Clone(x)
		scaled.ScaleRowsBy(shift)
		dst.AddScaled(1, scaled)
	} else if c := shift.AtC(0, 0); c != 0 {
		dst.AddScaledC(c, x)
	}
}

// distinct returns a shift, or only its first entry if it is a [dense.Constant].
func distinct(shift dense.Mat) dense.Mat {
	if shift.Stride == 0 {
		return shift.RowRange(0, 1)
	}
	return shift
}

// distance returns how far an entry is from op of its mirror image.
func distance(own, mirror complex128, op dense.Op) float64 {
	if op == dense.Adjoint {
		mirror = cmplx.Conj(mirror)
	}
	return modulus(own - mirror)
}

// mirrored reports whether M and op(M) agree in every entry (i, j), to within
// tol times the geometric mean of the diagonal entries i and j.
func (m *shifted) mirrored(op dense.Op, tol float64) bool {
	if m.band != nil && m.band.Width() == 1 {
		return true
	}
	var differ atomic.Bool
	compare := func(i, j int, gap float64) {
		if !(gap <= tol*math.Sqrt(modulus(m.diagonal(i)))*math.Sqrt(modulus(m.diagonal(j)))) {
			differ.Store(true)
		}
	}
	m.inParts(func(lo, hi int) {
		for i := lo; i < hi && !differ.Load(); i++ {
			if m.mirroredInBand(i) {
				continue
			}
			if m.field == dense.Complex {
				compare(i, i, distance(m.diagonal(i), m.diagonal(i), op))
			}
			cols, first := m.row(i)
			for k, j := range cols {
				if gap := distance(m.value(first+k), m.at(int(j), i), op); gap != 0 && int(j) != i {
					compare(i, int(j), gap)
				}
			}
		}
	})
	return !differ.Load()
}

// mirroredInBand is a quick test that row i, right of the diagonal, equals
// column i below it, for a full band that is as wide on both sides.
func (m *shifted) mirroredInBand(i int) bool {
	b := m.band
	if b == nil || b.Lower != b.Upper || !b.Whole(i-b.Lower, i+b.Lower+1) {
		return false
	}
	at := b.Start(i) + b.Lower
	for k, v := range m.re[at:][:b.Upper+1] {
		if v != m.re[at+2*k*b.Lower] {
			return false
		}
	}
	return true
}
