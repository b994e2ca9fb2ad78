package hodlr_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/hodlr"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

var table = family.Table(hodlr.Entries())

func TestSpellings(t *testing.T) {
	for _, spelling := range []string{"hodlr", "hodlr:3", "hodlr,leaf=5", "hodlr:3,leaf=64,perforation=2"} {
		if f, err := table.Parse(spelling, family.Files{}); err != nil || f.String() != spelling {
			t.Errorf("%s is read as %v, %v", spelling, f, err)
		}
	}
	box := testkit.NewBox(dense.Eye(40))
	for f, method := range map[hodlr.Family]string{{Rank: -1}: "", {Rank: 1, Perforation: 2}: "", {}: "nystrom"} {
		if _, err := family.Learn(context.Background(), box, f, family.Options{Tol: 0.1, Method: method}); !errors.Is(err, family.ErrUsage) {
			t.Errorf("%s by method %q: %v", f, method, err)
		}
	}
}

func TestReadingGivesTheBestMember(t *testing.T) {
	for _, n := range []int{12, 13, 25, 99} {
		for _, symmetric := range []bool{false, true} {
			a := random.New(0, "a").Gaussian(n, n)
			if symmetric {
				a.Symmetrize()
			}
			res, e := learn(t, a, hodlr.Family{Rank: 3}, family.Options{Method: family.ReadMethod, Symmetric: symmetric})
			if best := optimum(a, 3); math.Abs(e-best) > 1e-12*a.Norm() || res.Report.Family != "hodlr:3,leaf=12" {
				t.Errorf("n = %d: %s has error %g, and the best is %g", n, res.Report.Family, e, best)
			}
			tiles, _ := res.Model.(family.TiledModel).Tiles()
			b, area := testkit.Entries(t, res.Model), 0
			for _, tile := range tiles {
				area += tile.Rows * tile.Cols
				block := b.Slice(tile.Row, tile.Row+tile.Rows, tile.Col, tile.Col+tile.Cols)
				if rank := dense.Rank(dense.SingularValues(block), 1e-12); !tile.Dense && (tile.Rank != 3 || rank != 3) {
					t.Errorf("the tile %+v has rank %d", tile, rank)
				}
			}
			if area != n*n {
				t.Errorf("the tiles cover %d entries of %d", area, n*n)
			}
		}
	}
}

func TestSmoothKernelsNeedOnlyTheNestedFit(t *testing.T) {
	testkit.SkipIfShort(t)
	for name, most := range map[string]int{"ellipse": 65, "cauchy": 70, "helix": 140, "schur": 65} {
		a := testkit.Entries(t, testkit.Gallery(t, name, 512))
		best, products := optimum(a, 4), make([]int, 3)
		for seed := range products {
			res, e := learn(t, a, hodlr.Family{Rank: 4}, family.Options{Seed: uint64(seed)})
			if products[seed] = res.Report.Queries.Total; e > 1.1*best || res.Report.Method != "nested" {
				t.Errorf("%s: ratio %.3f, report %+v", name, e/best, res.Report)
			}
		}
		if slices.Sort(products); products[len(products)/2] > most {
			t.Errorf("%s takes %v products, want a median of at most %d", name, products, most)
		}
	}
}

func TestALargeRankCostsOnlyWhatIsNeeded(t *testing.T) {
	a := testkit.Entries(t, testkit.Gallery(t, "tridiag-inverse", 400))
	if res, e := learn(t, a, hodlr.Family{Rank: 12}, family.Options{}); e > 1e-13*a.Norm() || res.Report.Queries.Total > 45 {
		t.Errorf("relative error %g, report %+v", e/a.Norm(), res.Report)
	}
}

func TestGenericMembersArePeeled(t *testing.T) {
	testkit.SkipIfShort(t)
	for symmetric, most := range map[bool]int{false: 140, true: 85} {
		a := generic(1400, 3, symmetric)
		for f, tol := range map[hodlr.Family]float64{{Rank: 3}: 0, {}: 1e-10} {
			res, e := learn(t, a, f, family.Options{Tol: tol, Symmetric: symmetric})
			if r := res.Report; e > 1e-12*a.Norm() || r.Queries.Total > most || r.Method != "nested+peeling" || r.Parameters > 1400*(11+6*7) {
				t.Errorf("%s, symmetric %v: relative error %g, report %+v", f, symmetric, e/a.Norm(), r)
			}
		}
	}
}

