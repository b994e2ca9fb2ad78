package toeplitz_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/family/toeplitz"
	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

var (
	ctx   = context.Background()
	kinds = []toeplitz.Family{toeplitz.Toeplitz, toeplitz.Circulant, toeplitz.Hankel}
)

// tie numbers the sets of entries that the family ties together.
func tie(f toeplitz.Family, cols, i, j int) int {
	switch {
	case f == toeplitz.Hankel:
		return i + j
	case f == toeplitz.Circulant && i >= j:
		return i - j
	}
	return i - j + cols
}

// nearest averages the entries that the family ties together.
func nearest(f toeplitz.Family, a dense.Mat) dense.Mat {
	key := func(i, j int) int { return tie(f, a.Cols, i, j) }
	sums, counts := make([]float64, a.Rows+a.Cols), make([]float64, a.Rows+a.Cols)
	testkit.Fill(a.Rows, a.Cols, func(i, j int) float64 {
		sums[key(i, j)] += a.At(i, j)
		counts[key(i, j)]++
		return 0
	})
	return testkit.Fill(a.Rows, a.Cols, func(i, j int) float64 { return sums[key(i, j)] / counts[key(i, j)] })
}

func gaussian(rows, cols int, seed uint64) dense.Mat {
	return random.New(seed, "test").Gaussian(rows, cols)
}

func TestHostileResiduals(t *testing.T) {
	if testing.Short() {
		t.Skip("many seeds")
	}
	const n, seeds = 200, 20
	g := gaussian(n, n, 1)
	where := func(in func(i, j int) bool) dense.Mat {
		return testkit.Fill(n, n, func(i, j int) float64 {
			if in(i, j) {
				return g.At(i, j)
			}
			return 0
		})
	}
	for name, residual := range map[string]dense.Mat{
		"flat":      g,
		"corners":   where(func(i, j int) bool { return min(i, n-1-i) < 6 && min(j, n-1-j) < 6 }),
		"first row": where(func(i, _ int) bool { return i == 0 }),
		"one entry": where(func(i, j int) bool { return i == n/2 && j == n/3 }),
		"smooth":    testkit.Fill(n, n, func(i, j int) float64 { return math.Cos(float64(i)/n) * math.Sin(7*float64(j)/n) }),
	} {
		for _, f := range kinds {
			a := nearest(f, gaussian(n, n, 2))
			a.AddScaled(0.05*a.Norm()/residual.Norm(), residual)
			best := testkit.Distance(a, nearest(f, a))
			var misses, products int
			for seed := range uint64(seeds) {
				res, err := family.Learn(ctx, testkit.NewBox(a), f, family.Options{Seed: seed})
				if err != nil {
					t.Fatal(err)
				}
				if testkit.TrueError(t, a, res.Model) > 1.1*best {
					misses++
				}
				products += res.Report.Queries.A
			}
			t.Logf("%s, %s: %d misses, %d products", name, f, misses, products/seeds)
			if misses > seeds/20 || products/seeds > n*3/4 {
				t.Errorf("%s, %s: %d misses in %d runs, with %d products each", name, f, misses, seeds, products/seeds)
			}
		}
	}
}

func TestDecayingDiagonalsTakeFewerProducts(t *testing.T) {
	testkit.SkipIfShort(t)
	const seeds, eps = 20, 0.05
	for _, shape := range [][2]int{{300, 300}, {500, 120}, {200, 330}} {
		rows, cols := shape[0], shape[1]
		for _, f := range kinds {
			if f == toeplitz.Circulant && rows != cols {
				continue
			}
			var products [2]int
			for k, power := range []float64{0, 2} {
				a := nearest(f, testkit.Fill(rows, cols, func(i, j int) float64 {
					d := float64(tie(f, cols, i, j) - tie(f, cols, 0, 0))
					return math.Sin(d*d+1) / math.Pow(1+math.Abs(d), power)
				}))
				a = testkit.Noisy(a, 0.1, 1)
				best, misses := testkit.Distance(a, nearest(f, a)), 0
				for seed := range uint64(seeds) {
					box := testkit.NewBox(a)
					box.NoTranspose = true
					res := testkit.Learn(t, box, f, family.Options{Eps: eps, Seed: seed, Check: family.NoCheck})
					if products[k] += box.Products(); testkit.TrueError(t, a, res.Model) > (1+eps)*best {
						misses++
					}
				}
				if misses > seeds/20 {
					t.Errorf("%s %v, power %g: %d misses in %d runs", f, shape, power, misses, seeds)
				}
			}
			if 10*products[1] > 9*products[0] {
				t.Errorf("%s %v: %d products with decay, and %d without", f, shape, products[1]/seeds, products[0]/seeds)
			}
		}
	}
}

