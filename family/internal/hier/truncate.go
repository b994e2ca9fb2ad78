package hier

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/family/internal/hier/spectrum"
	"github.com/matprobe/matprobe/internal/dense"
)

// Limit says how far to cut the ranks of a form.
type Limit struct {
	Rank  int     // the highest rank to keep; 0 for any
	Error float64 // the Frobenius distance that may be spent on lowering ranks further
}

// cutter chooses the ranks of a tree's bases, level by level from the leaves.
// The size is least when every node spends about the same share of the error.
type cutter struct {
	rank   int
	budget float64 // the squared error left to spend
	nodes  int     // bases left to cut
	lost   float64 // the squared error so far
}

func newCutter(l Limit, t *Tree, symmetric bool) *cutter {
	c := &cutter{rank: l.Rank, budget: square(l.Error), nodes: 2 * (len(t.Nodes) - 1)}
	if symmetric { // each cut is made on both sides
		c.budget, c.nodes = c.budget/2, c.nodes/2
	}
	return c
}

// analyse returns what cut needs to know of a block row, which it may destroy.
func (c *cutter) analyse(w *arena.Scratch, store *arena.Store, a dense.Mat) spectrum.Spectrum {
	if c.rank > 0 {
		return spectrum.Exact(a)
	}
	sp := spectrum.Quick(w, a, a.Rows, c.budget/float64(max(c.nodes, 1))/50)
	return spectrum.Spectrum{Vectors: store.Clone(sp.Vectors), Tails: store.Clone(dense.Wrap(1, len(sp.Tails), sp.Tails)).Data}
}

// cut returns the bases of one level, given the spectra of its block rows.
func (c *cutter) cut(spectra []spectrum.Spectrum) []dense.Mat {
	ranks := make([]int, len(spectra))
	choose := func(threshold float64) (lost float64) {
		for i, sp := range spectra {
			r := sp.Vectors.Cols
			if c.rank > 0 {
				r = min(r, c.rank)
			}
			for r > 0 && sp.Gain(r-1) <= threshold {
				r--
			}
			ranks[i], lost = r, lost+sp.Tails[r]
		}
		return lost
	}
	share := c.budget * float64(len(spectra)) / float64(max(c.nodes, 1))
	thresholds := []float64{0}
	for _, sp := range spectra {
		for r := sp.Vectors.Cols - 1; r >= 0 && sp.Gain(r) <= share; r-- {
			thresholds = append(thresholds, sp.Gain(r))
		}
	}
	slices.Sort(thresholds)
	over := sort.Search(len(thresholds), func(i int) bool { return choose(thresholds[i]) > share })
	lost := choose(thresholds[max(over-1, 0)])
	c.budget, c.nodes, c.lost = max(0, c.budget-lost), c.nodes-len(spectra), c.lost+lost

	bases := make([]dense.Mat, len(spectra))
	for i, sp := range spectra {
		bases[i] = sp.Vectors.ColRange(0, ranks[i])
	}
	return bases
}

// Truncate returns f with lower ranks, and its distance from f. From the leaves
// up, each basis is cut to the leading directions of its block row or column.
// That is greedy: the nearest matrix of those ranks is not known.
func (f *Form) Truncate(ctx context.Context, limit Limit) (g *Form, distance float64, err error) {
	c := newCutter(limit, f.Tree, f.Symmetric)
	// One pass weighs every level by the matrix as it was. That will do for a tolerance,
	// but the few directions of a fixed rank must be chosen for what the cuts below left.
	g, last := f, f.Tree.Depth()
	if limit.Rank > 0 {
		last = min(last, 1)
	}
	for depth := f.Tree.Depth(); depth >= last; depth-- {
		for side := range sides(f.Symmetric) {
			if g, err = g.cutSide(ctx, c, side == 1, depth); err != nil {
				return nil, 0, err
			}
		}
	}
	if !f.Symmetric {
		return g, math.Sqrt(c.lost), nil
	}
	// The cuts of the rows and of the columns overlap. The norms tell by how
	// much, unless rounding hides their difference.
	whole := f.couplingSquares()
	if c.lost < 1e-12*whole {
		return g, math.Sqrt(2 * c.lost), nil
	}
	return g, math.Sqrt(min(max(whole-g.couplingSquares(), c.lost), 2*c.lost)), nil
}

func (f *Form) couplingSquares() (sum float64) {
	for i := range f.Blocks {
		sum += square(f.Blocks[i].Upper.Norm()) + square(f.Blocks[i].Lower.Norm())
	}
	return sum
}

// sideCut is a cut of the row bases of a form, or of its column bases; of both if
// it is symmetric.
type sideCut struct {
	from, to *Form
	columns  bool
	end      int         // the first node below the levels that are cut
	store    arena.Store // of the new blocks

	// A node's block row is (its old basis)·Wᵀ·Q, for its weight W and a Q with
	// orthonormal rows; or the like for block columns.
	weights []dense.Mat
	changes []dense.Mat // from a node's old coefficients to its new ones
}

