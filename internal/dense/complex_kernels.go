package dense

import (
	"math"
	"math/cmplx"
)

// Most complex operations are real ones on the planes. The kernels here are those
// that would take many passes that way, in their portable forms.

// planar is a complex matrix without a shape.
type planar struct{ re, im corner }

// planar views the complex m. It is inlined, so the result stays on the stack.
func (m *Mat) planar() *planar { return new(planar).set(m, 0, 0) }

// set views the complex m from entry (i, j) on.
func (z *planar) set(m *Mat, i, j int) *planar {
	z.re, z.im = m.re().from(i, j), m.im().from(i, j)
	return z
}

func (z *planar) at(k int) complex128 { return complex(z.re.data[k], z.im.data[k]) }

func (z *planar) row(i, n int) *vector { return &vector{z.re.row(i, n), z.im.row(i, n)} }

// complexProductsPortable is [ComplexProduct.Into] for m×n operands. With broadcast,
// the first entry in each row of b stands for the whole row.
func complexProductsPortable(p ComplexProduct, broadcast bool, m, n int, dst, a, b *planar) {
	step := 1
	if broadcast {
		step = 0
	}
	for i := range m {
		to, from := dst.row(i, n), a.row(i, n)
		for j := range n {
			v := b.at(i*b.re.stride + j*step)
			if p.Conjugate {
				v = cmplx.Conj(v)
			}
			if v *= complex(from.re[j], from.im[j]); p.Add {
				v += complex(to.re[j], to.im[j])
			}
			to.re[j], to.im[j] = real(v), imag(v)
		}
	}
}

// complexReflectPortable multiplies n columns of b by I − tau·v·vᴴ from the left.
func complexReflectPortable(n int, tau complex128, v *vector, b *planar) {
	room := Borrow(2 * n)
	defer room.Release()
	clear(room.Data[:2*n])
	sums := vector{room.Data[:n], room.Data[n : 2*n]}
	for i := range v.re {
		sums.addScaled(cmplx.Conj(v.at(i)), b.row(i, n))
	}
	for i := range v.re {
		row := b.row(i, n)
		row.addScaled(-tau*v.at(i), &sums)
	}
}

// complexSubstitutePortable replaces the m×n b by t⁻¹·b.
func complexSubstitutePortable(m, n int, t *triangle, b *planar) {
	entry := func(i, l int) complex128 {
		return complex(t.data[i*t.row+l*t.col], t.imag.sign*t.imag.data[i*t.row+l*t.col])
	}
	for step := range m {
		i, lo, hi := t.known(m, step)
		row := b.row(i, n)
		for l := lo; l < hi; l++ {
			row.addScaled(-entry(i, l), b.row(l, n))
		}
		switch t.diagonal {
		case stored:
			row.scale(1 / entry(i, i))
		case root:
			row.scale(complex(1/math.Sqrt(real(entry(i, i))), 0))
		}
	}
}
