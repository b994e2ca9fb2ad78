package hss_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/hss"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

func TestToleranceIsMetByANearlyLeastModel(t *testing.T) {
	testkit.SkipIfShort(t)
	for _, name := range []string{"cauchy", "ellipse", "schur"} {
		a := entries(t, name, 700)
		least := testkit.Learn(t, testkit.NewBox(a), hss.Family{}, family.Options{Tol: 1e-5, Method: family.ReadMethod})
		for seed := range uint64(3) {
			res := testkit.Learn(t, testkit.NewBox(a), hss.Family{}, family.Options{Tol: 1e-5, Seed: seed})
			e, r := relativeError(t, a, res.Model), res.Report
			if e > 1e-5 || r.Queries.Total > 90 || float64(r.Parameters) > 1.25*float64(least.Report.Parameters) {
				t.Errorf("%s: error %g, against %d parameters when read: %+v", name, e, least.Report.Parameters, r)
			}
		}
	}
}

// medianProducts learns a to a tolerance with several seeds, each of which must meet it.
func medianProducts(t *testing.T, a dense.Mat, opt family.Options) int {
	t.Helper()
	products := make([]int, 5)
	for seed := range products {
		opt.Seed = uint64(seed)
		res := testkit.Learn(t, testkit.NewBox(a), hss.Family{}, opt)
		b := testkit.Entries(t, res.Model)
		if e := testkit.Distance(a, b) / a.Norm(); e > opt.Tol {
			t.Errorf("error %g, %+v", e, res.Report)
		}
		if gap := testkit.Distance(b, b.T()); opt.Symmetric && (!res.Model.Traits().Symmetric || gap > 1e-15*b.Norm()) {
			t.Errorf("the model is %g from its transpose", gap)
		}
		products[seed] = res.Report.Queries.Total
	}
	slices.Sort(products)
	return products[len(products)/2]
}

func TestSymmetryHalvesTheProducts(t *testing.T) {
	a := entries(t, "ellipse", 400)
	both, one := medianProducts(t, a, family.Options{Tol: 1e-3}), medianProducts(t, a, family.Options{Tol: 1e-3, Symmetric: true})
	if float64(one) > 0.65*float64(both) {
		t.Errorf("%d products with symmetry, %d without", one, both)
	}
}

func TestProductsOnCurves(t *testing.T) {
	testkit.SkipIfShort(t)
	for name, most := range map[string]int{"ellipse": 95, "cauchy": 85} {
		if got := medianProducts(t, entries(t, name, 600), family.Options{Tol: 1e-6}); got > most {
			t.Errorf("%s takes %d products, want at most %d", name, got, most)
		}
	}
}

func TestRankIsNearTheGreedyTruncation(t *testing.T) {
	testkit.SkipIfShort(t)
	for _, name := range []string{"cauchy", "helix", "schur"} {
		a := entries(t, name, 500)
		best := greedyError(a, 4, 8)
		read := testkit.Learn(t, testkit.NewBox(a), hss.Family{Rank: 4}, family.Options{Method: family.ReadMethod})
		if e := testkit.TrueError(t, a, read.Model); e > 1.01*best {
			t.Errorf("%s: the projection has ratio %.4f", name, e/best)
		}
		for _, eps := range []float64{0.1, 0.02} {
			res := testkit.Learn(t, testkit.NewBox(a), hss.Family{Rank: 4}, family.Options{Eps: eps})
			if e := testkit.TrueError(t, a, res.Model); e > (1+eps)*best || res.Report.Stop != family.StopEps {
				t.Errorf("%s, eps %g: ratio %.4f, %+v", name, eps, e/best, res.Report)
			}
			checkMember(t, res.Model, 4, 8)
		}
	}
}

// On flat noise no richer fit gets accurate enough to truncate.
func TestFlatNoiseIsNotRead(t *testing.T) {
	testkit.SkipIfShort(t)
	a := testkit.Noisy(entries(t, "tridiag-inverse,d=2.05", 600), 0.05, 1)
	res := testkit.Learn(t, testkit.NewBox(a), hss.Family{Rank: 2}, family.Options{Eps: 0.1})
	if ratio := testkit.TrueError(t, a, res.Model) / greedyError(a, 2, 4); ratio > 1.1 || res.Report.Queries.Total > 200 {
		t.Errorf("ratio %.3f, %+v", ratio, res.Report)
	}
	if got := medianProducts(t, a, family.Options{Tol: 0.1}); got > 200 {
		t.Errorf("a tolerance takes %d products", got)
	}
}

