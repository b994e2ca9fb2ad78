package butterfly

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/familytest"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

func TestSuite(t *testing.T) {
	table := family.Table(Entries())
	for _, spelling := range append(table[0].Examples, "butterfly:3") {
		t.Run(spelling, func(t *testing.T) { familytest.Run(t, table, spelling) })
	}
}

func relativeError(t *testing.T, a dense.Mat, res *family.Result) float64 {
	t.Helper()
	return testkit.TrueError(t, a, res.Model) / a.Norm()
}

func TestProductOfSparseFactorsComesBack(t *testing.T) {
	for _, c := range []struct{ rows, cols, leaf, depth, rank int }{
		{512, 512, 8, 6, 3}, {601, 437, 19, 5, 4}, {300, 1000, 16, 6, 2}, {256, 256, 256, 0, 5}, {333, 333, 167, 1, 5}, {256, 256, 1, 8, 1},
	} {
		a := randomMember(c.rows, c.cols, c.depth, c.rank)
		for _, method := range []string{middleMethod, levelsMethod, family.ReadMethod} {
			res := learn(t, testkit.NewBox(a), Family{c.rank, c.leaf}, family.Options{Method: method})
			if e := relativeError(t, a, res); !(e < 1e-12) || res.Report.Method != method {
				t.Errorf("%+v by %s: relative error %g, report %+v", c, method, e, res.Report)
			}
		}
		if testing.Short() {
			break
		}
	}
}

// A model must be in the family that its report spells, at every level.
func TestModelsAreMembers(t *testing.T) {
	testkit.SkipIfShort(t)
	a := nonuniform(403, 350)
	for _, f := range []Family{{Rank: 5}, {Rank: 6, Leaf: 13}, {}, {Leaf: 7}} {
		for _, method := range []string{middleMethod, levelsMethod, family.ReadMethod} {
			opt := family.Options{Method: method}
			if f.Rank == 0 {
				opt.Tol = 1e-2
			}
			res := learn(t, testkit.NewBox(a), f, opt)
			spelled, err := family.Table(Entries()).Parse(res.Report.Family, family.Files{})
			if err != nil {
				t.Fatal(err)
			}
			rank, leaf, depth := spelled.(Family).Rank, spelled.(Family).Leaf, 0
			for leaf<<depth < a.Rows {
				depth++
			}
			b := testkit.Entries(t, res.Model)
			for level := range depth + 1 {
				if d := levelTail(b, depth, level, rank); !(d < 1e-13*b.Norm()) {
					t.Errorf("%s by %s: level %d is %g from its rank", spelled, method, level, d)
				}
			}
		}
	}
}

func TestEpsAndRatio(t *testing.T) {
	testkit.SkipIfShort(t)
	for _, c := range []struct {
		a     dense.Mat
		f     Family
		depth int
	}{
		{bessel(1000), Family{Rank: 8}, 8},
		{nonuniform(1100, 901), Family{12, 9}, 7},
		{testkit.Noisy(randomMember(1200, 1200, 5, 2), 0.1, 1), Family{2, 38}, 5},
	} {
		// No member is nearer than any one level allows, and cutting each level
		// in turn loses at most the sum.
		lower, upper := levelTail(c.a, c.depth, c.depth/2, c.f.Rank), 0.0
		for level := range c.depth + 1 {
			upper = math.Hypot(upper, levelTail(c.a, c.depth, level, c.f.Rank))
		}
		projected := testkit.TrueError(t, c.a, learn(t, testkit.NewBox(c.a), c.f, family.Options{Method: family.ReadMethod}).Model)
		if projected < lower || projected > upper {
			t.Errorf("%s: the projection has error %g, outside [%g, %g]", c.f, projected, lower, upper)
		}
		for seed, method := range []string{middleMethod, middleMethod, levelsMethod} {
			res := learn(t, testkit.NewBox(c.a), c.f, family.Options{Eps: 0.1, Seed: uint64(seed), Method: method})
			e, r := testkit.TrueError(t, c.a, res.Model), res.Report
			if e > 1.1*projected || r.Method != method {
				t.Fatalf("%s by %s: %.3f times the projection's error, report %+v", c.f, method, e/projected, r)
			}
			var noted float64
			_, rest, _ := strings.Cut(r.Notes[0], "between 1 and about ")
			if _, err := fmt.Sscanf(rest, "%g;", &noted); err != nil || noted < 0.9*e/lower || noted > 1.3*e/lower {
				t.Errorf("%s by %s: the true ratio to the bound is %.3f, report %+v", c.f, method, e/lower, r)
			}
			// A ratio is reported where the bound is tight, and never one that belies eps.
			if loose := projected > 1.2*lower; loose != (r.Ratio == nil) || !loose && r.Ratio.Estimate > 1.1 {
				t.Errorf("%s by %s: the projection is %.3f times the bound, but the ratio is %+v", c.f, method, projected/lower, r.Ratio)
			}
		}
	}
}

