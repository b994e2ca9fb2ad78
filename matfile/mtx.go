package matfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"

	"github.com/matprobe/matprobe/internal/parallel"
)

// mtxHeader is the banner and the size line of a Matrix Market file.
type mtxHeader struct {
	vector     bool
	coordinate bool
	pattern    bool
	complex    bool
	hermitian  bool    // the mirror image is also conjugated
	mirror     float64 // A[j,i] = mirror·A[i,j]; 0 for a general matrix
	rows, cols int
	count      int // entries listed in the file
	lines      int // that the header takes
}

func (h *mtxHeader) shape() []int {
	if h.vector {
		return []int{h.rows}
	}
	return []int{h.rows, h.cols}
}

// readMTX reads a Matrix Market file of at most size bytes.
func readMTX(r *bufio.Reader, size int64) (*Matrix, error) {
	h, err := readMTXHeader(r)
	if err != nil {
		return nil, err
	}
	if int64(h.count) > size/2 {
		return nil, fmt.Errorf("the file is truncated: its header promises %d entries, more than it can hold", h.count)
	}
	body, err := h.readBody(r, size)
	if err != nil {
		return nil, err
	}
	var m *Matrix
	if h.coordinate {
		m, err = h.sparse(body)
	} else {
		m, err = h.dense(body)
	}
	if err != nil {
		return nil, err
	}
	m.Symmetric, m.Hermitian = h.mirror == 1 && !h.hermitian, h.hermitian && hasRealDiagonal(m)
	return m, nil
}

// hasRealDiagonal reports whether the complex m keeps the one rule of Hermitian matrices that its file could break.
func hasRealDiagonal(m *Matrix) bool {
	if m.DenseC != nil {
		return m.DenseC.Planes().Imag().Diagonal().Norm() == 0
	}
	s, values := sparseParts(m.Sparse)
	for k, at := range s.Places() {
		if at.Row == at.Col && values.im[k] != 0 {
			return false
		}
	}
	return true
}

// imagMirror is the mirror of the imaginary parts.
func (h *mtxHeader) imagMirror() float64 {
	if h.hermitian {
		return -1
	}
	return h.mirror
}

func readMTXHeader(r *bufio.Reader) (*mtxHeader, error) {
	h := new(mtxHeader)
	banner := false
	var line []byte
	for length := 0; length <= maxFiller; {
		c, err := r.ReadByte()
		length++
		if err == nil && c != '\n' && c != '\r' {
			line = append(line, c)
			continue
		}
		if err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)) {
			return nil, err
		}
		if next, _ := r.Peek(1); c == '\r' && string(next) == "\n" {
			continue
		}
		h.lines++
		text := strings.TrimSpace(string(line))
		line = line[:0]
		switch {
		case text == "" || banner && text[0] == '%':
		case banner:
			return h, h.parseSize(text)
		default:
			if err := h.parseBanner(text); err != nil {
				return nil, err
			}
			banner = true
		}
	}
	return nil, errFiller
}

func (h *mtxHeader) parseBanner(line string) error {
	words := strings.Fields(strings.TrimLeft(strings.ToLower(line), "% \t"))
	if len(words) != 5 {
		return fmt.Errorf("line %d: the banner must name an object, a format, a field and a symmetry, as in \"%%%%MatrixMarket matrix coordinate real general\"", h.lines)
	}
	object, format, field, symmetry := words[1], words[2], words[3], words[4]
	for k, known := range [][]string{
		{"matrix", "vector"},
		{"coordinate", "array"},
		{"real", "double", "complex", "integer", "unsigned-integer", "pattern"},
		{"general", "symmetric", "skew-symmetric", "hermitian"},
	} {
		if !slices.Contains(known, words[k+1]) {
			return fmt.Errorf("line %d: the banner has %s where one of %s belongs", h.lines, quote(words[k+1]), strings.Join(known, ", "))
		}
	}
	h.vector, h.coordinate, h.pattern = object == "vector", format == "coordinate", field == "pattern"
	h.complex, h.hermitian = field == "complex", field == "complex" && symmetry == "hermitian"
	h.mirror = map[string]float64{"symmetric": 1, "hermitian": 1, "skew-symmetric": -1}[symmetry]
	if h.pattern && !h.coordinate {
		return fmt.Errorf("line %d: a pattern must have the coordinate format", h.lines)
	}
	return nil
}

