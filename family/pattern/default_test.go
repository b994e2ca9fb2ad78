package pattern_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

func long(t *testing.T) {
	if testing.Short() {
		t.Skip("many products")
	}
}

// subject is a family and its places.
type subject struct {
	family family.Family
	in     places
}

func subjects(t testing.TB, n int) []subject {
	return []subject{
		{pattern.Diagonal{}, band(0)},
		{pattern.Banded{HalfWidth: 2}, band(2)},
		{pattern.BlockDiagonal{Size: 4}, blocks(4)},
		{grid(20).given(t, n, n), grid(20)},
	}
}

// trial learns a with Eps 0.1 from each seed, and counts the runs that miss.
func trial(t testing.TB, s subject, a dense.Mat, transpose bool, seeds int) (misses int, meanProducts float64) {
	return trialAt(t, 0.1, s, a, transpose, seeds)
}

func trialAt(t testing.TB, eps float64, s subject, a dense.Mat, transpose bool, seeds int) (misses int, meanProducts float64) {
	optimum := testkit.Distance(a, s.in.best(a))
	for seed := range uint64(seeds) {
		box := testkit.NewBox(a)
		box.NoTranspose = !transpose
		res := learn(t, box, s.family, family.Options{Eps: eps, Seed: seed, Check: family.NoCheck})
		if !res.Report.Met || math.Hypot(optimum, distance(res, a.At)) > (1+eps)*optimum {
			misses++
		}
		meanProducts += float64(box.Products()) / float64(seeds)
	}
	return misses, meanProducts
}

func TestHostileRests(t *testing.T) {
	long(t)
	const n = 240
	for _, s := range subjects(t, n)[:2] {
		for _, r := range hostile(n) {
			for _, transpose := range []bool{false, true} {
				misses, products := trial(t, s, s.in.plus(n, n, r.entry), transpose, 20)
				if misses > 1 || products > n/2 {
					t.Errorf("%s, %s, transpose %v: %d misses in 20 runs of %.0f products", s.family, r.name, transpose, misses, products)
				}
			}
		}
	}
}

func TestBudgetOnGallery(t *testing.T) {
	long(t)
	for spelling, queries := range map[string]int{
		"tridiag-inverse,d=4": 15, "tridiag-inverse,d=2.05": 30, "schur": 30, "cauchy": 60, "helix": 100,
	} {
		a := galleryMatrix(t, spelling+",n=1000")
		res := learn(t, testkit.NewBox(a), pattern.Banded{HalfWidth: 2}, family.Options{Queries: queries, Check: family.NoCheck})
		if r := ratio(a, band(2).best(a), res); r > 1.01 || res.Report.Rounds != 1 {
			t.Errorf("%s: ratio %.4f from %d products in %d blocks", spelling, r, queries, res.Report.Rounds)
		}
	}
}

func TestDecayStopsEarly(t *testing.T) {
	a := galleryMatrix(t, "tridiag-inverse,d=4,n=500")
	if misses, products := trialAt(t, 0.01, subjects(t, 1)[1], a, true, 20); misses > 1 || products > 20 {
		t.Errorf("%d misses in 20 runs of %.1f products, where flat noise takes 250", misses, products)
	}
}

func TestOneRoundMayDo(t *testing.T) {
	const n = 1000
	for spelling, most := range map[string][2]float64{"tridiag-inverse,d=4": {6, 10}, "cauchy": {7, 21}} {
		a := galleryMatrix(t, spelling+",n=1000")
		for k, s := range subjects(t, 1)[:2] {
			if misses, products := trial(t, s, a, true, 4); misses > 0 || products > most[k] {
				t.Errorf("%s of %s, order %d: %d misses from %.1f products", s.family, spelling, n, misses, products)
			}
		}
	}
}

