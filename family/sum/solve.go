package sum

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

// solver is a way to solve with M = S + shift·I + U·Σ·Vᵀ.
type solver interface {
	solve(ctx context.Context, x, b dense.Mat, transpose bool) error
	logDet() (logAbs, sign float64)
}

// inverse refines the answers of a solver.
type inverse struct {
	solver
	m           linop.Operator
	refinements int
	definite    func() bool
}

// Factor implements [linop.Factorer]. It uses the Woodbury formula where a trial
// shows that to be accurate. Otherwise, as when the sparse term alone is
// singular, it factorises that term bordered by the low-rank factors.
func (m *Model) Factor(ctx context.Context, shift float64) (linop.Factorization, error) {
	first, err := m.sparse.Factor(ctx, shift)
	if err == nil && m.low.Rank() == 0 {
		return first, nil
	}
	if err != nil && !errors.Is(err, linop.ErrSingular) {
		return nil, err
	}
	f := &inverse{m: linop.Shifted(m, shift)}
	f.definite = sync.OnceValue(func() bool { return m.Traits().Symmetric && m.curvesUpward(shift) })
	if err == nil {
		w, err := newWoodbury(ctx, first, m)
		if err != nil {
			return nil, err
		}
		f.solver = w
		if stable, recovered := f.calibrate(ctx); stable && w.trustworthy() {
			if first.Definite() && m.Traits().Symmetric {
				f.definite = w.staysDefinite
			}
			if recovered {
				return f, nil
			}
			return f.checked(ctx)
		}
	}
	if f.solver, err = newBordered(ctx, m, shift); err != nil {
		return nil, err
	}
	f.refinements = 1
	return f.checked(ctx)
}

// checked returns f unless its solution for a random right-hand side is so large
// that rounding in the product swamps that side.
func (f *inverse) checked(ctx context.Context) (linop.Factorization, error) {
	n, _ := f.Dims()
	b, x, back := random.New(0, "sum/singular").Gaussian(n, 1), dense.New(n, 1), dense.New(n, 1)
	if err := errors.Join(f.Mul(ctx, x.Dense(), b.Dense()), f.m.Mul(ctx, back.Dense(), x.Dense())); err != nil {
		return nil, err
	}
	if back.AddScaled(-1, b); !(back.Norm() <= 0.01*b.Norm()) {
		return nil, fmt.Errorf("%w to working precision; add a shift", linop.ErrSingular)
	}
	return f, nil
}

// calibrate sets the number of refinements from a trial with a known solution. It
// reports whether they bring the backward error down to rounding, and whether they
// recover that solution, as they could not if the matrix were singular.
func (f *inverse) calibrate(ctx context.Context) (stable, recovered bool) {
	const rounding, maxRefinements = 2e-15, 4
	n, _ := f.Dims()
	want, b, x := random.New(0, "sum/trial").Gaussian(n, 1), dense.New(n, 1), dense.New(n, 1)
	if f.m.Mul(ctx, b.Dense(), want.Dense()) != nil {
		return false, false
	}
	err := f.refine(ctx, x, b, false, maxRefinements+1, func(_, residual dense.Mat) bool {
		if stable = residual.Norm() <= rounding*b.Norm(); !stable {
			f.refinements++
		}
		return stable
	})
	x.AddScaled(-1, want)
	return stable && err == nil, x.Norm() <= 1e-9*want.Norm()
}

func (f *inverse) Dims() (rows, cols int) { return f.m.Dims() }

func (f *inverse) Traits() linop.Traits { return linop.TraitsOf(f.m) }

func (f *inverse) Definite() bool { return f.definite() }

func (f *inverse) LogDet() (logAbs, sign float64, err error) {
	logAbs, sign = f.logDet()
	return logAbs, sign, nil
}

func (f *inverse) Mul(ctx context.Context, dst, b *mat.Dense) error {
	return f.refined(ctx, dst, b, false)
}

func (f *inverse) MulT(ctx context.Context, dst, b *mat.Dense) error {
	return f.refined(ctx, dst, b, true)
}

func (f *inverse) refined(ctx context.Context, dst, b *mat.Dense, transpose bool) error {
	if err := linop.CheckShapes(dst, f, b, transpose); err != nil {
		return err
	}
	return f.refine(ctx, dense.Of(dst), dense.Of(b), transpose, f.refinements, nil)
}

func (f *inverse) refine(ctx context.Context, x, b dense.Mat, transpose bool, steps int, enough func(_, residual dense.Mat) bool) error {
	times := func(ctx context.Context, dst, x dense.Mat) error {
		return linop.Apply(ctx, dst.Dense(), f.m, x.Dense(), transpose)
	}
	solve := func(ctx context.Context, x, b dense.Mat) error { return f.solve(ctx, x, b, transpose) }
	return krylov.Refine(ctx, x, times, solve, b, steps, enough)
}

// curvesUpward reports whether the symmetric matrix M is positive definite.
// While conjugate gradients meet only positive curvature, they cannot shrink the
// part of a random vector that lies along a negative eigenvalue, so it is
// enough that they converge.
func (m *Model) curvesUpward(shift float64) bool {
	u, s, _ := m.low.Factors()
	scales := make([]float64, u.Rows)
	for e := range m.sparse.Sparse().Entries() {
		if e.Row == e.Col {
			scales[e.Row] = e.Value
		}
	}
	for i := range scales {
		diagonal := scales[i] + shift
		for j, v := range u.Row(i) {
			diagonal += s[j] * v * v
		}
		if !(diagonal > 0) {
			return false
		}
		scales[i] = 1 / math.Sqrt(diagonal)
	}
	shifted := linop.Shifted(m, shift)
	unit := linop.Func{Rows: u.Rows, Symmetric: true, Apply: func(ctx context.Context, dst, x *mat.Dense) error {
		scaled := dense.Of(x).Clone()
		scaled.ScaleRows(scales)
		err := shifted.Mul(ctx, dst, scaled.Dense())
		dense.Of(dst).ScaleRows(scales)
		return err
	}}
	b := random.New(0, "sum/definite").Gaussian(u.Rows, 2)
	_, err := linop.CG(context.Background(), dense.New(b.Rows, b.Cols).Dense(), unit, b.Dense(), linop.CGOptions{Tol: 1e-3 / math.Sqrt(float64(b.Rows))})
	return err == nil
}
