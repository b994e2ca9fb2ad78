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

	"github.com/matprobe/matprobe/internal/atomicfile"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/le"
	"github.com/matprobe/matprobe/linop"
)

// Write writes m in the format that the extension of path names, and replaces
// an existing file only once the new one is complete. Every format keeps every
// bit of every entry, real or complex.
//
//	.npy             dense; one-dimensional if m.Vector
//	.npz             SciPy's CSR layout if m is sparse, and otherwise the array arr_0
//	.mtx             Matrix Market: coordinate if m is sparse, and otherwise array
//	.csv .tsv .txt   dense text, separated by commas, tabs or spaces; complex numbers as 1+2j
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
func eachRow(m *Matrix, write func(row dense.Mat) error) error {
	rows, cols := m.Operator().Dims()
	if d, ok := m.Stored().(*linop.Dense); ok {
		for i := range rows {
			if err := write(d.Planes().RowRange(i, i+1)); err != nil {
				return err
			}
		}
		return nil
	}
	if _, err := countEntries([]int{rows, cols}); err != nil {
		return fmt.Errorf("%w; write it as .mtx or .npz, which keep it sparse", err)
	}
	s, values := sparseParts(m.Sparse)
	places, row := s.Support(), s.Field().New(1, cols)
	for i := range rows {
		row.Zero()
		for p := places.Start[i]; p < places.Start[i+1]; p++ {
			row.SetC(0, int(places.Col[p]), values.at(p))
		}
		if err := write(row); err != nil {
			return err
		}
	}
	return nil
}

func writeNPY(w *bufio.Writer, m *Matrix) error {
	descr := "<f8"
	if m.IsComplex() {
		descr = "<c16"
	}
	if _, err := w.Write(npyHeaderBytes(descr, denseShape(m))); err != nil {
		return err
	}
	var interleaved []complex128
	write := func(block dense.Mat) (err error) {
		if block.Field() == dense.Real {
			_, err = w.Write(le.Bytes(block.Data[:block.Rows*block.Cols]))
			return err
		}
		interleaved = dense.Resize(interleaved, block.Rows*block.Cols)
		dense.Interleave(interleaved, block.Cols, block)
		_, err = w.Write(le.Bytes(interleaved))
		return err
	}
	if m.Dense != nil {
		if d := dense.Of(m.Dense); d.Stride == d.Cols {
			return write(d)
		}
	}
	return eachRow(m, write)
}

// contiguous returns the entries of the real d, row by row.
func contiguous(d dense.Mat) []float64 {
	if d.Stride != d.Cols {
		d = d.Clone()
	}
	return d.Data[:d.Rows*d.Cols]
}

func writeNPZ(w *bufio.Writer, m *Matrix) error {
	if d, ok := m.Stored().(*linop.Dense); ok {
		a := Array{Shape: denseShape(m), Floats: contiguous(d.Planes().Real())}
		if m.IsComplex() {
			a.Imag = contiguous(d.Planes().Imag())
		}
		return WriteArchive(w, map[string]Array{"arr_0": a})
	}
	rows, cols := m.Sparse.Dims()
	s, values := sparseParts(m.Sparse)
	places := s.Support()
	rowStart, col := places.Start, places.Col
	indices := make([]int, len(col))
	for p, j := range col {
		indices[p] = int(j)
	}
	return WriteArchive(w, map[string]Array{
		"format":  {Text: "csr"},
		"shape":   {Shape: []int{2}, Ints: []int{rows, cols}},
		"indptr":  {Shape: []int{len(rowStart)}, Ints: rowStart},
		"indices": {Shape: []int{len(indices)}, Ints: indices},
		"data":    {Shape: []int{len(col)}, Floats: values.re, Imag: values.im},
	})
}

// writeMTX keeps a declared symmetry, by writing the lower triangle alone.
func writeMTX(w *bufio.Writer, m *Matrix) error {
	rows, cols := m.Operator().Dims()
	field, symmetry := linop.TraitsOf(m.Stored()).Field(), "general"
	switch {
	case m.Hermitian && field == dense.Complex:
		symmetry = "hermitian"
	case m.Symmetric, m.Hermitian:
		symmetry = "symmetric"
	}
	general := symmetry == "general"
	kept := func(i, j int) bool { return i >= j || general }
	endLine := func(line []byte, v complex128) {
		if line = appendNumber(line, real(v)); field == dense.Complex {
			line = appendNumber(append(line, ' '), imag(v))
		}
		_, _ = w.Write(append(line, '\n'))
	}
	if stored, ok := m.Stored().(*linop.Dense); ok {
		fmt.Fprintf(w, "%%%%MatrixMarket matrix array %s %s\n%d %d\n", field, symmetry, rows, cols)
		d := stored.Planes()
		for j := range cols {
			for i := range rows {
				if kept(i, j) {
					endLine(w.AvailableBuffer(), d.AtC(i, j))
				}
			}
		}
		return nil
	}
	s, values := sparseParts(m.Sparse)
	listed := 0
	for _, at := range s.Places() {
		listed += count(kept(at.Row, at.Col))
	}
	fmt.Fprintf(w, "%%%%MatrixMarket matrix coordinate %s %s\n%d %d %d\n", field, symmetry, rows, cols, listed)
	for k, at := range s.Places() {
		if kept(at.Row, at.Col) {
			line := append(strconv.AppendInt(w.AvailableBuffer(), int64(at.Row+1), 10), ' ')
			endLine(append(strconv.AppendInt(line, int64(at.Col+1), 10), ' '), values.at(k))
		}
	}
	return nil
}

func textWriter(separator byte) writer {
	return func(w *bufio.Writer, m *Matrix) error {
		var line []byte
		first := true
		return eachRow(m, func(row dense.Mat) error {
			line = line[:0]
			for j, v := range row.Real().Row(0) {
				start := len(line)
				switch line = appendNumber(line, v); {
				case row.Field() == dense.Complex:
					line = appendImaginary(line, imag(row.AtC(0, j)))
				case first && v == math.Trunc(v) && !bytes.ContainsAny(line[start:], "eI"):
					// A first row of bare integers could be taken for column labels,
					// or 1,234 for one number.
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

// appendImaginary completes a number such as 1+2j, which NumPy and MATLAB both read.
func appendImaginary(dst []byte, v float64) []byte {
	if !math.Signbit(v) && !math.IsInf(v, 1) || math.IsNaN(v) {
		dst = append(dst, '+')
	}
	return append(appendNumber(dst, v), 'j')
}

// appendNumber appends the fewest digits that read back as v.
func appendNumber(dst []byte, v float64) []byte {
	return strconv.AppendFloat(dst, v, 'g', -1, 64)
}
