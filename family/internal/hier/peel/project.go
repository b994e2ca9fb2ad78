package peel

import (
	"cmp"
	"context"

	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// Projector finds the HODLR matrices nearest to a nested form. The form's
// bases are orthonormal, so the singular values of a block are those of its
// small coupling.
type Projector struct {
	form      *hier.Form
	couplings []Block
	spectra   spectra
	freeLeaf  bool
}

// NewProjector returns a projector onto the matrices with the given leaf size.
// If that is 0, each projection chooses the one that makes it smallest. Unless
// rank is 0, no cut may keep more than that.
func NewProjector(ctx context.Context, f *hier.Form, leaf, rank int) (*Projector, error) {
	if leaf > 0 {
		f = f.WithLeaf(leaf)
	}
	p := &Projector{form: f, couplings: make([]Block, len(f.Blocks)), freeLeaf: leaf == 0}
	var err error
	p.spectra, err = spectraOf(ctx, f, func(i int, coupling dense.Mat) []float64 {
		full := min(coupling.Rows, coupling.Cols)
		if rank == 0 && full > 256 { // its vectors are dear, and a cut may want few
			return dense.SingularValues(coupling)
		}
		return p.decompose(i, coupling, min(cmp.Or(rank, full), full))
	})
	return p, err
}

// decompose finds the leading k terms of node i's coupling, and returns all its
// singular values.
func (p *Projector) decompose(i int, coupling dense.Mat, k int) []float64 {
	u, s, v := dense.LeadingSVD(coupling, k)
	p.couplings[i] = Block{u, s[:u.Cols], v}
	return s
}

// spectraOf returns what values says of the coupling of each stored block.
func spectraOf(ctx context.Context, f *hier.Form, values func(i int, coupling dense.Mat) []float64) (spectra, error) {
	s := spectra{f.Tree, f.Symmetric, make([][]float64, len(f.Blocks))}
	return s, eachCoupling(ctx, f, func(i int, coupling dense.Mat) { s.values[i] = values(i, coupling) })
}

// eachCoupling visits the coupling of each stored block, possibly at once.
func eachCoupling(ctx context.Context, f *hier.Form, visit func(i int, coupling dense.Mat)) error {
	return f.Tree.Down(ctx, func(_ *arena.Scratch, i int) {
		if v := f.Tree.Nodes[i]; !v.IsLeaf() {
			parallel.For(2, func(c int) {
				if stored(v.Left+c, f.Symmetric) {
					visit(v.Left+c, [2]dense.Mat{f.Blocks[i].Upper, f.Blocks[i].Lower}[c])
				}
			})
		}
	})
}

// Distance returns how far f is from the matrices of a leaf size and a rank.
func Distance(ctx context.Context, f *hier.Form, leaf, rank int) (float64, error) {
	f = f.WithLeaf(leaf)
	s, err := spectraOf(ctx, f, func(_ int, coupling dense.Mat) []float64 {
		if min(coupling.Rows, coupling.Cols) <= rank {
			return nil
		}
		return dense.SingularValues(coupling)
	})
	_, distance := s.ranks(Cut{Rank: rank}, f.Tree.Depth())
	return distance, err
}

// DenseForm returns the square matrix a as a nested form, whose bases are
// identities and which shares the memory of a.
func DenseForm(a dense.Mat, leaf int, symmetric bool) *hier.Form {
	none := dense.New(a.Rows, 0)
	whole := hier.Form{Tree: hier.NewTree(a.Rows, a.Rows), Blocks: []hier.Blocks{{U: none, V: none, D: a}}, Symmetric: symmetric}
	return whole.WithLeaf(leaf)
}

// Project returns the nearest matrix that a cut allows, and its distance.
func (p *Projector) Project(ctx context.Context, cut Cut) (*Matrix, float64, error) {
	for p.freeLeaf && p.spectra.worthSplitting(cut) {
		finer, err := NewProjector(ctx, p.form.WithLeaf((LargestLeaf(p.form.Tree)+1)/2), 0, 0)
		if err != nil {
			return nil, 0, err
		}
		*p = *finer
	}
	f := p.form
	if p.freeLeaf { // the tree for a larger leaf is the top of the form's own
		f = f.WithLeaf(p.spectra.bestLeaf(cut))
	}
	ranks, distance := p.spectra.ranks(cut, f.Tree.Depth())
	err := eachCoupling(ctx, f, func(i int, coupling dense.Mat) {
		if ranks[i] > len(p.couplings[i].S) {
			p.decompose(i, coupling, ranks[i])
		}
	})
	if err != nil {
		return nil, 0, err
	}
	out := blank(f.Tree, f.Field(), f.Symmetric, ranks)
	parallel.For(2, func(side int) {
		e := expansion{ctx: ctx, form: f, couplings: p.couplings, out: out, columns: side == 1}
		e.descend(0, dense.Mat{}, nil)
	})
	return out, distance, context.Cause(ctx)
}