func TestPublishedMethodsRecoverAMember(t *testing.T) {
	const n, rank = 205, 3
	for _, symmetric := range []bool{false, true} {
		g := random.New(0, "member").Gaussian(n, n)
		if symmetric {
			g.Symmetrize()
		}
		read := family.Options{Method: family.ReadMethod, Symmetric: symmetric}
		a := testkit.Entries(t, testkit.Learn(t, testkit.NewBox(g), hss.Family{Rank: rank}, read).Model)
		for method, perSide := range map[string]int{"levitt-martinsson": 3 * (rank + 10), "fresh": 5 * rank * (2*6 + 1)} {
			res := testkit.Learn(t, testkit.NewBox(a), hss.Family{Rank: rank}, family.Options{Method: method, Symmetric: symmetric})
			if e := relativeError(t, a, res.Model); e > 1e-10 || res.Report.Queries.A != perSide {
				t.Errorf("%s: error %g, %+v", method, e, res.Report)
			}
			checkMember(t, res.Model, rank, 2*rank)
		}
	}
}

func TestBudgetAloneIsSpentWell(t *testing.T) {
	a := entries(t, "cauchy", 400)
	res := testkit.Learn(t, testkit.NewBox(a), hss.Family{Rank: 4}, family.Options{Queries: 64})
	if ratio := testkit.TrueError(t, a, res.Model) / greedyError(a, 4, 8); ratio > 1.05 || res.Report.Queries.Total != 64 {
		t.Errorf("ratio %.3f, %+v", ratio, res.Report)
	}
}

func TestPointsUndoAShuffle(t *testing.T) {
	const n = 400
	natural, place := entries(t, "ellipse", n), random.New(0, "shuffle").Rand().Perm(n)
	a, points := dense.New(n, n), mat.NewDense(n, 2, nil)
	for i, p := range place {
		sin, cos := math.Sincos(2 * math.Pi * (float64(p) + 0.5) / n)
		points.SetRow(i, []float64{cos, sin / 2})
		for j, q := range place {
			a.Set(i, j, natural.At(p, q))
		}
	}
	want := testkit.Learn(t, testkit.NewBox(natural), hss.Family{}, family.Options{Tol: 1e-4, Symmetric: true}).Report
	res := testkit.Learn(t, testkit.NewBox(a), hss.Family{}, family.Options{Tol: 1e-4, Symmetric: true, Points: points})
	if r := res.Report; r.Queries.Total > want.Queries.Total*5/4 || r.Parameters > want.Parameters*5/4 {
		t.Errorf("%+v, against %+v in the natural order", r, want)
	}
	decoded, err := hss.Entries()[0].Decode(res.Model.Record())
	if err != nil {
		t.Fatal(err)
	}
	product := dense.Mul(testkit.Entries(t, factor(t, decoded, 0)), testkit.Entries(t, decoded))
	if e, gap := relativeError(t, a, decoded), testkit.Distance(product, dense.Eye(n)); e > 1e-4 || gap > 1e-10 {
		t.Errorf("in the user's order the error is %g, and B⁻¹B is %g from I", e, gap)
	}
}

func TestShiftCountsAgainstTheTolerance(t *testing.T) {
	const n = 300
	a := dense.New(n, n)
	for i := range n {
		for j := range n {
			a.Set(i, j, math.Exp(-math.Pow(float64(i-j)/20, 2)))
		}
	}
	for _, c := range []struct {
		rank   int
		method string
	}{{0, ""}, {0, family.ReadMethod}, {16, ""}} {
		res := testkit.Learn(t, testkit.NewBox(a), hss.Family{Rank: c.rank}, family.Options{Tol: 1e-5, PSD: true, Method: c.method})
		least := dense.SymEigValues(testkit.Entries(t, res.Model))[0]
		if e, shift := relativeError(t, a, res.Model), res.Report.Shift; e > 1e-5 || least < 0 || least > 0.01*shift || c.method == "" && res.Report.Queries.Total > 70 {
			t.Errorf("%+v: error %g, least eigenvalue %g, %+v", c, e, least, res.Report)
		}
	}
}

