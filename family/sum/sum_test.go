package sum

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/family/lowrank"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/family/sparse"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

func table() family.Table {
	return slices.Concat(pattern.Entries(), sparse.Entries(), lowrank.Entries(), Entries())
}

func TestDiagonalPlusLowRankAgainstAlternation(t *testing.T) {
	testkit.SkipIfShort(t)
	for _, p := range problems(200) {
		best := alternatingFit(p.a, 10, 12)
		for seed := range uint64(3) {
			res, e := learn(t, p.a, "diagonal+lowrank:10", family.Options{Symmetric: p.symmetric, Seed: seed})
			if e > 1.1*best || res.Report.Queries.Total > 80 {
				t.Errorf("%s, symmetric %v: ratio %.3f from %+v", p.name, p.symmetric, e/best, res.Report.Queries)
			}
		}
	}
}

// In these matrices L follows a few rows almost wholly, which leaves S loose there.
// Plain alternation stalls, so the reference is the family's own fit.
func TestHessiansWithDominantVariables(t *testing.T) {
	testkit.SkipIfShort(t)
	for spelling, p := range map[string]problem{
		"diagonal+lowrank:10": {"graded", hessian(200, 1), true},
		"banded:2+lowrank:5":  {"gauss-newton", gaussNewton(400), false},
	} {
		_, best := learn(t, p.a, spelling, family.Options{Method: family.ReadMethod})
		for seed := range uint64(2) {
			if res, e := learn(t, p.a, spelling, family.Options{Symmetric: p.symmetric, Seed: seed}); e > 1.1*best || res.Report.Queries.Total > 2*p.a.Rows/5 {
				t.Errorf("%s: ratio %.3f from %+v", p.name, e/best, res.Report.Queries)
			}
		}
	}
}

// Here each choice of the variables that L takes is a local optimum of its own, so
// the dense fit and the runs are all held to the best of them.
func TestRunsAndReadingFindOneOptimum(t *testing.T) {
	testkit.SkipIfShort(t)
	a := hessian(200, 2)
	for _, spelling := range []string{"diagonal+lowrank:6", "banded:1+lowrank:5"} {
		_, e := learn(t, a, spelling, family.Options{Method: family.ReadMethod, Symmetric: true})
		errs := []float64{e}
		for seed := range uint64(4) {
			_, e := learn(t, a, spelling, family.Options{Symmetric: seed%4 > 0, Seed: seed})
			errs = append(errs, e)
		}
		if slices.Max(errs) > 1.1*slices.Min(errs) {
			t.Errorf("%s: errors %.4g", spelling, errs)
		}
	}
}

// From so few products, S is mostly noise.
func TestNoWorseThanZeroUnderAnyBudget(t *testing.T) {
	testkit.SkipIfShort(t)
	for _, a := range []dense.Mat{random.New(0, "flat").Gaussian(100, 100), kernel(100, 2, 1), hessian(100, 2)} {
		for _, spelling := range []string{"diagonal+lowrank:8", "banded:2+lowrank:3", "blockdiag:8+lowrank:3", "sparserows:3+lowrank:3"} {
			for _, queries := range []int{1, 2, 4, 7, 10, 14, 20, 30} {
				if _, e := learn(t, a, spelling, family.Options{Queries: queries, Seed: uint64(queries)}); e > 1.01*a.Norm() {
					t.Errorf("%s from %d products: %.3f times the error of zero", spelling, queries, e/a.Norm())
				}
			}
		}
	}
}

func TestReadIsNoWorseThanEitherTerm(t *testing.T) {
	const n, rank = 60, 4
	for _, a := range []dense.Mat{random.New(0, "flat").Gaussian(n, n), kernel(n, 1, 1), hessian(n, 3), spiked(n, rank, 0, 0, false, 0)} {
		band := testkit.Fill(n, n, func(i, j int) float64 { return a.At(i, j) * float64(min(1, max(0, 2-max(i-j, j-i)))) })
		either := min(testkit.Distance(a, band), dense.Norm2(dense.SingularValues(a)[rank:]))
		if _, e := learn(t, a, "banded:1+lowrank:4", family.Options{Method: family.ReadMethod}); e > either+1e-13*a.Norm() {
			t.Errorf("error %g, where one term alone has %g", e, either)
		}
	}
}

func TestProjectWithMorePlacesThanItNeeds(t *testing.T) {
	stream := random.New(0, "property")
	a := dense.MulT(stream.Gaussian(8, 2), stream.Gaussian(8, 2))
	a.Symmetrize()
	for _, symmetric := range []bool{false, true} {
		if _, e := learn(t, a, "sparse:40+lowrank:2", family.Options{Method: family.ReadMethod, Symmetric: symmetric}); e > 1e-11 {
			t.Errorf("symmetric %v: error %g", symmetric, e)
		}
	}
}

