package pattern_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

// fit fits f to the products of a with the inputs x, and of aᵀ with y.
func fit(f family.Family, p contract.Problem, a, x, y dense.Mat) (*family.Result, error) {
	p.Rows, p.Cols, p.Memory = a.Rows, a.Cols, 1<<30
	l, err := contract.Prepare(context.Background(), f, p)
	if err != nil {
		return nil, err
	}
	pairs := contract.Pairs{X: x, Y: y}
	if !x.Empty() {
		pairs.AX = dense.Mul(a, x)
	}
	if !y.Empty() {
		pairs.ATY = dense.TMul(a, y)
	}
	fitted, err := l.(contract.Fitter).Fit(context.Background(), pairs)
	return &family.Result{Model: fitted.Model, Report: family.Report{Family: fitted.Family}}, err
}

func inputs(n, m int) dense.Mat { return random.New(uint64(m), "inputs").Gaussian(n, m) }

// correlated returns inputs whose neighbouring entries have the given correlation.
func correlated(n, m int, rho float64) dense.Mat {
	x := inputs(n, m)
	for i := 1; i < n; i++ {
		x.RowRange(i, i+1).Scale(math.Sqrt(1 - rho*rho))
		dense.Axpy(rho, x.Row(i-1), x.Row(i))
	}
	return x
}

func decades(n int, span float64) []float64 {
	rng, scales := random.New(8, "scales").Rand(), make([]float64, n)
	for i := range scales {
		scales[i] = math.Pow(10, span*(2*rng.Float64()-1))
	}
	return scales
}

func TestFitRecoversAMember(t *testing.T) {
	const n = 120
	var none dense.Mat
	byVariable, byPair := inputs(n, 8), inputs(n, 8)
	byVariable.ScaleRows(decades(n, 3))
	byPair.ScaleCols(decades(8, 100))
	banded, arrow := subject{pattern.Banded{HalfWidth: 2}, band(2)}, subject{places(arrowhead).given(t, n, n), arrowhead}
	for name, c := range map[string]struct {
		subject
		x, y      dense.Mat
		symmetric bool
	}{
		"as few as possible":  {banded, inputs(n, 5), none, false},
		"left pairs only":     {banded, none, inputs(n, 5), false},
		"nearly collinear":    {banded, correlated(n, 8, 1-1e-10), none, false},
		"scaled variables":    {banded, byVariable, none, false},
		"scaled pairs":        {banded, byPair, none, false},
		"arrowhead":           {arrow, inputs(n, 3), inputs(n, 4), false},
		"symmetric arrowhead": {arrow, inputs(n, 3), none, true},
	} {
		a := c.in.plus(n, n, nothing)
		if c.symmetric {
			a.Symmetrize()
		}
		res, err := fit(c.family, contract.Problem{Symmetric: c.symmetric}, a, c.x, c.y)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if e := distance(res, a.At) / a.Norm(); !(e < 1e-8) || res.Model.Traits().Symmetric != c.symmetric {
			t.Errorf("%s: relative error %g, traits %+v", name, e, res.Model.Traits())
		}
	}
}

func TestFitUsesBothSides(t *testing.T) {
	const n, m = 300, 20
	a := band(2).plus(n, n, noise(0.01))
	excess := func(y dense.Mat) float64 {
		res, err := fit(pattern.Banded{HalfWidth: 2}, contract.Problem{}, a, inputs(n, m), y)
		if err != nil {
			t.Fatal(err)
		}
		return math.Pow(ratio(a, band(2).best(a), res), 2) - 1
	}
	if one, both := excess(dense.Mat{}), excess(inputs(n, m+1)); math.Abs(one/(5.0/(m-6))-1) > 0.2 || both > 0.6*one {
		t.Errorf("excess %.3f from right pairs, and %.3f with as many left ones", one, both)
	}
}

