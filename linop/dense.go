package linop

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/direct"
)

// Dense is a stored dense matrix, real or complex.
type Dense struct {
	m dense.Mat
}

// NewDense returns m as an operator. It shares the memory of m.
func NewDense(m *mat.Dense) *Dense { return &Dense{dense.Of(m)} }

// NewDenseC returns a copy of the complex m as an operator.
func NewDenseC(m *mat.CDense) *Dense { return &Dense{dense.FromCDense(m)} }

// DenseOf is [NewDense] for matprobe's own blocks, of either field.
func DenseOf(m dense.Mat) *Dense { return &Dense{m} }

// Planes returns the block that [DenseOf] takes.
func (d *Dense) Planes() dense.Mat { return d.m }

func (d *Dense) stored() *direct.Stored { return direct.OfDense(d.m) }

// Matrix returns the entries, in shared memory. It panics if they are complex: see [ToCDense].
func (d *Dense) Matrix() *mat.Dense { return d.m.Dense() }

// Dims returns the numbers of rows and columns.
func (d *Dense) Dims() (rows, cols int) { return d.m.Rows, d.m.Cols }

// Traits declares a transpose and cheap products. To declare symmetry, use [AsSymmetric].
func (d *Dense) Traits() Traits {
	return Traits{Transpose: true, Cheap: true, Stored: d}.In(d.m.Field())
}

// Mul sets dst = A·x.
func (d *Dense) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return MulReal(ctx, dst, d, x, false)
}

// MulT sets dst = Aᵀ·x.
func (d *Dense) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return MulReal(ctx, dst, d, x, true)
}

// MulPlanes implements [Planar].
func (d *Dense) MulPlanes(_ context.Context, dst, x dense.Mat, adjoint bool) error {
	dense.Gemm(adjoint, false, 1, d.m, x, 0, dst)
	return nil
}

// ToDense returns the entries of a, from one product for each column, or for
// each row if those are fewer and a has a transpose. It forms at most 16 GiB.
func ToDense(ctx context.Context, a Operator) (*mat.Dense, error) {
	if TraitsOf(a).Complex {
		return nil, ErrComplex
	}
	m, err := ToPlanes(ctx, a)
	if err != nil {
		return nil, err
	}
	return m.Dense(), nil
}

// ToCDense is [ToDense] for an operator that may be complex.
func ToCDense(ctx context.Context, a Operator) (*mat.CDense, error) {
	m, err := ToPlanes(ctx, a)
	if err != nil {
		return nil, err
	}
	return m.CDense(), nil
}

// ToPlanes is [ToDense] for matprobe's own packages. The result has the field of a.
func ToPlanes(ctx context.Context, a Operator) (dense.Mat, error) {
	field := TraitsOf(a).Field()
	limit := dense.MaxEntries / field.Planes()
	rows, cols := a.Dims()
	if rows < 1 || cols < 1 || rows > limit/cols {
		return dense.Mat{}, fmt.Errorf("cannot store a %d×%d matrix densely: it must have between 1 and %d entries", rows, cols, limit)
	}
	byRows := rows < cols && TraitsOf(a).Transpose
	count := cols
	if byRows {
		count = rows
	}
	block := min(256, count, max(1, 1<<24/count))
	out, units := field.New(rows, cols), field.New(count, block)
	var answers dense.Mat
	if byRows {
		answers = field.New(cols, block)
	}
	for lo := 0; lo < count; lo += block {
		width := min(block, count-lo)
		for j := range width {
			units.SetC(lo+j, j, 1)
		}
		dst := out.ColRange(lo, lo+width)
		if byRows {
			dst = answers.ColRange(0, width)
		}
		if err := ctx.Err(); err != nil {
			return dense.Mat{}, err
		}
		if err := Product(ctx, dst, a, units.ColRange(0, width), byRows); err != nil {
			return dense.Mat{}, err
		}
		if byRows {
			out.RowRange(lo, lo+width).TransposeFrom(dst)
		}
		for j := range width {
			units.SetC(lo+j, j, 0)
		}
	}
	return out, nil
}
