package dense

import (
	"math"

	"github.com/matprobe/matprobe/internal/parallel"
)

// SolveTriangular replaces b by r⁻¹·b, or by r⁻ᵀ·b, reading the upper triangle of r.
func SolveTriangular(r, b Mat, transpose bool) {
	r.mustBe(b.Rows, b.Rows)
	t := triangle{lower: transpose}
	t.set(r.from(0, 0), transpose)
	t.solve(&b)
}

// SolveCholesky replaces b by (rᵀ·r)⁻¹·b, reading the upper triangle of r.
func SolveCholesky(r, b Mat) {
	SolveTriangular(r, b, true)
	SolveTriangular(r, b, false)
}

// SolveTriangularRight replaces b by b·r⁻¹, or by b·r⁻ᵀ, reading the upper triangle of r.
func SolveTriangularRight(r, b Mat, transpose bool) {
	r.mustBe(b.Cols, b.Cols)
	parallel.Range(b.Rows, 128, func(lo, hi int) {
		room := borrow(b.Cols * padded(hi-lo))
		defer giveBack(room)
		rows, t := b.RowRange(lo, hi), Mat{b.Cols, hi - lo, padded(hi - lo), *room}
		t.TransposeFrom(rows)
		SolveTriangular(r, t, !transpose)
		rows.TransposeFrom(t)
	})
}

// InvertTriangular returns r⁻¹, reading the upper triangle of r.
func InvertTriangular(r Mat) Mat {
	inverse := Eye(r.Rows)
	SolveTriangular(r, inverse, false)
	return inverse
}

// triangle is one half of a square matrix.
type triangle struct {
	strided
	lower    bool
	diagonal diagonalKind
}

// diagonalKind says what substitution divides by. The assembly relies on this order.
type diagonalKind int

const (
	stored diagonalKind = iota
	ones
	root // of what is left there, when the triangle is the transpose of the result
)

// smallTriangle is the largest side that goes to the kernel whole.
const smallTriangle = 32

// halve splits n so that the first part is whole vectors.
func halve(n int) int { return roundUp(n/2, 8) }

// solve replaces b by t⁻¹·b. It halves the problem, so that most work is matrix products.
func (t *triangle) solve(b *Mat) {
	n := b.Rows
	if n == 0 || b.Cols == 0 {
		return
	}
	if n <= smallTriangle {
		substitute(n, b.Cols, t, b.from(0, 0))
		return
	}
	lo, hi, restLo, restHi := 0, halve(n), halve(n), n
	if !t.lower {
		lo, hi, restLo, restHi = restLo, restHi, lo, hi
	}
	solved, rest := b.RowRange(lo, hi), b.RowRange(restLo, restHi)
	first, second := triangle{t.from(lo, lo), t.lower, t.diagonal}, triangle{t.from(restLo, restLo), t.lower, t.diagonal}
	first.solve(&solved)
	p := product{m: rest.Rows, n: b.Cols, k: solved.Rows, alpha: -1, beta: 1, a: t.from(restLo, lo), b: solved.view(false), c: rest.view(false)}
	p.compute()
	second.solve(&rest)
}

// Cholesky returns the upper triangular r with a = rᵀ·r, reading the upper
// triangle of a. It reports whether a is positive definite; if not, r is of no use.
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
	for i := range a.Rows {
		row := a.Data[i*a.Stride:][:i+1]
		clear(row[:i])
		ok = ok && row[i] > 0 && row[i] <= math.MaxFloat64
	}
	return ok
}

// cholesky leaves NaN on the diagonal from the first pivot that is not positive.
func cholesky(a *Mat) {
	n := a.Rows
	if n <= smallTriangle {
		t := triangle{lower: true, diagonal: root}
		t.set(a.from(0, 0), true)
		substitute(n, n, &t, a.from(0, 0))
		return
	}
	h := halve(n)
	first, side, rest := a.Slice(0, h, 0, h), a.Slice(0, h, h, n), a.Slice(h, n, h, n)
	cholesky(&first)
	SolveTriangular(first, side, true)
	p := product{m: n - h, n: n - h, k: h, alpha: -1, beta: 1, a: side.view(true), b: side.view(false), c: rest.view(false), upper: true}
	p.compute()
	cholesky(&rest)
}
