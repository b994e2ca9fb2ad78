package dense

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// The checks here multiply with Gemm, which is itself tested against plain loops.

// kinds are the matrices that a factorisation must survive.
var kinds = []struct {
	name string
	make func(rng *rand.Rand, m, n int) Mat
}{
	{"gaussian", gaussian},
	{"rank 3", func(rng *rand.Rand, m, n int) Mat { return Mul(gaussian(rng, m, 3), gaussian(rng, 3, n)) }},
	{"decaying", func(rng *rand.Rand, m, n int) Mat { return Mul(graded(rng, m, n, 1e-7), gaussian(rng, n, n)) }},
	{"zero", func(_ *rand.Rand, m, n int) Mat { return New(m, n) }},
	{"ones", func(_ *rand.Rand, m, n int) Mat { return tabulate(m, n, func(int, int) float64 { return 1 }) }},
	{"huge", func(rng *rand.Rand, m, n int) Mat { a := gaussian(rng, m, n); a.Scale(1e170); return a }},
	{"tiny", func(rng *rand.Rand, m, n int) Mat { a := gaussian(rng, m, n); a.Scale(1e-170); return a }},
	{"shrinking", func(rng *rand.Rand, m, n int) Mat { return graded(rng, m, n, 1e-320) }},
	{"growing", func(rng *rand.Rand, m, n int) Mat { return graded(rng, m, n, 1e40) }},
	{"hilbert", func(_ *rand.Rand, m, n int) Mat {
		return tabulate(m, n, func(i, j int) float64 { return 1 / float64(i+j+1) })
	}},
	{"bidiagonal with zeros", func(rng *rand.Rand, m, n int) Mat {
		return tabulate(m, n, func(i, j int) float64 {
			if j == i+1 || j == i && rng.IntN(3) > 0 {
				return 1
			}
			return 0
		})
	}},
}

// graded returns a Gaussian matrix whose columns scale from 1 to last.
func graded(rng *rand.Rand, m, n int, last float64) Mat {
	a := gaussian(rng, m, n)
	a.ScaleCols(tabulate(1, n, func(_, j int) float64 { return math.Pow(last, float64(j)/float64(max(1, n-1))) }).Data)
	return a
}

// eachMatrix runs check on every kind at the small shapes, and on the first kinds at the large ones.
func eachMatrix(t *testing.T, small, large [][2]int, check func(t *testing.T, rng *rand.Rand, a Mat)) {
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for i, kind := range kinds {
			shapes := small
			if testing.Short() {
				shapes = small[:len(small)-2]
			} else if i < 2 || i < 4 && active == detect() {
				shapes = slices.Concat(small, large)
			}
			for _, s := range shapes {
				t.Run(fmt.Sprint(kind.name, s), func(t *testing.T) {
					a := awkward(rng, kind.make(rng, s[0], s[1]))
					before := a.Clone()
					check(t, rng, a)
					near(t, "the input", a, before, 0)
				})
			}
		}
	})
}

var (
	smallShapes = [][2]int{{0, 3}, {3, 0}, {1, 1}, {1, 5}, {5, 1}, {2, 2}, {9, 17}, {21, 13}, {57, 57}, {601, 11}}
	largeShapes = [][2]int{{381, 370}, {5003, 35}, {23, 3001}}
)

func orthonormal(t *testing.T, what string, q Mat) {
	t.Helper()
	near(t, what+"ᵀ·"+what, TMul(q, q), Eye(q.Cols), 1e-13)
}

func checkQR(t *testing.T, a, q, r Mat) {
	t.Helper()
	q.mustBe(a.Rows, min(a.Rows, a.Cols))
	orthonormal(t, "q", q)
	near(t, "q·r", Mul(q, r), a, 2e-13)
	for i := range r.Rows {
		near(t, "r below the diagonal", rowOf(r.Row(i)[:i]), New(1, i), 0)
	}
}