func TestNoiseIsNotChased(t *testing.T) {
	exact := testkit.Gallery(t, "schur", 600)
	rounded := linop.Func{Rows: 600, Symmetric: true, Apply: func(ctx context.Context, dst, x *mat.Dense) error {
		err := exact.Mul(ctx, dst, x)
		dst.Apply(func(_, _ int, v float64) float64 { return float64(float32(v)) }, dst)
		return err
	}}
	res, err := family.Learn(context.Background(), rounded, hss.Family{}, family.Options{Tol: 1e-12})
	if !errors.Is(err, family.ErrTargetNotMet) {
		t.Fatal(err)
	}
	r := res.Report
	if e := relativeError(t, testkit.Entries(t, exact), res.Model); e > 1e-6 || r.Stop != family.StopNoise || r.Queries.Total > 100 || r.Parameters > 100*600 {
		t.Errorf("error %g, %+v", e, r)
	}
}

func TestZeroAndIdentityNeedNoRank(t *testing.T) {
	for _, a := range []dense.Mat{dense.New(200, 200), dense.Eye(200)} {
		res := testkit.Learn(t, testkit.NewBox(a), hss.Family{}, family.Options{Tol: 1e-10})
		if r := res.Report; testkit.TrueError(t, a, res.Model) > 1e-12 || r.Queries.Total > 32 || r.Parameters > 8*200 {
			t.Errorf("%+v", r)
		}
	}
}

func TestUnstructuredMatrixIsReadAndFlagged(t *testing.T) {
	a := random.New(0, "a").Gaussian(200, 200)
	res := testkit.Learn(t, testkit.NewBox(a), hss.Family{}, family.Options{Tol: 1e-3})
	r := res.Report
	if relativeError(t, a, res.Model) > 1e-3 || r.Queries.Total > 260 || !strings.Contains(fmt.Sprint(r.Notes), "the structure does not fit") {
		t.Errorf("%+v", r)
	}
}

func TestLargeMatrix(t *testing.T) {
	testkit.SkipIfShort(t)
	const n = 20011
	a := testkit.Gallery(t, "cauchy", n)
	res := testkit.Learn(t, a, hss.Family{}, family.Options{Tol: 1e-3})
	x, ax, bx := random.New(0, "x").Gaussian(n, 16), dense.New(n, 16), dense.New(n, 16)
	if err := errors.Join(a.Mul(context.Background(), ax.Dense(), x.Dense()), res.Model.Mul(context.Background(), bx.Dense(), x.Dense())); err != nil {
		t.Fatal(err)
	}
	if e := testkit.Distance(ax, bx) / ax.Norm(); e > 1e-3 || res.Report.Queries.Total > 130 {
		t.Errorf("error %g, %+v", e, res.Report)
	}
}

func TestFitFromPairs(t *testing.T) {
	const n = 300
	ctx, a := context.Background(), entries(t, "cauchy", n)
	stream := random.New(0, "pairs")
	// Inputs of unlike sizes, some of them repeated, and more on one side.
	x, y := stream.Gaussian(n, 45), stream.Gaussian(n, 40)
	x.ColRange(0, 20).Scale(1e4)
	x = dense.HStack(x, x.ColRange(0, 5))
	pairs := contract.Pairs{X: x, AX: dense.Mul(a, x), Y: y, ATY: dense.TMul(a, y)}
	fit := func(f hss.Family, tol float64, pairs contract.Pairs) (contract.Fitted, error) {
		l, err := f.Prepare(ctx, contract.Problem{Rows: n, Cols: n, Transpose: true, Tol: tol})
		if err != nil {
			t.Fatal(err)
		}
		return l.(contract.Fitter).Fit(ctx, pairs)
	}
	if got, err := fit(hss.Family{Rank: 4}, 0, pairs); err != nil || testkit.TrueError(t, a, got.Model) > 1.02*greedyError(a, 4, 8) {
		t.Errorf("by rank: %+v, %v", got, err)
	}
	if got, err := fit(hss.Family{}, 1e-3, pairs); err != nil || relativeError(t, a, got.Model) > 1e-3 {
		t.Errorf("by tolerance: %+v, %v", got, err)
	}
	if got, err := fit(hss.Family{}, 1e-9, contract.Pairs{Y: dense.Eye(n), ATY: a.T()}); err != nil || relativeError(t, a, got.Model) > 1e-9 {
		t.Errorf("from n pairs of one side: %+v, %v", got, err)
	}
	for _, few := range []contract.Pairs{{X: pairs.X, AX: pairs.AX}, {X: x.ColRange(0, 9), AX: pairs.AX.ColRange(0, 9), Y: y, ATY: pairs.ATY}} {
		if _, err := fit(hss.Family{Rank: 4}, 0, few); !errors.Is(err, family.ErrTooFewPairs) {
			t.Errorf("got %v, want too few pairs", err)
		}
	}
}

