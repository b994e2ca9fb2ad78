package main

import (
	avo "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// match keeps the 16-bit sums of a group of 128 rows in eight registers.
func match() {
	const sums = 8
	s := &isa{name: "AVX2", lanes: 4, registers: 16}
	s.begin("match", "func(found *uint32, groups int, rows *byte, entries *int8, pairs, bias, cut int)")
	pair, product, bias, cut := s.vec(-1), s.vec(-2), s.vec(-3), s.vec(-4)
	avo.VMOVQ(param("bias"), bias.AsX())
	avo.VPBROADCASTW(bias.AsX(), bias)
	avo.VMOVQ(param("cut"), cut.AsX())
	avo.VPBROADCASTW(cut.AsX(), cut)
	found, rows := param("found"), param("rows")
	repeat(param("groups"), func() {
		for j := range sums {
			avo.VMOVDQA(bias, s.vec(j))
		}
		entries := param("entries")
		repeat(param("pairs"), func() {
			avo.VPBROADCASTW(operand.Mem{Base: entries}, pair)
			for j := range sums {
				avo.VMOVDQU(s.at(rows, j), product)
				avo.VPMADDUBSW(pair, product, product)
				avo.VPADDW(product, s.vec(j), s.vec(j))
			}
			avo.ADDQ(imm(32*sums), rows)
			avo.ADDQ(imm(2), entries)
		})
		for j := range sums {
			avo.VPABSW(s.vec(j), s.vec(j))
			avo.VPCMPGTW(cut, s.vec(j), s.vec(j))
		}
		for j := 0; j < sums; j += 2 {
			bits := avo.GP32()
			avo.VPACKSSWB(s.vec(j+1), s.vec(j), product)
			avo.VPERMQ(operand.U8(0xd8), product, product) // packing interleaves the halves
			avo.VPMOVMSKB(product, bits)
			avo.MOVL(bits, operand.Mem{Base: found, Disp: 2 * j})
		}
		avo.ADDQ(imm(2*sums), found)
	})
	end()
}
