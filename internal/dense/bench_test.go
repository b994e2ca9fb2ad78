package dense

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// uniform fills a matrix much faster than gaussian does.
func uniform(rows, cols int) Mat {
	m, rng := New(rows, cols), rand.NewPCG(uint64(rows), uint64(cols))
	for i := range m.Data {
		m.Data[i] = float64(int64(rng.Uint64())) * 0x1p-63
	}
	return m
}

func (f Field) uniform(rows, cols int) Mat {
	return f.Wrap(rows, cols, uniform(f.Planes()*rows, cols).Data)
}

// BenchmarkKernel times products with an m×n result and an inner sum of k
// terms, named <op>/<m>x<k>x<n>: mul is a·b, tmul aᵀ·b, mult a·bᵀ and gram aᵀ·a.
func BenchmarkKernel(b *testing.B) {
	const tall = 200_000
	for _, group := range []struct {
		op     string
		shapes [][3]int
	}{
		{"mul", [][3]int{
			{4096, 4096, 1}, {4096, 4096, 4}, {4096, 4096, 8}, {4096, 4096, 10}, {4096, 4096, 16}, {4096, 4096, 24}, {4096, 4096, 64},
			{tall, 16, 16}, {tall, 64, 1}, {tall, 64, 4}, {tall, 64, 64}, {20_000, 400, 400}, {4, 64, tall},
			{2048, 2048, 2048}, {16, 16, 16}, {40, 90, 1}, {40, 1, 90}, {40, 70, 40}, {200, 200, 200},
		}},
		{"tmul", [][3]int{
			{4096, 4096, 1}, {4096, 4096, 4}, {4096, 4096, 8}, {4096, 4096, 10}, {4096, 4096, 16}, {4096, 4096, 24}, {4096, 4096, 64},
			{64, tall, 1}, {64, tall, 4}, {64, tall, 16}, {400, 20_000, 8}, {2048, 2048, 2048}, {40, 70, 40},
		}},
		{"mult", [][3]int{{64, tall, 1}, {64, tall, 4}, {4096, 50, 4096}, {40, 70, 40}}},
		{"gram", [][3]int{{8, 2_000_000, 8}, {64, tall, 64}, {400, 20_000, 400}}},
	} {
		for _, s := range group.shapes {
			m, k, n := s[0], s[1], s[2]
			b.Run(fmt.Sprintf("%s/%dx%dx%d", group.op, m, k, n), func(b *testing.B) {
				run := productOf(group.op, m, k, n)
				run()
				for b.Loop() {
					run()
				}
			})
		}
	}
}

func productOf(op string, m, k, n int) func() {
	x, c := uniform(m, k), New(m, n)
	if op == "gram" {
		return func() { Gram(Wrap(k, m, x.Data)) }
	}
	y := uniform(k, n)
	if op == "tmul" {
		x = Wrap(k, m, x.Data)
	}
	if op == "mult" {
		y = Wrap(n, k, y.Data)
	}
	return func() { Gemm(op == "tmul", op == "mult", 1, x, y, 0, c) }
}

