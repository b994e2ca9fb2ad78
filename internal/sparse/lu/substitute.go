package lu

import "github.com/matprobe/matprobe/internal/dense"

// pass is a stretch of a solve with one triangle of a strip, or with its plain transpose.
type pass struct {
	// These hold the stretch alone. Row r of the triangle is re and im from r·stride on.
	re, im        []float64
	width, stride int
	swap          []uint8 // or nil

	steps, first, step int // and the rows of the right-hand side that they take
}

func (s *strip) pass(lo, hi int, upper bool) *pass {
	p, triangle := &pass{steps: hi - lo, first: s.first + lo*s.step, step: s.step}, s.l
	if upper {
		triangle = s.u
	} else if s.swap != nil {
		p.swap = s.swap[lo:hi]
	}
	p.width, p.stride = triangle.Cols, triangle.Stride
	p.re, p.im = planes(triangle.RowRange(lo, hi))
	return p
}

// forward takes steps lo to hi−1 of solving with L·D, or with Uᵀ·D.
func (s *strip) forward(b dense.Mat, lo, hi int, transpose bool) {
	switch p := s.pass(lo, hi, transpose); {
	case b.Cols > 1:
		p.forwardBlock(&b)
	case b.Field() == dense.Real:
		forwardVector[float64](p, b)
	default:
		forwardVector[complex128](p, b)
	}
	// The rows lie in the order of their reciprocals, and no later step reads them.
	first := s.first
	if s.step < 0 {
		first, lo, hi = s.first-s.count+1, s.count-hi, s.count-lo
	}
	b.RowRange(first+lo, first+hi).ScaleRowsBy(s.reciprocals.RowRange(lo, hi))
}

// backward takes steps hi−1 down to lo of solving with U, or with Lᵀ.
func (s *strip) backward(b dense.Mat, lo, hi int, transpose bool) {
	switch p := s.pass(lo, hi, !transpose); {
	case p.width == 0 || lo == hi:
	case b.Cols > 1:
		p.backwardBlock(&b)
	case b.Field() == dense.Real:
		backwardVector[float64](p, b)
	default:
		backwardVector[complex128](p, b)
	}
}

// In the two loops for one vector, each unknown waits for the one before. That
// one stays in a register, since a store and a load would double the wait.

func forwardVector[T scalar](p *pass, b dense.Mat) {
	if p.width == 0 {
		return
	}
	re, im := planes(b)
	at, next := p.first*b.Stride, p.step*b.Stride
	var owed T // is yet to be subtracted from the entry at
	for r := range p.steps {
		v := get[T](re, im, at) - owed
		if put(re, im, at, v); p.swap != nil {
			other := at + int(p.swap[r])*next
			own := get[T](re, im, other)
			put(re, im, other, v)
			put(re, im, at, own)
			v = own
		}
		at += next
		owed = get[T](p.re, p.im, r*p.stride) * v
		for k, to := r*p.stride+1, at+next; k < r*p.stride+p.width; k, to = k+1, to+next {
			put(re, im, to, get[T](re, im, to)-get[T](p.re, p.im, k)*v)
		}
	}
	if owed != 0 {
		put(re, im, at, get[T](re, im, at)-owed)
	}
}

func backwardVector[T scalar](p *pass, b dense.Mat) {
	re, im := planes(b)
	at, next := (p.first+p.steps*p.step)*b.Stride, p.step*b.Stride
	for r, last := p.steps-1, get[T](re, im, at); r >= 0; r-- {
		at -= next
		v := get[T](re, im, at)
		for k, from := r*p.stride+p.width-1, at+p.width*next; k > r*p.stride; k, from = k-1, from-next {
			v -= get[T](p.re, p.im, k) * get[T](re, im, from)
		}
		last = v - get[T](p.re, p.im, r*p.stride)*last
		if put(re, im, at, last); p.swap != nil {
			other := at + int(p.swap[r])*next
			own := get[T](re, im, other)
			put(re, im, other, last)
			put(re, im, at, own)
			last = own
		}
	}
}

// rows lists the rows of the right-hand side that the stretch touches, in the order of its steps.
func (p *pass) rows() []int32 {
	rows := make([]int32, p.steps+p.width)
	for r := range rows {
		rows[r] = int32(p.first + r*p.step)
	}
	return rows
}

// weights makes w row r of the triangle.
func (p *pass) weights(w *dense.SparseRow, rows []int32, r int) {
	if w.Index, w.Values = rows[r+1:][:p.width], p.re[r*p.stride:]; p.im != nil {
		w.Imag = p.im[r*p.stride:]
	}
}

func (p *pass) forwardBlock(b *dense.Mat) {
	var w dense.SparseRow
	for r, rows := 0, p.rows(); r < p.steps && p.width > 0; r++ {
		if p.swap != nil && p.swap[r] > 0 {
			b.SwapRows(int(rows[r]), int(rows[r+int(p.swap[r])]))
		}
		p.weights(&w, rows, r)
		w.ScatterPlain(b, -1, b, int(rows[r]))
	}
}

func (p *pass) backwardBlock(b *dense.Mat) {
	var w dense.SparseRow
	for r, rows := p.steps-1, p.rows(); r >= 0; r-- {
		p.weights(&w, rows, r)
		if w.Gather(b, int(rows[r]), -1, b); p.swap != nil && p.swap[r] > 0 {
			b.SwapRows(int(rows[r]), int(rows[r+int(p.swap[r])]))
		}
	}
}
