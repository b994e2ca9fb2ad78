package driver_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

// A colouring's probes are sparse and orthogonal, so a few pairs of them can miss these faults.
func TestFalseSymmetryIsSeenPastSparseProbes(t *testing.T) {
	const n = 100
	for name, test := range map[string]struct {
		field dense.Field
		opt   family.Options
		spoil func(a dense.Mat)
	}{
		"absorbing end": {dense.Complex, family.Options{Hermitian: true}, func(a dense.Mat) { a.SetC(0, 0, 2+2i) }},
		"damping":       {dense.Complex, family.Options{Hermitian: true, Queries: 12}, func(a dense.Mat) { a.AddToDiagonal(1i) }},
		"damping, psd":  {dense.Complex, family.Options{PSD: true, Queries: 8}, func(a dense.Mat) { a.AddToDiagonal(1i) }},
		"one way":       {dense.Complex, family.Options{Symmetric: true}, func(a dense.Mat) { a.SetC(7, 8, 1i) }},
		"real":          {dense.Real, family.Options{Symmetric: true}, func(a dense.Mat) { a.SetC(7, 8, 1) }},
		"real, budget":  {dense.Real, family.Options{Symmetric: true, Queries: 12}, func(a dense.Mat) { a.SetC(7, 8, 1) }},
	} {
		sound := test.field.Promote(random.New(0, "tail").Gaussian(n, n))
		sound.Scale(1e-4)
		sound.Symmetrize()
		sound.AddToDiagonal(2.5)
		for i := 1; i < n; i++ {
			sound.SetC(i, i-1, -1)
			sound.SetC(i-1, i, -1)
		}
		spoilt := sound.Clone()
		test.spoil(spoilt)
		for test.opt.Seed = range uint64(8) {
			f := pattern.Banded{HalfWidth: 1}
			if res, err := family.Learn(t.Context(), testkit.NewBox(sound), f, test.opt); res == nil || res.Report.Asymmetry > 0 {
				t.Errorf("%s, seed %d: a true claim gave %v", name, test.opt.Seed, err)
			}
			_, err := family.Learn(t.Context(), testkit.NewBox(spoilt), f, test.opt)
			if !errors.Is(err, oracle.ErrNotSymmetric) || strings.Contains(err.Error(), "--noise") {
				t.Errorf("%s, seed %d: got %v", name, test.opt.Seed, err)
			}
		}
	}
}
