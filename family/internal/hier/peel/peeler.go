package peel

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// Ask returns A·x, or Aᵀ·x.
type Ask func(ctx context.Context, x dense.Mat, transpose bool) (dense.Mat, error)

// Peeler learns the blocks of A level by level, from the largest. What is left
// of A is then nearly block diagonal, so that one product with a vector that is
// zero on every second node samples half the blocks of the next level.
type Peeler struct {
	ask   Ask
	known *Matrix
	depth int     // of the last level that is known
	leak  float64 // the estimated error of the known blocks
}

// NewPeeler returns a peeler that knows nothing yet.
func NewPeeler(t *hier.Tree, field dense.Field, symmetric bool, ask Ask) *Peeler {
	return &Peeler{ask: ask, known: Zero(t, field, symmetric)}
}

// Known returns the blocks learned so far.
func (p *Peeler) Known() *Matrix { return p.known }

// Levels returns how many levels of low-rank blocks are still unknown.
func (p *Peeler) Levels() int { return p.known.Tree.Depth() - p.depth }

// next returns the range of the nodes of the next level.
func (p *Peeler) next() (first, end int) { return p.known.Tree.Level(p.depth + 1) }

// rest multiplies by A less the known blocks.
func (p *Peeler) rest(ctx context.Context, x dense.Mat, transpose bool) (dense.Mat, error) {
	ax, err := p.ask(ctx, x, transpose)
	if err != nil {
		return ax, err
	}
	return p.known.Residual(ctx, x, ax, transpose)
}

// sample multiplies each stored block of the next level, or its transpose, by
// the matching rows of x, and returns the products in the rows where they fall.
// Blocks share products if they are on the same side of the diagonal and in the
// same group; a nil group puts all in one.
func (p *Peeler) sample(ctx context.Context, x dense.Mat, transpose bool, group func() int) (dense.Mat, error) {
	type part struct{ from, to, col int }
	var parts []part
	t, starts := p.known.Tree, map[int]int{}
	first, end := p.next()
	for i := first; i < end; i++ {
		if !stored(i, p.known.Symmetric) {
			continue
		}
		class := i % 2
		if group != nil {
			class += 2 * group()
		}
		if _, ok := starts[class]; !ok {
			starts[class] = len(starts) * x.Cols
		}
		if transpose {
			parts = append(parts, part{i, sibling(i), starts[class]})
		} else {
			parts = append(parts, part{sibling(i), i, starts[class]})
		}
	}
	probes, out := p.known.Field.New(t.N, len(starts)*x.Cols), p.known.Field.New(t.N, x.Cols)
	for _, q := range parts {
		rowsOf(t, q.from, probes).ColRange(q.col, q.col+x.Cols).CopyFrom(rowsOf(t, q.from, x))
	}
	answers, err := p.rest(ctx, probes, transpose)
	if err != nil {
		return out, err
	}
	for _, q := range parts {
		rowsOf(t, q.to, out).CopyFrom(rowsOf(t, q.to, answers).ColRange(q.col, q.col+x.Cols))
	}
	return out, nil
}

// accept makes the next level known, with the blocks that block returns.
func (p *Peeler) accept(block func(i int) Block) {
	first, end := p.next()
	known := p.known
	p.known = known.withBlocks(func(i int) Block {
		if i < first || i >= end {
			return known.Block(i)
		}
		return block(i)
	})
	p.depth++
}

// ranges holds the left singular vectors of the sketch of each block of a
// level, with estimates of the block's own singular values.
type ranges struct {
	spectra
	bases []dense.Mat
	depth int
	width int
}

// analyse returns the ranges of the next level from its sample on Gaussian probes.
func (p *Peeler) analyse(sample dense.Mat) ranges {
	t := p.known.Tree
	first, end := p.next()
	r := ranges{spectra{t, p.known.Symmetric, make([][]float64, end)}, make([]dense.Mat, end), p.depth + 1, sample.Cols}
	parallel.For(end-first, func(j int) {
		if i := first + j; stored(i, r.symmetric) {
			u, s := dense.LeftSingular(rowsOf(t, i, sample))
			s = s[:min(len(s), maxRank(t, i))]
			for c := range s {
				// The directions before this one have used up as many probes.
				s[c] /= math.Sqrt(float64(sample.Cols - c))
			}
			r.bases[i], r.values[i] = u, s
		}
	})
	return r
}

// resolve returns the ranks that leave the level within slack and what they
// leave, and reports whether the sketch has spare columns beyond each of them.
func (r ranges) resolve(slack float64, spare int) (ranks []int, dropped float64, ok bool) {
	ranks, dropped = r.ranks(Cut{Slack: slack}, r.depth)
	for i, k := range ranks {
		if k > 0 && k+spare > r.width && maxRank(r.tree, i) > r.width {
			return ranks, dropped, false
		}
	}
	return ranks, dropped, true
}

// slack returns what the next level may leave, if all together may leave goal.
// The errors of the known blocks show in its samples, and are no reason to
// raise a rank.
func (p *Peeler) slack(goal float64) float64 {
	return math.Hypot(goal/math.Sqrt(float64(p.known.Tree.Depth())), leakMargin*p.leak)
}

// project learns each block of the next level as its projection on the first
// width(i) vectors of its range, and keeps at most rank terms of that.
func (p *Peeler) project(ctx context.Context, r ranges, width func(i int) int, rank int) error {
	t := p.known.Tree
	widest := 0
	for i, u := range r.bases {
		if u.Cols > 0 {
			r.bases[i] = u.ColRange(0, min(width(i), len(r.values[i])))
			widest = max(widest, r.bases[i].Cols)
		}
	}
	x := p.known.Field.New(t.N, widest)
	for i, u := range r.bases {
		if u.Cols > 0 {
			rowsOf(t, i, x).ColRange(0, u.Cols).CopyFrom(u)
		}
	}
	w, err := p.sample(ctx, x, true, nil)
	if err != nil {
		return err
	}
	p.accept(func(i int) Block {
		return decomposed(r.bases[i], rowsOf(t, sibling(i), w).ColRange(0, r.bases[i].Cols)).leading(rank)
	})
	return nil
}

// setLeaves fills the leaves of a matrix that nobody else holds yet.
func (m *Matrix) setLeaves(leaf func(i int) dense.Mat) {
	parallel.For(len(m.Ranks), func(i int) {
		if m.Tree.Nodes[i].IsLeaf() {
			m.leaf(i).CopyFrom(leaf(i))
			if m.Symmetric {
				m.leaf(i).Symmetrize()
			}
		}
	})
}

// LargestLeaf returns the size of the largest leaf of t.
func LargestLeaf(t *hier.Tree) int {
	size := 0
	for _, v := range t.Nodes {
		if v.IsLeaf() {
			size = max(size, v.Size())
		}
	}
	return size
}
