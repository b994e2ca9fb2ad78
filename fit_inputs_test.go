package matprobe_test

import (
	"errors"
	"math"
	"testing"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

// byDistance returns the matrix whose entries are a function of |i − j|.
func byDistance(n int, f func(d float64) float64) dense.Mat {
	return testkit.Fill(n, n, func(i, j int) float64 { return f(math.Abs(float64(i - j))) })
}

func decaying(n int, rate float64) dense.Mat {
	return byDistance(n, func(d float64) float64 { return math.Pow(rate, d) })
}

// greens returns a multiple of the inverse of tridiag(−1, 2, −1).
func greens(n int) dense.Mat {
	return testkit.Fill(n, n, func(i, j int) float64 { return float64((min(i, j) + 1) * (n - max(i, j))) })
}

func white(n, count int, seed uint64) dense.Mat { return random.New(seed, "inputs").Gaussian(n, count) }

// blurred returns white inputs on [0, 1], blurred by exp(−d²/0.005).
func blurred(n, count int, seed uint64) dense.Mat {
	blur := byDistance(n, func(d float64) float64 { return math.Exp(-d * d / float64((n-1)*(n-1)) / 0.005) })
	return dense.Mul(blur, white(n, count, seed))
}

func noisyPairs(a, x dense.Mat, noise float64, seed uint64) matprobe.Pairs {
	return matprobe.Pairs{Inputs: x.Dense(), Outputs: testkit.Noisy(dense.Mul(a, x), noise, seed).Dense()}
}

// fitted returns the entries of a fit, whether or not it met its tolerance.
func fitted(t *testing.T, spelling string, pairs matprobe.Pairs, opt matprobe.Options) (dense.Mat, matprobe.Report) {
	t.Helper()
	f, err := matprobe.Parse(spelling)
	if err != nil {
		t.Fatal(err)
	}
	res, err := matprobe.Fit(ctx, pairs, f, opt)
	if err != nil && !errors.Is(err, matprobe.ErrTargetNotMet) {
		t.Fatal(spelling, err)
	}
	return testkit.Entries(t, res.Model), res.Report
}

func relative(b, a dense.Mat) float64 { return testkit.Distance(a, b) / a.Norm() }

// seeds returns how many seeds to try.
func seeds(many uint64) uint64 {
	if testing.Short() {
		return 1
	}
	return many
}

func TestFitFromSmoothInputsIsAsGoodAsRidgeRegression(t *testing.T) {
	testkit.SkipIfShort(t)
	const n, count, noise = 300, 60, 1e-3
	a := testkit.Fill(n, n, func(i, j int) float64 { return float64(min(i, j))/(n-1) + 0.01 })
	pairs := noisyPairs(a, blurred(n, count, 1), noise, 1)
	x, y := dense.Of(pairs.Inputs), dense.Of(pairs.Outputs)
	best := math.Inf(1)
	for ridge := 1e-8; ridge < 1; ridge *= 10 {
		gram := dense.Gram(x)
		gram.AddScaled(ridge*x.SumSquares()/count, dense.Eye(count))
		best = min(best, relative(dense.Mul(y, dense.LeastSquares(gram, x.T())), a))
	}
	for _, spelling := range []string{"hss:2", "hodlr:2"} {
		if b, _ := fitted(t, spelling, pairs, matprobe.Options{Symmetric: true}); !(relative(b, a) < 1.5*best) {
			t.Errorf("%s: error %.3g, where the best ridge gives %.3g", spelling, relative(b, a), best)
		}
	}
}

func TestFitIsNoFartherThanZero(t *testing.T) {
	const n = 100
	scaled := white(n, 30, 1)
	scaled.ScaleRows(testkit.Fill(n, 1, func(i, _ int) float64 { return math.Pow(10, float64(i*7%5-2)) }).Data)
	inputs := map[string]dense.Mat{
		"smooth": blurred(n, 40, 1), "correlated": correlated(n, 20, 0.99, 1), "scaled": scaled, "few": white(n, 9, 1),
		"repeated": dense.HStack(white(n, 10, 1), white(n, 10, 1), white(n, 10, 1)),
	}
	spellings := []string{"diagonal", "banded:2", "blockdiag:4", "toeplitz", "circulant", "lowrank:5", "banded:1+lowrank:3", "hss:2", "hodlr:2"}
	for name, a := range map[string]dense.Mat{"decaying": decaying(n, 0.5), "Green's": greens(n)} {
		for kind, x := range inputs {
			for _, spelling := range spellings {
				if testing.Short() && (kind != "few" || name != "decaying") {
					continue
				}
				pairs := noisyPairs(a, x, 0.01, 1)
				b, _ := fitted(t, spelling, pairs, matprobe.Options{Symmetric: true})
				if e, seen := relative(b, a), relative(dense.Mul(b, x), dense.Of(pairs.Outputs)); !(e < 1.02 && seen <= 1) {
					t.Errorf("%s of the %s matrix from %s inputs: error %.3g, and %.3g on the pairs", spelling, name, kind, e, seen)
				}
			}
		}
	}
}

// A narrow band can explain smooth pairs well by entries that are far from those of A.
func TestABandThatIsTooNarrowDoesNotSwell(t *testing.T) {
	testkit.SkipIfShort(t)
	const n = 300
	x := blurred(n, 60, 1)
	for _, rate := range []float64{0.5, 0.3, 0.8} {
		for _, noise := range []float64{0, 1e-3, 1e-2} {
			for _, spelling := range []string{"diagonal", "banded:1", "banded:2"} {
				a := decaying(n, rate)
				if b, _ := fitted(t, spelling, noisyPairs(a, x, noise, 1), matprobe.Options{Tol: 0.01}); !(relative(b, a) < 1) {
					t.Errorf("%s at rate %g, noise %g: error %.3g", spelling, rate, noise, relative(b, a))
				}
			}
		}
	}
}

func TestFitBelievesAFamilyThatHoldsTheMatrix(t *testing.T) {
	testkit.SkipIfShort(t)
	const n, noise = 200, 1e-3
	stencil := func(entries ...float64) dense.Mat {
		return byDistance(n, func(d float64) float64 { return append(entries, 0)[min(int(d), len(entries))] })
	}
	x, unseen := blurred(n, 60, 1), blurred(n, 60, 2)
	for _, c := range []struct {
		a    dense.Mat
		most float64
	}{{stencil(2, -1), 0.01}, {stencil(3, -1), 0.05}, {stencil(1), 0.001}, {stencil(1, 0.5, 0.25), 0.35}} {
		for _, symmetric := range []bool{false, true} {
			b, _ := fitted(t, "banded:2", noisyPairs(c.a, x, noise, 1), matprobe.Options{Symmetric: symmetric})
			if e, next := relative(b, c.a), relative(dense.Mul(b, unseen), dense.Mul(c.a, unseen)); !(next < noise && e < 1 && (e < c.most || !symmetric)) {
				t.Errorf("%v, symmetric %v: error %.3g, and %.3g on new inputs", c.a.Row(0)[:3], symmetric, e, next)
			}
		}
	}
}

func TestFitIsNoWorseThanAContainedFamily(t *testing.T) {
	const n = 128
	a, unseen := greens(n), blurred(n, 100, 99)
	for seed := range seeds(3) {
		for _, symmetric := range []bool{false, true} {
			pairs, opt := noisyPairs(a, blurred(n, 40, seed), 0.01, seed), matprobe.Options{Symmetric: symmetric, Seed: seed}
			errorOf := func(spelling string) float64 {
				b, _ := fitted(t, spelling, pairs, opt)
				return relative(dense.Mul(b, unseen), dense.Mul(a, unseen))
			}
			inner := errorOf("lowrank:5")
			for _, spelling := range []string{"diagonal+lowrank:5", "banded:1+lowrank:5"} {
				if e := errorOf(spelling); !(e < 1.1*inner) {
					t.Errorf("%s, seed %d, symmetric %v: error %.3g, where lowrank:5 has %.3g", spelling, seed, symmetric, e, inner)
				}
			}
		}
	}
}

func TestFitOfHODLRIsNoWorseThanOfHSS(t *testing.T) {
	a := decaying(200, 0.9)
	for seed := range seeds(3) {
		pairs, opt := noisyPairs(a, white(200, 15, seed), 0.01, seed), matprobe.Options{Symmetric: true, Seed: seed}
		outer, _ := fitted(t, "hodlr:2", pairs, opt)
		inner, _ := fitted(t, "hss:2", pairs, opt)
		if !(relative(outer, a) < 1.3*relative(inner, a)) {
			t.Errorf("seed %d: error %.3g, where hss has %.3g", seed, relative(outer, a), relative(inner, a))
		}
	}
}

func TestRepeatsAreHeldOutTogether(t *testing.T) {
	const n, noise = 128, 0.01
	a := greens(n)
	for name, source := range map[string]func(n, count int, seed uint64) dense.Mat{"smooth": blurred, "white": white} {
		unseen := source(n, 400, 99)
		answers := testkit.Noisy(dense.Mul(a, unseen), noise, 99)
		above := 0
		for seed := range seeds(20) {
			x := source(n, 20, seed)
			twice := testkit.Noisy(x, 1e-4, seed) // a repeat need not be exact, nor of one size
			twice.Scale(-2)
			b, r := fitted(t, "lowrank:10", noisyPairs(a, dense.HStack(x, x, twice), noise, seed), matprobe.Options{Seed: seed})
			if e := testkit.Distance(dense.Mul(b, unseen), answers) * math.Sqrt(n) / unseen.Norm(); !(e <= r.Error.High) {
				above++
			}
		}
		if above > 2 {
			t.Errorf("%s inputs: the error was above its interval in %d seeds of 20", name, above)
		}
	}
}

// With no pair to spare, any pairs are interpolated by some member.
func TestFitFromExactlyEnoughPairs(t *testing.T) {
	const n, k = 100, 5
	u, _ := dense.QR(white(n, n, 100))
	v, _ := dense.QR(white(n, n, 101))
	a := dense.MulT(testkit.Fill(n, n, func(i, j int) float64 { return u.At(i, j) / float64(j+1) }), v)
	member := dense.MulT(u.ColRange(0, k), v.ColRange(0, k))
	for seed := range seeds(20) {
		fit := func(a dense.Mat, count int) float64 {
			x, y := white(n, count, seed), white(n, count, seed+50)
			pairs := pairsOf(a, x)
			pairs.TInputs, pairs.TOutputs = y.Dense(), dense.TMul(a, y).Dense()
			b, _ := fitted(t, "lowrank:5", pairs, matprobe.Options{Seed: seed})
			return relative(b, a)
		}
		if e, exact := fit(a, k), fit(member, k+1); !(e < 1 && exact < 1e-9) {
			t.Errorf("seed %d: error %.3g, and %.3g for a member with a pair to spare", seed, e, exact)
		}
		for _, spelling := range []string{"banded:2", "blockdiag:5"} {
			if b, _ := fitted(t, spelling, pairsOf(decaying(n, 0.7), white(n, 5, seed)), matprobe.Options{}); !(relative(b, decaying(n, 0.7)) < 1) {
				t.Errorf("%s, seed %d: error %.3g", spelling, seed, relative(b, decaying(n, 0.7)))
			}
		}
	}
}

// windowed scales the coordinates of x by a function on [0, 1].
func windowed(x dense.Mat, window func(t float64) float64) dense.Mat {
	x.ScaleRows(testkit.Fill(x.Rows, 1, func(i, _ int) float64 { return window(float64(i) / float64(x.Rows-1)) }).Data)
	return x
}

func TestFaintCoordinatesDoNotBlowUp(t *testing.T) {
	const n, count = 64, 20
	bell := func(t, centre, width float64) float64 {
		return math.Exp(-(t - centre) * (t - centre) / (width * width))
	}
	modes := func(pi float64) dense.Mat {
		return testkit.Fill(n, count, func(i, j int) float64 { return math.Sin(pi * float64(j+1) * float64(i) / (n - 1)) })
	}
	inputs := map[string]dense.Mat{
		"sine modes": modes(math.Pi), "single-precision modes": modes(float64(float32(math.Pi))),
		"bumps":           testkit.Fill(n, count, func(i, j int) float64 { return bell(float64(i)/n, 0.3+0.02*float64(j), 0.04) }),
		"windowed noise":  windowed(white(n, count, 1), func(t float64) float64 { return math.Pow(math.Sin(math.Pi*t), 2) }),
		"windowed smooth": windowed(blurred(n, count, 1), func(t float64) float64 { return bell(t, 0.5, 0.1) }),
		"one faint":       windowed(white(n, count, 1), func(t float64) float64 { return min(1, 1e-9+n*t) }),
	}
	stencil := byDistance(n, func(d float64) float64 { return []float64{2, -1, 0}[min(int(d), 2)] })
	for kind, x := range inputs {
		for _, spelling := range []string{"diagonal", "banded:2", "circulant", "banded:1+lowrank:3", "hss:2"} {
			for k, a := range []dense.Mat{decaying(n, 0.5), stencil} {
				for _, noise := range []float64{0, 1e-3} {
					if testing.Short() && spelling != "banded:2" {
						continue
					}
					opt := matprobe.Options{Symmetric: k == 1 || spelling == "hss:2"}
					if b, _ := fitted(t, spelling, noisyPairs(a, x, noise, 1), opt); !(relative(b, a) < 1.02) {
						t.Errorf("%s of matrix %d from %s, noise %g: error %.3g", spelling, k, kind, noise, relative(b, a))
					}
				}
			}
		}
	}
}

func TestAVariableInSmallUnitsKeepsItsColumn(t *testing.T) {
	const n = 60
	for seed := range seeds(5) {
		a, x := byDistance(n, func(d float64) float64 { return max(0, 2-d) }), white(n, 20, seed)
		a.ColRange(7, 8).Scale(1e6)
		x.RowRange(7, 8).Scale(1e-6)
		x.RowRange(30, 31).Scale(1e-15)
		if b, _ := fitted(t, "banded:1+lowrank:1", noisyPairs(a, x, 1e-3, seed), matprobe.Options{}); !(relative(b, a) < 0.01) {
			t.Errorf("seed %d: error %.3g", seed, relative(b, a))
		}
	}
}

func TestUnitVectorsDetermineTheMatrix(t *testing.T) {
	const n = 80
	a := testkit.Fill(n, n, func(i, j int) float64 { return max(0, 2-math.Abs(float64(i-j))) * (2 + math.Sin(float64(i*j))) })
	for _, x := range []dense.Mat{dense.Eye(n), dense.HStack(dense.Eye(n), dense.Eye(n))} {
		for _, spelling := range []string{"auto", "banded:1"} {
			if b, r := fitted(t, spelling, pairsOf(a, x), matprobe.Options{}); !(relative(b, a) < 1e-10 && r.Error.Relative < 1e-10) {
				t.Errorf("%s gave %s, with error %.3g, reported as %.3g", spelling, r.Family, relative(b, a), r.Error.Relative)
			}
		}
	}
}

func TestInputsThatAreWhiteAboutTheirMeanGiveResiduals(t *testing.T) {
	const n = 100
	a := decaying(n, 0.3)
	for seed := range seeds(5) {
		rng := random.New(seed, "uniform").Rand()
		x := testkit.Fill(n, 60, func(int, int) float64 { return rng.Float64() })
		res, err := matprobe.Fit(ctx, pairsOf(a, x), example(t, "banded:2", n, n), matprobe.Options{Seed: seed})
		if err != nil || res.Residuals == nil {
			t.Fatalf("seed %d: no residuals, and the error %v", seed, err)
		}
		if ratio := res.Residuals.Scale / math.Sqrt(float64(res.Residuals.Count)) / testkit.TrueError(t, a, res.Model); !(0.8 < ratio && ratio < 1.3) {
			t.Errorf("seed %d: the residuals are %.3g times the error", seed, ratio)
		}
	}
}

func TestSmoothErrorsInTheOutputsAreNotMagnified(t *testing.T) {
	const n, count = 100, 80
	a, _ := dense.QR(white(n, 3, 7))
	a = dense.MulT(a, a)
	for seed := range seeds(3) {
		x := blurred(n, count, seed)
		y, errs := dense.Mul(a, x), dense.Mul(blurred(n, 10, seed+10), white(10, count, seed+20))
		y.AddScaled(1e-6*y.Norm()/errs.Norm(), errs)
		for _, spelling := range []string{"lowrank:5", "banded:3"} {
			if b, _ := fitted(t, spelling, matprobe.Pairs{Inputs: x.Dense(), Outputs: y.Dense()}, matprobe.Options{}); !(relative(b, a) < 1.02) {
				t.Errorf("%s, seed %d: error %.3g", spelling, seed, relative(b, a))
			}
		}
	}
}

// Few held-out pairs measure a residual of rank one only roughly.
func TestAFitMeetsTolOnlyWithAMargin(t *testing.T) {
	const n = 60
	a, best := dense.Eye(n), 1.0
	a.Set(0, n-1, best)
	missed := 0
	for seed := range seeds(40) {
		opt := matprobe.Options{Tol: 0.9 * best / a.Norm(), Seed: seed}
		if _, r := fitted(t, "diagonal", pairsOf(a, white(n, 40, seed)), opt); r.Met {
			missed++
		}
		if opt.Tol *= 5; seed < 5 {
			if _, r := fitted(t, "diagonal", pairsOf(a, white(n, 40, seed)), opt); !r.Met {
				t.Errorf("seed %d: a loose tol was not met: %+v", seed, r.Error)
			}
		}
	}
	if missed > 1 {
		t.Errorf("a tol that no member meets was reported as met in %d seeds of 40", missed)
	}
}