func TestNoiseIsFittedOrRead(t *testing.T) {
	testkit.SkipIfShort(t)
	const n = 512
	a := testkit.Noisy(generic(n, 2, true), 0.01, 1)
	a.Symmetrize()
	best := optimum(a, 2)
	for _, c := range []struct {
		opt   family.Options
		ratio float64
		most  int
	}{
		{family.Options{Eps: 0.1}, 1.1, n / 4},
		{family.Options{Queries: 100}, 1.15, 100},
		{family.Options{Eps: 0.001}, 1.001, n + 8},
	} {
		c.opt.Symmetric = true
		if res, e := learn(t, a, hodlr.Family{Rank: 2}, c.opt); e > c.ratio*best || res.Report.Queries.Total > c.most {
			t.Errorf("%+v: ratio %.3f, report %+v", c.opt, e/best, res.Report)
		}
	}
}

func TestHardCase(t *testing.T) {
	a := hardCase(256)
	best := optimum(a, 1)
	if res, e := learn(t, a, hodlr.Family{Rank: 1}, family.Options{Eps: 0.01}); e > 1.01*best || res.Report.Queries.Total > 50 {
		t.Errorf("ratio %.3f, report %+v", e/best, res.Report)
	}
	_, plain := learn(t, a, hodlr.Family{Rank: 1}, family.Options{Method: "peeling"})
	_, perforated := learn(t, a, hodlr.Family{Rank: 1, Perforation: 6}, family.Options{Method: "nystrom", Block: 6})
	if plain < 4*best || perforated > 2*best {
		t.Errorf("the ratio is %.3g by plain peeling and %.3g with perforation", plain/best, perforated/best)
	}
}

func TestPublishedMethodsRecoverAMember(t *testing.T) {
	for _, symmetric := range []bool{false, true} {
		a := generic(130, 2, symmetric)
		for _, method := range []string{"peeling", "nystrom"} {
			for _, queries := range []int{0, 110} {
				opt := family.Options{Method: method, Symmetric: symmetric, Queries: queries}
				plan, err := driver.Plan(context.Background(), hodlr.Family{Rank: 2}, 130, 130, opt)
				res, e := learn(t, a, hodlr.Family{Rank: 2}, opt)
				if q := res.Report.Queries; err != nil || e > 1e-10*a.Norm() || queries == 0 && q.A+q.AT > plan.Products {
					t.Errorf("%+v: relative error %g from %+v, with the plan %+v, %v", opt, e/a.Norm(), q, plan, err)
				}
			}
		}
	}
}

func TestToleranceGivesASmallModel(t *testing.T) {
	testkit.SkipIfShort(t)
	const tol = 1e-5
	a := testkit.Entries(t, testkit.Gallery(t, "cauchy", 600))
	least, _ := learn(t, a, hodlr.Family{}, family.Options{Tol: tol, Method: family.ReadMethod})
	for rank := 1; ; rank++ {
		if uniform, e := learn(t, a, hodlr.Family{Rank: rank}, family.Options{Method: family.ReadMethod}); e <= tol*a.Norm() {
			if least.Report.Parameters > uniform.Report.Parameters {
				t.Errorf("%+v is larger than %+v", least.Report, uniform.Report)
			}
			break
		}
	}
	for method, slack := range map[string]float64{"nested": 1.08, "peeling": 1.3} {
		res, e := learn(t, a, hodlr.Family{}, family.Options{Tol: tol, Method: method})
		if e > tol*a.Norm() || float64(res.Report.Parameters) > slack*float64(least.Report.Parameters) {
			t.Errorf("relative error %g, report %+v, where %d numbers suffice", e/a.Norm(), res.Report, least.Report.Parameters)
		}
	}
}

// A shuffled Gaussian kernel is nearly singular, so that a cut needs a shift.
func TestPointsAndPSD(t *testing.T) {
	const n, tol = 200, 1e-4
	a, points := dense.New(n, n), mat.NewDense(n, 1, nil)
	place := random.New(0, "shuffle").Rand().Perm(n)
	for i, p := range place {
		points.Set(i, 0, float64(p))
		for j, q := range place {
			a.Set(i, j, math.Exp(-float64((p-q)*(p-q))/200))
		}
	}
	res, _ := learn(t, a, hodlr.Family{}, family.Options{Tol: tol, PSD: true, Points: points})
	decoded, err := hodlr.Entries()[0].Decode(res.Model.Record())
	if err != nil {
		t.Fatal(err)
	}
	b := testkit.Entries(t, decoded)
	e, least := testkit.Distance(a, b)/a.Norm(), dense.SymEigValues(b)[0]
	if r := res.Report; e > tol || least < -1e-13 || least > 0.01*r.Shift || r.Queries.Total > n/3 {
		t.Errorf("relative error %g, least eigenvalue %g, report %+v", e, least, r)
	}
}

