package contract

import (
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
)

// Pairs are recorded products AX = A·X and ATY = Aᴴ·Y, one in each column.
// Either side may be empty.
type Pairs struct {
	X, AX, Y, ATY dense.Mat
}

// Folded returns the pairs all on the right, as those of a symmetric A may be.
func (p Pairs) Folded() Pairs {
	switch {
	case p.Y.Empty():
		return Pairs{X: p.X, AX: p.AX}
	case p.X.Empty():
		return Pairs{X: p.Y, AX: p.ATY}
	}
	return Pairs{X: dense.HStack(p.X, p.Y), AX: dense.HStack(p.AX, p.ATY)}
}

// Mirrored returns all the pairs on both sides, as those of a PlainSymmetric A may be.
func (p Pairs) Mirrored() Pairs {
	p.Y, p.ATY = p.Y.As(dense.Conjugated), p.ATY.As(dense.Conjugated)
	p = p.Folded()
	p.Y, p.ATY = p.X.As(dense.Conjugated), p.AX.As(dense.Conjugated)
	return p
}

// Side returns the pairs with A, or those with its transpose.
func (p *Pairs) Side(transpose bool) (x, ax *dense.Mat) {
	if transpose {
		return &p.Y, &p.ATY
	}
	return &p.X, &p.AX
}

// Larger returns the pairs of the side that has more.
func (p Pairs) Larger() sketch.Store {
	transpose := p.Y.Cols > p.X.Cols
	x, ax := p.Side(transpose)
	return sketch.Store{X: *x, AX: *ax, Transpose: transpose}
}

// Principal returns the combinations of pairs whose inputs are orthogonal, with
// the longest first.
func (p Pairs) Principal() Pairs {
	for _, transpose := range []bool{false, true} {
		if x, ax := p.Side(transpose); !x.Empty() {
			v := sketch.Axes(*x, 1e-13).V
			*x, *ax = dense.Mul(*x, v), dense.Mul(*ax, v)
		}
	}
	return p
}

// First returns at most count pairs of each side.
func (p Pairs) First(count int) Pairs {
	for _, m := range []*dense.Mat{&p.X, &p.AX, &p.Y, &p.ATY} {
		if m.Cols > count {
			*m = m.ColRange(0, count)
		}
	}
	return p
}
