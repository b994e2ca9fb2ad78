package hss

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/record"
)

const layout = "nested"

// arrays names the flat arrays, each of which holds one block of every node, in
// the order of the nodes. A symmetric model leaves out the last two.
var arrays = []struct {
	name  string
	block func(*hier.Blocks) *dense.Mat
}{
	{"diagonal", func(b *hier.Blocks) *dense.Mat { return &b.D }},
	{"u", func(b *hier.Blocks) *dense.Mat { return &b.U }},
	{"upper", func(b *hier.Blocks) *dense.Mat { return &b.Upper }},
	{"v", func(b *hier.Blocks) *dense.Mat { return &b.V }},
	{"lower", func(b *hier.Blocks) *dense.Mat { return &b.Lower }},
}

func stored(symmetric bool) int {
	if symmetric {
		return len(arrays) - 2
	}
	return len(arrays)
}

// Record implements [family.Model].
func (m *Model) Record() *record.Record {
	f, r := m.form, record.New(layout, m)
	r.PutInts("leaf", []int{f.Tree.Leaf})
	if m.order != nil {
		r.PutInts("order", m.order)
	}
	rowRanks, colRanks := make([]int, len(f.Blocks)), make([]int, len(f.Blocks))
	for i := range f.Blocks {
		rowRanks[i], colRanks[i] = f.Blocks[i].U.Cols, f.Blocks[i].V.Cols
	}
	r.PutInts("u_ranks", rowRanks)
	r.PutInts("v_ranks", colRanks)
	for _, array := range arrays[:stored(f.Symmetric)] {
		size := 0
		for i := range f.Blocks {
			b := array.block(&f.Blocks[i])
			size += b.Rows * b.Cols
		}
		flat, at := f.Field().New(size, 1), 0
		for i := range f.Blocks {
			b := array.block(&f.Blocks[i])
			flat.RowRange(at, at+b.Rows*b.Cols).Reshape(b.Rows, b.Cols).CopyFrom(*b)
			at += b.Rows * b.Cols
		}
		r.PutVector(array.name, flat)
	}
	return r
}

// decode returns the model that [Model.Record] stored.
func decode(r *record.Record) (family.Model, error) {
	n, leaf, diagonal := r.Rows, r.Ints("leaf", 1), r.Vector("diagonal", record.AnySize)
	var order hier.Order
	if r.Has("order") {
		order = r.Ints("order", n)
	}
	if err := cmp.Or(r.Err(), order.Check(n)); err != nil {
		return nil, err
	}
	// The diagonal bounds n, and so the memory that the tree takes.
	if r.Layout != layout || n != r.Cols || n < 1 || n > diagonal.Rows || leaf[0] < 1 {
		return nil, fmt.Errorf("the arrays do not describe a %d×%d hss model", r.Rows, r.Cols)
	}
	f, err := shaped(r, hier.NewTree(n, leaf[0]))
	if err != nil {
		return nil, err
	}
	for _, array := range arrays[:stored(f.Symmetric)] {
		if flat := r.Field().Promote(r.Vector(array.name, record.AnySize)); !fill(f, array.block, flat) {
			return nil, cmp.Or(r.Err(), fmt.Errorf("the array %q has %d numbers, which does not fit the ranks", array.name, flat.Rows))
		}
	}
	if f.Symmetric {
		for i := range f.Blocks {
			f.Blocks[i].V, f.Blocks[i].Lower = f.Blocks[i].U, f.Blocks[i].Upper.T()
		}
	}
	return &Model{f, order}, r.Err()
}

// shaped returns a form whose blocks have their shapes but no data yet.
func shaped(r *record.Record, t *hier.Tree) (*hier.Form, error) {
	rowRanks, colRanks := r.Ints("u_ranks", len(t.Nodes)), r.Ints("v_ranks", len(t.Nodes))
	if err := r.Err(); err != nil {
		return nil, err
	}
	f := &hier.Form{Tree: t, Blocks: make([]hier.Blocks, len(t.Nodes)), Symmetric: r.Symmetric}
	shape := func(rows, cols int) dense.Mat { return dense.Mat{Rows: rows, Cols: cols} }
	for i, v := range slices.Backward(t.Nodes) {
		b, rows, cols := &f.Blocks[i], v.Size(), v.Size()
		if l := v.Left; v.IsLeaf() {
			b.D = shape(rows, cols)
		} else {
			rows, cols = rowRanks[l]+rowRanks[l+1], colRanks[l]+colRanks[l+1]
			b.Upper, b.Lower = shape(rowRanks[l], colRanks[l+1]), shape(rowRanks[l+1], colRanks[l])
		}
		b.U, b.V = shape(rows, rowRanks[i]), shape(cols, colRanks[i])
		p, q := rowRanks[i], colRanks[i]
		if min(p, q) < 0 || p > rows || q > cols || i == 0 && p+q != 0 || f.Symmetric && p != q {
			return nil, fmt.Errorf("node %d cannot have the ranks %d and %d", i, p, q)
		}
	}
	return f, nil
}

// fill points one block of every node into flat, and reports whether that uses
// it up exactly.
func fill(f *hier.Form, block func(*hier.Blocks) *dense.Mat, flat dense.Mat) bool {
	for i := range f.Blocks {
		b := block(&f.Blocks[i])
		if b.Rows*b.Cols > flat.Rows {
			return false
		}
		*b, flat = flat.RowRange(0, b.Rows*b.Cols).Reshape(b.Rows, b.Cols), flat.RowRange(b.Rows*b.Cols, flat.Rows)
	}
	return flat.Rows == 0
}