func TestTolerance(t *testing.T) {
	testkit.SkipIfShort(t)
	for name, c := range map[string]struct {
		a   dense.Mat
		tol float64
	}{
		"nonuniform": {nonuniform(1201, 1000), 1e-3},
		"wide":       {nonuniform(900, 1500), 1e-2},
		"bessel":     {bessel(1111), 1e-5},
		"chirp":      {chirp(1024), 1e-9},
		"noisy":      {testkit.Noisy(randomMember(900, 900, 6, 3), 3e-4, 1), 1e-3},
		"low rank":   {randomMember(700, 800, 0, 6), 1e-12},
	} {
		for _, method := range []string{middleMethod, levelsMethod, family.ReadMethod} {
			res := learn(t, testkit.NewBox(c.a), Family{}, family.Options{Tol: c.tol, Method: method})
			r := res.Report
			if e := relativeError(t, c.a, res); !(e <= c.tol) || r.Method != method || r.Parameters > c.a.Rows*c.a.Cols {
				t.Errorf("%s by %s: relative error %g, report %+v", name, method, e, r)
			}
		}
	}
}

func TestToleranceWithoutStructure(t *testing.T) {
	testkit.SkipIfShort(t)
	const n = 200
	for name, a := range map[string]dense.Mat{
		"zero": dense.New(n, n), "identity": dense.Eye(n), "gaussian": random.New(1, "a").Gaussian(n, n),
		"one entry": dense.Eye(1), "one row": random.New(1, "a").Gaussian(1, n), "thin": random.New(1, "a").Gaussian(n, 3),
	} {
		for _, method := range []string{middleMethod, levelsMethod} {
			res := learn(t, testkit.NewBox(a), Family{}, family.Options{Tol: 1e-6, Method: method})
			if e := testkit.TrueError(t, a, res.Model); !(e <= 1e-6*a.Norm()) {
				t.Errorf("%s by %s: error %g, report %+v", name, method, e, res.Report)
			}
		}
	}
}

func TestToleranceUnderACap(t *testing.T) {
	testkit.SkipIfShort(t)
	a := bessel(600)
	for _, method := range []string{middleMethod, levelsMethod} {
		for _, queries := range []int{1, 9, 40, 150, 290} {
			box := testkit.NewBox(a)
			res, err := family.Learn(context.Background(), box, Family{}, family.Options{Tol: 1e-8, Queries: queries, Method: method})
			if !errors.Is(err, family.ErrTargetNotMet) || box.Products() > queries {
				t.Fatalf("%s under a cap of %d: %d products, error %v", method, queries, box.Products(), err)
			}
			if e := relativeError(t, a, res); !(e < 1.2) {
				t.Errorf("%s under a cap of %d: relative error %g", method, queries, e)
			}
		}
	}
}

func TestBudgetAlone(t *testing.T) {
	testkit.SkipIfShort(t)
	a, f := bessel(1000), Family{Rank: 8}
	projected := relativeError(t, a, learn(t, testkit.NewBox(a), f, family.Options{Method: family.ReadMethod}))
	for method, queries := range map[string]int{middleMethod: 450, levelsMethod: 950} {
		res := learn(t, testkit.NewBox(a), f, family.Options{Queries: queries, Method: method})
		if e := relativeError(t, a, res); e > 1.1*projected || res.Report.Queries.Total > queries {
			t.Errorf("%s: %.3f times the projection's error, report %+v", method, e/projected, res.Report)
		}
	}
}

