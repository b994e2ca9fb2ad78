package matprobe

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/usage"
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
	RTol     float64 // by default as small as the operator's noise and rounding allow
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
		return report, usage.Errorf("shift must be finite, not %v", opt.Shift)
	case !(opt.RTol >= 0 && opt.RTol < 1):
		return report, usage.Errorf("rtol must lie between 0 and 1, not %v", opt.RTol)
	case opt.RTol > 0 && opt.Operator == nil:
		return report, usage.Errorf("rtol is for a solve with the operator itself; give one")
	}
	inverse, err := Factor(ctx, res.Model, opt.Shift)
	if err == nil {
		err = report.describe(ctx, res, inverse, opt)
	}
	if opt.Operator != nil {
		if errors.Is(err, linop.ErrSingular) || errors.Is(err, errors.ErrUnsupported) {
			inverse, err = nil, nil
		}
		if !opt.NoCheck && (report.SolveError == nil || report.Err() != nil) {
			report.LogDet, report.Sign, report.Definite = nil, nil, nil // they would pass for the operator's
		}
		if err == nil {
			err = report.iterate(ctx, dst, res, inverse, b, opt)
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
	r.Trust, err = res.Trust(ctx, inverse, complex(opt.Shift, 0), opt.Transpose)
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
