package dense

import (
	"math"

	"github.com/matprobe/matprobe/internal/parallel"
)

// reflections is the product of the matrices I − tau[j]·vⱼ·vⱼᵀ, first to last.
// Row j of v is vⱼ: j zeros, a one, and the rest.
type reflections struct {
	v   Mat
	tau []float64
}

func newReflections(count, length int) (h reflections) {
	h.reset(count, length)
	return h
}

// reset makes room for count reflections.
func (h *reflections) reset(count, length int) {
	data := zeroed(h.v.Data, count*(length+1))
	h.v, h.tau = Wrap(count, length, data), data[count*length:]
}

// zeroed returns n zeros, in the memory of old if that is enough.
func zeroed(old []float64, n int) []float64 {
	if cap(old) < n {
		return Make[float64](n)
	}
	clear(old[:n])
	return old[:n]
}

// vector views vⱼ from its one on.
func (h *reflections) vector(j int) []float64 { return h.v.from(j, j).data[:h.v.Cols-j] }

// reflectionBlock is how many reflections are applied at once, as matrix
// products, to a matrix of more than cachedEntries entries.
const (
	reflectionBlock = 32
	cachedEntries   = 1 << 16
)

// annihilate turns x, which the caller has put in vector(j), into the
// reflection that maps it to a multiple of the first unit vector, and returns that multiple.
func (h *reflections) annihilate(j int) float64 {
	x := h.vector(j)
	head, tail := x[0], x[1:]
	squares := Dot(tail, tail)
	norm := math.Sqrt(head*head + squares)
	if !safeSquare(squares) {
		// The matrix has been normalised, so what is dropped here is far below its rounding errors.
		if norm = Norm2(tail); norm < 0x1p-900 {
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
	x := h.vector(j)
	h.tau[j] = (image - x[0]) / image
	scale(1/(x[0]-image), x[1:])
	x[0] = 1
}

// applyOne applies reflection j to columns lo to hi−1 of b.
func (h *reflections) applyOne(j int, b *Mat, lo, hi int) {
	tau, v := h.tau[j], h.vector(j)
	if tau == 0 || lo == hi {
		return
	}
	if rest := b.from(j, lo); len(v)*(hi-lo) > 2*streamChunk {
		parallel.Range(hi-lo, 48, func(lo, hi int) { reflect(hi-lo, tau, v, rest.from(0, lo)) })
	} else {
		reflect(hi-lo, tau, v, rest)
	}
}

// applyBlock applies the product of reflections lo to hi−1, or its transpose,
// to b, which holds the rows from lo on. That product is I − V·T·Vᵀ, where T⁻¹
// is the strict upper triangle of VᵀV with 1/tau on the diagonal.
func (h *reflections) applyBlock(lo, hi int, b Mat, transpose bool) {
	v := h.v.Slice(lo, hi, lo, h.v.Cols)
	inverse, w := MulT(v, v), Mul(v, b)
	for j, tau := range h.tau[lo:hi] {
		inverse.Set(j, j, 1/tau) // infinite for an identity, which then gets no weight
	}
	SolveTriangular(inverse, w, transpose)
	Gemm(true, false, -1, v, w, 1, b)
}

// ApplyQ replaces b by Q·b, or by Qᵀ·b.
func (h *reflections) ApplyQ(b Mat, transpose bool) {
	b.mustBe(h.v.Cols, b.Cols)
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
			h.applyOne(j, &b, 0, b.Cols)
		} else {
			h.applyBlock(j, min(j+step, len(h.tau)), b.RowRange(j, b.Rows), transpose)
		}
	}
}

// ApplyQRight replaces b by b·Q, or by b·Qᵀ.
func (h *reflections) ApplyQRight(b Mat, transpose bool) {
	room := borrow(b.Cols * padded(b.Rows))
	defer giveBack(room)
	t := Mat{b.Cols, b.Rows, padded(b.Rows), *room}
	t.TransposeFrom(b)
	h.ApplyQ(t, !transpose)
	b.TransposeFrom(t)
}

// QCols returns columns lo to hi−1 of Q. Those from k on are orthogonal to the columns of a.
func (h *reflections) QCols(lo, hi int) Mat {
	q := New(h.v.Cols, hi-lo)
	h.QInto(q, lo)
	return q
}

// QInto sets q to the columns of Q from the given one on.
func (h *reflections) QInto(q Mat, first int) {
	q.mustBe(h.v.Cols, q.Cols)
	q.Zero()
	for j := range q.Cols {
		q.from(first+j, j).data[0] = 1
	}
	if q.Rows*q.Cols > cachedEntries {
		h.ApplyQ(q, false)
		return
	}
	// Reflection j leaves the unit vectors before j alone.
	for j := min(first+q.Cols, len(h.tau)) - 1; j >= 0; j-- {
		h.applyOne(j, &q, max(0, j-first)&^7, q.Cols)
	}
}

// ThinQ returns the first k columns of Q.
func (h *reflections) ThinQ() Mat { return h.QCols(0, len(h.tau)) }

// FullQ returns Q.
func (h *reflections) FullQ() Mat { return h.QCols(0, h.v.Cols) }

// DetSign returns the determinant of Q, which is ±1.
func (h *reflections) DetSign() float64 {
	sign := 1.0
	for _, tau := range h.tau {
		if tau != 0 {
			sign = -sign
		}
	}
	return sign
}
