package sparse

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// turned gives each entry of a real matrix a random phase.
func turned(a dense.Mat, seed uint64) dense.Mat {
	z, rng := dense.Complex.New(a.Rows, a.Cols), random.New(seed, "phases").Rand()
	for i := range a.Rows {
		for j, v := range a.Row(i) {
			z.SetC(i, j, cmplx.Rect(v, 2*math.Pi*rng.Float64()))
		}
	}
	return z
}

func TestComplexMembersAreRecovered(t *testing.T) {
	const n, count = 200, 300
	for k, s := range shapes {
		for name, c := range map[string]struct {
			impose func(dense.Mat)
			opt    family.Options
		}{
			"general":   {func(dense.Mat) {}, family.Options{}},
			"hermitian": {dense.Mat.Symmetrize, family.Options{Hermitian: true}},
			"symmetric": {dense.Mat.SymmetrizePlain, family.Options{Symmetric: true}},
		} {
			a := turned(planted(s, sizes[k%len(sizes)].value, count, n, 1), 1)
			c.impose(a)
			res := testkit.Learn(t, testkit.NewBox(a), Family{Count: 2 * count}, c.opt)
			e, products, traits := testkit.TrueError(t, a, res.Model)/a.Norm(), res.Report.Queries.A+res.Report.Queries.AT, linop.TraitsOf(res.Model)
			if !(e < 1e-12) || products > 60 || traits.Hermitian != c.opt.Hermitian || traits.Symmetric != c.opt.Symmetric {
				t.Errorf("%s, %s: error %g after %d products, with the traits %+v", s.name, name, e, products, traits)
			}
		}
	}
}

func TestComplexRunsMeetEps(t *testing.T) {
	const n, seeds = 120, 4
	runs, misses, products := 0, 0, 0
	for _, f := range []Family{{Count: 2, PerRow: true}, {Count: 150}} {
		for _, size := range sizes {
			for seed := range uint64(seeds) {
				a := turned(planted(shapes[3], size.value, 3*n, n, seed), seed)
				a.AddScaled(0.05*a.Norm()/n*float64(seed), random.New(seed, "noise").GaussianIn(dense.Complex, n, n))
				res := testkit.Learn(t, testkit.NewBox(a), f, family.Options{Seed: seed})
				runs, products = runs+1, products+res.Report.Queries.Total
				if !(testkit.TrueError(t, a, res.Model) <= 1.1*optimum(a.Abs(), f)+1e-12*a.Norm()) {
					misses++
				}
			}
		}
	}
	t.Logf("%d of %d runs missed, with %d products on average", misses, runs, products/runs)
	if misses > 1 || products/runs > n/2 {
		t.Fail()
	}
}

func TestComplexPenaltiesHideNothing(t *testing.T) {
	const n = 150
	a := dense.Complex.New(n, n)
	a.AddToDiagonal(2 + 1i)
	a.Slice(1, n, 0, n-1).AddToDiagonal(-1i)
	a.SetC(7, 7, 1e30i)
	for _, noTranspose := range []bool{false, true} {
		box := testkit.NewBox(a)
		box.NoTranspose = noTranspose
		res := testkit.Learn(t, box, Family{Count: 2, PerRow: true}, family.Options{})
		if got := testkit.Entries(t, res.Model); cmplx.Abs(got.AtC(7, 6)+1i)+cmplx.Abs(got.AtC(7, 7)/1e30i-1) > 1e-10 || res.Report.Queries.Total > n/2 {
			t.Errorf("row 7 has %v and %v after %d products", got.AtC(7, 6), got.AtC(7, 7), res.Report.Queries.Total)
		}
	}
}
