package hodlr_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/hodlr"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/matfile"
)

// nearBest learns hodlr:4 with one seed for each iteration, as in -benchtime 20x,
// and reports the median products and the worst true ratio.
func nearBest(b *testing.B, name string, matrix func(b *testing.B) dense.Mat) {
	for _, eps := range []float64{0.1, 0.01} {
		b.Run(fmt.Sprintf("%s/eps=%g", name, eps), func(b *testing.B) {
			a := matrix(b)
			best, worst := max(optimum(a, 4), 1e-12*a.Norm()), 0.0
			var products []int
			for b.Loop() {
				res, e := learn(b, a, hodlr.Family{Rank: 4}, family.Options{Eps: eps, Seed: uint64(len(products))})
				products, worst = append(products, res.Report.Queries.Total), max(worst, e/best)
			}
			slices.Sort(products)
			b.ReportMetric(float64(products[len(products)/2]), "products")
			b.ReportMetric(worst, "worst-ratio")
		})
	}
}

func BenchmarkNearBest(b *testing.B) {
	for _, name := range []string{"ellipse", "cauchy", "helix", "schur"} {
		nearBest(b, name, func(b *testing.B) dense.Mat { return testkit.Entries(b, testkit.Gallery(b, name, 1024)) })
	}
	nearBest(b, "noise", func(*testing.B) dense.Mat { return testkit.Noisy(generic(1024, 4, false), 0.01, 0) })
	for _, name := range []string{"1138_bus", "494_bus", "gr_30_30", "hangGlider_2", "msc00726", "olm1000", "orsirr_1", "west0479"} {
		nearBest(b, name, func(b *testing.B) dense.Mat { return realInverse(b, name) })
	}
}

func realInverse(b *testing.B, name string) dense.Mat {
	folder := os.Getenv("MATPROBE_TESTDATA")
	if folder == "" {
		b.Skip("MATPROBE_TESTDATA is not set")
	}
	m, err := matfile.Read(filepath.Join(folder, "real", name+".mtx"))
	if err != nil {
		b.Fatal(err)
	}
	inverse, err := linop.Inverse(context.Background(), m.Operator())
	if err != nil {
		b.Fatal(err)
	}
	return testkit.Entries(b, inverse)
}

func cauchyModel(b *testing.B, n int) *family.Result {
	res, err := family.Learn(context.Background(), testkit.Gallery(b, "cauchy", n), hodlr.Family{}, family.Options{Tol: 1e-6})
	if err != nil {
		b.Fatal(err)
	}
	return res
}

func BenchmarkOwnTime(b *testing.B) {
	for _, n := range []int{1 << 16, 1 << 18, 1 << 20} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(cauchyModel(b, n).Report.Seconds.Learner, "own-s/op")
			}
		})
	}
}

func BenchmarkModel(b *testing.B) {
	const n = 4096
	ctx, model := context.Background(), cauchyModel(b, n).Model
	run := func(name string, do func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := do(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	factor := func(m family.Model) error {
		_, err := m.(linop.Factorer).Factor(ctx, 0)
		return err
	}
	run("first-factor", func() error { return factor(model.Scaled(1)) })
	run("factor", func() error { return factor(model) })
	for _, width := range []int{1, 5000} {
		x, y := random.New(0, "x").Gaussian(n, width).Dense(), dense.New(n, width).Dense()
		run(fmt.Sprint("apply/", width), func() error { return model.Mul(ctx, y, x) })
	}
}
