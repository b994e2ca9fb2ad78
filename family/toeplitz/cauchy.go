package toeplitz

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/cmplxs"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
	"github.com/matprobe/matprobe/linop"
)

// displacementRank is that of a Toeplitz plus a Hankel matrix.
const displacementRank = 4

// cauchyLike is a Toeplitz plus a Hankel matrix A between two cosine transforms.
// C = Q₂·A·Q₄, for the types II and IV, has the entries
//
//	C[i,j] = gᵢᵀ·hⱼ / (2·cos(πi/n) − 2·cos(π(j+½)/n)),
//
// where each generator gᵢ and hⱼ holds four numbers. Swapping rows and taking
// Schur complements keep that form, so elimination with pivoting can work on the
// generators alone, in O(n²) time and O(n) memory. The transforms have the same
// determinant, ±1.
type cauchyLike struct{ g, h dense.Mat } // a generator in each column

// newCauchyLike transforms the n×n matrix that has the given entries, for n > 2.
//
// The transforms diagonalise tridiag(1, 0, 1) with the corner entries 1, 1 and
// 1, −1. The generators factorise Y₂·A − A·Y₄, which is zero inside its border.
func newCauchyLike(ctx context.Context, field dense.Field, n int, at func(i, j int) complex128) (cauchyLike, error) {
	displaced := func(i, j int) complex128 {
		next := -at(i, j)
		if j+1 < n {
			next = at(i, j+1)
		}
		return at(max(i-1, 0), j) + at(min(i+1, n-1), j) - at(i, max(j-1, 0)) - next
	}
	g, h := field.New(n, displacementRank), field.New(n, displacementRank)
	for side, edge := range []int{0, n - 1} {
		g.SetC(edge, side, 1)
		h.SetC(edge, 2+side, 1)
		for k := range n {
			if h.SetC(k, side, displaced(edge, k)); 0 < k && k < n-1 {
				g.SetC(k, 2+side, displaced(k, edge))
			}
		}
	}
	h, err := cosineColumns(ctx, h)
	return cauchyLike{cosineRows(g), h.As(dense.PlainTransposed)}, err
}

// cosineColumns returns Q₄·x, for the orthonormal cosine transform of type IV.
func cosineColumns(ctx context.Context, x dense.Mat) (y dense.Mat, err error) {
	q, y := fft.NewDCT4(x.Rows), x.Field().New(x.Rows, x.Cols)
	for p := range x.Field().Planes() {
		err = cmp.Or(err, q.Mul(ctx, y.Plane(p), x.Plane(p)))
	}
	return y, err
}

// cosineRows returns (Q₂·x)ᵀ, for the orthonormal cosine transform of type II.
func cosineRows(x dense.Mat) dense.Mat {
	n := x.Rows
	plan, z, rows := fft.NewPlan(2*n), make([]complex128, 2*n), x.Field().New(x.Cols, n)
	for p := range x.Field().Planes() {
		for c := range x.Cols {
			clear(z)
			dense.Interleave(z, 1, x.Plane(p).ColRange(c, c+1))
			plan.Forward(z)
			row := rows.Plane(p).Row(c)
			for k := range row {
				row[k] = real(z[k] * cmplx.Rect(math.Sqrt(2/float64(n)), -math.Pi*float64(k)/float64(2*n)))
			}
			row[0] /= math.Sqrt2
		}
	}
	return rows
}

// node is 2·cos θ, held as 2·sin²(θ/2) and 2·cos²(θ/2) so that the difference of
// two keeps its digits at both ends, where the nodes crowd.
type node struct{ sin, cos float64 }

func (a node) minus(b node) float64 { return a.cos*b.sin - a.sin*b.cos }

// nodes returns those at θ = π(k+offset)/n.
func nodes(n int, offset float64) []node {
	part := func(k float64) float64 { return 2 * math.Pow(math.Sin(math.Pi*k/float64(2*n)), 2) }
	all := make([]node, n)
	for k := range all {
		all[k] = node{part(float64(k) + offset), part(float64(n-k) - offset)}
	}
	return all
}

// determinant is a logarithm and a phase.
type determinant struct {
	logAbs float64
	phase  complex128
}

