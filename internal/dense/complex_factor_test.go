package dense

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"
)

// eachComplexMatrix is eachMatrix with each kind as it is but held as complex, and
// with random phases on its rows and columns. The first kind is complex throughout.
func eachComplexMatrix(t *testing.T, small [][2]int, large [][2]int, check func(t *testing.T, rng *rand.Rand, a Mat)) {
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for i, kind := range kinds {
			shapes := small
			if testing.Short() {
				shapes = small[i%3:][:3]
			} else if i < 2 && active == detect() {
				shapes = slices.Concat(small, large)
			}
			for _, s := range shapes {
				t.Run(fmt.Sprint(kind.name, s), func(t *testing.T) {
					entries, angles, turned := kind.make(rng, s[0], s[1]), gaussian(rng, 1, s[0]+s[1]).Data, float64(min(1, rng.IntN(4)))
					p := fill(s[0], s[1], func(r, c int) complex128 {
						if i == 0 {
							return complex(entries.At(r, c), rng.NormFloat64())
						}
						return cmplx.Rect(entries.At(r, c), 3*turned*(angles[r]+angles[s[0]+c]))
					})
					a := p.in(Complex, rng)
					check(t, rng, a)
					written(t, "the input", a, p, 0)
				})
			}
		}
	})
}

var complexShapes = [][2]int{{0, 3}, {3, 0}, {9, 17}, {21, 13}, {1, 1}, {1, 5}, {5, 1}, {2, 2}, {41, 39}, {450, 10}}

func unitary(t *testing.T, what string, q Mat) {
	t.Helper()
	same(t, what+"ᴴ·"+what, plainOf(q).as(Adjoint).mul(plainOf(q)), plainOf(Eye(q.Cols)), 1e-13)
}

func upperWithRealDiagonal(t *testing.T, r Mat) {
	t.Helper()
	agrees(t, "the triangle", r, fill(r.Rows, r.Cols, func(i, j int) complex128 {
		return []complex128{0, complex(real(r.AtC(i, j)), 0), r.AtC(i, j)}[1+max(-1, min(j-i, 1))]
	}), 0)
}

func TestComplexQR(t *testing.T) {
	eachComplexMatrix(t, complexShapes, [][2]int{{270, 260}, {4100, 9}}, func(t *testing.T, _ *rand.Rand, a Mat) {
		q, r := QR(a)
		unitary(t, "q", q)
		upperWithRealDiagonal(t, r)
		same(t, "q·r", plainOf(q).mul(plainOf(r)), plainOf(a), 2e-13)
		whole, parts := r.Clone(), RFactor(a.ColRange(0, a.Cols/3), a.ColRange(a.Cols/3, a.Cols))
		parts.Scale(1 / whole.normalize())
		agrees(t, "RFactor", Gram(parts), plainOf(Gram(whole)), 1e-13)
	})
}

func TestComplexHouseholder(t *testing.T) {
	var h Householder
	eachComplexMatrix(t, complexShapes[:9], [][2]int{{130, 9}}, func(t *testing.T, rng *rand.Rand, a Mat) {
		for _, a := range []Mat{a, a.Real()} {
			h.Factor(a)
			full := Complex.sample(rng, a.Rows, a.Rows)
			h.QInto(full, 0)
			q := plainOf(full)
			same(t, "Det", number(h.Det()), number(q.det()), 1e-12)
			same(t, "Q·R", plainOf(h.ThinQ()).mul(plainOf(h.R())), plainOf(a), 2e-13)
			for _, transpose := range []bool{false, true} {
				left, right, op := Complex.sample(rng, a.Rows, 1+a.Rows%37*5), Complex.sample(rng, 3, a.Rows), AdjointIf(transpose)
				wantLeft, wantRight := q.as(op).mul(plainOf(left)), plainOf(right).mul(q.as(op))
				h.ApplyQ(left, transpose)
				written(t, "ApplyQ", left, wantLeft, 1e-13)
				h.ApplyQRight(right, transpose)
				written(t, "ApplyQRight", right, wantRight, 1e-13)
			}
		}
	})
}

