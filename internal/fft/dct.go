package fft

import (
	"context"
	"math"
	"math/cmplx"

	"github.com/matprobe/matprobe/internal/dense"
)

// DCT4 is the orthonormal cosine transform of type IV, the matrix
// √(2/n)·cos(π(i+½)(j+½)/n). It is safe for concurrent use.
type DCT4 struct {
	plan          *Plan
	before, after []complex128 // twiddles on either side of the Fourier transform
}

// NewDCT4 returns the transform of length n ≥ 1.
func NewDCT4(n int) *DCT4 {
	// An even length folds into n/2 complex numbers; an odd one is padded to 2n.
	length, count, step := n/2, n/2, 2
	if n%2 == 1 {
		length, count, step = 2*n, n, 1
	}
	d := &DCT4{plan: NewPlan(length), before: make([]complex128, count), after: make([]complex128, count)}
	each(count, func(j int) {
		d.before[j] = cmplx.Conj(rootOfUnity(step*j, 4*n))
		d.after[j] = scale(cmplx.Conj(rootOfUnity(2*step*j+1, 8*n)), math.Sqrt(2/float64(n)))
	})
	return d
}

// Mul sets dst to the transform of each column of x. The only error is that of ctx.
func (d *DCT4) Mul(ctx context.Context, dst, x dense.Mat) error {
	transform := d.even
	if x.Rows%2 == 1 {
		transform = d.odd
	}
	return mapColumns(ctx, dst, x, func(dst, x []float64) {
		withBuffer(2*d.plan.n, func(z []float64) { transform(dst, x, dense.AsComplex(z)) })
	})
}

func (d *DCT4) even(dst, x []float64, z []complex128) {
	last := len(x) - 1
	for j, w := range d.before {
		z[j] = w * complex(x[2*j], x[last-2*j])
	}
	d.plan.Forward(z)
	for j, w := range d.after {
		w *= z[j]
		dst[2*j], dst[last-2*j] = real(w), -imag(w)
	}
}

func (d *DCT4) odd(dst, x []float64, z []complex128) {
	for j, w := range d.before {
		z[j] = scale(w, x[j])
	}
	clear(z[len(x):])
	d.plan.Forward(z)
	for j, w := range d.after {
		dst[j] = real(w * z[j])
	}
}