func TestBadRequests(t *testing.T) {
	for want, c := range map[string]struct {
		f   hss.Family
		opt family.Options
	}{
		"must be positive": {hss.Family{Rank: -1}, family.Options{}},
		"needs a rank":     {hss.Family{}, family.Options{Tol: 1e-3, Method: "fresh"}},
		"needs a size":     {hss.Family{Leaf: 8}, family.Options{}},
	} {
		_, err := family.Learn(context.Background(), testkit.NewBox(dense.Eye(50)), c.f, c.opt)
		if !errors.Is(err, family.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A matrix of 2×2 blocks has a lower rank at even cuts than at odd ones.
func TestRanksThatDependOnTheCut(t *testing.T) {
	const n = 250
	a := dense.New(n, n)
	for i := 0; i < n; i += 2 {
		for j := max(i-2, 0); j < min(i+4, n); j++ {
			a.Set(i, j, float64(1+8*(j%2)))
		}
		a.Set(i, i, -2)
		a.Set(i+1, i, 0.5)
		a.Set(i+1, i+1, -0.5)
	}
	for seed := range uint64(3) {
		res, err := family.Learn(context.Background(), testkit.NewBox(a), hss.Family{Rank: 4}, family.Options{Seed: seed, Check: family.NoCheck})
		if err != nil {
			t.Fatal(err)
		}
		if e := relativeError(t, a, res.Model); e > 1e-12 {
			t.Errorf("seed %d: relative error %g, report %+v", seed, e, res.Report)
		}
	}
}

func TestADenseModelIsExact(t *testing.T) {
	a := random.New(0, "noise").Gaussian(70, 70)
	res := testkit.Learn(t, testkit.NewBox(a), hss.Family{}, family.Options{Tol: 1e-2})
	if e := relativeError(t, a, res.Model); res.Report.Parameters != 70*70 || e > 1e-13 {
		t.Errorf("relative error %g, report %+v", e, res.Report)
	}
}

// A smooth kernel loses its definiteness when it is truncated. The patch must cost
// little, and a run must not claim an eps that the patched model misses.
func TestPSDMeetsEpsOrSaysSo(t *testing.T) {
	const n = 256
	for name, c := range map[string]struct {
		kernel func(d float64) float64
		most   float64
	}{
		"Matérn":   {func(d float64) float64 { return (1 + d + d*d/3) * math.Exp(-d) }, 1.1},
		"Gaussian": {func(d float64) float64 { return math.Exp(-d * d) }, 1.25},
	} {
		a, f := testkit.Fill(n, n, func(i, j int) float64 { return c.kernel(20 * math.Abs(float64(i-j)) / n) }), hss.Family{Rank: 4}
		best := testkit.Learn(t, testkit.NewBox(a), f, family.Options{Symmetric: true, Method: family.ReadMethod})
		res, err := family.Learn(context.Background(), testkit.NewBox(a), f, family.Options{PSD: true, Eps: 0.1})
		if res == nil {
			t.Fatal(err)
		}
		b := testkit.Entries(t, res.Model)
		ratio, least := testkit.Distance(a, b)/testkit.TrueError(t, a, best.Model), dense.SymEigValues(b)[0]
		if ratio > c.most || err == nil && ratio > 1.1 || least < -1e-13 || res.Report.Shift == 0 {
			t.Errorf("%s: ratio %g, least eigenvalue %g, shift %g, error %v", name, ratio, least, res.Report.Shift, err)
		}
	}
}
