package dense

import "math/cmplx"

// Op is what is done to an operand before it is used.
type Op uint8

// The four forms of an operand. For a real one, the first two agree and so do the last two.
const (
	AsIs Op = iota
	Conjugated
	PlainTransposed
	Adjoint
)

// AdjointIf returns the Op that a transpose flag stands for.
func AdjointIf(transpose bool) Op {
	if transpose {
		return Adjoint
	}
	return AsIs
}

func (op Op) transposes() bool { return op&PlainTransposed != 0 }

// sign is what op multiplies the imaginary plane by.
func (op Op) sign() float64 { return 1 - 2*float64(op&Conjugated) }

// GemmC is [Gemm] with complex scalars and any form of each operand.
func GemmC(opA, opB Op, alpha complex128, a, b Mat, beta complex128, c Mat) {
	gemmC(opA, opB, alpha, &a, &b, beta, &c)
}

func gemmC(opA, opB Op, alpha complex128, a, b *Mat, beta complex128, c *Mat) {
	if imag(beta) != 0 {
		c.ScaleC(beta)
		beta = 1
	}
	switch {
	case imag(alpha) == 0:
		gemm(opA, opB, real(alpha), a, b, real(beta), c)
	case beta == 0:
		gemm(opA, opB, 1, a, b, 0, c)
		c.ScaleC(alpha)
	default:
		// The factor goes into a copy of the smaller operand.
		smaller, op := a, opA
		if b.Rows*b.Cols < a.Rows*a.Cols {
			smaller, op = b, opB
		}
		if op&Conjugated != 0 {
			alpha = cmplx.Conj(alpha)
		}
		scaled, room := Complex.Borrow(smaller.Rows, smaller.Cols)
		defer room.Release()
		scaled.CopyFrom(*smaller)
		if scaled.ScaleC(alpha); smaller == a {
			gemm(opA, opB, 1, &scaled, b, real(beta), c)
		} else {
			gemm(opA, opB, 1, a, &scaled, real(beta), c)
		}
	}
}

// imaginary is the second plane of an operand, at the strides of its first. It
// counts with the given sign, which is 0 for a real operand.
type imaginary struct {
	data []float64
	sign float64
}

// from views z from the given place on.
func (z imaginary) from(at int) imaginary {
	if z.sign != 0 {
		z.data = z.data[at:]
	}
	return z
}

// operand sets s to the real plane of op(m), for m from entry (i, j) on, and returns the imaginary one.
func (s *strided) operand(m *Mat, i, j int, op Op) imaginary {
	if m.imag == nil {
		s.set(m.from(i, j), op.transposes())
		return imaginary{}
	}
	s.set(m.re().from(i, j), op.transposes())
	return imaginary{m.im().from(i, j).data, op.sign()}
}

// vector is operand for x as a column, or as a row if op transposes.
func (s *strided) vector(x *vector, op Op) imaginary {
	if s.data, s.row, s.col = x.re, 1, 1; op.transposes() {
		s.row = len(x.re)
	}
	if x.im == nil {
		return imaginary{}
	}
	return imaginary{x.im, op.sign()}
}

// computeOn computes p for operands of any field, as up to four real products.
func (p *product) computeOn(opA, opB Op, a, b, c *Mat) {
	c.mustHold(a.field() | b.field())
	p.computeWith(p.a.operand(a, 0, 0, opA), p.b.operand(b, 0, 0, opB), p.c.operand(c, 0, 0, AsIs))
}

// computeWith is compute for a p that holds the real planes, given the imaginary ones. It changes p.
func (p *product) computeWith(a, b, c imaginary) {
	if p.compute(); c.sign == 0 {
		return
	}
	alpha, bReal, cReal := p.alpha, p.b.data, p.c.data
	p.c.data = c.data
	if b.sign == 0 {
		p.alpha, p.a.data = a.sign*alpha, a.data
		p.compute()
		return
	}
	p.alpha, p.b.data = b.sign*alpha, b.data
	if p.compute(); a.sign == 0 {
		return
	}
	p.alpha, p.beta, p.a.data, p.b.data = a.sign*alpha, 1, a.data, bReal
	p.compute()
	p.alpha, p.b.data, p.c.data = -a.sign*b.sign*alpha, b.data, cReal
	p.compute()
}
