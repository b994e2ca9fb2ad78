package peel

import (
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// prior is the ridge of a fit, with the preconditioner that goes with it.
//
// It is the ridge that would be best if the entries of each vector and of each
// leaf were Gaussian, with the variance that they show: the noise over that
// variance. Terms that the noise could explain fade away.
type prior struct {
	share float64 // how often the record holds each entry, on average

	// noise[0][i] is the mean squared entry in row i of A − H, and noise[1][i]
	// in column i, both summed over the indices before i.
	noise [2][]float64

	ridge   point
	factors [][2]dense.Mat // for each U and V, the inverse of a row's normal equations
	leaves  []float64      // the same for each leaf, as a multiple of the identity
}

// setNoise sets the noise from the residuals of held-out Gaussian probes: those of
// A and of Aᵀ, or of A alone if it is symmetric.
func (p *prior) setNoise(residuals []dense.Mat) {
	for s := range p.noise {
		r := residuals[min(s, len(residuals)-1)]
		p.noise[s] = make([]float64, r.Rows+1)
		for i := range r.Rows {
			p.noise[s][i+1] = p.noise[s][i] + rowEnergy(r, i)/float64(r.Rows*r.Cols)
		}
	}
}

func rowEnergy(m dense.Mat, i int) (sum float64) {
	for p := range m.Field().Planes() {
		row := m.Plane(p).Row(i)
		sum += dense.Dot(row, row)
	}
	return sum
}

// setRows sets each row of each plane of m to the given one.
func setRows(m dense.Mat, row []float64) {
	for p := range m.Field().Planes() {
		plane := m.Plane(p)
		for i := range m.Rows {
			copy(plane.Row(i), row)
		}
	}
}

// noiseIn returns the noise that a block in the given rows and columns meets.
func (p *prior) noiseIn(rowLo, rowHi, colLo, colHi int) float64 {
	rows := (p.noise[0][rowHi] - p.noise[0][rowLo]) / float64(rowHi-rowLo)
	cols := (p.noise[1][colHi] - p.noise[1][colLo]) / float64(colHi-colLo)
	return max((rows+cols)/2, 1e-150)
}

// edge returns the singular value below which a term in the block of node i
// cannot be told from noise.
func (p *prior) edge(m *Matrix, i int) float64 {
	v, w := m.Tree.Nodes[i], m.Tree.Nodes[sibling(i)]
	return math.Sqrt(p.noiseIn(v.Lo, v.Hi, w.Lo, w.Hi) * float64(v.Size()) / p.share)
}

// hidden returns the squared norm that the best terms may have where those of
// m, among the first rank of each block, are lost in noise.
func (p *prior) hidden(m *Matrix, rank int) (sum float64) {
	for i := 1; i < len(m.Ranks); i++ {
		edge, s := p.edge(m, i), m.Block(i).S
		for j := range min(rank, maxRank(m.Tree, i)) {
			if j >= len(s) || s[j] < edge/2 {
				// The largest singular value of the noise itself is 2·edge·√share.
				sum += edge * edge * max(0.5, 3*p.share)
			}
		}
	}
	return sum
}

// regularise sets the ridge and the preconditioner at f.h, which is m balanced.
func (f *fit) regularise(m *Matrix) {
	nodes := m.Tree.Nodes
	f.ridge, f.factors, f.leaves = newPoint(m), make([][2]dense.Mat, len(nodes)), make([]float64, len(nodes))
	parallel.For(len(nodes), func(i int) {
		if m.Ranks[i] > 0 {
			f.regulariseBlock(m, i)
		}
		if v := nodes[i]; v.IsLeaf() {
			noise, share := f.noiseIn(v.Lo, v.Hi, v.Lo, v.Hi), f.share
			lambda := noise / (m.leaf(i).SumSquares()/float64(v.Size()*v.Size()) + noise/share)
			if m.Symmetric { // each entry stands twice among the unknowns
				lambda, share = lambda/2, share/2
			}
			f.leaves[i] = 1 / (share + lambda)
			setRows(f.ridge.leaf(i), slices.Repeat([]float64{lambda}, v.Size()))
		}
	})
}

func (f *fit) regulariseBlock(m *Matrix, i int) {
	s, edge := m.Block(i).S, f.edge(m, i)
	lambda := make([]float64, len(s))
	for j := range s {
		// The second summand is the doubt that the noise leaves, without which a
		// term could never come back from zero.
		lambda[j] = f.share * edge * edge / (s[j] + edge*edge/(s[j]+edge)/2)
	}
	for side, own := range [2]int{i, sibling(i)} {
		ridge, a := f.ridge.oriented(own, side == 1).U, f.normal(own, side == 1, s)
		setRows(ridge, lambda)
		for j := range s {
			a.Real().Row(j)[j] += lambda[j]
		}
		f.factors[i][side] = inverted(a)
	}
}

// normal returns the part of the normal equations that couples a row of the
// first factor of oriented(i, transpose) with itself. The products of the other
// side, which couple the rows, count by their average.
func (f *fit) normal(i int, transpose bool, s []float64) dense.Mat {
	a := f.h.Field.New(len(s), len(s))
	for _, p := range f.panels {
		if f.h.Symmetric || p.transpose == transpose {
			dense.Gemm(false, true, 1, p.inner[i], p.inner[i], 1, a)
		}
		if f.h.Symmetric || p.transpose != transpose {
			for j := range s {
				a.Real().Row(j)[j] += s[j] * float64(p.x.Cols) / float64(p.x.Rows)
			}
		}
	}
	return a
}

// inverted returns the inverse of a positive definite matrix, or else zero.
func inverted(a dense.Mat) dense.Mat {
	r, ok := dense.Cholesky(a)
	if !ok {
		return dense.New(a.Rows, a.Rows)
	}
	inverse := a.Field().Eye(a.Rows)
	dense.SolveCholesky(r, inverse)
	return inverse
}

func (p *prior) precondition(dst, g point) {
	for i, v := range g.Tree.Nodes {
		if g.Ranks[i] > 0 {
			dense.Gemm(false, false, 1, g.Block(i).U, p.factors[i][0], 0, dst.Block(i).U)
			dense.Gemm(false, false, 1, g.Block(i).V, p.factors[i][1], 0, dst.Block(i).V)
		}
		if v.IsLeaf() {
			dst.leaf(i).CopyFrom(g.leaf(i))
			dst.leaf(i).Scale(p.leaves[i])
		}
	}
}