func (h *mtxHeader) parseSize(line string) (err error) {
	h.cols = 1
	names, targets := []string{"rows"}, []*int{&h.rows}
	if !h.vector {
		names, targets = append(names, "columns"), append(targets, &h.cols)
	}
	if h.coordinate {
		names, targets = append(names, "entries"), append(targets, &h.count)
	}
	numbers, _, _ := strings.Cut(line, "%")
	fields := strings.Fields(numbers)
	ok := len(fields) == len(targets)
	for k := 0; ok && k < len(fields); k++ {
		*targets[k], err = strconv.Atoi(fields[k])
		ok = err == nil && *targets[k] >= 0
	}
	if !ok {
		return fmt.Errorf("line %d: expected the size (%s), but found %s", h.lines, strings.Join(names, ", "), quote(line))
	}
	if _, _, err := matrixDims(h.shape()); err != nil {
		return err
	}
	switch {
	case h.mirror != 0 && h.rows != h.cols:
		return fmt.Errorf("line %d: the banner declares a symmetry, but the matrix is %d×%d", h.lines, h.rows, h.cols)
	case h.count > MaxEntries:
		return fmt.Errorf("line %d: the header promises %d entries, past the limit of %d", h.lines, h.count, MaxEntries)
	case !h.coordinate:
		h.count, err = countEntries(h.shape())
		if h.mirror != 0 {
			h.count = h.rows * (h.rows + int(h.mirror)) / 2
		}
	}
	return err
}

func (h *mtxHeader) dense(body mtxBody) (_ *Matrix, err error) {
	var data planes
	if data.re, err = h.plane(body.values, h.mirror); err == nil && h.complex {
		data.im, err = h.plane(body.imag, h.imagMirror())
	}
	if err != nil {
		return nil, err
	}
	return denseMatrix(h.shape(), data)
}

// plane lays out one part of the numbers of an array file, which lists columns, or their lower
// parts if there is a symmetry.
func (h *mtxHeader) plane(runs [][]float64, mirror float64) ([]float64, error) {
	data, err := allocate(h.shape())
	if err != nil {
		return nil, err
	}
	// Listed entry number offset(j)+i lies in row i of column j, from row top(j) on.
	top := func(j int) int { return count(h.mirror != 0)*j + count(h.mirror < 0) }
	offset := func(j int) int { return j*h.rows - count(h.mirror != 0)*j*(j+1)/2 - count(h.mirror < 0)*(j+1) }
	ends, listed := make([]int, len(runs)), 0
	for k, run := range runs {
		listed += len(run)
		ends[k] = listed
	}
	// Tiles keep both the reads and the strided writes in cache.
	const height, width = 256, 32
	across := (h.cols + width - 1) / width
	parallel.For((h.rows+height-1)/height*across, func(tile int) {
		i0, j0 := tile/across*height, tile%across*width
		for j := j0; j < min(j0+width, h.cols); j++ {
			for i, end := max(i0, top(j)), min(i0+height, h.rows); i < end; {
				k, _ := slices.BinarySearch(ends, offset(j)+i+1)
				run := runs[k][len(runs[k])-(ends[k]-offset(j)-i):]
				for _, v := range run[:min(len(run), end-i)] {
					if h.mirror != 0 {
						data[j*h.cols+i] = mirror * v
					}
					data[i*h.cols+j] = v
					i++
				}
			}
		}
	})
	return data, nil
}

func (h *mtxHeader) sparse(body mtxBody) (*Matrix, error) {
	runs := body.entries
	rows, cols, err := matrixDims(h.shape())
	if err != nil {
		return nil, err
	}
	if h.mirror != 0 {
		if err := checkOneTriangle(runs); err != nil {
			return nil, err
		}
	}
	s, err := sparse.Assemble(rows, cols, runs, h.mirror)
	if err != nil {
		return nil, err
	}
	if h.complex {
		for k, run := range runs {
			for p := range run {
				run[p].Value = body.imag[k][p]
			}
		}
		second, err := sparse.Assemble(rows, cols, runs, h.imagMirror())
		if err != nil {
			return nil, err
		}
		re, _ := s.Values()
		im, _ := second.Values()
		s = s.With(re, append([]float64{}, im...))
	}
	return wrapSparse(h.shape(), (*linop.Sparse)(s))
}

// checkOneTriangle refuses a symmetric file that lists an entry and its mirror
// image. Summing them, as for duplicates, would double what its writer meant.
func checkOneTriangle(runs [][]sparse.Triplet) (err error) {
	each := func(visit func(i, j int32)) {
		for _, run := range runs {
			for _, t := range run {
				visit(t.Row, t.Col)
			}
		}
	}
	var lower, upper bool
	each(func(i, j int32) { lower, upper = lower || i > j, upper || i < j })
	if !lower || !upper {
		return nil
	}
	key := func(i, j int32) int64 { return int64(i)<<32 | int64(j) }
	var above []int64
	each(func(i, j int32) {
		if i < j {
			above = append(above, key(i, j))
		}
	})
	slices.Sort(above)
	each(func(i, j int32) {
		if _, found := slices.BinarySearch(above, key(j, i)); found && err == nil {
			err = fmt.Errorf("the banner declares a symmetry, yet both (%d, %d) and (%[2]d, %[1]d) are listed; keep one triangle, or declare the matrix general", i+1, j+1)
		}
	})
	return err
}
