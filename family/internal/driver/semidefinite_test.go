package driver_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/testkit"
)

func TestTheShiftCountsAgainstEps(t *testing.T) {
	const n = 400
	a := dense.Gram(unitMatrix(n))
	a.Scale(1 / a.Norm())
	for _, test := range []struct {
		name  string
		added func(spent float64) float64 // the norm of the shift, where the error is 1
		stop  family.Stop
		fit   int
	}{
		{"none", func(float64) float64 { return 0 }, family.StopEps, 10},
		{"due to noise", func(m float64) float64 { return math.Sqrt(8 / m) }, family.StopEps, 50},
		{"small and lasting", func(float64) float64 { return 0.3 }, family.StopEps, 20},
		{"too large for noise", func(float64) float64 { return 2 }, family.StopUnreachable, 10},
		{"found to last", func(float64) float64 { return 0.7 }, family.StopUnreachable, 20},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := &script{standing: converging, shift: func(spent int) float64 { return test.added(float64(spent)) / math.Sqrt(n) }}
			res, err := family.Learn(context.Background(), testkit.NewBox(a), f, family.Options{PSD: true})
			if res == nil {
				t.Fatal(err)
			}
			r := res.Report
			if r.Stop != test.stop || r.Queries.A != test.fit {
				t.Errorf("stopped for %q after %+v", r.Stop, r.Queries)
			}
			if within := r.Ratio.Estimate <= 1.1; r.Met != within || errors.Is(err, family.ErrTargetNotMet) == within ||
				!within && !strings.Contains(err.Error(), "positive semidefinite") {
				t.Errorf("met = %v at the ratio %v, with the error %v", r.Met, r.Ratio.Estimate, err)
			}
		})
	}
}
