package hss

import (
	"context"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/oracle"
)

// publishedRun runs one of the two published methods, in a single step.
//
// Levitt and Martinsson (arXiv 2205.02990) draw one Gaussian sketch of 3r columns
// on each side, here with r = K + 10, and fit every node from it by block
// nullification. That recovers a matrix of rank r exactly; no bound is known for
// others. The fit is then truncated to rank K.
//
// Amsel, Chen, Duman Keles, Halikias, Musco, Musco and Persson (arXiv 2505.16937)
// take the same step at rank K with new sketches of s ≥ 3K + 2 columns at each of
// the L levels, here s = 5K. That takes about 4sL products, and the expected
// squared error is O(L) times the least.
//
// With only a budget, either takes the widest sketch that it allows.
type publishedRun struct {
	*learner
	source hier.Source
	model  *member
}

const oversampling = 10

// sketchSize returns r for Levitt and Martinsson's method or s for fresh
// sketches, the least that will do, and the products that each unit of it costs.
func (l *learner) sketchSize() (usual, least, price int) {
	if l.problem.Method == levittMartinsson {
		return l.rank + oversampling, l.rank, 3 * l.problem.Sides()
	}
	size := max(l.leaf, 2*l.rank)
	return size + 3*l.rank, size + l.rank + 2, (2*l.depth() + 1) * l.problem.Sides()
}

// depth returns the depth of the family's tree.
func (l *learner) depth() int {
	depth := 0
	for size := l.problem.Rows; size > l.leaf; size -= size / 2 {
		depth++
	}
	return depth
}

// Step implements [contract.Run].
func (r *publishedRun) Step(ctx context.Context) (contract.Standing, error) {
	size, least, price := r.sketchSize()
	size = max(size, least)
	if affordable := r.source.Oracle.Remaining() / price; r.problem.Untargeted() || affordable < size {
		size = min(affordable, max(size, r.problem.Rows))
	}
	if size < least {
		return contract.Standing{}, oracle.ErrBudget
	}
	m, err := r.fit(ctx, size)
	if err != nil {
		return contract.Standing{}, err
	}
	r.model = &m
	return contract.Standing{Final: true}, nil
}

func (r *publishedRun) fit(ctx context.Context, size int) (member, error) {
	if r.problem.Method == fresh {
		f, err := r.source.FreshSketches(ctx, hier.NewTree(r.problem.Rows, r.leaf), r.rank, size)
		return member{form: f}, err
	}
	f, err := r.source.OneSketch(ctx, size)
	if err != nil {
		return member{}, err
	}
	return r.truncate(ctx, f)
}

// Fitted implements [contract.Run].
func (r *publishedRun) Fitted(ctx context.Context) (contract.Fitted, error) {
	if r.model == nil {
		return r.fitted(ctx, r.zero())
	}
	return r.finish(ctx, *r.model)
}
