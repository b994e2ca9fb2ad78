package finite_test

import (
	"fmt"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/finite"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// BenchmarkCloseRivals reports the products of the default and of sketch, checks
// included, and how often in 20 seeds the default misses the best member.
func BenchmarkCloseRivals(b *testing.B) {
	for _, r := range []recipe{
		{n: 64, count: 16, rank: 5, close: 15},
		{n: 64, count: 4096, rank: 1, close: 4095},
		{n: 64, count: 4096, rank: 5, close: 4095},
		{n: 64, count: 4096, rank: 3, close: 2},
		{n: 256, count: 256, rank: 2, close: 255},
		{n: 1000, count: 16, rank: 1, close: 1},
		{n: 1000, count: 16, rank: 5, close: 15},
		{n: 1000, count: 256, rank: 4, close: 255, operator: true},
	} {
		b.Run(fmt.Sprintf("n=%d,N=%d,rank=%d,close=%d", r.n, r.count, r.rank, r.close), func(b *testing.B) {
			r.ratio = 1.15
			in := r.build(1)
			var race outcome
			for b.Loop() {
				race = in.run(b, family.Options{}, 20, 1)
			}
			b.ReportMetric(race.products, "products")
			b.ReportMetric(float64(race.misses), "misses")
			b.ReportMetric(in.run(b, family.Options{Method: "sketch"}, 1, 1).products, "sketch-products")
		})
	}
}

func BenchmarkManySmallMembers(b *testing.B) {
	in := recipe{n: 24, count: 100_000, rank: 2, close: 1000, ratio: 1.15}.build(1)
	for _, method := range allMethods {
		b.Run(method, func(b *testing.B) {
			b.ReportAllocs()
			var out outcome
			for b.Loop() {
				out = in.run(b, family.Options{Method: method}, 1, 1)
			}
			b.ReportMetric(out.products, "products")
			b.ReportMetric(out.worst, "ratio")
		})
	}
}

// BenchmarkLargeMembers times whole runs on a few sparse members, and on many dense ones.
func BenchmarkLargeMembers(b *testing.B) {
	banded := func(n, doubled int) linop.Operator {
		var is, js []int
		var values []float64
		for k, v := range random.New(0, "bands").Gaussian(n, 9).Data {
			if i, j := k/9, k/9+k%9-4; 0 <= j && j < n {
				if k%9 == doubled {
					v *= 1.2 + float64(doubled)/10
				}
				is, js, values = append(is, i), append(js, j), append(values, v)
			}
		}
		s, _ := linop.NewSparse(n, n, is, js, values)
		return s
	}
	noisy := func(n, k int) linop.Operator {
		m := random.New(0, "dense").Gaussian(n, n)
		m.AddScaled(float64(k+1)/100, random.New(uint64(k+1), "noise").Gaussian(n, n))
		return linop.NewDense(m.Dense())
	}
	for _, c := range []struct {
		n, count int
		member   func(n, k int) linop.Operator
	}{{100_000, 5, banded}, {1_000_000, 5, banded}, {1000, 40, noisy}} {
		b.Run(fmt.Sprintf("n=%d,N=%d", c.n, c.count), func(b *testing.B) {
			var f finite.Family
			for k := range c.count {
				f.Members = append(f.Members, c.member(c.n, k))
			}
			a := c.member(c.n, -1)
			if c.count > 9 {
				a = c.member(c.n, c.count)
			}
			for b.Loop() {
				b.ReportMetric(float64(testkit.Learn(b, a, f, family.Options{}).Report.Queries.Total), "products")
			}
		})
	}
}
