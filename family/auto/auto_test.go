package auto_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family/auto"
	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/matfile"
)

var ctx = context.Background()

func gaussian(rows, cols int, seed uint64) dense.Mat {
	return random.New(seed, "test").Gaussian(rows, cols)
}

// planted returns a member of each family, by its spelling.
func planted(n int) map[string]dense.Mat {
	g, low := gaussian(n, n, 1), dense.MulT(gaussian(n, 6, 2), gaussian(n, 6, 3))
	return map[string]dense.Mat{
		"banded:3":           testkit.Fill(n, n, func(i, j int) float64 { return g.At(i, j) * float64(max(0, min(1, 4-max(i-j, j-i)))) }),
		"lowrank:6":          low,
		"toeplitz":           testkit.Fill(n, n, func(i, j int) float64 { return g.Data[i-j+n] }),
		"diagonal+lowrank:6": testkit.Fill(n, n, func(i, j int) float64 { return low.At(i, j)/30 + g.At(i, j)*float64(max(0, 1-max(i-j, j-i))) }),
		"hss": testkit.Fill(n, n, func(i, j int) float64 {
			return math.Log(1e-3 + math.Abs(math.Pow(float64(i)/float64(n), 2)-math.Pow(float64(j)/float64(n), 2)))
		}),
	}
}

func TestPlantedFamiliesAreFound(t *testing.T) {
	testkit.SkipIfShort(t)
	const n, noise, tol = 600, 1e-4, 1e-3
	var most, mostTold int
	for spelling, member := range planted(n) {
		a := testkit.Noisy(member, noise, 4)
		f, err := matprobe.Parse(spelling)
		if err != nil {
			t.Fatal(err)
		}
		told, err := matprobe.Learn(ctx, testkit.NewBox(a), f, matprobe.Options{Tol: tol})
		if err != nil {
			t.Fatal(spelling, err)
		}
		res, err := matprobe.Learn(ctx, testkit.NewBox(a), auto.Family{}, matprobe.Options{Tol: tol})
		if err != nil {
			t.Fatal(spelling, err)
		}
		r := res.Report
		t.Logf("%s: told %d products, %d numbers; auto %s, %d products, %d numbers, %.2f s", spelling,
			told.Report.Queries.Total, told.Report.Parameters, r.Family, r.Queries.Total, r.Parameters, r.Seconds.Learner)
		if e := testkit.TrueError(t, a, res.Model) / a.Norm(); e > tol || 2*r.Parameters > 3*told.Report.Parameters || len(r.Candidates) < 2 {
			t.Errorf("%s: relative error %g, report %+v", spelling, e, r)
		}
		most, mostTold = max(most, r.Queries.Total), max(mostTold, told.Report.Queries.Total)
	}
	if 2*most > 3*mostTold {
		t.Errorf("auto spent up to %d products, and the costliest family %d", most, mostTold)
	}
}

func TestNothingFits(t *testing.T) {
	testkit.SkipIfShort(t)
	for _, n := range []int{150, 600} {
		res, err := matprobe.Learn(ctx, testkit.NewBox(gaussian(n, n, 5)), auto.Family{}, matprobe.Options{Tol: 1e-2})
		if !errors.Is(err, matprobe.ErrTargetNotMet) || !strings.Contains(fmt.Sprint(res.Report.Notes), "nothing fits") || res.Report.Queries.Total > 240 {
			t.Errorf("n = %d: %+v, %v", n, res, err)
		}
	}
}

// Sizes that cannot meet the goal must not be fitted at every step.
func TestSlowDecayTakesFewFits(t *testing.T) {
	testkit.SkipIfShort(t)
	for name, c := range map[string]struct {
		a    func(*testing.T) linop.Operator
		hint bool
	}{
		"Schur": {func(t *testing.T) linop.Operator {
			return &testkit.Box{A: testkit.Gallery(t, "schur", 1023), NoTranspose: true}
		}, true},
		"494_bus": {func(t *testing.T) linop.Operator {
			m, err := matfile.Read(filepath.Join(os.Getenv("MATPROBE_TESTDATA"), "real", "494_bus.mtx"))
			if err != nil {
				t.Skip(err)
			}
			return m.Operator()
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.Learn(t, c.a(t), auto.Family{}, matprobe.Options{Tol: 1e-4, Symmetric: !c.hint}).Report
			if len(r.Candidates) > 20 || strings.Contains(fmt.Sprint(r.Notes), "a transpose would help") != c.hint {
				t.Errorf("%+v", r)
			}
		})
	}
}

func TestAnyBudgetGivesAModel(t *testing.T) {
	a := testkit.Noisy(planted(130)["lowrank:6"], 0.01, 6)
	for _, queries := range []int{1, 2, 3, 9, 20, 60} {
		for _, tol := range []float64{0, 1e-9} {
			box := testkit.NewBox(a)
			box.NoTranspose = queries == 9
			res, err := matprobe.Learn(ctx, box, auto.Family{}, matprobe.Options{Queries: queries, Tol: tol})
			if res == nil || box.Products() > queries || box.Products() != res.Report.Queries.Total {
				t.Fatalf("%d queries: %+v, %v", queries, res, err)
			}
			if e := testkit.TrueError(t, a, res.Model) / a.Norm(); queries == 60 && e > 0.03 {
				t.Errorf("relative error %g, report %+v", e, res.Report)
			}
		}
	}
}

