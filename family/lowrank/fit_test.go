package lowrank

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

func fit(p contract.Problem, k int, pairs contract.Pairs) (contract.Fitted, error) {
	l, err := Family{k}.Prepare(context.Background(), p)
	if err != nil {
		return contract.Fitted{}, err
	}
	return l.(contract.Fitter).Fit(context.Background(), pairs)
}

// correlated returns inputs whose neighbouring entries have the given correlation.
func correlated(rows, cols int, correlation float64, seed uint64) dense.Mat {
	x := random.New(seed, "inputs").Gaussian(rows, cols)
	for i := 1; i < rows; i++ {
		x.RowRange(i, i+1).Scale(math.Sqrt(1 - correlation*correlation))
		dense.Axpy(correlation, x.Row(i-1), x.Row(i))
	}
	return x
}

func TestFit(t *testing.T) {
	const n, k = 90, 4
	member, decaying := []float64{4, 3, 2, 1}, spectrumOf(n, geometric(0.7))
	for _, c := range []struct {
		name           string
		values         []float64
		problem        contract.Problem
		right, left    int
		correlation    float64
		noise          float64
		ratio, allowed float64 // the error may be ratio·least + allowed·‖A‖
	}{
		{"member, both sides", member, contract.Problem{}, k, k, 0, 0, 0, 1e-10},
		{"member, more on the right", member, contract.Problem{}, 12, 5, 0.9, 0, 0, 1e-10},
		{"member, symmetric", member, contract.Problem{Symmetric: true}, k, 0, 0, 0, 0, 1e-10},
		{"member, PSD", member, contract.Problem{Symmetric: true, PSD: true}, 9, 0, 0.5, 0, 0, 1e-10},
		{"member, right only", member, contract.Problem{}, n, 0, 0.9, 0, 0, 1e-10},
		{"member, left only", member, contract.Problem{}, 0, n, 0, 0, 0, 1e-10},
		{"both sides", decaying, contract.Problem{}, 20, 20, 0, 0, 1.05, 0},
		{"symmetric", decaying, contract.Problem{Symmetric: true}, 10, 10, 0.5, 0, 1.05, 0},
		{"PSD and noise", decaying, contract.Problem{Symmetric: true, PSD: true}, 30, 0, 0, 0.01, 1.1, 0},
		{"as many pairs as columns", decaying, contract.Problem{}, n, 0, 0, 0, 1 + 1e-9, 0},
		{"correlated", decaying, contract.Problem{}, 2 * n, 0, 0.95, 0, 1 + 1e-9, 0},
		{"correlated and noisy", decaying, contract.Problem{}, 4 * n, 0, 0.9, 0.05, 1.05, 0},
		{"both sides, correlated and noisy", decaying, contract.Problem{}, 40, 40, 0.8, 0.02, 1.1, 0},
	} {
		for seed := range uint64(3) {
			a := withSpectrum(n, n, c.values, c.problem.Symmetric)
			var pairs contract.Pairs
			if c.right > 0 {
				pairs.X = correlated(n, c.right, c.correlation, seed)
				pairs.AX = testkit.Noisy(dense.Mul(a, pairs.X), c.noise, seed)
			}
			if c.left > 0 {
				pairs.Y = correlated(n, c.left, c.correlation, seed+9)
				pairs.ATY = testkit.Noisy(dense.TMul(a, pairs.Y), c.noise, seed+9)
			}
			c.problem.Rows, c.problem.Cols = n, n
			fitted, err := fit(c.problem, k, pairs)
			if err != nil {
				t.Fatal(err)
			}
			least := dense.Norm2(c.values[k:])
			if e := testkit.TrueError(t, a, fitted.Model); !(e <= c.ratio*least+c.allowed*a.Norm()) {
				t.Errorf("%s, seed %d: error %g where the least is %g", c.name, seed, e, least)
			}
		}
	}
}

