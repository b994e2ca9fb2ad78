package auto_test

import (
	"testing"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family/auto"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

// A wide band is cut from a wider one that was fitted from both sides.
func TestComplexBandsAreFound(t *testing.T) {
	const n, tol = 260, 1e-3
	for spelling, b := range map[string]int{"banded:2": 2, "banded:25": 25} {
		for _, opt := range []matprobe.Options{{}, {Hermitian: true}, {Symmetric: true}} {
			a := random.New(1, "complex").GaussianIn(dense.Complex, n, n)
			a.MulEntries(testkit.Fill(n, n, func(i, j int) float64 { return float64(max(0, min(1, b+1-max(i-j, j-i)))) }))
			if a = testkit.Noisy(a, tol/10, 2); opt.Hermitian {
				a.Symmetrize()
			} else if opt.Symmetric {
				a.SymmetrizePlain()
			}
			opt.Tol = tol
			res := testkit.Learn(t, testkit.NewBox(a), auto.Family{}, opt)
			r := res.Report
			if e := testkit.TrueError(t, a, res.Model) / a.Norm(); !(e <= tol) || r.Family != spelling || r.Queries.Total > 3*n/4 {
				t.Errorf("%s with %+v: relative error %g, report %+v", spelling, opt, e, r)
			}
		}
	}
}
