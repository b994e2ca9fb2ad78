package covariance_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/covariance"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

var ctx = context.Background()

func parse(t testing.TB, spelling string) matprobe.Family {
	t.Helper()
	f, err := matprobe.Parse(spelling)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func inverse(m dense.Mat) dense.Mat {
	inv := dense.Eye(m.Rows)
	dense.FactorLU(m).Solve(inv, false)
	return inv
}

// draw returns samples of the given covariance, with a mean far from zero.
func draw(sigma dense.Mat, count int, seed uint64) *mat.Dense {
	r, _ := dense.Cholesky(sigma)
	x := dense.Mul(random.New(seed, "draw").Gaussian(count, sigma.Rows), r).Dense()
	x.Apply(func(_, j int, v float64) float64 { return v + 1000*math.Sqrt(sigma.At(j, j)) }, x)
	return x
}

// lags returns the matrix with 2.5 on its diagonal and v at the given distances from it.
func lags(n int, v float64, distances ...int) dense.Mat {
	m := dense.Eye(n)
	m.Scale(2.5)
	for _, d := range distances {
		for i := range n - d {
			m.Set(i, i+d, v)
			m.Set(i+d, i, v)
		}
	}
	return m
}

func patternOf(t *testing.T, m dense.Mat) matprobe.Family {
	var is, js []int
	for i := range m.Rows {
		for j := range i {
			if m.At(i, j) != 0 {
				is, js = append(is, i), append(js, j)
			}
		}
	}
	lower, err := linop.NewSparse(m.Rows, m.Cols, is, js, make([]float64, len(is)))
	if err != nil {
		t.Fatal(err)
	}
	return pattern.Given{Places: lower, Name: "given"}
}

func requireDefinite(t *testing.T, m matprobe.Model) dense.Mat {
	t.Helper()
	b := testkit.Entries(t, m)
	if _, ok := dense.Cholesky(b); !ok || !m.Traits().Symmetric || testkit.Distance(b, b.T()) > 1e-14*b.Norm() {
		t.Error("the model is not symmetric and positive definite")
	}
	return b
}

func TestRecovery(t *testing.T) {
	loadings := random.New(1, "loadings").Gaussian(120, 4)
	factors := dense.MulT(loadings, loadings)
	for i := range 120 {
		factors.Set(i, i, factors.At(i, i)+1+float64(i%5))
	}
	grid := lags(144, -0.55, 1, 12)
	for _, test := range []struct {
		family    matprobe.Family
		truth     dense.Mat
		precision bool
		count     int
		limit     float64
		chosen    string
	}{
		{parse(t, "banded:1"), lags(400, -1, 1), true, 200, 0.15, "banded:1"},
		{parse(t, "banded"), lags(200, -0.5, 1, 3), true, 300, 0.15, "banded:3"},
		{parse(t, "banded"), lags(200, 0.5, 1, 2), false, 300, 0.15, "banded:2"},
		{patternOf(t, grid), grid, true, 400, 0.12, "pattern:given"},
		{patternOf(t, grid), grid, false, 400, 0.12, "pattern:given"},
		{parse(t, "diagonal+lowrank"), factors, false, 1000, 0.12, "diagonal+lowrank:4"},
		{parse(t, "diagonal+lowrank:4"), inverse(factors), true, 1000, 0.08, "diagonal+lowrank:4"},
		{parse(t, "toeplitz"), lags(60, 1, 1), false, 100, 0.15, "toeplitz"},
	} {
		if testing.Short() && test.family.Info().Unsized {
			continue
		}
		sigma := test.truth
		if test.precision {
			sigma = inverse(sigma)
		}
		res, err := covariance.Estimate(ctx, draw(sigma, test.count, 1), test.family, covariance.Options{Precision: test.precision})
		if err != nil {
			t.Fatal(test.family, err)
		}
		if e := testkit.Distance(requireDefinite(t, res.Model), test.truth) / test.truth.Norm(); e > test.limit || res.Report.Family != test.chosen {
			t.Errorf("%s, precision %v: relative error %.3f, report %+v", test.family, test.precision, e, res.Report)
		}
	}
}

// Spare factors have no gap to converge on, and must not take up all of a variable's variance.
func TestSpareFactorsDoLittleHarm(t *testing.T) {
	const n = 60
	loadings := random.New(1, "loadings").Gaussian(n, 3)
	sigma := dense.MulT(loadings, loadings)
	for i := range n {
		sigma.Set(i, i, sigma.At(i, i)+math.Pow(0.01, float64(i)/n))
	}
	truth := inverse(sigma)
	for _, spelling := range []string{"diagonal+lowrank:4", "diagonal+lowrank:8"} {
		res, err := covariance.Estimate(ctx, draw(sigma, 1000, 1), parse(t, spelling), covariance.Options{Precision: true})
		if err != nil {
			t.Fatal(err)
		}
		if e := testkit.Distance(requireDefinite(t, res.Model), truth) / truth.Norm(); e > 0.2 {
			t.Errorf("%s: relative error %.3g", spelling, e)
		}
	}
}

func TestAFullBandOfManySamplesIsTheirCovariance(t *testing.T) {
	x := draw(lags(7, 1, 1), 3000, 2)
	var want mat.SymDense
	stat.CovarianceMatrix(&want, x, nil)
	res, err := covariance.Estimate(ctx, x, parse(t, "banded:6"), covariance.Options{})
	if err != nil || !mat.EqualApprox(testkit.Entries(t, res.Model).Dense(), &want, 1e-10) {
		t.Errorf("%+v, %v", res, err)
	}
}

// estimate returns the covariance that f gives for the samples.
func estimate(t *testing.T, samples dense.Mat, spelling string, precision bool) (dense.Mat, matprobe.Report) {
	t.Helper()
	res, err := covariance.Estimate(ctx, samples.Dense(), parse(t, spelling), covariance.Options{Precision: precision})
	if err != nil {
		t.Fatal(spelling, err)
	}
	if precision {
		return inverse(requireDefinite(t, res.Model)), res.Report
	}
	return requireDefinite(t, res.Model), res.Report
}

// divergence returns what a sample's log-likelihood loses under b in place of sigma.
func divergence(sigma, b dense.Mat) float64 {
	ratio := dense.Mul(inverse(b), sigma)
	logDet, _ := dense.FactorLU(ratio).LogDet()
	return (dense.Inner(ratio, dense.Eye(b.Rows)) - logDet - float64(b.Rows)) / 2
}

func decaying(n int, rate float64) dense.Mat {
	return testkit.Fill(n, n, func(i, j int) float64 { return math.Pow(rate, math.Abs(float64(i-j))) })
}

func TestTheUnitsDoNotMatter(t *testing.T) {
	const n = 100
	samples := dense.Of(draw(decaying(n, 0.9), 500, 1))
	units, back := make([]float64, n), make([]float64, n)
	for i := range units {
		units[i] = math.Pow(10, float64(i*37%n)/25-2)
		back[i] = 1 / units[i]
	}
	scaled := samples.Clone()
	scaled.ScaleCols(units)
	spellings := []string{"hss:2", "hodlr:2", "banded:3", "diagonal+lowrank:5", "sparse:400", "banded:1+lowrank:3"}
	if testing.Short() {
		spellings = spellings[:1]
	}
	for _, spelling := range spellings {
		want, _ := estimate(t, samples, spelling, false)
		got, _ := estimate(t, scaled, spelling, false)
		got.ScaleRows(back)
		got.ScaleCols(back)
		if e := testkit.Distance(got, want) / want.Norm(); !(e < 1e-6) {
			t.Errorf("%s: the units changed the model by %.3g", spelling, e)
		}
		for i := range n {
			if v := got.At(i, i); v < 0.5 || v > 1.5 {
				t.Errorf("%s: variable %d has a variance of %.3g, for a true 1", spelling, i, v)
			}
		}
	}
}

func TestUnitsFarApartAreKeptOrRefused(t *testing.T) {
	samples := dense.Of(draw(decaying(10, 0.9), 100, 1))
	want, _ := estimate(t, samples, "diagonal+lowrank:3", false)
	for _, unit := range []float64{1e12, 1e30, 1e100} {
		scaled := samples.Clone()
		scaled.ColRange(3, 4).Scale(unit)
		res, err := covariance.Estimate(ctx, scaled.Dense(), parse(t, "diagonal+lowrank:3"), covariance.Options{})
		if err != nil {
			if unit == 1e12 || !strings.Contains(err.Error(), "units") {
				t.Errorf("a unit of %g: %v", unit, err)
			}
			continue
		}
		got := testkit.Entries(t, res.Model)
		got.ColRange(3, 4).Scale(1 / unit)
		got.RowRange(3, 4).Scale(1 / unit)
		if e := testkit.Distance(got, want) / want.Norm(); !(e < 1e-5) {
			t.Errorf("a unit of %g changed the model by %.3g", unit, e)
		}
	}
}

// A family that holds every matrix must do about as well as the best shrinkage of
// the sample correlation, and know how well that is.
func TestFewSamplesAreShrunk(t *testing.T) {
	testkit.SkipIfShort(t)
	const n, count = 24, 30
	loadings := random.New(1, "loadings").Gaussian(n, n)
	loadings.ScaleCols(decaying(n, 0.8).Row(0))
	sigma := dense.MulT(loadings, loadings)
	for seed := range uint64(2) {
		samples, least := draw(sigma, count, seed), math.Inf(1)
		var s mat.SymDense
		stat.CovarianceMatrix(&s, samples, nil)
		for share := 1e-3; share < 1; share *= 1.3 {
			least = min(least, divergence(sigma, testkit.Fill(n, n, func(i, j int) float64 {
				if i == j {
					return s.At(i, i)
				}
				return (1 - share) * s.At(i, j)
			})))
		}
		for _, c := range []struct {
			spelling  string
			precision bool
		}{{"hss", false}, {"hodlr", false}, {"banded", false}, {"banded", true}, {"blockdiag:24", true}, {"diagonal+lowrank", false}} {
			b, report := estimate(t, dense.Of(samples), c.spelling, c.precision)
			logDet, _ := dense.FactorLU(sigma).LogDet()
			truth := -divergence(sigma, b) - (logDet+n*math.Log(2*math.Pi*math.E))/2
			var claimed, margin float64
			for _, note := range report.Notes {
				_, _ = fmt.Sscanf(note, "a held-out sample has a log-likelihood of about %g ± %g", &claimed, &margin)
			}
			if loss := divergence(sigma, b); !(loss < 1.2*least) || !(claimed-margin < truth) || margin == 0 {
				t.Errorf("%+v, seed %d: loss %.3g where the least is %.3g; likelihood %.4g, reported as %.4g ± %.2g", c, seed, loss, least, truth, claimed, margin)
			}
		}
	}
}

// On a grid, the bands between 1 and the length of a row add nothing.
// resampled returns the chosen rows of x.
func resampled(x dense.Mat, rows []int) dense.Mat {
	y := dense.New(len(rows), x.Cols)
	dense.GatherRows(y, x, rows)
	return y
}

func TestCopiesAddNothing(t *testing.T) {
	x := dense.Of(draw(decaying(30, 0.8), 25, 1))
	thrice := dense.VStack(x, resampled(dense.VStack(x, x), random.New(1, "order").Rand().Perm(50)))
	for _, c := range []struct {
		spelling  string
		precision bool
	}{{"banded", false}, {"banded", true}, {"banded:3", true}, {"toeplitz", false}} {
		want, _ := estimate(t, x, c.spelling, c.precision)
		if got, r := estimate(t, thrice, c.spelling, c.precision); !(testkit.Distance(got, want) < 1e-6*want.Norm()) {
			t.Errorf("%+v: copies changed the model by %.3g; %v", c, testkit.Distance(got, want)/want.Norm(), r.Notes)
		}
	}
}

func TestTheLikelihoodOfABootstrapIsNotFlattered(t *testing.T) {
	const n, count = 40, 60
	sigma, flattered := decaying(n, 0.8), 0
	for seed := range uint64(20) {
		rows, rng := make([]int, count), random.New(seed, "bootstrap").Rand()
		for i := range rows {
			rows[i] = rng.IntN(count)
		}
		b, r := estimate(t, resampled(dense.Of(draw(sigma, count, seed)), rows), "banded:12", true)
		var claimed, margin float64
		if _, err := fmt.Sscanf(r.Notes[0], "a held-out sample has a log-likelihood of about %g ± %g", &claimed, &margin); err != nil {
			t.Fatal(r.Notes, err)
		}
		logDet, _ := dense.FactorLU(b).LogDet()
		if truth := -(logDet + dense.Inner(inverse(b), sigma) + n*math.Log(2*math.Pi)) / 2; claimed-margin > truth {
			flattered++
		}
	}
	if flattered > 1 {
		t.Errorf("the likelihood was flattered in %d seeds of 20", flattered)
	}
}

func TestDiscreteSamplesThatRepeatByChanceAreNotCopies(t *testing.T) {
	rng := random.New(1, "coins").Rand()
	x := testkit.Fill(400, 6, func(int, int) float64 { return float64(rng.IntN(2)) })
	if _, r := estimate(t, x, "banded:2", false); strings.Contains(fmt.Sprint(r.Notes), "copies") {
		t.Error(r.Notes)
	}
}

func TestTheSearchPassesAPlateau(t *testing.T) {
	testkit.SkipIfShort(t)
	const side = 12
	_, report := estimate(t, dense.Of(draw(inverse(lags(side*side, -0.55, 1, side)), 300, 1)), "banded", true)
	var width int
	if _, err := fmt.Sscanf(report.Family, "banded:%d", &width); err != nil || width < side || width > 2*side {
		t.Errorf("%s was chosen: %v", report.Family, report.Notes)
	}
}

func TestCollinearAndRareVariables(t *testing.T) {
	samples := dense.Of(draw(decaying(12, 0.5), 60, 1))
	samples.SetCol(5, samples.Col(4))
	for k := range 5 { // each fold holds out all that one variable shows
		samples.SetCol(7+k, dense.Eye(60).Col(12*k))
	}
	for _, spelling := range []string{"banded:1", "banded", "diagonal+lowrank:2"} {
		estimate(t, samples, spelling, false)
		estimate(t, samples, spelling, true)
	}
}

// Strong correlations, few samples and mixed units make the plain estimates indefinite.
func TestModelsAreDefinite(t *testing.T) {
	const n = 64
	sigma := dense.New(n, n)
	for i := range n {
		for j := range n {
			sigma.Set(i, j, math.Pow(0.97, math.Abs(float64(i-j)))*math.Pow(10, float64(i%3+j%3)))
		}
	}
	for _, f := range []matprobe.Family{parse(t, "banded:3"), parse(t, "blockdiag:5"), parse(t, "diagonal+lowrank:6"), patternOf(t, lags(n, 1, 1, 8))} {
		for _, precision := range []bool{false, true} {
			res, err := covariance.Estimate(ctx, draw(sigma, 12, 3), f, covariance.Options{Precision: precision})
			if err != nil {
				t.Fatal(f, err)
			}
			requireDefinite(t, res.Model)
		}
	}
}

func TestBadSamplesNameTheCause(t *testing.T) {
	with := func(change func(x *mat.Dense)) *mat.Dense {
		x := draw(dense.Eye(20), 10, 4)
		change(x)
		return x
	}
	plain := with(func(*mat.Dense) {})
	for _, test := range []struct {
		samples *mat.Dense
		family  matprobe.Family
		want    string
	}{
		{mat.NewDense(1, 20, nil), parse(t, "diagonal"), "one in each row"},
		{with(func(x *mat.Dense) { x.Set(2, 2, math.NaN()) }), parse(t, "diagonal"), "NaN"},
		{with(func(x *mat.Dense) { x.SetCol(3, []float64{.1, .1, .1, .1, .1, .1, .1, .1, .1, .1}) }), parse(t, "diagonal"), "variable 3 (columns count from 0) is constant"},
		{plain, parse(t, "banded:12"), "at least 11 samples"},
		{plain, parse(t, "diagonal+lowrank:9"), "at least 11 samples"},
		{plain, parse(t, "lowrank:2"), "use diagonal+lowrank:2"},
		{plain, parse(t, "hss:2"), "known pattern"},
		{plain, patternOf(t, lags(10, 1, 1)), "20 variables, one in each column"},
	} {
		if _, err := covariance.Estimate(ctx, test.samples, test.family, covariance.Options{Precision: true}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.family, err, test.want)
		}
	}
}

// chain returns samples in which each variable is 0.6 times the last plus noise.
func chain(count, n int) *mat.Dense {
	x := random.New(0, "chain").Gaussian(count, n)
	for k := range count {
		for row, j := x.Row(k), 1; j < n; j++ {
			row[j] += 0.6 * row[j-1]
		}
	}
	return x.Dense()
}

func BenchmarkEstimate(b *testing.B) {
	samples := chain(200, 100_000)
	for _, spelling := range []string{"banded:1", "banded", "diagonal+lowrank:10"} {
		b.Run(spelling, func(b *testing.B) {
			for b.Loop() {
				if _, err := covariance.Estimate(ctx, samples, parse(b, spelling), covariance.Options{Precision: true}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func ExampleEstimate() {
	samples := chain(200, 40) // one sample in each row
	banded, _ := matprobe.Parse("banded")
	res, _ := covariance.Estimate(context.Background(), samples, banded, covariance.Options{Precision: true})
	fmt.Println(res.Report.Family)
	// Output: banded:1
}
