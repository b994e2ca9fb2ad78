// Package matfile reads and writes real matrices: Matrix Market, NumPy's .npy
// and .npz, SciPy's sparse .npz, MATLAB level 5 and 7 files, and delimited
// text.
//
// A file is recognised by its content, and may be compressed with gzip or
// bzip2. Whatever cannot be read as one definite real matrix is refused with
// the cause, and never cast.
package matfile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// Matrix is the content of a matrix file. Exactly one of Dense and Sparse is set.
type Matrix struct {
	Rows, Cols int
	Dense      *mat.Dense
	Sparse     *linop.Sparse
	Symmetric  bool // the file declares the matrix symmetric
	Vector     bool // the file holds a one-dimensional array, read as a column

	// Skipped names the lines and columns of a table that were not taken for
	// data, for the user to see. It is empty if there are none.
	Skipped string
}

// Operator returns m as an operator, declared symmetric if the file says so.
func (m *Matrix) Operator() linop.Operator {
	var op linop.Operator = m.Sparse
	if m.Dense != nil {
		op = linop.NewDense(m.Dense)
	}
	if m.Symmetric {
		return linop.AsSymmetric(op)
	}
	return op
}

// TellSkipped gives notify a line about Skipped, unless that is empty.
func (m *Matrix) TellSkipped(name string, notify func(message string)) {
	if m.Skipped != "" {
		notify(fmt.Sprintf("%s: read as %d×%d, skipping %s", name, m.Rows, m.Cols, m.Skipped))
	}
}

// ToDense returns m.Dense itself, or a dense copy of m.Sparse if that has at
// most MaxEntries entries and fits in memory.
func (m *Matrix) ToDense() (*mat.Dense, error) {
	if m.Dense != nil {
		return m.Dense, nil
	}
	rows, cols := m.Sparse.Dims()
	data, err := allocate([]int{rows, cols})
	if err != nil {
		return nil, err
	}
	d := mat.NewDense(rows, cols, data)
	for e := range m.Sparse.Entries() {
		d.Set(e.Row, e.Col, e.Value)
	}
	return d, nil
}

// denseMatrix wraps the row-major data of an array of at most two dimensions.
func denseMatrix(shape []int, data []float64) (*Matrix, error) {
	rows, cols, err := matrixDims(shape)
	if err != nil {
		return nil, err
	}
	if p := firstNonFinite(data); p >= 0 {
		return nil, nonFiniteError(p/cols, p%cols, data[p])
	}
	return &Matrix{Rows: rows, Cols: cols, Dense: mat.NewDense(rows, cols, data), Vector: len(shape) == 1}, nil
}

// triplets lists the entries of a sparse matrix, with indices from zero.
type triplets struct {
	i, j []int
	v    []float64
}

func (t *triplets) add(i, j int, v float64) {
	t.i, t.j, t.v = append(t.i, i), append(t.j, j), append(t.v, v)
}

// sparseMatrix sums duplicate entries and keeps explicit zeros.
func sparseMatrix(shape []int, t triplets) (*Matrix, error) {
	rows, cols, err := matrixDims(shape)
	if err != nil {
		return nil, err
	}
	s, err := linop.NewSparse(rows, cols, t.i, t.j, t.v)
	if err != nil {
		return nil, err
	}
	return wrapSparse(shape, s)
}

// wrapSparse checks the entries once they are summed, since a sum may overflow.
func wrapSparse(shape []int, s *linop.Sparse) (*Matrix, error) {
	if p := firstNonFinite(s.Values()); p >= 0 {
		for e := range s.Entries() {
			if p--; p < 0 {
				return nil, nonFiniteError(e.Row, e.Col, e.Value)
			}
		}
	}
	rows, cols := s.Dims()
	return &Matrix{Rows: rows, Cols: cols, Sparse: s, Vector: len(shape) == 1}, nil
}

// matrixDims takes a scalar for a 1×1 matrix and a vector for a column.
func matrixDims(shape []int) (rows, cols int, err error) {
	rows, cols = 1, 1
	switch len(shape) {
	case 0:
	case 1:
		rows = shape[0]
	case 2:
		rows, cols = shape[0], shape[1]
	default:
		return 0, 0, fmt.Errorf("the array is %s, but a matrix has two dimensions; save one slice of it", formatShape(shape))
	}
	if rows <= 0 || cols <= 0 {
		return 0, 0, fmt.Errorf("the matrix is empty (%d×%d)", rows, cols)
	}
	if max(rows, cols) > MaxDim {
		return 0, 0, fmt.Errorf("the matrix is %d×%d, past the limit of %d rows or columns", rows, cols, MaxDim)
	}
	return rows, cols, nil
}

func formatShape(shape []int) string {
	if len(shape) == 0 {
		return "scalar"
	}
	parts := make([]string, len(shape))
	for k, n := range shape {
		parts[k] = strconv.Itoa(n)
	}
	return strings.Join(parts, "×")
}

// firstNonFinite returns the index of the first NaN or infinity, or −1.
func firstNonFinite(data []float64) int {
	if dense.Wrap(len(data), 1, data).Finite() {
		return -1
	}
	return slices.IndexFunc(data, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}

func nonFiniteError(i, j int, v float64) error {
	return fmt.Errorf("the entry in row %d, column %d (counting from 1) is %v; every entry must be finite", i+1, j+1, v)
}

var (
	errComplex   = errors.New("the data is complex, and only real matrices are supported; save the real part, or the real form [Re -Im; Im Re]")
	errTruncated = errors.New("the file is truncated: it ends before the data that its header promises")
)
