package hodlr

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sort"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/family/internal/hier/peel"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// publishedRun runs one of the two published methods, in a single step. Both
// learn the L levels from the largest blocks down, subtracting what they know.
//
// The peeling of Lin, Lu and Ying (2011) takes a randomized SVD of every block
// from w = K + 5 probes, and then reads the leaves: 4wL products and the leaf
// size. It recovers a member exactly. Otherwise errors may grow at each level.
//
// Chen, Duman Keles, Halikias, Musco, Musco and Persson (arXiv 2407.04686) use
// generalized Nyström with w = K/β right and K/β² left probes, here for β = 0.4,
// and perforate the right sketch into t groups: 2(tw + w²/K)L products and those
// for the leaves. With O(KL/β³) products the expected error is within (1+β)^L of
// the least.
//
// Block sets w. With only a budget, either takes the largest w that it allows.
type publishedRun struct {
	*learner
	oracle *oracle.Oracle
	stream *random.Stream
	model  *member
}

// usualWidth returns the w that is used where products are not short.
func (l *learner) usualWidth() int {
	rank := l.shape().rank
	width := rank + peel.Oversampling
	if l.problem.Method == nystrom {
		width = (5*rank + 1) / 2
	}
	return min(cmp.Or(l.problem.Block, width), l.problem.Rows)
}

// overBeta returns count/β, for the β that goes with a right width.
func (l *learner) overBeta(count, width int) int {
	return max(count, min((count*width+l.rank-1)/l.rank, 2*l.problem.Rows))
}

// publishedCost returns the most products that the method takes at a width.
func (l *learner) publishedCost(width int) int {
	s := l.shape()
	if l.problem.Method == peeling {
		return l.sides()*2*width*s.levels + s.leaf
	}
	products := l.overBeta(s.leaf, width)
	for level := range s.levels {
		products += l.sides() * (min(max(l.family.Perforation, 1), 1<<level)*width + l.overBeta(width, width))
		products = min(products, math.MaxInt/8)
	}
	return products
}

// Step implements [contract.Run].
func (r *publishedRun) Step(ctx context.Context) (contract.Standing, error) {
	if r.rank == 0 {
		return r.stepWithin(ctx)
	}
	width := r.usualWidth()
	if r.problem.Untargeted() && r.problem.Block == 0 {
		width = r.problem.Rows
	}
	width = sort.Search(width, func(w int) bool { return r.publishedCost(w+1) > r.oracle.Remaining() })
	if width == 0 {
		return contract.Standing{}, oracle.ErrBudget
	}
	p := peel.NewPeeler(r.tree(), r.problem.Field, r.problem.Symmetric, r.asker(r.oracle))
	level := func() error { return p.Level(ctx, r.stream, r.rank, width) }
	leaves := func() error { return p.ReadLeaves(ctx) }
	if r.problem.Method == nystrom {
		level = func() error {
			return p.NystromLevel(ctx, r.stream, r.rank, width, r.overBeta(width, width), max(r.family.Perforation, 1))
		}
		leaves = func() error { return p.RegressLeaves(ctx, r.stream, r.overBeta(r.shape().leaf, width)) }
	}
	if err := peelAll(p, level, leaves); err != nil {
		return contract.Standing{}, err
	}
	m, err := r.mended(ctx, p.Known(), 0)
	r.model = &m
	return contract.Standing{Final: true}, err
}

func peelAll(p *peel.Peeler, level, leaves func() error) error {
	for p.Levels() > 0 {
		if err := level(); err != nil {
			return err
		}
	}
	return leaves()
}

// stepWithin peels with sketches that grow until each level is within the
// tolerance. If the products run out it keeps the levels that it has.
func (r *publishedRun) stepWithin(ctx context.Context) (contract.Standing, error) {
	const probes = 4 // for the norm
	n, ask := r.problem.Rows, r.asker(r.oracle)
	answers, err := ask(ctx, r.stream.GaussianIn(r.problem.Field, n, probes), false)
	if err != nil {
		return contract.Standing{}, err
	}
	tol := max(r.problem.Tol, r.oracle.Floor()) * answers.Norm() / math.Sqrt(probes)
	p := peel.NewPeeler(hier.NewTree(n, cmp.Or(r.leaf, 8*peel.SmallestLeaf)), r.problem.Field, r.problem.Symmetric, ask)
	err = peelAll(p, func() error { return p.LevelWithin(ctx, r.stream, tol/10) }, func() error { return p.ReadLeaves(ctx) })
	if err != nil && !errors.Is(err, oracle.ErrBudget) {
		return contract.Standing{}, err
	}
	m, err := r.truncate(ctx, p.Known(), tol/4, tol/100)
	r.model = &m
	return contract.Standing{Final: true}, err
}

// Fitted implements [contract.Run].
func (r *publishedRun) Fitted(ctx context.Context) (contract.Fitted, error) {
	if r.model == nil {
		return r.fitted(ctx, r.zero())
	}
	return r.fitted(ctx, *r.model)
}