func TestComplexSVD(t *testing.T) {
	eachComplexMatrix(t, complexShapes, [][2]int{{290, 250}, {9, 700}}, func(t *testing.T, _ *rand.Rand, a Mat) {
		u, s, v := SVD(a)
		if FieldOf(u) != Complex || FieldOf(v) != Complex || len(s) > 0 && (s[len(s)-1] < 0 || s[0] != slices.Max(s)) {
			t.Fatalf("singular values %v", s)
		}
		unitary(t, "u", u)
		unitary(t, "v", v)
		same(t, "u·s·vᴴ", plainOf(u).timesDiagonal(s).mul(plainOf(v).as(Adjoint)), plainOf(a), 1e-12)
		near(t, "SingularValues", rowOf(SingularValues(a)), rowOf(s), 1e-13)
		first, _, _ := LeadingSVD(a, 2)
		agrees(t, "LeadingSVD", first, plainOf(u.ColRange(0, min(2, len(s)))), 1e-12)
	})
}

func TestHermitianEigenvalues(t *testing.T) {
	eachComplexMatrix(t, [][2]int{{0, 0}, {1, 1}, {18, 18}, {2, 2}, {3, 3}, {41, 41}}, [][2]int{{130, 130}}, func(t *testing.T, _ *rand.Rand, a Mat) {
		values, vectors := SymEig(a)
		unitary(t, "vectors", vectors)
		p, v := plainOf(a), plainOf(vectors)
		same(t, "v·λ·vᴴ", v.timesDiagonal(values).mul(v.as(Adjoint)), p.plus(0.5, 0.5, p.as(Adjoint)), 1e-12)
		near(t, "SymEigValues", rowOf(SymEigValues(a)), rowOf(values), 1e-13)
	})
}

func TestComplexLQ(t *testing.T) {
	var f LQ
	eachComplexMatrix(t, [][2]int{{1, 1}, {3, 5}, {13, 13}, {4, 4}, {7, 8}, {38, 64}}, nil, func(t *testing.T, rng *rand.Rand, a Mat) {
		filled := f.ResetIn(Complex, a.Rows, a.Cols)
		filled.CopyFrom(a)
		filled.normalize()
		p, factor := plainOf(filled), f.Factor()
		l := fill(a.Rows, a.Rows, func(i, j int) complex128 { return factor.AtC(i, j) * complex(float64(min(1, max(0, i-j+1))), 0) })
		upperWithRealDiagonal(t, l.as(Adjoint).in(Complex, rng))
		same(t, "l·lᴴ", l.mul(l.as(Adjoint)), p.mul(p.as(Adjoint)), 1e-13)
	})
	rng := rand.New(rand.NewPCG(1, 2))
	for _, field := range []Field{Real, Complex} {
		f.ResetIn(field, 21, 30).CopyFrom(field.sample(rng, 21, 30))
		l, x := f.Factor().Clone(), Complex.sample(rng, 1, 21)
		for i := range l.Rows {
			l.Slice(i, i+1, i+1, l.Cols).Zero()
		}
		r := Mul(x, l)
		f.Substitute(r)
		agrees(t, "Substitute", r, plainOf(x), 1e-12)
	}
}

func TestOverflowInRealLeastSquaresStaysReal(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	a := Real.sample(rng, 60, 40)
	a.Set(3, 3, math.Inf(1))
	if x := LeastSquares(a, Real.sample(rng, 60, 40)); x.Field() != Real || x.Finite() {
		t.Errorf("the solution is %v, and finite: %v", x.Field(), x.Finite())
	}
}

func TestLQOfStairs(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		var f LQ
		for _, field := range []Field{Real, Complex} {
			for _, n := range []int{1, 2, 5, 23} {
				a := field.sample(rng, n, 2*n)
				for i := range n {
					a.Slice(i, i+1, 2*i+2, 2*n).Zero()
				}
				f.ResetIn(field, n, 2*n).CopyFrom(a)
				l := f.FactorStairs(2).Clone()
				for i := range n {
					l.Slice(i, i+1, i+1, n).Zero()
				}
				agrees(t, "l·lᴴ", MulT(l, l), plainOf(MulT(a, a)), 1e-13)
			}
		}
	})
}

