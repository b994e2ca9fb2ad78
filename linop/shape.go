package linop

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
)

// CheckShapes returns an error unless dst and x have the shapes that
// dst = A·x needs, or dst = Aᵀ·x if transpose is set. Implementations of Mul
// and MulT call it first.
func CheckShapes(dst *mat.Dense, a Operator, x *mat.Dense, transpose bool) error {
	if x == nil || x.IsEmpty() || dst == nil || dst.IsEmpty() {
		return checkPlanes(dense.Mat{}, a, dense.Mat{}, transpose)
	}
	return checkPlanes(dense.Of(dst), a, dense.Of(x), transpose)
}

func checkPlanes(dst dense.Mat, a Operator, x dense.Mat, transpose bool) error {
	rows, cols := a.Dims()
	if transpose {
		rows, cols = cols, rows
	}
	if x.Empty() || dst.Empty() {
		return fmt.Errorf("a product with a %d×%d matrix needs an input of %d rows and a result of %d rows, not an empty one", rows, cols, cols, rows)
	}
	if x.Rows != cols {
		return fmt.Errorf("cannot multiply a %d×%d matrix by a %d×%d one: expected %d rows, with one vector in each column", rows, cols, x.Rows, x.Cols, cols)
	}
	if dst.Rows != rows || dst.Cols != x.Cols {
		return fmt.Errorf("the product is %d×%d, but its destination is %d×%d", rows, x.Cols, dst.Rows, dst.Cols)
	}
	return nil
}

// order returns the size of a square operator, or an error that says what needed one.
func order(a Operator, purpose string) (int, error) {
	rows, cols := a.Dims()
	if rows != cols || rows < 1 {
		return 0, fmt.Errorf("%s needs a square operator, not a %d×%d one", purpose, rows, cols)
	}
	return rows, nil
}

// ready is [CheckShapes] for a product that is also to heed ctx.
func ready(ctx context.Context, dst *mat.Dense, a Operator, x *mat.Dense, transpose bool) error {
	if err := CheckShapes(dst, a, x, transpose); err != nil {
		return err
	}
	return ctx.Err()
}