func TestQR(t *testing.T) {
	eachMatrix(t, smallShapes, largeShapes, func(t *testing.T, _ *rand.Rand, a Mat) {
		q, r := QR(a)
		checkQR(t, a, q, r)

		whole, parts := r.Clone(), RFactor(a.ColRange(0, a.Cols/3), a.ColRange(a.Cols/3, a.Cols))
		parts.Scale(1 / whole.normalize())
		near(t, "RFactor", Gram(parts), Gram(whole), 1e-13)
	})
}

func TestHouseholder(t *testing.T) {
	var h Householder // each matrix finds what the one before left in it
	eachMatrix(t, smallShapes[:9], [][2]int{{290, 270}, {300, 43}}, func(t *testing.T, rng *rand.Rand, a Mat) {
		h.Factor(a)
		checkQR(t, a, h.ThinQ(), h.R())
		q := h.FullQ()
		orthonormal(t, "Q", q)
		near(t, "QCols", h.QCols(a.Rows/3, a.Rows), q.ColRange(a.Rows/3, a.Rows), 1e-13)
		if _, sign := FactorLU(q).LogDet(); sign != h.DetSign() {
			t.Errorf("DetSign = %v, want %v", h.DetSign(), sign)
		}
		for _, transpose := range []bool{false, true} {
			b := gaussian(rng, a.Rows, a.Cols+1)
			left, right := awkward(rng, b), awkward(rng, b.T())
			h.ApplyQ(left, transpose)
			near(t, "ApplyQ", left, Mul(q, b), 1e-13)
			h.ApplyQRight(right, transpose)
			near(t, "ApplyQRight", right, TMul(b, q), 1e-13)
			intact(t, left)
			q = q.T()
		}
	})
}

func TestSVD(t *testing.T) {
	eachMatrix(t, smallShapes, largeShapes, func(t *testing.T, _ *rand.Rand, a Mat) {
		u, s, v := SVD(a)
		if len(s) != min(a.Rows, a.Cols) || !slices.IsSortedFunc(s, func(x, y float64) int { return cmp.Compare(y, x) }) || len(s) > 0 && s[len(s)-1] < 0 {
			t.Fatalf("singular values %v", s)
		}
		orthonormal(t, "u", u)
		orthonormal(t, "v", v)
		left, values := LeftSingular(a)
		near(t, "LeftSingular's values", rowOf(values), rowOf(s), 1e-13)
		near(t, "SingularValues", rowOf(SingularValues(a)), rowOf(s), 1e-13)
		orthonormal(t, "left", left)
		parts := TMul(left, a)
		near(t, "the norms of leftᵀ·a", tabulate(1, len(s), func(_, j int) float64 { return Norm2(parts.Row(j)) }), rowOf(s), 1e-13)
		firstU, _, firstV := LeadingSVD(a, 2)
		near(t, "LeadingSVD's u", firstU, u.ColRange(0, min(2, len(s))), 1e-12)
		near(t, "LeadingSVD's v", firstV, v.ColRange(0, min(2, len(s))), 1e-12)
		u.ScaleCols(s)
		near(t, "u·s·vᵀ", MulT(u, v), a, 1e-12)
	})
}

func TestSymEig(t *testing.T) {
	eachMatrix(t, [][2]int{{0, 0}, {1, 1}, {2, 2}, {3, 3}, {18, 18}, {41, 41}, {64, 64}}, [][2]int{{301, 301}}, func(t *testing.T, _ *rand.Rand, a Mat) {
		values, vectors := SymEig(a)
		if !slices.IsSorted(values) {
			t.Fatalf("eigenvalues %v", values)
		}
		orthonormal(t, "vectors", vectors)
		near(t, "SymEigValues", rowOf(SymEigValues(a)), rowOf(values), 1e-13)
		scaled, want := vectors.Clone(), a.Clone()
		scaled.ScaleCols(values)
		want.Symmetrize()
		near(t, "v·λ·vᵀ", MulT(scaled, vectors), want, 1e-12)
	})
}