func TestSolvesNeedNoInvertibleDiagonalBlock(t *testing.T) {
	const n = 64
	ctx, a := context.Background(), generic(n, 2, false)
	for i := range n / 2 {
		// Every diagonal block that holds row 0 lacks it, but for the whole.
		a.Set(0, i, 0)
	}
	res, _ := learn(t, a, hodlr.Family{Rank: 2}, family.Options{Method: family.ReadMethod})
	f, err := res.Model.(linop.Factorer).Factor(ctx, 0)
	if err != nil {
		t.Fatal(err)
	}
	x := testkit.Entries(t, f)
	backward := testkit.Distance(dense.Mul(a, x), dense.Eye(n)) / (a.Norm() * x.Norm())
	wantLog, wantSign := mat.LogDet(a.Dense())
	if got, sign, err := f.LogDet(); backward > 1e-14 || math.Abs(got-wantLog) > 1e-9 || sign != wantSign || err != nil {
		t.Errorf("backward error %g; log-determinant %v, %v, %v; want %v, %v", backward, got, sign, err, wantLog, wantSign)
	}

	a.RowRange(0, 1).Zero()
	res, _ = learn(t, a, hodlr.Family{Rank: 2}, family.Options{Method: family.ReadMethod})
	if _, err := res.Model.(linop.Factorer).Factor(ctx, 0); !errors.Is(err, linop.ErrSingular) {
		t.Errorf("a zero row gave %v", err)
	}
}

func TestFitFromPairs(t *testing.T) {
	testkit.SkipIfShort(t)
	const n = 256
	smooth, noisy := testkit.Entries(t, testkit.Gallery(t, "cauchy", n)), testkit.Noisy(generic(n, 2, false), 0.01, 1)
	for i, c := range []struct {
		a     dense.Mat
		pairs int
		ratio float64
	}{{smooth, 40, 1.02}, {noisy, 80, 1.25}, {smooth, 5, 0}} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			l, err := hodlr.Family{Rank: 2}.Prepare(context.Background(), contract.Problem{Rows: n, Cols: n, Transpose: true})
			if err != nil {
				t.Fatal(err)
			}
			x, y := random.New(0, "x").Gaussian(n, c.pairs), random.New(0, "y").Gaussian(n, c.pairs+3)
			got, err := l.(contract.Fitter).Fit(context.Background(), contract.Pairs{X: x, AX: dense.Mul(c.a, x), Y: y, ATY: dense.TMul(c.a, y)})
			if c.ratio == 0 && errors.Is(err, family.ErrTooFewPairs) {
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if ratio := testkit.TrueError(t, c.a, got.Model) / optimum(c.a, 2); ratio > c.ratio {
				t.Errorf("ratio %.3f by %q", ratio, got.Method)
			}
		})
	}
}

func TestStayingSemidefiniteCostsLittle(t *testing.T) {
	const n = 256
	a := dense.New(n, n)
	for i := range n {
		for j := range n {
			a.Set(i, j, 1/(1+float64((i-j)*(i-j))/160))
		}
		a.Row(i)[i] += 5e-4
	}
	f := hodlr.Family{Rank: 4}
	best, _ := learn(t, a, f, family.Options{Symmetric: true, Method: family.ReadMethod})
	res, _ := learn(t, a, f, family.Options{PSD: true})
	b := testkit.Entries(t, res.Model)
	ratio := testkit.Distance(a, b) / testkit.TrueError(t, a, best.Model)
	least, r := dense.SymEigValues(b)[0], res.Report
	if r.Shift == 0 || least < 0 || ratio > 1.2 || math.Abs(r.Ratio.Estimate-ratio) > 0.05 {
		t.Errorf("ratio %g, reported as %g; least eigenvalue %g, shift %g", ratio, r.Ratio.Estimate, least, r.Shift)
	}
}

// Points in the plane, in no useful order.
func TestANearlyDenseModelForSolvesIsExact(t *testing.T) {
	const n = 200
	a := testkit.Entries(t, testkit.Gallery(t, "matern2d", n))
	res, e := learn(t, a, hodlr.Family{}, family.Options{PSD: true, SolveTol: 1e-3})
	if res.Report.Parameters != n*n || e > 1e-13*a.Norm() {
		t.Errorf("relative error %g, report %+v", e/a.Norm(), res.Report)
	}
}