func TestTwoProductsRecoverAMember(t *testing.T) {
	for _, f := range kinds {
		for _, shape := range [][2]int{{53, 53}, {40, 17}, {17, 40}} {
			if f == toeplitz.Circulant && shape[0] != shape[1] {
				continue
			}
			a := nearest(f, gaussian(shape[0], shape[1], 3))
			res, err := family.Learn(ctx, testkit.NewBox(a), f, family.Options{Queries: 2})
			if err != nil || testkit.TrueError(t, a, res.Model) > 1e-13*a.Norm() {
				t.Errorf("%s %v: %+v, %v", f, shape, res, err)
			}
		}
	}
}

func TestFitUsesBothSides(t *testing.T) {
	const n = 61
	for _, f := range kinds {
		a, x, y := nearest(f, gaussian(n, n, 4)), gaussian(n, 2, 5), gaussian(n, 2, 6)
		l, err := f.Prepare(ctx, contract.Problem{Rows: n, Cols: n})
		if err != nil {
			t.Fatal(err)
		}
		fitted, err := l.(contract.Fitter).Fit(ctx, contract.Pairs{X: x, AX: dense.Mul(a, x), Y: y, ATY: dense.TMul(a, y)})
		if err != nil || testkit.TrueError(t, a, fitted.Model) > 1e-12*a.Norm() {
			t.Errorf("%s: %v", f, err)
		}
		if _, err := l.(contract.Fitter).Fit(ctx, contract.Pairs{}); !errors.Is(err, family.ErrTooFewPairs) {
			t.Errorf("%s from no pairs: %v", f, err)
		}
	}
}

// kernel returns the Toeplitz or Hankel matrix of a function of the distance
// from the middle diagonal.
func kernel(f toeplitz.Family, n int, k func(d float64) float64) linop.Operator {
	values := make([]float64, 2*n-1)
	for d := range values {
		values[d] = k(float64(d - (n - 1)))
	}
	c := fft.NewConvolver(n, n, values, nil)
	if f == toeplitz.Hankel {
		c = fft.NewConvolver(n, n, nil, values)
	}
	return linop.Func{Rows: n, Apply: func(ctx context.Context, dst, x *mat.Dense) error {
		return c.Mul(ctx, dense.Of(dst), dense.Of(x), false)
	}}
}

func TestLargeSolves(t *testing.T) {
	const n = 8209 // prime, and past the dense factorisation
	decaying := func(d float64) float64 { return math.Exp(-math.Abs(d) / 30) }
	cauchy := func(d float64) float64 { return 1 / (d + 0.5) }
	for _, test := range []struct {
		f        toeplitz.Family
		k        func(float64) float64
		shift    float64
		definite bool
	}{
		{toeplitz.Toeplitz, decaying, 0, true},
		{toeplitz.Toeplitz, decaying, -100, false},
		{toeplitz.Toeplitz, cauchy, 0, false},
		{toeplitz.Hankel, cauchy, 0, false},
		{toeplitz.Hankel, cauchy, 4, true},
	} {
		symmetric := test.f == toeplitz.Toeplitz && test.k(1) == test.k(-1)
		res, err := family.Learn(ctx, kernel(test.f, n, test.k), test.f, family.Options{Symmetric: symmetric})
		if err != nil || res.Report.Stop != family.StopExact {
			t.Fatal(res, err)
		}
		f, err := res.Model.(linop.Factorer).Factor(ctx, test.shift)
		if err != nil {
			t.Fatal(err)
		}
		b, x, back := gaussian(n, 2, 7), dense.New(n, 2), dense.New(n, 2)
		for _, transpose := range []bool{false, true} {
			err := errors.Join(linop.Apply(ctx, x.Dense(), f, b.Dense(), transpose),
				linop.Apply(ctx, back.Dense(), linop.Shifted(res.Model, test.shift), x.Dense(), transpose))
			if d := testkit.Distance(back, b) / b.Norm(); err != nil || d > 1e-11 || f.Definite() != test.definite {
				t.Errorf("%s with shift %g: residual %g, definite %v, %v", test.f, test.shift, d, f.Definite(), err)
			}
		}
	}
}

