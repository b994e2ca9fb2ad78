package fft

import (
	"math/cmplx"

	"github.com/matprobe/matprobe/internal/dense"
)

// RealPlan is the Fourier transform of real vectors of one length. It is safe
// for concurrent use.
type RealPlan struct {
	n    int
	plan *Plan

	// An even length is read as n/2 complex numbers, whose transform these untangle.
	twiddles []complex128
}

// NewRealPlan returns the transform of length n ≥ 1.
func NewRealPlan(n int) *RealPlan {
	if n%2 == 1 {
		return &RealPlan{n: n, plan: NewPlan(n)}
	}
	p := &RealPlan{n: n, plan: NewPlan(n / 2), twiddles: dense.Make[complex128](n/4 + 1)}
	each(len(p.twiddles), func(k int) { p.twiddles[k] = cmplx.Conj(rootOfUnity(4*k+n, 4*n)) })
	return p
}

// Spectrum returns the terms 0 to n/2 of the transform of x, in the memory of
// an earlier result z unless that is nil. Term n − k is the conjugate of term k.
func (p *RealPlan) Spectrum(z []complex128, x []float64) []complex128 {
	if z == nil {
		z = dense.Make[complex128](p.plan.n + 1)
	}
	z = z[:p.plan.n+1]
	if p.twiddles == nil {
		for j, v := range x {
			z[j] = complex(v, 0)
		}
		p.plan.Forward(z)
		return z[:p.n/2+1]
	}
	for j := range p.plan.n {
		z[j] = complex(x[2*j], x[2*j+1])
	}
	p.plan.Forward(z)
	z[p.plan.n] = z[0]
	p.untangle(z, 1)
	return z
}

// Sequence undoes Spectrum, into dst. It overwrites the spectrum.
func (p *RealPlan) Sequence(dst []float64, spectrum []complex128) {
	if p.twiddles == nil {
		z := append(spectrum, make([]complex128, p.n/2)...)
		for k := 1; k < len(spectrum); k++ {
			z[p.n-k] = cmplx.Conj(z[k])
		}
		p.plan.Inverse(z)
		for j, v := range z {
			dst[j] = real(v)
		}
		return
	}
	p.untangle(spectrum, -1)
	p.plan.Inverse(spectrum)
	for j, v := range spectrum[:p.plan.n] {
		dst[2*j], dst[2*j+1] = real(v), imag(v)
	}
}

// untangle turns the transform of the pairs into that of the vector, or with
// the sign −1 back again.
func (p *RealPlan) untangle(z []complex128, sign float64) {
	for k, w := range p.twiddles {
		a, b := scale(z[k], 0.5), scale(cmplx.Conj(z[p.plan.n-k]), 0.5)
		even, odd := a+b, (a-b)*complex(real(w), sign*imag(w))
		z[k], z[p.plan.n-k] = even+odd, cmplx.Conj(even-odd)
	}
}

// Convolve returns the coefficients of the product of two polynomials, neither
// of them empty.
func Convolve(a, b []float64) []float64 {
	product := dense.Make[float64](len(a) + len(b) - 1)
	t := treeFor((len(product)+1)/2, rightAngle)
	t.borrow(func(factor dense.Mat) {
		t.evaluate(factor, a)
		t.filter(product, 0, b, 0, times(factor))
	})
	return product
}
