package toeplitz

import (
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

// elimination solves the system of an iteration directly. It stores no factors,
// so each solve eliminates anew, and again for each step of refinement.
type elimination struct {
	*iteration
	determinant func() (determinant, error)
}

func newElimination(it *iteration) *elimination {
	e := &elimination{iteration: it}
	e.determinant = sync.OnceValues(func() (determinant, error) {
		// A singular matrix leaves about 1/√n of a random right-hand side.
		const regular = 1e-7
		_, det, err := e.refine(context.Background(), random.New(0, "singular").GaussianIn(it.matrix.shape.field, it.matrix.shape.rows, 1), false, regular)
		return det, err
	})
	return e
}

func (e *elimination) Mul(ctx context.Context, dst, b *mat.Dense) error {
	return linop.MulReal(ctx, dst, e, b, false)
}

func (e *elimination) MulT(ctx context.Context, dst, b *mat.Dense) error {
	return linop.MulReal(ctx, dst, e, b, true)
}

func (e *elimination) MulPlanes(ctx context.Context, dst, b dense.Mat, transpose bool) error {
	x, _, err := e.refine(ctx, b, transpose, 0)
	if err == nil {
		x.Scale(1 / e.unit)
		dst.CopyFrom(x)
	}
	return err
}

func (e *elimination) LogDet() (logAbs, sign float64, err error) {
	return linop.RealLogDet(e.LogDetC())
}

func (e *elimination) LogDetC() (logAbs float64, phase complex128, err error) {
	det, err := e.determinant()
	if e.matrix.shape.hermitian {
		det.phase = complex(math.Copysign(1, real(det.phase)), 0)
	}
	return det.logAbs + float64(e.matrix.shape.rows)*math.Log(e.unit), det.phase, err
}

// refine solves by iterative refinement, until the relative residuals are within
// enough or the corrections show that no more digits are to be had.
func (e *elimination) refine(ctx context.Context, b dense.Mat, transpose bool, enough float64) (dense.Mat, determinant, error) {
	const (
		settled  = 1e-7 // a correction of this size leaves about its square
		reliable = 1e-2 // the last correction of a matrix that is not singular
	)
	at := func(i, j int) complex128 {
		if i == j {
			return e.matrix.AtC(i, j) + e.shift
		}
		return e.matrix.AtC(i, j)
	}
	c, err := newCauchyLike(ctx, b.Field(), b.Rows, func(i, j int) complex128 {
		if transpose {
			return cmplx.Conj(at(j, i))
		}
		return at(i, j)
	})
	if err != nil {
		return b, determinant{}, err
	}
	product, _ := e.system(transpose)
	var det determinant
	solve := func(ctx context.Context, x, b dense.Mat) error {
		solution, own, err := c.eliminate(ctx, b)
		if det = own; err == nil {
			x.CopyFrom(solution)
		}
		return err
	}
	x, previous, usable := b.Field().New(b.Rows, b.Cols), math.Inf(1), false
	err = krylov.Refine(ctx, x, product, solve, b, math.MaxInt, func(correction, residual dense.Mat) bool {
		change := worstRatio(correction, x)
		stalled := !(change < previous/3)
		previous, usable = change, change <= settled || worstRatio(residual, b) <= enough || stalled && change <= reliable
		return usable || stalled
	})
	if err == nil && !usable {
		err = fmt.Errorf("%w to working precision: a solution has no reliable digits; try a shift", linop.ErrSingular)
	}
	return x, det, err
}

// worstRatio returns the largest length of a column of a, relative to that of b.
func worstRatio(a, b dense.Mat) (worst float64) {
	whole := b.ColNorms()
	for j, part := range a.ColNorms() {
		if part != 0 {
			worst = max(worst, part/whole[j])
		}
	}
	return worst
}
