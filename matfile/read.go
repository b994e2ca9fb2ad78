package matfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read reads one matrix. The name is FILE or FILE:variable; an existing file
// whose own name has a colon wins. A table that has two readings is
// refused unless its name ends in options that decide, as in FILE:header:noindex.
//
// The variable may be left out when the file holds one matrix, perhaps beside
// text, scalars, and vectors as long as one of its sides. Otherwise the error
// lists the variables. Empty matrices and entries that are not finite are
// refused.
func Read(name string) (*Matrix, error) { return read(name, asOperator, 0) }

// ReadData is [Read] for vectors or samples. These may be one vector,
// so a matrix is not preferred to a vector beside it, and they may be three
// columns that look like a list of entries.
//
// If the number of rows is known, it settles whether a first line such as "0"
// is a header. Otherwise rows is 0. The caller still checks the shape.
func ReadData(name string, rows int) (*Matrix, error) { return read(name, asData, rows) }

// ReadPoints is [ReadData] for a row of coordinates on each line. These are
// often the integers of a grid, so lines such as 1,5 hold two if they fill one.
func ReadPoints(name string) (*Matrix, error) {
	m, err := read(name, asPoints, 0)
	if err == nil && m.IsComplex() {
		return nil, fmt.Errorf("%s: %w; give points of the plane as two columns", name, errComplex)
	}
	return m, err
}

// role is what the content of a file is wanted for.
type role int

const (
	asOperator role = iota
	asData
	asPoints
)

func read(name string, as role, rows int) (*Matrix, error) {
	path, want := splitName(name)
	return withFile(path, func(src source) (*Matrix, error) {
		src.role, src.rows = as, rows
		return readMatrix(src, want)
	})
}

func readMatrix(src source, want string) (*Matrix, error) {
	vars, want, err := listFor(src, want)
	if err != nil {
		return nil, err
	}
	v, err := choose(vars, want, src.role)
	if err != nil {
		return nil, err
	}
	return v.matrix()
}

// listFor lists what src holds. Text has no variables, so it takes want for its options.
func listFor(src source, want string) ([]variable, string, error) {
	vars, err := listVariables(src, want)
	if len(vars) == 1 && vars[0].takesOptions {
		want = ""
	}
	return vars, want, err
}

// splitName splits FILE:variable at the last colon that follows an existing file.
func splitName(name string) (path, variable string) {
	volume := len(filepath.VolumeName(name))
	for end := len(name); end > volume; end = strings.LastIndexByte(name[:end], ':') {
		if _, err := os.Stat(name[:end]); err == nil {
			return name[:end], strings.TrimPrefix(name[end:], ":")
		}
	}
	return name, ""
}

// listVariables recognises the format of src and lists what it holds.
func listVariables(src source, options string) ([]variable, error) {
	src, err := decompress(src)
	if err != nil {
		return nil, err
	}
	head, err := src.peek()
	if err != nil {
		return nil, err
	}
	switch order := matOrder(head); {
	case bytes.HasPrefix(head, []byte(npyMagic)):
		return listNPY(src)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")):
		return listNPZ(src)
	case order != nil && order.Uint16(head[124:]) == 0x0100:
		return listMAT(src, order)
	case order != nil:
		return nil, errors.New("MATLAB 7.3 files (HDF5) are not supported; save the matrix again with save(FILE, 'A', '-v7')")
	case isMAT4(head):
		return nil, errors.New("MATLAB 4 files are not supported; save the matrix again with save(FILE, 'A', '-v7')")
	case bytes.HasPrefix(head, []byte("MATLAB 5.0 MAT-file")):
		return nil, errTruncated
	case bytes.HasPrefix(head, []byte("\x89HDF")):
		return nil, errors.New("HDF5 files are not supported; save the matrix as .npy or .mtx")
	}
	return []variable{{takesOptions: true, read: func() (*Matrix, error) { return readText(src, options) }}}, nil
}

var mtxBanner = regexp.MustCompile(`(?i)^\s*%+\s*MatrixMarket\s+(matrix|vector)\s|^\s*%%MatrixMarket`)

// readText reads Matrix Market or a table.
func readText(src source, options string) (*Matrix, error) {
	if first, _ := src.Peek(1); first[0] >= utf8.RuneSelf {
		src.Reader, src.at = bufio.NewReader(transform.NewReader(src.Reader, unicode.BOMOverride(transform.Nop))), nil
	}
	head, err := src.peek()
	if err != nil {
		return nil, err
	}
	extension := filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(src.name), ".gz"), ".bz2"))
	switch {
	case mtxBanner.Match(head) && options != "":
		return nil, singleMatrixError(options)
	case mtxBanner.Match(head):
		return readMTX(src.Reader, src.size)
	case bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' }):
		return nil, errors.New("the format is not recognised; supported are Matrix Market, .npy, .npz, MATLAB 5 and 7, and text, plain or in gzip or bzip2")
	case extension == ".mtx":
		// As a table, its indices would pass for entries.
		return nil, errors.New("the file does not start with a Matrix Market banner, such as \"%%MatrixMarket matrix coordinate real general\"")
	}
	return readTable(src, options)
}
