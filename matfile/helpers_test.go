package matfile

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zip"
)

type (
	rows        = [][]float64
	complexRows = [][]complex128
)

func (t *triplets) add(i, j int, v float64) {
	t.i, t.j, t.v.re = append(t.i, i), append(t.j, j), append(t.v.re, v)
}

func save(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inMemory(content string) source {
	return newSource("", strings.NewReader(content), int64(len(content)))
}

func parse(content, variable string) (*Matrix, error) {
	m, err := readMatrix(inMemory(content), variable)
	return m, explainEOF(err)
}

// rowsOf returns rows, or complexRows.
func rowsOf(t testing.TB, m *Matrix) any {
	t.Helper()
	d, err := m.ToPlanes()
	must(t, err)
	if m.IsComplex() {
		return slices.Collect(slices.Chunk(d.Complex128s(), d.Cols))
	}
	return slices.Collect(slices.Chunk(contiguous(d), d.Cols))
}

// expect checks a result against its rows, or an error against a part of its message.
func expect(t *testing.T, m *Matrix, err error, want any) {
	t.Helper()
	switch message, refused := want.(string); {
	case err != nil && (!refused || !strings.Contains(err.Error(), message) || strings.Contains(err.Error(), "\n")):
		t.Errorf("got the error %q, want %v", err, want)
	case err == nil && !reflect.DeepEqual(rowsOf(t, m), want):
		t.Errorf("got %v, want %v", rowsOf(t, m), want)
	}
}

type fileCase struct {
	name, content string
	want          any
}

// runCases also reads each file through gzip, which makes it a stream of unknown size.
func runCases(t *testing.T, cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			m, err := parse(c.content, "")
			expect(t, m, err, c.want)
			if !testing.Short() {
				m, err = parse(gzipped(c.content), "")
				expect(t, m, err, c.want)
			}
		})
	}
}

var compressor, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)

func gzipped(content string) string {
	var buf bytes.Buffer
	compressor.Reset(&buf)
	_, _ = compressor.Write([]byte(content))
	compressor.Close()
	return buf.String()
}

func pack(order binary.ByteOrder, data any) string {
	raw, err := binary.Append(nil, order, data)
	if err != nil {
		panic(err)
	}
	return string(raw)
}

func npyFile(descr, order, shape string, data any) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, order, shape)
	var byteOrder binary.ByteOrder = binary.LittleEndian
	if descr[0] == '>' {
		byteOrder = binary.BigEndian
	}
	return npyMagic + "\x01\x00" + pack(binary.LittleEndian, uint16(len(header))) + header + pack(byteOrder, data)
}

func floatsFile(shape string, data ...float64) string { return npyFile("<f8", "False", shape, data) }

func intsFile(data ...int32) string { return npyFile("<i4", "False", fmt.Sprint(len(data), ","), data) }

// npzFile takes names and contents in turn.
func npzFile(method uint16, members ...string) string {
	var buf bytes.Buffer
	archive := zip.NewWriter(&buf)
	for k := 0; k < len(members); k += 2 {
		w, _ := archive.CreateHeader(&zip.FileHeader{Name: members[k] + ".npy", Method: method})
		_, _ = w.Write([]byte(members[k+1]))
	}
	archive.Close()
	return buf.String()
}
