package gallery_test

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/linop"
)

func waveEntry(name string, i, j, n int) complex128 {
	hankel := func(x float64) complex128 { return 0.25i * complex(math.J0(x), math.Y0(x)) }
	size := float64(n)
	s, t := 2*math.Pi*float64(i)/size, 2*math.Pi*float64(j)/size
	star := func(t float64) complex128 { return cmplx.Exp(complex(0, t)) * complex(1+0.3*math.Cos(5*t), 0) }
	switch {
	case name == "dft":
		return cmplx.Rect(1/math.Sqrt(size), -s*float64(j))
	case name == "scatter2d":
		m := int(math.Sqrt(size))
		at := func(k int) complex128 { return complex(float64(k/m)+0.5, float64(k%m)+0.5) / complex(float64(m), 0) }
		lens := 625 * math.Exp(-20*math.Pow(cmplx.Abs(at(i)-0.5-0.5i), 2))
		return map[int]complex128{j: 1}[i] + complex(lens/size, 0)*hankel(25*cmp.Or(cmplx.Abs(at(i)-at(j)), 0.35/float64(m)))
	case i == j:
		return map[string]complex128{"helmholtz": 0.5}[name]
	case name == "helmholtz":
		r := math.Hypot(math.Cos(s)-math.Cos(t), (math.Sin(s)-math.Sin(t))/2)
		return hankel(40*r) * complex(math.Hypot(math.Sin(t), math.Cos(t)/2)*2*math.Pi/size, 0)
	}
	return 1 / (star(s) - star(t))
}

func TestComplexOperatorsMatchTheirFormulas(t *testing.T) {
	for _, test := range []struct {
		name string
		n    int
	}{{"helmholtz", 37}, {"cauchy-star", 37}, {"cauchy-star", 4097}, {"scatter2d", 36}, {"dft", 37}} {
		const column = 14
		a, unit, got := parse(t, fmt.Sprintf("%s,n=%d", test.name, test.n)), mat.NewCDense(test.n, 1, nil), mat.NewCDense(test.n, 1, nil)
		unit.Set(column, 0, 1i)
		for _, adjoint := range []bool{false, true} {
			if err := linop.ApplyC(t.Context(), got, a, unit, adjoint); err != nil {
				t.Fatal(err)
			}
			for i := range test.n {
				want := 1i * waveEntry(test.name, i, column, test.n)
				if adjoint {
					want = 1i * cmplx.Conj(waveEntry(test.name, column, i, test.n))
				}
				if !(cmplx.Abs(got.At(i, 0)-want) < 1e-11*(1+cmplx.Abs(want))) {
					t.Fatalf("%+v, adjoint %v: entry %d is %g, want %g", test, adjoint, i, got.At(i, 0), want)
				}
			}
		}
	}
}
