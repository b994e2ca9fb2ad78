package gallery

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// tridiagInverse solves with tridiag(−1, d, −1), which needs no pivoting
// because it is diagonally dominant.
func tridiagInverse(n int, d float64) (linop.Operator, error) {
	if d < 2 {
		return nil, fmt.Errorf("d must be at least 2, not %g", d)
	}
	inversePivot := make([]float64, n)
	last := 0.0
	for i := range inversePivot {
		last = 1 / (d - last)
		inversePivot[i] = last
	}
	return operator(n, func(_ context.Context, dst, x dense.Mat, _ bool) error {
		above := make([]float64, x.Cols)
		for i, p := range inversePivot {
			row := dst.Row(i)
			for j, v := range x.Row(i) {
				row[j] = (v + above[j]) * p
			}
			above = row
		}
		for i := n - 2; i >= 0; i-- {
			dense.Axpy(inversePivot[i], dst.Row(i+1), dst.Row(i))
		}
		return nil
	}), nil
}

// poisson is the solution operator of −∇·(k∇u) = f on the unit square, with
// u = 0 on the boundary, by five-point differences on an m×m grid in row order.
// The conductivity k varies smoothly by a factor of about 20.
func poisson(m int) linop.Func {
	h := 1 / float64(m+1)
	return stencilInverse(m, func(i, j, dx, dy int) float64 {
		x, y := float64(2*i+2+dx)*h/2, float64(2*j+2+dy)*h/2
		return math.Exp(1.5*math.Sin(2*math.Pi*x)*math.Cos(3*math.Pi*y)) / (h * h)
	})
}

// stencilInverse returns the inverse of the matrix that gives each point (x, y) of
// an m×m grid the sum of weight·(u(x, y) − u(x + dx, y + dy)) over its four
// neighbours, with u = 0 outside and x the faster index.
func stencilInverse(m int, weight func(x, y, dx, dy int) float64) linop.Func {
	// The matrix is factorised by the first product, which can be cancelled.
	var (
		mu      sync.Mutex
		inverse linop.Operator
	)
	factorise := func(ctx context.Context) (_ linop.Operator, err error) {
		mu.Lock()
		defer mu.Unlock()
		if inverse == nil {
			var stiffness *linop.Sparse
			if stiffness, err = stencil(m, weight); err == nil {
				inverse, err = linop.Inverse(ctx, stiffness)
			}
		}
		return inverse, err
	}
	a := operator(m*m, func(ctx context.Context, dst, x dense.Mat, transpose bool) error {
		a, err := factorise(ctx)
		if err != nil {
			return err
		}
		return linop.Apply(ctx, dst.Dense(), a, x.Dense(), transpose)
	})
	a.Cheap = false
	return a
}

func stencil(m int, weight func(x, y, dx, dy int) float64) (*linop.Sparse, error) {
	var (
		rows, cols []int
		values     []float64
	)
	add := func(i, j int, v float64) { rows, cols, values = append(rows, i), append(cols, j), append(values, v) }
	for p := range m * m {
		x, y := p%m, p/m
		for _, d := range [][2]int{{-1, 0}, {1, 0}, {0, -1}, {0, 1}} {
			w := weight(x, y, d[0], d[1])
			add(p, p, w)
			if nx, ny := x+d[0], y+d[1]; min(nx, ny) >= 0 && max(nx, ny) < m {
				add(p, ny*m+nx, -w)
			}
		}
	}
	return linop.NewSparse(m*m, m*m, rows, cols, values)
}
