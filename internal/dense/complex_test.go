package dense

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestComplexGemm(t *testing.T) {
	shapes := [][3]int{{0, 3, 2}, {2, 0, 3}, {1, 1, 1}, {5, 1, 7}, {1, 9, 1}, {13, 7, 1}, {9, 17, 11}, {37, 20, 35}, {300, 3, 1}}
	if !testing.Short() {
		shapes = append(shapes, [][3]int{{530, 301, 2}, {3, 9001, 5}, {2, 300, 400}, {140, 150, 130}}...)
	}
	scalars := []complex128{0, 1, -2, 0.5 - 3i}
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, s := range shapes {
			for _, f := range append(mixtures, [2]Field{Real, Real}) {
				a, b, old := plainOf(f[0].sample(rng, s[0], s[1])), plainOf(f[1].sample(rng, s[1], s[2])), plainOf(Complex.sample(rng, s[0], s[2]))
				ab := a.mul(b)
				for _, form := range rng.Perm(16)[:min(16, 2+1e5/(1+s[0]*s[1]*s[2]))] {
					opA, opB, alpha, beta := Op(form/4), Op(form%4), scalars[1+rng.IntN(3)], scalars[rng.IntN(4)]
					c := old.in(Complex, rng)
					if beta == 0 {
						c.Scale(math.NaN())
					}
					GemmC(opA, opB, alpha, a.as(opA).in(f[0], rng), b.as(opB).in(f[1], rng), beta, c)
					written(t, fmt.Sprint("GemmC ", s, f, opA, opB, alpha, beta), c, ab.plus(alpha, beta, old), 1e-12)
				}
			}
		}
	})
}

func TestComplexProductsAreAdjoint(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, f := range mixtures {
			a, b := f[0].sample(rng, 41, 35), f[1].sample(rng, 35, 35)
			pa, pb := plainOf(a), plainOf(b)
			agrees(t, "Mul", Mul(a, b), pa.mul(pb), 1e-14)
			agrees(t, "MulT", MulT(a, b), pa.mul(pb.as(Adjoint)), 1e-14)
			agrees(t, "TMul", TMul(b, a.T()), pb.as(Adjoint).mul(pa.as(Adjoint)), 1e-14)
			agrees(t, "MulInPlace", MulInPlace(Complex.Clone(a), b), pa.mul(pb), 1e-14)
			g := Gram(a)
			agrees(t, "Gram", g, pa.as(Adjoint).mul(pa), 1e-14)
			agrees(t, "its adjoint", g.T(), plainOf(g), 0)
		}
	})
}

func TestComplexEntrywise(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		shapes := [][2]int{{0, 3}, {3, 0}, {1, 1}, {1, 9}, {5, 4}, {13, 33}, {300, 1}, {303, 3}}
		if !testing.Short() && active == detect() {
			shapes = append(shapes, [2]int{401, 330})
		}
		for _, s := range shapes {
			for _, f := range []Field{Real, Complex} {
				checkEntrywise(t, rng, Complex.sample(rng, s[0], s[1]), f.sample(rng, s[0], s[1]))
			}
		}
	})
}

