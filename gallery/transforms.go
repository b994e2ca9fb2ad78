package gallery

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
	"github.com/matprobe/matprobe/linop"
)

// operator wraps a product that takes O(n log n) time or less for each vector.
func operator(n int, mul func(ctx context.Context, dst, x dense.Mat, transpose bool) error) linop.Func {
	side := func(transpose bool) func(context.Context, *mat.Dense, *mat.Dense) error {
		return func(ctx context.Context, dst, x *mat.Dense) error {
			return mul(ctx, dense.Of(dst), dense.Of(x), transpose)
		}
	}
	return linop.Func{Rows: n, Apply: side(false), ApplyT: side(true), Cheap: true}
}

// tabulate returns f(first), f(first+1), … for the 2n−1 diagonals of an n×n matrix.
func tabulate(n, first int, f func(k int) float64) []float64 {
	values := make([]float64, 2*n-1)
	for k := range values {
		values[k] = f(first + k)
	}
	return values
}

// toeplitz returns the matrix with the entries f(i−j).
func toeplitz(n int, f func(offset int) float64) linop.Operator {
	return operator(n, fft.NewConvolver(n, n, tabulate(n, 1-n, f), nil).Mul)
}

func cauchy(n int) linop.Operator {
	return toeplitz(n, func(offset int) float64 { return 1 / (float64(offset) + 0.5) })
}

// helix has the entries 1/r between the points (x, sin 2πx, cos 2πx), with x
// evenly spaced from −4 to 4, and a zero diagonal.
func helix(n int) linop.Operator {
	return toeplitz(n, func(offset int) float64 {
		if offset == 0 {
			return 0
		}
		dx := 8 * float64(offset) / float64(n-1)
		return 1 / math.Hypot(dx, 2*math.Sin(math.Pi*dx))
	})
}

// ellipse has the entries −log(r)/n between the points (cos t, ½ sin t), with
// t = 2π(i+½)/n, and r = 1/n on the diagonal. Between the angles s and t,
// r = 2|sin((s−t)/2)|·√(sin²((s+t)/2) + ¼cos²((s+t)/2)), so the logarithm is a
// Toeplitz matrix plus a Hankel one, off the diagonal.
func ellipse(n int) linop.Operator {
	size := float64(n)
	diagonals := tabulate(n, 1-n, func(offset int) float64 {
		if offset == 0 {
			return math.Log(size) / size
		}
		apart := math.Abs(float64(offset))
		return -math.Log(2*math.Sin(math.Pi*min(apart, size-apart)/size)) / size
	})
	antidiagonals := tabulate(n, 1, func(sum int) float64 {
		sin, cos := math.Sincos(math.Pi * float64(sum) / size)
		return -math.Log(math.Hypot(sin, cos/2)) / size
	})
	c := fft.NewConvolver(n, n, diagonals, antidiagonals)
	return operator(n, func(ctx context.Context, dst, x dense.Mat, _ bool) error {
		if err := c.Mul(ctx, dst, x, false); err != nil {
			return err
		}
		for i := range n {
			dense.Axpy(-antidiagonals[2*i], x.Row(i), dst.Row(i))
		}
		return nil
	})
}

// schur is Cᵀ·diag(λ)·C for the orthonormal DCT-II C, where λ eliminates 25
// grid lines on either side of a separator. Its entries are g(i−j) + g(i+j+1),
// with g(d) = (λ₀/2 + Σ λₖ·cos(πkd/n))/n.
func schur(n int) linop.Operator {
	series := make([]complex128, 2*n)
	for k := range n {
		a := 2 - 2*math.Cos(math.Pi*float64(k)/float64(n))
		c := 1 + a
		for range 24 {
			c = 2 + a - 1/c
		}
		series[k] = complex((2+a-2/c)/float64(n), 0)
	}
	series[0] /= 2
	fft.NewPlan(2 * n).Forward(series)
	g := func(d int) float64 { return real(series[max(d, -d)]) }
	return operator(n, fft.NewConvolver(n, n, tabulate(n, 1-n, g), tabulate(n, 1, g)).Mul)
}

func dct4(n int) linop.Operator {
	d := fft.NewDCT4(n)
	return operator(n, func(ctx context.Context, dst, x dense.Mat, _ bool) error { return d.Mul(ctx, dst, x) })
}
