package matfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/matprobe/matprobe/linop"
)

// sciPySparse holds, by name, the arrays that scipy.sparse.save_npz writes.
type sciPySparse map[string]member

var errSparseLayout = errors.New("the sparse matrix is damaged: its indices do not agree with its shape and data")

func asSciPySparse(members []member) (sciPySparse, bool) {
	if !slices.ContainsFunc(members, func(m member) bool { return m.name == "format" && m.isText() && m.size < 100 }) {
		return nil, false
	}
	parts := sciPySparse{}
	for _, m := range members {
		parts[m.name] = m
	}
	return parts, parts.has("shape") && parts.has("data")
}

func (s sciPySparse) has(name string) bool { return s[name].file != nil }

// indices reads the named arrays of integers.
func (s sciPySparse) indices(names ...string) (arrays [][]int, err error) {
	arrays = make([][]int, len(names))
	for k, name := range names {
		if !s.has(name) {
			return nil, fmt.Errorf("the sparse matrix lacks its array %q", name)
		}
		if arrays[k], err = s[name].ints(); err != nil {
			return nil, err
		}
	}
	return arrays, nil
}

func (s sciPySparse) matrix() (*Matrix, error) {
	format, err := s["format"].text()
	if err != nil {
		return nil, err
	}
	shape, err := s["shape"].ints()
	if err != nil {
		return nil, err
	}
	if len(shape) > maxAxes {
		return nil, errSparseLayout
	}
	rows, cols, err := matrixDims(shape)
	if err != nil {
		return nil, err
	}
	var t triplets
	if t.v, err = s["data"].numbers(); err != nil {
		return nil, err
	}
	if format == "csr" && len(shape) == 2 && s["indices"].holds(4) && t.v.im == nil {
		return s.compressedRows(shape, t.v.re)
	}
	switch {
	case format == "csr" && len(shape) == 1:
		t.j, t.i, err = s.compressed(1, len(t.v.re))
	case format == "csr":
		t.i, t.j, err = s.compressed(rows, len(t.v.re))
	case format == "csc":
		t.j, t.i, err = s.compressed(cols, len(t.v.re))
	case format == "coo":
		t.i, t.j, err = s.coordinates(len(shape), len(t.v.re))
	case format == "bsr":
		t, err = s.blocks(rows, cols, t.v)
	case format == "dia":
		t, err = s.diagonals(rows, cols, t.v)
	default:
		err = fmt.Errorf("the sparse format %s is unknown; convert the matrix with .tocsr()", quote(format))
	}
	if err != nil {
		return nil, err
	}
	if len(t.i) != len(t.j) || len(t.i) > len(t.v.re) {
		return nil, errSparseLayout
	}
	t.v = t.v.slice(0, len(t.i)) // compressed layouts may have room to spare
	return sparseMatrix(shape, t)
}

// compressedRows reads a CSR matrix with 32-bit indices. If its rows are in
// order, as they usually are, the arrays of the file become the matrix.
func (s sciPySparse) compressedRows(shape []int, values []float64) (*Matrix, error) {
	arrays, err := s.indices("indptr")
	if err != nil {
		return nil, err
	}
	col, err := readIntegers[int32](s["indices"])
	if err != nil {
		return nil, err
	}
	if m, err := linop.NewCSR(shape[0], shape[1], arrays[0], col, values); err == nil {
		return wrapSparse(shape, m)
	}
	i, err := expandPointers(arrays[0], shape[0], min(len(values), len(col)))
	if err != nil {
		return nil, err
	}
	j := make([]int, len(i))
	for k := range j {
		j[k] = int(col[k])
	}
	return sparseMatrix(shape, triplets{i, j, planes{re: values[:len(i)]}})
}

// compressed returns both indices of each entry of a CSR, CSC or BSR matrix.
func (s sciPySparse) compressed(lines, stored int) (major, minor []int, err error) {
	arrays, err := s.indices("indptr", "indices")
	if err != nil {
		return nil, nil, err
	}
	if major, err = expandPointers(arrays[0], lines, min(stored, len(arrays[1]))); err != nil {
		return nil, nil, err
	}
	return major, arrays[1][:len(major)], nil
}

// expandPointers turns the starts of rows, or of columns, into an index for each entry.
func expandPointers(start []int, lines, stored int) ([]int, error) {
	if len(start) != lines+1 || start[0] != 0 || start[lines] > stored || !slices.IsSorted(start) {
		return nil, errSparseLayout
	}
	index := make([]int, start[lines])
	for line := range lines {
		for p := start[line]; p < start[line+1]; p++ {
			index[p] = line
		}
	}
	return index, nil
}

func (s sciPySparse) coordinates(dims, stored int) (i, j []int, err error) {
	if s.has("coords") {
		coords, err := s["coords"].ints()
		switch {
		case err != nil:
			return nil, nil, err
		case len(coords) != dims*stored:
			return nil, nil, errSparseLayout
		case dims == 1:
			return coords, make([]int, stored), nil
		}
		return coords[:len(coords)/2], coords[len(coords)/2:], nil
	}
	arrays, err := s.indices("row", "col")
	switch {
	case err != nil:
		return nil, nil, err
	case len(arrays[0]) != stored:
		return nil, nil, errSparseLayout
	case dims == 1:
		return arrays[1], arrays[0], nil
	}
	return arrays[0], arrays[1], nil
}

func (s sciPySparse) blocks(rows, cols int, data planes) (t triplets, err error) {
	shape := s["data"].shape
	if len(shape) != 3 || shape[1] == 0 || shape[2] == 0 || rows%shape[1] != 0 {
		return t, errSparseLayout
	}
	height, width := shape[1], shape[2]
	blockRow, blockCol, err := s.compressed(rows/height, shape[0])
	if err != nil {
		return t, err
	}
	for b := range blockRow {
		if blockCol[b] < 0 || blockCol[b] >= cols/width {
			return t, errSparseLayout
		}
		for k := range height * width {
			t.i, t.j = append(t.i, blockRow[b]*height+k/width), append(t.j, blockCol[b]*width+k%width)
		}
	}
	t.v = data
	return t, nil
}

// diagonals drops zeros, as SciPy does: in this layout they are padding.
func (s sciPySparse) diagonals(rows, cols int, data planes) (t triplets, err error) {
	arrays, err := s.indices("offsets")
	if err != nil {
		return t, err
	}
	shape := s["data"].shape
	if len(shape) != 2 || shape[0] != len(arrays[0]) {
		return t, errSparseLayout
	}
	var kept []int
	for d, offset := range arrays[0] {
		for j := range min(shape[1], cols) {
			if i, k := j-offset, d*shape[1]+j; 0 <= i && i < rows && data.at(k) != 0 {
				t.i, t.j, kept = append(t.i, i), append(t.j, j), append(kept, k)
			}
		}
	}
	t.v = data.pick(kept)
	return t, nil
}
