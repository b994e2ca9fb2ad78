package linop

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/direct"
)

// Dense is a stored dense matrix.
type Dense struct {
	m dense.Mat
}

// NewDense returns m as an operator. It shares the memory of m.
func NewDense(m *mat.Dense) *Dense { return &Dense{dense.Of(m)} }

func (d *Dense) stored() *direct.Stored { return direct.OfDense(d.m) }

// Matrix returns the entries, in shared memory.
func (d *Dense) Matrix() *mat.Dense { return d.m.Dense() }

// Dims returns the numbers of rows and columns.
func (d *Dense) Dims() (rows, cols int) { return d.m.Rows, d.m.Cols }

// Traits declares a transpose and cheap products. To declare symmetry, use [AsSymmetric].
func (d *Dense) Traits() Traits { return Traits{Transpose: true, Cheap: true, Stored: d} }

// Mul sets dst = A·x.
func (d *Dense) Mul(ctx context.Context, dst, x *mat.Dense) error {
	if err := ready(ctx, dst, d, x, false); err != nil {
		return err
	}
	dense.Gemm(false, false, 1, d.m, dense.Of(x), 0, dense.Of(dst))
	return nil
}

// MulT sets dst = Aᵀ·x.
func (d *Dense) MulT(ctx context.Context, dst, x *mat.Dense) error {
	if err := ready(ctx, dst, d, x, true); err != nil {
		return err
	}
	dense.Gemm(true, false, 1, d.m, dense.Of(x), 0, dense.Of(dst))
	return nil
}

// ToDense returns the entries of a, from one product for each column, or for
// each row if those are fewer and a has a transpose. It forms at most 16 GiB.
func ToDense(ctx context.Context, a Operator) (*mat.Dense, error) {
	rows, cols := a.Dims()
	if rows < 1 || cols < 1 || rows > dense.MaxEntries/cols {
		return nil, fmt.Errorf("cannot store a %d×%d matrix densely: it must have between 1 and %d entries", rows, cols, dense.MaxEntries)
	}
	byRows := rows < cols && TraitsOf(a).Transpose
	count := cols
	if byRows {
		count = rows
	}
	block := min(256, count, max(1, 1<<24/count))
	out, units := dense.New(rows, cols), dense.New(count, block)
	var answers dense.Mat
	if byRows {
		answers = dense.New(cols, block)
	}
	for lo := 0; lo < count; lo += block {
		width := min(block, count-lo)
		for j := range width {
			units.Set(lo+j, j, 1)
		}
		dst := out.ColRange(lo, lo+width)
		if byRows {
			dst = answers.ColRange(0, width)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := Apply(ctx, dst.Dense(), a, units.ColRange(0, width).Dense(), byRows); err != nil {
			return nil, err
		}
		if byRows {
			out.RowRange(lo, lo+width).TransposeFrom(dst)
		}
		for j := range width {
			units.Set(lo+j, j, 0)
		}
	}
	return out.Dense(), nil
}
