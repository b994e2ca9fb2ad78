package dense

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/matprobe/matprobe/internal/parallel"
)

// rotation is a Givens rotation. The assembly relies on this layout.
type rotation struct{ cos, sin float64 }

func (t rotation) apply(x, y float64) (float64, float64) { return t.cos*x + t.sin*y, t.cos*y - t.sin*x }

// givens returns the rotation that takes (x, y) to (length, 0). Their squares must not overflow.
func givens(x, y float64) (t rotation, length float64) {
	squares := x*x + y*y
	if squares < 0x1p-900 {
		if x == 0 && y == 0 {
			return rotation{1, 0}, 0
		}
		t, length = givens(x*0x1p600, y*0x1p600)
		return t, length * 0x1p-600
	}
	// The root and the division do not wait for each other this way.
	length, inverse := math.Sqrt(squares), 1/squares
	return rotation{x * inverse * length, y * inverse * length}, length
}

// rotations records the sweeps of a QR iteration. Once the values are known, it
// replays them backwards on only the vectors that are wanted. A nil *rotations records nothing.
type rotations struct {
	chain  []rotation
	sweeps []sweep
}

// A sweep rotates each pair of neighbours in rows first to last, from the top down.
type sweep struct{ first, last int }

var spareRotations = sync.Pool{New: func() any { return new(rotations) }}

func newRotations(n int, wanted bool) *rotations {
	if !wanted {
		return nil
	}
	r := spareRotations.Get().(*rotations)
	r.chain, r.sweeps = slices.Grow(r.chain[:0], n*n*5/4), r.sweeps[:0]
	return r
}

// begin announces a sweep, whose rotations then follow through add.
func (r *rotations) begin(first, last int) {
	if r != nil {
		r.sweeps = append(r.sweeps, sweep{first, last})
	}
}

func (r *rotations) add(t rotation) {
	if r != nil {
		r.chain = append(r.chain, t)
	}
}

// vectors sets column j of dst to the vector that the sweeps take to unit
// vector order[j]. It ends the use of r.
func (r *rotations) vectors(dst Mat, order []int) {
	// With the rows upside down, undoing a sweep is making it with its rotations in reverse order.
	slices.Reverse(r.chain)
	const width = panelWidth
	n := dst.Rows
	parallel.Range(dst.Cols, width, func(lo, hi int) {
		room := Borrow(n * width)
		defer room.Release()
		strip, chain, cols := corner{room.Data, width}, r.chain, roundUp(hi-lo, 8)
		clear(strip.data[:n*width])
		for j, i := range order[lo:hi] {
			strip.from(n-1-i, j).data[0] = 1
		}
		for _, s := range slices.Backward(r.sweeps) {
			rotate(cols, chain[:s.last-s.first], strip.from(n-1-s.last, 0))
			chain = chain[s.last-s.first:]
		}
		for i := range n {
			copy(dst.from(i, lo).data[:hi-lo], strip.from(n-1-i, 0).data)
		}
	})
	if cap(r.chain) <= smallLoan {
		spareRotations.Put(r)
	}
}

// sortValues sorts values, upwards for direction 1 and downwards for −1, and returns where each came from.
func sortValues(values []float64, direction int) (order []int) {
	order = indices(len(values))
	old := slices.Clone(values)
	slices.SortStableFunc(order, func(i, j int) int { return direction * cmp.Compare(old[i], old[j]) })
	for i, from := range order {
		values[i] = old[from]
	}
	return order
}

// iterate calls step on the last block of a band that the off-diagonal e still
// couples, until e is negligible beside the diagonal d.
func iterate(d, e []float64, step func(first, last int, negligible float64)) {
	var size float64
	for i := range d {
		size = max(size, math.Abs(d[i]), math.Abs(e[i]))
	}
	stalled := 0 // steps since the last value split off
	// Shifted QR takes two or three steps for each value.
	for last, steps := len(d)-1, 30*len(d); last > 0; {
		if steps == 0 {
			scale(math.NaN(), d) // never seen, but it must not pass for an answer
			return
		}
		// Equal values coupled by a few rounding errors can swap places for ever.
		negligible := epsilon * size * float64(min(1+stalled/4, 32))
		first := last
		for first > 0 && math.Abs(e[first-1]) > negligible {
			first--
		}
		if first > 0 {
			e[first-1] = 0
		}
		if first == last {
			last, stalled = last-1, 0
			continue
		}
		step(first, last, negligible)
		steps, stalled = steps-1, stalled+1
	}
}

// undefined returns a matrix of NaNs, which is what decomposing a matrix that is not finite gives.
func (f Field) undefined(rows, cols int) Mat {
	m := f.New(rows, cols)
	m.Scale(math.NaN())
	return m
}

func indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}
