package butterfly

import (
	"fmt"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/record"
)

const layout = "butterfly"

// prefixes start the names of each side's arrays.
var prefixes = [2]string{"row_", "col_"}

// Record implements [family.Model]. Each side stores its levels from the
// outermost in.
func (m *Model) Record() *record.Record {
	r := record.New(layout, m)
	r.PutInts("depth", []int{m.shape.depth})
	for side, h := range m.halves {
		if m.reversed[side] > 0 {
			r.PutInts(prefixes[side]+"reversed", []int{m.reversed[side]})
		}
		var ranks []int
		flat, at := m.field.New(h.parameters(), 1), 0
		for _, level := range slices.Backward(h.levels) {
			for _, w := range level {
				ranks = append(ranks, w.Cols)
				flat.RowRange(at, at+w.Rows*w.Cols).Reshape(w.Rows, w.Cols).CopyFrom(w)
				at += w.Rows * w.Cols
			}
		}
		r.PutInts(prefixes[side]+"ranks", ranks)
		r.PutVector(prefixes[side]+"factors", flat)
	}
	return r
}

// decode returns the model that [Model.Record] stored.
func decode(r *record.Record) (family.Model, error) {
	depth := r.Ints("depth", 1)
	if err := r.Err(); err != nil {
		return nil, err
	}
	const maxDepth = 31
	if r.Layout != layout || depth[0] < 0 || depth[0] > maxDepth {
		return nil, fmt.Errorf("the arrays do not describe a %d×%d butterfly model", r.Rows, r.Cols)
	}
	m := &Model{shape: shape{[2]axis{axis(r.Rows), axis(r.Cols)}, depth[0]}, symmetric: r.Symmetric, field: r.Field()}
	for side := range m.halves {
		var err error
		if m.reversed[side], err = decodeReversed(r, m.shape, side); err != nil {
			return nil, err
		}
		if m.halves[side], err = decodeHalf(r, m.shape, side); err != nil {
			return nil, err
		}
	}
	rows, cols := m.halves[rowSide], m.halves[colSide]
	for block := range m.shape.blocks() {
		if i, j := m.shape.pair(rowSide, block); rows.at(rows.inner, i, j).Cols != cols.at(cols.inner, j, i).Cols {
			return nil, fmt.Errorf("the two sides disagree on the rank of the middle block (%d, %d)", i, j)
		}
	}
	return m, nil
}

func decodeReversed(r *record.Record, s shape, side int) (int, error) {
	name := prefixes[side] + "reversed"
	if !r.Has(name) {
		return 0, nil
	}
	count := r.Ints(name, 1)
	if err := r.Err(); err != nil {
		return 0, err
	}
	if count[0] < 0 || count[0] > s.axes[side].bits() {
		return 0, fmt.Errorf("the array %q does not fit a side of %d", name, s.axes[side])
	}
	return count[0], nil
}

func decodeHalf(r *record.Record, s shape, side int) (*half, error) {
	prefix := prefixes[side]
	ranks, flat := r.Ints(prefix+"ranks", record.AnySize), r.Vector(prefix+"factors", record.AnySize)
	if err := r.Err(); err != nil {
		return nil, err
	}
	outer := s.inner(side) + len(ranks)/s.blocks() - 1
	if len(ranks)%s.blocks() != 0 || outer < s.inner(side) || outer > s.depth {
		return nil, fmt.Errorf("the array %q has %d numbers, which does not fit a depth of %d", prefix+"ranks", len(ranks), s.depth)
	}
	misfit := fmt.Errorf("the array %q does not fit the ranks", prefix+"factors")
	h := newHalf(s, side, outer)
	for k, rank := range ranks {
		depth, block := outer-k/s.blocks(), k%s.blocks()
		own, other := block%(1<<depth), block>>depth
		rows := h.inputs(depth, own, other)
		if rank < 0 || rank > h.axis.size(depth, own) || rows*rank > flat.Rows {
			return nil, misfit
		}
		*h.at(depth, own, other), flat = flat.RowRange(0, rows*rank).Reshape(rows, rank), flat.RowRange(rows*rank, flat.Rows)
	}
	if flat.Rows > 0 {
		return nil, misfit
	}
	return h, nil
}
