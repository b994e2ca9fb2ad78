package fft

import (
	"math/cmplx"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// Plan is the discrete Fourier transform of one length. It is safe for concurrent use.
type Plan struct {
	n    int
	tree *tree

	places []int // where a tree of length n leaves each term

	// Any other length becomes a convolution with a chirp (Bluestein's method),
	// since 2jk = j² + k² − (k−j)².
	chirp  []complex128
	kernel dense.Mat
}

// NewPlan returns the transform of length n ≥ 1.
func NewPlan(n int) *Plan {
	if blocks, width := dimensions(n); blocks*width == n {
		t := treeFor(n, cyclic)
		return &Plan{n: n, tree: t, places: t.places()}
	}
	t := treeFor(2*n-1, cyclic)
	p := &Plan{n: n, tree: t, chirp: dense.Make[complex128](n)}
	p.chirp[0] = 1
	each(n/2, func(j int) {
		c := cmplx.Conj(rootOfUnity((j+1)*(j+1)%(2*n), 2*n))
		p.chirp[j+1], p.chirp[n-1-j] = c, scale(c, float64(1-n%2*2))
	})
	withBuffer(2*t.n, func(kernel []float64) {
		re, im := kernel[:t.n], kernel[t.n:]
		clear(kernel)
		re[0] = 1
		for j := 1; j < n; j++ {
			c := p.chirp[j]
			re[j], re[t.n-j], im[j], im[t.n-j] = real(c), real(c), -imag(c), -imag(c)
		}
		p.kernel = t.valuesOf(kernel)
	})
	return p
}

// places returns, for each k, where the data of a cyclic tree's values hold the
// real part of the one at exp(−2πi·k/n).
func (t *tree) places() []int {
	angles := t.topAngles()
	for len(angles) < t.n {
		angles = t.anglesBelow(angles)
	}
	places := dense.Make[int](t.n)
	each(t.n, func(j int) {
		transposed := j&^15 + j%4*4 + j/4%4
		places[(t.n-angles[j]/4)%t.n] = transposed/t.width*2*t.stride() + transposed%t.width
	})
	return places
}

// Forward replaces z, which has the plan's length, by Z[k] = Σ z[j]·exp(−2πi·jk/n).
func (p *Plan) Forward(z []complex128) {
	withBuffer(2*p.tree.n, func(x []float64) {
		if p.chirp == nil {
			p.direct(z, x)
		} else {
			p.convolve(z, x)
		}
	})
}

func (p *Plan) direct(z []complex128, x []float64) {
	parallel.Range(p.n, sharedSize, func(lo, hi int) {
		re, im := x[lo:hi], x[p.n+lo:p.n+hi]
		for j, v := range z[lo:hi] {
			re[j], im[j] = real(v), imag(v)
		}
	})
	p.tree.borrow(func(values dense.Mat) {
		p.tree.evaluate(values, x)
		parallel.Range(p.n, sharedSize, func(lo, hi int) {
			re, im, z := values.Data, values.Data[values.Stride:], z[lo:hi]
			for k, at := range p.places[lo:hi] {
				z[k] = complex(re[at], im[at])
			}
		})
	})
}

func (p *Plan) convolve(z []complex128, x []float64) {
	half := p.tree.n
	x = x[:half+p.n]
	clear(x[p.n:half])
	parallel.Range(p.n, sharedSize, func(lo, hi int) {
		re, im, z := x[lo:hi], x[half+lo:half+hi], z[lo:hi]
		for j, c := range p.chirp[lo:hi] {
			c *= z[j]
			re[j], im[j] = real(c), imag(c)
		}
	})
	p.tree.filter(x, 0, x, 0, times(p.kernel))
	parallel.Range(p.n, sharedSize, func(lo, hi int) {
		re, im, z := x[lo:hi], x[half+lo:half+hi], z[lo:hi]
		for j, c := range p.chirp[lo:hi] {
			z[j] = c * complex(re[j], im[j])
		}
	})
}

// Inverse undoes Forward, the factor 1/n included.
func (p *Plan) Inverse(z []complex128) {
	p.Forward(z)
	share := 1 / float64(p.n)
	z[0] = scale(z[0], share)
	for j, k := 1, p.n-1; j <= k; j, k = j+1, k-1 {
		z[j], z[k] = scale(z[k], share), scale(z[j], share)
	}
}

func scale(z complex128, s float64) complex128 { return complex(real(z)*s, imag(z)*s) }
