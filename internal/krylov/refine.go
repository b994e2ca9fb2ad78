package krylov

import (
	"context"

	"github.com/matprobe/matprobe/internal/dense"
)

// Refine sets x = A⁻¹·b by iterative refinement with an approximate solver: x = solve(b),
// and then x += solve(b − A·x) up to steps times. Before each of those, enough, unless it
// is nil, sees the last correction and the residual that it left, and may end the iteration.
func Refine(ctx context.Context, x dense.Mat, a, solve Op, b dense.Mat, steps int, enough func(correction, residual dense.Mat) bool) error {
	if err := solve(ctx, x, b); err != nil || steps == 0 {
		return err
	}
	residual, step := x.Field().New(x.Rows, x.Cols), x.Field().New(x.Rows, x.Cols)
	correction := x
	for range steps {
		if err := a(ctx, residual, x); err != nil {
			return err
		}
		residual.Scale(-1)
		if residual.AddScaled(1, b); enough != nil && enough(correction, residual) {
			return nil
		}
		if err := solve(ctx, step, residual); err != nil {
			return err
		}
		x.AddScaled(1, step)
		correction = step
	}
	return nil
}
