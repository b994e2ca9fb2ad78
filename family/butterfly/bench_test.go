package butterfly

import (
	"context"
	"fmt"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

// BenchmarkTolerance takes a new seed each time, and reports the worst of them.
func BenchmarkTolerance(b *testing.B) {
	a := hidden(b, "dct4,n=4096")
	entries := testkit.Entries(b, a)
	for _, tol := range []float64{1e-3, 1e-6} {
		b.Run(fmt.Sprint(tol), func(b *testing.B) {
			var products int
			var seconds, worst float64
			for seed := uint64(0); b.Loop(); seed++ {
				res := learn(b, a, Family{}, family.Options{Tol: tol, Seed: seed})
				products, seconds = max(products, res.Report.Queries.Total), seconds+res.Report.Seconds.Learner
				b.StopTimer()
				worst = max(worst, testkit.TrueError(b, entries, res.Model)/entries.Norm())
				b.StartTimer()
			}
			b.ReportMetric(float64(products), "products")
			b.ReportMetric(worst/tol, "error/tol")
			b.ReportMetric(seconds/float64(b.N), "own-s/op")
		})
	}
}

// BenchmarkRank shows the products growing as √n.
func BenchmarkRank(b *testing.B) {
	for n := 1024; n <= 65536; n *= 4 {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			a := hidden(b, fmt.Sprint("dct4,n=", n))
			for b.Loop() {
				r := learn(b, a, Family{Rank: 8}, family.Options{}).Report
				b.ReportMetric(float64(r.Queries.Total), "products")
				b.ReportMetric(r.Seconds.Learner, "own-s/op")
			}
		})
	}
}

func BenchmarkApply(b *testing.B) {
	const n = 4096
	m := learn(b, hidden(b, fmt.Sprint("dct4,n=", n)), Family{}, family.Options{Tol: 1e-6}).Model
	for _, vectors := range []int{1, 8, 256} {
		x, y := random.New(0, "x").Gaussian(n, vectors).Dense(), dense.New(n, vectors).Dense()
		b.Run(fmt.Sprint(vectors), func(b *testing.B) {
			for b.Loop() {
				if err := m.Mul(context.Background(), y, x); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
