package family

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sketch"
	"github.com/matprobe/matprobe/oracle"
)

// Pairs are recorded products AX = A·X and ATY = Aᵀ·Y, one in each column.
// Either side may be empty.
type Pairs struct {
	X, AX, Y, ATY oracle.Block
}

// dims checks the pairs, and returns the shape of A.
func (p Pairs) dims() (rows, cols int, err error) {
	if err := cmp.Or(checkSide("", p.X, p.AX), checkSide("transposed ", p.Y, p.ATY)); err != nil {
		return 0, 0, err
	}
	switch {
	case p.X.Empty() && p.Y.Empty():
		return 0, 0, errors.New("there are no pairs to fit")
	case p.X.Empty():
		return p.Y.Rows, p.ATY.Rows, nil
	case !p.Y.Empty() && (p.Y.Rows != p.AX.Rows || p.ATY.Rows != p.X.Rows):
		return 0, 0, fmt.Errorf("the operator is %d×%d, so the transposed inputs and outputs were expected to have %[1]d and %[2]d rows, with one pair in each column, not %d and %d",
			p.AX.Rows, p.X.Rows, p.Y.Rows, p.ATY.Rows)
	}
	return p.AX.Rows, p.X.Rows, nil
}

func checkSide(side string, in, out oracle.Block) error {
	if in.Cols != out.Cols {
		return fmt.Errorf("the %sinputs are %d×%d and the %[1]soutputs %[4]d×%[5]d, but the same number of columns was expected, with one pair in each column; transpose an array that has one in each row",
			side, in.Rows, in.Cols, out.Rows, out.Cols)
	}
	return nil
}

// inRange returns pairs whose squares are floats, of the matrix A/scale.
func (p Pairs) inRange() (scaled Pairs, scale float64, err error) {
	var norms [4]float64
	for i, m := range []oracle.Block{p.X, p.AX, p.Y, p.ATY} {
		if norms[i] = m.Norm(); !finite(norms[i]) && !m.Finite() {
			return p, 0, fmt.Errorf("the %s hold NaN or Inf", [...]string{"inputs", "outputs", "transposed inputs", "transposed outputs"}[i])
		}
	}
	in, out := oracle.SafeScale(max(norms[0], norms[2])), oracle.SafeScale(max(norms[1], norms[3]))
	if in == 1 && out == 1 {
		return p, 1, nil
	}
	times := func(c float64, m dense.Mat) dense.Mat {
		m = m.Clone()
		m.Scale(c)
		return m
	}
	return Pairs{times(in, p.X), times(out, p.AX), times(in, p.Y), times(out, p.ATY)}, in / out, nil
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

// side returns the pairs with A, or those with its transpose.
func (p *Pairs) side(transpose bool) (x, ax *oracle.Block) {
	if transpose {
		return &p.Y, &p.ATY
	}
	return &p.X, &p.AX
}

// larger returns the pairs of the side that has more.
func (p Pairs) larger() sketch.HeldOut {
	transpose := p.Y.Cols > p.X.Cols
	x, ax := p.side(transpose)
	return sketch.HeldOut{X: *x, AX: *ax, Transpose: transpose}
}

// principal returns the combinations of pairs whose inputs are orthogonal, with
// the longest first.
func (p Pairs) principal() Pairs {
	for _, transpose := range []bool{false, true} {
		if x, ax := p.side(transpose); !x.Empty() {
			_, v := sketch.Principal(*x, 1e-13)
			*x, *ax = dense.Mul(*x, v), dense.Mul(*ax, v)
		}
	}
	return p
}

// first returns at most count pairs of each side.
func (p Pairs) first(count int) Pairs {
	for _, m := range []*dense.Mat{&p.X, &p.AX, &p.Y, &p.ATY} {
		if m.Cols > count {
			*m = m.ColRange(0, count)
		}
	}
	return p
}
