package sum

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

// withSpectrum returns a random matrix whose j-th singular value, from 1, is value(j).
func withSpectrum(n int, symmetric bool, value func(j float64) float64) dense.Mat {
	u, _ := dense.QR(random.New(1, "u").Gaussian(n, n))
	v := u.Clone()
	if !symmetric {
		v, _ = dense.QR(random.New(1, "v").Gaussian(n, n))
	}
	values := make([]float64, n)
	for j := range values {
		values[j] = value(float64(j + 1))
	}
	u.ScaleCols(values)
	return dense.MulT(u, v)
}

// plusDiagonal adds to a a positive diagonal of about size times its norm.
func plusDiagonal(a dense.Mat, size float64) dense.Mat {
	rng, unit := random.New(2, "diagonal").Rand(), size*a.Norm()/math.Sqrt(float64(a.Rows))
	for i := range min(a.Rows, a.Cols) {
		a.Row(i)[i] += unit * (0.2 + 1.4*rng.Float64())
	}
	return a
}

// kernel returns the Gaussian kernel matrix of random points.
func kernel(n, dims int, length float64) dense.Mat {
	points, a := random.New(3, "points").Gaussian(n, dims), dense.New(n, n)
	for i := range n {
		for j := range n {
			var d float64
			for c, v := range points.Row(i) {
				d += square(v - points.At(j, c))
			}
			a.Set(i, j, math.Exp(-d/(2*length*length)))
		}
	}
	return a
}

// hessian returns a Gauss–Newton matrix whose variables have log-normal scales.
func hessian(n int, spread float64) dense.Mat {
	a := plusDiagonal(withSpectrum(n, true, func(j float64) float64 { return 1 / j }), 0.3)
	scales := mapped(random.New(4, "scales").Gaussian(n, 1).Data, func(v float64) float64 { return math.Exp(spread * v) })
	a.ScaleRows(scales)
	a.ScaleCols(scales)
	return a
}

// gaussNewton returns JᵀJ for a random J whose j-th column, from 1, has size 1/√j.
func gaussNewton(n int) dense.Mat {
	jacobian, scales := random.New(5, "j").Gaussian(2*n, n), make([]float64, n)
	for j := range scales {
		scales[j] = 1 / math.Sqrt(float64((j+1)*n))
	}
	jacobian.ScaleCols(scales)
	return dense.Gram(jacobian)
}

// spiked returns a matrix of the given rank, with entries of about size 1, plus
// count scattered entries of about the given size.
func spiked(n, rank, count int, size float64, symmetric bool, seed uint64) dense.Mat {
	stream := random.New(seed, "spiked")
	u := stream.Gaussian(n, rank)
	v := u
	if !symmetric {
		v = stream.Gaussian(n, rank)
	}
	a, rng := dense.MulT(u, v), stream.Rand()
	a.Scale(1 / math.Sqrt(float64(rank)))
	for k := 0; k < count; k++ {
		i, j, value := rng.IntN(n), rng.IntN(n), size*float64(2*rng.IntN(2)-1)*(0.5+rng.Float64())
		a.Row(i)[j] += value
		if symmetric {
			a.Row(j)[i] += value
			k++
		}
	}
	return a
}

// problem is a matrix to which diagonal+lowrank:10 is fitted.
type problem struct {
	name      string
	a         dense.Mat
	symmetric bool
}

func problems(n int) []problem {
	step := func(tail float64) func(float64) float64 {
		return func(j float64) float64 {
			if j <= 10 {
				return 1
			}
			return tail * math.Cos(j*j)
		}
	}
	root := math.Sqrt(float64(n))
	list := []problem{
		{"kernel", plusDiagonal(kernel(n, 2, 1), 0.3), true},
		{"narrow kernel", plusDiagonal(kernel(n, 3, 0.5), 1), true},
		{"hessian", hessian(n, 0.4), true},
		{"graded hessian", hessian(n, 1), true},
		{"gauss-newton", gaussNewton(n), true},
	}
	for _, symmetric := range []bool{true, false} {
		list = append(list,
			problem{"harmonic", plusDiagonal(withSpectrum(n, symmetric, func(j float64) float64 { return 1 / j }), 1), symmetric},
			problem{"slow", plusDiagonal(withSpectrum(n, symmetric, func(j float64) float64 { return 1 / math.Sqrt(j) }), 1), symmetric},
			problem{"geometric", plusDiagonal(withSpectrum(n, symmetric, func(j float64) float64 { return math.Pow(0.7, j) }), 100), symmetric},
			problem{"gap", plusDiagonal(withSpectrum(n, symmetric, step(0.03/root)), 1), symmetric},
			problem{"weak gap", plusDiagonal(withSpectrum(n, symmetric, step(3/root)), 1), symmetric},
			problem{"flat", plusDiagonal(withSpectrum(n, symmetric, func(j float64) float64 { return math.Cos(j * j) }), 1), symmetric},
		)
	}
	return list
}

// alternatingFit is the reference for diagonal plus rank k: plain alternation
// with full SVDs. It returns the distance.
func alternatingFit(a dense.Mat, k, sweeps int) float64 {
	low := dense.New(a.Rows, a.Cols)
	for range sweeps {
		rest := a.Clone()
		for i := range a.Rows {
			rest.Set(i, i, low.At(i, i))
		}
		u, s, v := dense.LeadingSVD(rest, k)
		u.ScaleCols(s[:k])
		low = dense.MulT(u, v)
	}
	for i := range a.Rows {
		low.Set(i, i, a.At(i, i))
	}
	return testkit.Distance(a, low)
}

// learn runs the driver on a hidden matrix, and returns the true error too.
func learn(t testing.TB, a dense.Mat, spelling string, opt family.Options) (*family.Result, float64) {
	t.Helper()
	f, err := table().Parse(spelling, testkit.MadeUpFiles(a.Rows, a.Cols, 1))
	if err != nil {
		t.Fatal(err)
	}
	res, err := family.Learn(context.Background(), testkit.NewBox(a), f, opt)
	if err != nil && !errors.Is(err, family.ErrTargetNotMet) {
		t.Fatal(err)
	}
	return res, testkit.TrueError(t, a, res.Model)
}