func TestNotFiniteGivesNaN(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		for _, rows := range []int{6, 3000} {
			a := gaussian(rand.New(rand.NewPCG(1, 2)), rows, 6)
			a.Set(2, 3, bad)
			_, r := QR(a)
			_, s := LeftSingular(a)
			_, ok := Cholesky(Gram(a))
			square := a.RowRange(0, 6)
			if r.Finite() || ok || !math.IsNaN(s[0]) || !math.IsNaN(SymEigValues(square)[0]) || LeastSquares(a, New(rows, 1)).Finite() {
				t.Errorf("%v in %d rows went unnoticed", bad, rows)
			}
		}
	}
}

func TestLeastSquaresAndOrth(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, c := range [][3]int{{0, 3, 0}, {3, 0, 0}, {4, 4, 0}, {30, 19, 19}, {30, 19, 7}, {19, 30, 19}, {19, 30, 7}, {700, 9, 9}, {700, 9, 4}} {
			m, n, rank := c[0], c[1], c[2]
			for _, unit := range []float64{1e-170, 1, 1e170} {
				// With orthonormal u and v, the pseudoinverse of u·s·vᵀ is v·s⁻¹·uᵀ.
				u, _ := QR(gaussian(rng, m, rank))
				v, _ := QR(gaussian(rng, n, rank))
				b := sample(rng, m, 5)
				us, vs := u.Clone(), v.Clone()
				us.ScaleCols(tabulate(1, rank, func(_, j int) float64 { return unit * float64(j+1) }).Data)
				vs.ScaleCols(tabulate(1, rank, func(_, j int) float64 { return 1 / (unit * float64(j+1)) }).Data)
				a := awkward(rng, MulT(us, v))
				near(t, "LeastSquares", LeastSquares(a, b), Mul(vs, TMul(u, b)), 1e-12)
				basis := Orth(a, 1e-10)
				basis.mustBe(m, rank)
				near(t, "Orth", Mul(basis, TMul(basis, u)), u, 1e-12)
			}
		}
	})
}

func TestTriangular(t *testing.T) {
	sizes := []int{0, 1, 2, 3, 7, 17, 32, 33, 65}
	if !testing.Short() {
		sizes = append(sizes, 301)
	}
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range sizes {
			a := awkward(rng, Gram(gaussian(rng, 2*n, n)))
			r, ok := Cholesky(a)
			if !ok {
				t.Fatalf("n = %d: Cholesky refused a Gram matrix", n)
			}
			near(t, "rᵀ·r", TMul(r, r), a, 1e-14)
			inPlace, solved := awkward(rng, a), awkward(rng, a)
			for i := range n {
				scale(math.NaN(), inPlace.Row(i)[:i])
			}
			CholeskyInPlace(inPlace)
			near(t, "CholeskyInPlace", inPlace, r, 1e-14)
			intact(t, inPlace)
			SolveCholesky(r, solved)
			near(t, "SolveCholesky", solved, Eye(n), 1e-12)
			if n > 0 {
				a.Set(n-1, n-1, -1)
				if _, ok := Cholesky(a); ok {
					t.Errorf("n = %d: Cholesky took an indefinite matrix", n)
				}
			}

			upper, general := awkward(rng, r), sample(rng, n, n)
			for i := range n {
				scale(math.NaN(), upper.Row(i)[:i])
			}
			lu := FactorLU(general)
			for _, transpose := range []bool{false, true} {
				for _, k := range []int{0, 1, 3, 11, 140} {
					x := gaussian(rng, n, k)
					b := awkward(rng, Mul(r, x))
					SolveTriangular(upper, b, transpose)
					near(t, "SolveTriangular", b, x, 1e-12)
					intact(t, b)
					b = awkward(rng, TMul(x, r))
					SolveTriangularRight(upper, b, transpose)
					near(t, "SolveTriangularRight", b, x.T(), 1e-12)
					b = awkward(rng, Mul(general, x))
					lu.Solve(b, transpose)
					near(t, "LU.Solve", b, x, 1e-10)
				}
				r, general = r.T(), general.T()
			}
		}
	})
}

