package pattern_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// complexKind is a symmetry that a complex matrix may be given, and declared to have.
type complexKind struct {
	name   string
	impose func(dense.Mat)
	opt    family.Options
}

var complexKinds = []complexKind{
	{"general", func(dense.Mat) {}, family.Options{}},
	{"hermitian", dense.Mat.Symmetrize, family.Options{Hermitian: true}},
	{"symmetric", dense.Mat.SymmetrizePlain, family.Options{Symmetric: true}},
}

// complexPlus returns a random complex member plus the rest off the places, and that member.
func (in places) complexPlus(rest dense.Mat, kind complexKind) (a, best dense.Mat) {
	a = random.New(1, "member").GaussianIn(dense.Complex, rest.Rows, rest.Cols)
	kind.impose(a)
	rest = dense.Complex.Clone(rest)
	kind.impose(rest)
	best = a.Clone()
	for i := range a.Rows {
		for j := range a.Cols {
			if !in(i, j) {
				a.SetC(i, j, rest.AtC(i, j))
				best.SetC(i, j, 0)
			}
		}
	}
	return a, best
}

func TestComplexMembersAreRecovered(t *testing.T) {
	const n = 120
	hook := func(i, j int) bool { return i == j || i == 3 } // a dense row
	for _, kind := range complexKinds {
		for _, c := range []struct {
			in     places
			family family.Family
			opt    family.Options
		}{
			{band(0), pattern.Diagonal{}, family.Options{Method: "hutchinson"}},
			{band(0), pattern.Diagonal{}, family.Options{Method: "xnysdiag"}},
			{band(2), pattern.Banded{HalfWidth: 2}, family.Options{}},
			{band(2), pattern.Banded{HalfWidth: 2}, family.Options{Method: "gaussian"}},
			{band(2), pattern.Banded{HalfWidth: -1}, family.Options{Tol: 1e-9}},
			{blocks(5), pattern.BlockDiagonal{Size: 5}, family.Options{}},
			{arrowhead, places(arrowhead).given(t, n, n), family.Options{}},
			{hook, places(hook).given(t, n, n), family.Options{}},
		} {
			if c.in(3, 50) != c.in(50, 3) && kind.name != "general" {
				continue
			}
			a, _ := c.in.complexPlus(dense.New(n, n), kind)
			c.opt.Hermitian, c.opt.Symmetric = kind.opt.Hermitian, kind.opt.Symmetric
			res := testkit.Learn(t, testkit.NewBox(a), c.family, c.opt)
			c.opt.Hermitian, c.opt.Symmetric = false, kind.name != "general"
			ofReal := testkit.Learn(t, testkit.NewBox(a.Real()), c.family, c.opt)
			traits := linop.TraitsOf(res.Model)
			if e := testkit.TrueError(t, a, res.Model) / a.Norm(); e > 1e-12 || learning(res) > min(learning(ofReal)+1, 12) {
				t.Errorf("%s %s %s: error %g after %d products, where the real part takes %d", kind.name, c.family, c.opt.Method, e, learning(res), learning(ofReal))
			}
			if kind.opt.Hermitian && !traits.Hermitian || kind.opt.Symmetric && !traits.Symmetric {
				t.Errorf("%s %s: the model has the traits %+v", kind.name, c.family, traits)
			}
		}
	}
}

// complexRests returns matrices that are flat, that decay and that have low rank.
func complexRests(n int) map[string]dense.Mat {
	stream := random.New(2, "complex rests")
	wave := dense.Complex.New(n, n)
	for i := range n {
		for j := range n {
			d := math.Abs(float64(i - j))
			wave.SetC(i, j, cmplx.Rect(math.Pow(0.8, d), 0.7*d+float64(i)))
		}
	}
	low := dense.MulT(stream.GaussianIn(dense.Complex, n, 2), stream.GaussianIn(dense.Complex, n, 2))
	return map[string]dense.Mat{"flat": stream.GaussianIn(dense.Complex, n, n), "wave": wave, "low rank": low}
}

func TestComplexRunsMeetEps(t *testing.T) {
	const n, eps, seeds = 200, 0.1, 4
	runs, misses := 0, 0
	for name, rest := range complexRests(n) {
		for _, kind := range complexKinds {
			for b, methods := range [][]string{{"hutchinson", "xnysdiag"}, {"colouring", "gaussian"}} {
				a, best := band(b).complexPlus(rest, kind)
				f := []family.Family{pattern.Diagonal{}, pattern.Banded{HalfWidth: 1}}[b]
				for run := range 2 * seeds {
					opt := kind.opt
					opt.Method, opt.Eps, opt.Seed = methods[run%2], eps, uint64(run)
					res := testkit.Learn(t, testkit.NewBox(a), f, opt)
					ratio := testkit.TrueError(t, a, res.Model) / testkit.Distance(a, best)
					if runs++; ratio > 1+eps {
						misses++
					}
					if spent := learning(res); ratio > 1+2*eps || spent > n/2 {
						t.Errorf("%s, %s, %s, seed %d: ratio %.3f after %d products", name, kind.name, opt.Method, run, ratio, spent)
					}
				}
			}
		}
	}
	t.Logf("%d of %d runs missed", misses, runs)
	if misses > runs/20 {
		t.Fail()
	}
}

// Without deflation, the error of these would be about that of the zero model or more.
func TestComplexLowRankIsDeflated(t *testing.T) {
	const n = 300
	stream := random.New(3, "complex deflation")
	for _, kind := range complexKinds {
		a := dense.MulT(stream.GaussianIn(dense.Complex, n, 3), stream.GaussianIn(dense.Complex, n, 3))
		kind.impose(a)
		for _, c := range []struct {
			halfWidth int
			opt       family.Options
		}{{1, family.Options{Accuracy: 0.01}}, {30, family.Options{Queries: 40}}} {
			t.Run(fmt.Sprint(kind.name, c.halfWidth), func(t *testing.T) {
				best := a.Clone()
				best.MulEntries(band(c.halfWidth).best(testkit.Fill(n, n, func(_, _ int) float64 { return 1 })))
				for seed := range uint64(3) {
					c.opt.Hermitian, c.opt.Symmetric, c.opt.Seed = kind.opt.Hermitian, kind.opt.Symmetric, seed
					res := testkit.Learn(t, testkit.NewBox(a), pattern.Banded{HalfWidth: c.halfWidth}, c.opt)
					e, spent := testkit.TrueError(t, best, res.Model)/best.Norm(), learning(res)
					if t.Logf("seed %d: accuracy %.2g after %d products", seed, e, spent); e > 0.01 || spent > n/3 {
						t.Fail()
					}
				}
			})
		}
	}
}

func TestComplexModelsStaySemidefinite(t *testing.T) {
	const n = 90
	g := random.New(4, "complex psd").GaussianIn(dense.Complex, 3, n)
	a := dense.Gram(g)
	for _, f := range []family.Family{pattern.Diagonal{}, pattern.Banded{HalfWidth: 3}, pattern.BlockDiagonal{Size: 6}, pattern.Near{K: 4}} {
		res := learn(t, testkit.NewBox(a), f, family.Options{PSD: true, Queries: 12})
		b := testkit.Entries(t, res.Model)
		if least := dense.SymEigValues(b)[0]; least < -1e-12*a.Norm() || !dense.Equal(b, b.T()) {
			t.Errorf("%s: the least eigenvalue is %g, and ‖B − Bᴴ‖ is %g", f, least, testkit.Distance(b, b.T()))
		}
	}
}

// learning returns the products that were not only checks.
func learning(res *family.Result) int { return res.Report.Queries.A + res.Report.Queries.AT }
