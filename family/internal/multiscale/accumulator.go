package multiscale

import (
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// accumulator is a sparse vector that is being summed in a dense one.
type accumulator struct {
	vector
	index []int32 // of the places that may not be zero, some of them twice
}

func (a *accumulator) add(j int32, z complex128) {
	if a.re[j] == 0 {
		a.index = append(a.index, j)
	}
	if a.re[j] += real(z); a.im != nil {
		a.im[j] += imag(z)
	}
}

// addLeading adds weight·line, up to the first product that is no larger than least.
func (a *accumulator) addLeading(weight complex128, line *dense.SparseRow, least float64) {
	sums, index, values, c := a.re, a.index, line.Values[:len(line.Index)], real(weight)
	for m, j := range line.Index {
		v, old := c*values[m], sums[j]
		if a.im != nil {
			z := weight * complex(values[m], line.Imag[m])
			if v = real(z); !(v*v+imag(z)*imag(z) > least*least) {
				break
			}
			a.im[j] += imag(z)
		} else if !(v*v > least*least) {
			break
		}
		if sums[j] = old + v; old == 0 {
			index = append(index, j)
		}
	}
	a.index = index
}

// take returns an entry and clears it.
func (a *accumulator) take(j int32) complex128 {
	z := a.at(int(j))
	a.set(int(j), 0)
	return z
}

// accumulators are one thread's.
type accumulators struct {
	steps, points accumulator
	kept          []entry
}

// entry is a number in a row, with the binary exponent of its magnitude.
type entry struct {
	value           complex128
	point, exponent int32
}

// magnitude is within √2 of |z|, and far quicker.
func magnitude(z complex128) float64 { return math.Abs(real(z)) + math.Abs(imag(z)) }

// keep empties the row that was summed, and returns its entries above least at the
// points that come after step k. They descend by their binary exponents, in room if that is enough.
func (w *accumulators) keep(room dense.SparseRow, rank []int32, k int, least float64) dense.SparseRow {
	const octaves = 64
	kept, largest := w.kept[:0], int32(0)
	for _, j := range w.points.index {
		if z := w.points.take(j); magnitude(z) > least && int(rank[j]) > k {
			exponent := int32(math.Float64bits(magnitude(z)) >> 52)
			kept, largest = append(kept, entry{z, j, exponent}), max(largest, exponent)
		}
	}
	w.kept, w.points.index = kept, w.points.index[:0]

	var next [octaves + 1]int
	for _, e := range kept {
		next[min(largest-e.exponent, octaves-1)+1]++
	}
	for o := range octaves {
		next[o+1] += next[o]
	}
	count := len(kept)
	sorted := dense.SparseRow{Index: slices.Grow(room.Index[:0], count)[:count], Values: slices.Grow(room.Values[:0], count)[:count]}
	if w.points.im != nil {
		sorted.Imag = slices.Grow(room.Imag[:0], count)[:count]
	}
	for _, e := range kept {
		at := &next[min(largest-e.exponent, octaves-1)]
		sorted.Index[*at] = e.point
		valuesOf(sorted).set(*at, e.value)
		*at++
	}
	return sorted
}
