package lowrank

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/matfile"
)

const hostileRank = 6

// hostile returns spectra that mislead a single Krylov process or its estimates.
func hostile() map[string]diagonal {
	const n, k = 200, hostileRank
	plateau := func(height, noise float64) func(float64) float64 {
		return func(i float64) float64 {
			if i <= k {
				return height
			}
			return noise * (1 - i/(n+1))
		}
	}
	shapes := map[string]func(i float64) float64{
		"pairs":        func(i float64) float64 { return 1 / math.Ceil(i/2) },
		"cluster":      func(i float64) float64 { return (1 - 1e-7*i) / max(1, i-k+1) },
		"slow":         func(i float64) float64 { return 1 / math.Sqrt(i) },
		"indefinite":   func(i float64) float64 { return math.Pow(-1, i) / math.Ceil(i/2) },
		"steep":        geometric(0.03),
		"identity":     func(float64) float64 { return 1 },
		"step":         plateau(1, 0.01),
		"low plateau":  plateau(1.5, 1),
		"high plateau": plateau(4, 1),
		"cliff":        func(i float64) float64 { return plateau(1/math.Ceil((i+1)/2), 1e-6)(max(1, i-1)) },
		"projector":    plateau(1, 0),
	}
	for _, copies := range []float64{2, k, 2 * k} {
		shapes[fmt.Sprint(copies, " copies")] = func(i float64) float64 { return 1 / max(1, i-copies+1) }
	}
	spectra := map[string]diagonal{}
	for name, f := range shapes {
		spectra[name] = spectrumOf(n, f)
	}
	return spectra
}

// misses counts the seeds whose true ratio is beyond 1+Eps, or without a target
// whose values are off by more than 1%.
func misses(t testing.TB, d diagonal, opt family.Options, seeds int) (count int) {
	for seed := range uint64(seeds) {
		opt.Seed = seed
		res := learn(t, d, hostileRank, opt)
		near := d.distance(res.Model) <= (1+cmp.Or(opt.Eps, 0.1))*dense.Norm2(d[hostileRank:])+1e-12
		if !near || opt.Eps == 0 && valueError(res.Model, d[:hostileRank]) > 0.01 {
			count++
		}
	}
	return count
}

func TestHostileSpectra(t *testing.T) {
	testkit.SkipIfShort(t) // one seed cannot show 19 in 20
	const seeds = 20
	for name, d := range hostile() {
		for _, opt := range []family.Options{
			{Eps: 0.1}, {Eps: 0.1, Symmetric: true}, {Eps: 0.5, Symmetric: true}, {Eps: 0.01, Symmetric: true}, {Eps: 0.1, Block: 3},
			{Symmetric: true},
		} {
			if count := misses(t, d, opt, seeds); count > seeds/20 {
				t.Errorf("%s, %+v: missed in %d runs of %d", name, opt, count, seeds)
			}
		}
	}
}

func TestWideBlockFindsMoreCopiesThanItsWidth(t *testing.T) {
	const k = 60
	d := diagonal(spectrumOf(900, func(i float64) float64 { return 1 / max(1, i-k+1) }))
	for _, block := range []int{1, 8} {
		res := learn(t, d, k, family.Options{Eps: 0.1, Block: block, Symmetric: true})
		if r := d.distance(res.Model) / dense.Norm2(d[k:]); r > 1.1 || res.Report.Stop != family.StopEps {
			t.Errorf("block %d: ratio %.3f, report %+v", block, r, res.Report)
		}
	}
}

func TestToleranceGivesNearlyTheLeastRank(t *testing.T) {
	for name, d := range hostile() {
		for i, tol := range []float64{0.5, 0.2} {
			least := 0
			for dense.Norm2(d[least:]) > tol*dense.Norm2(d) {
				least++
			}
			res := learn(t, d, 0, family.Options{Tol: tol, Symmetric: i == 0})
			if rank := res.Model.(*Model).Rank(); d.distance(res.Model) > tol*dense.Norm2(d) || rank > least*5/4+2 {
				t.Errorf("%s, tol %g: rank %d where %d would do, report %+v", name, tol, rank, least, res.Report)
			}
		}
	}
}

