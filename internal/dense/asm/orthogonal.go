package main

import (
	avo "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// reflect emits a Householder reflection: one pass down a panel gathers vᵀb in
// registers, and a second subtracts its multiples.
func (s *isa) reflect() {
	s.begin("reflect", "func(m, n int, tau float64, v, b *float64, bRow int)")
	s.panels(6, func(vectors int, start operand.Mem) {
		factor, entry := s.vec(-1), s.vec(-2)
		v, b, bRow, left := param("v"), shifted("b", start), stride("bRow"), param("m")
		gather := func(into int) {
			avo.VBROADCASTSD(operand.Mem{Base: v}, factor)
			for j := range vectors {
				s.load(s.at(b, j), entry, j == vectors-1)
				avo.VFMADD231PD(entry, factor, s.vec(into+j))
			}
			avo.ADDQ(imm(8), v)
			avo.ADDQ(bRow, b)
		}
		// Two sets of sums hide the latency of a narrow panel.
		s.zero(2 * vectors)
		while(left, 2, 2, func() { gather(0); gather(vectors) })
		while(left, 1, 1, func() { gather(0) })
		for j := range vectors {
			avo.VADDPD(s.vec(vectors+j), s.vec(j), s.vec(j))
		}
		s.subtractMultiples(vectors, start)
	})
	end()
}

// reflectAhead emits a step of Householder QR in one pass: while a row is
// updated, it adds its share to the inner products that the next step needs.
func (s *isa) reflectAhead() {
	s.begin("reflectAhead", "func(m, n, pivot int, toRow, toWeight float64, v, next, sums, b *float64, bRow int)")
	factor, entry, x, pivotWeight := s.vec(-1), s.vec(-2), s.vec(-3), s.vec(-4)
	avo.VBROADCASTSD(arg("toRow"), factor)
	avo.VBROADCASTSD(arg("toWeight"), x)
	sums, head := param("sums"), param("b")
	while(param("n"), s.lanes, s.lanes, func() {
		avo.VMULPD(s.at(sums, 0), factor, entry)
		avo.VSUBPD(s.at(head, 0), entry, s.vec(0))
		avo.VMOVUPD(entry, s.at(head, 0))
		avo.VMULPD(x, s.vec(0), s.vec(0))
		avo.VMOVUPD(s.vec(0), s.at(sums, 0))
		avo.ADDQ(imm(8*s.lanes), sums)
		avo.ADDQ(imm(8*s.lanes), head)
	})
	avo.VBROADCASTSD(operand.Mem{Base: param("sums"), Index: param("pivot"), Scale: 8}, pivotWeight)
	s.panels(min(8, (s.registers-4)/2), func(vectors int, start operand.Mem) {
		sums, b, column, bRow := shifted("sums", start), shifted("b", start), shifted("b", stride("pivot")), stride("bRow")
		v, next := param("v"), param("next")
		s.zero(vectors)
		for j := range vectors {
			avo.VMOVUPD(s.at(sums, j), s.vec(vectors+j))
		}
		repeat(param("m"), func() {
			avo.ADDQ(bRow, b)
			avo.ADDQ(bRow, column)
			avo.VBROADCASTSD(s.at(v, 0), factor)
			avo.VBROADCASTSD(s.at(column, 0), x)
			avo.VFNMADD231PD(pivotWeight, factor, x)
			avo.VMOVSD(x.AsX(), s.at(next, 0))
			for j := range vectors {
				avo.VMOVUPD(s.at(b, j), entry)
				avo.VFNMADD231PD(s.vec(vectors+j), factor, entry)
				avo.VMOVUPD(entry, s.at(b, j))
				avo.VFMADD231PD(entry, x, s.vec(j))
			}
			avo.ADDQ(imm(8), v)
			avo.ADDQ(imm(8), next)
		})
		for j := range vectors {
			avo.VMOVUPD(s.vec(j), s.at(sums, j))
		}
		avo.VXORPD(pivotWeight, pivotWeight, pivotWeight) // later panels find the pivot column updated
	})
	end()
}

// rankOne emits the second pass of reflect alone.
func (s *isa) rankOne() {
	s.begin("rankOne", "func(m, n int, tau float64, v, w, b *float64, bRow int)")
	s.panels(6, func(vectors int, start operand.Mem) {
		w := shifted("w", start)
		for j := range vectors {
			s.load(s.at(w, j), s.vec(j), j == vectors-1)
		}
		s.subtractMultiples(vectors, start)
	})
	end()
}

// subtractMultiples takes tau·v[i] times the first registers from each row i of a panel of b.
func (s *isa) subtractMultiples(vectors int, start operand.Mem) {
	factor, entry, early := s.vec(-1), s.vec(-2), s.vec(-3)
	avo.VBROADCASTSD(arg("tau"), factor)
	for j := range vectors {
		avo.VMULPD(factor, s.vec(j), s.vec(j))
	}
	// Each row's start is read before the row above is stored, because a masked
	// store stalls a later load that its idle lanes overlap.
	v, b, bRow := param("v"), shifted("b", start), stride("bRow")
	s.load(s.at(b, 0), early, vectors == 1)
	subtract := func(more bool) {
		avo.VBROADCASTSD(operand.Mem{Base: v}, factor)
		avo.VMOVAPD(early, entry)
		if more {
			s.load(s.at(b, 0).Idx(bRow, 1), early, vectors == 1)
		}
		for j := range vectors {
			if j > 0 {
				s.load(s.at(b, j), entry, j == vectors-1)
			}
			avo.VFNMADD231PD(s.vec(j), factor, entry)
			s.store(entry, s.at(b, j), j == vectors-1)
		}
		avo.ADDQ(imm(8), v)
		avo.ADDQ(bRow, b)
	}
	while(param("m"), 2, 1, func() { subtract(true) })
	subtract(false)
}

// rotate emits a chain of plane rotations, which carries one row in registers.
func (s *isa) rotate() {
	s.begin("rotate", "func(count, n int, chain, b *float64, bRow int)")
	s.panels(4, func(vectors int, start operand.Mem) {
		cos, sin, lower, upper := s.vec(-1), s.vec(-2), s.vec(-3), s.vec(-4)
		chain, b, bRow := param("chain"), shifted("b", start), stride("bRow")
		for j := range vectors {
			s.load(s.at(b, j), s.vec(j), j == vectors-1)
		}
		repeat(param("count"), func() {
			avo.VBROADCASTSD(operand.Mem{Base: chain}, cos)
			avo.VBROADCASTSD(operand.Mem{Base: chain, Disp: 8}, sin)
			for j := range vectors {
				carried := s.vec(j)
				s.load(s.at(b, j).Idx(bRow, 1), lower, j == vectors-1)
				avo.VMULPD(lower, sin, upper)
				avo.VMULPD(lower, cos, lower)
				avo.VFMADD231PD(carried, cos, upper)
				avo.VFNMADD213PD(lower, sin, carried)
				s.store(upper, s.at(b, j), j == vectors-1)
			}
			avo.ADDQ(imm(16), chain)
			avo.ADDQ(bRow, b)
		})
		for j := range vectors {
			s.store(s.vec(j), s.at(b, j), j == vectors-1)
		}
	})
	end()
}
