package pattern_test

import (
	"context"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

func TestShuffledStaircase(t *testing.T) {
	const n = 1024
	rng := random.New(7, "shuffle").Rand()
	rows, cols := rng.Perm(n), rng.Perm(n)
	in := places(func(i, j int) bool { return (rows[i]+1)*(cols[j]+1) <= n })
	a, f := in.plus(n, n, noise(0.1)), in.given(t, n, n)
	for _, opt := range []family.Options{{Eps: 0.5}, {Queries: 60}} {
		res := learn(t, testkit.NewBox(a), f, opt)
		if r := ratio(a, in.best(a), res); r > 1.5 || !res.Report.Met || res.Report.Queries.Total > 130 {
			t.Errorf("%+v: ratio %.3f, report %+v", opt, r, res.Report)
		}
	}
}

func TestArrowhead(t *testing.T) {
	const n = 300
	in := places(arrowhead)
	a, f := in.plus(n, n, noise(0.02)), in.given(t, n, n)
	a.Symmetrize()
	best := in.best(a)
	tol := 1.2 * testkit.Distance(a, best) / a.Norm()
	for _, opt := range []family.Options{{}, {Symmetric: true}, {Tol: tol}, {Tol: tol, Symmetric: true}, {Queries: 20}} {
		res := learn(t, testkit.NewBox(a), f, opt)
		r := res.Report
		if ratio(a, best, res) > 1.2 || !r.Met || r.Method != "split" || r.Queries.Total > 30 || res.Model.Traits().Symmetric != opt.Symmetric {
			t.Errorf("%+v: ratio %.3f, report %+v", opt, ratio(a, best, res), r)
		}
	}
	box := testkit.NewBox(a)
	box.NoTranspose = true
	if res := learn(t, box, f, family.Options{}); ratio(a, best, res) > 1.1 || box.Products() > n*3/2 {
		t.Errorf("without a transpose: ratio %.3f, report %+v", ratio(a, best, res), res.Report)
	}
}

// Each row of this pattern is long, and each column short.
func TestSamplesThroughTheTranspose(t *testing.T) {
	const rows, cols = 150, 3000
	in := places(func(i, j int) bool { return j/20 == i })
	a := in.plus(rows, cols, noise(0.05))
	res := learn(t, testkit.NewBox(a), in.given(t, rows, cols), family.Options{Eps: 0.1})
	if q := res.Report.Queries; ratio(a, in.best(a), res) > 1.1 || q.A > 0 || q.AT > 20 {
		t.Errorf("ratio %.3f, report %+v", ratio(a, in.best(a), res), res.Report)
	}
}

func TestPlanMatchesTheCount(t *testing.T) {
	long(t)
	const n = 1024
	cases := subjects(t, n)
	for _, in := range []places{
		func(i, _ int) bool { return i == 0 },
		func(_, j int) bool { return j == 0 },
		func(i, j int) bool { return i < 32 && j < 32 },
		arrowhead,
	} {
		cases = append(cases, subject{in.given(t, n, n), in})
	}
	cases = append(cases, subject{pattern.BlockDiagonal{Size: 32}, blocks(32)})
	for _, s := range cases {
		a := s.in.plus(n, n, noise(0.01))
		best := s.in.best(a)
		for _, eps := range []float64{0.5, 0.1, 0.03} {
			opt := family.Options{Eps: eps}
			plan, err := driver.Plan(context.Background(), s.family, n, n, opt)
			if err != nil {
				t.Fatal(err)
			}
			res := learn(t, testkit.NewBox(a), s.family, opt)
			spent := res.Report.Queries.A + res.Report.Queries.AT
			t.Logf("%s, eps %g: planned %d, spent %d", s.family, eps, plan.Products, spent)
			if 2*spent > 3*plan.Products || 2*plan.Products > 3*spent || plan.Floor > spent || plan.Method != res.Report.Method || *plan.WorstCase < plan.Products || ratio(a, best, res) > 1+eps {
				t.Errorf("%s, eps %g: plan %+v, report %+v", s.family, eps, plan, res.Report)
			}
		}
	}
}