// Entries that decay invite an early stop, and something lies beyond them that
// would just break the target if it landed on a place.
func TestHiddenBehindDecay(t *testing.T) {
	long(t)
	const n, seeds = 600, 60
	g := inputs(n, n)
	for k, s := range subjects(t, 1)[:2] {
		size := math.Pow(0.3, float64(2*k+1)) * math.Sqrt(2*n) // of the decaying entries
		for name, hidden := range map[string]func(i, j int) bool{
			"entry":  func(i, j int) bool { return i == 200 && j == 401 },
			"column": func(_, j int) bool { return j == 200 },
		} {
			weight := map[string]float64{"entry": 0.6, "column": 1 / math.Sqrt(n)}[name]
			a := s.in.plus(n, n, func(i, j int) float64 {
				if hidden(i, j) {
					return weight * size
				}
				return math.Pow(0.3, math.Abs(float64(i-j))) * g.At(i, j)
			})
			if misses, _ := trial(t, s, a, true, seeds); misses > seeds/20 {
				t.Errorf("%s, one %s: %d misses in %d runs", s.family, name, misses, seeds)
			}
		}
	}
}

// Once the rounds are wide, all of the noise is in one row, where they may agree by luck.
func TestHeavyRowBehindDecay(t *testing.T) {
	long(t)
	const n, seeds = 480, 40
	g := inputs(n, n)
	a := band(0).plus(n, n, func(i, j int) float64 {
		if i == 160 {
			return 0.23 * math.Copysign(1, g.At(i, j))
		}
		return math.Pow(0.3, math.Abs(float64(i-j))) * g.At(i, j)
	})
	size, misses := band(0).best(a).Norm(), 0
	for seed := range uint64(seeds) {
		res := learn(t, testkit.NewBox(a), pattern.Diagonal{}, family.Options{Accuracy: 0.02, Seed: seed, Check: family.NoCheck})
		if distance(res, a.At) > 0.02*size {
			misses++
		}
	}
	if misses > seeds/20 {
		t.Errorf("%d misses in %d runs", misses, seeds)
	}
}

func TestMemberTakesOneRound(t *testing.T) {
	a := band(10).plus(300, 300, nothing)
	for _, opt := range []family.Options{{}, {Tol: 1e-9}} {
		res := learn(t, testkit.NewBox(a), pattern.Banded{HalfWidth: 10}, opt)
		if d := distance(res, a.At); d > 1e-12 || !res.Report.Met || res.Report.Queries.A > 21+7 {
			t.Errorf("%+v: error %g, report %+v", opt, d, res.Report)
		}
	}
}

func TestSymmetrySavesProducts(t *testing.T) {
	a := band(3).plus(400, 400, noise(0.01))
	a.Symmetrize()
	f, best := pattern.Banded{HalfWidth: 3}, band(3).best(a)
	const seeds = 20
	products := map[bool]int{}
	for _, symmetric := range []bool{false, true} {
		misses := 0
		for seed := range uint64(seeds) {
			res := learn(t, testkit.NewBox(a), f, family.Options{Eps: 0.05, Symmetric: symmetric, Seed: seed})
			if products[symmetric] += res.Report.Queries.A; ratio(a, best, res) > 1.05 {
				misses++
			}
			if res.Model.Traits().Symmetric != symmetric {
				t.Fatalf("declared symmetric %t, but the traits are %+v", symmetric, res.Model.Traits())
			}
		}
		if misses > seeds/20 {
			t.Errorf("symmetric %t: %d misses in %d runs", symmetric, misses, seeds)
		}
	}
	if 3*products[true] > 2*products[false] {
		t.Errorf("%d products with symmetry and %d without", products[true], products[false])
	}
}

// deflated learns a band of a with the default targets from each seed. It returns the mean
// products, and fails unless every run is accurate.
func deflated(t *testing.T, a lowRank, halfWidth int, opt family.Options, seeds int) (meanProducts float64) {
	t.Helper()
	for seed := range uint64(seeds) {
		opt.Seed = seed
		res := learn(t, a.operator(), pattern.Banded{HalfWidth: halfWidth}, opt)
		if e := distance(res, a.at) / a.norm(halfWidth); e > 0.1 || !res.Report.Met {
			t.Errorf("seed %d: relative error %.3f, report %+v", seed, e, res.Report)
		}
		meanProducts += float64(res.Report.Queries.A+res.Report.Queries.AT) / float64(seeds)
	}
	return meanProducts
}

func TestRankFiftyDiagonal(t *testing.T) {
	long(t)
	a := newLowRank(10000, 50, flat, 0)
	for _, opt := range []family.Options{{}, {PSD: true}} {
		if products := deflated(t, a, 0, opt, 4); products > 80 {
			t.Errorf("psd %t: %.1f products", opt.PSD, products)
		}
	}
}