// Regression on the band alone would leave a ratio of 1.045, or far more with
// correlated inputs.
func TestFitRemovesDecayingEntries(t *testing.T) {
	const n, m = 400, 60
	for _, name := range []string{"helix", "cauchy", "tridiag-inverse,d=2.05"} {
		a := galleryMatrix(t, name+",n=400")
		for rho, limit := range map[float64]float64{0: 1.01, 0.8: 1.07} {
			res, err := fit(pattern.Banded{HalfWidth: 2}, contract.Problem{}, a, correlated(n, m, rho), dense.Mat{})
			if err != nil {
				t.Fatal(err)
			}
			if r := ratio(a, band(2).best(a), res); r > limit {
				t.Errorf("%s, correlation %g: ratio %.4f", name, rho, r)
			}
		}
	}
}

// The sums over distant stretches must be few enough for the pairs.
func TestFitRemovesATailFromFewPairs(t *testing.T) {
	const n, m = 400, 24
	a := galleryMatrix(t, "cauchy,n=400")
	for rho, limit := range map[float64]float64{0: 1.04, 0.9: 1.6} {
		res, err := fit(pattern.Banded{HalfWidth: 2}, contract.Problem{}, a, correlated(n, m, rho), dense.Mat{})
		if err != nil {
			t.Fatal(err)
		}
		if r := ratio(a, band(2).best(a), res); r > limit {
			t.Errorf("correlation %g: ratio %.4f", rho, r)
		}
	}
}

// The widening is chosen on the rows that hold the noise. A longer row that has
// none must not be left with more unknowns than pairs.
func TestFitDoesNotWidenALongRowTooFar(t *testing.T) {
	const n, long = 300, 150
	in := places(func(i, j int) bool { return band(1)(i, j) || i == long && j%25 == 0 })
	a := in.plus(n, n, func(i, j int) float64 {
		if i == long {
			return 0
		}
		return math.Pow(0.5, math.Abs(float64(i-j)))
	})
	res, err := fit(in.given(t, n, n), contract.Problem{}, a, inputs(n, 24), dense.Mat{})
	if err != nil {
		t.Fatal(err)
	}
	if r := ratio(a, in.best(a), res); r > 1.005 {
		t.Errorf("ratio %.4f", r)
	}
}

// Plain least squares would magnify the rest of A a millionfold here.
func TestFitShrinksWhatIsNotExcited(t *testing.T) {
	const n = 200
	a := band(1).plus(n, n, noise(0.002))
	x := inputs(n, 20)
	for i := 0; i < n; i += 10 {
		x.RowRange(i, i+1).Scale(1e-6)
	}
	x.RowRange(5, 6).Zero()
	res, err := fit(pattern.Banded{HalfWidth: 1}, contract.Problem{}, a, x, dense.Mat{})
	if err != nil {
		t.Fatal(err)
	}
	if e := testkit.TrueError(t, a, res.Model) / a.Norm(); !(e < 0.4) {
		t.Errorf("relative error %g, where a tenth of the columns cannot be seen", e)
	}
}

func TestFitSaysHowManyPairs(t *testing.T) {
	a := band(3).plus(50, 50, nothing)
	for _, y := range []dense.Mat{{}, inputs(50, 2)} {
		_, err := fit(pattern.Banded{HalfWidth: 3}, contract.Problem{}, a, inputs(50, 3), y)
		if !errors.Is(err, family.ErrTooFewPairs) || !strings.Contains(err.Error(), "needs 7") {
			t.Errorf("error %v", err)
		}
	}
}

func TestFitChoosesTheBandwidth(t *testing.T) {
	a := band(3).plus(100, 100, noise(1e-4))
	res, err := fit(anyBand, contract.Problem{Tol: 0.01}, a, inputs(100, 20), dense.Mat{})
	if err != nil || res.Report.Family != "banded:3" {
		t.Errorf("family %s, error %v", res.Report.Family, err)
	}
}
