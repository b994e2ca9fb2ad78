package main

import (
	"math"

	avo "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// sumFour leaves the sums of the lanes of four vectors in the low lanes of the first,
// and overwrites the others and spare.
func (s *isa) sumFour(first int, spare reg.VecPhysical) {
	y := func(k int) reg.Register { return s.vec(first + k).AsY() }
	for k := 0; s.wide() && k < 4; k++ {
		avo.VEXTRACTF64X4(operand.U8(1), s.vec(first+k), spare.AsY())
		avo.VADDPD(spare.AsY(), y(k), y(k))
	}
	avo.VHADDPD(y(1), y(0), y(0))
	avo.VHADDPD(y(3), y(2), y(2))
	avo.VPERM2F128(operand.U8(0x21), y(2), y(0), y(1))
	avo.VBLENDPD(operand.U8(0xc), y(2), y(0), y(0))
	avo.VADDPD(y(1), y(0), y(0))
}

// along emits body for each vector of rows that have n entries, then moves them back.
func (s *isa) along(body func(), rows ...rowsFrom) {
	while(param("n"), s.lanes, s.lanes, func() {
		body()
		for _, r := range rows {
			r.move(imm(8 * s.lanes))
		}
	})
	back := stride("n")
	avo.NEGQ(back)
	for _, r := range rows {
		r.move(back)
	}
}

// blockReflect emits four reflections from the right, on three rows at a time. Their
// twelve inner products stay in registers between the two passes.
func (s isa) blockReflect() {
	s.registers = 16 // it needs no mask, and the horizontal sums know no others
	s.begin("blockReflect", "func(m, n int, v *float64, vRow int, y *float64, yRow int, b *float64, bRow int)")
	sums, left, shared := avo.AllocLocal(3*32), param("m"), s.vec(15)
	v, y, b := newRows(arg("v"), "vRow", 4), newRows(arg("y"), "yRow", 4), newRows(arg("b"), "bRow", 3)
	for count := 3; count > 0; count-- {
		pass := func(other rowsFrom, use func(weight, row reg.Register), store bool) {
			s.along(func() {
				for i := range count {
					avo.VMOVUPD(b.row(i), s.vec(12+i))
				}
				for k := range 4 {
					avo.VMOVUPD(other.row(k), shared)
					for i := range count {
						use(s.vec(4*i+k), s.vec(12+i))
					}
				}
				for i := 0; store && i < count; i++ {
					avo.VMOVUPD(s.vec(12+i), b.row(i))
				}
			}, other, b)
		}
		while(left, count, count, func() {
			s.zero(4 * count)
			pass(v, func(sum, row reg.Register) { avo.VFMADD231PD(row, shared, sum) }, false)
			for i := range count {
				s.sumFour(4*i, shared)
				avo.VMOVUPD(s.vec(4*i).AsY(), sums.Offset(32*i))
			}
			for k := range 4 * count {
				avo.VBROADCASTSD(sums.Offset(8*k), s.vec(k))
			}
			pass(y, func(weight, row reg.Register) { avo.VFNMADD231PD(weight, shared, row) }, true)
			for range count {
				b.move(b.step)
			}
		})
	}
	end()
}

// fourReflections emits the LQ factorisation of four rows.
func (s *isa) fourReflections() {
	constants := avo.GLOBL("reflectionConstants", avo.RODATA|avo.NOPTR)
	for i, bits := range []uint64{1 << 63, math.Float64bits(1), math.Float64bits(0x1p-1000)} {
		avo.DATA(8*i, operand.U64(bits))
	}
	s.begin("fourReflections", "func(n int, a *float64, aRow int, v *float64, vRow int, l *float64)")
	x, entry, norm, head, image, tau := s.vec(4), s.vec(5), s.vec(6), s.vec(7), s.vec(8), s.vec(9)
	sign, one, tiny, zero := s.vec(10), s.vec(11), s.vec(12), s.vec(13)
	for i, r := range []reg.Register{sign, one, tiny} {
		avo.VBROADCASTSD(constants.Offset(8*i), r)
	}
	avo.VXORPD(zero, zero, zero)
	a, v, l := newRows(arg("a"), "aRow", 4), newRows(arg("v"), "vRow", 4), param("l")
	lane := func(k int) operand.U8 { return operand.U8(0x55 * k) }
	for j := range 4 {
		known := s.vec(14) // the entries of L in row j
		avo.VMOVUPD(a.row(j), known)
		avo.VBLENDPD(operand.U8(1<<j-1), zero, known, x)
		avo.VMOVUPD(x, a.row(j))
		avo.VPERMPD(lane(j), known, head)
		s.zero(4)
		s.along(func() {
			avo.VMOVUPD(a.row(j), x)
			for i := range 4 {
				avo.VFMADD231PD(a.row(i), x, s.vec(i))
			}
		}, a)
		s.sumFour(0, x)
		avo.VMOVAPD(s.vec(0), entry)
		avo.VPERMPD(lane(j), entry, norm)
		avo.VSQRTPD(norm, image)
		avo.VANDNPD(sign, head, x)
		avo.VORPD(x, image, image) // its sign is not the head's
		avo.VFNMADD231PD(image, head, norm)
		avo.VADDPD(tiny, norm, norm)
		avo.VDIVPD(norm, one, tau)
		for i := range 4 {
			avo.VPERMPD(lane(i), entry, s.vec(i))
			avo.VBROADCASTSD(a.row(i).Offset(8*j), x)
			avo.VFNMADD231PD(image, x, s.vec(i))
			avo.VMULPD(tau, s.vec(i), s.vec(i))
		}
		avo.VBLENDPD(operand.U8(1<<j), image, known, known)
		avo.VMOVUPD(known, s.at(l, j))
		avo.VSUBPD(image, head, head)
		avo.VMOVUPD(a.row(j), x)
		avo.VBLENDPD(operand.U8(1<<j), head, x, x)
		avo.VMOVUPD(x, a.row(j))
		s.along(func() {
			avo.VMOVUPD(a.row(j), x)
			avo.VMULPD(tau, x, entry)
			avo.VMOVUPD(entry, v.row(j))
			for i := range 4 {
				if i != j {
					avo.VMOVUPD(a.row(i), entry)
					avo.VFNMADD231PD(s.vec(i), x, entry)
					avo.VMOVUPD(entry, a.row(i))
				}
			}
		}, a, v)
	}
	end()
}