func TestDeflation(t *testing.T) {
	long(t)
	const n = 2000
	lopsided := newLowRank(n, 10, flat, 1)
	lopsided.v, lopsided.transpose = random.New(5, "right factor").Gaussian(n, 10), true
	for _, c := range []struct {
		name      string
		a         lowRank
		halfWidth int
		most      int
	}{
		{"decay plus diagonal", newLowRank(n, 100, power(1.5), 1), 0, 80},
		{"indefinite plus diagonal", newLowRank(n, 100, alternating(power(2)), 1), 0, 60},
		{"rank 20 plus diagonal, banded", newLowRank(n, 20, flat, 3), 2, 60},
		{"decay, banded", newLowRank(n, 100, power(2), 0), 2, 90},
		{"not symmetric", lopsided, 0, 50},
	} {
		if products := deflated(t, c.a, c.halfWidth, family.Options{}, 5); products > float64(c.most) {
			t.Errorf("%s: %.1f products", c.name, products)
		}
	}
}

func TestBudgetDeflates(t *testing.T) {
	a := newLowRank(1000, 10, flat, 1)
	res := learn(t, a.operator(), pattern.Diagonal{}, family.Options{Queries: 16, Check: family.NoCheck})
	if e := distance(res, a.at) / a.norm(0); e > 1e-3 {
		t.Errorf("relative error %g", e)
	}
}

// No method can find these diagonals from few right products.
func TestNoiseIsNotSuccess(t *testing.T) {
	long(t)
	const n = 3000
	lopsided := newLowRank(n, 5, flat, 0)
	lopsided.v = random.New(5, "right factor").Gaussian(n, 5)
	for name, a := range map[string]lowRank{"not symmetric": lopsided, "rank 600, indefinite": newLowRank(n, 600, alternating(flat), 0)} {
		res, err := family.Learn(context.Background(), a.operator(), pattern.Diagonal{}, family.Options{})
		if !errors.Is(err, family.ErrTargetNotMet) || !strings.Contains(err.Error(), "it would take") {
			t.Fatalf("%s: error %v, report %+v", name, err, res.Report)
		}
		if res.Report.Accuracy == nil && strings.Contains(res.Report.Notes[len(res.Report.Notes)-2], "mostly noise") {
			continue // the model was shrunk, and the report claims no accuracy for it
		}
		if e, said := distance(res, a.at)/a.norm(0), *res.Report.Accuracy; said < e/2 {
			t.Errorf("%s: the accuracy is %.2f, but the report says %.2f", name, e, said)
		}
	}
}

func TestAccuracyAndTolerance(t *testing.T) {
	const n = 300
	for _, s := range subjects(t, n) {
		a := s.in.plus(n, n, noise(0.01))
		best := s.in.best(a)
		res := learn(t, testkit.NewBox(a), s.family, family.Options{Accuracy: 0.03})
		if e := distance(res, a.At) / best.Norm(); e > 0.03 || res.Report.Stop != family.StopAccuracy || math.Abs(*res.Report.Accuracy/e-1) > 0.2 {
			t.Errorf("%s: accuracy %.4f, report %+v", s.family, e, res.Report)
		}
		tol := 1.15 * testkit.Distance(a, best) / a.Norm()
		res = learn(t, testkit.NewBox(a), s.family, family.Options{Tol: tol})
		if e := testkit.TrueError(t, a, res.Model) / a.Norm(); e > tol || res.Report.Stop != family.StopTol {
			t.Errorf("%s: error %.4f for tol %.4f, report %+v", s.family, e, tol, res.Report)
		}
	}
}

func TestBlockSetsTheStep(t *testing.T) {
	a := band(0).plus(400, 400, noise(0.1))
	res := learn(t, testkit.NewBox(a), pattern.Diagonal{}, family.Options{Eps: 0.01, Block: 16, Check: family.NoCheck})
	if q := res.Report.Queries.Total; q%16 != 2 || res.Report.Rounds != q/16+1 || ratio(a, band(0).best(a), res) > 1.01 {
		t.Errorf("report %+v", res.Report)
	}
}

