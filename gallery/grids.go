package gallery

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
	"github.com/matprobe/matprobe/internal/geometry"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/linop"
)

// onGrid builds an operator on a grid of side m.
func onGrid(dims int, build func(m int) linop.Func) func(int, map[string]float64) (linop.Operator, error) {
	return func(n int, _ map[string]float64) (linop.Operator, error) {
		m, points, err := cellCentres(dims, n)
		if err != nil {
			return nil, err
		}
		a := build(m)
		a.Points = points.Dense()
		return a, nil
	}
}

// cellCentres returns the n = m^dims cell centres of the unit square or cube.
func cellCentres(dims, n int) (m int, points dense.Mat, err error) {
	power := func(m int) int { return int(math.Round(math.Pow(float64(m), float64(dims)))) }
	if m = int(math.Pow(float64(n)+0.5, 1/float64(dims))); power(m) != n {
		return 0, points, fmt.Errorf("n must be a %s, such as %d or %d, not %d", map[int]string{2: "square", 3: "cube"}[dims], power(m), power(m+1), n)
	}
	points = geometry.Grid(false, []int{m, m, m}[:dims]...)
	for k, v := range points.Data {
		points.Data[k] = (v + 0.5) / float64(m)
	}
	return m, points, nil
}

// byColumns wraps a product that takes one contiguous vector, which it may overwrite.
func byColumns(n int, mul func(x []float64) []float64) linop.Func {
	return operator(n, func(ctx context.Context, dst, x dense.Mat, _ bool) error {
		columns := x.T()
		parallel.For(x.Cols, func(j int) {
			if ctx.Err() == nil {
				copy(columns.Row(j), mul(columns.Row(j)))
			}
		})
		dst.TransposeFrom(columns)
		return context.Cause(ctx)
	})
}

// green is the inverse of the Dirichlet Laplacian times m², which the sine transform
// along each axis makes diagonal.
func green(dims int) func(m int) linop.Func {
	return func(m int) linop.Func {
		sines, h := dense.New(m, m), math.Pi/float64(m+1)
		for i := range m {
			for j := range m {
				sines.Set(i, j, math.Sqrt(2/float64(m+1))*math.Sin(h*float64((i+1)*(j+1)%(2*m+2))))
			}
		}
		modes := geometry.Grid(false, []int{m, m, m}[:dims]...)
		n, gains := modes.Rows, make([]float64, modes.Rows)
		for i := range gains {
			for _, k := range modes.Row(i) {
				gains[i] += math.Pow(2*float64(m)*math.Sin(h*(k+1)/2), 2)
			}
			gains[i] = 1 / gains[i]
		}
		transform := func(x []float64) []float64 {
			for range dims { // each turn transforms the first axis and makes it the last
				x = dense.TMul(dense.Wrap(m, n/m, x), sines).Data
			}
			return x
		}
		return byColumns(n, func(x []float64) []float64 {
			x = transform(x)
			dense.Wrap(1, n, x).ScaleCols(gains)
			return transform(x)
		})
	}
}

// convolution applies a kernel of the distance between the cells of an m×m grid.
type convolution struct {
	m        int
	plan     *fft.Plan
	spectrum []complex128 // of the kernel on a grid of twice the side, transposed
}

func newConvolution(m int, kernel func(r float64) complex128) *convolution {
	c := &convolution{m: m, plan: fft.NewPlan(2 * m), spectrum: make([]complex128, 4*m*m)}
	for k := range c.spectrum {
		i, j := k/(2*m), k%(2*m)
		c.spectrum[k] = kernel(math.Hypot(float64(min(i, 2*m-i)), float64(min(j, 2*m-j))) / float64(m))
	}
	for i := range 2 * m {
		c.plan.Forward(c.spectrum[2*m*i:][:2*m])
	}
	all := make([]complex128, len(c.spectrum))
	c.eachColumn(c.spectrum, func(j int, column []complex128) {
		c.plan.Forward(column)
		copy(all[2*m*j:], column)
	})
	c.spectrum = all
	return c
}

// eachColumn lets change work on each column of a grid of width 2m, padded to that height.
func (c *convolution) eachColumn(grid []complex128, change func(j int, column []complex128)) {
	const panel = 8
	side := 2 * c.m
	columns := make([]complex128, panel*side)
	for lo := 0; lo < side; lo += panel {
		width := min(panel, side-lo)
		clear(columns)
		for i := range len(grid) / side {
			for k, v := range grid[i*side+lo:][:width] {
				columns[k*side+i] = v
			}
		}
		for k := range width {
			change(lo+k, columns[k*side:][:side])
		}
		for i := range len(grid) / side {
			for k := range width {
				grid[i*side+lo+k] = columns[k*side+i]
			}
		}
	}
}

// apply returns the product with the vector whose entries at gives, at the start of
// rows of length 2m.
func (c *convolution) apply(at func(k int) complex128) []complex128 {
	m := c.m
	grid := make([]complex128, 2*m*m)
	for i := range m {
		for j := range m {
			grid[2*m*i+j] = at(m*i + j)
		}
		c.plan.Forward(grid[2*m*i:][:2*m])
	}
	c.eachColumn(grid, func(j int, column []complex128) {
		c.plan.Forward(column)
		for i, gain := range c.spectrum[2*m*j:][:2*m] {
			column[i] *= gain
		}
		c.plan.Inverse(column)
	})
	for i := range m {
		c.plan.Inverse(grid[2*m*i:][:2*m])
	}
	return grid
}

// log2d has the entries −log(r)/n, with r = ½/m on the diagonal.
func log2d(m int) linop.Func {
	c := sync.OnceValue(func() *convolution {
		return newConvolution(m, func(r float64) complex128 { return complex(-math.Log(max(r, 0.5/float64(m)))/float64(m*m), 0) })
	})
	return byColumns(m*m, func(x []float64) []float64 {
		grid := c().apply(func(k int) complex128 { return complex(x[k], 0) })
		for k := range x {
			x[k] = real(grid[k+k/m*m])
		}
		return x
	})
}

// advect2d is the inverse of 0.02·L + D⊗I + ½·I⊗D, with D the backward difference times m.
func advect2d(m int) linop.Func {
	diffusion, speeds := 0.02*float64(m*m), [2]float64{float64(m), float64(m) / 2}
	return stencilInverse(m, func(_, _, dx, dy int) float64 {
		return diffusion + speeds[0]*float64(max(0, -dy)) + speeds[1]*float64(max(0, -dx))
	})
}
