package gallery_test

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/linop"
)

func Example() {
	a, err := gallery.Parse("cauchy,n=3")
	if err != nil {
		log.Fatal(err)
	}
	entries, err := linop.ToDense(context.Background(), a)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", mat.Formatted(entries))
	// Output:
	// ⎡ 2.00  -2.00  -0.67⎤
	// ⎢ 0.67   2.00  -2.00⎥
	// ⎣ 0.40   0.67   2.00⎦
}

func fill(n int, entry func(i, j, n float64) float64) *mat.Dense {
	m := mat.NewDense(n, n, nil)
	m.Apply(func(i, j int, _ float64) float64 { return entry(float64(i), float64(j), float64(n)) }, m)
	return m
}

func entries(t *testing.T, a linop.Operator) *mat.Dense {
	t.Helper()
	m, err := linop.ToDense(t.Context(), a)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func parse(t testing.TB, spelling string) linop.Operator {
	t.Helper()
	a, err := gallery.Parse(spelling)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func ellipseEntry(i, j, n float64) float64 {
	s, t := 2*math.Pi*(i+0.5)/n, 2*math.Pi*(j+0.5)/n
	r := math.Hypot(math.Cos(s)-math.Cos(t), (math.Sin(s)-math.Sin(t))/2)
	if i == j {
		r = 1 / n
	}
	return -math.Log(r) / n
}

func helixEntry(i, j, n float64) float64 {
	if i == j {
		return 0
	}
	x, y := -4+8*i/(n-1), -4+8*j/(n-1)
	sx, cx := math.Sincos(2 * math.Pi * x)
	sy, cy := math.Sincos(2 * math.Pi * y)
	return 1 / math.Hypot(x-y, math.Hypot(sx-sy, cx-cy))
}

func schurEntry(i, j, n float64) float64 {
	sum := 0.0
	for k := 0.0; k < n; k++ {
		a := 2 - 2*math.Cos(math.Pi*k/n)
		c := 1 + a
		for range 24 {
			c = 2 + a - 1/c
		}
		sum += min(k+1, 2) / n * (2 + a - 2/c) * math.Cos(math.Pi*k*(i+0.5)/n) * math.Cos(math.Pi*k*(j+0.5)/n)
	}
	return sum
}

func TestOperatorsMatchTheirFormulas(t *testing.T) {
	for name, entry := range map[string]func(i, j, n float64) float64{
		"cauchy":  func(i, j, _ float64) float64 { return 1 / (i - j + 0.5) },
		"ellipse": ellipseEntry,
		"helix":   helixEntry,
		"schur":   schurEntry,
		"dct4":    func(i, j, n float64) float64 { return math.Sqrt(2/n) * math.Cos(math.Pi*(i+0.5)*(j+0.5)/n) },
	} {
		for _, n := range []int{1, 2, 3, 31, 50, 64} {
			if !mat.EqualApprox(entries(t, parse(t, fmt.Sprintf("%s,n=%d", name, n))), fill(n, entry), 1e-13) {
				t.Errorf("%s at n = %d differs from its formula", name, n)
			}
		}
	}
}

func TestKernelsMatchTheirFormulasOnTheirPoints(t *testing.T) {
	const n = 36
	for name, test := range map[string]struct {
		kernel func(r float64) float64
		second []float64 // point
	}{
		"log2d": {func(r float64) float64 { return -math.Log(max(r, 1.0/12)) / n }, []float64{1.0 / 12, 3.0 / 12}},
		"matern2d": {func(r float64) float64 {
			return (1+math.Sqrt(75)*r)*math.Exp(-math.Sqrt(75)*r) + map[float64]float64{0: 0.01}[r]
		}, []float64{1.0 / 4, 2.0 / 3}},
		"sphere": {func(r float64) float64 { return 1 / (n * cmp.Or(r, 2.0/6)) }, []float64{-0.3581, 0.1774, 11.0 / 12}},
	} {
		a := parse(t, fmt.Sprintf("%s,n=%d", name, n))
		points := linop.TraitsOf(a).Points
		want := fill(n, func(i, j, _ float64) float64 {
			return test.kernel(floats.Distance(points.RawRowView(int(i)), points.RawRowView(int(j)), 2))
		})
		if !mat.EqualApprox(entries(t, a), want, 1e-13) || !floats.EqualApprox(points.RawRowView(1), test.second, 1e-3) {
			t.Errorf("%s differs from its formula, with the point %v", name, points.RawRowView(1))
		}
	}
}

func TestGreensFunctionsInvertTheirStencils(t *testing.T) {
	const n = 64
	for name, test := range map[string]struct {
		m, diffusion float64
		speeds       []float64 // along each axis
	}{"green2d": {8, 1, []float64{0, 0}}, "green3d": {4, 1, []float64{0, 0, 0}}, "advect2d": {8, 0.02, []float64{1, 0.5}}} {
		a := parse(t, fmt.Sprintf("%s,n=%d", name, n))
		points, link := linop.TraitsOf(a).Points, test.diffusion*test.m*test.m
		stencil := fill(n, func(i, j, _ float64) float64 {
			step := floats.SubTo(make([]float64, len(test.speeds)), points.RawRowView(int(i)), points.RawRowView(int(j)))
			switch math.Round(test.m * floats.Norm(step, 1)) {
			case 0:
				return 2*float64(len(step))*link + test.m*floats.Sum(test.speeds)
			case 1:
				return -link - test.m*test.m*max(0, floats.Dot(step, test.speeds))
			}
			return 0
		})
		stencil.Mul(stencil, entries(t, a))
		if !mat.EqualApprox(stencil, fill(n, func(i, j, _ float64) float64 { return map[float64]float64{0: 1}[i-j] }), 1e-13) {
			t.Errorf("%s is not the inverse of its stencil", name)
		}
	}
}

func TestTridiagInverse(t *testing.T) {
	for keys, d := range map[string]float64{"": 4, ",d=2.05": 2.05, ",d=2": 2} {
		for _, n := range []int{1, 2, 40} {
			var want mat.Dense
			if err := want.Inverse(fill(n, func(i, j, _ float64) float64 { return map[float64]float64{-1: -1, 0: d, 1: -1}[i-j] })); err != nil {
				t.Fatal(err)
			}
			if !mat.EqualApprox(entries(t, parse(t, fmt.Sprintf("tridiag-inverse,n=%d%s", n, keys))), &want, 1e-12) {
				t.Errorf("d = %g, n = %d: wrong inverse", d, n)
			}
		}
	}
}

func TestTransposesAndSymmetry(t *testing.T) {
	for _, p := range gallery.Problems() {
		a := parse(t, p.Name+",n=64")
		if traits := linop.TraitsOf(a); !traits.Transpose || traits.Symmetric {
			t.Errorf("%s has the traits %+v", p.Name, traits)
		}
		if p.Complex {
			continue
		}
		m := entries(t, a)
		if !mat.EqualApprox(entries(t, linop.Transposed(a)), m.T(), 1e-13) {
			t.Errorf("%s has a wrong transpose", p.Name)
		}
		if mat.EqualApprox(m, m.T(), 1e-13) != p.Symmetric {
			t.Errorf("%s is wrongly listed with Symmetric: %t", p.Name, p.Symmetric)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for spelling, want := range map[string]string{
		"":                      `no operator "": choose from`,
		"hilbert,n=4":           "cauchy, ellipse",
		"cauchy,d=4":            `gallery:cauchy: unknown key "d": it takes n`,
		"tridiag-inverse,m=4":   "it takes d and n",
		"cauchy,n":              `n must be a finite number, not ""`,
		"cauchy,n=0":            "from 1 to 16777216, not 0",
		"cauchy,n=2.5":          "whole number",
		"cauchy,n=99999999999":  "not 99999999999",
		"cauchy,n=4,n=5":        "n is given twice",
		"tridiag-inverse,d=nan": "finite",
		"tridiag-inverse,d=1":   "at least 2",
		"poisson,n=1000":        "such as 961 or 1024",
	} {
		if _, err := gallery.Parse(spelling); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", spelling, err, want)
		}
	}
}

func BenchmarkProducts(b *testing.B) {
	const n, vectors = 1 << 16, 32
	x, y := mat.NewDense(n, vectors, nil), mat.NewDense(n, vectors, nil)
	x.Apply(func(i, j int, _ float64) float64 { return math.Sin(float64(i * (j + 1))) }, x)
	for _, p := range gallery.Problems() {
		if p.Complex {
			continue
		}
		b.Run(p.Name, func(b *testing.B) {
			a := parse(b, fmt.Sprintf("%s,n=%d", p.Name, n))
			for b.Loop() {
				if err := a.Mul(b.Context(), y, x); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// The product with f must approach the u that solves the differential equation.
func TestPoissonSolvesItsEquation(t *testing.T) {
	k := func(x, y float64) float64 { return math.Exp(1.5 * math.Sin(2*math.Pi*x) * math.Cos(3*math.Pi*y)) }
	u := func(x, y float64) float64 { return x * (1 - x) * math.Sin(math.Pi*y) }
	f := func(x, y float64) float64 {
		const h = 1e-4
		sum := 0.0
		for _, d := range [][2]float64{{h, 0}, {-h, 0}, {0, h}, {0, -h}} {
			sum += k(x+d[0]/2, y+d[1]/2) * (u(x, y) - u(x+d[0], y+d[1]))
		}
		return sum / (h * h)
	}
	for _, side := range []int{20, 60} {
		n, h := side*side, 1/float64(side+1)
		forcing, want, got := mat.NewDense(n, 1, nil), mat.NewDense(n, 1, nil), mat.NewDense(n, 1, nil)
		for p := range n {
			x, y := float64(p%side+1)*h, float64(p/side+1)*h
			forcing.Set(p, 0, f(x, y))
			want.Set(p, 0, u(x, y))
		}
		if err := parse(t, fmt.Sprint("poisson,n=", n)).Mul(t.Context(), got, forcing); err != nil {
			t.Fatal(err)
		}
		if !mat.EqualApprox(got, want, 2*h*h) {
			t.Errorf("on a grid of side %d the error is not of second order", side)
		}
	}
}
