package gallery

import (
	"context"
	"math"
	"math/cmplx"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/linop"
)

// complexOperator is a square complex matrix with an adjoint.
type complexOperator struct {
	n      int
	points *mat.Dense
	mul    func(ctx context.Context, dst, x dense.Mat, adjoint bool) error
}

func (a *complexOperator) Dims() (rows, cols int) { return a.n, a.n }

func (a *complexOperator) Traits() linop.Traits {
	return linop.Traits{Complex: true, Transpose: true, Cheap: true, Points: a.points}
}

func (a *complexOperator) Mul(context.Context, *mat.Dense, *mat.Dense) error { return linop.ErrComplex }

func (a *complexOperator) MulPlanes(ctx context.Context, dst, x dense.Mat, adjoint bool) error {
	return a.mul(ctx, dst, x, adjoint)
}

// byComplexColumns wraps a product that overwrites one contiguous vector.
func byComplexColumns(n int, mul func(x []complex128, adjoint bool)) *complexOperator {
	return &complexOperator{n: n, mul: func(ctx context.Context, dst, x dense.Mat, adjoint bool) error {
		columns := x.As(dense.PlainTransposed)
		parallel.For(x.Cols, func(j int) {
			if row := columns.RowRange(j, j+1); ctx.Err() == nil {
				v := row.Complex128s()
				mul(v, adjoint)
				dense.Deinterleave(row, v, n)
			}
		})
		dst.SetTo(dense.PlainTransposed, columns)
		return context.Cause(ctx)
	}}
}

// maxKeptSize is the largest kernel on a curve whose entries are worked out only once: 256 MiB.
const maxKeptSize = 4096

// onCurve returns the matrix of a kernel between the points z(2πj/n) of the complex plane.
func onCurve(n int, curve func(t float64) complex128, entry func(i, j int, apart complex128) complex128) linop.Operator {
	z := make([]complex128, n)
	points := mat.NewDense(n, 2, nil)
	for j := range z {
		z[j] = curve(2 * math.Pi * float64(j) / float64(n))
		points.SetRow(j, []float64{real(z[j]), imag(z[j])})
	}
	// fill sets dst to the rows of the matrix, or of its adjoint, from the first one on.
	fill := func(dst dense.Mat, first int, adjoint bool) {
		row := make([]complex128, n)
		for i := first; i < first+dst.Rows; i++ {
			for j := range row {
				if adjoint {
					row[j] = cmplx.Conj(entry(j, i, z[j]-z[i]))
				} else {
					row[j] = entry(i, j, z[i]-z[j])
				}
			}
			dense.Deinterleave(dst.RowRange(i-first, i-first+1), row, n)
		}
	}
	const panel = 16
	kept := sync.OnceValue(func() dense.Mat {
		all := dense.Complex.New(n, n)
		parallel.Range(n, panel, func(lo, hi int) { fill(all.RowRange(lo, hi), lo, false) })
		return all
	})
	return &complexOperator{n, points, func(ctx context.Context, dst, x dense.Mat, adjoint bool) error {
		if n <= maxKeptSize {
			dense.Gemm(adjoint, false, 1, kept(), x, 0, dst)
			return nil
		}
		parallel.Range(n, panel, func(lo, hi int) {
			if ctx.Err() == nil {
				rows := dense.Complex.New(hi-lo, n)
				fill(rows, lo, adjoint)
				dense.Gemm(false, false, 1, rows, x, 0, dst.RowRange(lo, hi))
			}
		})
		return context.Cause(ctx)
	}}
}

// outgoing returns (i/4)·H₀⁽¹⁾(x), the field of a point source in the plane.
func outgoing(x float64) complex128 { return complex(-math.Y0(x)/4, math.J0(x)/4) }

// helmholtz has the entries (i/4)·H₀⁽¹⁾(40r)·|x′(tⱼ)|·2π/n on the ellipse x = (cos t, ½ sin t), and ½ on the diagonal.
func helmholtz(n int) linop.Operator {
	weights := make([]complex128, n)
	for j := range weights {
		sin, cos := math.Sincos(2 * math.Pi * float64(j) / float64(n))
		weights[j] = complex(math.Hypot(sin, cos/2)*2*math.Pi/float64(n), 0)
	}
	ellipse := func(t float64) complex128 { return complex(math.Cos(t), math.Sin(t)/2) }
	return onCurve(n, ellipse, func(i, j int, apart complex128) complex128 {
		if i == j {
			return 0.5
		}
		return outgoing(40*cmplx.Abs(apart)) * weights[j]
	})
}

// cauchyStar has the entries 1/(zᵢ − zⱼ) for z = exp(it)·(1 + 0.3 cos 5t), and a zero diagonal.
func cauchyStar(n int) linop.Operator {
	star := func(t float64) complex128 { return cmplx.Rect(1+0.3*math.Cos(5*t), t) }
	return onCurve(n, star, func(i, j int, apart complex128) complex128 {
		if i == j {
			return 0
		}
		return 1 / apart
	})
}

// scatter2d is I + 625·diag(exp(−20|x − centre|²))·G on a grid of side m, where
// G has the entries (i/4)·H₀⁽¹⁾(25r)/n, with r = 0.35/m on the diagonal.
func scatter2d(n int, _ map[string]float64) (linop.Operator, error) {
	m, points, err := cellCentres(2, n)
	if err != nil {
		return nil, err
	}
	contrast := make([]complex128, n)
	for k := range contrast {
		x, y := points.At(k, 0)-0.5, points.At(k, 1)-0.5
		contrast[k] = complex(625*math.Exp(-20*(x*x+y*y))/float64(n), 0)
	}
	g := sync.OnceValue(func() *convolution {
		return newConvolution(m, func(r float64) complex128 { return outgoing(25 * max(r, 0.35/float64(m))) })
	})
	a := byComplexColumns(n, func(x []complex128, adjoint bool) {
		grid := g().apply(func(k int) complex128 {
			if adjoint {
				return contrast[k] * cmplx.Conj(x[k])
			}
			return x[k]
		})
		for k := range x {
			if v := grid[k+k/m*m]; adjoint {
				x[k] += cmplx.Conj(v)
			} else {
				x[k] += contrast[k] * v
			}
		}
	})
	a.points = points.Dense()
	return a, nil
}

// dft has the entries exp(−2πi·jk/n)/√n.
func dft(n int) linop.Operator {
	plan, root := fft.NewPlan(n), math.Sqrt(float64(n))
	return byComplexColumns(n, func(x []complex128, adjoint bool) {
		transform, scale := plan.Forward, 1/root
		if adjoint {
			transform, scale = plan.Inverse, root
		}
		transform(x)
		for k := range x {
			x[k] *= complex(scale, 0)
		}
	})
}
