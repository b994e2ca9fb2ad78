package matfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/atomicfile"
	"github.com/matprobe/matprobe/internal/le"
)

// Write writes m in the format that the extension of path names, and replaces
// an existing file only once the new one is complete. Every format keeps every
// bit of every entry.
//
//	.npy             dense; one-dimensional if m.Vector
//	.npz             SciPy's CSR layout if m is sparse, and otherwise the array arr_0
//	.mtx             Matrix Market: coordinate if m is sparse, and otherwise array
//	.csv .tsv .txt   dense text, separated by commas, tabs or spaces
func Write(path string, m *Matrix) error {
	write, err := writerFor(path)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error { return writeBuffered(w, m, write) })
}

// writer writes one format. A bufio.Writer keeps its first error, so a writer may leave errors to Flush.
type writer func(*bufio.Writer, *Matrix) error

func writeBuffered(w io.Writer, m *Matrix, write writer) error {
	buffered := bufio.NewWriterSize(w, 1<<16)
	if err := write(buffered, m); err != nil {
		return err
	}
	return buffered.Flush()
}

// CheckWritable reports whether Write knows the extension of path and can
// create the file. It leaves an existing file as it is.
func CheckWritable(path string) error {
	if _, err := writerFor(path); err != nil {
		return err
	}
	return atomicfile.Check(path)
}

func writerFor(path string) (writer, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".npy":
		return writeNPY, nil
	case ".npz":
		return writeNPZ, nil
	case ".mtx":
		return writeMTX, nil
	case ".csv":
		return textWriter(','), nil
	case ".tsv":
		return textWriter('\t'), nil
	case ".txt":
		return textWriter(' '), nil
	case "":
		if atomicfile.IsStream(path) {
			return textWriter(' '), nil
		}
	}
	return nil, fmt.Errorf("cannot write %s: the name must end in .npy, .npz, .mtx, .csv, .tsv or .txt", path)
}

// denseShape is the shape of m as a NumPy array.
func denseShape(m *Matrix) []int {
	rows, cols := m.Operator().Dims()
	if m.Vector && cols == 1 {
		return []int{rows}
	}
	return []int{rows, cols}
}

// eachRow passes the rows of m to write, and never holds a sparse m dense.
func eachRow(m *Matrix, write func(row []float64) error) error {
	rows, cols := m.Operator().Dims()
	if m.Dense != nil {
		for i := range rows {
			if err := write(m.Dense.RawRowView(i)); err != nil {
				return err
			}
		}
		return nil
	}
	if _, err := countEntries([]int{rows, cols}); err != nil {
		return fmt.Errorf("%w; write it as .mtx or .npz, which keep it sparse", err)
	}
	rowStart, col, val := m.Sparse.CSR()
	row := make([]float64, cols)
	for i := range rows {
		clear(row)
		for p := rowStart[i]; p < rowStart[i+1]; p++ {
			row[col[p]] = val[p]
		}
		if err := write(row); err != nil {
			return err
		}
	}
	return nil
}

func writeNPY(w *bufio.Writer, m *Matrix) error {
	if _, err := w.Write(npyHeaderBytes("<f8", denseShape(m))); err != nil {
		return err
	}
	write := func(values []float64) error {
		_, err := w.Write(le.Bytes(values))
		return err
	}
	if m.Dense != nil {
		if raw := m.Dense.RawMatrix(); raw.Stride == raw.Cols {
			return write(raw.Data[:raw.Rows*raw.Cols])
		}
	}
	return eachRow(m, write)
}

func writeNPZ(w *bufio.Writer, m *Matrix) error {
	if m.Dense != nil {
		raw := m.Dense.RawMatrix()
		if raw.Stride != raw.Cols {
			raw = mat.DenseCopyOf(m.Dense).RawMatrix()
		}
		return WriteArchive(w, map[string]Array{"arr_0": {Shape: denseShape(m), Floats: raw.Data[:raw.Rows*raw.Cols]}})
	}
	rows, cols := m.Sparse.Dims()
	rowStart, col, val := m.Sparse.CSR()
	indices := make([]int, len(col))
	for p, j := range col {
		indices[p] = int(j)
	}
	return WriteArchive(w, map[string]Array{
		"format":  {Text: "csr"},
		"shape":   {Shape: []int{2}, Ints: []int{rows, cols}},
		"indptr":  {Shape: []int{len(rowStart)}, Ints: rowStart},
		"indices": {Shape: []int{len(indices)}, Ints: indices},
		"data":    {Shape: []int{len(val)}, Floats: val},
	})
}

// writeMTX keeps a declared symmetry, by writing the lower triangle alone.
func writeMTX(w *bufio.Writer, m *Matrix) error {
	rows, cols := m.Operator().Dims()
	symmetry := "general"
	if m.Symmetric {
		symmetry = "symmetric"
	}
	kept := func(i, j int) bool { return i >= j || !m.Symmetric }
	if m.Dense != nil {
		fmt.Fprintf(w, "%%%%MatrixMarket matrix array real %s\n%d %d\n", symmetry, rows, cols)
		for j := range cols {
			for i := range rows {
				if kept(i, j) {
					_, _ = w.Write(append(appendNumber(w.AvailableBuffer(), m.Dense.At(i, j)), '\n'))
				}
			}
		}
		return nil
	}
	count := 0
	for e := range m.Sparse.Entries() {
		if kept(e.Row, e.Col) {
			count++
		}
	}
	fmt.Fprintf(w, "%%%%MatrixMarket matrix coordinate real %s\n%d %d %d\n", symmetry, rows, cols, count)
	for e := range m.Sparse.Entries() {
		if kept(e.Row, e.Col) {
			line := append(strconv.AppendInt(w.AvailableBuffer(), int64(e.Row+1), 10), ' ')
			line = append(strconv.AppendInt(line, int64(e.Col+1), 10), ' ')
			_, _ = w.Write(append(appendNumber(line, e.Value), '\n'))
		}
	}
	return nil
}

func textWriter(separator byte) writer {
	return func(w *bufio.Writer, m *Matrix) error {
		var line []byte
		first := true
		return eachRow(m, func(row []float64) error {
			line = line[:0]
			for _, v := range row {
				start := len(line)
				line = appendNumber(line, v)
				// A first row of bare integers could be taken for column labels,
				// or 1,234 for one number.
				if first && v == math.Trunc(v) && !bytes.ContainsAny(line[start:], "eI") {
					line = append(line, ".0"...)
				}
				line = append(line, separator)
			}
			line[len(line)-1], first = '\n', false
			_, err := w.Write(line)
			return err
		})
	}
}

// appendNumber appends the fewest digits that read back as v.
func appendNumber(dst []byte, v float64) []byte {
	return strconv.AppendFloat(dst, v, 'g', -1, 64)
}
