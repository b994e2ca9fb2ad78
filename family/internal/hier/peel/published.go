package peel

import (
	"context"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// Oversampling is how many probes a range finder takes beyond the rank.
const Oversampling = 5

// Level learns the next level as Lin, Lu and Ying do: each block is a
// randomized SVD from width Gaussian probes, truncated to rank. It takes
// 4·width products, and half as many of a symmetric matrix.
func (p *Peeler) Level(ctx context.Context, stream *random.Stream, rank, width int) error {
	y, err := p.sample(ctx, stream.GaussianIn(p.known.Field, p.known.Tree.N, width), false, nil)
	if err != nil {
		return err
	}
	return p.project(ctx, p.analyse(y), func(int) int { return width }, rank)
}

// LevelWithin is Level with a sketch that grows until the blocks are resolved.
// The goal is the error allowed to all levels together.
func (p *Peeler) LevelWithin(ctx context.Context, stream *random.Stream, goal float64) error {
	n := p.known.Tree.N
	sample := dense.New(n, 0)
	for {
		y, err := p.sample(ctx, stream.GaussianIn(p.known.Field, n, max(Oversampling, sample.Cols/4)), false, nil)
		if err != nil {
			return err
		}
		sample = dense.HStack(sample, y)
		r := p.analyse(sample)
		if ranks, _, ok := r.resolve(p.slack(goal), Oversampling); ok {
			return p.project(ctx, r, func(i int) int { return ranks[i] + Oversampling }, sample.Cols)
		}
	}
}

// ReadLeaves completes the matrix from one product for each column of the
// largest leaf.
func (p *Peeler) ReadLeaves(ctx context.Context) error {
	t := p.known.Tree
	x := p.known.Field.New(t.N, LargestLeaf(t))
	for _, v := range t.Nodes {
		for j := 0; v.IsLeaf() && j < v.Size(); j++ {
			x.SetC(v.Lo+j, j, 1)
		}
	}
	z, err := p.rest(ctx, x, false)
	if err != nil {
		return err
	}
	p.known = p.known.withBlocks(p.known.Block)
	p.known.setLeaves(func(i int) dense.Mat { return rowsOf(t, i, z).ColRange(0, t.Nodes[i].Size()) })
	return nil
}

// NystromLevel learns the next level by generalized Nyström, from right and left
// Gaussian sketches of the given widths, and truncates it to rank. Each block
// joins one of groups right sketches at random, which keeps the errors of most
// other blocks out of its sample. It takes at most 2·(groups·right + left)
// products, and half as many of a symmetric matrix.
func (p *Peeler) NystromLevel(ctx context.Context, stream *random.Stream, rank, right, left, groups int) error {
	t, rng := p.known.Tree, stream.Rand()
	ax, err := p.sample(ctx, stream.GaussianIn(p.known.Field, t.N, right), false, func() int { return rng.IntN(groups) })
	if err != nil {
		return err
	}
	y := stream.GaussianIn(p.known.Field, t.N, left)
	aty, err := p.sample(ctx, y, true, nil)
	if err != nil {
		return err
	}
	p.accept(func(i int) Block {
		return decomposed(sketch.GeneralizedNystrom(rowsOf(t, i, ax), rowsOf(t, i, y), rowsOf(t, sibling(i), aty), right)).leading(rank)
	})
	return nil
}

// RegressLeaves completes the matrix by least squares on width left Gaussian probes.
func (p *Peeler) RegressLeaves(ctx context.Context, stream *random.Stream, width int) error {
	t := p.known.Tree
	y := stream.GaussianIn(p.known.Field, t.N, width)
	w, err := p.rest(ctx, y, true)
	if err != nil {
		return err
	}
	p.known = p.known.withBlocks(p.known.Block)
	p.known.setLeaves(func(i int) dense.Mat { return dense.LeastSquares(rowsOf(t, i, y).T(), rowsOf(t, i, w).T()) })
	return nil
}
