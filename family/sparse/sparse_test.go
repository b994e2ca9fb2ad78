package sparse

import (
	"context"
	"math"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/family/internal/pursuit"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

func TestProjectKeepsTheLargestEntries(t *testing.T) {
	a := random.New(0, "a").Gaussian(30, 40)
	for _, f := range []Family{{1, false}, {77, false}, {5000, false}, {3, true}, {50, true}} {
		if _, e, _ := learn(t, a, true, f, family.Options{Method: family.ReadMethod}); math.Abs(e-optimum(a, f)) > 1e-12 {
			t.Errorf("%v: error %g where the best is %g", f, e, optimum(a, f))
		}
	}
}

func TestProductsWhateverTheSupport(t *testing.T) {
	n, counts := 200, []int{4, 150}
	if testing.Short() {
		counts = counts[:1]
	}
	for _, count := range counts {
		f, unit := Family{Count: count}, math.Sqrt(float64(count)*math.Log(float64(n)))
		for k, s := range shapes {
			for _, size := range sizes {
				a, opt := planted(s, size.value, count, n, 1), family.Options{Seed: uint64(k)}
				if _, e, products := learn(t, a, true, f, opt); e > 1e-12*a.Norm() || float64(products) > 2*unit {
					t.Errorf("%d %s in %s: error %g from %d products", count, size.name, s.name, e, products)
				}
				a = testkit.Noisy(a, 0.01, 1)
				if _, e, products := learn(t, a, true, f, opt); e > 1.1*optimum(a, f) || float64(products) > 4*unit {
					t.Errorf("%d %s in %s, with noise: ratio %.3f from %d products", count, size.name, s.name, e/optimum(a, f), products)
				}
			}
		}
	}
}

func TestDecayingRowsWithoutATranspose(t *testing.T) {
	const n = 250
	a, order := dense.New(n, n), random.New(0, "order").Rand().Perm(n)
	for i := range n {
		for j := range n {
			a.Set(i, order[j], math.Pow(0.3, math.Abs(float64(i-j))))
		}
	}
	f := Family{Count: 3, PerRow: true}
	const seeds = 6
	total := 0
	for seed := range uint64(seeds) {
		_, e, products := learn(t, a, false, f, family.Options{Seed: seed})
		if total += products; e > 1.1*optimum(a, f) {
			t.Errorf("seed %d: ratio %.3f", seed, e/optimum(a, f))
		}
	}
	if total > 80*seeds {
		t.Errorf("%d runs took %d products", seeds, total)
	}
}

// The last rows to fail hide most of their error, and must be neither trusted nor read a few at a time.
func TestSpikesInEveryRow(t *testing.T) {
	testkit.SkipIfShort(t)
	const n = 600
	a, rng := dense.New(n, n), random.New(0, "spikes").Rand()
	for i := range n {
		a.Set(i, i, 0.04)
		a.Row(i)[rng.IntN(n)] += 1 + rng.Float64()
		a.Row(i)[rng.IntN(n)] -= 1 + rng.Float64()
	}
	f := Family{Count: 2, PerRow: true}
	for seed := range uint64(2) {
		if _, e, products := learn(t, a, true, f, family.Options{Seed: seed}); e > 1.1*optimum(a, f) || products > 26 {
			t.Errorf("ratio %.3f from %d products", e/optimum(a, f), products)
		}
		if _, e, products := learn(t, a, true, f, family.Options{Seed: seed, Tol: 0.04}); e > 0.04*a.Norm() || products > 26 {
			t.Errorf("relative error %.3f from %d products", e/a.Norm(), products)
		}
	}
}

func TestSymmetricMember(t *testing.T) {
	for _, s := range shapes {
		a := planted(s, sizes[1].value, 60, 200, 2)
		a.Symmetrize()
		res, e, products := learn(t, a, false, Family{Count: 120}, family.Options{Symmetric: true})
		if e > 1e-12*a.Norm() || !res.Model.Traits().Symmetric || products > 50 {
			t.Errorf("%s: error %g from %d products, traits %+v", s.name, e, products, res.Model.Traits())
		}
	}
}

func TestRefusesASearchTooLarge(t *testing.T) {
	_, err := driver.Plan(context.Background(), Family{Count: 2, PerRow: true}, 1e6, 1e6, family.Options{})
	if err == nil || !strings.Contains(err.Error(), "the limit is") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkRows(b *testing.B) {
	const n, count = 10_000, 5
	var is, js []int
	var values []float64
	rng := random.New(0, "rows").Rand()
	for k := range n * count {
		is, js, values = append(is, k/count), append(js, rng.IntN(n)), append(values, rng.NormFloat64())
	}
	a, err := linop.NewSparse(n, n, is, js, values)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		res, err := family.Learn(context.Background(), &testkit.Box{A: a, NoTranspose: true}, Family{Count: count, PerRow: true}, family.Options{})
		if err != nil || res.Report.Error.Relative > 1e-12 {
			b.Fatal(res, err)
		}
		b.ReportMetric(float64(res.Report.Queries.Total), "products")
	}
}

// gradedRows returns four entries in each row, spread over so many orders of magnitude.
func gradedRows(rows, cols int, orders float64) dense.Mat {
	a, rng := dense.New(rows, cols), random.New(0, "graded").Rand()
	for i := range rows {
		for _, j := range rng.Perm(cols)[:4] {
			a.Set(i, j, (1+2*rng.Float64())*math.Pow(10, -orders*rng.Float64()))
		}
	}
	return a
}

// Reading the open rows a few at a time, heaviest first, would take about 55 products.
func TestGradedMember(t *testing.T) {
	a, products := gradedRows(300, 500, 8), 0
	for seed := range uint64(4) {
		res, e, _ := learn(t, a, true, Family{4, true}, family.Options{Seed: seed})
		if products += res.Report.Queries.Total; e > 1e-13*a.Norm() {
			t.Errorf("error %g", e)
		}
	}
	if products > 4*42 {
		t.Errorf("four runs took %d products", products)
	}
}

// Rows that are merely noisier than the others must not pass for failed searches for ever.
func TestRowsOfUnequalNoise(t *testing.T) {
	testkit.SkipIfShort(t)
	a, f, stream := gradedRows(300, 500, 3), Family{4, true}, random.New(0, "noise")
	noise, scales := stream.Gaussian(a.Rows, a.Cols), stream.Gaussian(a.Rows, 1).Data
	for i, v := range scales {
		scales[i] = math.Exp(v / 2)
	}
	noise.ScaleRows(scales)
	a.AddScaled(0.01*a.Norm()/noise.Norm(), noise)
	if res, e, _ := learn(t, a, true, f, family.Options{}); e > 1.1*optimum(a, f) || res.Report.Queries.Total > 170 {
		t.Errorf("ratio %.3f from %+v", e/optimum(a, f), res.Report.Queries)
	}
}

// In a wide kernel no entry stands out, so the search would go on for nearly n probes.
func TestSlowSearchGivesWayToReading(t *testing.T) {
	const n = 2000
	r := &run{learner: &learner{Problem: contract.Problem{Rows: n, Cols: n, Eps: 0.1}}}
	r.selection.Resolved = 1
	for _, c := range []struct {
		probes, entries int
		excess          float64
		want            bool
	}{{450, 30, 0.8, true}, {200, 30, 0.8, false}, {450, 30, 0.25, false}, {450, 2, 0.8, false}, {450, 100, 0.8, false}} {
		r.pairs.X.Cols, r.excess.Bound = c.probes, c.excess
		r.limit = pursuit.Limit{Count: c.entries, PerRow: true}
		if r.tooSlow() != c.want {
			t.Errorf("%+v: got the opposite", c)
		}
	}
}
