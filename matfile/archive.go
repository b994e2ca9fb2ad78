package matfile

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/klauspost/compress/zip"

	"github.com/matprobe/matprobe/internal/le"
)

// Array is one entry of a .npz archive: row-major floats, row-major integers,
// or a string.
//
// An Array with Ints set holds integers, so an empty array of integers needs
// an empty slice, not nil. One with none of Shape, Floats and Ints is a string.
type Array struct {
	Shape       []int
	Floats      []float64
	Imag        []float64 // the imaginary parts of Floats; nil, and not just empty, if they are real
	Singles     []float32 // in place of Floats, to write single precision
	ImagSingles []float32 // as Imag, for Singles
	Ints        []int
	Text        string
}

// encode returns NumPy's name for the type of a, and the bytes of its entries.
func (a Array) encode() (descr string, data []byte, err error) {
	if len(a.Shape) == 0 && a.Floats == nil && a.Ints == nil {
		text := a.Text
		if text == "" {
			text = "\x00" // NumPy's strings have room for at least one character
		}
		data, err = npyText.NewEncoder().Bytes([]byte(text))
		return "<U" + strconv.Itoa(len(data)/4), data, err
	}
	descr, data = "<f8", le.Bytes(a.Floats)
	if a.Ints != nil {
		descr, data = "<i8", le.Bytes(a.Ints)
	}
	size := 8
	if a.Singles != nil {
		descr, data, size = "<f4", le.Bytes(a.Singles), 4
	}
	count, err := countEntries(a.Shape)
	switch {
	case a.Imag == nil && a.ImagSingles == nil:
	case a.Ints != nil || len(a.Imag) != len(a.Floats) || len(a.ImagSingles) != len(a.Singles):
		return "", nil, errors.New("its imaginary parts do not match its real ones")
	case a.Singles != nil:
		descr, data, size = "<c8", le.Bytes(interleave(a.Singles, a.ImagSingles)), 8
	default:
		descr, data, size = "<c16", le.Bytes(interleave(a.Floats, a.Imag)), 16
	}
	if err == nil && (len(data) != size*count || len(a.Floats)+len(a.Singles)+len(a.Ints) != count || a.Text != "") {
		err = fmt.Errorf("its content does not match its shape, %s", formatShape(a.Shape))
	}
	return descr, data, err
}

func interleave[T float32 | float64](re, im []T) []T {
	both := make([]T, 2*len(re))
	for k := range re {
		both[2*k], both[2*k+1] = re[k], im[k]
	}
	return both
}

// WriteArchive writes an uncompressed .npz that numpy.load opens without
// pickle. Names are sorted and no time is recorded, so equal arrays give equal
// bytes.
func WriteArchive(w io.Writer, arrays map[string]Array) error {
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		descr, data, err := arrays[name].encode()
		if err != nil {
			return fmt.Errorf("array %s: %w", name, err)
		}
		if err := writeMember(archive, name, npyHeaderBytes(descr, arrays[name].Shape), data); err != nil {
			return err
		}
	}
	return archive.Close()
}

func writeMember(archive *zip.Writer, name string, header, data []byte) error {
	const firstDOSDate = 1<<5 | 1 // 1 January 1980
	w, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store, ModifiedDate: firstDOSDate})
	if err != nil {
		return err
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	// In pieces, the data is still in cache between the checksum and the write.
	for piece := range slices.Chunk(data, 1<<20) {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// ReadArchive reads every array of a .npz and verifies its checksum. Arrays
// may be empty, and their entries need not be finite.
func ReadArchive(path string) (map[string]Array, error) {
	return withFile(path, readArchive)
}

func readArchive(src source) (map[string]Array, error) {
	members, err := listMembers(src)
	if err != nil {
		return nil, err
	}
	arrays := make(map[string]Array, len(members))
	for _, m := range members {
		var a Array
		switch {
		case m.isText():
			a.Text, err = m.text()
		case m.kind == 'i' || m.kind == 'u':
			a.Shape = slices.Clone(m.shape)
			a.Ints, err = m.ints()
		default:
			a.Shape = slices.Clone(m.shape)
			var values planes
			values, err = m.numbers()
			a.Floats, a.Imag = values.re, values.im
		}
		if err != nil {
			return nil, variable{name: m.name}.wrap(err)
		}
		arrays[m.name] = a
	}
	return arrays, nil
}

// ArchiveNames lists the arrays of a .npz in archive order, without reading them.
func ArchiveNames(path string) ([]string, error) {
	return withFile(path, func(src source) (names []string, err error) {
		archive, err := openZip(src)
		if err != nil {
			return nil, err
		}
		for _, f := range archive.File {
			if name, ok := arrayName(f); ok {
				names = append(names, name)
			}
		}
		return names, nil
	})
}
