package matfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/matprobe/matprobe/internal/parallel"
)

// Read reads one matrix. The name is FILE or FILE:variable; an existing file
// whose own name has a colon wins.
//
// The variable may be left out when the file holds one matrix, perhaps beside
// text, scalars, and vectors as long as one of its sides. Otherwise the error
// lists the variables. Empty matrices and entries that are not finite are
// refused.
func Read(name string) (*Matrix, error) { return read(name, asOperator, 0) }

// ReadData is [Read] for vectors, samples or points. These may be one vector,
// so a matrix is not preferred to a vector beside it, and they may be three
// columns that look like a list of entries.
//
// If the number of rows is known, it settles whether a first line such as "0"
// is a header. Otherwise rows is 0. The caller still checks the shape.
func ReadData(name string, rows int) (*Matrix, error) { return read(name, asData, rows) }

// role is what the content of a file is wanted for.
type role int

const (
	asOperator role = iota
	asData
)

func read(name string, as role, rows int) (*Matrix, error) {
	path, want := splitName(name)
	return withFile(path, func(src source) (*Matrix, error) {
		src.role, src.rows = as, rows
		return readMatrix(src, want)
	})
}

func readMatrix(src source, want string) (*Matrix, error) {
	vars, err := listVariables(src)
	if err != nil {
		return nil, err
	}
	v, err := choose(vars, want, src.role)
	if err != nil {
		return nil, err
	}
	m, err := v.matrix()
	if err == nil && src.role == asOperator && m.table && listsEntries(m.Dense) {
		return nil, errListOfEntries
	}
	return m, err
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

// source is the content of a file.
type source struct {
	*bufio.Reader
	name string
	at   io.ReaderAt // nil for a pipe or a compressed stream
	size int64       // exact if at is set, and otherwise an upper bound

	compressed bool // size is the limit on its expansion
	role       role
	rows       int // that the caller expects, or 0
}

// sharedReader shares a long read, and the page faults that it causes, among the threads.
type sharedReader struct{ at io.ReaderAt }

func (r sharedReader) ReadAt(p []byte, offset int64) (int, error) {
	const piece = 2 << 20
	var failed atomic.Bool
	if len(p) > piece {
		parallel.Range(len(p), piece, func(lo, hi int) {
			if _, err := r.at.ReadAt(p[lo:hi], offset+int64(lo)); err != nil {
				failed.Store(true)
			}
		})
		if !failed.Load() {
			return len(p), nil
		}
	}
	return r.at.ReadAt(p, offset)
}

// pipeSize stands in for the size of a pipe, which is not known.
const pipeSize = 1 << 40

func newSource(name string, at io.ReaderAt, size int64) source {
	return source{Reader: bufio.NewReader(io.NewSectionReader(at, 0, size)), name: name, at: at, size: size}
}

func streamSource(name string, r io.Reader, bound int64) source {
	return source{Reader: bufio.NewReader(r), name: name, size: bound}
}

// seekable returns src with an exact size and random access, holding a stream
// in memory to that end.
func (src source) seekable() (source, error) {
	if src.at != nil {
		return src, nil
	}
	data, err := io.ReadAll(src)
	return newSource(src.name, bytes.NewReader(data), int64(len(data))), err
}

// withFile runs read on the content of a file, and names the file in any error.
func withFile[T any](path string, read func(source) (T, error)) (result T, err error) {
	defer func() {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", path, explainEOF(err))
		}
	}()
	f, err := os.Open(path)
	if err != nil {
		return result, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return result, err
	case info.IsDir():
		return result, errors.New("this is a folder, not a file")
	case info.Mode().IsRegular():
		return read(newSource(path, sharedReader{f}, info.Size()))
	}
	return read(streamSource(path, f, pipeSize))
}

func explainEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

// decompressor returns the way to unwrap a gzip or bzip2 file, or nil for another.
func decompressor(head []byte) func(io.Reader) (io.Reader, error) {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case bytes.HasPrefix(head, []byte("BZh")) && bytes.HasSuffix(head, []byte("1AY&SY")):
		return func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }
	}
	return nil
}

// decompress unwraps one layer of compression, if there is one.
func decompress(src source) (source, error) {
	head, _ := src.Peek(10)
	unwrap := decompressor(head)
	if unwrap == nil {
		return src, nil
	}
	r, err := unwrap(src.Reader)
	if err != nil {
		return src, err
	}
	metered := &meteredReader{Reader: r, allowance: newAllowance(src.size)}
	if src.at != nil {
		// A stream does not declare its size. One that expands unusually far is
		// measured to its end before its content takes up much memory.
		metered.suspicious = max(maxFiller*2, maxRatio/4*src.size)
		at, size := src.at, src.size
		metered.lookAhead = func() error {
			again, err := unwrap(io.NewSectionReader(at, 0, size))
			if err == nil {
				_, err = io.Copy(io.Discard, &meteredReader{Reader: again, allowance: newAllowance(size)})
			}
			return err
		}
	}
	src.Reader, src.at, src.size, src.compressed = bufio.NewReader(metered), nil, metered.left, true
	return src, nil
}

// peek returns the start of src, which is enough to recognise it.
func (src source) peek() ([]byte, error) {
	head, err := src.Peek(512)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(head) == 0:
		return nil, errors.New("the file is empty")
	}
	return head, nil
}

// listVariables recognises the format of src and lists what it holds.
func listVariables(src source) ([]variable, error) {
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
	return []variable{{read: func() (*Matrix, error) { return readText(src) }}}, nil
}

var mtxBanner = regexp.MustCompile(`(?i)^\s*%+\s*MatrixMarket\s+(matrix|vector)\s|^\s*%%MatrixMarket`)

// readText reads Matrix Market or a table.
func readText(src source) (*Matrix, error) {
	if first, _ := src.Peek(1); first[0] >= utf8.RuneSelf {
		src.Reader, src.at = bufio.NewReader(transform.NewReader(src.Reader, unicode.BOMOverride(transform.Nop))), nil
	}
	head, err := src.peek()
	if err != nil {
		return nil, err
	}
	extension := filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(src.name), ".gz"), ".bz2"))
	switch {
	case mtxBanner.Match(head):
		return readMTX(src.Reader, src.size)
	case bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' }):
		return nil, errors.New("the format is not recognised; supported are Matrix Market, .npy, .npz, MATLAB 5 and 7, and text, plain or in gzip or bzip2")
	case extension == ".mtx":
		// As a table, its indices would pass for entries.
		return nil, errors.New("the file does not start with a Matrix Market banner, such as \"%%MatrixMarket matrix coordinate real general\"")
	}
	return readTable(src)
}