func TestRatioUnderAToleranceForgetsAGap(t *testing.T) {
	d := diagonal(spectrumOf(200, func(i float64) float64 { return 1e-3 / i }))
	d[0], d[1], d[2] = 1, 1, 1
	for seed := range uint64(6) {
		res := learn(t, d, 3*int(seed%2), family.Options{Tol: 0.01, Seed: seed})
		want := d.distance(res.Model) / dense.Norm2(d[res.Model.(*Model).Rank():])
		if got := res.Report.Ratio.Estimate; got < want/1.2 || got-1 > 5*(want-1)+0.5 { // it errs on the high side
			t.Errorf("seed %d: the ratio is reported as %.3g, but is %.3g", seed, got, want)
		}
	}
}

func TestBudgetIsUsedWell(t *testing.T) {
	const k = 5
	d := diagonal(spectrumOf(300, func(i float64) float64 { return 1 / max(1, i-1) }))
	for _, opt := range []family.Options{{}, {Symmetric: true}, {PSD: true}} {
		before := dense.Norm2(d)
		for _, opt.Queries = range []int{1, 2, 6, 12, 60} {
			var errs [7]float64
			for seed := range errs {
				opt.Check, opt.Seed = family.NoCheck, uint64(seed)
				errs[seed] = d.distance(learn(t, d, k, opt).Model)
			}
			e := descending(errs[:])[len(errs)/2]
			if e >= before {
				t.Errorf("%+v: the median error is %g, and was %g with fewer products", opt, e, before)
			}
			before = e
		}
		if r := before / dense.Norm2(d[k:]); r > 1+1e-5 {
			t.Errorf("%+v: ratio %v", opt, r)
		}
	}
}

// realMatrix returns the entries of a test matrix, or of its inverse.
func realMatrix(t testing.TB, name string, invert bool) (a dense.Mat, symmetric bool) {
	root := os.Getenv("MATPROBE_TESTDATA")
	if root == "" {
		t.Skip("MATPROBE_TESTDATA is not set")
	}
	m, err := matfile.Read(filepath.Join(root, "real", name+".mtx"))
	if err != nil {
		t.Fatal(err)
	}
	op := m.Operator()
	if invert {
		if op, err = linop.Inverse(context.Background(), op); err != nil {
			t.Fatal(err)
		}
	}
	return testkit.Entries(t, op), m.Symmetric
}

// BenchmarkRealMatrices reports the products for rank 20 within 1.1, checks
// included, and the true ratio.
func BenchmarkRealMatrices(b *testing.B) {
	const k, seeds = 20, 20
	for _, name := range []string{"1138_bus", "gr_30_30", "olm1000", "lp_e226", "494_bus", "hangGlider_2", "msc00726", "orsirr_1", "west0479"} {
		b.Run(name, func(b *testing.B) {
			a, symmetric := realMatrix(b, name, name != "lp_e226")
			best := dense.Norm2(dense.SingularValues(a)[k:])
			var products, ratios [seeds]float64
			for b.Loop() {
				for seed := range seeds {
					res := learn(b, testkit.NewBox(a), k, family.Options{Symmetric: symmetric, Seed: uint64(seed)})
					products[seed], ratios[seed] = float64(res.Report.Queries.Total), testkit.TrueError(b, a, res.Model)/best
				}
			}
			slices.Sort(products[:])
			b.ReportMetric(products[seeds/2], "median-products")
			b.ReportMetric(slices.Max(ratios[:]), "worst-ratio")
		})
	}
}

// A budget goes on after a fresh start, and must return to the first process.
func TestBudgetOutlastsAFreshStart(t *testing.T) {
	a := withSpectrum(300, 300, spectrumOf(300, func(i float64) float64 { return 1 / math.Sqrt(i) }), true)
	for _, rank := range []int{10, 30} {
		var least float64
		for i := rank + 1; i <= 300; i++ {
			least += 1 / float64(i)
		}
		for seed := range uint64(3) {
			res := learn(t, testkit.NewBox(a), rank, family.Options{Queries: 150, Symmetric: true, Check: family.NoCheck, Seed: seed})
			if ratio := testkit.TrueError(t, a, res.Model) / math.Sqrt(least); ratio > 1.001 {
				t.Errorf("rank %d, seed %d: the ratio is %.5f", rank, seed, ratio)
			}
		}
	}
}
