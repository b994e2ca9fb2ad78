package matprobe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/oracle"
)

// ErrInaccurate is wrapped by the error of a solve whose solution may be more
// than a tenth off. The solution and its report are returned with it.
var ErrInaccurate = family.ErrInaccurate

// SolveOptions steers [Solve]. The zero value solves with the model itself.
type SolveOptions struct {
	Shift     float64 // solve with the matrix plus Shift·I
	Transpose bool
	NoCheck   bool // accept any solve error

	// Operator, if set, is the true A. Solve then iterates on it to the relative
	// residual RTol, and the model only preconditions.
	Operator Operator
	RTol     float64 // default 10⁻⁸, or ten times the noise that Operator declares
}

// SolveReport describes a solve. What cannot be told is nil.
type SolveReport struct {
	Shift    float64  `json:"shift"`
	LogDet   *float64 `json:"logdet"` // log|det| of the shifted model
	Sign     *float64 `json:"sign"`
	Definite *bool    `json:"definite"` // nil unless the model is symmetric
	family.Trust

	// For a solve with an operator, and its worst column.
	Residual   *float64       `json:"residual,omitempty"` // ‖b − (A + Shift·I)x‖/‖b‖
	Iterations int            `json:"iterations,omitempty"`
	Queries    *oracle.Counts `json:"queries,omitempty"`
}

// Solve sets dst = (B + Shift·I)⁻¹·b for the model B of res, and says how far that
// may be from the solution with A.
//
// An error that wraps [ErrInaccurate] or [ErrTargetNotMet] comes with a solution
// and its report.
func Solve(ctx context.Context, dst *mat.Dense, res *Result, b *mat.Dense, opt SolveOptions) (SolveReport, error) {
	report := SolveReport{Shift: opt.Shift}
	switch {
	case math.IsNaN(opt.Shift) || math.IsInf(opt.Shift, 0):
		return report, family.Usagef("shift must be finite, not %v", opt.Shift)
	case !(opt.RTol >= 0 && opt.RTol < 1):
		return report, family.Usagef("rtol must lie between 0 and 1, not %v", opt.RTol)
	case opt.RTol > 0 && opt.Operator == nil:
		return report, family.Usagef("rtol is for a solve with the operator itself; give one")
	}
	inverse, err := Factor(ctx, res.Model, opt.Shift)
	if err == nil {
		err = report.describe(ctx, res, inverse, opt)
	}
	if opt.Operator != nil {
		if errors.Is(err, linop.ErrSingular) || errors.Is(err, errors.ErrUnsupported) {
			inverse, err = nil, nil
		}
		if err == nil {
			err = report.iterate(ctx, dst, res.Model, inverse, b, opt)
		}
		return report, err
	}
	if err == nil {
		err = linop.Apply(ctx, dst, inverse, b, opt.Transpose)
	}
	if err != nil || opt.NoCheck {
		return report, err
	}
	return report, report.Err()
}

func (r *SolveReport) describe(ctx context.Context, res *Result, inverse linop.Factorization, opt SolveOptions) (err error) {
	if res.Model.Traits().Symmetric {
		r.Definite = new(inverse.Definite())
	}
	if logDet, sign, err := inverse.LogDet(); err == nil {
		r.LogDet, r.Sign = &logDet, &sign
	} else if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	r.Trust, err = res.Trust(ctx, inverse, opt.Shift, opt.Transpose)
	return err
}

// iterate solves with the operator by GMRES, which takes the fewest products. A
// definite system too large for a long basis gets conjugate gradients. inverse may be nil.
func (r *SolveReport) iterate(ctx context.Context, dst *mat.Dense, model Model, inverse linop.Factorization, b *mat.Dense, opt SolveOptions) error {
	n, _ := model.Dims()
	if rows, cols := opt.Operator.Dims(); rows != n || cols != n {
		return fmt.Errorf("the model is %d×%d, but the operator is %d×%d", n, n, rows, cols)
	}
	if err := linop.CheckShapes(dst, model, b, false); err != nil {
		return err
	}
	traits := linop.TraitsOf(opt.Operator)
	o := oracle.New(opt.Operator, oracle.Config{Checks: 1})
	product := func(ctx context.Context, dst, x dense.Mat) error {
		err := o.ApplyInto(ctx, dst, x, opt.Transpose)
		dst.Scale(1 / o.Scale())
		dst.AddScaled(opt.Shift, x)
		return err
	}
	const basisEntries, shortBasis = 1 << 27, 100
	options := krylov.Options{Tol: cmp.Or(opt.RTol, max(1e-8, min(10*traits.Noise, 0.1))), Restart: min(n, max(30, basisEntries/n))}
	method := krylov.GMRES
	if inverse != nil {
		options.Preconditioner = func(ctx context.Context, dst, x dense.Mat) error {
			return linop.Apply(ctx, dst.Dense(), inverse, x.Dense(), opt.Transpose)
		}
		if options.Restart < min(n, shortBasis) && inverse.Definite() {
			method = krylov.Symmetric
		}
	}
	x := dense.Of(dst)
	result, err := method(ctx, x, product, dense.Of(b), options)
	// A model that is nearly singular where A is not does more harm than good.
	if errors.Is(err, linop.ErrNotConverged) && inverse != nil && (r.SolveError == nil || *r.SolveError > 1) && result.Residual > 100*o.Floor() {
		options.Preconditioner = nil
		plain := dense.New(x.Rows, x.Cols)
		if again, failed := method(ctx, plain, product, dense.Of(b), options); !(result.Residual < again.Residual) {
			x.CopyFrom(plain)
			result, err = again, failed
		}
	}
	r.Residual, r.Iterations, r.Queries = &result.Residual, result.Iterations, new(o.Counts())
	if errors.Is(err, linop.ErrNotConverged) && result.Residual <= 1 {
		return fmt.Errorf("%w: the iteration %w", ErrTargetNotMet, err)
	}
	return err
}

// Factor factorises m + shift·I. Multiplying by the result solves with that
// matrix, for any number of right-hand sides. It makes no check, as suits a
// preconditioner: [Result.Trust] says how wrong its solutions may be.
func Factor(ctx context.Context, m Model, shift float64) (linop.Factorization, error) {
	if rows, cols := m.Dims(); rows != cols {
		return nil, fmt.Errorf("a %d×%d model is not square, so it cannot be solved with", rows, cols)
	}
	f, ok := m.(linop.Factorer)
	if !ok {
		return nil, fmt.Errorf("%w: this family has no direct solver; give solve the operator itself, or learn an hss model", errors.ErrUnsupported)
	}
	return f.Factor(ctx, shift)
}