// member returns the model of a kernel, which two products recover.
func member(t testing.TB, f toeplitz.Family, n int, k func(d float64) float64) linop.Factorer {
	options := family.Options{Queries: 2, Symmetric: k(1) == k(-1) && f == toeplitz.Toeplitz}
	return testkit.Learn(t, kernel(f, n, k), f, options).Model.(linop.Factorer)
}

func TestIterationAgreesWithDenseFactors(t *testing.T) {
	const n = 401
	bell := func(d float64) float64 { return math.Exp(-d * d / 800) }
	erratic := func(d float64) float64 { return math.Sin(d*d + d) }
	for _, test := range []struct {
		f     toeplitz.Family
		k     func(float64) float64
		shift float64
	}{
		{toeplitz.Toeplitz, bell, 1}, {toeplitz.Toeplitz, bell, 1e-4}, {toeplitz.Toeplitz, bell, 1e-8}, {toeplitz.Toeplitz, bell, -3},
		{toeplitz.Toeplitz, erratic, 0}, {toeplitz.Hankel, erratic, 0}, {toeplitz.Hankel, bell, 60},
	} {
		model := member(t, test.f, n, test.k)
		entries := testkit.Fill(n, n, model.(*toeplitz.Model).At)
		got, err := model.Factor(ctx, test.shift)
		want, denseErr := linop.NewDense(entries.Dense()).Factor(ctx, test.shift)
		if err = errors.Join(err, denseErr); err != nil {
			t.Fatal(err)
		}
		logAbs, sign, err := got.LogDet()
		wantLog, wantSign, _ := want.LogDet()
		if err != nil || !(math.Abs(logAbs-wantLog) <= 1e-8*math.Abs(wantLog)) || sign != wantSign || got.Definite() != want.Definite() {
			t.Errorf("%s with shift %g: %v·exp(%v), definite %v, %v; want %v·exp(%v)", test.f, test.shift, sign, logAbs, got.Definite(), err, wantSign, wantLog)
		}
		b, x := gaussian(n, 1, 7), dense.New(n, 1)
		err = got.Mul(ctx, x.Dense(), b.Dense())
		b.AddScaled(-test.shift, x)
		if d := testkit.Distance(dense.Mul(entries, x), b) / x.Norm(); err != nil || d > 1e-11 {
			t.Errorf("%s with shift %g: backward error %g, %v", test.f, test.shift, d, err)
		}
	}
}

func TestLargeLogDeterminant(t *testing.T) {
	const n, rho = 65537, 0.99
	model := member(t, toeplitz.Toeplitz, n, func(d float64) float64 { return 3 * math.Pow(rho, math.Abs(d)) })
	f, err := model.Factor(ctx, 0)
	if err != nil {
		t.Fatal(err)
	}
	got, sign, err := f.LogDet()
	if want := n*math.Log(3) + (n-1)*math.Log(1-rho*rho); err != nil || sign != 1 || !(math.Abs(got/want-1) < 1e-10) {
		t.Errorf("got %v·exp(%v), %v; want exp(%v)", sign, got, err, want)
	}
}

func TestFitRecoversAMemberFromCorrelatedInputs(t *testing.T) {
	for _, n := range []int{300, 301} {
		x := gaussian(n, 5, 5)
		for i := 1; i < n; i++ {
			dense.Axpy(0.99, x.Row(i-1), x.Row(i))
		}
		for _, f := range kinds {
			for _, symmetric := range []bool{false, true} {
				a := nearest(f, gaussian(n, n, 4))
				if symmetric {
					a.Symmetrize()
				}
				res, err := driver.Fit(ctx, contract.Pairs{X: x, AX: dense.Mul(a, x)}, f, family.Options{Symmetric: symmetric})
				if err != nil {
					t.Fatal(err)
				}
				if e := testkit.TrueError(t, a, res.Model) / a.Norm(); e > 1e-10 {
					t.Errorf("%s at n = %d, symmetric %v: error %g", f, n, symmetric, e)
				}
			}
		}
	}
}