func TestSymmetrySavesProducts(t *testing.T) {
	testkit.SkipIfShort(t)
	a := bessel(901)
	for _, c := range []struct {
		f     Family
		tol   float64
		share float64
	}{{Family{Rank: 8}, 0, 0.6}, {Family{Rank: 16}, 0, 0.8}, {Family{}, 1e-4, 0.6}, {Family{Leaf: 8}, 1e-4, 0.8}} {
		for _, method := range []string{middleMethod, levelsMethod} {
			plain := learn(t, testkit.NewBox(a), c.f, family.Options{Tol: c.tol, Method: method})
			res := learn(t, testkit.NewBox(a), c.f, family.Options{Tol: c.tol, Method: method, Symmetric: true})
			e, got, without := relativeError(t, a, res), res.Report.Queries.Total, plain.Report.Queries.Total
			b := testkit.Entries(t, res.Model)
			if even := c.share < 0.7; res.Model.Traits().Symmetric != even || even && testkit.Distance(b, b.T()) > 1e-14*b.Norm() {
				t.Errorf("%s by %s: traits %+v, and %g from symmetric", c.f, method, res.Model.Traits(), testkit.Distance(b, b.T()))
			}
			if e > max(c.tol, 1.1*relativeError(t, a, plain)) || float64(got) > c.share*float64(without) {
				t.Errorf("%s by %s: relative error %g from %d products, against %d", c.f, method, e, got, without)
			}
		}
	}
}

func TestLevelsRunsWhenMemoryIsShort(t *testing.T) {
	testkit.SkipIfShort(t)
	const n = 16384
	member := learn(t, hidden(t, fmt.Sprint("dct4,n=", n)), Family{2, 16}, family.Options{Queries: 300}).Model
	for f, tol := range map[Family]float64{{2, 16}: 0, {Leaf: 16}: 1e-8} {
		res := learn(t, member, f, family.Options{Tol: tol, Memory: 45 << 20})
		if r := res.Report; r.Method != levelsMethod || r.Error.Relative > 1e-10 {
			t.Errorf("%s: report %+v", f, r)
		}
	}
}

func TestProductsForACosineTransform(t *testing.T) {
	testkit.SkipIfShort(t)
	for tol, most := range map[float64]int{1e-3: 1170, 1e-6: 1420} {
		if r := learn(t, hidden(t, "dct4,n=4096"), Family{}, family.Options{Tol: tol}).Report; r.Queries.Total > most || r.Error.Relative > tol {
			t.Errorf("tol %g: report %+v", tol, r)
		}
	}
}

func TestTilesCoverTheMatrix(t *testing.T) {
	a := randomMember(101, 77, 3, 2)
	tiles, _ := learn(t, testkit.NewBox(a), Family{2, 13}, family.Options{}).Model.(family.TiledModel).Tiles()
	for _, tile := range tiles {
		block := a.Slice(tile.Row, tile.Row+tile.Rows, tile.Col, tile.Col+tile.Cols)
		if rank := dense.Rank(dense.SingularValues(block), 1e-12); rank != tile.Rank {
			t.Errorf("%+v has rank %d", tile, rank)
		}
		block.Zero()
	}
	if len(tiles) != 8 || a.Norm() != 0 {
		t.Errorf("%d tiles leave a norm of %g uncovered", len(tiles), a.Norm())
	}
}

func TestRefusals(t *testing.T) {
	for want, c := range map[string]struct {
		f   Family
		opt family.Options
	}{
		"positive semidefinite": {Family{Rank: 2}, family.Options{PSD: true}},
		"must be positive":      {Family{Rank: 2, Leaf: -1}, family.Options{}},
		"needs a rank":          {Family{}, family.Options{Tol: 0.1, Eps: 0.1}},
	} {
		_, err := family.Learn(context.Background(), linop.NewDense(dense.Eye(4).Dense()), c.f, c.opt)
		if !errors.Is(err, family.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a usage error with %q", err, want)
		}
	}
}

func TestFourierTransform(t *testing.T) {
	testkit.SkipIfShort(t)
	const tol = 1e-4
	a := testkit.Entries(t, testkit.Gallery(t, "dft", 512))
	for _, method := range []string{middleMethod, levelsMethod} {
		for _, leaf := range []int{16, 32} { // depths of both parities
			var products [2]int
			for k, symmetric := range []bool{false, true} {
				res := learn(t, testkit.NewBox(a), Family{Leaf: leaf}, family.Options{Tol: tol, Method: method, Symmetric: symmetric, Queries: 5000})
				if products[k] = res.Report.Queries.Total; relativeError(t, a, res) > tol {
					t.Errorf("error %g, report %+v", relativeError(t, a, res), res.Report)
				}
			}
			if share := float64(products[1]) / float64(products[0]); share > 0.9 || method == middleMethod && share > 0.75 {
				t.Errorf("%s with leaves of %d: %d products, and %d with symmetry", method, leaf, products[0], products[1])
			}
		}
	}
}
