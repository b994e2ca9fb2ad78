package matfile

import (
	"fmt"
	"io"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/memlimit"
)

const (
	// MaxDim is the most rows or columns that a matrix may have.
	MaxDim = 1 << 28
	// MaxEntries is the most entries that one array may store: 16 GiB of them.
	MaxEntries = 1 << 31

	// maxMembers bounds a list, whose members cost memory however small they are.
	maxMembers = 1 << 22
	// maxAxes is NumPy's own limit, and maxNesting how deep structs are searched.
	maxAxes, maxNesting = 64, 16
	// variableCost is what describing a variable is charged, in bytes.
	variableCost = 1 << 10

	// A compressed file may expand to freeExpansion bytes, or to maxRatio times
	// its size if that is more. A ratio alone cannot tell a bomb from a dense
	// identity matrix, which also shrinks a thousandfold.
	freeExpansion = 1_000_000_000
	maxRatio      = 200
	// deflateRatio is the most that a deflate stream can expand.
	deflateRatio = 1032

	// maxLine bounds one line of text, and maxFiller the blank lines and
	// comments that may pass beyond fillerPerLine for each line of data.
	maxLine       = 1 << 26
	maxFiller     = 1 << 24
	fillerPerLine = 1 << 10
)

// countEntries returns the size of a dense array, unless it is past the limit.
func countEntries(shape []int) (int, error) {
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	count := 1
	for _, n := range shape {
		if n < 0 || n > MaxEntries/count {
			return 0, fmt.Errorf("a dense %s array is past the limit of %d entries", formatShape(shape), MaxEntries)
		}
		count *= n
	}
	return count, nil
}

// allocate makes a dense array, unless it is past the limit or the machine's memory.
func allocate(shape []int) ([]float64, error) {
	count, err := countEntries(shape)
	if err != nil {
		return nil, err
	}
	if err := memlimit.Check(8 * float64(count)); err != nil {
		return nil, fmt.Errorf("a dense %s array %w", formatShape(shape), err)
	}
	return dense.New(1, count).Data, nil
}

// allowance counts the bytes that one compressed file may still expand to.
type allowance struct{ left int64 }

func newAllowance(fileSize int64) *allowance {
	return &allowance{max(freeExpansion, maxRatio*fileSize)}
}

func (a *allowance) check(n int64) error {
	if n < 0 || n > a.left {
		return errExpansion
	}
	return nil
}

func (a *allowance) spend(n int64) error {
	if err := a.check(n); err != nil {
		return err
	}
	a.left -= n
	return nil
}

// meteredReader fails once it has passed more than its allowance.
type meteredReader struct {
	io.Reader
	*allowance

	// lookAhead, if set, is called once the stream has passed suspicious bytes.
	lookAhead  func() error
	suspicious int64
}

func (r *meteredReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if over := r.spend(int64(n)); over != nil {
		return 0, over
	}
	if r.suspicious -= int64(n); r.suspicious < 0 && r.lookAhead != nil {
		if err := r.lookAhead(); err != nil {
			return 0, err
		}
		r.lookAhead = nil
	}
	return n, err
}

var (
	errExpansion      = fmt.Errorf("the file expands past the limit of %d GB and %d times its size; save it uncompressed, or as a sparse matrix", freeExpansion/1_000_000_000, maxRatio)
	errTooManyEntries = fmt.Errorf("the matrix is past the limit of %d stored entries", MaxEntries)
	errLongLine       = fmt.Errorf("a line is longer than the limit of %d MiB", maxLine>>20)
	errFiller         = fmt.Errorf("blanks and comments run past the limit of %d MiB", maxFiller>>20)
)
