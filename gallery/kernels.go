package gallery

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/linop"
)

// maxKernelSize bounds the kernels whose products work out all n² entries.
const maxKernelSize = 1 << 17

// radial returns the symmetric matrix of a kernel of the distance, with the given diagonal.
func radial(points dense.Mat, diagonal float64, kernel func(r float64) float64) linop.Operator {
	n := points.Rows
	a := operator(n, func(ctx context.Context, dst, x dense.Mat, _ bool) error {
		parallel.Range(n, 16, func(lo, hi int) {
			if ctx.Err() != nil {
				return
			}
			rows := dense.New(hi-lo, n)
			for i := lo; i < hi; i++ {
				row, own := rows.Row(i-lo), points.Row(i)
				for j := range row {
					for d, v := range points.Row(j) {
						row[j] += (v - own[d]) * (v - own[d])
					}
					row[j] = kernel(math.Sqrt(row[j]))
				}
				row[i] = diagonal
			}
			dense.Gemm(false, false, 1, rows, x, 0, dst.RowRange(lo, hi))
		})
		return context.Cause(ctx)
	})
	a.Points = points.Dense()
	return a
}

// matern2d is the Matérn covariance of smoothness 3/2 and length 0.2, plus 0.01·I,
// on the Halton points in bases 2 and 3 from (1/2, 1/3) on.
func matern2d(n int) linop.Operator {
	points := dense.New(n, 2)
	for i := range n {
		for d, base := range []int{2, 3} {
			for rest, place := i+1, 1.0; rest > 0; rest /= base {
				place /= float64(base)
				points.Row(i)[d] += place * float64(rest%base)
			}
		}
	}
	return radial(points, 1.01, func(r float64) float64 {
		rho := math.Sqrt(3) * r / 0.2
		return (1 + rho) * math.Exp(-rho)
	})
}

// sphere has the entries 1/(n·r) between Fibonacci points on the unit sphere, with
// r = 2/√n on the diagonal.
func sphere(n int) linop.Operator {
	points, size := dense.New(n, 3), float64(n)
	for i := range n {
		height := 1 - float64(2*i+1)/size
		sin, cos := math.Sincos(math.Pi * (1 + math.Sqrt(5)) * (float64(i) + 0.5))
		floats.ScaleTo(points.Row(i), math.Sqrt(1-height*height), []float64{cos, sin, 0})
		points.Set(i, 2, height)
	}
	return radial(points, 0.5/math.Sqrt(size), func(r float64) float64 { return 1 / (size * r) })
}
