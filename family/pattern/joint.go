package pattern

import (
	"context"
	"errors"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
	"github.com/matprobe/matprobe/internal/rowfit"
)

// fitJointly moves values toward the least-squares fit to the pairs of all views.
//
// Smooth inputs determine the sum of a row far better than its entries, and
// averaging each entry with its estimate from the column spoils that sum. A few
// steps of conjugate gradients restore it, and leave alone what is hardly excited.
func fitJointly(ctx context.Context, views []view, values []float64) error {
	const tol, steps = 1e-4, 100
	n := len(values) // real unknowns, in either field
	// gather adds the entries of r·xᴴ on the support.
	gather := func(dst []float64, v view, r dense.Mat) {
		for plane, parts := range v.support.Planes(v.support.Sample(r, v.x)) {
			into, sign := dst[plane*len(parts):], v.sign(plane)
			for k, e := range parts {
				into[v.index(k)] += sign * e
			}
		}
	}
	gradient, weights := make([]float64, n), make([]float64, n)
	for _, v := range views {
		gather(gradient, v, v.residual(values, v.y))
		inputs := rowfit.RowsOf(v.x)
		for _, parts := range v.support.Planes(weights) {
			for k, j := range v.support.Col {
				parts[v.index(k)] += inputs.Squares(int(j))
			}
		}
	}
	normal := func(_ context.Context, dst, x dense.Mat) error {
		sum := make([]float64, n)
		for _, v := range views {
			gather(sum, v, v.residual(x.Col(0), v.y.Field().New(v.y.Rows, v.y.Cols)))
		}
		dst.SetCol(0, sum)
		dst.Scale(-1)
		return nil
	}
	reciprocals(weights)
	jacobi := func(_ context.Context, dst, x dense.Mat) error {
		dst.CopyFrom(x)
		dst.ScaleRows(weights)
		return nil
	}
	step := dense.New(n, 1)
	_, err := krylov.CG(ctx, step, normal, dense.Wrap(n, 1, gradient), krylov.Options{Tol: tol, MaxIterations: steps, Preconditioner: jacobi})
	if err != nil && !errors.Is(err, krylov.ErrNotConverged) && !errors.Is(err, krylov.ErrIndefinite) {
		return err
	}
	dense.Axpy(1, step.Data, values)
	return nil
}
