package toeplitz

import (
	"context"
	"fmt"
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
	"github.com/matprobe/matprobe/linop"
)

// displacementRank is that of a Toeplitz plus a Hankel matrix.
const displacementRank = 4

// cauchyLike is a Toeplitz plus a Hankel matrix A between two cosine transforms.
// C = Q₂·A·Q₄, for the types II and IV, has the entries
//
//	C[i,j] = ⟨gᵢ, hⱼ⟩ / (2·cos(πi/n) − 2·cos(π(j+½)/n)),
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
func newCauchyLike(ctx context.Context, n int, at func(i, j int) float64) (cauchyLike, error) {
	displaced := func(i, j int) float64 {
		next := -at(i, j)
		if j+1 < n {
			next = at(i, j+1)
		}
		return at(max(i-1, 0), j) + at(min(i+1, n-1), j) - at(i, max(j-1, 0)) - next
	}
	g, h := dense.New(n, displacementRank), dense.New(n, displacementRank)
	for side, edge := range []int{0, n - 1} {
		g.Set(edge, side, 1)
		h.Set(edge, 2+side, 1)
		for k := range n {
			if h.Set(k, side, displaced(edge, k)); 0 < k && k < n-1 {
				g.Set(k, 2+side, displaced(k, edge))
			}
		}
	}
	err := fft.NewDCT4(n).Mul(ctx, h, h.Clone())
	return cauchyLike{cosineRows(g), h.T()}, err
}

// cosineRows returns (Q₂·x)ᵀ, for the orthonormal cosine transform of type II.
func cosineRows(x dense.Mat) dense.Mat {
	n := x.Rows
	plan, z, rows := fft.NewPlan(2*n), make([]complex128, 2*n), dense.New(x.Cols, n)
	for c := range x.Cols {
		clear(z)
		for j, v := range x.Col(c) {
			z[j] = complex(v, 0)
		}
		plan.Forward(z)
		for k := range n {
			rows.Set(c, k, real(z[k]*cmplx.Rect(math.Sqrt(2/float64(n)), -math.Pi*float64(k)/float64(2*n))))
		}
		rows.Row(c)[0] /= math.Sqrt2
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

// determinant is a logarithm and a sign.
type determinant struct{ logAbs, sign float64 }

// eliminate returns A⁻¹·b and det A, by Gauss–Jordan elimination with row
// pivoting. A row that has been a pivot goes on as a row of the inverse, with the
// node of its column, so no factor is stored.
func (c cauchyLike) eliminate(ctx context.Context, b dense.Mat) (dense.Mat, determinant, error) {
	n, det := b.Rows, determinant{sign: 1}
	g, h := dense.VStack(c.g, cosineRows(b)), c.h.Clone()
	rowNodes, columnNodes, line := nodes(n, 0), nodes(n, 0.5), make([]float64, n)
	for k, own := range columnNodes {
		if k%orthonormalEvery == 0 && n-k >= displacementRank {
			if err := context.Cause(ctx); err != nil {
				return b, det, err
			}
			orthonormalise(g.RowRange(0, displacementRank), h.ColRange(k, n))
		}
		combineRows(line, g, h.Col(k))
		for i, other := range rowNodes {
			line[i] /= other.minus(own)
		}
		p := k + largestAt(line[k:])
		pivot, pivotNode, pivotRow := line[p], rowNodes[p], g.Col(p)
		if pivot == 0 {
			return b, det, fmt.Errorf("%w: it has a zero pivot; try a shift", linop.ErrSingular)
		}
		if det.logAbs += math.Log(math.Abs(pivot)); (pivot < 0) != (p != k) {
			det.sign = -det.sign
		}
		line[p], rowNodes[p] = line[k], rowNodes[k]
		g.SetCol(p, g.Col(k))
		floats.Scale(1/pivot, pivotRow)
		subtractOuter(g, pivotRow, line)
		g.SetCol(k, pivotRow)
		rowNodes[k] = own

		row, rest := line[k+1:], h.ColRange(k+1, n)
		combineRows(row, rest, pivotRow[:displacementRank])
		for j, other := range columnNodes[k+1:] {
			row[j] /= pivotNode.minus(other)
		}
		subtractOuter(rest, h.Col(k), row)
	}
	x := dense.New(n, b.Cols)
	return x, det, fft.NewDCT4(n).Mul(ctx, x, g.RowRange(displacementRank, g.Rows).T())
}

// orthonormalEvery is how many steps the generators may grow unchecked.
const orthonormalEvery = 32

// orthonormalise makes the rows of h orthonormal and keeps gᵀ·h. Otherwise both
// can grow while their product does not, and its digits cancel.
func orthonormalise(g, h dense.Mat) {
	q, r := dense.QR(h.T())
	h.TransposeFrom(q)
	g.CopyFrom(dense.Mul(r, g))
}

// combineRows sets dst to the combination of the first rows of m.
func combineRows(dst []float64, m dense.Mat, weights []float64) {
	clear(dst)
	for r, w := range weights {
		dense.Axpy(w, m.Row(r), dst)
	}
}

// subtractOuter subtracts u·vᵀ from m.
func subtractOuter(m dense.Mat, u, v []float64) {
	for r, w := range u {
		dense.Axpy(-w, v, m.Row(r))
	}
}

func largestAt(v []float64) (at int) {
	var most float64
	for i, x := range v {
		if size := math.Abs(x); size > most {
			at, most = i, size
		}
	}
	return at
}
