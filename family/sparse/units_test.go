package sparse

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// penalised returns tridiag(−1, 2, −1) with a penalty on the diagonal at some indices.
func penalised(n int, penalties map[int]float64) dense.Mat {
	a := testkit.Fill(n, n, func(i, j int) float64 { return map[int]float64{0: 2, 1: -1}[max(i-j, j-i)] })
	for i, v := range penalties {
		a.Set(i, i, v)
	}
	return a
}

// inSingle returns an operator without a transpose that rounds its answers to float32.
func inSingle(a dense.Mat) linop.Operator {
	return linop.Func{Rows: a.Rows, Cols: a.Cols, Apply: func(_ context.Context, dst, x *mat.Dense) error {
		dst.Apply(func(_, _ int, v float64) float64 { return float64(float32(v)) }, dense.Mul(a, dense.Of(x)).Dense())
		return nil
	}}
}

// worstEntry returns the largest error of an entry, relative to it if it exceeds 1.
func worstEntry(t *testing.T, a dense.Mat, res *family.Result) (worst float64) {
	for k, v := range testkit.Entries(t, res.Model).Data {
		worst = max(worst, math.Abs(v-a.Data[k])/max(1, a.Data[k]))
	}
	return worst
}

func TestHugeEntriesHideNothing(t *testing.T) {
	const n = 400
	adjacent := map[int]float64{}
	for i := range 30 {
		adjacent[i] = 1e20
	}
	for name, penalties := range map[string]map[int]float64{
		"corners": {0: 1e30, n - 1: 1e30}, "adjacent": adjacent, "two scales": {7: 1e40, 8: 1e20}, "near rounding": {9: 1e14},
	} {
		if testing.Short() && name != "corners" {
			continue
		}
		a := penalised(n, penalties)
		for _, f := range []Family{{3, true}, {1200, false}} {
			for kind, c := range map[string]struct {
				a         linop.Operator
				symmetric bool
			}{
				"two-sided": {testkit.NewBox(a), false}, "symmetric": {testkit.NewBox(a), true},
				"one-sided": {&testkit.Box{A: linop.NewDense(a.Dense()), NoTranspose: true}, false}, "float32": {inSingle(a), false},
			} {
				if kind == "float32" && name == "two scales" {
					continue // out of its range
				}
				res := testkit.Learn(t, c.a, f, family.Options{Symmetric: c.symmetric})
				if worst := worstEntry(t, a, res); worst > 1e-5 || res.Report.Queries.Total > 70+2*len(penalties) {
					t.Errorf("%s, %v, %s: an entry is off by %g after %d products", name, f, kind, worst, res.Report.Queries.Total)
				}
			}
		}
	}
}

func TestSymmetricRunsMeetEps(t *testing.T) {
	const n = 120
	kernel := testkit.Fill(n, n, func(i, j int) float64 { return 1 / math.Sqrt(0.1+math.Abs(float64(i-j))) })
	outlier := testkit.Fill(n, n, func(i, j int) float64 {
		return kernel.At(i, j) * max(1, map[int]float64{40: 1000}[i]) * max(1, map[int]float64{40: 1000}[j])
	})
	noise := random.New(0, "a").Gaussian(n, n)
	noise.Symmetrize()
	for seed := range uint64(3) {
		for _, c := range []struct {
			a   dense.Mat
			f   Family
			eps float64
		}{{outlier, Family{4, true}, 0.1}, {kernel, Family{4, true}, 1e-6}, {noise, Family{4*n + int(seed), false}, 1e-6}} {
			if _, e, _ := learn(t, c.a, true, c.f, family.Options{Symmetric: true, Eps: c.eps, Seed: seed}); e > (1+c.eps)*optimum(c.a, c.f) {
				t.Errorf("%v at eps %g: the ratio is 1 + %.3g", c.f, c.eps, e/optimum(c.a, c.f)-1)
			}
		}
	}
}

func TestManyHugeEntriesHideNothing(t *testing.T) {
	const n = 800
	penalties := map[int]float64{}
	for i := 0; i < n; i += 3 {
		penalties[i] = 1e30
	}
	a, f := penalised(n, penalties), Family{3, true}
	for _, transpose := range []bool{true, false} {
		res, _, products := learn(t, a, transpose, f, family.Options{})
		if worst := worstEntry(t, a, res); worst > 1e-10 || products > len(penalties)+100 {
			t.Errorf("transpose %t: an entry is off by %g after %d products", transpose, worst, products)
		}
	}
	res, _, _ := learn(t, a, true, f, family.Options{Eps: 0.1, Queries: 100})
	if res.Report.Met || !strings.Contains(fmt.Sprint(res.Report.Notes), "huge entry") {
		t.Errorf("with too few products: %+v", res.Report)
	}
}