func TestAwkwardMatrices(t *testing.T) {
	huge := planted(140)["banded:3"]
	huge.Scale(1e170)
	for name, a := range map[string]dense.Mat{
		"zero": dense.New(140, 140), "identity": dense.Eye(140), "i+j": testkit.Fill(140, 140, func(i, j int) float64 { return float64(i + j) }), "huge": huge,
		"1×1": gaussian(1, 1, 7), "1×2": gaussian(1, 2, 7), "3×2": gaussian(3, 2, 7), "wide": dense.MulT(gaussian(120, 2, 7), gaussian(300, 2, 8)),
	} {
		for _, tol := range []float64{0, 1e-8} {
			res, err := matprobe.Learn(ctx, testkit.NewBox(a), auto.Family{}, matprobe.Options{Tol: tol})
			if err != nil || testkit.TrueError(t, a, res.Model) > 1e-8*a.Norm() {
				t.Errorf("%s, tol %g: %+v, %v", name, tol, res, err)
			}
		}
	}
}

// The bands fall fivefold, so each tolerance has its own width. Surveys must not
// skip it, and four held-out pairs must be enough to vouch for it.
func TestFitFindsTheSmallestFromFewPairs(t *testing.T) {
	const n = 600
	g, x, y := gaussian(n, n, 1), gaussian(n, 16, 9), gaussian(n, 16, 10)
	a := testkit.Fill(n, n, func(i, j int) float64 { return g.At(i, j) * math.Pow(0.2, math.Abs(float64(i-j))) })
	pairs := matprobe.Pairs{Inputs: x.Dense(), Outputs: dense.Mul(a, x).Dense(), TInputs: y.Dense(), TOutputs: dense.TMul(a, y).Dense()}
	for tol, want := range map[float64]string{0.5: "diagonal", 0.1: "banded:1", 0.02: "banded:2"} {
		res, err := matprobe.Fit(ctx, pairs, auto.Family{}, matprobe.Options{Tol: tol})
		if err != nil || res.Report.Family != want {
			t.Errorf("tol %g: %+v, %v", tol, res, err)
		}
	}
}

// The operators bring their own points.
func TestFamiliesOnPointsAreTried(t *testing.T) {
	for spelling, want := range map[string]string{
		"green2d,n=1024": "inverse:near:5", "log2d,n=1024": "multiscale", "tridiag-inverse,n=600,d=2.1": "inverse:banded:1",
	} {
		a, err := gallery.Parse(spelling)
		if err != nil {
			t.Fatal(err)
		}
		entries, _ := linop.ToDense(ctx, a)
		const tol = 1e-3
		res := testkit.Learn(t, a, auto.Family{}, matprobe.Options{Tol: tol, Symmetric: true})
		if r := res.Report; r.Family != want || r.Queries.Total > 80 || testkit.TrueError(t, dense.Of(entries), res.Model) > tol*dense.Of(entries).Norm() {
			t.Errorf("%s: %+v", spelling, r)
		}
		t.Log(spelling, res.Report.Queries.Total, res.Report.Parameters, res.Report.Candidates)
	}
}

func TestAnOperatorsOwnPointsAreChecked(t *testing.T) {
	holed := gaussian(20, 2, 1)
	holed.Set(3, 1, math.NaN())
	for want, points := range map[string]dense.Mat{"20 rows were expected": gaussian(19, 2, 1), "NaN": holed} {
		a := linop.Func{Rows: 20, Cols: 20, Points: points.Dense(), Apply: func(context.Context, *mat.Dense, *mat.Dense) error {
			return errors.New("a product was asked for")
		}}
		if _, err := matprobe.Learn(ctx, a, auto.Family{}, matprobe.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, not %q", err, want)
		}
	}
}

func TestFitChoosesToo(t *testing.T) {
	a, x := planted(200)["banded:3"], gaussian(200, 24, 9)
	res, err := matprobe.Fit(ctx, matprobe.Pairs{Inputs: x.Dense(), Outputs: dense.Mul(a, x).Dense()}, auto.Family{}, matprobe.Options{})
	if err != nil || res.Report.Family != "banded:3" || testkit.TrueError(t, a, res.Model) > 1e-10*a.Norm() {
		t.Errorf("%+v, %v", res, err)
	}
}

func Example() {
	a, _ := gallery.Parse("cauchy,n=1000")
	res, _ := matprobe.Learn(context.Background(), a, auto.Family{}, matprobe.Options{Tol: 1e-6})
	fmt.Println(res.Report.Family)
	// Output: toeplitz
}
