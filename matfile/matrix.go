// Package matfile reads and writes real and complex matrices: Matrix Market, NumPy's .npy
// and .npz, SciPy's sparse .npz, MATLAB level 5 and 7 files, and delimited
// text.
//
// A file is recognised by its content, and may be compressed with gzip or
// bzip2. Whatever cannot be read as one definite matrix is refused with
// the cause, and never cast.
package matfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// Matrix is the content of a matrix file. Exactly one of Dense, DenseC and Sparse is set.
type Matrix struct {
	Rows, Cols int
	Dense      *mat.Dense
	DenseC     *linop.Dense  // with complex entries; see [linop.NewDenseC] and [linop.ToCDense]
	Sparse     *linop.Sparse // real or complex
	Symmetric  bool          // the file declares that A = Aᵀ
	Hermitian  bool          // the file declares that a complex A = Aᴴ
	Vector     bool          // the file holds a one-dimensional array, read as a column

	// Skipped names the lines and columns of a table that were not taken for
	// data, for the user to see. It is empty if there are none.
	Skipped string
}

// Stored returns m as a *[linop.Dense] or a *[linop.Sparse].
func (m *Matrix) Stored() linop.Operator {
	switch {
	case m.Dense != nil:
		return linop.NewDense(m.Dense)
	case m.DenseC != nil:
		return m.DenseC
	}
	return m.Sparse
}

// Operator is [Matrix.Stored] with the symmetry that the file declares.
func (m *Matrix) Operator() linop.Operator {
	switch {
	case m.Symmetric:
		return linop.AsSymmetric(m.Stored())
	case m.Hermitian:
		return linop.AsHermitian(m.Stored())
	}
	return m.Stored()
}

// IsComplex reports whether the file holds complex numbers, whatever their values.
func (m *Matrix) IsComplex() bool { return linop.TraitsOf(m.Stored()).Complex }

// TellSkipped gives notify a line about Skipped, unless that is empty.
func (m *Matrix) TellSkipped(name string, notify func(message string)) {
	if m.Skipped != "" {
		notify(fmt.Sprintf("%s: read as %d×%d, skipping %s", name, m.Rows, m.Cols, m.Skipped))
	}
}

// ToDense returns m.Dense itself, or a dense copy of m.Sparse if that has at
// most MaxEntries entries and fits in memory. It refuses complex entries.
func (m *Matrix) ToDense() (*mat.Dense, error) {
	if m.Dense != nil {
		return m.Dense, nil
	}
	if m.IsComplex() {
		return nil, errComplex
	}
	d, err := m.ToPlanes()
	if err != nil {
		return nil, err
	}
	return d.Dense(), nil
}

// ToPlanes is ToDense for either field, in the form that matprobe's own packages use.
func (m *Matrix) ToPlanes() (_ dense.Mat, err error) {
	if d, ok := m.Stored().(*linop.Dense); ok {
		return d.Planes(), nil
	}
	rows, cols := m.Sparse.Dims()
	s, values := sparseParts(m.Sparse)
	var data planes
	if data.re, err = allocate([]int{rows, cols}); err == nil && values.im != nil {
		data.im, err = allocate([]int{rows, cols})
	}
	if err != nil {
		return dense.Mat{}, err
	}
	d := data.matrix(rows, cols)
	for k, at := range s.Places() {
		d.SetC(at.Row, at.Col, values.at(k))
	}
	return d, nil
}

// OfPlanes is the reverse of [Matrix.ToPlanes], and shares the memory of d.
func OfPlanes(d dense.Mat) *Matrix {
	if d.Field() == dense.Complex {
		return &Matrix{Rows: d.Rows, Cols: d.Cols, DenseC: linop.DenseOf(d)}
	}
	return &Matrix{Rows: d.Rows, Cols: d.Cols, Dense: d.Dense()}
}

func sparseParts(s *linop.Sparse) (*sparse.Matrix, planes) {
	re, im := (*sparse.Matrix)(s).Values()
	return (*sparse.Matrix)(s), planes{re, im}
}

// denseMatrix wraps the row-major data of an array of at most two dimensions.
func denseMatrix(shape []int, data planes) (*Matrix, error) {
	rows, cols, err := matrixDims(shape)
	if err != nil {
		return nil, err
	}
	if p, v := data.firstNonFinite(); p >= 0 {
		return nil, nonFiniteError(p/cols, p%cols, v)
	}
	m := OfPlanes(data.matrix(rows, cols))
	m.Vector = len(shape) == 1
	return m, nil
}

// triplets lists the entries of a sparse matrix, with indices from zero.
type triplets struct {
	i, j []int
	v    planes
}

// sparseMatrix sums duplicate entries and keeps explicit zeros.
func sparseMatrix(shape []int, t triplets) (*Matrix, error) {
	rows, cols, err := matrixDims(shape)
	if err != nil {
		return nil, err
	}
	var s *linop.Sparse
	if t.v.im == nil {
		s, err = linop.NewSparse(rows, cols, t.i, t.j, t.v.re)
	} else {
		s, err = linop.NewSparseC(rows, cols, t.i, t.j, t.v.matrix(len(t.v.re), 1).Complex128s())
	}
	if err != nil {
		return nil, err
	}
	return wrapSparse(shape, s)
}

// wrapSparse checks the entries once they are summed, since a sum may overflow.
func wrapSparse(shape []int, s *linop.Sparse) (*Matrix, error) {
	stored, values := sparseParts(s)
	if p, v := values.firstNonFinite(); p >= 0 {
		for k, at := range stored.Places() {
			if k == p {
				return nil, nonFiniteError(at.Row, at.Col, v)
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

func nonFiniteError(i, j int, v float64) error {
	return fmt.Errorf("the entry in row %d, column %d (counting from 1) is %v; every entry must be finite", i+1, j+1, v)
}

var (
	errComplex   = errors.New("the numbers are complex, where only real ones will do")
	errTruncated = errors.New("the file is truncated: it ends before the data that its header promises")
)
