package toeplitz_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/family/toeplitz"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// residual is a sparse matrix plus u·vᵀ, so that it is cheap at any size.
type residual struct {
	name   string
	sparse *linop.Sparse
	u, v   dense.Mat
}

func hostileResiduals(n int, symmetric bool) []residual {
	rng := random.New(0, "hostile").Rand()
	scattered := func(count int, place func(k int) (i, j int)) *linop.Sparse {
		var is, js []int
		var values []float64
		for k := range count {
			i, j := place(k)
			v := rng.NormFloat64() / math.Sqrt(float64(count))
			if is, js, values = append(is, i), append(js, j), append(values, v); symmetric {
				is, js, values = append(is, j), append(js, i), append(values, v)
			}
		}
		s, _ := linop.NewSparse(n, n, is, js, values)
		return s
	}
	sparse := func(name string, count int, place func(k int) (i, j int)) residual {
		return residual{name, scattered(count, place), dense.New(n, 0), dense.New(n, 0)}
	}
	diagonal := func(k int) (i, j int) { return k, k }
	lowRank := func(name string, rank, background int, entry func(i, k int) float64) residual {
		both := testkit.Fill(n, 2*rank, func(i, k int) float64 { return entry(i, k) / math.Sqrt(float64(n)) })
		if symmetric {
			return residual{name, scattered(background, diagonal), both.ColRange(0, rank), both.ColRange(0, rank)}
		}
		return residual{name, scattered(background, diagonal), both.ColRange(0, rank), both.ColRange(rank, 2*rank)}
	}
	noise := func(_, _ int) float64 { return rng.NormFloat64() }
	wave := func(i, k int) float64 { return math.Cos(float64(i*(3*k+2))/float64(n) + float64(k)) }
	corner := func(size int) func(int) (i, j int) {
		return func(int) (i, j int) { return n - 1 - rng.IntN(size), rng.IntN(size) }
	}
	return []residual{
		sparse("flat", 8*n, func(int) (i, j int) { return rng.IntN(n), rng.IntN(n) }),
		sparse("diagonal", n, diagonal),
		sparse("corner", 36, corner(6)),
		sparse("wide-corner", n, corner(n/8)),
		sparse("flat+corner", 4*n, func(k int) (i, j int) { return corner([]int{2, n, n, n}[min(k/8, 3)])(k) }),
		sparse("row", n, func(k int) (i, j int) { return 0, k }),
		sparse("column", n, func(k int) (i, j int) { return k, 0 }),
		sparse("entry", 1, func(int) (i, j int) { return n / 2, n / 3 }),
		lowRank("rank-1", 1, 0, noise), lowRank("rank-10", 10, 0, noise), lowRank("rank-1+diagonal", 1, n, noise),
		lowRank("smooth", 1, 0, wave), lowRank("smooth+diagonal", 1, n, wave), lowRank("waves", 6, 0, wave),
	}
}

// plus returns a + r.
func (r residual) plus(a linop.Operator) linop.Operator {
	return linop.Func{Rows: r.u.Rows, Apply: func(ctx context.Context, dst, x *mat.Dense) error {
		rx := dense.New(dst.Dims())
		if err := r.sparse.Mul(ctx, rx.Dense(), x); err != nil {
			return err
		}
		dense.Gemm(false, false, 1, r.u, dense.TMul(r.v, dense.Of(x)), 1, rx)
		defer dense.Of(dst).AddScaled(1, rx)
		return a.Mul(ctx, dst, x)
	}}
}

// ratios returns the function that gives the true ratio of a model of r plus a member.
func (r residual) ratios(f toeplitz.Family, member func(offset int) float64) func(*toeplitz.Model) float64 {
	n := r.u.Rows
	sums, counts, places := make([]float64, 2*n), make([]float64, 2*n), make([][2]int, 2*n)
	start, col, values := r.sparse.CSR()
	var least float64
	for i := range n {
		row := dense.MulT(r.u.RowRange(i, i+1), r.v).Data
		for k := start[i]; k < start[i+1]; k++ {
			row[col[k]] += values[k]
		}
		for j, v := range row {
			d := tie(f, n, i, j)
			sums[d], counts[d], places[d], least = sums[d]+v, counts[d]+1, [2]int{i, j}, least+v*v
		}
	}
	over := func(term func(d int) float64) (sum float64) {
		for d, count := range counts {
			if count > 0 {
				sum += count * term(d) * term(d)
			}
		}
		return sum
	}
	least -= over(func(d int) float64 { return sums[d] / counts[d] })
	return func(m *toeplitz.Model) float64 {
		return math.Sqrt(1 + over(func(d int) float64 {
			i, j := places[d][0], places[d][1]
			return m.At(i, j) - member(i-j) - sums[d]/counts[d]
		})/least)
	}
}

