package dense

import (
	"math"

	"github.com/matprobe/matprobe/internal/parallel"
)

// epsilon is the spacing of float64 at 1.
const epsilon = 0x1p-52

// QR returns a = q·r, with r upper triangular, a real diagonal in r, and min(m, n)
// orthonormal columns in q whatever the rank of a.
func QR(a Mat) (q, r Mat) {
	if isTall(a) {
		if q, r, ok := choleskyQR(a); ok {
			return q, r
		}
	}
	return treeQR(a)
}

// isTall reports whether a is best reduced to a triangle by blocks of rows.
func isTall(a Mat) bool { return a.Rows >= 4*a.Cols && a.Rows*a.Cols > 1<<12 }

// choleskyQR repeats q ← q·r⁻¹ with rᴴr = qᴴq, which is all matrix products. It
// stops once a round began from a well-conditioned q, and gives up on a round
// that could lose more than two digits of a.
func choleskyQR(a Mat) (q, r Mat, ok bool) {
	const rounds, maxGrowth, wellConditioned = 3, 100, 64
	q = a
	for round := range rounds {
		gram := Gram(q)
		lengths := gram.Real().Diagonal().Col(0)
		for j, square := range lengths {
			if !safeSquare(square) {
				return q, r, false
			}
			lengths[j] = math.Sqrt(square)
		}
		factor, ok := Cholesky(gram)
		if !ok {
			return q, r, false
		}
		inverse := InvertTriangular(factor)
		sizes := inverse.Abs()
		if growth := Mul(sizes, factor.Abs()); !(growth.Norm() <= maxGrowth*float64(a.Cols)) {
			return q, r, false
		}
		if round == 0 {
			q, r = Mul(a, inverse), factor
		} else {
			r = Mul(factor, r)
			MulInPlace(q, inverse)
		}
		// The product of these two norms bounds the squared 2-norm.
		sizes.ScaleRows(lengths)
		if maxRowSum(sizes)*maxRowSum(sizes.T()) <= wellConditioned {
			return q, r, true
		}
	}
	return q, r, false
}

// maxRowSum returns the ∞-norm of a.
func maxRowSum(a Mat) (largest float64) {
	for i := range a.Rows {
		var sum float64
		for _, v := range a.Row(i) {
			sum += math.Abs(v)
		}
		largest = max(largest, sum)
	}
	return largest
}

// RFactor returns a triangle r with rᴴ·r = aᴴ·a: the r of a QR factorisation.
// The matrix a is one or more parts side by side.
func RFactor(parts ...Mat) Mat {
	m, n := parts[0].Rows, totalCols(parts)
	height := leafRows(n)
	if m < 2*height || n == 0 {
		return FactorQR(HStack(parts...)).r
	}
	blocks := (m + height - 1) / height
	f := FieldOf(parts...)
	stack := f.New(blocks*n, n)
	parallel.Range(blocks, max(4, blocks/16), func(lo, hi int) {
		block, room := f.Borrow(height, n)
		defer room.Release()
		h := new(Householder)
		for i := lo; i < hi; i++ {
			rows := min(height, m-i*height)
			block.RowRange(0, rows).stack(parts, i*height)
			block.RowRange(rows, height).Zero()
			h.Factor(block)
			h.RInto(stack.RowRange(i*n, (i+1)*n))
		}
	})
	return RFactor(stack)
}

// leafRows returns how many rows of n columns to factorise at a time.
func leafRows(n int) int { return max(8*n, 1<<14/max(n, 8)) }

// treeQR is Householder QR that factorises blocks of rows which fit in the
// cache, and then the stack of their triangles (TSQR).
func treeQR(a Mat) (q, r Mat) {
	n := a.Cols
	blocks := a.Rows / leafRows(n)
	if blocks < 2 || n == 0 {
		h := FactorQR(a)
		return h.ThinQ(), h.r
	}
	block := func(m Mat, i int) Mat { return m.RowRange(i*m.Rows/blocks, (i+1)*m.Rows/blocks) }
	q, stack := a.Field().New(a.Rows, n), a.Field().New(blocks*n, n)
	parallel.For(blocks, func(i int) {
		h := FactorQR(block(a, i))
		block(stack, i).CopyFrom(h.r)
		block(q, i).CopyFrom(h.ThinQ())
	})
	top, r := treeQR(stack)
	parallel.For(blocks, func(i int) { MulInPlace(block(q, i), block(top, i)) })
	return q, r
}

// Orth returns the left singular vectors of a whose singular values exceed tol times the largest.
func Orth(a Mat, tol float64) Mat {
	u, s := LeftSingular(a)
	return u.ColRange(0, Rank(s, tol))
}

// Rank counts the descending singular values s that exceed tol times the largest.
func Rank(s []float64, tol float64) int {
	rank := 0
	for rank < len(s) && s[rank] > tol*s[0] {
		rank++
	}
	return rank
}

// LeastSquares returns the x of least norm that minimises ‖a·x − b‖. Singular
// values of a that are within its rounding errors count as zero.
func LeastSquares(a, b Mat) Mat {
	b.mustBe(a.Rows, b.Cols)
	tol := epsilon * float64(max(a.Rows, a.Cols))
	if a.Rows < a.Cols {
		q, r := QR(a.T())
		return Mul(q, pseudoSolve(r, a.field().Clone(b), true, tol))
	}
	if isTall(a) {
		q, r := QR(a)
		return pseudoSolve(r, TMul(q, b), false, tol)
	}
	h, y := FactorQR(a), a.field().Clone(b)
	h.ApplyQ(y, true)
	return pseudoSolve(h.r, y.RowRange(0, a.Cols), false, tol)
}

// pseudoSolve multiplies b, which it may overwrite, by the pseudoinverse of the triangle r or of rᴴ.
func pseudoSolve(r, b Mat, transpose bool, tol float64) Mat {
	if r.Norm()*InvertTriangular(r).Norm()*tol < 1 {
		SolveTriangular(r, b, transpose)
		return b
	}
	u, s, v := SVD(r)
	if transpose {
		u, v = v, u
	}
	rank := Rank(s, tol)
	if math.IsNaN(s[0]) {
		rank = len(s) // so that the NaNs reach the answer
	}
	y := TMul(u.ColRange(0, rank), b)
	for i := range rank {
		y.RowRange(i, i+1).Scale(1 / s[i])
	}
	return Mul(v.ColRange(0, rank), y)
}
