package inverse_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/inverse"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

var ctx = context.Background()

func parse(t testing.TB, spelling string) family.Family {
	t.Helper()
	f, err := family.Table(inverse.Entries()).Parse(spelling, family.Files{})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func forwardOnly(a dense.Mat) *testkit.Box {
	box := testkit.NewBox(a)
	box.NoTranspose = true
	return box
}

func inverseOf(a dense.Mat) dense.Mat {
	b := a.Field().Eye(a.Rows)
	dense.FactorLU(a).Solve(b, false)
	return b
}

// tridiagonal has −1 below the diagonal.
func tridiagonal(n int, diagonal, above float64) dense.Mat {
	return testkit.Fill(n, n, func(i, j int) float64 { return map[int]float64{-1: -1, 0: diagonal, 1: above}[j-i] })
}

// leastResidual returns min ‖I − SA‖_F over the S of half-width b, by gonum's least squares.
func leastResidual(t testing.TB, a dense.Mat, b int) (least float64) {
	for i := range a.Rows {
		design, unit := a.RowRange(max(0, i-b), min(a.Rows, i+b+1)).Dense().T(), mat.NewVecDense(a.Rows, nil)
		unit.SetVec(i, 1)
		var row, left mat.VecDense
		if err := row.SolveVec(design, unit); err != nil {
			t.Fatal(err)
		}
		left.MulVec(design, &row)
		left.SubVec(&left, unit)
		least = math.Hypot(least, left.Norm(2))
	}
	return least
}

// hostile returns matrices whose inverses are not banded.
func hostile(n int) map[string]dense.Mat {
	s := random.New(1, "hostile")
	ring, spiked, graded := tridiagonal(n, 2.1, -1), dense.MulT(s.Gaussian(n, 3), s.Gaussian(n, 3)), inverseOf(tridiagonal(n, 3, -0.5))
	ring.Set(0, n-1, -1) // the whole residual lies in one row
	spiked.AddScaled(1, dense.Eye(n))
	graded = testkit.Noisy(graded, 0.05, 1)
	graded.ScaleRows(testkit.Fill(1, n, func(_, j int) float64 { return math.Pow(10, float64(j%7)) }).Data)
	return map[string]dense.Mat{
		"ring": inverseOf(ring), "spiked": spiked, "graded": graded, "sparse": tridiagonal(n, 2.05, -1),
		"kernel": testkit.Fill(n, n, func(i, j int) float64 { return 1 / (0.5 + math.Abs(float64(i-j))) }),
	}
}

func TestBandedIsNearTheBest(t *testing.T) {
	const n, seeds = 200, 20
	for name, a := range hostile(n) {
		least, misses := leastResidual(t, a, 3), 0
		read := testkit.Learn(t, forwardOnly(a), parse(t, "inverse:banded:3"), family.Options{Method: family.ReadMethod})
		if e := testkit.Misfit(t, a, read.Model); math.Abs(e/least-1) > 1e-8 {
			t.Errorf("%s: the projection leaves %g, and the best %g", name, e, least)
		}
		var products []int
		for seed := range uint64(seeds) {
			res := testkit.Learn(t, forwardOnly(a), parse(t, "inverse:banded:3"), family.Options{Seed: seed})
			if products = append(products, res.Report.Queries.Total); !(testkit.Misfit(t, a, res.Model) <= 1.1*least) {
				misses++
			}
		}
		slices.Sort(products)
		t.Logf("%s: %d misses, %d products", name, misses, products[seeds/2])
		if misses > 1 || products[seeds/2] > 130 {
			t.Errorf("%s: %d misses in %d seeds, from %v products", name, misses, seeds, products)
		}
	}
}

func TestAMemberIsExactUnderEveryTarget(t *testing.T) {
	const n = 400
	for _, symmetric := range []bool{false, true} {
		s := tridiagonal(n, 2, map[bool]float64{false: -0.9, true: -1}[symmetric])
		a := inverseOf(s)
		for _, opt := range []family.Options{{}, {Eps: 1e-3}, {Tol: 1e-8}, {SolveTol: 1e-7}, {Queries: 200}} {
			opt.Symmetric = symmetric
			res := testkit.Learn(t, forwardOnly(a), parse(t, "inverse:banded:1"), opt)
			e := testkit.TrueError(t, s, res.Model.(family.InverseModel).SparseInverse()) / s.Norm()
			if !(e < 1e-10) || res.Report.Queries.Total != 16 || res.Model.Traits().Symmetric != symmetric {
				t.Errorf("%+v: the inverse is off by %g; traits %+v, report %+v", opt, e, res.Model.Traits(), res.Report)
			}
		}
	}
}

func TestGreensFunctionsAreExactFromTwentyProducts(t *testing.T) {
	for _, c := range []struct {
		name, spelling string
		n              int
	}{{"green3d", "inverse:near:7", 512}, {"green3d", "inverse:near:7", 8000}, {"green2d", "inverse:near:5", 4096}, {"advect2d", "inverse:near:5", 1024}} {
		for _, symmetric := range slices.Compact([]bool{false, c.name != "advect2d"}) {
			a := testkit.Gallery(t, c.name, c.n)
			res := testkit.Learn(t, a, parse(t, c.spelling), family.Options{Symmetric: symmetric})
			x, ax, bx := random.New(1, "x").Gaussian(c.n, 2), dense.New(c.n, 2), dense.New(c.n, 2)
			if err := errors.Join(a.Mul(ctx, ax.Dense(), x.Dense()), res.Model.Mul(ctx, bx.Dense(), x.Dense())); err != nil {
				t.Fatal(err)
			}
			e, r := testkit.Distance(ax, bx)/ax.Norm(), res.Report
			if !(e < 1e-12) || r.Queries.Total > 20 || r.Stop != family.StopExact || res.Model.Traits().Symmetric != symmetric {
				t.Errorf("%s, n = %d: relative error %g, report %+v", c.name, c.n, e, r)
			}
		}
	}
}

func TestNoiseEndsARun(t *testing.T) {
	const n, noise = 500, 1e-6
	a, stream := inverseOf(tridiagonal(n, 2.2, -1)), random.New(1, "noise")
	noisy := linop.Func{Rows: n, Cols: n, Apply: func(_ context.Context, dst, x *mat.Dense) error {
		y := dense.Mul(a, dense.Of(x))
		errs := stream.Gaussian(n, y.Cols)
		y.AddScaled(noise*y.Norm()/errs.Norm(), errs)
		dense.Of(dst).CopyFrom(y)
		return nil
	}}
	res := testkit.Learn(t, noisy, parse(t, "inverse:banded:1"), family.Options{Symmetric: true})
	e := testkit.TrueError(t, a, res.Model) / a.Norm()
	if r := res.Report; !(e < 10*noise) || r.Stop != family.StopNoise || r.Queries.Total > 20 || !res.Model.Traits().Symmetric {
		t.Errorf("relative error %g, report %+v", e, r)
	}
	if _, err := family.Learn(ctx, noisy, parse(t, "inverse:banded:1"), family.Options{Tol: noise}); !errors.Is(err, family.ErrTargetNotMet) || !strings.Contains(err.Error(), "noise") {
		t.Errorf("a tolerance at the noise gave %v", err)
	}
}

// The best S of an indefinite matrix may be nearly singular, and B then far from A.
func TestARoughModelIsKeptAndExplained(t *testing.T) {
	const n = 200
	a := tridiagonal(n, 0.7, -1)
	f, least := parse(t, "inverse:banded:2"), leastResidual(t, a, 2)
	x := random.New(1, "x").Gaussian(n, 80)
	fit, err := f.Driver().Fit(ctx, family.Pairs{Inputs: x.Dense(), Outputs: dense.Mul(a, x).Dense()}, family.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, res := range []*family.Result{fit, testkit.Learn(t, forwardOnly(a), f, family.Options{Queries: 90})} {
		r := res.Report
		if !(testkit.Misfit(t, a, res.Model) < 1.1*least) || !(r.Error.Relative > 1) || !strings.Contains(strings.Join(r.Notes, ""), "at most a preconditioner") {
			t.Errorf("ratio %.3f, report %+v", testkit.Misfit(t, a, res.Model)/least, r)
		}
	}
	for _, opt := range []family.Options{{Tol: 0.1}, {SolveTol: 0.1}} {
		res, err := family.Learn(ctx, forwardOnly(a), f, opt)
		if !errors.Is(err, family.ErrTargetNotMet) || res.Report.Stop != family.StopUnreachable || !(testkit.Misfit(t, a, res.Model) < 1.1*least) {
			t.Errorf("%+v: %v, %+v", opt, err, res)
		}
	}
}

func TestFitTakesEitherSide(t *testing.T) {
	const n = 100
	a, x := inverseOf(tridiagonal(n, 3, 0.5)), random.New(1, "x").Gaussian(n, 8)
	f := parse(t, "inverse:banded:1")
	for _, pairs := range []family.Pairs{{Inputs: x.Dense(), Outputs: dense.Mul(a, x).Dense()}, {TInputs: x.Dense(), TOutputs: dense.TMul(a, x).Dense()}} {
		if res, err := f.Driver().Fit(ctx, pairs, family.Options{Tol: 1e-10}); err != nil || testkit.TrueError(t, a, res.Model) > 1e-12*a.Norm() {
			t.Errorf("%v, %+v", err, res)
		}
	}
	x = x.ColRange(0, 2)
	if _, err := f.Driver().Fit(ctx, family.Pairs{Inputs: x.Dense(), Outputs: dense.Mul(a, x).Dense()}, family.Options{}); !errors.Is(err, family.ErrTooFewPairs) {
		t.Errorf("2 pairs for 3 unknowns gave %v", err)
	}
}

func TestDefiniteAtEveryShift(t *testing.T) {
	const n = 30
	for _, diagonal := range []float64{3, 0.5, -3} {
		a := inverseOf(tridiagonal(n, diagonal, -1))
		m := testkit.Learn(t, forwardOnly(a), parse(t, "inverse:banded:1"), family.Options{Symmetric: true}).Model
		least := dense.SymEigValues(a)[0]
		for _, shift := range []float64{0, -least + 0.01, -least - 0.01, 100, -100} {
			if f, err := m.(linop.Factorer).Factor(ctx, shift); err != nil || f.Definite() != (least+shift > 0) {
				t.Errorf("diagonal %g, shift %g: error %v, or definiteness is wrong", diagonal, shift, err)
			}
		}
	}
}

func TestAPatternTooLargeIsNotBuilt(t *testing.T) {
	if _, err := parse(t, "inverse:banded:500").Driver().Plan(ctx, 100_000, 100_000, family.Options{Memory: 1e9}); err == nil || !strings.Contains(err.Error(), "memory") {
		t.Errorf("got %v", err)
	}
}

func TestRefusals(t *testing.T) {
	empty, _ := linop.NewSparse(3, 3, []int{0, 1, 2}, []int{0, 0, 2}, []float64{1, 1, 1})
	files := family.Files{ReadMatrix: func(string) (linop.Operator, error) { return empty, nil }}
	for _, c := range []struct {
		spelling, want string
		psd            bool
	}{
		{"inverse", "needs a known pattern", false},
		{"inverse:hss:4", "needs a known pattern", false},
		{"inverse:banded", "inverse:banded:3", false},
		{"inverse:pattern:p.mtx", "row or column 1", false},
		{"inverse:diagonal", "use symmetric", true},
	} {
		box := testkit.NewBox(dense.Eye(3))
		f, err := family.Table(inverse.Entries()).Parse(c.spelling, files)
		if err == nil {
			_, err = family.Learn(ctx, box, f, family.Options{PSD: c.psd})
		}
		if err == nil || !strings.Contains(err.Error(), c.want) || box.Products() > 0 {
			t.Errorf("%s: got %v after %d products, want %q", c.spelling, err, box.Products(), c.want)
		}
	}
}