func TestScatteredPatterns(t *testing.T) {
	long(t)
	const n = 1000
	for _, count := range []int{3, 25} { // by colouring and by regression
		in := scatter(n, count)
		a := in.plus(n, n, noise(0.01))
		box := testkit.NewBox(a)
		box.NoTranspose = true
		res := learn(t, box, in.given(t, n, n), family.Options{Eps: 0.1})
		if r := ratio(a, in.best(a), res); r > 1.1 || res.Report.Queries.A > 9*(count+2) {
			t.Errorf("%d in a row: ratio %.3f, report %+v", count, r, res.Report)
		}
	}
}

func TestRectangles(t *testing.T) {
	for _, shape := range [][2]int{{40, 900}, {900, 40}, {200, 330}} {
		rows, cols := shape[0], shape[1]
		for _, s := range subjects(t, 1)[:3] {
			for _, transpose := range []bool{false, true} {
				t.Run(fmt.Sprint(shape, s.family, transpose), func(t *testing.T) {
					if misses, products := trial(t, s, s.in.plus(rows, cols, noise(0.1)), transpose, 1); misses > 0 || products > 60 {
						t.Errorf("%d misses from %.0f products", misses, products)
					}
				})
			}
		}
	}
}

func TestSemidefinite(t *testing.T) {
	const n = 60
	a := dense.Gram(random.New(6, "psd").Gaussian(3, n))
	for _, s := range subjects(t, n) {
		res := learn(t, testkit.NewBox(a), s.family, family.Options{PSD: true, Queries: 12})
		b := testkit.Entries(t, res.Model)
		least, shift := dense.SymEigValues(b)[0], res.Report.Shift
		if least < -1e-12 || shift > 0 && least > 0.002*shift {
			t.Errorf("%s: least eigenvalue %g after a shift of %g", s.family, least, shift)
		}
		if _, clipped := s.family.(pattern.BlockDiagonal); (clipped || s.family == pattern.Diagonal{}) != (shift == 0) {
			t.Errorf("%s: shift %g", s.family, shift)
		}
	}
	upper := places(func(i, j int) bool { return j == i || j == i+1 }).given(t, n, n)
	if _, err := family.Learn(context.Background(), testkit.NewBox(a), upper, family.Options{PSD: true}); !errors.Is(err, family.ErrUsage) {
		t.Errorf("a pattern that is not symmetric: %v", err)
	}
}

// A shift alone would leave this band farther from A than zero is.
func TestSemidefiniteBandOfAKernel(t *testing.T) {
	const n = 200
	a := testkit.Fill(n, n, func(i, j int) float64 { return math.Exp(-float64((i-j)*(i-j)) / 800) })
	res := learn(t, testkit.NewBox(a), pattern.Banded{HalfWidth: 10}, family.Options{PSD: true, Method: family.ReadMethod})
	b, best := testkit.Entries(t, res.Model), band(10).best(a)
	change := testkit.Distance(b, best) / math.Sqrt(n)
	if r := ratio(a, best, res); r > 1.12 || dense.SymEigValues(b)[0] < -1e-12 || math.Abs(res.Report.Shift/change-1) > 1e-9 {
		t.Errorf("ratio %.3f after a change of %g, report %+v", r, change, res.Report)
	}
}

// The band of this matrix is singular, so noise alone calls for a shift.
func TestShiftCountsAgainstTheTarget(t *testing.T) {
	const n = 400
	// The rest joins blocks that are not neighbours, within the range of each.
	weak := random.New(10, "weak").Gaussian(n/2, n/2)
	weak.Symmetrize()
	a := testkit.Fill(n, n, func(i, j int) float64 {
		if i/2 == j/2 {
			return 1
		}
		if band(1)(i/2, j/2) {
			return 0
		}
		return 0.01 * weak.At(i/2, j/2)
	})
	best := band(1).best(a)
	for seed := range uint64(5) {
		res := learn(t, testkit.NewBox(a), pattern.Banded{HalfWidth: 1}, family.Options{PSD: true, Eps: 0.1, Seed: seed})
		if r := ratio(a, best, res); r > 1.1 || !res.Report.Met {
			t.Errorf("ratio %.3f, report %+v", r, res.Report)
		}
	}
}
