package multiscale

import (
	"errors"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/record"
)

// weightNames are the arrays of each side's Guide and Near.
var weightNames = [2][2]string{{"w", "a"}, {"v", "b"}}

// Put stores the form in a record.
func (f *Form) Put(r *record.Record) {
	widen := func(v []int32) []int {
		wide := dense.Make[int](len(v))
		for k, i := range v {
			wide[k] = int(i)
		}
		return wide
	}
	counts := func(start []int) []int {
		each := make([]int, f.Size())
		for k := range each {
			each[k] = start[k+1] - start[k]
		}
		return each
	}
	r.PutInts("order", widen(f.Order))
	r.PutInts("neighbours", widen(f.Neighbours))
	r.PutInts("guides", counts(f.Guides))
	r.PutInts("near", counts(f.Near))
	r.PutFloats("diagonal", f.Diagonal)
	if f.Shift != nil {
		r.PutFloats("shift", f.Shift)
	}
	for side, names := range weightNames[:f.sideCount()] {
		r.PutFloats(names[0], f.Sides[side].Guide)
		r.PutFloats(names[1], f.Sides[side].Near)
	}
}

// Decode returns the form that Put stored.
func Decode(r *record.Record) (*Form, error) {
	n := r.Rows
	order, guides, near, neighbours := r.Ints("order", n), r.Ints("guides", n), r.Ints("near", n), r.Ints("neighbours", record.AnySize)
	diagonal, shift := r.Floats("diagonal", n), []float64(nil)
	if r.Has("shift") {
		shift = r.Floats("shift", n)
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	f := &Form{
		Order: make([]int32, n), Start: make([]int, n+1), Guides: make([]int, n+1), Near: make([]int, n+1),
		Neighbours: dense.Make[int32](len(neighbours)), Diagonal: diagonal, Shift: shift, Symmetric: r.Symmetric,
	}
	damaged := errors.New("the order and the neighbours do not describe a multiscale model")
	for k := range n {
		if min(guides[k], near[k]) < 0 || max(guides[k], near[k]) > n {
			return nil, damaged
		}
		f.Start[k+1], f.Guides[k+1], f.Near[k+1] = f.Start[k]+max(guides[k], near[k]), f.Guides[k]+guides[k], f.Near[k]+near[k]
	}
	if n != r.Cols || f.Start[n] != len(neighbours) {
		return nil, damaged
	}
	later := make([]bool, n)
	for k := n - 1; k >= 0; k-- {
		for m := f.Start[k]; m < f.Start[k+1]; m++ {
			if j := neighbours[m]; j < 0 || j >= n || !later[j] {
				return nil, damaged
			}
			f.Neighbours[m] = int32(neighbours[m])
		}
		if i := order[k]; i < 0 || i >= n || later[i] {
			return nil, damaged
		}
		f.Order[k], later[order[k]] = int32(order[k]), true
	}
	for side := range f.Sides {
		names := weightNames[side%f.sideCount()]
		f.Sides[side] = Side{r.Floats(names[0], f.Guides[n]), r.Floats(names[1], f.Near[n])}
	}
	return f, r.Err()
}
