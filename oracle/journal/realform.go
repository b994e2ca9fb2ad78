package journal

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// realForm is a complex operator as a real one of twice the size, on vectors whose real and
// imaginary parts alternate. Its transpose is the real form of the adjoint, and distances are
// the same, so records are found and verified alike in both fields.
type realForm struct{ op linop.Operator }

func (f realForm) Dims() (rows, cols int) {
	rows, cols = f.op.Dims()
	return 2 * rows, 2 * cols
}

func (f realForm) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return f.MulIncremental(ctx, dst, x, false, nil)
}

func (f realForm) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return f.MulIncremental(ctx, dst, x, true, nil)
}

func (f realForm) MulIncremental(ctx context.Context, dst, x *mat.Dense, transpose bool, done func(lo, hi int) error) error {
	return linop.ProductIncremental(ctx, paired(dense.Of(dst)), f.op, paired(dense.Of(x)), transpose, done)
}

// paired views the even and the odd rows of m as the parts of a complex matrix.
func paired(m dense.Mat) dense.Mat {
	everyOther := func(first int) dense.Mat {
		return dense.Mat{Rows: m.Rows / 2, Cols: m.Cols, Stride: 2 * m.Stride, Data: m.Data[first*m.Stride:]}
	}
	return dense.FromPlanes(everyOther(0), everyOther(1))
}
