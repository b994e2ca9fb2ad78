package pattern

import (
	"context"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

// port multiplies by the part of A that is sampled: some rows and columns of
// A, or of Aᵀ.
type port struct {
	*oracle.Oracle
	transpose  bool
	rows, cols []int // nil for all of them
}

// mul sets dst to the part times x.
func (p port) mul(ctx context.Context, dst, x dense.Mat) error {
	out, in := p.Dims()
	if p.transpose {
		out, in = in, out
	}
	if x.Cols > p.Remaining() {
		return oracle.ErrBudget
	}
	if p.cols != nil {
		whole := dense.New(in, x.Cols)
		dense.ScatterRows(whole, x, p.cols)
		x = whole
	}
	if p.rows == nil {
		return p.ApplyInto(ctx, dst, x, p.transpose)
	}
	whole := dense.New(out, x.Cols)
	if err := p.ApplyInto(ctx, whole, x, p.transpose); err != nil {
		return err
	}
	dense.GatherRows(dst, whole, p.rows)
	return nil
}

// distance returns how far an entry of the part lies from the diagonal of A.
func (p port) distance(i int, col int32) int {
	j := int(col)
	if p.rows != nil {
		i = p.rows[i]
	}
	if p.cols != nil {
		j = p.cols[j]
	}
	return max(i-j, j-i)
}

// transposed returns the port to the transpose of the same part.
func (p port) transposed() port { return port{p.Oracle, !p.transpose, p.cols, p.rows} }

// blockWidth returns how many probes and answers fit in so many numbers.
func blockWidth(rows, cols, numbers int) int { return max(1, numbers/(rows+cols)) }
