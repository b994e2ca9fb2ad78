package hier

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// Patched returns the symmetric f plus a patch P that makes it positive
// semidefinite, as the given shift does, and ‖P‖/√n, which is at most that shift.
// P lies in the leaves and in the leading rank singular vectors of each coupling,
// so no basis changes and no coupling exceeds that rank. It is made smaller while
// that lowers √(‖P‖² + other²) much.
//
// A shift pays in all n directions for the few that need it. The P that minimises
// ½‖P‖² − μ·log det(f + P) tends to the least patch as μ falls. The search follows
// that path loosely, so its result is a heuristic.
func (f *Form) Patched(ctx context.Context, shift float64, rank int, other float64) (*Form, float64, error) {
	unit, scale, norm := f.toUnit(0)
	b, err := newBarrier(ctx, unit, rank)
	if err != nil {
		return nil, 0, err
	}
	p, err := b.follow(ctx, scale*shift, scale*other, 1e-11*norm)
	if err != nil {
		return nil, 0, err
	}
	return b.plus(f, 1/scale, p), b.asShift(p) / scale, nil
}

// barrier is the function ½‖P‖² − weight·log det(form + P). A patch P is a vector
// with its norm: a block for each leaf, and a core for each coupling.
type barrier struct {
	*cholesky
	weight      float64
	left, right []dense.Mat // a core C adds left·C·rightᵀ/√2 to its coupling
	starts      []int       // of each node's part of the vector, and then its length
}

func newBarrier(ctx context.Context, f *Form, rank int) (*barrier, error) {
	nodes := len(f.Blocks)
	b := &barrier{cholesky: newCholesky(f), left: make([]dense.Mat, nodes), right: make([]dense.Mat, nodes), starts: make([]int, nodes+1)}
	err := arena.Each(ctx, nodes, func(_ *arena.Scratch, i int) {
		upper := f.Blocks[i].Upper
		b.left[i], _, b.right[i] = dense.LeadingSVD(upper, min(rank, upper.Rows, upper.Cols))
	})
	for i := range nodes {
		b.starts[i+1] = b.starts[i] + f.Field().Planes()*b.side(i)*b.side(i)
	}
	return b, err
}

// follow returns the least patch that it finds on the path from a shift. It stops
// at one whose norm is rounding.
func (b *barrier) follow(ctx context.Context, shift, other, rounding float64) ([]float64, error) {
	best, search, restarted := b.identity(shift), descent{x: b.identity(barrierStart * shift)}, false
	b.weight = b.balance(ctx, search.x) / barrierFall
	for stage := 0; stage < mostStages && dense.Norm2(best) > rounding; stage++ {
		search.run(stepsPerStage, func(p []float64) (float64, []float64) { return b.at(ctx, p) })
		p, err := b.shrunk(ctx, search.x)
		if err != nil {
			return nil, err
		}
		switch gain := math.Hypot(dense.Norm2(p), other) / math.Hypot(dense.Norm2(best), other); {
		case gain <= barrierGain:
			best, b.weight = p, b.weight/barrierFall
			dense.Axpy(barrierStart-1, p, search.x)
		case gain < 1:
			return p, nil
		case restarted:
			return best, nil
		default: // the steps have jammed, and a shift leads away from the edge in every direction
			search, restarted = descent{x: b.identity(b.asShift(best) / 2)}, true
			dense.Axpy(1, best, search.x)
		}
	}
	return best, nil
}

// asShift returns the multiple of the identity that has the norm of p.
func (b *barrier) asShift(p []float64) float64 {
	return dense.Norm2(p) / math.Sqrt(float64(b.form.Tree.N))
}

func (b *barrier) side(i int) int { return b.form.Blocks[i].D.Rows + b.left[i].Cols }

// part views the block or the core of node i in p.
func (b *barrier) part(p []float64, i int) dense.Mat {
	return b.form.Field().Wrap(b.side(i), b.side(i), p[b.starts[i]:])
}

func (b *barrier) identity(shift float64) []float64 {
	p := dense.Make[float64](b.starts[len(b.starts)-1])
	for i := range b.form.Blocks {
		for j := range b.form.Blocks[i].D.Rows {
			b.part(p, i).SetC(j, j, complex(shift, 0))
		}
	}
	return p
}

// adding returns the change that adds c times p to the blocks of a node.
func (b *barrier) adding(c float64, p []float64) change {
	return func(w *arena.Scratch, i int, block dense.Mat) {
		if b.form.Tree.Nodes[i].IsLeaf() {
			block.AddScaled(c, b.part(p, i))
		} else {
			dense.Gemm(false, true, c/math.Sqrt2, w.Mul(b.left[i], b.part(p, i)), b.right[i], 1, block)
		}
	}
}

// plus returns f, which has the bases of the barrier's form, plus c times p.
func (b *barrier) plus(f *Form, c float64, p []float64) *Form {
	g, add := f.mapped(func(*Blocks) {}), b.adding(c, p)
	for i, v := range f.Tree.Nodes {
		if to := &g.Blocks[i]; v.IsLeaf() {
			to.D = to.D.Clone()
			add(arena.Heap, i, to.D)
		} else {
			to.Upper = f.Field().Clone(to.Upper)
			add(arena.Heap, i, to.Upper)
			to.Lower = to.Upper.T()
		}
	}
	return g
}

// inverse returns the log-determinant of the form plus p, and the patch nearest
// to its inverse. That is nil if the sum is not definite, or ctx has ended.
func (b *barrier) inverse(ctx context.Context, p []float64) (logDet float64, nearest []float64) {
	nearest = dense.Make[float64](len(p))
	logDet, ok := b.invert(ctx, b.adding(1, p), func(w *arena.Scratch, i int, block dense.Mat) {
		if b.form.Tree.Nodes[i].IsLeaf() {
			b.part(nearest, i).CopyFrom(block)
		} else {
			dense.Gemm(false, false, math.Sqrt2, w.TMul(b.left[i], block), b.right[i], 0, b.part(nearest, i))
		}
	})
	if !ok {
		return 0, nil
	}
	return logDet, nearest
}

// balance returns the weight at which no multiple of p is better than p.
func (b *barrier) balance(ctx context.Context, p []float64) float64 {
	_, inverse := b.inverse(ctx, p)
	if inverse == nil {
		return 0
	}
	return dense.Dot(p, p) / dense.Dot(p, inverse)
}

// at returns the value and the gradient at p, or +Inf outside the definite matrices.
func (b *barrier) at(ctx context.Context, p []float64) (float64, []float64) {
	logDet, inverse := b.inverse(ctx, p)
	if inverse == nil {
		return math.Inf(1), nil
	}
	gradient := dense.Copy(p)
	dense.Axpy(-b.weight, inverse, gradient)
	return dense.Dot(p, p)/2 - b.weight*logDet, gradient
}

// shrunk returns nearly the least multiple of p that is enough, as p must be.
func (b *barrier) shrunk(ctx context.Context, p []float64) ([]float64, error) {
	c, err := leastEnough(0.5, 1, func(c float64) (bool, error) { return b.factor(ctx, b.adding(c, p)) })
	least := dense.Make[float64](len(p))
	dense.Axpy(c, p, least)
	return least, err
}
