package main

import (
	avo "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The kernels here work on both planes of a complex matrix in one pass. An operand
// x comes as the arguments x and xImag, and its planes have one stride.

// planes addresses a complex operand.
type planes struct{ re, gap reg.GPVirtual }

func newPlanes(name string) planes {
	gap := param(name + "Imag")
	avo.SUBQ(arg(name), gap)
	return planes{param(name), gap}
}

func (p planes) clone() planes { return planes{clone(p.re), p.gap} }

func (p planes) move(by operand.Op) { avo.ADDQ(by, p.re) }

// part addresses vector j of the real or the imaginary plane.
func (s *isa) part(p planes, plane, j int) operand.Mem {
	if plane == 0 {
		return s.at(p.re, j)
	}
	return s.at(p.re, j).Idx(p.gap, 1)
}

func (s *isa) pair(first int) planar { return planar{s.vec(first), s.vec(first + 1)} }

func (s *isa) loadBoth(p planes, j int, to planar, masked bool) {
	for plane, v := range to {
		s.load(s.part(p, plane, j), v, masked)
	}
}

func (s *isa) storeBoth(from planar, p planes, j int, masked bool) {
	for plane, v := range from {
		s.store(v, s.part(p, plane, j), masked)
	}
}

func (s *isa) broadcastBoth(p planes, to planar) {
	for plane, v := range to {
		avo.VBROADCASTSD(s.part(p, plane, 0), v)
	}
}

// subtractProduct takes a·b from dst.
func subtractProduct(dst, a, b planar) {
	avo.VFNMADD231PD(a[0], b[0], dst[0])
	avo.VFNMADD231PD(a[0], b[1], dst[1])
	avo.VFMADD231PD(a[1], b[1], dst[0])
	avo.VFNMADD231PD(a[1], b[0], dst[1])
}

// complexProducts emits the entrywise product. With broadcast, b has one entry for each row.
func (s *isa) complexProducts() {
	s.begin("complexProducts", "func(conjugate, add, broadcast bool, m, n int, dst, dstImag *float64, dstRow int, a, aImag *float64, aRow int, b, bImag *float64, bRow int)")
	s.setMask(arg("n"))
	product, x, y := s.pair(0), s.pair(2), s.pair(4)
	emit := func(conjugate, add, broadcast bool) {
		dst, a, b := newPlanes("dst"), newPlanes("a"), newPlanes("b")
		step := func(masked bool) {
			s.loadBoth(a, 0, x, masked)
			if !broadcast {
				s.loadBoth(b, 0, y, masked)
			}
			multiply(product, x, y, conjugate)
			if add {
				s.loadBoth(dst, 0, x, masked)
				avo.VADDPD(x[0], product[0], product[0])
				avo.VADDPD(x[1], product[1], product[1])
			}
			s.storeBoth(product, dst, 0, masked)
		}
		repeat(param("m"), func() {
			s.broadcastBoth(b, y)
			while(param("n"), s.lanes+1, s.lanes, func() {
				step(false)
				for _, p := range []planes{dst, a, b} {
					p.move(imm(8 * s.lanes))
				}
			})
			step(true)
			for k, name := range []string{"dst", "a", "b"} {
				advance(arg(name), 1, name+"Row")
				avo.MOVQ(arg(name), []planes{dst, a, b}[k].re)
			}
		})
	}
	either("conjugate", func(conjugate bool) {
		either("add", func(add bool) {
			either("broadcast", func(broadcast bool) { emit(conjugate, add, broadcast) })
		})
	})
	end()
}

// complexReflect emits reflect. Each of the four real products in vᴴb has its own
// sum, so that none waits for another.
func (s *isa) complexReflect() {
	s.begin("complexReflect", "func(m, n int, tau, tauImag float64, v, vImag, b, bImag *float64, bRow int)")
	factor, entry, early := s.pair(-2), s.pair(-4), s.pair(-6)
	s.panels(min(4, (s.registers-6)/4), func(vectors int, start operand.Mem) {
		v, b, bRow := newPlanes("v"), newPlanes("b"), stride("bRow")
		b.move(start)
		s.zero(4 * vectors)
		weight, row := v.clone(), b.clone()
		repeat(param("m"), func() {
			s.broadcastBoth(weight, factor)
			for j := range vectors {
				s.loadBoth(row, j, entry, j == vectors-1)
				for k := range 4 {
					avo.VFMADD231PD(factor[k/2], entry[k%2], s.vec(4*j+k))
				}
			}
			weight.move(imm(8))
			row.move(bRow)
		})
		avo.VBROADCASTSD(arg("tau"), factor[0])
		avo.VBROADCASTSD(arg("tauImag"), factor[1])
		for j := range vectors {
			avo.VADDPD(s.vec(4*j+3), s.vec(4*j), entry[0])
			avo.VSUBPD(s.vec(4*j+2), s.vec(4*j+1), entry[1])
			multiply(s.pair(4*j), entry, factor, false)
		}
		// As in subtractMultiples, a row's start is read before the row above is stored.
		s.loadBoth(b, 0, early, vectors == 1)
		subtract := func(more bool) {
			s.broadcastBoth(v, factor)
			avo.VMOVAPD(early[0], entry[0])
			avo.VMOVAPD(early[1], entry[1])
			row := b.clone()
			if b.move(bRow); more {
				s.loadBoth(b, 0, early, vectors == 1)
			}
			for j := range vectors {
				if j > 0 {
					s.loadBoth(row, j, entry, j == vectors-1)
				}
				subtractProduct(entry, factor, s.pair(4*j))
				s.storeBoth(entry, row, j, j == vectors-1)
			}
			v.move(imm(8))
		}
		while(param("m"), 2, 1, func() { subtract(true) })
		subtract(false)
	})
	end()
}

// complexSubstitute emits substitute, for a triangle whose imaginary plane counts
// with the given sign. A panel has 16 columns or more.
func (s *isa) complexSubstitute(signBit, one operand.Mem) {
	s.begin("complexSubstitute", "func(kind, m, n int, t, tImag *float64, sign float64, tRow, tCol int, b, bImag *float64, bRow int)")
	weight, entry, squares, sign := s.pair(-2), s.pair(-4), s.vec(-5), s.vec(-6)
	avo.VBROADCASTSD(arg("sign"), sign)
	s.panels(4, func(vectors int, start operand.Mem) {
		tFirst, tCol, bFirst, bRow := newPlanes("t"), stride("tCol"), newPlanes("b"), stride("bRow")
		bFirst.move(start)
		known := clone(imm(0))
		repeat(param("m"), func() {
			t, b := tFirst.clone(), bFirst.clone()
			readWeight := func() {
				s.broadcastBoth(t, weight)
				avo.VMULPD(sign, weight[1], weight[1])
			}
			s.zero(2 * vectors)
			avo.VXORPD(squares, squares, squares)
			while(clone(known), 1, 1, func() {
				readWeight()
				for _, w := range weight {
					avo.VFMADD231SD(w.AsX(), w.AsX(), squares.AsX())
				}
				for j := range vectors {
					s.loadBoth(b, j, entry, j == vectors-1)
					subtractProduct(s.pair(2*j), weight, entry)
				}
				t.move(tCol)
				b.move(bRow)
			})
			readWeight()
			for j := range vectors {
				s.loadBoth(b, j, entry, j == vectors-1)
				for plane, sum := range s.pair(2 * j) {
					avo.VADDPD(entry[plane], sum, sum)
				}
			}
			conjugateOfReciprocal(weight, squares.AsX(), entry[0].AsX(), entry[1].AsX(), signBit, one)
			for j := range vectors {
				multiply(entry, s.pair(2*j), weight, true)
				s.storeBoth(entry, b, j, j == vectors-1)
			}
			advance(tFirst.re, 1, "tRow")
			avo.INCQ(known)
		})
	})
	end()
}

// conjugateOfReciprocal replaces z, an entry of the diagonal, by conj(1/d) for the
// divisor d that the argument kind names. It overwrites x and y.
func conjugateOfReciprocal(z planar, squares, x, y reg.Register, signBit, one operand.Mem) {
	re, im := z[0].AsX(), z[1].AsX()
	invert := func(v reg.Register) {
		avo.VMOVSD(one, y)
		avo.VDIVSD(v, y, v)
	}
	avo.CMPQ(arg("kind"), imm(1))
	branch(avo.JL, func() {
		avo.VXORPD(im, im, im)
		branch(avo.JEQ, func() {
			avo.VSUBSD(squares, re, re)
			avo.VSQRTSD(re, re, re)
			invert(re)
		}, func() { avo.VMOVSD(one, re) })
	}, func() {
		// Dividing by |re| + |im| first keeps the squares in range.
		avo.VMOVSD(signBit, y)
		avo.VANDNPD(re, y, x)
		avo.VANDNPD(im, y, y)
		avo.VADDSD(y, x, x)
		invert(x)
		avo.VMULSD(x, re, re)
		avo.VMULSD(x, im, im)
		avo.VMULSD(re, re, y)
		avo.VFMADD231SD(im, im, y)
		avo.VDIVSD(y, x, x)
		avo.VMULSD(x, re, re)
		avo.VMULSD(x, im, im)
	})
	avo.VBROADCASTSD(re, z[0])
	avo.VBROADCASTSD(im, z[1])
}
