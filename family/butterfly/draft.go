package butterfly

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// draft is a matrix given by the SVD of each middle block, from which a model is
// cut. It is richer than the model, and need not be a butterfly.
type draft struct {
	shape shape
	cores []core // each block, in coordinates of the method's choosing
	size  int    // how many numbers those coordinates take, if that may be many

	// mirrored says that block (j, i) is the adjoint of block (i, j). Only at an
	// even depth are the middle nodes of the two sides the same.
	mirrored bool

	// expand returns, allocated from w, the vectors on one side of a block
	// that have the coordinates c. Where nested is set, they are still in terms of
	// its bases of the next level out.
	expand func(w *arena.Scratch, side, block int, c dense.Mat) dense.Mat
	nested [2]*half

	// times multiplies by the draft, with its blocks cut to a rank.
	times func(rank int) product
}

// core is the SVD of a block.
type core struct {
	vectors [2]dense.Mat // by side
	values  []float64
	signs   []float64 // of the eigenvalues, in a diagonal block of a mirrored draft
}

// product sets dst to some matrix times x.
type product func(ctx context.Context, dst, x dense.Mat) error

// anyRank cuts nothing.
const anyRank = math.MaxInt

func newDraft(s shape, symmetric bool) *draft {
	return &draft{shape: s, cores: make([]core, s.blocks()), mirrored: symmetric && s.depth%2 == 0}
}

// decompose sets the cores to the SVDs of the given blocks, with the vectors of
// at most rank values.
func (d *draft) decompose(ctx context.Context, rank int, entries func(w *arena.Scratch, block int) dense.Mat) error {
	return arena.Each(ctx, len(d.cores), func(w *arena.Scratch, block int) {
		switch i, j := d.shape.pair(rowSide, block); {
		case d.mirrored && i == j:
			d.cores[block] = symmetricCore(entries(w, block))
		case !d.mirrored || i < j:
			u, values, v := dense.LeadingSVD(entries(w, block), rank)
			d.cores[block] = core{vectors: [2]dense.Mat{u, v}, values: values}
			if d.mirrored {
				d.cores[d.shape.block(rowSide, j, i)] = core{vectors: [2]dense.Mat{v, u}, values: values}
			}
		}
	})
}

// symmetricCore returns an SVD of the symmetric part of a whose two sides differ
// only in sign.
func symmetricCore(a dense.Mat) core {
	eigenvalues, eigenvectors := dense.SymEig(a)
	order := make([]int, a.Rows)
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(p, q int) int { return cmp.Compare(math.Abs(eigenvalues[q]), math.Abs(eigenvalues[p])) })
	var c core
	v := a.Field().New(a.Rows, a.Rows)
	for k, from := range order {
		v.ColRange(k, k+1).CopyFrom(eigenvectors.ColRange(from, from+1))
		c.values, c.signs = append(c.values, math.Abs(eigenvalues[from])), append(c.signs, math.Copysign(1, eigenvalues[from]))
	}
	c.vectors = [2]dense.Mat{v.Clone(), v}
	c.vectors[rowSide].ScaleCols(c.signs)
	return c
}

// vectors returns the first singular vectors of a block on one side, expanded.
func (d *draft) vectors(w *arena.Scratch, side, block, count int) dense.Mat {
	return d.expand(w, side, block, d.cores[block].vectors[side].ColRange(0, count))
}

// beyond returns the squared distance of the middle blocks from the given rank.
func (d *draft) beyond(rank int) (total float64) {
	for _, c := range d.cores {
		total += tail(c.values, rank)
	}
	return total
}

// tail returns the sum of the squares of the values after the first rank.
func tail(values []float64, rank int) float64 {
	rest := values[min(rank, len(values)):]
	return dense.Dot(rest, rest)
}
