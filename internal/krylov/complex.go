package krylov

import (
	"context"

	"github.com/matprobe/matprobe/internal/dense"
)

// A complex vector runs through the methods as a real one, its real parts above its imaginary
// parts. A Hermitian matrix is then a symmetric one with the same eigenvalues, on which the
// short recurrences take the very steps that they would in complex arithmetic.

// stack returns a copy of m in that form.
func stack(m dense.Mat) dense.Mat {
	stacked := dense.New(2*m.Rows, m.Cols)
	unstack(stacked).CopyFrom(m)
	return stacked
}

// unstack views a stacked block as a complex one.
func unstack(m dense.Mat) dense.Mat {
	return dense.FromPlanes(m.RowRange(0, m.Rows/2), m.RowRange(m.Rows/2, m.Rows))
}

// onStacks returns the product with stacked blocks, or nil if a is.
func (a Op) onStacks() Op {
	if a == nil {
		return nil
	}
	return func(ctx context.Context, dst, x dense.Mat) error { return a(ctx, unstack(dst), unstack(x)) }
}
