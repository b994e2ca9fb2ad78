package random

import (
	"math"
	"math/rand/v2"
)

// normals yields what [rand.Rand.NormFloat64] does from a splitMix. It decides
// the clear cases of that ziggurat itself, and leaves the rest to the library.
type normals struct {
	source splitMix
	rng    *rand.Rand
}

func newNormals() *normals {
	n := new(normals)
	n.rng = rand.New(&n.source)
	return n
}

// layer is a step of Marsaglia and Tsang's ziggurat. An integer k whose size is
// below inside lies under the density, and stands for k·width.
type layer struct {
	width  float64
	inside uint32
	outer  float64 // where the step ends
	rise   float64 // its height, over the density there
}

var layers = func() (table [128]layer) {
	const tailStart, area, unit = 3.442619855899, 9.91256303526217e-3, 1 << 31
	density := func(x float64) float64 { return math.Exp(-x * x / 2) }
	// One unit is given up so that rounding never accepts what the library would test.
	newLayer := func(inner, outer float64) layer {
		return layer{float64(float32(outer / unit)), uint32(max(0, inner/outer*unit-1)), outer, density(inner)/density(outer) - 1}
	}
	table[0] = newLayer(tailStart, area/density(tailStart))
	outer := tailStart
	for i := len(table) - 1; i > 1; i-- {
		inner := math.Sqrt(-2 * math.Log(area/outer+density(outer)))
		table[i], outer = newLayer(inner, outer), inner
	}
	table[1] = newLayer(0, outer)
	return table
}()

// fill sets dst[0], dst[stride], … from the generator that starts at seed.
func (n *normals) fill(dst []float64, stride int, seed uint64) {
	for at := 0; ; {
		if at, seed = fillWhileInside(dst, at, stride, seed); at >= len(dst) {
			return
		}
		x, under, sure := testWedge(seed)
		if sure {
			seed += golden
			seed += golden
		} else {
			n.source = splitMix(seed)
			x, under = n.rng.NormFloat64(), true
			seed = uint64(n.source)
		}
		if dst[at] = x; under {
			at += stride
		}
	}
}

// fillWhileInside stops at the end of dst, or before a draw that needs a test.
// Since it makes no calls, its state stays in registers.
//
//go:noinline
func fillWhileInside(dst []float64, at, stride int, state uint64) (int, uint64) {
	for ; uint(at) < uint(len(dst)); at += stride {
		state += golden
		bits := mix(state)
		l := &layers[bits>>32&127]
		if uint32(bits)+l.inside >= 2*l.inside {
			return at, state - golden
		}
		dst[at] = float64(int32(bits)) * l.width
	}
	return at, state
}

// testWedge reports whether the point of the next two draws lies under the
// density. It bounds the exponential by 1 + d + d²/2 and 1 + d + d², and is not
// sure of a point between them, or within the library's rounding of them.
func testWedge(state uint64) (x float64, under, sure bool) {
	const margin = 1e-5
	bits := child(state, 0)
	i := bits >> 32 & 127
	l := &layers[i]
	x = float64(int32(bits)) * l.width
	height, d := float64(child(state, 1)<<11>>11)/(1<<53)*l.rise, (l.outer*l.outer-x*x)/2
	under = height < d+d*d/2-margin
	inWedge := i > 0 && uint32(bits)+l.inside+4 >= 2*(l.inside+4)
	return x, under, inWedge && math.Abs(height-(d+0.75*d*d)) > d*d/4+2*margin
}
