package dense

import "math/cmplx"

// Twiddles are the first three powers of a root of unity w.
type Twiddles struct{ W1, W2, W3 complex128 }

// Radix4 is one level of a fast Fourier transform. The vector re + i·im has a
// block for each node, all of one length m, a power of four from 16 on. A block
// holds a polynomial modulo xᵐ − w⁴, and gets its remainders modulo x^(m/4) − c
// for c = w, −w, iw and −iw. With merge set, it does four times the inverse.
func Radix4(re, im []float64, nodes []Twiddles, merge bool) { radix4(re, im[:len(re)], nodes, merge) }

// FourRoots holds the w of four nodes.
type FourRoots struct{ Re, Im [4]float64 }

// LastRadix4 is Radix4 for blocks of four entries, whose remainders are values.
// It leaves each group of four blocks transposed: their values at w come first,
// then those at −w, and so on.
func LastRadix4(re, im []float64, groups []FourRoots, merge bool) {
	lastRadix4(re[:16*len(groups)], im[:16*len(groups)], groups, merge)
}

func radix4Portable(re, im []float64, nodes []Twiddles, merge bool) {
	quarter := len(re) / len(nodes) / 4
	for b := range nodes {
		nodes[b].step(re[4*quarter*b:], im[4*quarter*b:], quarter, merge)
	}
}

func lastRadix4Portable(re, im []float64, groups []FourRoots, merge bool) {
	for g := range groups {
		re, im := (*[16]float64)(re[16*g:]), (*[16]float64)(im[16*g:])
		if merge {
			transpose4(re, im)
		}
		for b := range 4 {
			w := complex(groups[g].Re[b], groups[g].Im[b])
			(&Twiddles{w, w * w, w * w * w}).step(re[4*b:], im[4*b:], 1, merge)
		}
		if !merge {
			transpose4(re, im)
		}
	}
}

func transpose4(re, im *[16]float64) {
	for _, swap := range [...][2]int{{1, 4}, {2, 8}, {3, 12}, {6, 9}, {7, 13}, {11, 14}} {
		i, j := swap[0], swap[1]
		re[i], re[j], im[i], im[j] = re[j], re[i], im[j], im[i]
	}
}

// step splits or merges the block that starts re and im.
func (w *Twiddles) step(re, im []float64, quarter int, merge bool) {
	r0, r1, r2, r3 := quarters(re, quarter)
	i0, i1, i2, i3 := quarters(im, quarter)
	for j := range r0 {
		a0, a1, a2, a3 := complex(r0[j], i0[j]), complex(r1[j], i1[j]), complex(r2[j], i2[j]), complex(r3[j], i3[j])
		if merge {
			a0, a2, a3, a1 = butterfly(a0, a2, a1, a3)
			a1, a2, a3 = a1*cmplx.Conj(w.W1), a2*cmplx.Conj(w.W2), a3*cmplx.Conj(w.W3)
		} else {
			a0, a1, a2, a3 = butterfly(a0, a1*w.W1, a2*w.W2, a3*w.W3)
		}
		r0[j], r1[j], r2[j], r3[j] = real(a0), real(a1), real(a2), real(a3)
		i0[j], i1[j], i2[j], i3[j] = imag(a0), imag(a1), imag(a2), imag(a3)
	}
}

func quarters(z []float64, n int) (z0, z1, z2, z3 []float64) {
	return z[:n], z[n:][:n], z[2*n:][:n], z[3*n:][:n]
}

// butterfly evaluates a0 + a1·x + a2·x² + a3·x³ at 1, −1, i and −i.
func butterfly(a0, a1, a2, a3 complex128) (_, _, _, _ complex128) {
	even, odd, evenDiff, oddDiff := a0+a2, a1+a3, a0-a2, a1-a3
	return even + odd, even - odd,
		complex(real(evenDiff)-imag(oddDiff), imag(evenDiff)+real(oddDiff)),
		complex(real(evenDiff)+imag(oddDiff), imag(evenDiff)-real(oddDiff))
}
