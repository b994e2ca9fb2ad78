package hss_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/hss"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// BenchmarkProducts learns to a tolerance with one seed for each iteration, as in
// -benchtime 20x, and reports the median products and the worst true error.
func BenchmarkProducts(b *testing.B) {
	for _, name := range []string{"ellipse", "cauchy", "helix", "schur"} {
		for _, tol := range []float64{1e-3, 1e-6} {
			for _, symmetric := range []bool{false, true} {
				if symmetric && name == "cauchy" {
					continue
				}
				b.Run(fmt.Sprintf("%s/tol=%g/symmetric=%v", name, tol, symmetric), func(b *testing.B) {
					a := testkit.Gallery(b, name, 4096)
					entries := testkit.Entries(b, a)
					var products []int
					var worst, seconds float64
					for b.Loop() {
						opt := family.Options{Tol: tol, Symmetric: symmetric, Seed: uint64(len(products))}
						res := testkit.Learn(b, &testkit.Box{A: a}, hss.Family{}, opt)
						products, seconds = append(products, res.Report.Queries.Total), seconds+res.Report.Seconds.Learner
						worst = max(worst, testkit.TrueError(b, entries, res.Model)/entries.Norm()/tol)
					}
					slices.Sort(products)
					b.ReportMetric(float64(products[len(products)/2]), "products")
					b.ReportMetric(worst, "worst-error/tol")
					b.ReportMetric(seconds/float64(len(products)), "own-s/op")
				})
			}
		}
	}
}

func BenchmarkOwnTime(b *testing.B) {
	for _, n := range []int{1 << 16, 1 << 18, 1 << 20} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				r := testkit.Learn(b, testkit.Gallery(b, "cauchy", n), hss.Family{}, family.Options{Tol: 1e-6}).Report
				b.ReportMetric(r.Seconds.Learner, "own-s/op")
				b.ReportMetric(float64(r.Queries.Total), "products")
				b.ReportMetric(r.Error.Relative/1e-6, "error/tol")
			}
		})
	}
}

func BenchmarkModel(b *testing.B) {
	const n = 4096
	ctx := context.Background()
	model := testkit.Learn(b, testkit.Gallery(b, "cauchy", n), hss.Family{}, family.Options{Tol: 1e-6}).Model.(*hss.Model)
	inverse := factor(b, model, 0)
	b.Run("factor", func(b *testing.B) {
		for b.Loop() {
			factor(b, model, 0)
		}
	})
	for _, width := range []int{1, 5000} {
		x, y := random.New(0, "x").Gaussian(n, width).Dense(), dense.New(n, width).Dense()
		for i, op := range []linop.Operator{model, inverse} {
			b.Run(fmt.Sprintf("%s/%d", []string{"apply", "solve"}[i], width), func(b *testing.B) {
				for b.Loop() {
					if err := op.Mul(ctx, y, x); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
