package hier

import (
	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// Form is a square matrix in nested (HSS) form, in the tree's order. Its blocks
// are never changed once it is built, and may be shared between forms.
//
// A leaf's row basis is its U. That of any other node is diag(Uₗ, Uᵣ)·U, where
// Uₗ and Uᵣ are the row bases of its children. The column bases come from V in
// the same way, and all bases have orthonormal columns. The block of the matrix
// in the rows of a left child and the columns of its sibling is Uₗ·Upper·Vᵣᵀ,
// and the opposite one is Uᵣ·Lower·Vₗᵀ.
//
// In a complex form every transpose is an adjoint. All its D are complex, but a basis may be real.
type Form struct {
	Tree   *Tree
	Blocks []Blocks // one for each node

	// Symmetric says that V is U, Lower is Upperᵀ and D is Dᵀ at every node.
	// All are filled in even so.
	Symmetric bool
}

// Blocks is what a form stores at one node. Ranks may be 0, and differ between
// U and V.
type Blocks struct {
	U, V         dense.Mat // at the root they have no columns
	D            dense.Mat // of a leaf: its diagonal block
	Upper, Lower dense.Mat // of any other node: the couplings of its children
}

// Zero returns the zero matrix on t.
func Zero(t *Tree, field dense.Field, symmetric bool) *Form {
	f := &Form{Tree: t, Blocks: make([]Blocks, len(t.Nodes)), Symmetric: symmetric}
	zeros := make([]float64, field.Planes()*min(t.Leaf, t.N)*min(t.Leaf, t.N))
	for i, v := range t.Nodes {
		if m := v.Size(); v.IsLeaf() {
			f.Blocks[i] = Blocks{U: dense.New(m, 0), V: dense.New(m, 0), D: field.Wrap(m, m, zeros)}
		}
	}
	return f
}

// Field returns the field of the matrix.
func (f *Form) Field() dense.Field { return f.Blocks[len(f.Blocks)-1].D.Field() }

// basis returns U, or V if columns is set.
func (b *Blocks) basis(columns bool) dense.Mat {
	if columns {
		return b.V
	}
	return b.U
}

// Couple stores the couplings of node i. A symmetric form does not read lower.
func (f *Form) Couple(store *arena.Store, i int, upper, lower dense.Mat) {
	b := &f.Blocks[i]
	if b.Upper = store.Clone(upper); f.Symmetric {
		b.Lower = store.T(upper)
	} else {
		b.Lower = store.Clone(lower)
	}
}

// Norm returns the Frobenius norm.
func (f *Form) Norm() float64 {
	norms := make([]float64, 0, 3*len(f.Blocks))
	for i := range f.Blocks {
		b := &f.Blocks[i]
		norms = append(norms, b.D.Norm(), b.Upper.Norm(), b.Lower.Norm())
	}
	return dense.Norm2(norms)
}

// Rank returns the largest rank of a basis.
func (f *Form) Rank() int {
	rank := 0
	for i := range f.Blocks {
		rank = max(rank, f.Blocks[i].U.Cols, f.Blocks[i].V.Cols)
	}
	return rank
}

// Parameters returns how many numbers the form holds, counting once the bases
// and couplings that symmetry repeats.
func (f *Form) Parameters() int {
	count := 0
	for i := range f.Blocks {
		b := &f.Blocks[i]
		count += entries(b.D) + entries(b.U) + entries(b.Upper)
		if !f.Symmetric {
			count += entries(b.V) + entries(b.Lower)
		}
	}
	return count
}

func entries(m dense.Mat) int { return m.Rows * m.Cols }

// Scaled returns c times the matrix.
func (f *Form) Scaled(c float64) *Form {
	return f.mapped(func(b *Blocks) { b.D, b.Upper, b.Lower = scaled(c, b.D), scaled(c, b.Upper), scaled(c, b.Lower) })
}

// Shifted returns the matrix plus shift·I.
func (f *Form) Shifted(shift float64) *Form {
	return f.mapped(func(b *Blocks) {
		b.D = b.D.Clone()
		b.D.AddToDiagonal(complex(shift, 0))
	})
}

// transposed returns the transpose of the matrix.
func (f *Form) transposed() *Form {
	return f.mapped(func(b *Blocks) { *b = Blocks{U: b.V, V: b.U, D: b.D.T(), Upper: b.Lower.T(), Lower: b.Upper.T()} })
}

// mapped returns a copy of f in which change has replaced some blocks.
func (f *Form) mapped(change func(*Blocks)) *Form {
	g := &Form{Tree: f.Tree, Blocks: append([]Blocks(nil), f.Blocks...), Symmetric: f.Symmetric}
	for i := range g.Blocks {
		change(&g.Blocks[i])
	}
	return g
}

func scaled(c float64, m dense.Mat) dense.Mat {
	m = m.Clone()
	m.Scale(c)
	return m
}

// WithLeaf returns the same matrix on the tree with the given leaf size. Nodes
// below the leaves of f get identity bases.
func (f *Form) WithLeaf(leaf int) *Form {
	if leaf == f.Tree.Leaf {
		return f
	}
	t := NewTree(f.Tree.N, leaf)
	g := &Form{Tree: t, Blocks: make([]Blocks, len(t.Nodes)), Symmetric: f.Symmetric}
	var carry func(to, from int)
	carry = func(to, from int) {
		switch v, w := t.Nodes[to], f.Tree.Nodes[from]; {
		case v.IsLeaf():
			g.Blocks[to] = f.merged(from)
		case w.IsLeaf():
			g.split(to, f.Blocks[from])
		default:
			g.Blocks[to] = f.Blocks[from]
			carry(v.Left, w.Left)
			carry(v.Left+1, w.Left+1)
		}
	}
	carry(0, 0)
	return g
}

// merged returns the blocks that node i would have as a leaf.
func (f *Form) merged(i int) Blocks {
	v, b := f.Tree.Nodes[i], f.Blocks[i]
	if v.IsLeaf() {
		return b
	}
	l, r := f.merged(v.Left), f.merged(v.Left+1)
	upper := dense.MulT(dense.Mul(l.U, b.Upper), r.V)
	u := arena.Heap.MulDiag(l.U, r.U, b.U)
	if f.Symmetric {
		return Blocks{U: u, V: u, D: arena.Heap.Quadrants(l.D, upper, upper.T(), r.D)}
	}
	lower := dense.MulT(dense.Mul(r.U, b.Lower), l.V)
	return Blocks{U: u, V: arena.Heap.MulDiag(l.V, r.V, b.V), D: arena.Heap.Quadrants(l.D, upper, lower, r.D)}
}

// split fills the subtree of node i from the blocks that it would have as a leaf.
func (f *Form) split(i int, b Blocks) {
	v := f.Tree.Nodes[i]
	if v.IsLeaf() {
		f.Blocks[i] = b
		return
	}
	m, h := v.Size(), v.Size()/2
	f.Blocks[i] = Blocks{U: b.U, V: b.V, Upper: b.D.Slice(0, h, h, m), Lower: b.D.Slice(h, m, 0, h)}
	l, r := dense.Eye(h), dense.Eye(m-h)
	f.split(v.Left, Blocks{U: l, V: l, D: b.D.Slice(0, h, 0, h)})
	f.split(v.Left+1, Blocks{U: r, V: r, D: b.D.Slice(h, m, h, m)})
}

func square(v float64) float64 { return v * v }
