package pattern_test

import (
	"math"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// layers is the blocks that end at the given indices.
func layers(ends ...int) places {
	return func(i, j int) bool {
		a, _ := slices.BinarySearch(ends, i+1)
		b, _ := slices.BinarySearch(ends, j+1)
		return a == b
	}
}

func TestBlocksLongerThanTheBudget(t *testing.T) {
	const n, rank, queries = 460, 200, 100
	in, stream := layers(8, 38, 402, n), random.New(0, "a")
	f := in.given(t, n, n)
	u, v := dense.Orth(stream.Gaussian(n, rank), 0), dense.Orth(stream.Gaussian(n, rank), 0)
	weighted, spectrum := u.Clone(), make([]float64, rank)
	for k := range spectrum {
		spectrum[k] = math.Pow(float64(1+k), -2)
	}
	weighted.ScaleCols(spectrum)
	hessian := dense.MulT(weighted, u)
	for name, c := range map[string]struct {
		a         dense.Mat
		opt       family.Options
		transpose bool
	}{
		"semidefinite": {hessian, family.Options{PSD: true}, true},
		"undeclared":   {hessian, family.Options{}, true},
		"one-sided":    {hessian, family.Options{}, false},
		"general":      {dense.MulT(weighted, v), family.Options{}, true},
	} {
		c.opt.Queries = queries
		res, best := learn(t, &testkit.Box{A: linop.NewDense(c.a.Dense()), NoTranspose: !c.transpose}, f, c.opt), in.best(c.a)
		if d := testkit.TrueError(t, best, res.Model) / best.Norm(); d > 0.01 {
			t.Errorf("%s: %.3g from the best member", name, d)
		}
	}
}

func TestSmallBudgetsDoNoHarm(t *testing.T) {
	testkit.SkipIfShort(t)
	const n = 200
	noise := random.New(0, "a").Gaussian(n, n)
	for name, a := range map[string]dense.Mat{
		"noise":    noise,
		"smooth":   testkit.Fill(n, n, func(i, j int) float64 { return math.Exp(-math.Abs(float64(i-j)) / n) }),
		"diagonal": testkit.Fill(n, n, func(i, j int) float64 { return noise.At(i, j) + map[int]float64{i: 20}[j] }),
	} {
		narrowest := testkit.Distance(a, band(0).best(a))
		for _, f := range []family.Family{pattern.Banded{HalfWidth: 4}, pattern.Banded{HalfWidth: 30}, pattern.BlockDiagonal{Size: 10}, scatter(n, 6).given(t, n, n)} {
			for _, queries := range []int{14, 16, 20, 40} {
				var mean float64
				for seed := range uint64(4) {
					mean += testkit.TrueError(t, a, learn(t, testkit.NewBox(a), f, family.Options{Queries: queries, Seed: seed}).Model) / 4
				}
				if mean > 1.03*narrowest {
					t.Errorf("%s, %v, %d queries: %.3f times the error of the best diagonal", name, f, queries, mean/narrowest)
				}
			}
		}
	}
}

func TestHugeEntriesHideNothing(t *testing.T) {
	const n = 400
	a := testkit.Fill(n, n, func(i, j int) float64 { return map[int]float64{0: 2, 1: -1}[max(i-j, j-i)] })
	a.Set(0, 0, 1e30)
	a.Set(n-1, n-1, 1e30)
	either := places(func(i, j int) bool { return band(1)(i, j) || scatter(n, 2)(i, j) || scatter(n, 2)(j, i) })
	for _, f := range []family.Family{pattern.Banded{HalfWidth: 1}, pattern.Banded{HalfWidth: 5}, band(1).given(t, n, n), either.given(t, n, n)} {
		for _, opt := range []family.Options{{}, {Symmetric: true}, {PSD: true}, {Eps: 1e-6}, {Queries: 40}, {Queries: 40, Symmetric: true}} {
			if res := learn(t, testkit.NewBox(a), f, opt); testkit.TrueError(t, a, res.Model) > 1e-12 {
				t.Errorf("%v with %+v: error %g", f, opt, testkit.TrueError(t, a, res.Model))
			}
		}
	}
}

func TestHugeEntriesDoNotEndTheRun(t *testing.T) {
	const n = 400
	a := band(1).plus(n, n, noise(0.02))
	a.Set(0, 0, 1e30)
	for seed := range uint64(4) {
		res := learn(t, testkit.NewBox(a), pattern.Banded{HalfWidth: 1}, family.Options{Seed: seed})
		res.Model.(*pattern.Model).Sparse().Values()[0] = 1e30 // its own rounding outweighs the rest
		if r := ratio(a, band(1).best(a), res); r > 1.1 {
			t.Errorf("ratio %.3f from %d products", r, res.Report.Queries.Total)
		}
	}
}