func TestFitFromAwkwardInputs(t *testing.T) {
	const n = 101
	noise := gaussian(n, 6, 5)
	graded := testkit.Fill(n, 6, func(i, j int) float64 { return noise.At(i, j) * math.Pow(0.04, float64(j)) })
	sines := testkit.Fill(n, 6, func(i, j int) float64 { return math.Sin(math.Pi * float64(i*(j+1)) / n) })
	for name, c := range map[string]struct {
		x           dense.Mat
		noise, most float64
	}{
		"of unlike sizes":    {graded, 0, 1e-9},
		"nearly dependent":   {dense.Mul(graded, gaussian(6, 6, 6)), 0, 1e-9},
		"the same, in noise": {dense.Mul(graded, gaussian(6, 6, 6)), 0.1, 0.9},
		"zero at one end":    {sines, 0, 0.05},
		"all alike":          {testkit.Fill(n, 6, func(int, int) float64 { return 1 }), 0, 0.9},
	} {
		for _, f := range []toeplitz.Family{toeplitz.Toeplitz, toeplitz.Hankel} {
			a := nearest(f, gaussian(n, n, 4))
			l, err := f.Prepare(ctx, contract.Problem{Rows: n, Cols: n})
			if err != nil {
				t.Fatal(err)
			}
			res, err := l.(contract.Fitter).Fit(ctx, contract.Pairs{X: c.x, AX: testkit.Noisy(dense.Mul(a, c.x), c.noise, 1)})
			if err != nil {
				t.Fatal(err)
			}
			if e := testkit.TrueError(t, a, res.Model) / a.Norm(); !(e <= c.most) {
				t.Errorf("%s from inputs %s: error %g", f, name, e)
			}
		}
	}
}

func TestCirculantFitDampsWhatTheInputsMiss(t *testing.T) {
	const n = 128
	a := nearest(toeplitz.Circulant, gaussian(n, n, 4))
	blur := testkit.Fill(n, n, func(i, j int) float64 { return math.Exp(20 * math.Cos(2*math.Pi*float64(i-j)/n)) })
	for _, x := range []dense.Mat{dense.Mul(blur, gaussian(n, 6, 5)), dense.New(n, 6)} {
		pairs := contract.Pairs{X: x, AX: testkit.Noisy(dense.Mul(a, x), 1e-3, 1)}
		res, err := driver.Fit(ctx, pairs, toeplitz.Circulant, family.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if e := testkit.TrueError(t, a, res.Model) / a.Norm(); !(e <= 1) {
			t.Errorf("the error is %g times that of zero", e)
		}
	}
}

func Example() {
	a, _ := gallery.Parse("cauchy,n=10007")
	res, _ := family.Learn(context.Background(), a, toeplitz.Toeplitz, family.Options{})
	fmt.Printf("%d products, stop %s, B[1,0] = %.4f\n", res.Report.Queries.A, res.Report.Stop, res.Model.(*toeplitz.Model).At(1, 0))
	// Output: 3 products, stop exact, B[1,0] = 0.6667
}

// The family's span has a real basis, so the nearest member is found for each plane by itself.
func TestComplexMembersAreNearlyTheBest(t *testing.T) {
	const n, seeds = 120, 10
	nearestC := func(f toeplitz.Family, a dense.Mat) dense.Mat {
		return dense.FromPlanes(nearest(f, a.Real()), nearest(f, a.Imag()))
	}
	stream := random.New(5, "complex")
	for _, f := range kinds {
		member := nearestC(f, stream.GaussianIn(dense.Complex, n, n))
		for _, opt := range []family.Options{{}, {Hermitian: true}, {Symmetric: true}} {
			a := testkit.Noisy(member, 0.05, 5)
			if opt.Hermitian {
				a.Symmetrize()
			} else if opt.Symmetric {
				a.SymmetrizePlain()
			}
			best := testkit.Distance(a, nearestC(f, a))
			for opt.Seed = range seeds {
				res := testkit.Learn(t, testkit.NewBox(a), f, opt)
				if e := testkit.TrueError(t, a, res.Model); !(e <= 1.1*best) || res.Report.Queries.Total > 40 {
					t.Errorf("%s with %+v: ratio %.3f after %d products", f, opt, e/best, res.Report.Queries.Total)
				}
			}
		}
		x, y := stream.GaussianIn(dense.Complex, n, 3), stream.GaussianIn(dense.Complex, n, 3)
		res, err := f.Driver().FitPlanes(ctx, x, dense.Mul(member, x), y, dense.TMul(member, y), family.Options{})
		if err != nil || !(testkit.TrueError(t, member, res.Model) < 1e-9*member.Norm()) {
			t.Errorf("%s was not recovered from pairs: %v", f, err)
		}
	}
}
