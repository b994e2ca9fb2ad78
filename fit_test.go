package matprobe_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

func fromGallery(t *testing.T, spelling string) dense.Mat {
	a, err := gallery.Parse(spelling)
	if err != nil {
		t.Fatal(err)
	}
	return testkit.Entries(t, a)
}

// correlated returns inputs of unit variance with the given lag-one correlation.
func correlated(n, count int, lag float64, seed uint64) dense.Mat {
	x := random.New(seed, "inputs").Gaussian(n, count)
	for i := 1; i < n; i++ {
		x.RowRange(i, i+1).Scale(math.Sqrt(1 - lag*lag))
		dense.Axpy(lag, x.Row(i-1), x.Row(i))
	}
	return x
}

func pairsOf(a, x dense.Mat) matprobe.Pairs {
	return matprobe.Pairs{Inputs: x.Dense(), Outputs: dense.Mul(a, x).Dense()}
}

func TestFitIsNotBiasedByCorrelatedInputs(t *testing.T) {
	const n = 300
	for _, spelling := range []string{"tridiag-inverse,n=300,d=4", "tridiag-inverse,n=300,d=2.05", "cauchy,n=300"} {
		a, best := fromGallery(t, spelling), 0.0
		for i := range n {
			best = math.Hypot(best, math.Hypot(dense.Norm2(a.Row(i)[:max(0, i-2)]), dense.Norm2(a.Row(i)[min(n, i+3):])))
		}
		res, err := matprobe.Fit(ctx, pairsOf(a, correlated(n, 80, 0.85, 1)), example(t, "banded:2", n, n), matprobe.Options{})
		if err != nil {
			t.Fatal(err)
		}
		notes := fmt.Sprint(res.Report.Notes)
		if ratio := testkit.TrueError(t, a, res.Model) / best; ratio > 1.1 || res.Report.Queries.Total != 0 ||
			!strings.Contains(notes, "80 of the 300 directions") || !strings.Contains(notes, "smooth") || !strings.Contains(notes, "inputs like these") {
			t.Errorf("%s: ratio %.3f, report %+v", spelling, ratio, res.Report)
		}
	}
}

func TestFitMeasuresItsErrorAtAnyScale(t *testing.T) {
	a, x := fromGallery(t, "cauchy,n=200"), correlated(200, 40, 0, 2)
	x.Scale(1e90)
	for _, c := range []float64{1, 1e-170, 1e170} {
		scaled := a.Clone()
		scaled.Scale(c)
		res, err := matprobe.Fit(ctx, pairsOf(scaled, x), example(t, "banded:2", 200, 200), matprobe.Options{Tol: 1e-3})
		if !errors.Is(err, matprobe.ErrTargetNotMet) {
			t.Fatal(err)
		}
		if e := testkit.TrueError(t, scaled, res.Model); !(math.Abs(res.Report.Error.Estimate/e-1) < 0.15) {
			t.Errorf("scale %g: true error %g, report %+v", c, e, res.Report.Error)
		}
	}
}

func TestBadPairsSayWhatWasExpected(t *testing.T) {
	zeros := func(rows, cols int) *mat.Dense { return mat.NewDense(rows, cols, nil) }
	x := correlated(50, 3, 0, 3).Dense()
	for want, pairs := range map[string]matprobe.Pairs{
		"no pairs":                       {},
		"one pair in each column":        {Inputs: zeros(50, 9), Outputs: zeros(9, 50)},
		"same number of columns":         {Inputs: zeros(50, 9), Outputs: zeros(50, 8)},
		"expected to have 40 and 50 row": {Inputs: zeros(50, 9), Outputs: zeros(40, 9), TInputs: zeros(50, 2), TOutputs: zeros(40, 2)},
		"NaN":                            {Inputs: mat.NewDense(1, 1, []float64{math.NaN()}), Outputs: zeros(1, 1)},
		"too few pairs":                  {Inputs: x, Outputs: x},
	} {
		if _, err := matprobe.Fit(ctx, pairs, example(t, "banded:2", 1, 1), matprobe.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err := matprobe.Fit(ctx, matprobe.Pairs{Inputs: x, Outputs: x}, example(t, "butterfly:2", 1, 1), matprobe.Options{})
	if !errors.Is(err, family.ErrUsage) {
		t.Errorf("a family that cannot be fitted gave %v", err)
	}
}

func TestSmoothInputsDoNotMagnifyNoise(t *testing.T) {
	const n, count, noise = 128, 64, 1e-3
	a, smooth := dense.New(n, n), dense.New(n, n)
	for i := range n {
		for j := range n {
			a.Set(i, j, math.Exp(-math.Abs(float64(i-j))/10))
			smooth.Set(i, j, math.Sin(math.Pi*float64((i+1)*(j+1))/(n+1))/(1+float64(j*j)/25))
		}
	}
	stream := random.New(1, "noisy pairs")
	x, unseen := dense.Mul(smooth, stream.Gaussian(n, count)), dense.Mul(smooth, stream.Gaussian(n, count))
	y, flaws := dense.Mul(a, x), stream.Gaussian(n, count)
	y.AddScaled(noise*y.Norm()/flaws.Norm(), flaws)
	want := dense.Mul(a, unseen)
	for _, spelling := range []string{"hodlr:1", "hss:2"} {
		res, err := matprobe.Fit(ctx, matprobe.Pairs{Inputs: x.Dense(), Outputs: y.Dense()}, example(t, spelling, n, n), matprobe.Options{Symmetric: true})
		if err != nil {
			t.Fatal(err)
		}
		if e := testkit.Distance(dense.Mul(testkit.Entries(t, res.Model), unseen), want) / want.Norm(); !(e < 3*noise) {
			t.Errorf("%s: the relative error on new inputs is %g, for noise of %g", spelling, e, noise)
		}
	}
}