func checkEntrywise(t *testing.T, rng *rand.Rand, a, b Mat) {
	m, n, pa, pb := a.Rows, a.Cols, plainOf(a), plainOf(b)
	byRow, byCol := b.Field().sample(rng, m, 1), b.Field().sample(rng, 1, n)
	check := func(what string, change func(c Mat), want func(i, j int) complex128) {
		t.Helper()
		c := pa.in(Complex, rng)
		change(c)
		written(t, what, c, fill(m, n, want), 1e-15)
	}
	for op := range Adjoint + 1 {
		check("SetTo", func(c Mat) { c.SetTo(op, pb.as(op).in(b.Field(), rng)) }, pb.at)
	}
	check("CopyFrom", func(c Mat) { c.CopyFrom(b) }, pb.at)
	check("TransposeFrom", func(c Mat) { c.TransposeFrom(b.T()) }, pb.at)
	check("Zero", Mat.Zero, func(int, int) complex128 { return 0 })
	check("Conjugate", Mat.Conjugate, pa.as(Conjugated).at)
	for _, z := range []complex128{3, 2 - 1i} {
		check("ScaleC", func(c Mat) { c.ScaleC(z) }, pa.plus(z, 0, pa).at)
		check("AddScaledC", func(c Mat) { c.AddScaledC(z, b) }, pa.plus(1, z, pb).at)
	}
	check("MulEntries", func(c Mat) { c.MulEntries(b) }, func(i, j int) complex128 { return pa.at(i, j) * pb.at(i, j) })
	check("ComplexProduct", func(c Mat) { ComplexProduct{Conjugate: true, Add: true}.Into(c, a, Complex.Promote(b)) },
		func(i, j int) complex128 { return pa.at(i, j) * (1 + cmplx.Conj(pb.at(i, j))) })
	rows := func(i, j int) complex128 { return byRow.AtC(i, 0) * pa.at(i, j) }
	cols := func(i, j int) complex128 { return byCol.AtC(0, j) * pa.at(i, j) }
	for _, op := range []Op{AsIs, PlainTransposed} {
		check("ScaleRowsBy", func(c Mat) { c.ScaleRowsBy(byRow.As(op)) }, rows)
		check("ScaleColsBy", func(c Mat) { c.ScaleColsBy(byCol.As(op)) }, cols)
	}
	if b.Field() == Real {
		check("ScaleCols", func(c Mat) { c.ScaleCols(byCol.Row(0)) }, cols)
	}
	check("AddToDiagonal", func(c Mat) { c.AddToDiagonal(2i) }, func(i, j int) complex128 {
		if i == j {
			return pa.at(i, j) + 2i
		}
		return pa.at(i, j)
	})
	agrees(t, "Abs", a.Abs(), fill(m, n, func(i, j int) complex128 { return complex(cmplx.Abs(pa.at(i, j)), 0) }), 1e-15)

	colInners := func(x, y plain) (each plain, sum complex128) {
		each = fill(1, n, func(_, j int) (dot complex128) {
			for i := range m {
				dot += cmplx.Conj(x.at(i, j)) * y.at(i, j)
			}
			sum += dot
			return dot
		})
		return each, sum
	}
	each, sum := colInners(pb, pa)
	sums := Complex.New(1, n)
	AddColInners(sums, 2, b, a)
	agrees(t, "AddColInners", sums, each.plus(2, 0, each), 1e-12)
	same(t, "InnerC", number(InnerC(b, a)), number(sum), 1e-11)
	same(t, "InnerC reversed", number(InnerC(a, b)), number(cmplx.Conj(sum)), 1e-11)
	each, sum = colInners(pa, pa)
	agrees(t, "ColSumSquares", rowOf(a.Clone().ColSumSquares()), each, 1e-13)
	for _, unit := range []float64{0x1p-700, 1, 0x1p700} {
		scaled := a.Clone()
		scaled.Scale(unit)
		same(t, "Norm", number(complex(scaled.Norm()/unit, 0)), number(cmplx.Sqrt(sum)), 1e-13)
	}
}

