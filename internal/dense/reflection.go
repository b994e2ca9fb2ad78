package dense

import (
	"math"

	"github.com/matprobe/matprobe/internal/parallel"
)

// reflections is the product Q of the matrices I − tau[j]·vⱼ·vⱼᴴ, first to last.
// Row j of v is vⱼ: j zeros, a one, and the rest. As in LAPACK a complex tau lets
// each image be real, so that the QR iterations need know nothing of complex numbers.
type reflections struct {
	v, vImag     corner
	tau, tauImag []float64 // the imaginary parts are nil in the real field
	length       int
}

// reset makes room for count reflections.
func (h *reflections) reset(f Field, count, length int) {
	size := count * (length + 1)
	data := zeroed(h.v.data, f.Planes()*size)
	h.v, h.tau, h.length = corner{data, length}, data[count*length:size], length
	if h.vImag, h.tauImag = (corner{}), nil; f == Complex {
		h.vImag, h.tauImag = corner{data[size:], length}, data[size+count*length:]
	}
}

// vector views vⱼ from its one on.
func (h *reflections) vector(j int) vector { return vector{h.realVector(j), h.imagVector(j)} }

func (h *reflections) realVector(j int) []float64 { return h.v.from(j, j).data[:h.length-j] }

func (h *reflections) imagVector(j int) []float64 {
	if h.tauImag == nil {
		return nil
	}
	return h.vImag.from(j, j).data[:h.length-j]
}

// factor returns tau[j], or its conjugate for the adjoint of reflection j.
func (h *reflections) factor(j int, adjoint bool) complex128 {
	switch {
	case h.tauImag == nil:
		return complex(h.tau[j], 0)
	case adjoint:
		return complex(h.tau[j], -h.tauImag[j])
	}
	return complex(h.tau[j], h.tauImag[j])
}

func (h *reflections) field() Field {
	if h.tauImag != nil {
		return Complex
	}
	return Real
}

// reflectionBlock is how many reflections are applied at once, as matrix
// products, to a matrix of more than cachedEntries entries.
const (
	reflectionBlock = 32
	cachedEntries   = 1 << 16
)

// annihilate turns x, which the caller has put in vector(j), into the reflection whose
// adjoint maps it to a real multiple of the first unit vector, and returns that multiple.
func (h *reflections) annihilate(j int) float64 {
	x := h.realVector(j)
	head, tail, im := x[0], x[1:], []float64(nil)
	squares := Dot(tail, tail)
	if h.tauImag != nil {
		im = h.imagVector(j)
		squares += Dot(im, im)
	}
	norm := math.Sqrt(head*head + squares)
	if !safeSquare(squares) {
		// The matrix has been normalised, so what is dropped here is far below its rounding errors.
		if norm = math.Hypot(Norm2(tail), Norm2(im)); norm < 0x1p-900 {
			x[0], h.tau[j] = 1, 0
			return head
		}
		norm = math.Hypot(head, norm)
	}
	image := -math.Copysign(norm, head)
	h.settle(j, image)
	return image
}

// settle is annihilate for a multiple that is known.
func (h *reflections) settle(j int, image float64) {
	x := h.realVector(j)
	h.tau[j] = (image - x[0]) / image
	if h.tauImag == nil {
		scale(1/(x[0]-image), x[1:])
	} else {
		z := &vector{x, h.imagVector(j)}
		h.tauImag[j] = -z.im[0] / image
		// This is 1/(x[0] − image), and |tau| is near 1.
		tau := h.factor(j, true)
		c := -1 / (image * (real(tau)*real(tau) + imag(tau)*imag(tau)))
		z.scale(complex(c*real(tau), c*imag(tau)))
		z.im[0] = 0
	}
	x[0] = 1
}

// applyOne applies reflection j, or its adjoint, to columns lo to hi−1 of b, which has the field of h.
func (h *reflections) applyOne(j int, b *Mat, lo, hi int, adjoint bool) {
	switch tau, v := h.tau[j], h.realVector(j); {
	case tau == 0 || lo == hi:
	case len(v)*(hi-lo) > 2*streamChunk:
		applyInParallel(h.factor(j, adjoint), h.vector(j), b.Slice(j, b.Rows, lo, hi))
	case h.tauImag == nil:
		reflect(hi-lo, tau, v, b.from(j, lo))
	default:
		complexReflect(hi-lo, h.factor(j, adjoint), &vector{v, h.imagVector(j)}, new(planar).set(b, j, lo))
	}
}

func applyInParallel(tau complex128, v vector, b Mat) {
	parallel.Range(b.Cols, 48, func(lo, hi int) {
		if v.im == nil {
			reflect(hi-lo, real(tau), v.re, b.from(0, lo))
		} else {
			complexReflect(hi-lo, tau, &v, new(planar).set(&b, 0, lo))
		}
	})
}

