package matfile

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/zip"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/le"
	"github.com/matprobe/matprobe/internal/memlimit"
)

// member is one array of a .npz archive.
type member struct {
	npyHeader
	name    string
	file    *zip.File
	allowed *allowance // shared by the archive
}

// cachedReader serves small reads from one block, which spares an archive of
// many small members several system calls for each. It is for one goroutine.
type cachedReader struct {
	at    io.ReaderAt
	start int64
	block []byte
}

func (r *cachedReader) ReadAt(p []byte, offset int64) (int, error) {
	held := func() bool { return r.start <= offset && offset-r.start <= int64(len(r.block)-len(p)) }
	if len(p) < 1<<12 && !held() {
		r.block = r.block[:cap(r.block)]
		n, _ := r.at.ReadAt(r.block, offset) // an error that matters recurs below
		r.start, r.block = offset, r.block[:n]
	}
	if held() {
		return copy(p, r.block[offset-r.start:]), nil
	}
	return r.at.ReadAt(p, offset)
}

func openZip(src source) (*zip.Reader, error) {
	src, err := src.seekable()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(&cachedReader{at: src.at, block: make([]byte, 0, min(src.size, 1<<15))}, src.size)
	if head, _ := src.Peek(2); err != nil && len(head) == 2 && string(head) != "PK" {
		return nil, errors.New("this is not an .npz archive")
	}
	if err != nil {
		return nil, fmt.Errorf("this is not a complete .npz archive; it may be truncated or damaged (%w)", err)
	}
	// Members that overlap, or claim what no deflate stream can hold, could
	// make a small file cost any amount of memory.
	room := uint64(src.size)
	for _, f := range archive.File {
		most := f.CompressedSize64
		if f.Method != zip.Store {
			most *= deflateRatio
		}
		if f.CompressedSize64 > room || f.UncompressedSize64 > most {
			return nil, fmt.Errorf("the archive is damaged: %s promises more data than the file holds", printable(f.Name))
		}
		room -= f.CompressedSize64
	}
	return archive, nil
}

// arrayName returns the name by which NumPy knows f, if f is an array.
func arrayName(f *zip.File) (string, bool) {
	name, ok := strings.CutSuffix(f.Name, ".npy")
	return name, ok && !strings.HasPrefix(path.Base(f.Name), "._") // macOS adds these to archives
}

// listMembers reads the header of every array, in archive order.
func listMembers(src source) ([]member, error) {
	src, err := src.seekable()
	if err != nil {
		return nil, err
	}
	archive, err := openZip(src)
	if err != nil {
		return nil, err
	}
	var parser npyParser
	members := make([]member, 0, len(archive.File))
	allowed, seen := newAllowance(src.size), make(map[string]bool, len(archive.File))
	for _, f := range archive.File {
		name, ok := arrayName(f)
		if !ok {
			continue
		}
		if seen[name] {
			return nil, fmt.Errorf("the archive holds two arrays called %s", printable(name))
		}
		seen[name] = true
		r, err := f.Open()
		m := member{name: name, file: f, allowed: allowed}
		if err == nil {
			m.npyHeader, err = parser.readHeader(r)
			r.Close()
		}
		if err == nil {
			err = allowed.spend(m.length)
		}
		if err != nil {
			return nil, variable{name: name}.wrap(err)
		}
		members = append(members, m)
	}
	if len(members) == 0 && len(archive.File) > 0 {
		return nil, fmt.Errorf("this zip archive holds no NumPy arrays, but %s; unpack it, or save a spreadsheet as CSV", printable(archive.File[0].Name))
	}
	return members, nil
}

// withData runs read on the bytes after the header, then verifies the checksum.
func (m member) withData(read func(io.Reader) error) error {
	count, _ := countEntries(m.shape)
	if m.kind == 'c' {
		count *= 2
	}
	if err := m.allowed.spend(max(int64(m.file.UncompressedSize64), 8*int64(count))); err != nil {
		return err
	}
	r, err := m.file.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	if _, err = io.CopyN(io.Discard, r, m.length); err == nil {
		err = read(r)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	if errors.Is(err, zip.ErrChecksum) {
		return errors.New("the archive is damaged: a checksum does not match")
	}
	return err
}

func (m member) numbers() (data planes, err error) {
	if err := m.refusal(); err != nil {
		return data, err
	}
	if err := m.checkSize(int64(m.file.UncompressedSize64)); err != nil {
		return data, err
	}
	err = m.withData(func(r io.Reader) error {
		data, err = m.readPlanes(r, m.shape, m.fortran)
		return err
	})
	return data, err
}

// holds reports whether m is little-endian signed integers of that many bytes, in row order.
func (m member) holds(size int) bool {
	return m.numberType == numberType{kind: 'i', size: size} && !m.fortran
}

// readIntegers reads a member that holds integers of the size of T.
func readIntegers[T int32 | int](m member) (data []T, err error) {
	if err := m.checkSize(int64(m.file.UncompressedSize64)); err != nil {
		return nil, err
	}
	if err := memlimit.Check(float64(m.file.UncompressedSize64)); err != nil {
		return nil, fmt.Errorf("%s %w", printable(m.name), err)
	}
	err = m.withData(func(r io.Reader) error {
		data = dense.Make[T]((int(m.file.UncompressedSize64) - int(m.length)) / m.size)
		_, err := io.ReadFull(r, le.Bytes(data))
		return err
	})
	return data, err
}

func (m member) ints() ([]int, error) {
	if m.holds(8) {
		return readIntegers[int](m)
	}
	values, err := m.numbers()
	if err != nil {
		return nil, err
	}
	data, ok := toIndices(values.re)
	if !ok || values.im != nil {
		return nil, fmt.Errorf("%s does not hold integers", printable(m.name))
	}
	return data, nil
}

var npyText = utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)

// text reads an array of one string.
func (m member) text() (string, error) {
	if count, _ := countEntries(m.shape); !m.isText() || count != 1 {
		return "", fmt.Errorf("%s does not hold one string", printable(m.name))
	}
	var text []byte
	err := m.withData(func(r io.Reader) (err error) {
		switch {
		case m.kind == 'U' && m.bigEndian:
			r = utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM).NewDecoder().Reader(r)
		case m.kind == 'U':
			r = npyText.NewDecoder().Reader(r)
		}
		text, err = io.ReadAll(r)
		return err
	})
	return strings.TrimRight(string(text), "\x00"), err
}

func listNPZ(src source) ([]variable, error) {
	members, err := listMembers(src)
	if err != nil {
		return nil, err
	}
	if parts, ok := asSciPySparse(members); ok {
		return []variable{{read: parts.matrix}}, nil
	}
	vars := make([]variable, len(members))
	for k := range members {
		m := &members[k]
		vars[k] = m.variable(m.name, func() (planes, error) { return m.numbers() })
	}
	return vars, nil
}