func TestComplexArranging(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	a, b := Complex.sample(rng, 19, 19), sample(rng, 19, 19)
	mixed := fill(19, 19, func(i, j int) complex128 { return []Mat{b, a}[min(j/4, 1)].AtC(i, j) })
	agrees(t, "HStack", HStack(b.ColRange(0, 4), a.ColRange(4, 4), a.ColRange(4, 19)), mixed, 0)
	agrees(t, "VStack", VStack(b.T().RowRange(0, 4), a.T().RowRange(4, 19)), mixed.as(Adjoint), 0)
	grown := NewColumns(19, 0)
	for j := range 19 {
		grown.Append([]Mat{b, a}[min(j/4, 1)].ColRange(j, j+1))
	}
	agrees(t, "Columns", grown.Mat(), mixed, 0)
	if a.RowRange(3, 3).Field() != Complex || Mul(a.ColRange(0, 0), b.RowRange(0, 0)).Field() != Complex {
		t.Error("an empty matrix lost its field")
	}

	for _, src := range []Mat{a, b} {
		perm, shuffled, back := rng.Perm(19)[:7], Complex.sample(rng, 7, 19), a.Clone()
		GatherRows(shuffled, src, perm)
		agrees(t, "GatherRows", shuffled, fill(7, 19, func(i, j int) complex128 { return src.AtC(perm[i], j) }), 0)
		ScatterRows(back, src.RowRange(0, 7), perm)
		agrees(t, "ScatterRows", back, fill(19, 19, func(i, j int) complex128 {
			if k := slices.Index(perm, i); k >= 0 {
				return src.AtC(k, j)
			}
			return a.AtC(i, j)
		}), 0)
	}
	hermitian, symmetric, p := a.Clone(), a.Clone(), plainOf(a)
	hermitian.Symmetrize()
	symmetric.SymmetrizePlain()
	agrees(t, "Symmetrize", hermitian, p.plus(0.5, 0.5, p.as(Adjoint)), 0)
	agrees(t, "SymmetrizePlain", symmetric, p.plus(0.5, 0.5, p.as(PlainTransposed)), 0)
	agrees(t, "Diagonal", a.RowRange(1, 6).Diagonal(), fill(5, 1, func(i, _ int) complex128 { return p.at(i+1, i) }), 0)
	agrees(t, "Reshape", a.Clone().Reshape(1, 361), plain{1, 361, p.data}, 0)
	everyOther := a.View(func(m Mat) Mat { return Mat{Rows: 10, Cols: 19, Stride: 2 * m.Stride, Data: m.Data} })
	agrees(t, "View", everyOther, fill(10, 19, func(i, j int) complex128 { return p.at(2*i, j) }), 0)
	if !Equal(a, a.Clone()) || Equal(a, a.As(Conjugated)) || Equal(b, Complex.Clone(b)) {
		t.Error("Equal is wrong")
	}
}

func TestInterleaving(t *testing.T) {
	want := plain{2, 3, []complex128{1, 2i, 3 - 1i, -4, 5 + 5i, 0.5i}}
	m := FromComplex(2, 3, want.data)
	agrees(t, "FromComplex", m, want, 0)
	single := make([]complex64, 8)
	Interleave(single, 5, m)
	padded := Complex.sample(rand.New(rand.NewPCG(1, 2)), 2, 3)
	Deinterleave(padded, single, 5)
	written(t, "through complex64", padded, want, 0)
	part := mat.NewCDense(4, 4, nil).Slice(1, 3, 1, 4).(*mat.CDense)
	m.CopyToCDense(part)
	agrees(t, "through CDense", FromCDense(part), want, 0)
	if !mat.CEqual(m.CDense(), part) || !slices.Equal(m.Real().Complex128s(), []complex128{1, 0, 3, -4, 5, 0}) {
		t.Errorf("got %v and %v", m.CDense(), m.Real().Complex128s())
	}
}

