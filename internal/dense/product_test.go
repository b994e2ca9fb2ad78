package dense

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
)

func checkGemm(t *testing.T, rng *rand.Rand, m, k, n int) {
	t.Helper()
	a, b, old := gaussian(rng, m, k), gaussian(rng, k, n), gaussian(rng, m, n)
	ab := plainMul(a, b)
	for mode := range 4 {
		transA, transB := mode&1 != 0, mode&2 != 0
		x, y, c := a, b, awkward(rng, old)
		if transA {
			x = plainT(a)
		}
		if transB {
			y = plainT(b)
		}
		alpha, beta := []float64{1, -0.5}[rng.IntN(2)], []float64{0, 1, -2}[rng.IntN(3)]
		if beta == 0 {
			c.Scale(math.NaN())
		}
		Gemm(transA, transB, alpha, awkward(rng, x), awkward(rng, y), beta, c)
		want := tabulate(m, n, func(i, j int) float64 { return alpha*ab.At(i, j) + beta*old.At(i, j) })
		near(t, fmt.Sprintf("Gemm(%v, %v) with k = %d, beta = %v", transA, transB, k, beta), c, want, 1e-11)
		intact(t, c)
	}
}

func TestGemmSmall(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for n := range 42 {
			for _, m := range []int{0, 1, 7, 15, 37} {
				if !testing.Short() || rng.IntN(8) == 0 {
					checkGemm(t, rng, m, []int{0, 1, 2, 9, 32, 67}[rng.IntN(6)], n)
				}
			}
		}
	})
}

func TestGemmRankOneUpdate(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for n := range 60 {
			m := 1 + n%7
			x, y, c := sample(rng, 1, m), sample(rng, 1, n), sample(rng, m, n)
			want := tabulate(m, n, func(i, j int) float64 { return c.At(i, j) - 2*x.At(0, i)*y.At(0, j) })
			Gemm(true, false, -2, x, y, 1, c)
			near(t, "c − 2·xᵀ·y", c, want, 1e-14)
			intact(t, c)
		}
	})
}

func TestGemmBlocked(t *testing.T) {
	shapes := [][3]int{{530, 301, 3}, {5, 20001, 2}, {130, 67, 270}, {300, 1, 1}, {301, 3, 1}, {400, 11, 1}}
	if !testing.Short() {
		shapes = append(shapes, [][3]int{
			{301, 523, 277}, {1030, 700, 1}, {700, 600, 10}, {2, 300, 1500}, {20, 40, 9000}, {9001, 21, 35},
			{45, 9001, 37}, {70, 9001, 1}, {1, 70001, 1}, {300, 1300, 4}, {800, 2, 810}, {30, 5000, 270},
		}...)
	}
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, s := range shapes {
			checkGemm(t, rng, s[0], s[1], s[2])
		}
	})
}

func TestGram(t *testing.T) {
	shapes := [][2]int{{0, 3}, {3, 0}, {1, 1}, {9, 5}, {50, 33}, {3001, 37}}
	if !testing.Short() {
		shapes = append(shapes, [2]int{90001, 1}, [2]int{70, 601}, [2]int{1200, 270})
	}
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, s := range shapes {
			a := sample(rng, s[0], s[1])
			g := Gram(a)
			near(t, "Gram", g, plainMul(plainT(a), a), 1e-13)
			near(t, "its transpose", plainT(g), g, 0)
		}
	})
}

func TestSparseMul(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, rows := range []int{0, 1, 1500} {
			const cols = 13
			full, rowStart := New(rows, cols), []int{0}
			var col []int32
			var val []float64
			for i := range rows {
				for _, j := range rng.Perm(cols)[:rng.IntN(7)] {
					full.Set(i, j, rng.NormFloat64())
					col, val = append(col, int32(j)), append(val, full.At(i, j))
				}
				rowStart = append(rowStart, len(col))
			}
			for _, k := range []int{0, 1, 3, 8, 13, 23, 50} {
				x, dst := sample(rng, cols, k), sample(rng, rows, k)
				SparseMul(dst, rowStart, col, val, x)
				near(t, "SparseMul", dst, plainMul(full, x), 1e-14)
				intact(t, dst)
			}
		}
	})
}

func TestSparseRow(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, k := range []int{0, 1, 3, 8, 37, 70} {
			var r SparseRow
			full := New(1, 13)
			for _, j := range rng.Perm(13)[:k%7] {
				full.Set(0, j, rng.NormFloat64())
				r.Index, r.Values = append(r.Index, int32(j)), append(r.Values, full.At(0, j))
			}
			x, y := sample(rng, 13, k), sample(rng, 2, k)
			want := y.Clone()
			want.RowRange(1, 2).AddScaled(-2, plainMul(full, x))
			r.Gather(&y, 1, -2, &x)
			near(t, "Gather", y, want, 1e-14)
			want = x.Clone()
			want.AddScaled(3, plainMul(plainT(full), y.RowRange(1, 2)))
			r.Scatter(&x, 3, &y, 1)
			near(t, "Scatter", x, want, 1e-14)
			intact(t, x)
			intact(t, y)
		}
	})
}

func TestBadOperandsPanic(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, _ *rand.Rand) {
		short := corner{make([]float64, 8), 3}.mat(3, 3)
		for name, call := range map[string]func(){
			"shapes":        func() { Mul(New(2, 3), New(2, 3)) },
			"short data":    func() { Mul(Eye(3), short) },
			"lengths":       func() { Dot(make([]float64, 2), make([]float64, 3)) },
			"sparse column": func() { SparseMul(New(1, 2), []int{0, 1}, []int32{2}, []float64{1}, Eye(2)) },
			"sparse row":    func() { SparseMul(New(1, 2), []int{0, 2}, []int32{0}, []float64{1}, Eye(2)) },
		} {
			func() {
				defer func() {
					if recover() == nil {
						t.Errorf("%s: no panic", name)
					}
				}()
				call()
			}()
		}
	})
}

func TestSameBitsOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rng := rand.New(rand.NewPCG(3, 4))
	tall, square := gaussian(rng, 9000, 21), gaussian(rng, 380, 380)
	run := func(threads int) []Mat {
		runtime.GOMAXPROCS(threads)
		q, _ := QR(tall)
		tree, _ := treeQR(tall)
		results := []Mat{Gram(tall), Mul(square, square), q, tree, rowOf(tall.ColSumSquares()), rowOf([]float64{tall.Norm()})}
		if testing.Short() {
			return results
		}
		u, _, v := SVD(square)
		_, vectors := SymEig(square)
		return append(results, u, v, vectors, FactorLU(square).factors)
	}
	want := run(1)
	for i, got := range run(5) {
		near(t, fmt.Sprint("result ", i), got, want[i], 0)
	}
}