// Smooth inputs barely excite most directions, and a plain regression would
// magnify the noise along those without bound.
func TestFitFromNearlyDependentInputs(t *testing.T) {
	const n, k = 100, 8
	modes := dense.New(n, n)
	for i := range n {
		for j := range n {
			modes.Set(i, j, math.Sqrt(2.0/(n+1))*math.Sin(math.Pi*float64((i+1)*(j+1))/(n+1)))
		}
	}
	values := spectrumOf(n, func(i float64) float64 { return 1 / (i * i) })
	green := modes.Clone()
	green.ScaleCols(values)
	green = dense.Mul(green, modes)
	for _, count := range []int{20, 60, 300} {
		for _, symmetric := range []bool{false, true} {
			weights := random.New(0, "weights").Gaussian(n, count)
			weights.ScaleRows(spectrumOf(n, func(i float64) float64 { return math.Exp(-i * i / 100) }))
			x := dense.Mul(modes, weights)
			pairs := contract.Pairs{X: x, AX: testkit.Noisy(dense.Mul(green, x), 1e-3, 0)}
			fitted, err := fit(contract.Problem{Rows: n, Cols: n, Symmetric: symmetric}, k, pairs)
			if err != nil {
				t.Fatal(err)
			}
			least := dense.Norm2(values[k:])
			if span := dense.Orth(x, 1e-13); !symmetric {
				// One side tells nothing of what the inputs do not span.
				least = math.Hypot(least, testkit.Distance(green, dense.MulT(dense.Mul(green, span), span)))
			}
			limit := 1.2
			if count == 20 && !symmetric {
				limit = 2 // no pairs are to spare, so the noise cannot be told from the signal
			}
			if r := testkit.TrueError(t, green, fitted.Model) / least; !(r < limit) {
				t.Errorf("%d pairs, symmetric %v: ratio %.3f", count, symmetric, r)
			}
		}
	}
}

// Long vectors are fitted by their coordinates, whether or not they are independent.
func TestFitToLongVectors(t *testing.T) {
	const n, k = 400, 6
	for _, rate := range []float64{0.9, 0.1, 1e-3, 0} {
		for _, p := range []contract.Problem{{}, {Symmetric: true}, {Symmetric: true, PSD: true}} {
			for _, count := range []int{k, 20} {
				a := withSpectrum(n, n, spectrumOf(k, func(i float64) float64 { return math.Pow(rate, i-1) }), p.Symmetric)
				x, y := correlated(n, count, 0.9, 1), correlated(n, count, 0, 2)
				x.ScaleCols(spectrumOf(count, geometric(0.8)))
				p.Rows, p.Cols = n, n
				fitted, err := fit(p, k, contract.Pairs{X: x, AX: dense.Mul(a, x), Y: y, ATY: dense.TMul(a, y)})
				if err != nil {
					t.Fatal(err)
				}
				m := fitted.Model.(*Model)
				identity := dense.Eye(m.Rank())
				skew := testkit.Distance(dense.Gram(m.u), identity) + testkit.Distance(dense.Gram(m.v), identity)
				if e := testkit.TrueError(t, a, m); !(e < 1e-11 && skew < 1e-12) {
					t.Errorf("rate %g, %d pairs, %+v: error %g, and %g from orthonormal", rate, count, p, e, skew)
				}
			}
		}
	}
}

func TestFitNeedsAPairForEachTerm(t *testing.T) {
	x := random.New(0, "x").Gaussian(20, 3)
	if _, err := fit(contract.Problem{Rows: 20, Cols: 20}, 4, contract.Pairs{X: x, AX: x}); !errors.Is(err, family.ErrTooFewPairs) {
		t.Errorf("got %v", err)
	}
}

func TestFitToZeros(t *testing.T) {
	for _, n := range []int{20, 200} {
		x, zero := random.New(0, "x").Gaussian(n, 6), dense.New(n, 6)
		for _, pairs := range []contract.Pairs{{X: x, AX: zero}, {X: zero, AX: zero}, {Y: zero, ATY: zero}, {X: x, AX: zero, Y: x, ATY: zero}} {
			for _, psd := range []bool{false, true} {
				fitted, err := fit(contract.Problem{Rows: n, Cols: n, Symmetric: psd, PSD: psd}, 2, pairs)
				if err != nil || testkit.TrueError(t, dense.New(n, n), fitted.Model) != 0 {
					t.Errorf("size %d, PSD %v: the model is not zero (%v)", n, psd, err)
				}
			}
		}
	}
}

// The error of a fit is measured on short pairs, and must be that of long ones.
func TestFitReportsItsError(t *testing.T) {
	const rows, cols = 500, 300
	a := withSpectrum(rows, cols, spectrumOf(40, geometric(0.8)), false)
	x, y := correlated(cols, 25, 0, 1), correlated(rows, 30, 0, 2)
	for _, count := range []int{20, 30} {
		y := y.ColRange(0, count)
		res, err := driver.Fit(context.Background(), contract.Pairs{X: x, AX: dense.Mul(a, x), Y: y, ATY: dense.TMul(a, y)}, Family{5}, family.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if e, reported := testkit.TrueError(t, a, res.Model), res.Report.Error; e < reported.Low || e > reported.High {
			t.Errorf("%d pairs on the left: the error is %g, and %+v was reported", count, e, reported)
		}
	}
}
