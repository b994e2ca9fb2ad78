package remote

import (
	"os"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/le"
	"github.com/matprobe/matprobe/internal/memlimit"
	"github.com/matprobe/matprobe/linop"
)

// entries says where a host keeps a matrix of float64. One copy of it takes
// less time than products in two processes, whose threads compete.
type entries struct {
	PID       int    `json:"pid"`
	Address   uint64 `json:"address"`
	ByColumns bool   `json:"by_columns"`

	// The two arrays of int32 that a compressed sparse matrix has besides.
	Indptr  uint64 `json:"indptr"`
	Indices uint64 `json:"indices"`
}

// copy returns the matrix, or nil if the host must multiply by it after all.
func (e *entries) copy(rows, cols int) linop.Operator {
	if e == nil || e.PID != os.Getppid() {
		return nil
	}
	read := e.copyDense
	if e.Indptr != 0 {
		read = e.copySparse
	}
	if !e.ByColumns {
		return read(rows, cols)
	}
	if a := read(cols, rows); a != nil {
		return linop.Transposed(a)
	}
	return nil
}

func (e *entries) copyDense(rows, cols int) linop.Operator {
	if values := copyArray[float64](e.PID, e.Address, rows*cols); values != nil {
		return linop.NewDense(dense.Wrap(rows, cols, values).Dense())
	}
	return nil
}

func (e *entries) copySparse(rows, cols int) linop.Operator {
	starts := copyArray[int32](e.PID, e.Indptr, rows+1)
	if starts == nil {
		return nil
	}
	rowStart := dense.Make[int](rows + 1)
	for i, start := range starts {
		rowStart[i] = int(start)
	}
	col, val := copyArray[int32](e.PID, e.Indices, rowStart[rows]), copyArray[float64](e.PID, e.Address, rowStart[rows])
	if s, err := linop.NewCSR(rows, cols, rowStart, col, val); err == nil {
		return s
	}
	return nil
}

// copyArray returns nil if the array cannot be read, or would take too much of the memory.
func copyArray[T float64 | int32](pid int, address uint64, count int) []T {
	const share = 8
	if count < 0 || int64(count) > memlimit.Default()/8/share {
		return nil
	}
	if array := dense.Make[T](count); readMemory(le.Bytes(array), pid, uintptr(address)) {
		return array
	}
	return nil
}
