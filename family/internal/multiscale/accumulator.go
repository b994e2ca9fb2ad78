package multiscale

import (
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// accumulator is a sparse vector that is being summed in a dense one.
type accumulator struct {
	values []float64
	index  []int32 // of the places that may not be zero, some of them twice
}

func newAccumulator(n int) accumulator { return accumulator{values: make([]float64, n)} }

func (a *accumulator) add(j int32, v float64) {
	old := a.values[j]
	if old == 0 {
		a.index = append(a.index, j)
	}
	a.values[j] = old + v
}

// addLeading adds weight·line, up to the first product that is no larger than least.
func (a *accumulator) addLeading(weight float64, line *dense.SparseRow, least float64) {
	sums, index, values := a.values, a.index, line.Values[:len(line.Index)]
	for m, j := range line.Index {
		v, old := weight*values[m], sums[j]
		if !(v*v > least*least) {
			break
		}
		if sums[j] = old + v; old == 0 {
			index = append(index, j)
		}
	}
	a.index = index
}

// take returns an entry and clears it.
func (a *accumulator) take(j int32) (v float64) {
	v, a.values[j] = a.values[j], 0
	return v
}

// accumulators are one thread's.
type accumulators struct {
	steps, points accumulator
	kept          dense.SparseRow
}

// keep empties the row that was summed, and returns its entries above least at the points
// that come after step k. They descend by their binary exponents, in room if that is enough.
func (w *accumulators) keep(room dense.SparseRow, rank []int32, k int, least float64) dense.SparseRow {
	const octaves = 64
	kept, largest := dense.SparseRow{Index: w.kept.Index[:0], Values: w.kept.Values[:0]}, 0
	exponent := func(v float64) int { return int(math.Float64bits(v) << 1 >> 53) }
	for _, j := range w.points.index {
		if v := w.points.take(j); math.Abs(v) > least && int(rank[j]) > k {
			kept.Index, kept.Values, largest = append(kept.Index, j), append(kept.Values, v), max(largest, exponent(v))
		}
	}
	w.kept, w.points.index = kept, w.points.index[:0]

	var next [octaves + 1]int
	octave := func(v float64) int { return min(largest-exponent(v), octaves-1) }
	for _, v := range kept.Values {
		next[octave(v)+1]++
	}
	for o := range octaves {
		next[o+1] += next[o]
	}
	count := len(kept.Index)
	sorted := dense.SparseRow{Index: slices.Grow(room.Index[:0], count)[:count], Values: slices.Grow(room.Values[:0], count)[:count]}
	for m, v := range kept.Values {
		at := &next[octave(v)]
		sorted.Index[*at], sorted.Values[*at] = kept.Index[m], v
		*at++
	}
	return sorted
}
