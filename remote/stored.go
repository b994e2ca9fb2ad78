package remote

import (
	"fmt"
	"io"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/le"
	"github.com/matprobe/matprobe/internal/memlimit"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// stored is a host's offer of its matrix. One copy of it takes less time than
// products in two processes, whose threads compete.
type stored struct {
	ByColumns bool `json:"by_columns"`
	Nonzeros  *int `json:"nonzeros"` // nil for a dense matrix
}

// copyShare is how many times a copy must fit into the memory.
const copyShare = 8

// copyStored returns the matrix that h offers, or nil if the host is to
// multiply by it. It comes before [worker.begin].
func (w *worker) copyStored(h hello) (linop.Operator, error) {
	if h.Stored == nil {
		return nil, nil
	}
	rows, cols := int(h.Rows), int(h.Cols)
	if h.Stored.ByColumns {
		rows, cols = cols, rows
	}
	entry := 8 * float64(h.field().Planes())
	size, nonzeros := entry*h.Rows*h.Cols, h.Stored.Nonzeros
	if nonzeros != nil {
		size = (4 + entry) * (float64(rows) + float64(*nonzeros))
	}
	if nonzeros != nil && *nonzeros < 0 || size > float64(memlimit.Default()/copyShare) {
		return nil, nil
	}
	if err := w.send(tagCopy, 0, nil); err != nil {
		return nil, err
	}
	a, err := readStored(w.r, h.field(), rows, cols, nonzeros)
	if err != nil {
		return nil, fmt.Errorf("%w: its answer to %s: %w", errProtocol, tagCopy, err)
	}
	if h.Stored.ByColumns {
		a = linop.Transposed(a)
	}
	return a, nil
}

func readStored(r io.Reader, field dense.Field, rows, cols int, nonzeros *int) (_ linop.Operator, err error) {
	fill := func(array []byte) {
		if err == nil {
			_, err = io.ReadFull(r, array)
		}
	}
	head := make([]byte, headerSize)
	fill(head)
	if tag, _ := parseHeader(head); err == nil && tag != tagOkay {
		return nil, fmt.Errorf("it starts with %q", tag)
	}
	entries := func(rows, cols int) dense.Mat {
		data := dense.New(rows, cols*field.Planes())
		if fill(le.Bytes(data.Data)); field == dense.Complex {
			return dense.FromComplex(rows, cols, dense.AsComplex(data.Data))
		}
		return data
	}
	if nonzeros == nil {
		a := entries(rows, cols)
		return linop.DenseOf(a), err
	}
	starts, col := dense.Make[int32](rows+1), dense.Make[int32](*nonzeros)
	fill(le.Bytes(starts))
	fill(le.Bytes(col))
	values := entries(1, *nonzeros)
	if err != nil {
		return nil, err
	}
	rowStart := dense.Make[int](rows + 1)
	for i, start := range starts {
		rowStart[i] = int(start)
	}
	s, err := linop.NewCSR(rows, cols, rowStart, col, values.Real().Row(0))
	if err != nil || field == dense.Real {
		return s, err
	}
	return (*linop.Sparse)((*sparse.Matrix)(s).With(s.Values(), append([]float64{}, values.Imag().Row(0)...))), nil
}
