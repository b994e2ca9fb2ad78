package matprobe_test

import (
	"errors"
	"flag"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

func notSquare(err error) bool { return err != nil && strings.Contains(err.Error(), "square") }

// Whatever the shape, family, method and cap, a run counts every product, keeps
// to its cap and gives a finite model; and a default is near the best.
func TestAnyShapeFamilyAndSeed(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		checks := map[bool]string{true: "20", false: "300"}[testing.Short()]
		if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", checks), flag.Set("rapid.nofailfile", "true")); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(r *rapid.T) {
		rows := rapid.IntRange(1, 70).Draw(r, "rows")
		cols := rapid.OneOf(rapid.Just(rows), rapid.IntRange(1, 70)).Draw(r, "cols")
		f := example(t, rapid.SampledFrom(examples(t)).Draw(r, "family"), rows, cols)
		opt := matprobe.Options{
			Eps: 0.1, Seed: rapid.Uint64().Draw(r, "seed"), Block: rapid.IntRange(0, 9).Draw(r, "block"),
			Queries:   rapid.OneOf(rapid.Just(0), rapid.IntRange(1, 100)).Draw(r, "queries"),
			Method:    rapid.SampledFrom(f.Info().Methods).Draw(r, "method").Name,
			Symmetric: rows == cols && rapid.Bool().Draw(r, "symmetric"),
		}
		if f.Info().AnySize { // the best is A itself
			opt.Eps, opt.Tol = 0, 1e-11
		}
		s, rank := random.New(opt.Seed, "property"), rapid.IntRange(0, 12).Draw(r, "rank")
		a := testkit.Noisy(dense.MulT(s.Gaussian(rows, rank), s.Gaussian(cols, rank)), rapid.SampledFrom([]float64{0, 1e-6, 0.3}).Draw(r, "noise"), 1)
		if opt.Symmetric {
			a.Symmetrize()
		}

		box := testkit.NewBox(a)
		res, err := matprobe.Learn(ctx, box, f, opt)
		if rows != cols && notSquare(err) {
			return
		}
		if res == nil {
			r.Fatal(err)
			return
		}
		e, total := testkit.Misfit(t, a, res.Model), res.Report.Queries.Total
		if total != box.Products() || opt.Queries > 0 && total > opt.Queries || !testkit.Entries(t, res.Model).Finite() {
			r.Fatalf("the operator saw %d products; error %g, report %+v", box.Products(), e, res.Report)
		}
		if opt.Method != f.Info().Methods[0].Name || err != nil {
			return
		}
		best, err := matprobe.Learn(ctx, box, f, matprobe.Options{Method: family.ReadMethod})
		if err != nil {
			r.Fatal(err)
		}
		// The promise is for 19 runs in 20, so one run is held to twice the slack.
		if least := testkit.Misfit(t, a, best.Model); e > 1.2*least+1e-10*a.Norm() {
			r.Fatalf("error %g where the best is %g; report %+v", e, least, res.Report)
		}
	})
}

func TestSizesBeyondTheMatrix(t *testing.T) {
	s := random.New(1, "beyond")
	a := dense.MulT(s.Gaussian(10, 4), s.Gaussian(10, 4))
	for _, spelling := range strings.Fields(`lowrank:5 lowrank:1000000000 banded:50 blockdiag:2000000000 sparse:1000000 sparserows:99
		hodlr:40 hss:1000000000 butterfly:1000000 diagonal+lowrank:5 banded:99+lowrank:99 sparse:500+lowrank:1`) {
		res, err := matprobe.Learn(ctx, testkit.NewBox(a), example(t, spelling, 10, 10), matprobe.Options{})
		if err != nil || testkit.TrueError(t, a, res.Model) > 1e-10*a.Norm() {
			t.Errorf("%s: %+v, %v", spelling, res, err)
		}
	}
}

func TestAWideMatrixCausesNoSquareAllocation(t *testing.T) {
	if testing.Short() {
		t.Skip("its vectors are long")
	}
	const rows, cols = 6, 700_000
	a := linop.NewDense(random.New(1, "wide").Gaussian(rows, cols).Dense())
	for _, spelling := range examples(t) {
		f, opt := example(t, spelling, rows, cols), matprobe.Options{Eps: 0.1}
		if f.Info().AnySize {
			opt = matprobe.Options{Tol: 0.1}
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		res, err := matprobe.Learn(ctx, a, f, opt)
		runtime.ReadMemStats(&after)
		if grown := after.Sys - before.Sys; !notSquare(err) && (err != nil || res.Report.Queries.Total > 17 || grown > 60*8*rows*cols) {
			t.Errorf("%s took %d more bytes: %+v, %v", spelling, grown, res, err)
		}
	}
}
