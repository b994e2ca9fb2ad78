package main

import (
	"fmt"

	avo "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa hides the differences between the instruction sets: the width, the number
// of registers, and how a partly filled vector is loaded and stored.
type isa struct {
	name      string
	lanes     int         // 8, 4, or 1 to use only the lowest lane of AVX2
	registers int         // AVX2 keeps its sixteenth for the mask
	masks     operand.Mem // AVX2: four lanes of ones, then zeros
	filled    reg.GPVirtual
}

func (s *isa) wide() bool { return s.lanes == 8 }

func (s *isa) begin(name, signature string) {
	avo.TEXT(name+s.name, avo.NOSPLIT, signature)
	avo.Pragma("noescape")
}

func end() {
	avo.VZEROUPPER()
	avo.RET()
}

// vec returns vector register i. A negative i counts from the last.
func (s *isa) vec(i int) reg.VecPhysical {
	width := reg.S256
	if s.wide() {
		width = reg.S512
	}
	return reg.Vector.Lookup(reg.Index((i+s.registers)%s.registers), width).(reg.VecPhysical)
}

// zero clears the first n vector registers.
func (s *isa) zero(n int) {
	for i := range n {
		avo.VXORPD(s.vec(i), s.vec(i), s.vec(i))
	}
}

// at addresses vector j from p on.
func (s *isa) at(p reg.Register, j int) operand.Mem {
	return operand.Mem{Base: p, Disp: 8 * s.lanes * j}
}

// setMask selects the lanes that the last vector of a run of n entries fills.
func (s *isa) setMask(n operand.Op) {
	if s.lanes == 1 {
		return
	}
	s.filled = clone(n)
	avo.DECQ(s.filled)
	avo.ANDQ(imm(s.lanes-1), s.filled)
	avo.INCQ(s.filled)
	t := avo.GP64()
	if s.wide() {
		avo.MOVQ(imm(-1), t)
		avo.BZHIQ(s.filled, t, t)
		avo.KMOVW(t.As32(), reg.K1)
		return
	}
	avo.LEAQ(s.masks.Offset(32), t)
	back := clone(s.filled)
	avo.NEGQ(back)
	avo.VMOVUPD(operand.Mem{Base: t, Index: back, Scale: 8}, reg.Y15)
}

// load reads a vector, with zeros in the lanes that a mask leaves out.
func (s *isa) load(from operand.Mem, to reg.Register, masked bool) {
	switch {
	case s.lanes == 1:
		avo.VMOVSD(from, to.(reg.Vec).AsX())
	case !masked:
		avo.VMOVUPD(from, to)
	case s.wide():
		avo.VMOVUPD_Z(from, reg.K1, to)
	default:
		avo.VMASKMOVPD(from, reg.Y15, to)
	}
}

func (s *isa) store(from reg.Register, to operand.Mem, masked bool) {
	switch {
	case s.lanes == 1:
		avo.VMOVSD(from.(reg.Vec).AsX(), to)
	case !masked:
		avo.VMOVUPD(from, to)
	case s.wide():
		avo.VMOVUPD(from, reg.K1, to)
	default:
		// This masked store is slow on AMD processors, so a full vector avoids it.
		avo.CMPQ(s.filled, imm(s.lanes))
		branch(avo.JNE, func() { avo.VMOVUPD(from, to) }, func() { avo.VMASKMOVPD(from, reg.Y15, to) })
	}
}

// sumLanes leaves the sum of v's lanes in its lowest. It overwrites spare.
func (s *isa) sumLanes(v, spare reg.VecPhysical) {
	if s.wide() {
		avo.VEXTRACTF64X4(operand.U8(1), v, spare.AsY())
		avo.VADDPD(spare.AsY(), v.AsY(), v.AsY())
		avo.VEXTRACTF64X2(operand.U8(1), v.AsY(), spare.AsX())
	} else {
		avo.VEXTRACTF128(operand.U8(1), v, spare.AsX())
	}
	avo.VADDPD(spare.AsX(), v.AsX(), v.AsX())
	avo.VUNPCKHPD(v.AsX(), v.AsX(), spare.AsX())
	avo.VADDSD(spare.AsX(), v.AsX(), v.AsX())
}

// panels covers the n columns with panels of up to most vectors, the last of
// each masked. It emits body once for each width; start holds the panel's offset in bytes.
func (s *isa) panels(most int, body func(vectors int, start operand.Mem)) {
	left, start := avo.AllocLocal(8), avo.AllocLocal(8)
	avo.MOVQ(param("n"), left)
	avo.MOVQ(imm(0), start)
	top, next := label(), label()
	avo.Label(top)
	width := clone(left)
	avo.CMPQ(width, imm(most*s.lanes))
	branch(avo.JLE, func() { avo.MOVQ(imm(most*s.lanes), width) }, nil)
	s.setMask(width)
	for vectors := most; vectors > 0; vectors-- {
		avo.CMPQ(width, imm((vectors-1)*s.lanes))
		branch(avo.JLE, func() {
			body(vectors, start)
			avo.JMP(operand.LabelRef(next))
		}, nil)
	}
	avo.Label(next)
	avo.ADDQ(imm(8*most*s.lanes), start)
	avo.SUBQ(imm(most*s.lanes), left)
	avo.JG(operand.LabelRef(top))
}

var labels int

func label() string {
	labels++
	return fmt.Sprintf("l%d", labels)
}

// branch emits then, which the jump unless skips in favour of otherwise.
func branch(unless func(operand.Op), then, otherwise func()) {
	skip := label()
	unless(operand.LabelRef(skip))
	then()
	if otherwise == nil {
		avo.Label(skip)
		return
	}
	done := label()
	avo.JMP(operand.LabelRef(done))
	avo.Label(skip)
	otherwise()
	avo.Label(done)
}

// while emits: for ; count ≥ least; count −= step { body }.
func while(count operand.Op, least, step int, body func()) {
	avo.CMPQ(count, imm(least))
	branch(avo.JL, func() {
		top := label()
		avo.Label(top)
		body()
		avo.SUBQ(imm(step), count)
		avo.CMPQ(count, imm(least))
		avo.JGE(operand.LabelRef(top))
	}, nil)
}

// repeat emits a loop that runs body count times, at least once.
func repeat(count reg.Register, body func()) {
	top := label()
	avo.Label(top)
	body()
	avo.DECQ(count)
	avo.JNE(operand.LabelRef(top))
}

func imm(n int) operand.Op { return operand.I32(n) }

func clone(from operand.Op) reg.GPVirtual {
	r := avo.GP64()
	avo.MOVQ(from, r)
	return r
}

// arg addresses an argument on the stack.
func arg(name string) operand.Mem {
	basic, err := avo.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

func param(name string) reg.GPVirtual { return clone(arg(name)) }

// stride loads an argument that counts entries, as bytes.
func stride(name string) reg.GPVirtual {
	r := param(name)
	avo.SHLQ(operand.U8(3), r)
	return r
}

// shifted loads a pointer argument and adds an offset in bytes.
func shifted(name string, by operand.Op) reg.GPVirtual {
	r := param(name)
	avo.ADDQ(by, r)
	return r
}

// advance moves p on by count times the stride argument of that name.
func advance(p operand.Op, count int, name string) {
	step := param(name)
	avo.IMUL3Q(operand.U32(8*count), step, step)
	avo.ADDQ(step, p)
}

// rowsFrom addresses up to eight rows with few registers.
type rowsFrom struct {
	bases       []reg.GPVirtual // of rows 0 and 4
	step, step3 reg.GPVirtual
}

func newRows(first operand.Op, strideName string, count int) rowsFrom {
	r := rowsFrom{bases: []reg.GPVirtual{clone(first)}, step: stride(strideName), step3: avo.GP64()}
	if count > 3 {
		avo.LEAQ(operand.Mem{Base: r.step, Index: r.step, Scale: 2}, r.step3)
	}
	if count > 4 {
		r.bases = append(r.bases, avo.GP64())
		avo.LEAQ(operand.Mem{Base: r.bases[0], Index: r.step, Scale: 4}, r.bases[1])
	}
	return r
}

func (r rowsFrom) row(i int) operand.Mem {
	base := r.bases[i/4]
	switch i % 4 {
	case 0:
		return operand.Mem{Base: base}
	case 3:
		return operand.Mem{Base: base, Index: r.step3, Scale: 1}
	}
	return operand.Mem{Base: base, Index: r.step, Scale: uint8(i % 4)}
}

func (r rowsFrom) move(by operand.Op) {
	for _, base := range r.bases {
		avo.ADDQ(by, base)
	}
}
