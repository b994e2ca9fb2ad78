package hier

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/family/internal/hier/spectrum"
	"github.com/matprobe/matprobe/internal/dense"
)

// Compress returns the square matrix a, which it does not change, in nested form
// on the tree with the given leaf size. It is the greedy cut of [Form.Truncate].
func Compress(ctx context.Context, a dense.Mat, leaf int, symmetric bool, limit Limit) (*Form, error) {
	f, _, err := compress(ctx, a, leaf, symmetric, limit)
	return f, err
}

// compress also returns a bound on the distance.
func compress(ctx context.Context, a dense.Mat, leaf int, symmetric bool, limit Limit) (*Form, float64, error) {
	t := NewTree(a.Rows, leaf)
	f := &Form{Tree: t, Blocks: make([]Blocks, len(t.Nodes)), Symmetric: symmetric}
	c := newCutter(limit, t, symmetric)

	// What is not yet stored, in the bases so far. Rows and columns are cut in
	// turn, and the spans say where each node has its own.
	rest := a.Clone()
	if symmetric {
		rest.Symmetrize()
	}
	rows, cols := leafSpans(t), leafSpans(t)
	for depth := t.Depth(); depth >= 0; depth-- {
		first, end := t.Level(depth)
		for i := first; i < end; i++ {
			f.takeDiagonal(i, rest, rows, cols)
		}
		if depth == 0 { // the root has no bases
			f.Blocks[0].U, f.Blocks[0].V = dense.New(rest.Rows, 0), dense.New(rest.Cols, 0)
			break
		}
		us, err := c.blockRowBases(ctx, rest, rows[first:end])
		if err != nil {
			return nil, 0, err
		}
		rest = project(rest, rows, first, us).T()
		vs := us
		if !symmetric {
			if vs, err = c.blockRowBases(ctx, rest, cols[first:end]); err != nil {
				return nil, 0, err
			}
		}
		rest = project(rest, cols, first, vs).T()
		for i := first; i < end; i++ {
			f.Blocks[i].U, f.Blocks[i].V = us[i-first], vs[i-first]
		}
	}
	return f, math.Sqrt(c.lost * 2 / float64(sides(symmetric))), nil
}

// span is the rows, or the columns, lo to hi−1.
type span struct{ lo, hi int }

func leafSpans(t *Tree) []span {
	spans := make([]span, len(t.Nodes))
	for i, v := range t.Nodes {
		spans[i] = span{v.Lo, v.Hi}
	}
	return spans
}

// takeDiagonal moves the diagonal block of node i from rest into f.
func (f *Form) takeDiagonal(i int, rest dense.Mat, rows, cols []span) {
	block := func(i, j int) dense.Mat { return rest.Slice(rows[i].lo, rows[i].hi, cols[j].lo, cols[j].hi) }
	v, b := f.Tree.Nodes[i], &f.Blocks[i]
	if v.IsLeaf() {
		b.D = block(i, i).Clone()
	} else {
		l, r := v.Left, v.Left+1
		rows[i], cols[i] = span{rows[l].lo, rows[r].hi}, span{cols[l].lo, cols[r].hi}
		b.Upper, b.Lower = block(l, r).Clone(), block(r, l).Clone()
		if f.Symmetric {
			b.Lower = b.Upper.T()
		}
	}
	block(i, i).Zero()
}

func (c *cutter) blockRowBases(ctx context.Context, rest dense.Mat, spans []span) ([]dense.Mat, error) {
	var store arena.Store
	spectra := make([]spectrum.Spectrum, len(spans))
	err := arena.Each(ctx, len(spans), func(w *arena.Scratch, i int) {
		spectra[i] = c.analyse(w, &store, w.T(dense.RFactor(rest.RowRange(spans[i].lo, spans[i].hi).T())))
	})
	if err != nil {
		return nil, err
	}
	bases := c.cut(spectra)
	for i := range bases {
		bases[i] = bases[i].Clone()
	}
	return bases, nil
}

// project returns rest with the rows of the nodes from first on written in their
// bases, and moves their spans to match, and those of the shallower nodes.
func project(rest dense.Mat, spans []span, first int, bases []dense.Mat) dense.Mat {
	moved := make([]int, rest.Rows+1) // where each row that starts a span goes
	var parts []dense.Mat
	done, size := 0, 0
	keepUpTo := func(row int) {
		parts = append(parts, rest.RowRange(done, row))
		for ; done < row; done, size = done+1, size+1 {
			moved[done] = size
		}
		moved[done] = size
	}
	for k, basis := range bases {
		s := &spans[first+k]
		keepUpTo(s.lo)
		parts = append(parts, dense.TMul(basis, rest.RowRange(s.lo, s.hi)))
		done, size, *s = s.hi, size+basis.Cols, span{size, size + basis.Cols}
	}
	keepUpTo(rest.Rows)
	if first+len(bases) == len(spans) { // only the deepest level leaves leaves behind
		for i, s := range spans[:first] {
			spans[i] = span{moved[s.lo], moved[s.hi]}
		}
	}
	return dense.VStack(parts...)
}
