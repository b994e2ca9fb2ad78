package butterfly

import (
	"context"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/family/internal/hier/spectrum"
	"github.com/matprobe/matprobe/internal/dense"
)

// rounding is the relative error that is not worth a rank.
const rounding = 1e-15

// limit says how far the blocks of a level are cut.
type limit struct {
	rank int     // the most
	loss float64 // the squared error that one block may give up for a lower rank
}

// keep returns how many of the descending values to keep.
func (l limit) keep(values []float64) int {
	rank, lost := len(values), 0.0
	for rank > 0 {
		if lost += square(values[rank-1]); !(lost <= l.loss) {
			break
		}
		rank--
	}
	return min(rank, l.rank)
}

// factor cuts the middle blocks and then every level from the middle outward. It
// keeps at most rank directions in a block, if rank is not 0, and fewer where
// that loses no more than the squared error allowed, in all. It returns the model
// and the sum of what it lost.
func (d *draft) factor(ctx context.Context, rank int, allowed float64) (m *Model, lost float64, err error) {
	const middleShare = 0.5
	s, blocks := d.shape, float64(d.shape.blocks())
	allowed = max(allowed, square(rounding)*d.beyond(0))
	cut := limit{anyRank, middleShare * allowed / blocks}
	if rank > 0 {
		cut.rank = rank
	}
	ranks := make([]int, len(d.cores))
	for block, c := range d.cores {
		ranks[block] = cut.keep(c.values)
		lost += tail(c.values, ranks[block])
	}
	if rank == 0 {
		rank = freeNodes(slices.Max(ranks))
	}

	m = &Model{shape: s, symmetric: d.mirrored}
	levels := 0
	for side, nested := range d.nested {
		outer := s.outer(side, rank)
		if nested != nil {
			outer = nested.outer
		}
		m.halves[side] = newHalf(s, side, outer)
		levels += outer - s.inner(side)
	}
	cut.loss = max(allowed-lost, (1-middleShare)*allowed) / blocks / float64(max(levels, 1))
	colLoss, err := (&sweep{to: m.halves[colSide], nested: d.nested[colSide], cut: cut}).fill(ctx, d, ranks, colSide)
	rowLoss := colLoss
	if d.mirrored {
		m.halves[rowSide] = m.halves[colSide]
	} else if err == nil {
		rowLoss, err = (&sweep{to: m.halves[rowSide], nested: d.nested[rowSide], cut: cut}).fill(ctx, d, ranks, rowSide)
	}
	if err != nil {
		return nil, 0, err
	}
	m.halves[rowSide] = d.weigh(m.halves[rowSide])
	return m, lost + rowLoss + colLoss, nil
}

// weigh returns the row half with the singular values taken into its middle level.
func (d *draft) weigh(rows *half) *half {
	rows = rows.withMiddle(slices.Clone(rows.levels[0]))
	for block, c := range d.cores {
		w := rows.middle(d.shape, rowSide, block)
		*w = w.Clone()
		if w.ScaleCols(c.values[:w.Cols]); c.signs != nil {
			w.ScaleCols(c.signs[:w.Cols])
		}
	}
	return rows
}

// freeNodes returns the size of the nodes that are not worth splitting, where
// the ranks are ours to choose: a level further out would take more numbers.
func freeNodes(rank int) int { return max(1, 2*rank) }

// sweep fills a half from the middle outward.
type sweep struct {
	to     *half
	nested *half // the draft's, or nil
	cut    limit
	store  arena.Store
}

// weighted is the orthonormal basis of a block, with its singular values.
type weighted struct {
	basis  dense.Mat
	values []float64
}

// fill starts from the middle blocks at the given ranks, and returns what the
// levels further out lose.
func (s *sweep) fill(ctx context.Context, d *draft, ranks []int, side int) (lost float64, err error) {
	losses := make([]float64, d.shape.nodes(side))
	err = arena.Each(ctx, len(losses), func(_ *arena.Scratch, own int) {
		losses[own] = s.split(ctx, s.to.inner, own, func(w *arena.Scratch, other int) weighted {
			block := d.shape.block(side, own, other)
			return weighted{d.vectors(w, side, block, ranks[block]), d.cores[block].values[:ranks[block]]}
		})
	})
	return sum(losses), err
}

// blocks gives the block that a node has with each node of the other side, perhaps
// allocated from w.
type blocks func(w *arena.Scratch, other int) weighted