func TestComplexSparse(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, f := range mixtures {
			full, rowStart, all := f[0].New(40, 13), []int{0}, SparseRow{}
			for i := range full.Rows {
				for _, j := range rng.Perm(13)[:(i+5)%7] {
					v := f[0].sample(rng, 1, 1).AtC(0, 0)
					full.SetC(i, j, v)
					if all.Index, all.Values = append(all.Index, int32(j)), append(all.Values, real(v)); f[0] == Complex {
						all.Imag = append(all.Imag, imag(v))
					}
				}
				rowStart = append(rowStart, len(all.Index))
			}
			r, row := all, plainOf(full.RowRange(0, 1))
			r.Index = r.Index[:rowStart[1]]
			for _, k := range []int{0, 1, 3, 8, 37} {
				x, dst := f[1].sample(rng, 13, k), Complex.sample(rng, 40, k)
				SparseMulC(dst, rowStart, all.Index, all.Values, all.Imag, x)
				written(t, "SparseMulC", dst, plainOf(full).mul(plainOf(x)), 1e-14)
				for op, gather := range map[Op]func(*Mat, int, float64, *Mat){AsIs: r.Gather, Conjugated: r.GatherConjugate} {
					want := plainOf(dst.RowRange(2, 3)).plus(1, -2, row.as(op).mul(plainOf(x)))
					gather(&dst, 2, -2, &x)
					agrees(t, "Gather", dst.RowRange(2, 3), want, 1e-14)
				}
				for op, scatter := range map[Op]func(*Mat, float64, *Mat, int){Adjoint: r.Scatter, PlainTransposed: r.ScatterPlain} {
					y := Complex.sample(rng, 13, k)
					want := plainOf(y).plus(1, 3, row.as(op).mul(plainOf(x.RowRange(4, 5))))
					scatter(&y, 3, &x, 4)
					written(t, "Scatter", y, want, 1e-14)
				}
			}
		}
	})
}

func TestNoImaginaryPartIsDropped(t *testing.T) {
	z, x, two := FromComplex(2, 2, []complex128{2, 1i, -1i, 3}), Eye(2), []float64{0, 0}
	row := SparseRow{Index: []int32{1}, Values: []float64{1}}
	for want, calls := range map[error][]func(){
		errNotReal: {
			func() { z.At(0, 0) }, func() { z.Set(1, 1, 0) }, func() { z.Row(0) }, func() { z.Col(0) }, func() { z.SetCol(0, two) },
			func() { z.Dense() }, func() { Inner(x, z) }, func() { AddColDots(two, 1, z, x) }, func() { AddMoments(two, two, 0, x, z) },
			func() { z.SetSigns([]uint64{0, 0}) }, func() { FactorLU(z).LogDet() }, func() { FactorQR(z).DetSign() }, func() { FromPlanes(z, x) },
		},
		errNotComplex: {
			func() { x.CopyFrom(z) }, func() { x.AddScaled(1, z) }, func() { x.TransposeFrom(z) }, func() { x.MulEntries(z) }, func() { x.Imag() },
			func() { x.SetC(0, 0, 1i) }, func() { x.ScaleC(1i) }, func() { x.AddScaledC(1i, x) }, func() { x.AddToDiagonal(1i) },
			func() { x.ScaleRowsBy(z.RowRange(0, 1)) }, func() { x.ScaleColsBy(z.RowRange(0, 1)) }, func() { AddColInners(rowOf(two), 1, x, z) },
			func() { Gemm(false, false, 1, Eye(2), z, 0, x) }, func() { GemmC(AsIs, AsIs, 1i, Eye(2), Eye(2), 1, x) }, func() { MulInPlace(x, z) },
			func() { GatherRows(x, z, []int{0, 1}) }, func() { ScatterRows(x, z, []int{0, 1}) }, func() { Deinterleave(x, make([]complex64, 4), 2) },
			func() { SolveTriangular(z, x, false) }, func() { SolveTriangularRight(z, x, false) }, func() { FactorLU(z).Solve(x, true) },
			func() { FactorQR(z).ApplyQ(x, false) }, func() { FactorQR(z).QInto(x, 0) }, func() { FactorQR(z).RInto(x) },
			func() { SparseMul(x, []int{0, 0, 1}, row.Index, row.Values, z) }, func() { row.Gather(&x, 0, 1, &z) }, func() { row.Scatter(&x, 1, &z, 0) },
		},
	} {
		for i, call := range calls {
			func() {
				defer func() {
					if got := recover(); fmt.Sprint(got) != want.Error() {
						t.Errorf("call %d: got the panic %v, want %v", i, got, want)
					}
				}()
				call()
			}()
		}
	}
	if cap(z.Data) != 0 || cap(z.RowRange(1, 2).Data) != 0 {
		t.Error("Data can be resliced")
	}
}
