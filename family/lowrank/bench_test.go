package lowrank

import (
	"context"
	"math"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

// BenchmarkStored learns rank 50 of a dense matrix with singular values 1/i.
func BenchmarkStored(b *testing.B) {
	const n, k = 4096, 50
	values := spectrumOf(n, harmonic)
	a := dense.New(n, n)
	for i, v := range values {
		a.Set(i, i, v)
	}
	for side := range 2 {
		dense.FactorQR(random.New(uint64(side), "mix").Gaussian(n, 8)).ApplyQ(a, false)
		a = a.T()
	}
	op := linop.NewDense(a.Dense())
	var res *family.Result
	var seed uint64
	var products, own float64
	for b.Loop() {
		res = learn(b, op, k, family.Options{Eps: 0.01, Seed: seed})
		seed, products, own = seed+1, products+float64(res.Report.Queries.Total), own+res.Report.Seconds.Learner
	}
	b.ReportMetric(products/float64(seed), "products")
	b.ReportMetric(own/float64(seed), "own-s")
	b.ReportMetric(float64(res.Report.Rounds), "rounds")
	m := res.Model.(*Model)
	av := dense.Mul(a, m.v)
	av.ScaleCols(m.s)
	captured := 2*dense.Inner(m.u, av) - dense.Dot(m.s, m.s)
	b.ReportMetric(math.Sqrt(a.SumSquares()-captured)/dense.Norm2(values[k:]), "ratio")
}

// BenchmarkLong learns from a million unknowns.
func BenchmarkLong(b *testing.B) {
	a := diagonal(spectrumOf(1e6, harmonic))
	b.ReportAllocs()
	for b.Loop() {
		learn(b, a, 10, family.Options{})
	}
}

// BenchmarkHighRank learns rank 300, one product at a time.
func BenchmarkHighRank(b *testing.B) {
	a := diagonal(spectrumOf(4000, harmonic))
	for b.Loop() {
		b.ReportMetric(float64(learn(b, a, 300, family.Options{}).Report.Queries.Total), "products")
	}
}

// BenchmarkProject truncates a matrix with a flat spectrum that has been read.
func BenchmarkProject(b *testing.B) {
	a := random.New(0, "a").Gaussian(2000, 2000)
	l := &learner{Problem: contract.Problem{Rows: a.Rows, Cols: a.Cols}, rank: 20}
	for b.Loop() {
		if _, err := l.Project(context.Background(), a, 0); err != nil {
			b.Fatal(err)
		}
	}
}