// hostileMember returns the identity plus random diagonals of about the given
// norm, by offset. It is a circulant, and so a Toeplitz matrix too.
func hostileMember(n int, symmetric bool, norm float64) func(offset int) float64 {
	column := gaussian(n, 1, 11).Data
	return func(offset int) float64 {
		if offset = (offset + n) % n; offset == 0 {
			return 1
		} else if symmetric {
			offset = min(offset, n-offset)
		}
		return column[offset] * norm / float64(n)
	}
}

// BenchmarkHostile takes a seed for each iteration, and reports how often the
// target is missed, with the products spent before the checks. Residuals have a
// norm near 1, so the faint members hide in the noise of the fit.
func BenchmarkHostile(b *testing.B) {
	for _, c := range []struct {
		n           int
		eps, member float64
	}{
		{200, 0.1, 0}, {200, 0.1, 0.5}, {200, 0.1, 0.8}, {200, 0.1, 20}, {200, 0.4, 0}, {200, 0.4, 1.5},
		{2000, 0.1, 0}, {2000, 0.1, 0.5}, {2000, 0.1, 0.8}, {2000, 0.1, 20}, {1000, 0.02, 0}, {1000, 0.02, 0.25}, {1000, 0.02, 20},
		{8200, 0.1, 0}, {8200, 0.1, 0.7}, {8200, 0.1, 20},
	} {
		for _, f := range kinds[:2] {
			for _, symmetric := range []bool{false, true} {
				member := hostileMember(c.n, symmetric, c.member)
				a := kernel(toeplitz.Toeplitz, c.n, func(d float64) float64 { return member(int(d)) })
				for _, r := range hostileResiduals(c.n, symmetric) {
					b.Run(fmt.Sprintf("n=%d,eps=%g,member=%g/%s,symmetric=%v/%s", c.n, c.eps, c.member, f, symmetric, r.name), func(b *testing.B) {
						countMisses(b, r.plus(a), f, family.Options{Eps: c.eps, Symmetric: symmetric, Check: family.NoCheck}, r.ratios(f, member))
					})
				}
			}
		}
	}
}

func countMisses(b *testing.B, a linop.Operator, f toeplitz.Family, opt family.Options, ratioOf func(*toeplitz.Model) float64) {
	var missed, products, worst float64
	for ; b.Loop(); opt.Seed++ {
		res := testkit.Learn(b, a, f, opt)
		ratio := ratioOf(res.Model.(*toeplitz.Model))
		if products, worst = products+float64(res.Report.Queries.Total), max(worst, ratio); ratio > 1+opt.Eps {
			missed++
		}
	}
	b.ReportMetric(missed/float64(opt.Seed), "missed")
	b.ReportMetric(worst, "worst")
	b.ReportMetric(products/float64(opt.Seed), "products")
}

// BenchmarkLarge times each operation on a banded matrix whose diagonal varies.
func BenchmarkLarge(b *testing.B) {
	for _, n := range []int{100, 1500, 10_000, 100_000, 1_000_000} {
		for _, f := range kinds {
			var a linop.Operator
			var pairs contract.Pairs
			var model family.Model
			x := gaussian(n, 1, 8)
			run := func(name string, call func() error) {
				b.Run(fmt.Sprintf("n=%d/%s/%s", n, f, name), func(b *testing.B) {
					if a == nil {
						a, pairs = nearlyBanded(f, n), contract.Pairs{X: gaussian(n, 8, 9), AX: dense.New(n, 8)}
						_ = a.Mul(ctx, pairs.AX.Dense(), pairs.X.Dense())
						model = testkit.Learn(b, a, f, family.Options{}).Model
					}
					for b.Loop() {
						if err := call(); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
			run("learn", func() error { _, err := family.Learn(ctx, a, f, family.Options{}); return err })
			run("fit", func() error { _, err := driver.Fit(ctx, pairs, f, family.Options{}); return err })
			run("solve", func() error {
				inverse, err := model.(linop.Factorer).Factor(ctx, 1)
				if err != nil {
					return err
				}
				return inverse.Mul(ctx, dense.New(n, 1).Dense(), x.Dense())
			})
		}
	}
}

func BenchmarkLogDet(b *testing.B) {
	for _, n := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			model := member(b, toeplitz.Toeplitz, n, func(d float64) float64 { return math.Exp(-d * d / 800) })
			for b.Loop() {
				f, err := model.Factor(ctx, 0.01)
				if err == nil {
					_, _, err = f.LogDet()
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func nearlyBanded(f toeplitz.Family, n int) linop.Operator {
	var is, js []int
	var values []float64
	for j, wobble := range gaussian(n, 1, 10).Data {
		for k, v := range []float64{0.7, 4 + wobble/10, -1, 0.3} {
			if i := j + k - 1; 0 <= i && i < n {
				if f == toeplitz.Hankel {
					i = n - 1 - i
				}
				is, js, values = append(is, i), append(js, j), append(values, v)
			}
		}
	}
	a, _ := linop.NewSparse(n, n, is, js, values)
	return a
}