// Among so many rows, the first search of some row of three entries keeps a wrong column.
func TestEntriesOfTheSizeOfTheLowRankTerm(t *testing.T) {
	member := spiked(300, 4, 200, 3, false, 0)
	a := testkit.Noisy(member, 0.01, 1)
	for seed := range uint64(8) {
		if res, e := learn(t, a, "sparse:200+lowrank:4", family.Options{Seed: seed}); e > 1.05*testkit.Distance(a, member) {
			t.Errorf("%.3f times the noise, report %+v", e/testkit.Distance(a, member), res.Report)
		}
	}
}

func TestScatteredEntriesPlusLowRank(t *testing.T) {
	for _, symmetric := range []bool{false, true} {
		member := spiked(500, 5, 300, 30, symmetric, 1)
		a := testkit.Noisy(member, 0.01, 1)
		if symmetric {
			a.Symmetrize()
		}
		res, e := learn(t, a, "sparse:300+lowrank:5", family.Options{Symmetric: symmetric})
		if ratio := e / testkit.Distance(a, member); ratio > 1.05 || res.Report.Queries.Total > 100 || res.Model.Traits().Symmetric != symmetric {
			t.Errorf("%.3f times the noise, report %+v", ratio, res.Report)
		}
	}
}

// A row or a column of entries has rank one, and must not take a term of L.
func TestFullLinePlusLowRank(t *testing.T) {
	for _, column := range []bool{false, true} {
		a := spiked(200, 3, 0, 0, false, 1)
		for j := range 50 {
			a.Row(7)[3*j] += float64(20 + j)
		}
		if column {
			a = a.T()
		}
		if res, e := learn(t, a, "sparse:50+lowrank:3", family.Options{}); e > 1e-11*a.Norm() || res.Report.Queries.Total > 90 {
			t.Errorf("error %g, report %+v", e, res.Report)
		}
	}
}

func TestShortOfMemory(t *testing.T) {
	const n, rank = 4000, 30
	a, tail := combs(n, rank)
	for _, symmetric := range []bool{true, false} {
		opt := family.Options{Symmetric: symmetric, Memory: 10 * 8 * n * rank}
		f := Family{pattern.Diagonal{}, rank}
		if l, _ := f.Prepare(context.Background(), contract.Problem{Rows: n, Cols: n, Memory: opt.Memory}); !l.(fitter).startsLean() {
			t.Fatal("the run keeps all its probes")
		}
		res, err := family.Learn(context.Background(), &testkit.Box{A: a}, f, opt)
		if err != nil {
			t.Fatal(err)
		}
		x := random.New(0, "x").Gaussian(n, 100)
		ax, bx := dense.New(n, x.Cols), dense.New(n, x.Cols)
		if err := errors.Join(a.Mul(context.Background(), ax.Dense(), x.Dense()), res.Model.Mul(context.Background(), bx.Dense(), x.Dense())); err != nil {
			t.Fatal(err)
		}
		if ratio := testkit.Distance(ax, bx) / 10 / tail; !(ratio < 1.1) {
			t.Errorf("ratio %.3f, report %+v", ratio, res.Report)
		}
	}
}

func TestUsageErrors(t *testing.T) {
	for spelling, want := range map[string]string{
		"lowrank:2+lowrank:3": "cannot be summed",
		"banded+lowrank:3":    "needs a size",
		"diagonal+lowrank":    "needs a rank",
		"banded:1+lowrank:3":  "positive semidefinite",
		"sparse:9+lowrank:3":  "positive semidefinite",
	} {
		f, err := table().Parse(spelling, family.Files{})
		if err == nil {
			_, err = driver.Plan(context.Background(), f, 100, 100, family.Options{Tol: 0.1, PSD: true})
		}
		if !errors.Is(err, family.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", spelling, err)
		}
	}
}

// The points are scattered, so the neighbours of an index on a line would be the wrong ones.
func TestNearPlusLowRankHeedsThePoints(t *testing.T) {
	const n = 120
	order := random.New(0, "order").Rand().Perm(n)
	points, a := dense.New(n, 1), spiked(n, 2, 0, 0, false, 0)
	for k, i := range order {
		points.Set(i, 0, float64(k))
		for _, j := range order[max(0, k-1):min(n, k+2)] {
			a.Row(i)[j] += 5
		}
	}
	if res, e := learn(t, a, "near:3+lowrank:2", family.Options{Points: points.Dense()}); e > 1e-11*a.Norm() {
		t.Errorf("error %g, report %+v", e, res.Report)
	}
}
