package butterfly

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// Model is a butterfly matrix. It is a [family.TiledModel].
//
// Its middle block (i, j) is U·Vᴴ, where U and V are the nested bases that its
// two halves hold for that block.
type Model struct {
	shape     shape
	halves    [2]*half
	symmetric bool
	reversed  reversal
	field     dense.Field
}

// zeroModel returns the zero matrix.
func zeroModel(s shape) *Model {
	s.depth = 0
	m := &Model{shape: s}
	for side, n := range s.axes {
		m.halves[side] = newHalf(s, side, 0)
		*m.halves[side].at(0, 0, 0) = dense.New(int(n), 0)
	}
	return m
}

// Dims implements [linop.Operator].
func (m *Model) Dims() (rows, cols int) {
	return int(m.shape.axes[rowSide]), int(m.shape.axes[colSide])
}

// Traits implements [linop.Describer].
func (m *Model) Traits() linop.Traits {
	return linop.Traits{Transpose: true, Symmetric: m.symmetric, Cheap: true}.In(m.field)
}

// Mul implements [linop.Operator].
func (m *Model) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, m, x, false)
}

// MulT implements [linop.Transposer].
func (m *Model) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, m, x, true)
}

// MulPlanes implements [linop.Planar].
func (m *Model) MulPlanes(ctx context.Context, dst, x dense.Mat, adjoint bool) error {
	side := rowSide
	if adjoint {
		side = colSide
	}
	return m.reversed.around(side, dst, x, func(dst, x dense.Mat) error { return m.apply(ctx, dst, x, side) })
}

// times is the model as a [product], in the order of its trees.
func (m *Model) times(ctx context.Context, dst, x dense.Mat) error {
	return m.apply(ctx, dst, x, rowSide)
}

// apply sets dst, which belongs to side, to the product with x.
func (m *Model) apply(ctx context.Context, dst, x dense.Mat, side int) error {
	const panel = 32 // vectors at a time, which bounds the memory of a layer
	from, to := m.halves[1-side], m.halves[side]
	for lo := 0; lo < x.Cols && ctx.Err() == nil; lo += panel {
		hi := min(lo+panel, x.Cols)
		in, out := from.gather(x.ColRange(lo, hi), from.whole()), to.newLayer(to.whole(), x.Field(), hi-lo)
		out.spread(m.shape.blocks(), func(k int) {
			own, other := out.nodes(k)
			out.of(own, other, 1).CopyFrom(in.of(other, own, 1))
		})
		in.release()
		to.scatter(dst.ColRange(lo, hi), out)
	}
	return context.Cause(ctx)
}

// Parameters implements [family.Model].
func (m *Model) Parameters() int {
	return m.halves[rowSide].parameters() + m.halves[colSide].parameters()
}

func (h *half) parameters() (count int) {
	for _, level := range h.levels {
		for _, w := range level {
			count += w.Rows * w.Cols
		}
	}
	return count
}

// rank returns a K for which m is in butterfly:K.
func (m *Model) rank() int {
	rank := 1
	for _, h := range m.halves {
		for _, level := range h.levels {
			for _, w := range level {
				rank = max(rank, w.Cols)
			}
		}
		// Further out, a block has no more rank than its node has indices, and
		// at each depth no more than twice that of the depth before.
		bound := 0
		for _, w := range h.levels[h.outer-h.inner] {
			bound = max(bound, w.Cols)
		}
		for depth := h.outer + 1; depth <= h.depth; depth++ {
			bound = min(2*bound, h.axis.largest(depth))
			rank = max(rank, bound)
		}
	}
	return rank
}

// Scaled implements [family.Model].
func (m *Model) Scaled(c float64) family.Model {
	rows := m.halves[rowSide]
	middle := make([]dense.Mat, m.shape.blocks())
	for k, w := range rows.levels[0] {
		middle[k] = w.Clone()
		middle[k].Scale(c)
	}
	return &Model{m.shape, [2]*half{rows.withMiddle(middle), m.halves[colSide]}, m.symmetric, m.reversed, m.field}
}

// Tiles implements [family.TiledModel]: the blocks of the middle level, unless a
// side is reversed, which scatters them.
func (m *Model) Tiles() (tiles []family.Tile, order []int) {
	if m.reversed != (reversal{}) {
		return nil, nil
	}
	rows := m.halves[rowSide]
	for block := range m.shape.blocks() {
		i, j := m.shape.pair(rowSide, block)
		top, bottom := m.shape.span(rowSide, i)
		left, right := m.shape.span(colSide, j)
		if top < bottom && left < right {
			tiles = append(tiles, family.Tile{Row: top, Col: left, Rows: bottom - top, Cols: right - left, Rank: rows.at(rows.inner, i, j).Cols})
		}
	}
	return tiles, nil
}
