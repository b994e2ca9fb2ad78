package pattern_test

import (
	"math"
	"runtime"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/testkit"
)

func TestPublishedExcess(t *testing.T) {
	const n, seeds = 200, 20
	for _, c := range []struct {
		subject
		method string
		m      int
		want   float64
	}{
		{subject{pattern.Diagonal{}, band(0)}, "hutchinson", 3, 1.0 / 3},
		{subject{pattern.Diagonal{}, band(0)}, "hutchinson", 25, 1.0 / 25},
		{subject{pattern.Diagonal{}, band(0)}, "gaussian", 12, 1.0 / (12 - 1 - 1)},
		{subject{pattern.BlockDiagonal{Size: 5}, blocks(5)}, "gaussian", 16, 5.0 / (16 - 5 - 1)},
		{subject{pattern.Banded{HalfWidth: 2}, band(2)}, "gaussian", 30, 5.0 / (30 - 5 - 1)},
	} {
		a := c.in.plus(n, n, noise(0.1))
		a.Symmetrize() // but not declared so
		best := c.in.best(a)
		var excess, reported float64
		for seed := range uint64(seeds) {
			res := learn(t, testkit.NewBox(a), c.family, family.Options{Method: c.method, Queries: c.m, Check: family.NoCheck, Seed: seed})
			excess += (math.Pow(ratio(a, best, res), 2) - 1) / seeds
			said := res.Report.Ratio.Estimate
			reported += (said*said - 1) / seeds
		}
		if math.Abs(excess/c.want-1) > 0.07 || math.Abs(reported/c.want-1) > 0.07 {
			t.Errorf("%s by %s from %d: excess %.4f, reported %.4f, want %.4f", c.family, c.method, c.m, excess, reported, c.want)
		}
	}
}

func TestFewestProductsRecoverAMember(t *testing.T) {
	for _, c := range []struct {
		subject
		method string
		m      int
	}{
		{subject{pattern.Diagonal{}, band(0)}, "hutchinson", 1},
		{subject{pattern.Banded{HalfWidth: 3}, band(3)}, "gaussian", 7},
		{subject{pattern.Banded{HalfWidth: 3}, band(3)}, "", 7},
		{subject{grid(10).given(t, 100, 100), grid(10)}, "", 5},
	} {
		a := c.in.plus(100, 100, nothing)
		res := learn(t, testkit.NewBox(a), c.family, family.Options{Method: c.method, Queries: c.m})
		if d := distance(res, a.At); d > 1e-9 {
			t.Errorf("%s by %q from %d: error %g", c.family, c.method, c.m, d)
		}
	}
}

func TestXNysDiagBeatsHutchinsonOnDecay(t *testing.T) {
	a := newLowRank(1000, 40, func(k int) float64 { return math.Pow(0.7, float64(k)) }, 0)
	errors := map[string]float64{}
	for _, method := range []string{"hutchinson", "xnysdiag"} {
		res := learn(t, a.operator(), pattern.Diagonal{}, family.Options{Method: method, Queries: 20, Check: family.NoCheck})
		errors[method] = distance(res, a.at)
	}
	if errors["xnysdiag"] > errors["hutchinson"]/20 {
		t.Errorf("errors %v", errors)
	}
	res := learn(t, a.operator(), pattern.Diagonal{}, family.Options{Method: "xnysdiag", Accuracy: 0.01})
	if e := distance(res, a.at) / a.norm(0); e > 0.01 || !res.Report.Met || res.Report.Queries.A > 40 {
		t.Errorf("accuracy %.4f, report %+v", e, res.Report)
	}
}

func TestHutchinsonMemoryIsConstant(t *testing.T) {
	long(t)
	a := newLowRank(40000, 1, flat, 1).operator()
	allocated := func(queries int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		learn(t, a, pattern.Diagonal{}, family.Options{Method: "hutchinson", Queries: queries})
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(300), allocated(1200); many > few*5/4 {
		t.Errorf("%d bytes for 300 products and %d for 1200", few, many)
	}
}
