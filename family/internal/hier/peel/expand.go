package peel

import (
	"context"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// expansion writes out the row factors of a projection, with its singular values
// and leaves, or else its column factors. They are known by their coefficients in
// the bases of a form.
type expansion struct {
	ctx       context.Context
	form      *hier.Form
	couplings []Block
	out       *Matrix
	columns   bool

	stack []float64 // the coefficients on the current path
}

// factor is the place of a factor whose first row is at position lo.
type factor struct {
	dense.Mat
	lo int
}

// forkSize is the least node whose children are worth a thread each.
const forkSize = 1 << 10

// descend writes the subtree of node i, and its rows of the given factors. Their
// coefficients in its basis stand side by side.
func (e *expansion) descend(i int, coefficients dense.Mat, factors []factor) {
	v, blocks, mark := e.form.Tree.Nodes[i], &e.form.Blocks[i], len(e.stack)
	below := e.push(e.basis(i).Rows, coefficients.Cols)
	dense.Gemm(false, false, 1, e.basis(i), coefficients, 0, below)
	switch {
	case v.IsLeaf():
		for _, f := range factors {
			f.RowRange(v.Lo-f.lo, v.Hi-f.lo).CopyFrom(below.ColRange(0, f.Cols))
			below = below.ColRange(f.Cols, below.Cols)
		}
		if !e.columns {
			e.out.leaf(i).CopyFrom(blocks.D)
		}
	case v.Size() < forkSize:
		e.child(v.Left, below, factors)
		e.child(v.Left+1, below, factors)
	case e.ctx.Err() == nil:
		parallel.For(2, func(c int) {
			fork := *e
			fork.stack = nil
			fork.child(v.Left+c, below, slices.Clone(factors))
		})
	}
	e.stack = e.stack[:mark]
}

// child descends to node i with its own factor added to those of its parent,
// whose coefficients are in the bases of both children.
func (e *expansion) child(i int, both dense.Mat, factors []factor) {
	rank, block := e.basis(i).Cols, i
	inherited := both.RowRange(0, rank)
	if sibling(i) < i {
		inherited = both.RowRange(both.Rows-rank, both.Rows)
	}
	if e.columns {
		block = sibling(i)
	}
	k := e.out.Ranks[block]
	coefficients := e.push(rank, inherited.Cols+k)
	coefficients.ColRange(0, inherited.Cols).CopyFrom(inherited)
	if k > 0 {
		from, to := e.couplings[block].leading(k), e.out.Block(block)
		if e.columns {
			from, to = from.transposed(), to.transposed()
		} else {
			copy(to.S, from.S)
		}
		coefficients.ColRange(inherited.Cols, coefficients.Cols).CopyFrom(from.U)
		factors = append(factors, factor{to.U, e.form.Tree.Nodes[i].Lo})
	}
	e.descend(i, coefficients, factors)
}

func (e *expansion) basis(i int) dense.Mat {
	if e.columns {
		return e.form.Blocks[i].V
	}
	return e.form.Blocks[i].U
}

// push returns a matrix on the stack, whose entries mean nothing.
func (e *expansion) push(rows, cols int) dense.Mat {
	start, size := len(e.stack), e.out.Field.Planes()*rows*cols
	e.stack = slices.Grow(e.stack, size)[:start+size]
	return e.out.Field.Wrap(rows, cols, e.stack[start:])
}
