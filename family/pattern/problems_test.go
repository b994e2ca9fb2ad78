package pattern_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// places tells, without the package's help, where a family may be nonzero.
type places func(i, j int) bool

func band(b int) places { return func(i, j int) bool { return i-j <= b && j-i <= b } }

func blocks(size int) places { return func(i, j int) bool { return i/size == j/size } }

// grid is the five-point stencil on a grid of the given width.
func grid(width int) places {
	return func(i, j int) bool { return i/width == j/width && band(1)(i, j) || i == j+width || j == i+width }
}

func arrowhead(i, j int) bool { return i == 0 || j == 0 || i == j }

// scatter has the diagonal, and about count more places in a row of n.
func scatter(n, count int) places {
	return func(i, j int) bool {
		return i == j || rand.NewPCG(uint64(i), uint64(j)).Uint64()%uint64(n) < uint64(count)
	}
}

// given returns the family that has the places.
func (in places) given(t testing.TB, rows, cols int) pattern.Given {
	var is, js []int
	for i := range rows {
		for j := range cols {
			if in(i, j) {
				is, js = append(is, i), append(js, j)
			}
		}
	}
	s, err := linop.NewSparse(rows, cols, is, js, make([]float64, len(is)))
	if err != nil {
		t.Fatal(err)
	}
	return pattern.Given{Places: s}
}

// plus returns a random member plus rest, which is cleared on the places.
func (in places) plus(rows, cols int, rest func(i, j int) float64) dense.Mat {
	rng := random.New(1, "member").Rand()
	return testkit.Fill(rows, cols, func(i, j int) float64 {
		if in(i, j) {
			return rng.NormFloat64()
		}
		return rest(i, j)
	})
}

// best returns the entries of a on the places.
func (in places) best(a dense.Mat) dense.Mat {
	return testkit.Fill(a.Rows, a.Cols, func(i, j int) float64 {
		if in(i, j) {
			return a.At(i, j)
		}
		return 0
	})
}

func nothing(_, _ int) float64 { return 0 }

func noise(level float64) func(i, j int) float64 {
	rng := random.New(2, "noise").Rand()
	return func(_, _ int) float64 { return level * rng.NormFloat64() }
}

// rest is a named part of a matrix that lies off the pattern.
type rest struct {
	name  string
	entry func(i, j int) float64
}

// hostile returns n×n rests that are meant to fool a stopping rule.
func hostile(n int) []rest {
	g := random.New(3, "hostile").Gaussian(n, n)
	where := func(in func(i, j int) bool) func(i, j int) float64 {
		return func(i, j int) float64 {
			if in(i, j) {
				return math.Copysign(1, g.At(i, j))
			}
			return 1e-4 * g.At(i, j)
		}
	}
	r := n / 3
	return []rest{
		{"flat noise", g.At},
		{"one row", where(func(i, _ int) bool { return i == r })},
		{"three rows", where(func(i, _ int) bool { return i%r == 7 })},
		{"one column", where(func(_, j int) bool { return j == r })},
		{"one entry", where(func(i, j int) bool { return i == r && j == 2*r+1 })},
		{"one entry in noise", func(i, j int) float64 {
			if i == r && j == 2*r+1 {
				return float64(n)
			}
			return g.At(i, j)
		}},
		{"two entries in a row", where(func(i, j int) bool { return i == r && (j == 5 || j == 2*r) })},
		{"ten entries", where(func(i, j int) bool { return i%(n/10) == 3 && j == (7*i+r)%n })},
		{"far offset", where(func(i, j int) bool { return j == i+120 })},
		{"near offset", where(func(i, j int) bool { return j == i+8 })},
		{"graded rows", func(i, j int) float64 { return math.Pow(0.7, float64(i)) * g.At(i, j) }},
		{"constant", func(_, _ int) float64 { return 1 }},
		{"rank one", func(i, j int) float64 { return g.At(i, 0) * g.At(j, 1) }},
		{"one block", func(i, j int) float64 {
			if i < 12 && j >= n-12 {
				return 1
			}
			return 0
		}},
		{"decay", func(i, j int) float64 { return math.Pow(0.8, math.Abs(float64(i-j))) }},
	}
}

func galleryMatrix(t testing.TB, spelling string) dense.Mat {
	a, err := gallery.Parse(spelling)
	if err != nil {
		t.Fatal(err)
	}
	return testkit.Entries(t, a)
}

// learn runs the driver, which may miss its target but must not fail.
func learn(t testing.TB, a linop.Operator, f family.Family, opt family.Options) *family.Result {
	t.Helper()
	res, err := family.Learn(context.Background(), a, f, opt)
	if err != nil && !errors.Is(err, family.ErrTargetNotMet) {
		t.Fatal(err)
	}
	return res
}

// ratio returns the error of a result over that of the best member.
func ratio(a, best dense.Mat, res *family.Result) float64 {
	optimum := testkit.Distance(a, best)
	return math.Hypot(optimum, distance(res, best.At)) / optimum
}

// distance returns how far a result is from the given entries, on its places.
func distance(res *family.Result, entry func(i, j int) float64) float64 {
	var sum float64
	for e := range res.Model.(family.SparseModel).Sparse().Entries() {
		d := e.Value - entry(e.Row, e.Col)
		sum += d * d
	}
	return math.Sqrt(sum)
}

// lowRank is diag(d) + u·vᵀ, as a black box.
type lowRank struct {
	d         []float64
	u, v      dense.Mat
	transpose bool
}

// newLowRank returns a symmetric matrix with about the given eigenvalues, plus
// a positive diagonal that is weight times the size of its own.
func newLowRank(n, rank int, eigenvalue func(k int) float64, weight float64) lowRank {
	stream := random.New(4, "low rank")
	a := lowRank{d: make([]float64, n), u: stream.Gaussian(n, rank)}
	a.v = a.u.Clone()
	values := make([]float64, rank)
	for k := range values {
		values[k] = eigenvalue(k)
	}
	a.v.ScaleCols(values)
	size, rng := a.norm(0)/math.Sqrt(float64(n)), stream.Rand()
	for i := range a.d {
		a.d[i] = weight * size * 2 * rng.Float64()
	}
	return a
}

func (a lowRank) at(i, j int) float64 {
	v := dense.Dot(a.u.Row(i), a.v.Row(j))
	if i == j {
		v += a.d[i]
	}
	return v
}

// norm returns the norm of a band.
func (a lowRank) norm(b int) float64 {
	var sum float64
	for i := range a.d {
		for j := max(i-b, 0); j <= min(i+b, len(a.d)-1); j++ {
			sum += a.at(i, j) * a.at(i, j)
		}
	}
	return math.Sqrt(sum)
}

func (a lowRank) operator() linop.Operator {
	apply := func(u, v dense.Mat) func(context.Context, *mat.Dense, *mat.Dense) error {
		return func(_ context.Context, dst, x *mat.Dense) error {
			y := dense.Of(dst)
			y.CopyFrom(dense.Of(x))
			y.ScaleRows(a.d)
			dense.Gemm(false, false, 1, u, dense.TMul(v, dense.Of(x)), 1, y)
			return nil
		}
	}
	f := linop.Func{Rows: len(a.d), Apply: apply(a.u, a.v)}
	if a.transpose {
		f.ApplyT = apply(a.v, a.u)
	}
	return f
}

func flat(int) float64 { return 1 }

func power(p float64) func(int) float64 {
	return func(k int) float64 { return math.Pow(float64(k+1), -p) }
}

func alternating(f func(int) float64) func(int) float64 {
	return func(k int) float64 { return float64(1-2*(k%2)) * f(k) }
}
