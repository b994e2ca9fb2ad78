package toeplitz

import (
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// skeleton stands for a range of rows, or of columns, in its blocks off the diagonal.
// There 1/(x − z) is interpolated in x from a few of the range's nodes, so the blocks
// lie in the span of the interpolants times each of the four generators.
type skeleton struct {
	nodes []int
	r     dense.Mat // those products in the orthonormal basis, generator by generator
}

// nested returns the matrix in nested form. The skeletons depend on the grid alone,
// and have O(log n · log 1/ε) nodes, so no block off the diagonal is ever formed.
func (c cauchyLike) nested(ctx context.Context, leaf int) (*hier.Form, error) {
	tree := hier.NewTree(c.g.Rows, leaf)
	blocks := make([]hier.Blocks, len(tree.Nodes))
	rows, cols := make([]skeleton, len(blocks)), make([]skeleton, len(blocks))
	err := tree.Up(ctx, func(_ *arena.Scratch, i int) {
		v, b := tree.Nodes[i], &blocks[i]
		b.U, rows[i] = c.basis(v, 0, c.g, rows)
		b.V, cols[i] = c.basis(v, 1, c.h, cols)
		if v.IsLeaf() {
			b.D = dense.MulT(c.g.RowRange(v.Lo, v.Hi), c.h.RowRange(v.Lo, v.Hi))
			b.D.MulEntries(c.kernel(nodesOf(v, 0), nodesOf(v, 1)))
			return
		}
		l, r := v.Left, v.Left+1
		b.Upper, b.Lower = c.coupling(rows[l], cols[r]), c.coupling(rows[r], cols[l])
		clear(rows[l : r+1])
		clear(cols[l : r+1])
	})
	return &hier.Form{Tree: tree, Blocks: blocks}, err
}

// nodesOf lists the nodes of the rows of v for the parity 0, and of its columns for 1.
func nodesOf(v hier.Node, parity int) []int {
	nodes := make([]int, v.Size())
	for k := range nodes {
		nodes[k] = 2*(v.Lo+k) + parity
	}
	return nodes
}

// basis returns the basis and the skeleton of v on one side, given those of its children.
func (c cauchyLike) basis(v hier.Node, parity int, generators dense.Mat, all []skeleton) (dense.Mat, skeleton) {
	// Gaps shrink towards the ends of the grid, and the digits of gᵢᵀ·hⱼ cancel as much.
	n := generators.Rows
	tol := nestedError * float64(min(v.Hi, n-v.Lo)) / float64(n)
	poles := c.around(2*v.Lo-1-parity, 2*v.Hi+1-parity)
	if !v.IsLeaf() {
		l, r := all[v.Left], all[v.Left+1]
		nodes, weights := c.interpolate(slices.Concat(l.nodes, r.nodes), poles, tol)
		q, triangle := dense.QR(dense.VStack(l.times(weights.RowRange(0, len(l.nodes))), r.times(weights.RowRange(len(l.nodes), weights.Rows))))
		return q, skeleton{nodes, triangle}
	}
	nodes, weights := c.interpolate(nodesOf(v, parity), poles, tol)
	span := generators.Field().New(v.Size(), displacementRank*len(nodes))
	for k := range displacementRank {
		part := span.ColRange(k*len(nodes), (k+1)*len(nodes))
		part.CopyFrom(weights)
		part.ScaleRowsBy(generators.Slice(v.Lo, v.Hi, k, k+1))
	}
	q, triangle := dense.QR(span)
	return q, skeleton{nodes, triangle}
}

// times returns r·diag(m, m, m, m).
func (s skeleton) times(m dense.Mat) dense.Mat {
	product := s.r.Field().New(s.r.Rows, displacementRank*m.Cols)
	for k := range displacementRank {
		dense.Gemm(false, false, 1, s.r.ColRange(k*m.Rows, (k+1)*m.Rows), m, 0, product.ColRange(k*m.Cols, (k+1)*m.Cols))
	}
	return product
}

func (g grid) coupling(rows, cols skeleton) dense.Mat {
	return dense.MulT(rows.times(g.kernel(rows.nodes, cols.nodes)), cols.r)
}

// around samples every second node from below downwards and from above upwards, ever
// more thinly, as far as the ends of the grid.
func (g grid) around(below, above int) (nodes []int) {
	walk := func(from, step, room int) {
		for d := 0; d < room/2; d += 1 + d/poleThinning {
			nodes = append(nodes, from+d*step)
		}
		if room >= 0 {
			nodes = append(nodes, from+room/2*step)
		}
	}
	walk(below, -2, below)
	walk(above, 2, g.size()-1-above)
	return nodes
}

// interpolate chooses some xₛ among the nodes, and returns the weights with which
// 1/(x − z) ≈ Σ weights[x,s]/(xₛ − z) for every node x and every z among the poles.
//
// Interpolation with the poles zₛ has the relative error r(x)/r(z), where
// r(x) = Π (x − xₛ)/(x − zₛ). Each step takes the x and z at which that is largest,
// until it is below tol. This is complete pivoting, which keeps the weights small.
func (g grid) interpolate(nodes, poles []int, tol float64) (chosen []int, weights dense.Mat) {
	r, inverse := slices.Repeat([]float64{1}, len(nodes)), slices.Repeat([]float64{1}, len(poles))
	var slopes []float64 // r′(xₛ)
	for len(poles) > 0 {
		i, j := largestAt(r), largestAt(inverse)
		if math.Abs(r[i]*inverse[j]) <= tol {
			break
		}
		x, z := nodes[i], poles[j]
		for s, a := range chosen {
			slopes[s] *= g.gap(a, x) / g.gap(a, z)
		}
		chosen, slopes = append(chosen, x), append(slopes, r[i]/g.gap(x, z))
		for k, a := range nodes {
			r[k] *= g.gap(a, x) / g.gap(a, z)
		}
		for k, a := range poles {
			inverse[k] *= g.gap(a, z) / g.gap(a, x)
		}
	}
	weights = dense.New(len(nodes), len(chosen))
	for k, a := range nodes {
		row := weights.Row(k)
		for s, x := range chosen {
			if row[s] = 1; a != x {
				row[s] = r[k] / (g.gap(a, x) * slopes[s])
			}
		}
	}
	return chosen, weights
}

// largestAt returns the place of the number with the largest modulus.
func largestAt(v []float64) (at int) {
	for k, x := range v {
		if math.Abs(x) > math.Abs(v[at]) {
			at = k
		}
	}
	return at
}
