package matfile

import (
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// planes are the real and the imaginary parts of some numbers. Real numbers have a nil im.
type planes struct{ re, im []float64 }

func (p planes) at(k int) complex128 {
	if p.im == nil {
		return complex(p.re[k], 0)
	}
	return complex(p.re[k], p.im[k])
}

func (p planes) slice(lo, hi int) planes {
	if p.re = p.re[lo:hi]; p.im != nil {
		p.im = p.im[lo:hi]
	}
	return p
}

// pick returns the numbers at the given positions.
func (p planes) pick(at []int) planes {
	if p.re = dense.Gather(make([]float64, len(at)), p.re, at); p.im != nil {
		p.im = dense.Gather(make([]float64, len(at)), p.im, at)
	}
	return p
}

func (p planes) matrix(rows, cols int) dense.Mat {
	if p.im == nil {
		return dense.Wrap(rows, cols, p.re)
	}
	return dense.FromPlanes(dense.Wrap(rows, cols, p.re), dense.Wrap(rows, cols, p.im))
}

// firstNonFinite returns the position and the value of a NaN or infinity, the first in its plane, or −1.
func (p planes) firstNonFinite() (int, float64) {
	for _, part := range [][]float64{p.re, p.im} {
		if !dense.Wrap(len(part), 1, part).Finite() {
			k := slices.IndexFunc(part, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
			return k, part[k]
		}
	}
	return -1, 0
}
