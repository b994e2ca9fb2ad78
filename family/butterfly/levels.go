package butterfly

import (
	"context"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

// levels is one pass of the method that needs little memory. It finds the bases
// of each side from the outermost level inward. Fresh probes on one node at a
// time sketch that node's blocks, in the coordinates of the bases already found,
// and are then dropped. Those of the middle level also give the cores.
//
// With p middle nodes a side and blocks of rank r it takes about 4p(r+6)
// products, half that under symmetry. It is exact for a member; no ratio is
// proven.
type levels struct {
	*prober
	shape     shape
	symmetric bool
	outer     [2]int // the outermost depth of each side

	width int     // probes on a node
	most  int     // the width up to which they grow with the ranks found
	cut   limit   // of the bases
	noise float64 // the squared error that a block may lose to a flat tail
	extra int     // how many times the usual spare probes to add
	rank  int     // if not 0, tail is wanted for it

	tail  float64   // the squared distance of the middle blocks from rank
	short bool      // some node needed more than the most probes
	left  int       // nodes still to be probed
	last  []request // of the middle level, with the answers in its row bases
}

// probed returns how many nodes a pass probes.
func (l *levels) probed() (nodes int) {
	for side, outer := range l.outer {
		if side == rowSide || !l.symmetric {
			nodes += 2*l.shape.nodes(1-side) - 1<<(l.shape.depth-outer)
		}
	}
	return nodes
}

// draft makes the pass. With too few products left for it, it narrows the probes.
func (l *levels) draft(ctx context.Context) (*draft, error) {
	const narrowest = 3
	if l.symmetric {
		outer := max(l.outer[rowSide], l.outer[colSide])
		l.outer = [2]int{outer, outer}
	}
	if l.left = l.probed(); l.oracle.Remaining() < narrowest*l.left {
		return nil, oracle.ErrBudget
	}
	rows, err := l.half(ctx, rowSide)
	if err != nil {
		return nil, err
	}
	cols := *rows
	cols.inner = l.shape.inner(colSide)
	cols.levels = rows.levels[min(cols.inner-rows.inner, len(rows.levels)):]
	if l.symmetric && l.conjugates {
		cols = cols.conjugate()
	}
	halves := [2]*half{rows, &cols}
	if !l.symmetric {
		if halves[colSide], err = l.half(ctx, colSide); err != nil {
			return nil, err
		}
	}
	return l.join(ctx, halves)
}

// half finds the bases of one side.
func (l *levels) half(ctx context.Context, side int) (*half, error) {
	h := newHalf(l.shape, side, l.outer[side])
	for depth := h.outer; depth >= h.inner; depth-- {
		for other := range 1 << (h.depth - depth) {
			if err := l.node(ctx, h, side, depth, other); err != nil {
				return nil, err
			}
			l.left--
		}
	}
	return h, nil
}

// node finds the bases of the blocks of one node of the other side.
func (l *levels) node(ctx context.Context, h *half, side, depth, other int) error {
	lo, hi := l.shape.axes[1-side].span(h.depth-depth, other)
	affordable := l.oracle.Remaining() / l.left
	width, most := min(l.width, affordable), min(l.most, affordable)
	all := request{probes: dense.New(hi-lo, 0), answers: dense.New(int(h.axis), 0)}
	for {
		more := []request{l.request(lo, hi, width-all.probes.Cols)}
		if err := l.send(ctx, side, more); err != nil {
			return err
		}
		all.probes, all.answers = dense.HStack(all.probes, more[0].probes), dense.HStack(all.answers, more[0].answers)
		rank, err := l.bases(ctx, h, depth, other, all.answers)
		if err != nil {
			return err
		}
		needed := rank + (1+l.extra)*max(spareProbes, rank/4)
		if needed <= width || width >= most {
			l.short = l.short || needed > width
			if l.most > l.width { // neighbours tend to have like ranks
				l.width = min(needed, l.most-1)
			}
			break
		}
		width = min(needed, most)
	}
	if side != rowSide || depth != h.inner {
		return nil
	}
	return l.keepMiddle(ctx, h, other, all)
}

// bases chooses the bases of a node's blocks from its answers, and returns the
// highest rank.
func (l *levels) bases(ctx context.Context, h *half, depth, other int, answers dense.Mat) (int, error) {
	w := window{depth: depth, owns: 1 << depth, other: other, others: 1}
	sample := func(own int) dense.Mat { return h.axis.rows(answers, depth, own) }
	if depth < h.outer {
		below := h.gather(answers, w.below())
		defer below.release()
		sample = func(own int) dense.Mat { return below.of(2*own, other/2, 2) }
	}
	ranks := make([]int, w.owns)
	err := arena.Each(ctx, w.owns, func(_ *arena.Scratch, own int) {
		u, values := dense.LeftSingular(sample(own))
		ranks[own] = l.keep(values, answers.Cols)
		*h.at(depth, own, other) = u.ColRange(0, ranks[own]).Clone()
	})
	return slices.Max(ranks), err
}

// keep returns the rank of a basis, given the singular values of the answers to
// width probes. It does not follow a flat tail that the block can afford to lose.
func (l *levels) keep(values []float64, width int) int {
	most := limit{min(l.cut.rank, width-2), l.cut.loss * spareProbes}.keep(values)
	loss := func(rank int) float64 { return tail(values, rank) / float64(max(1, width-rank)) }
	for rank := range most {
		if loss(rank) < l.noise && 3*loss(rank+2) > loss(rank) {
			return rank
		}
	}
	return most
}

// keepMiddle keeps what the cores need of the probes on a middle column node.
func (l *levels) keepMiddle(ctx context.Context, rows *half, j int, r request) error {
	w := rows.whole()
	w.other, w.others = j, 1
	reduced := rows.gather(r.answers, w)
	l.last = append(l.last, request{probes: r.probes, answers: reduced.z.Clone()})
	reduced.release()
	if l.rank == 0 {
		return nil
	}
	tails := make([]float64, w.owns)
	err := arena.Each(ctx, w.owns, func(_ *arena.Scratch, i int) { tails[i] = sketchedTail(rows.axis.rows(r.answers, w.depth, i), l.rank) })
	l.tail += sum(tails)
	return err
}

// join returns the draft that has the given bases.
func (l *levels) join(ctx context.Context, halves [2]*half) (*draft, error) {
	s, rows, cols := l.shape, halves[rowSide], halves[colSide]
	cores, err := l.cores(ctx, rows, cols)
	if err != nil {
		return nil, err
	}
	d := newDraft(s, l.symmetric && !l.conjugates)
	d.nested = halves
	d.expand = func(w *arena.Scratch, side, block int, c dense.Mat) dense.Mat {
		return w.Mul(*halves[side].middle(s, side, block), c)
	}
	d.times = func(rank int) product {
		m := &Model{shape: s}
		for side, h := range halves {
			m.halves[side] = h.withMiddle(make([]dense.Mat, s.blocks()))
			for block, c := range d.cores {
				w := d.vectors(arena.Heap, side, block, min(rank, len(c.values)))
				if *m.halves[side].middle(s, side, block) = w; side == rowSide {
					w.ScaleCols(c.values[:w.Cols])
				}
			}
		}
		return m.times
	}
	return d, d.decompose(ctx, anyRank, func(_ *arena.Scratch, block int) dense.Mat { return cores[block] })
}

// cores solves for the matrix between the two bases of each middle block.
func (l *levels) cores(ctx context.Context, rows, cols *half) ([]dense.Mat, error) {
	cores := make([]dense.Mat, l.shape.blocks())
	return cores, arena.Each(ctx, len(l.last), func(_ *arena.Scratch, j int) {
		w := cols.whole()
		w.own, w.owns = j, 1
		probes, first := cols.gather(l.last[j].probes, w), 0
		defer probes.release()
		for i := range l.shape.nodes(rowSide) {
			answers := l.last[j].answers.RowRange(first, first+rows.at(rows.inner, i, j).Cols)
			first += answers.Rows
			cores[l.shape.block(rowSide, i, j)] = dense.LeastSquares(probes.of(j, i, 1).T(), answers.T()).T()
		}
	})
}
