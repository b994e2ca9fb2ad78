package linear_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/family/linear"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// BenchmarkEps takes a seed for each iteration, and reports how often the
// target is missed, with the products spent and planned.
func BenchmarkEps(b *testing.B) {
	const n = 200
	for _, c := range []struct {
		name  string
		basis basis
	}{
		{"diagonal", band(n, 0)}, {"banded", band(n, 2)}, {"arrowhead", arrowhead(n)}, {"staircase", staircase(n)},
		{"toeplitz", toeplitz(128, 128)}, {"springs", springs(20, 10)}, {"few", gaussian(6, 100, 100)}, {"dense", gaussian(60, 60, 60)},
		{"identity", stripes(130, 1)}, {"small-identity", stripes(36, 1)}, {"stripes", stripes(n, 3)},
	} {
		f := c.basis.family()
		for k, residual := range residuals {
			for _, eps := range []float64{0.5, 0.1} {
				b.Run(fmt.Sprintf("%s/%s/%g", c.name, residual.name, eps), func(b *testing.B) {
					a := c.basis.near(k)
					best := c.basis.best(b, a)
					plan, err := driver.Plan(b.Context(), f, a.Rows, a.Cols, family.Options{Eps: eps})
					if err != nil {
						b.Fatal(err)
					}
					var products []int
					var missed, worst float64
					for b.Loop() {
						res := learn(b, testkit.NewBox(a), f, family.Options{Eps: eps, Seed: uint64(len(products))})
						ratio := testkit.TrueError(b, a, res.Model) / (best + 1e-12*a.Norm())
						products, missed, worst = append(products, res.Report.Queries.Total), missed+indicator(ratio > 1+eps), max(worst, ratio)
					}
					slices.Sort(products)
					b.ReportMetric(missed/float64(len(products)), "missed")
					b.ReportMetric(worst, "worst")
					b.ReportMetric(float64(products[len(products)/2]), "products")
					b.ReportMetric(float64(plan.Products), "planned")
				})
			}
		}
	}
}

// BenchmarkLarge times whole runs on large bases.
func BenchmarkLarge(b *testing.B) {
	const n = 10000
	for _, c := range []struct {
		name string
		list func() linear.Family
	}{
		{"disjoint", func() linear.Family {
			list, rng := basis{rows: n, cols: n}, random.New(0, "disjoint").Rand()
			for k := range n {
				var entries []linop.Entry
				for range 10 {
					i := rng.IntN(n)
					entries = append(entries, linop.Entry{Row: i, Col: (i + k) % n, Value: rng.NormFloat64()})
				}
				list.members = append(list.members, entries)
			}
			return list.family()
		}},
		{"springs", func() linear.Family { return springs(100, 100).family() }},
		{"toeplitz", func() linear.Family { return toeplitz(1000, 1000).family() }},
		{"toeplitz+hankel", func() linear.Family { return toeplitz(400, 400).plus(hankel(400)).family() }},
		{"blocks", func() linear.Family { return blocks(1024, 32).family() }},
		{"diagonals", func() linear.Family { return diagonals(100_000, 1) }},
		{"overlapping", func() linear.Family { return diagonals(100_000, 2) }},
		{"million", func() linear.Family { return diagonals(1_000_000, 1) }},
		{"dense", func() linear.Family { return denseList(300, 200) }},
		{"wide", func() linear.Family { return denseList(30, 1000) }},
	} {
		for _, noise := range []float64{0, 0.1} {
			b.Run(fmt.Sprint(c.name, "/", noise), func(b *testing.B) {
				f := c.list()
				a := nearMember(b, f, noise)
				var res *family.Result
				for b.Loop() {
					res = learn(b, a, f, family.Options{Eps: 0.1, Check: 8})
				}
				b.ReportMetric(float64(res.Report.Queries.Total), "products")
				b.ReportMetric(math.Log10(res.Report.Error.Relative), "log-error")
			})
		}
		b.Run(c.name+"/fit", func(b *testing.B) {
			f := c.list()
			a := nearMember(b, f, 0.1)
			n, _ := a.Dims()
			pairs := contract.Pairs{X: random.New(0, "pairs").Gaussian(n, 8), AX: dense.New(n, 8)}
			_ = a.Mul(b.Context(), pairs.AX.Dense(), pairs.X.Dense())
			for b.Loop() {
				if _, err := driver.Fit(b.Context(), pairs, f, family.Options{}); err != nil && !errors.Is(err, family.ErrTooFewPairs) {
					b.Fatal(err)
				}
			}
		})
	}
}

// diagonals returns five bands of the given width, each one diagonal on from the last.
func diagonals(n, width int) (f linear.Family) {
	rng := random.New(0, "diagonals").Rand()
	for k := range 5 {
		var entries []linop.Entry
		for i := range n {
			for j := max(i+k-2, 0); j < min(i+k-2+width, n); j++ {
				entries = append(entries, linop.Entry{Row: i, Col: j, Value: rng.NormFloat64()})
			}
		}
		f.Basis = append(f.Basis, sparse(n, n, entries))
	}
	return f
}

func denseList(count uint64, n int) (f linear.Family) {
	for k := range count {
		f.Basis = append(f.Basis, linop.NewDense(random.New(k, "dense").Gaussian(n, n).Dense()))
	}
	return f
}

// nearMember returns a member plus noise, which is sparse if the basis is.
func nearMember(t testing.TB, f linear.Family, noise float64) linop.Operator {
	rows, cols := f.Basis[0].Dims()
	rng := random.New(0, "near").Rand()
	var entries []linop.Entry
	for _, m := range f.Basis {
		weight := rng.NormFloat64()
		s, ok := m.(*linop.Sparse)
		if !ok {
			return testkit.NewBox(testkit.Noisy(testkit.Entries(t, m), noise, 0))
		}
		for e := range s.Entries() {
			entries = append(entries, linop.Entry{Row: e.Row, Col: e.Col, Value: weight * e.Value})
		}
	}
	for k := range 3 * rows {
		entries = append(entries, linop.Entry{Row: k / 3, Col: rng.IntN(cols), Value: noise * rng.NormFloat64()})
	}
	return sparse(rows, cols, entries)
}