// applyBlock applies the product of reflections lo to hi−1, or its adjoint,
// to b, which holds the rows from lo on. That product is I − V·T·Vᴴ, where T⁻¹
// is the strict upper triangle of VᴴV with 1/tau on the diagonal.
func (h *reflections) applyBlock(lo, hi int, b Mat, adjoint bool) {
	f, v := h.field(), h.v.from(lo, lo).mat(hi-lo, h.length-lo)
	if f == Complex {
		v = FromPlanes(v, h.vImag.from(lo, lo).mat(v.Rows, v.Cols))
	}
	inverse, w := f.New(v.Rows, v.Rows), f.New(v.Rows, b.Cols)
	gemm(Conjugated, PlainTransposed, 1, &v, &v, 0, &inverse)
	gemm(Conjugated, AsIs, 1, &v, &b, 0, &w)
	for j, tau := range h.tau[lo:hi] {
		if tau != 0 {
			inverse.SetC(j, j, 1/h.factor(lo+j, false))
		} else { // an identity gets no weight
			inverse.Slice(0, j, j, j+1).Zero()
			inverse.Slice(j, j+1, j, v.Rows).Zero()
			inverse.SetC(j, j, 1)
			w.RowRange(j, j+1).Zero()
		}
	}
	SolveTriangular(inverse, w, adjoint)
	gemm(PlainTransposed, AsIs, -1, &v, &w, 1, &b)
}

// ApplyQ replaces b by Q·b, or by Qᴴ·b.
func (h *reflections) ApplyQ(b Mat, transpose bool) {
	if b.mustBe(h.length, b.Cols); b.field() != h.field() {
		h.ApplyQ(b.Imag(), transpose)
		b = b.Real()
	}
	step := 1
	switch entries := b.Rows * b.Cols; {
	case entries > cachedEntries && b.Cols > 4:
		step = reflectionBlock
	case entries > cachedEntries/6 && b.Cols > 16 && b.Rows > 64 && len(h.tau) >= 8:
		step = reflectionBlock / 2 // b has outgrown the first-level cache
	}
	last := roundUp(len(h.tau), step) - step
	for i := 0; i <= last; i += step {
		j := last - i
		if transpose {
			j = i
		}
		if step == 1 {
			h.applyOne(j, &b, 0, b.Cols, transpose)
		} else {
			h.applyBlock(j, min(j+step, len(h.tau)), b.RowRange(j, b.Rows), transpose)
		}
	}
}

// ApplyQRight replaces b by b·Q, or by b·Qᴴ.
func (h *reflections) ApplyQRight(b Mat, transpose bool) {
	room := Borrow(b.field().Planes() * b.Cols * padded(b.Rows))
	defer room.Release()
	t := b.field().padded(b.Cols, b.Rows, padded(b.Rows), room.Data)
	t.TransposeFrom(b)
	h.ApplyQ(t, !transpose)
	b.TransposeFrom(t)
}

// QCols returns columns lo to hi−1 of Q. Those from k on are orthogonal to the columns of a.
func (h *reflections) QCols(lo, hi int) Mat {
	q := h.field().New(h.length, hi-lo)
	h.QInto(q, lo)
	return q
}

// QInto sets q to the columns of Q from the given one on.
func (h *reflections) QInto(q Mat, first int) {
	q.mustBe(h.length, q.Cols)
	q.Zero()
	re := q.re()
	for j := range q.Cols {
		re.from(first+j, j).data[0] = 1
	}
	if q.Rows*q.Cols > cachedEntries || q.field() != h.field() {
		h.ApplyQ(q, false)
		return
	}
	// Reflection j leaves the unit vectors before j alone.
	for j := min(first+q.Cols, len(h.tau)) - 1; j >= 0; j-- {
		h.applyOne(j, &q, max(0, j-first)&^7, q.Cols, false)
	}
}

// ThinQ returns the first k columns of Q.
func (h *reflections) ThinQ() Mat { return h.QCols(0, len(h.tau)) }

// FullQ returns Q.
func (h *reflections) FullQ() Mat { return h.QCols(0, h.length) }

// DetSign returns the determinant of a real Q, which is ±1.
func (h *reflections) DetSign() float64 {
	if h.tauImag != nil {
		panic(errNotReal)
	}
	return real(h.Det())
}

// Det returns the determinant of Q, whose modulus is 1.
func (h *reflections) Det() complex128 {
	det := complex(1, 0)
	for j, tau := range h.tau {
		if tau != 0 {
			det = -det
		}
		if tau != 0 && h.tauImag != nil {
			det *= h.factor(j, false) / h.factor(j, true)
		}
	}
	return unitPhase(det)
}
