// Package covariance estimates structured covariance and precision matrices
// from samples. The mean is removed, the model is positive definite, and the
// n×n sample covariance is never formed.
//
// Samples are not products, so no ratio to the best member can be promised.
package covariance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/lowrank"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/family/sum"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/oracle"
)

// Options says what to estimate. The zero value asks for the covariance.
type Options struct {
	Precision bool // estimate the inverse of the covariance
	Seed      uint64
}

// ErrDegenerate is wrapped by the error for samples that are too few, or too
// dependent, to give a positive definite member of the family.
var ErrDegenerate = errors.New("the samples do not determine a positive definite model")

// Estimate returns the member of f that fits the covariance of the samples, one
// in each row, or its inverse. A family without a size gets the size with the
// best held-out likelihood.
func Estimate(ctx context.Context, samples *mat.Dense, f family.Family, opt Options) (*family.Result, error) {
	start := time.Now()
	all := dense.Of(samples)
	switch {
	case all.Rows < 3:
		return nil, fmt.Errorf("at least 3 samples were expected, one in each row, but the array is %d×%d", all.Rows, all.Cols)
	case !all.Finite():
		return nil, errors.New("the samples hold NaN or Inf")
	}
	data, err := standardize(all.T())
	if err != nil {
		return nil, err
	}
	var notes []string
	if f.Info().Unsized {
		var note string
		if f, note, err = chooseSize(ctx, all, f, opt); err != nil {
			return nil, err
		}
		notes = append(notes, note)
	}
	fitted, err := fit(ctx, data, f, opt)
	if err != nil {
		return nil, err
	}
	return &matprobe.Result{Model: fitted.Model, Report: family.Report{
		Family: f.String(), Method: fitted.Method, Rows: all.Cols, Cols: all.Cols, Seed: opt.Seed,
		Parameters: fitted.Model.Parameters(), Samples: all.Rows, Error: oracle.Unmeasured(), Stop: family.StopDone, Met: true,
		Seconds: family.Seconds{Learner: time.Since(start).Seconds()}, Shift: fitted.Shift, Notes: append(notes, fitted.Notes...),
	}}, nil
}

// fit chooses the estimator for a family that has a size.
func fit(ctx context.Context, data *standardized, f family.Family, opt Options) (family.Fitted, error) {
	switch f := f.(type) {
	case pattern.Family:
		return fitPattern(ctx, data, f, opt.Precision)
	case sum.Family:
		if _, ok := f.First.(pattern.Diagonal); ok {
			return fitFactors(ctx, data, f.Rank, opt)
		}
	case lowrank.Family:
		return family.Fitted{}, family.Usagef("a matrix of low rank is not positive definite; use diagonal+%s", f)
	}
	if opt.Precision {
		return family.Fitted{}, family.Usagef("a precision can be estimated for a known pattern or diagonal+lowrank, not for %s", f)
	}
	return fitByProducts(ctx, data, f, opt.Seed)
}