// split stores the blocks of a node. It halves the node, joins the blocks in
// pairs, and goes on with those.
func (s *sweep) split(ctx context.Context, depth, own int, strip blocks) (lost float64) {
	others := 1 << (s.to.depth - depth)
	if s.to.axis.size(depth, own) == 0 { // its matrices are empty, as they start
		return 0
	}
	if depth == s.to.outer {
		_ = arena.Each(ctx, others, func(w *arena.Scratch, other int) { // fill sees that ctx has ended
			*s.to.at(depth, own, other) = s.store.Clone(strip(w, other).basis)
		})
		return 0
	}
	var passing arena.Store
	children, losses := make([][2]weighted, others/2), make([]float64, others/2)
	if arena.Each(ctx, others/2, func(w *arena.Scratch, parent int) {
		pair, halves := [2]weighted{strip(w, 2*parent), strip(w, 2*parent+1)}, &children[parent]
		if pair[0].basis.Cols+pair[1].basis.Cols == 0 { // as most are if the other side is very short
			halves[0].basis.Rows, halves[1].basis.Rows = s.rows(depth+1, 2*own, parent), s.rows(depth+1, 2*own+1, parent)
			return
		}
		*halves, losses[parent] = s.join(w, depth, own, parent, pair)
		halves[0].basis, halves[1].basis = passing.Clone(halves[0].basis), passing.Clone(halves[1].basis)
	}) != nil {
		return 0
	}
	for c := range 2 {
		lost += s.split(ctx, depth+1, 2*own+c, func(_ *arena.Scratch, other int) weighted { return children[other][c] })
	}
	return sum(losses) + lost
}

// rows returns how many rows the basis of a block has.
func (s *sweep) rows(depth, own, other int) int {
	if s.nested != nil {
		return s.nested.at(depth, own, other).Rows
	}
	return s.to.axis.size(depth, own)
}

// join finds bases for the upper and the lower part of two neighbouring blocks,
// allocated from w, and stores the two blocks in terms of those.
func (s *sweep) join(w *arena.Scratch, depth, own, parent int, pair [2]weighted) (children [2]weighted, lost float64) {
	both, values := w.Beside(pair[0].basis, pair[1].basis), slices.Concat(pair[0].values, pair[1].values)
	cuts := [3]int{0, s.to.axis.size(depth+1, 2*own), both.Rows}
	if s.nested != nil {
		cuts[1] = s.nested.at(depth+1, 2*own, parent).Cols
	}
	var transfers [2]dense.Mat
	for c := range children {
		part := both.RowRange(cuts[c], cuts[c+1])
		scaled := w.Clone(part)
		scaled.ScaleCols(values)
		child, loss := s.leading(w, scaled, depth+1)
		transfers[c] = w.TMul(child.basis, part)
		if s.nested != nil {
			child.basis = w.Mul(*s.nested.at(depth+1, 2*own+c, parent), child.basis)
		}
		children[c], lost = child, lost+loss
	}
	transfer, k := w.Stack(transfers[0], transfers[1]), pair[0].basis.Cols
	*s.to.at(depth, own, 2*parent) = s.store.Clone(transfer.ColRange(0, k))
	*s.to.at(depth, own, 2*parent+1) = s.store.Clone(transfer.ColRange(k, transfer.Cols))
	return children, lost
}

// leading returns the part of a that is kept at a depth, and the squared norm of
// the rest. It may destroy a.
func (s *sweep) leading(w *arena.Scratch, a dense.Mat, depth int) (kept weighted, lost float64) {
	if s.cut.rank != anyRank || depth < s.to.outer {
		u, values := leftSingular(a)
		rank := s.cut.keep(values)
		return weighted{u.ColRange(0, rank), values[:rank]}, tail(values, rank)
	}
	// Where the rank is free and no level follows, no values are needed, and pivoting
	// does nearly as well in a third of the time.
	sp := spectrum.Quick(w, a, a.Rows, s.cut.loss)
	rank := sp.Within(s.cut.loss)
	return weighted{basis: sp.Vectors.ColRange(0, rank)}, sp.Tails[rank]
}

// leftSingular is [dense.LeftSingular], but quick for the single columns that a very
// short side leads to. It may destroy a.
func leftSingular(a dense.Mat) (u dense.Mat, values []float64) {
	if a.Cols == 1 {
		if norm := a.Norm(); norm > 1e-150 {
			a.Scale(1 / norm)
			return a, []float64{norm}
		}
	}
	return dense.LeftSingular(a)
}

func square(v float64) float64 { return v * v }

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
