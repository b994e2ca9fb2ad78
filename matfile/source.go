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
	"sync/atomic"

	"github.com/klauspost/compress/gzip"

	"github.com/matprobe/matprobe/internal/parallel"
)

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
