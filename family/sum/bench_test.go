package sum

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/linop"
)

// combs returns a symmetric operator that takes no memory: a diagonal plus
// Σ u·uᵀ/(j+1), where the j-th unit vector u is constant on the indices that are
// j modulo 4·rank. It also returns the norm of the terms beyond the rank.
func combs(n, rank int) (a linop.Operator, tail float64) {
	terms := 4 * rank
	for j := rank; j < terms; j++ {
		tail = math.Hypot(tail, 1/float64(j+1))
	}
	return linop.Func{Rows: n, Symmetric: true, Apply: func(_ context.Context, dst, x *mat.Dense) error {
		in, out, sums := dense.Of(x), dense.Of(dst), dense.New(terms, x.RawMatrix().Cols)
		for i := range n {
			dense.Axpy(float64(terms)/float64(n)/float64(i%terms+1), in.Row(i), sums.Row(i%terms))
		}
		parallel.Range(n, 1<<14, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				copy(out.Row(i), sums.Row(i%terms))
				dense.Axpy(0.01*(1.5+math.Sin(float64(i))), in.Row(i), out.Row(i))
			}
		})
		return nil
	}}, tail
}

// BenchmarkMemory reports the most memory held, garbage included, over the size of the model.
func BenchmarkMemory(b *testing.B) {
	const n, rank = 2_000_000, 50
	a, tail := combs(n, rank)
	for b.Loop() {
		debug.FreeOSMemory()
		var peak uint64
		watch := func(family.Progress) {
			var m runtime.MemStats
			runtime.ReadMemStats(&m)
			peak = max(peak, m.Sys-m.HeapReleased)
		}
		res, err := family.Learn(context.Background(), a, Family{pattern.Diagonal{}, rank}, family.Options{Progress: watch})
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(peak)/float64(8*res.Model.Parameters()), "models")
		b.ReportMetric(float64(res.Report.Queries.Total), "products")
		b.ReportMetric(res.Report.Error.Estimate/tail, "ratio")
	}
}
