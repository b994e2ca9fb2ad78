package dense

import (
	"math"

	"github.com/matprobe/matprobe/internal/parallel"
)

// SolveTriangular replaces b by r⁻¹·b, or by r⁻ᴴ·b, reading the upper triangle of r.
func SolveTriangular(r, b Mat, transpose bool) { solveHalf(&r, transpose, stored, transpose, &b) }

// SolveUnitLower replaces b by l⁻¹·b, or by l⁻ᴴ·b, reading what is below the diagonal of l and taking ones on it.
func SolveUnitLower(l, b Mat, transpose bool) { solveHalf(&l, !transpose, ones, transpose, &b) }

// solveHalf solves with the lower or upper half of a, or of aᴴ.
func solveHalf(a *Mat, lower bool, diagonal diagonalKind, transpose bool, b *Mat) {
	a.mustBe(b.Rows, b.Rows)
	var t triangle
	if t.lower, t.diagonal = lower, diagonal; a.imag == nil {
		t.set(a.from(0, 0), transpose)
	} else {
		b.mustHold(Complex)
		t.imag = t.operand(a, 0, 0, AdjointIf(transpose))
	}
	t.solve(b)
}

// SolveCholesky replaces b by (rᴴ·r)⁻¹·b, reading the upper triangle of r.
func SolveCholesky(r, b Mat) {
	solveHalf(&r, true, stored, true, &b)
	solveHalf(&r, false, stored, false, &b)
}

// SolveTriangularRight replaces b by b·r⁻¹, or by b·r⁻ᴴ, reading the upper triangle of r.
func SolveTriangularRight(r, b Mat, transpose bool) {
	r.mustBe(b.Cols, b.Cols)
	f := b.Field()
	parallel.Range(b.Rows, 128, func(lo, hi int) {
		room := Borrow(f.Planes() * b.Cols * padded(hi-lo))
		defer room.Release()
		rows, t := b.RowRange(lo, hi), f.padded(b.Cols, hi-lo, padded(hi-lo), room.Data)
		t.TransposeFrom(rows)
		SolveTriangular(r, t, !transpose)
		rows.TransposeFrom(t)
	})
}

// InvertTriangular returns r⁻¹, reading the upper triangle of r.
func InvertTriangular(r Mat) Mat {
	inverse := r.field().Eye(r.Rows)
	SolveTriangular(r, inverse, false)
	return inverse
}

// triangle is one half of a square matrix.
type triangle struct {
	strided
	imag     imaginary
	lower    bool
	diagonal diagonalKind
}

// known returns the row that a step of substitution finds among m, and the rows lo to hi−1 found before it.
func (t *triangle) known(m, step int) (i, lo, hi int) {
	if t.lower {
		return step, 0, step
	}
	return m - 1 - step, m - step, m
}

// diagonalKind says what substitution divides by. The assembly relies on this order.
type diagonalKind int

const (
	stored diagonalKind = iota
	ones
	root // of what is left there, when the triangle is the transpose of the result
)

// smallTriangle is the largest side that goes to the kernel whole. The diagonal kind
// root allows half as much in a complex matrix.
const smallTriangle = 32

// halve splits n so that the first part is whole vectors.
func halve(n int) int { return roundUp(n/2, 8) }

// solve replaces b by t⁻¹·b.
func (t *triangle) solve(b *Mat) {
	switch n := b.Rows; {
	case n == 0 || b.Cols == 0:
	case n > smallTriangle:
		t.solveInHalves(b)
	case b.imag == nil:
		substitute(n, b.Cols, t, b.from(0, 0))
	case t.imag.sign != 0:
		complexSubstitute(n, b.Cols, t, b.planar())
	default:
		substitute(n, b.Cols, t, b.re())
		substitute(n, b.Cols, t, b.im())
	}
}

// solveInHalves leaves most of the work to matrix products.
func (t *triangle) solveInHalves(b *Mat) {
	n := b.Rows
	lo, hi, restLo, restHi := 0, halve(n), halve(n), n
	if !t.lower {
		lo, hi, restLo, restHi = restLo, restHi, lo, hi
	}
	solved, rest := b.RowRange(lo, hi), b.RowRange(restLo, restHi)
	part := *t
	part.moveTo(t, lo, lo)
	part.solve(&solved)
	part.moveTo(t, restLo, lo)
	var p product
	p.m, p.n, p.k, p.alpha, p.beta, p.a = rest.Rows, b.Cols, solved.Rows, -1, 1, part.strided
	p.computeWith(part.imag, p.b.operand(b, lo, 0, AsIs), p.c.operand(b, restLo, 0, AsIs))
	part.moveTo(t, restLo, restLo)
	part.solve(&rest)
}

// moveTo makes t start at entry (i, j) of whole.
func (t *triangle) moveTo(whole *triangle, i, j int) {
	at := i*t.row + j*t.col
	t.data, t.imag = whole.data[at:], whole.imag.from(at)
}

// Cholesky returns the upper triangular r with a = rᴴ·r and a real diagonal, reading the
// upper triangle of a. It reports whether a is positive definite; if not, r is of no use.
func Cholesky(a Mat) (r Mat, ok bool) {
	r = a.Clone()
	return r, CholeskyInPlace(r)
}

// CholeskyInPlace is Cholesky that replaces a by r.
func CholeskyInPlace(a Mat) (ok bool) {
	if a.mustBe(a.Rows, a.Rows); a.Rows == 0 {
		return true
	}
	cholesky(&a)
	ok = true
	re, im := a.re(), a.im()
	for i := range a.Rows {
		row := re.row(i, i+1)
		clear(row[:i])
		ok = ok && row[i] > 0 && row[i] <= math.MaxFloat64
	}
	for i := 0; i < a.Rows && a.imag != nil; i++ {
		clear(im.row(i, i))
	}
	return ok
}

// cholesky leaves NaN on the diagonal from the first pivot that is not positive.
func cholesky(a *Mat) {
	n := a.Rows
	if n*a.field().Planes() <= smallTriangle {
		solveHalf(a, true, root, true, a)
		for i := 0; i < n && a.imag != nil; i++ {
			a.im().from(i, i).data[0] = 0
		}
		return
	}
	h := halve(n)
	first, side, rest := a.Slice(0, h, 0, h), a.Slice(0, h, h, n), a.Slice(h, n, h, n)
	cholesky(&first)
	solveHalf(&first, true, stored, true, &side)
	p := product{m: n - h, n: n - h, k: h, alpha: -1, beta: 1, upper: true}
	p.computeOn(Adjoint, AsIs, &side, &side, &rest)
	cholesky(&rest)
}