// eliminate returns A⁻¹·b and det A, by Gauss–Jordan elimination with row
// pivoting. A row that has been a pivot goes on as a row of the inverse, with the
// node of its column, so no factor is stored.
func (c cauchyLike) eliminate(ctx context.Context, b dense.Mat) (dense.Mat, determinant, error) {
	n, det := b.Rows, determinant{phase: 1}
	g, h := dense.VStack(c.g, cosineRows(b)), c.h.Clone()
	rowNodes, columnNodes, line := nodes(n, 0), nodes(n, 0.5), g.Field().New(1, n)
	for k, own := range columnNodes {
		if k%orthonormalEvery == 0 && n-k >= displacementRank {
			if err := context.Cause(ctx); err != nil {
				return b, det, err
			}
			orthonormalise(g.RowRange(0, displacementRank), h.ColRange(k, n))
		}
		combineRows(line, g, columnOf(h, k))
		divideByGaps(line, rowNodes, own)
		p := k + largestAt(line.ColRange(k, n))
		pivot, pivotNode, pivotRow := line.AtC(0, p), rowNodes[p], columnOf(g, p)
		if pivot == 0 {
			return b, det, fmt.Errorf("%w: it has a zero pivot; try a shift", linop.ErrSingular)
		}
		if det.logAbs, det.phase = det.logAbs+math.Log(cmplx.Abs(pivot)), det.phase*over(pivot, cmplx.Abs(pivot)); p != k {
			det.phase = -det.phase
		}
		line.SetC(0, p, line.AtC(0, k))
		g.ColRange(p, p+1).CopyFrom(g.ColRange(k, k+1))
		cmplxs.Scale(1/pivot, pivotRow)
		subtractOuter(g, pivotRow, line)
		for r, v := range pivotRow {
			g.SetC(r, k, v)
		}
		rowNodes[p] = rowNodes[k]
		rowNodes[k] = own

		row, rest := line.ColRange(k+1, n), h.ColRange(k+1, n)
		combineRows(row, rest, pivotRow[:displacementRank])
		divideByGaps(row, columnNodes[k+1:], pivotNode)
		minus := columnOf(h, k) // the gaps were taken the other way round
		cmplxs.Scale(-1, minus)
		subtractOuter(rest, minus, row)
	}
	x, err := cosineColumns(ctx, g.RowRange(displacementRank, g.Rows).As(dense.PlainTransposed))
	return x, det, err
}

func columnOf(m dense.Mat, j int) []complex128 { return m.ColRange(j, j+1).Complex128s() }

// divideByGaps divides each entry of a row by its node minus the given one.
func divideByGaps(row dense.Mat, nodes []node, from node) {
	for p := 0; p < row.Field().Planes() && !row.Empty(); p++ {
		entries := row.Plane(p).Row(0)
		for j, own := range nodes {
			entries[j] /= own.minus(from)
		}
	}
}

// orthonormalEvery is how many steps the generators may grow unchecked.
const orthonormalEvery = 32

// orthonormalise makes the rows of h orthonormal and keeps gᵀ·h. Otherwise both
// can grow while their product does not, and its digits cancel.
func orthonormalise(g, h dense.Mat) {
	q, r := dense.QR(h.T())
	h.TransposeFrom(q)
	g.CopyFrom(dense.Mul(r.As(dense.Conjugated), g))
}

// combineRows sets dst to the combination of the first rows of m.
func combineRows(dst, m dense.Mat, weights []complex128) {
	dst.Zero()
	for r, w := range weights {
		dst.AddScaledC(w, m.RowRange(r, r+1))
	}
}

// subtractOuter subtracts the column u times the row v from m.
func subtractOuter(m dense.Mat, u []complex128, v dense.Mat) {
	for r, w := range u {
		m.RowRange(r, r+1).AddScaledC(-w, v)
	}
}

// largestAt returns the place of the entry of a row that has the largest real or imaginary part.
func largestAt(row dense.Mat) (at int) {
	var most float64
	for p := range row.Field().Planes() {
		for j, x := range row.Plane(p).Row(0) {
			if size := math.Abs(x); size > most {
				at, most = j, size
			}
		}
	}
	return at
}
