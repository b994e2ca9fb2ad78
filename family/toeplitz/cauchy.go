package toeplitz

import (
	"cmp"
	"context"
	"math"
	"math/cmplx"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
)

// displacementRank is that of a Toeplitz plus a Hankel matrix.
const displacementRank = 4

// cauchyLike is a Toeplitz plus a Hankel matrix A between two cosine transforms.
// C = Q₂·A·Q₄, for the types II and IV, has the entries
//
//	C[i,j] = gᵢᵀ·hⱼ / (2·cos(πi/n) − 2·cos(π(j+½)/n)),
//
// where each generator gᵢ and hⱼ holds four numbers. The transforms have the same
// determinant, ±1.
type cauchyLike struct {
	g, h dense.Mat // a generator in each row; those of h are conjugated
	grid
}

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
	h, err := cosineIV(ctx, h)
	h.Conjugate()
	return cauchyLike{cosineII(g), h, newGrid(n)}, err
}

// cosineIV returns Q₄·x, for the orthonormal cosine transform of type IV.
func cosineIV(ctx context.Context, x dense.Mat) (y dense.Mat, err error) {
	q, y := fft.NewDCT4(x.Rows), x.Field().New(x.Rows, x.Cols)
	for p := range x.Field().Planes() {
		err = cmp.Or(err, q.Mul(ctx, y.Plane(p), x.Plane(p)))
	}
	return y, err
}

// cosineII returns Q₂·x, for the orthonormal cosine transform of type II.
func cosineII(x dense.Mat) dense.Mat {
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
	return rows.As(dense.PlainTransposed)
}

// grid holds the nodes 2·cos(πk/2n), each named by its k. Row i has the node 2i,
// and column j has 2j + 1.
type grid struct{ sines []float64 } // of πk/4n

func newGrid(n int) grid {
	sines := make([]float64, 4*n+1)
	for k := range 2*n + 1 {
		sines[k] = math.Sin(math.Pi * float64(k) / float64(4*n))
		sines[4*n-k] = sines[k]
	}
	return grid{sines}
}

// size returns the number of nodes.
func (g grid) size() int { return len(g.sines) / 2 }

// gap returns node a minus node b, with all its digits however close they are.
func (g grid) gap(a, b int) float64 {
	if a > b {
		return -4 * g.sines[a+b] * g.sines[a-b]
	}
	return 4 * g.sines[a+b] * g.sines[b-a]
}

// kernel returns the matrix of the reciprocal gaps between two lists of nodes.
func (g grid) kernel(rows, cols []int) dense.Mat {
	k := dense.New(len(rows), len(cols))
	for i, a := range rows {
		row := k.Row(i)
		for j, b := range cols {
			row[j] = 1 / g.gap(a, b)
		}
	}
	return k
}