func TestComplexSolves(t *testing.T) {
	sizes := []int{0, 1, 2, 7, 16, 17, 33}
	if !testing.Short() {
		sizes = append(sizes, 32, 75)
	}
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range sizes {
			for _, f := range []Field{Real, Complex} {
				gram := Gram(f.sample(rng, 2*n, n))
				r := plainOf(gram).in(f, rng)
				spoilBelowDiagonal(r)
				if !CholeskyInPlace(r) {
					t.Fatalf("n = %d: Cholesky refused a Gram matrix", n)
				}
				upperWithRealDiagonal(t, r)
				same(t, "rᴴ·r", plainOf(r).as(Adjoint).mul(plainOf(r)), plainOf(gram), 1e-14)
				if gram.Slice(max(n-1, 0), n, max(n-1, 0), n).Zero(); n > 0 && CholeskyInPlace(gram) {
					t.Errorf("n = %d: Cholesky took an indefinite matrix", n)
				}
				unit := []float64{1e-170, 1, 1e170}[n%3]
				r.ScaleRowsBy(f.sample(rng, n, 1))
				r.Scale(unit)
				checkSolves(t, rng, r, f.sample(rng, n, n), unit)
			}
		}
	})
}

func spoilBelowDiagonal(m Mat) {
	for i := range m.Rows {
		m.Slice(i, i+1, 0, i).Scale(math.NaN())
	}
}

func checkSolves(t *testing.T, rng *rand.Rand, r, general Mat, unit float64) {
	n, upper, want := r.Rows, plainOf(r), plainOf(general).det()
	spoilBelowDiagonal(r)
	general.Scale(unit)
	lu := FactorLU(general)
	logAbs, phase := lu.LogDetC()
	same(t, "LogDetC", number(phase*complex(math.Exp(logAbs-float64(n)*math.Log(unit)), 0)), number(want), 1e-9)
	for _, transpose := range []bool{false, true} {
		for _, k := range []int{0, 1, 3, 11, 40} {
			x, op := plainOf(Complex.sample(rng, n, k)), AdjointIf(transpose)
			b := upper.as(op).mul(x).in(Complex, rng)
			SolveTriangular(r, b, transpose)
			written(t, "SolveTriangular", b, x, 1e-11)
			b = x.as(Adjoint).mul(upper.as(op)).in(Complex, rng)
			SolveTriangularRight(r, b, transpose)
			written(t, "SolveTriangularRight", b, x.as(Adjoint), 1e-11)
			b = plainOf(general).as(op).mul(x).in(Complex, rng)
			lu.Solve(b, transpose)
			written(t, "LU.Solve", b, x, 1e-10)
		}
	}
}

func TestComplexLeastSquares(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, f := range mixtures {
		for _, c := range [][3]int{{0, 3, 0}, {30, 19, 19}, {30, 19, 7}, {19, 30, 19}, {19, 30, 7}, {700, 9, 9}, {700, 9, 4}} {
			u, _ := QR(f[0].sample(rng, c[0], c[2]))
			v, _ := QR(f[0].sample(rng, c[1], c[2]))
			s, inverse := make([]float64, c[2]), make([]float64, c[2])
			for j := range s {
				s[j], inverse[j] = float64(j+1), 1/float64(j+1)
			}
			pu, pv, b := plainOf(u), plainOf(v), f[1].sample(rng, c[0], 5)
			a := pu.timesDiagonal(s).mul(pv.as(Adjoint)).in(f[0], rng)
			agrees(t, "LeastSquares", LeastSquares(a, b), pv.timesDiagonal(inverse).mul(pu.as(Adjoint).mul(plainOf(b))), 1e-12)
		}
	}
}

func TestComplexSingularAndNotFinite(t *testing.T) {
	a := Complex.sample(rand.New(rand.NewPCG(1, 2)), 6, 6)
	a.ColRange(2, 3).Zero()
	if logAbs, phase := FactorLU(a).LogDetC(); !math.IsInf(logAbs, -1) || phase != 0 {
		t.Errorf("singular matrix: LogDetC %v, %v", logAbs, phase)
	}
	a.SetC(2, 3, complex(0, math.Inf(1)))
	_, r := QR(a)
	if _, ok := Cholesky(Gram(a)); ok || a.Finite() || r.Finite() || !math.IsNaN(SingularValues(a)[0]) || !math.IsNaN(SymEigValues(a)[0]) {
		t.Error("an infinite imaginary part went unnoticed")
	}
}
