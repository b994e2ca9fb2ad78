package multiscale

import (
	"errors"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/record"
)

// weightNames are the arrays of each side's weights.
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
	r.PutInts("order", widen(f.order))
	r.PutInts("neighbours", widen(f.neighbours))
	r.PutInts("guides", counts(f.guides))
	r.PutInts("near", counts(f.near))
	r.PutVector("diagonal", f.diagonal.column())
	if len(f.shift.re) > 0 {
		r.PutFloats("shift", f.shift.re)
	}
	for side, names := range weightNames[:f.symmetry.sideCount()] {
		r.PutVector(names[0], f.sides[side].guide.column())
		r.PutVector(names[1], f.sides[side].near.column())
	}
}

// Decode returns the form that Put stored.
func Decode(r *record.Record) (*Form, error) {
	n := r.Rows
	numbers := func(name string, count int) vector { return vectorOf(r.Field().Promote(r.Vector(name, count))) }
	order, guides, near, neighbours := r.Ints("order", n), r.Ints("guides", n), r.Ints("near", n), r.Ints("neighbours", record.AnySize)
	diagonal, shift := numbers("diagonal", n), []float64(nil)
	if r.Has("shift") {
		shift = r.Floats("shift", n)
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	f := &Form{
		order: make([]int32, n), start: make([]int, n+1), guides: make([]int, n+1), near: make([]int, n+1),
		neighbours: dense.Make[int32](len(neighbours)), diagonal: diagonal, shift: vector{re: shift},
	}
	if r.Symmetric {
		f.symmetry = Hermitian
	} else if r.PlainSymmetric {
		f.symmetry = PlainSymmetric
	}
	damaged := errors.New("the order and the neighbours do not describe a multiscale model")
	for k := range n {
		if min(guides[k], near[k]) < 0 || max(guides[k], near[k]) > n {
			return nil, damaged
		}
		f.start[k+1], f.guides[k+1], f.near[k+1] = f.start[k]+max(guides[k], near[k]), f.guides[k]+guides[k], f.near[k]+near[k]
	}
	if n != r.Cols || f.start[n] != len(neighbours) {
		return nil, damaged
	}
	later := make([]bool, n)
	for k := n - 1; k >= 0; k-- {
		for m := f.start[k]; m < f.start[k+1]; m++ {
			if j := neighbours[m]; j < 0 || j >= n || !later[j] {
				return nil, damaged
			}
			f.neighbours[m] = int32(neighbours[m])
		}
		if i := order[k]; i < 0 || i >= n || later[i] {
			return nil, damaged
		}
		f.order[k], later[order[k]] = int32(order[k]), true
	}
	for side, names := range weightNames[:f.symmetry.sideCount()] {
		f.sides[side] = weights{numbers(names[0], f.guides[n]), numbers(names[1], f.near[n])}
	}
	f.mirror()
	return f, r.Err()
}