// cutSide cuts the bases at one depth, and those above it unless c has a rank. They
// are then only made orthonormal again.
func (f *Form) cutSide(ctx context.Context, c *cutter, columns bool, depth int) (*Form, error) {
	nodes := len(f.Blocks)
	s := &sideCut{from: f, to: f.mapped(func(*Blocks) {}), columns: columns, weights: make([]dense.Mat, nodes), changes: make([]dense.Mat, nodes)}
	_, s.end = f.Tree.Level(depth)
	err := s.weigh(ctx)
	for ; depth >= 0 && err == nil; depth-- {
		if err = s.cutLevel(ctx, c, depth); err == nil && c.rank > 0 {
			return s.to, s.orthonormalise(ctx, depth-1)
		}
	}
	return s.to, err
}

// orthonormalise rewrites the bases from a depth up in their children's new ones.
func (s *sideCut) orthonormalise(ctx context.Context, depth int) (err error) {
	for t := s.from.Tree; depth >= 0 && err == nil; depth-- {
		err = t.Across(ctx, depth, func(w *arena.Scratch, i int) {
			old := s.oldBasis(w, i)
			basis, change, _ := w.QR(old, min(old.Rows, old.Cols))
			s.recouple(w, i)
			s.changes[i] = change.Clone()
			s.setBasis(i, s.store.Clone(basis))
		})
	}
	return err
}

func (s *sideCut) setBasis(i int, basis dense.Mat) {
	if s.columns || s.to.Symmetric {
		s.to.Blocks[i].V = basis
	}
	if !s.columns {
		s.to.Blocks[i].U = basis
	}
}

// weigh finds the weights of the nodes that have children.
func (s *sideCut) weigh(ctx context.Context) error {
	var store arena.Store
	t := s.from.Tree
	return t.Down(ctx, func(w *arena.Scratch, i int) {
		if 0 < i && i < s.end && !t.Nodes[i].IsLeaf() {
			_, r, _ := w.QR(s.longWeight(w, i), 0)
			s.weights[i] = store.Clone(r)
		}
	})
}

// longWeight returns a weight of node i ≥ 1, from its coupling and its parent's weight.
func (s *sideCut) longWeight(w *arena.Scratch, i int) dense.Mat {
	parent := s.from.Tree.Nodes[i].parent
	b, left := &s.from.Blocks[parent], i%2 == 1
	near, basis, rank := b.Lower, b.basis(s.columns), s.from.Blocks[i].basis(s.columns).Cols
	if left != s.columns {
		near = b.Upper
	}
	if !s.columns {
		near = w.T(near)
	}
	if left {
		return w.Stack(near, w.MulT(s.weights[parent], basis.RowRange(0, rank)))
	}
	return w.Stack(near, w.MulT(s.weights[parent], basis.RowRange(basis.Rows-rank, basis.Rows)))
}

// cutLevel cuts the bases at one depth. The spectrum of a leaf is taken in its old
// basis, and that of any other node in its children's new ones.
func (s *sideCut) cutLevel(ctx context.Context, c *cutter, depth int) error {
	t := s.from.Tree
	first, end := t.Level(depth)
	var passing arena.Store
	spectra := make([]spectrum.Spectrum, end-first)
	err := t.Across(ctx, depth, func(w *arena.Scratch, i int) {
		if i > 0 && t.Nodes[i].IsLeaf() {
			spectra[i-first] = c.analyse(w, &passing, w.T(s.longWeight(w, i)))
		} else {
			spectra[i-first] = c.analyse(w, &passing, w.MulT(s.oldBasis(w, i), s.weights[i]))
		}
	})
	if err != nil {
		return err
	}
	bases := []dense.Mat{spectra[0].Vectors} // the root's is empty, and has no share in the error
	if depth > 0 {
		bases = c.cut(spectra)
	}
	var changes arena.Store
	return t.Across(ctx, depth, func(w *arena.Scratch, i int) {
		basis, old := bases[i-first], s.oldBasis(w, i)
		if i > 0 && t.Nodes[i].IsLeaf() {
			basis, s.changes[i] = s.store.Product(false, false, old, basis), changes.T(basis)
		} else {
			basis, s.changes[i] = s.store.Clone(basis), changes.Product(true, false, basis, old)
			s.recouple(w, i)
		}
		s.setBasis(i, basis)
	})
}

// oldBasis returns the old basis of node i, in its children's new ones.
func (s *sideCut) oldBasis(w *arena.Scratch, i int) dense.Mat {
	basis := s.from.Blocks[i].basis(s.columns)
	if v := s.from.Tree.Nodes[i]; !v.IsLeaf() && v.Left < s.end {
		return w.MulDiag(s.changes[v.Left], s.changes[v.Left+1], basis)
	}
	return basis
}

// recouple rewrites the couplings of node i in its children's new bases, and uses
// up their changes.
func (s *sideCut) recouple(w *arena.Scratch, i int) {
	v, b := s.to.Tree.Nodes[i], &s.to.Blocks[i]
	if v.IsLeaf() || v.Left >= s.end {
		return
	}
	l, r := s.changes[v.Left], s.changes[v.Left+1]
	s.changes[v.Left], s.changes[v.Left+1] = dense.Mat{}, dense.Mat{}
	switch {
	case s.to.Symmetric:
		s.to.Couple(&s.store, i, w.MulT(w.Mul(l, b.Upper), r), dense.Mat{})
	case s.columns:
		b.Upper, b.Lower = s.store.Product(false, true, b.Upper, r), s.store.Product(false, true, b.Lower, l)
	default:
		b.Upper, b.Lower = s.store.Product(false, false, l, b.Upper), s.store.Product(false, false, r, b.Lower)
	}
}