// BenchmarkFactor times factorisations of an m×n matrix, named <op>/<m>x<n>.
func BenchmarkFactor(b *testing.B) {
	identity := Eye(40)
	for _, group := range []struct {
		op     string
		run    func(a Mat)
		shapes [][2]int
	}{
		{"householder", func(a Mat) { FactorQR(a) }, [][2]int{{70, 40}, {40, 70}, {1000, 1000}}},
		{"qr", func(a Mat) { QR(a) }, [][2]int{{70, 40}, {4096, 60}, {200_000, 32}}},
		{"tree", func(a Mat) { treeQR(a) }, [][2]int{{4096, 60}, {200_000, 32}}},
		{"left", func(a Mat) { LeftSingular(a) }, [][2]int{{16, 32}, {40, 30}}},
		{"svd", func(a Mat) { SVD(a) }, [][2]int{{40, 30}, {100, 100}, {500, 500}, {1000, 1000}}},
		{"leading", func(a Mat) { LeadingSVD(a, 16) }, [][2]int{{256, 256}, {1024, 1024}}},
		{"eigen", func(a Mat) { SymEig(a) }, [][2]int{{30, 30}, {100, 100}, {500, 500}, {1000, 1000}}},
		{"lu", func(a Mat) { FactorLU(a) }, [][2]int{{40, 40}, {1000, 1000}}},
		{"solve", func(a Mat) { SolveTriangular(identity, a, true) }, [][2]int{{40, 1}, {40, 90}}},
		{"cholesky", func(a Mat) { Cholesky(a) }, [][2]int{{40, 40}, {1000, 1000}}},
		{"transpose", func(a Mat) { a.T() }, [][2]int{{70, 40}, {200_000, 16}, {2048, 2048}}},
	} {
		for _, s := range group.shapes {
			b.Run(fmt.Sprintf("%s/%dx%d", group.op, s[0], s[1]), func(b *testing.B) {
				a := uniform(s[0], s[1])
				if group.op == "cholesky" {
					a = Gram(uniform(2*s[0], s[0]))
				}
				for b.Loop() {
					group.run(a)
				}
			})
		}
	}
}

// BenchmarkSparseMul times a matrix of 17 bands and a million rows.
func BenchmarkSparseMul(b *testing.B) {
	const n, reach = 1_000_000, 8
	rowStart, col := make([]int, 1, n+1), make([]int32, 0, n*(2*reach+1))
	for i := range n {
		for j := max(0, i-reach); j < min(n, i+reach+1); j++ {
			col = append(col, int32(j))
		}
		rowStart = append(rowStart, len(col))
	}
	val := uniform(1, len(col)).Data
	for _, k := range []int{1, 8, 16, 25} {
		b.Run(fmt.Sprint(k), func(b *testing.B) {
			x, dst := uniform(n, k), uniform(n, k)
			for b.Loop() {
				SparseMul(dst, rowStart, col, val, x)
			}
		})
	}
}

// BenchmarkTiny times what a tree does at each of its nodes.
func BenchmarkTiny(b *testing.B) {
	for _, f := range []Field{Real, Complex} {
		b.Run(f.String(), f.benchmarkTiny)
	}
}

func (f Field) benchmarkTiny(b *testing.B) {
	for _, n := range []int{4, 8, 16, 29, 64} {
		a, q, c, column := f.uniform(2*n, n), f.New(2*n, n), f.New(n, n), f.New(n, 1)
		gram, h := Gram(a), FactorQR(a)
		r, _ := Cholesky(gram)
		for _, op := range []struct {
			name string
			run  func()
		}{
			{"copy", func() { c.CopyFrom(a.RowRange(0, n)) }},
			{"mul", func() { Gemm(false, false, 1, gram, r, 0, c) }},
			{"mult", func() { Gemm(false, true, 1, gram, r, 0, c) }},
			{"cholesky", func() { c.CopyFrom(gram); CholeskyInPlace(c) }},
			{"solve", func() { c.CopyFrom(gram); SolveCholesky(r, c) }},
			{"solve1", func() { SolveCholesky(r, column) }},
			{"factor", func() { h.Factor(a) }},
			{"q", func() { h.QInto(q, 0) }},
			{"svd", func() { SVD(r) }},
		} {
			b.Run(fmt.Sprint(op.name, "/", n), func(b *testing.B) {
				for b.Loop() {
					op.run()
				}
			})
		}
	}
}

func BenchmarkLQ(b *testing.B) {
	var f LQ
	for _, field := range []Field{Real, Complex} {
		a := field.uniform(78, 96)
		b.Run(field.String(), func(b *testing.B) {
			for b.Loop() {
				f.ResetIn(field, a.Rows, a.Cols).CopyFrom(a)
				f.Factor()
			}
		})
	}
}
