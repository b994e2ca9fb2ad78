package main

import (
	avo "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// substitute emits forward substitution, which negative strides turn into back
// substitution. The diagonal is stored, ones, or Cholesky's for kind = 0, 1 and
// 2. The last needs all of a row in one panel.
func (s *isa) substitute(one operand.Mem) {
	s.begin("substitute", "func(kind, m, n int, t *float64, tRow, tCol int, b *float64, bRow int)")
	weight, entry, squares, unity := s.vec(-1), s.vec(-2), s.vec(-3), s.vec(-4)
	avo.VMOVSD(one, unity.AsX())
	s.panels(min(32, 8*s.lanes)/s.lanes, func(vectors int, start operand.Mem) {
		tFirst, tRow, tCol, bFirst, bRow := param("t"), stride("tRow"), stride("tCol"), shifted("b", start), stride("bRow")
		known := clone(imm(0))
		repeat(param("m"), func() {
			t, b := clone(tFirst), clone(bFirst)
			s.zero(vectors)
			avo.VXORPD(squares, squares, squares)
			while(clone(known), 1, 1, func() {
				avo.VBROADCASTSD(s.at(t, 0), weight)
				avo.VFMADD231SD(weight.AsX(), weight.AsX(), squares.AsX())
				for j := range vectors {
					s.load(s.at(b, j), entry, j == vectors-1)
					avo.VFMADD231PD(entry, weight, s.vec(j))
				}
				avo.ADDQ(tCol, t)
				avo.ADDQ(bRow, b)
			})
			diagonal := weight.AsX()
			avo.VMOVAPD(unity.AsX(), diagonal)
			avo.CMPQ(arg("kind"), imm(1))
			branch(avo.JEQ, func() {
				avo.VMOVSD(s.at(t, 0), diagonal)
				branch(avo.JL, func() {
					avo.VSUBSD(squares.AsX(), diagonal, diagonal)
					avo.VSQRTSD(diagonal, diagonal, diagonal)
				}, nil)
				avo.VDIVSD(diagonal, unity.AsX(), diagonal)
			}, nil)
			avo.VBROADCASTSD(diagonal, weight)
			for j := range vectors {
				s.load(s.at(b, j), entry, j == vectors-1)
				avo.VSUBPD(s.vec(j), entry, entry)
				avo.VMULPD(weight, entry, entry)
				s.store(entry, s.at(b, j), j == vectors-1)
			}
			avo.ADDQ(tRow, tFirst)
			avo.INCQ(known)
		})
	})
	end()
}
