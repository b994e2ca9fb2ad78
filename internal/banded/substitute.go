package banded

import "github.com/matprobe/matprobe/internal/dense"

// pass is a stretch of a solve with one triangle of a strip.
type pass struct {
	// These three hold the stretch alone.
	triangle    dense.Mat
	reciprocals []float64
	swap        []uint8 // or nil

	at, next int // in the right-hand side: the first step's row, and the distance to the following one
}

func (s *strip) pass(b dense.Mat, lo, hi int, upper bool) pass {
	p := pass{triangle: s.l, reciprocals: s.reciprocals[lo:hi], at: (s.first + lo*s.step) * b.Stride, next: s.step * b.Stride}
	if upper {
		p.triangle = s.u
	} else if s.swap != nil {
		p.swap = s.swap[lo:hi]
	}
	p.triangle = p.triangle.RowRange(lo, hi)
	return p
}

// forward takes steps lo to hi−1 of solving with L·D, or with Uᵀ·D.
func (s *strip) forward(b dense.Mat, lo, hi int, transpose bool) {
	if p := s.pass(b, lo, hi, transpose); b.Cols == 1 {
		p.forwardVector(b.Data)
	} else {
		p.forwardBlock(b.Data, b.Cols)
	}
}

// backward takes steps hi−1 down to lo of solving with U, or with Lᵀ.
func (s *strip) backward(b dense.Mat, lo, hi int, transpose bool) {
	if p := s.pass(b, lo, hi, !transpose); b.Cols == 1 {
		p.backwardVector(b.Data)
	} else {
		p.backwardBlock(b.Data, b.Cols)
	}
}

func (p *pass) weights(r int) []float64 {
	return p.triangle.Data[r*p.triangle.Stride:][:p.triangle.Cols]
}

// In the two loops for one vector, each unknown waits for the one before. That
// one stays in a register, since a store and a load would double the wait.

func (p *pass) forwardVector(y []float64) {
	at, next, owed := p.at, p.next, 0.0 // owed is yet to be subtracted from y[at]
	for r := range p.reciprocals {
		v := y[at] - owed
		if p.swap != nil {
			other := at + int(p.swap[r])*next
			y[at] = v
			v, y[other] = y[other], v
		}
		y[at] = v * p.reciprocals[r]
		at += next
		if weights := p.weights(r); len(weights) > 0 {
			owed = weights[0] * v
			for i, to := 1, at+next; i < len(weights); i, to = i+1, to+next {
				y[to] -= weights[i] * v
			}
		}
	}
	if owed != 0 {
		y[at] -= owed
	}
}

func (p *pass) backwardVector(y []float64) {
	if p.triangle.Empty() {
		return
	}
	steps := len(p.reciprocals)
	at, next := p.at+steps*p.next, p.next
	for r, last := steps-1, y[at]; r >= 0; r-- {
		at -= next
		v, weights := y[at], p.weights(r)
		for i, from := len(weights)-1, at+len(weights)*next; i > 0; i, from = i-1, from-next {
			v -= weights[i] * y[from]
		}
		last = v - weights[0]*last
		if y[at] = last; p.swap != nil {
			other := at + int(p.swap[r])*next
			last, y[other] = y[other], last
			y[at] = last
		}
	}
}

func (p *pass) forwardBlock(y []float64, width int) {
	for r := range p.reciprocals {
		at := p.at + r*p.next
		own := y[at:][:width]
		if p.swap != nil && p.swap[r] > 0 {
			exchange(own, y[at+int(p.swap[r])*p.next:])
		}
		for i, w := range p.weights(r) {
			dense.Axpy(-w, own, y[at+(i+1)*p.next:][:width])
		}
		reciprocal := p.reciprocals[r]
		for c := range own {
			own[c] *= reciprocal
		}
	}
}

func (p *pass) backwardBlock(y []float64, width int) {
	for r := len(p.reciprocals) - 1; r >= 0; r-- {
		at := p.at + r*p.next
		own, weights := y[at:][:width], p.weights(r)
		for i := len(weights); i > 0; i-- {
			dense.Axpy(-weights[i-1], y[at+i*p.next:][:width], own)
		}
		if p.swap != nil && p.swap[r] > 0 {
			exchange(own, y[at+int(p.swap[r])*p.next:])
		}
	}
}
