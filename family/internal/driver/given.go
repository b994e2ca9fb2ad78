package driver

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

// dims checks the pairs, and returns the shape of A.
func dims(p contract.Pairs) (rows, cols int, err error) {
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

func checkSide(side string, in, out dense.Mat) error {
	if in.Cols != out.Cols {
		return fmt.Errorf("the %sinputs are %d×%d and the %[1]soutputs %[4]d×%[5]d, but the same number of columns was expected, with one pair in each column; transpose an array that has one in each row",
			side, in.Rows, in.Cols, out.Rows, out.Cols)
	}
	return nil
}

// inRange returns pairs whose squares are floats, of the matrix A/scale.
func inRange(p contract.Pairs) (scaled contract.Pairs, scale float64, err error) {
	var norms [4]float64
	for i, m := range []dense.Mat{p.X, p.AX, p.Y, p.ATY} {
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
	return contract.Pairs{X: times(in, p.X), AX: times(out, p.AX), Y: times(in, p.Y), ATY: times(out, p.ATY)}, in / out, nil
}