func TestLUDeterminantAndCondition(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, unit := range []float64{1e-170, 1, 1e170} {
		a := gaussian(rng, 37, 37)
		wantLog, wantSign := mat.LogDet(a.Dense())
		a.Scale(unit)
		lu := FactorLU(a)
		logAbs, sign := lu.LogDet()
		near(t, "LogDet, sign", rowOf([]float64{logAbs - 37*math.Log(unit), sign}), rowOf([]float64{wantLog, wantSign}), 1e-10)

		a.SetCol(5, make([]float64, 37))
		lu = FactorLU(a)
		if logAbs, sign := lu.LogDet(); !math.IsInf(logAbs, -1) || sign != 0 {
			t.Errorf("singular matrix: LogDet %v, %v", logAbs, sign)
		}
	}
}

// Bands with entries of wild sizes, exact zeros and near ties are what stalls a QR iteration.
func TestIterationsConvergeOnHostileBands(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	entries := []func() float64{
		func() float64 { return rng.NormFloat64() * math.Pow(10, -20*rng.Float64()) },
		func() float64 { return math.Pow(10, -300*rng.Float64()) },
		func() float64 { return float64(rng.IntN(3) - 1) },
		func() float64 { return 1 + 1e-15*rng.NormFloat64() },
		func() float64 { return 1e-15 * rng.NormFloat64() },
	}
	trials := 3000
	if testing.Short() {
		trials = 100
	}
	for range trials {
		n, diagonal, beside := 2+rng.IntN(20), entries[rng.IntN(len(entries))], entries[rng.IntN(len(entries))]
		a := New(n, n)
		for i := range n {
			if a.Set(i, i, diagonal()); i > 0 {
				a.Set(i-1, i, beside())
			}
		}
		u, s, v := SVD(a)
		u.ScaleCols(s)
		near(t, "u·s·vᵀ", MulT(u, v), a, 1e-13)

		values, vectors := SymEig(a)
		scaled := vectors.Clone()
		scaled.ScaleCols(values)
		a.Symmetrize()
		near(t, "v·λ·vᵀ", MulT(scaled, vectors), a, 1e-13)
	}
}

func TestLQ(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		var f LQ
		for _, s := range [][2]int{{1, 1}, {3, 5}, {4, 4}, {7, 8}, {13, 13}, {38, 64}, {78, 97}} {
			a := gaussian(rng, s[0], s[1])
			for i := range a.Rows {
				a.RowRange(i, i+1).Scale(float64(min(1, (i+1)%6))) // some rows are zero
			}
			f.Reset(s[0], s[1]).CopyFrom(a)
			l := f.Factor().Clone()
			for i := range l.Rows {
				clear(l.Row(i)[i+1:])
			}
			near(t, "l·lᵀ", plainMul(l, plainT(l)), plainMul(a, plainT(a)), 1e-13)
		}
	})
}

func TestOrthonormalize(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, f := range []Field{Real, Complex} {
		basis, _ := QR(f.sample(rng, 300, 7))
		for _, c := range []struct {
			cols, rank int
			size       float64 // of the part outside the basis
		}{{1, 1, 1}, {1, 0, 1}, {5, 5, 1}, {5, 5, 1e-9}, {5, 2, 1e-3}, {5, 0, 1}} {
			y := Mul(basis, f.sample(rng, 7, c.cols))
			Gemm(false, false, c.size, f.sample(rng, 300, c.rank), f.sample(rng, c.rank, c.cols), 1, y)
			q, inside, r := Orthonormalize(y.Clone(), 1e-12, func(y Mat) Mat { return ProjectOut(y, basis) })
			q.mustBe(300, c.rank)
			unitary(t, "the wider basis", HStack(basis, q))
			agrees(t, "W·c + q·r", Mul(HStack(basis, q), VStack(inside, r)), plainOf(y), 1e-13)
		}
	}
}
