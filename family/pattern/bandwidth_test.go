package pattern_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/testkit"
)

var anyBand = pattern.Banded{HalfWidth: contract.NoSize}

func narrowest(a dense.Mat, tol float64) int {
	b := 0
	for testkit.Distance(a, band(b).best(a)) > tol*a.Norm() {
		b++
	}
	return b
}

func TestChoosesTheBandwidth(t *testing.T) {
	decay := func(i, j int) float64 { return math.Pow(0.5, math.Abs(float64(i-j))) }
	for _, c := range []struct {
		name string
		a    dense.Mat
		opt  family.Options
	}{
		{"member", band(4).plus(200, 200, nothing), family.Options{Tol: 1e-10}},
		{"noisy member", band(3).plus(200, 200, noise(1e-3)), family.Options{Tol: 0.02}},
		{"with eps", band(3).plus(200, 200, noise(1e-3)), family.Options{Tol: 0.02, Eps: 0.1}},
		{"decay", testkit.Fill(200, 200, decay), family.Options{Tol: 1e-4}},
		{"psd", testkit.Fill(200, 200, decay), family.Options{Tol: 1e-2, PSD: true}},
		{"wide", testkit.Fill(120, 200, decay), family.Options{Tol: 1e-2}},
		{"tall", testkit.Fill(200, 120, decay), family.Options{Tol: 1e-2}},
		{"read", testkit.Fill(60, 60, decay), family.Options{Tol: 1e-3, Method: family.ReadMethod}},
		{"no band", testkit.Fill(40, 40, noise(1)), family.Options{Tol: 0.1}},
	} {
		res := learn(t, testkit.NewBox(c.a), anyBand, c.opt)
		var b int
		if _, err := fmt.Sscanf(res.Report.Family, "banded:%d", &b); err != nil {
			t.Fatal(err)
		}
		want := narrowest(c.a, c.opt.Tol)
		if e := testkit.TrueError(t, c.a, res.Model) / c.a.Norm(); e > c.opt.Tol || !res.Report.Met || b > want+1 {
			t.Errorf("%s: error %g, narrowest %d, report %+v", c.name, e, want, res.Report)
		}
		if c.opt.Eps == 0 && c.opt.Method == "" && res.Report.Queries.A > 4*want+12 {
			t.Errorf("%s: %d products for half-bandwidth %d", c.name, res.Report.Queries.A, want)
		}
	}
}

func TestBandwidthUnderACap(t *testing.T) {
	a := band(6).plus(100, 100, nothing)
	for queries := 1; queries < 24; queries++ {
		box := testkit.NewBox(a)
		res := learn(t, box, anyBand, family.Options{Tol: 1e-3, Queries: queries})
		if res.Report.Met || box.Products() > queries || !testkit.Entries(t, res.Model).Finite() {
			t.Errorf("a cap of %d: report %+v", queries, res.Report)
		}
	}
}
