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
	"github.com/matprobe/matprobe/internal/memlimit"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/usage"
	public "github.com/matprobe/matprobe/oracle"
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
// in each row, or its inverse. The correlations are shrunk if held-out samples are
// then likelier, and a family without a size gets the size that makes them likeliest.
func Estimate(ctx context.Context, samples *mat.Dense, f family.Family, opt Options) (*family.Result, error) {
	start := time.Now()
	all := dense.Of(samples)
	switch {
	case all.Rows < 3:
		return nil, fmt.Errorf("at least 3 samples were expected, one in each row, but the array is %d×%d", all.Rows, all.Cols)
	case !all.Finite():
		return nil, errors.New("the samples hold NaN or Inf")
	}
	// A standardised copy of the samples, and a label and a table entry for each.
	if err := memlimit.Check(8 * float64(all.Rows) * float64(2*all.Cols+6)); err != nil {
		return nil, fmt.Errorf("estimating from %d samples of %d variables %w", all.Rows, all.Cols, err)
	}
	s := &study{Options: opt}
	all, s.groups = groupRepeats(all)
	s.all = standardize(all.T(), s.groups.len())
	if err := s.all.check(); err != nil {
		return nil, err
	}
	fitted, err := s.estimate(ctx, all, f)
	if err != nil {
		return nil, err
	}
	if s.all.draws < all.Rows {
		fitted.Notes = append(fitted.Notes, fmt.Sprintf("the samples are copies of %d different ones, which were held out with their copies", s.all.draws))
	}
	return &matprobe.Result{Model: fitted.Model, Report: family.Report{
		Family: fitted.Family, Method: fitted.Method, Rows: all.Cols, Cols: all.Cols, Seed: opt.Seed,
		Parameters: fitted.Model.Parameters(), Samples: all.Rows, Error: public.Interval(oracle.Unmeasured()), Stop: family.StopDone, Met: true,
		Seconds: family.Seconds{Learner: time.Since(start).Seconds()}, Notes: fitted.Notes,
	}}, nil
}

// estimate is a model, with what the report says of it.
type estimate struct {
	Model          family.Model
	Family, Method string
	Notes          []string
}

// study is the state of one call of Estimate.
type study struct {
	Options
	all    *standardized
	groups groups
	folds  []fold // nil until they are needed
}

func (s *study) estimate(ctx context.Context, samples dense.Mat, f family.Family) (fitted estimate, err error) {
	deviation, keepUnits := s.all.deviation, !f.Info().Rescales
	if keepUnits {
		s.all.keepUnits()
	}
	var v validation
	if f.Info().Unsized {
		s.split(samples, deviation, keepUnits)
		var note string
		if f, v, note, err = s.chooseSize(ctx, f); err != nil {
			return fitted, err
		}
		fitted.Notes = append(fitted.Notes, note)
	}
	if err := enoughSamples(s.all, f, s.Precision); err != nil {
		return fitted, err
	}
	e, err := newEstimator(ctx, s.all, f, s.Options)
	if err != nil {
		return fitted, err
	}
	var m family.Model
	if e.sound {
		if m, err = e.fit(ctx, 0); ignoreDegenerate(err) != nil {
			return fitted, err
		}
	}
	if m == nil && s.folds == nil {
		s.split(samples, deviation, keepUnits)
		if v, err = s.validate(ctx, f, firstShrinkage); err != nil {
			return fitted, err
		}
	}
	if v.heldOut != nil {
		fitted.Notes = append(fitted.Notes, fmt.Sprintf("a held-out sample has a log-likelihood of about %.6g ± %.2g", v.heldOut.mean(), 2*s.groups.standardError(v.heldOut)))
	}
	if m == nil {
		var shrinkage float64
		if m, shrinkage, err = s.finish(ctx, e, v.shrinkage); err != nil {
			return fitted, err
		}
		if shrinkage > 0 {
			fitted.Notes = append(fitted.Notes, fmt.Sprintf("the correlations were shrunk by %.2g%%, to keep the model well away from singular", 100*shrinkage))
		}
	}
	if fitted.Family, fitted.Method, fitted.Model = f.String(), e.method, m; !keepUnits {
		fitted.Model, err = inUnits(ctx, m, s.all.units(s.Precision))
	}
	return fitted, err
}

// split makes the folds. Each holds out a run of whole groups, so that neither copies
// nor a time series leak.
func (s *study) split(samples dense.Mat, deviation []float64, keepUnits bool) {
	draws := s.groups.len()
	parts := min(folds, draws)
	for k := 0; k < parts && k*draws/parts*samples.Cols < plentyNumbers; k++ {
		lo, hi := k*draws/parts, (k+1)*draws/parts
		s.folds = append(s.folds, newFold(samples, s.groups[lo], s.groups[hi], draws-(hi-lo), deviation, keepUnits))
	}
}

// enoughSamples returns an error unless the samples determine a regression or a
// factor model of the family's size.
func enoughSamples(data *standardized, f family.Family, precision bool) error {
	switch f := f.(type) {
	case pattern.Family:
		if precision {
			return enoughForRegressions(data, f)
		}
	case sum.Family:
		if rank := min(f.Rank, data.z.Rows-1); isFactorModel(f) && rank >= data.freedom() {
			return fmt.Errorf("%w: rank %d takes at least %d samples (rows) that differ, not %d", ErrDegenerate, rank, rank+2, data.draws)
		}
	}
	return nil
}

func isFactorModel(f sum.Family) bool {
	_, diagonal := f.First.(pattern.Diagonal)
	return diagonal
}

// newEstimator chooses the method for a family that has a size.
func newEstimator(ctx context.Context, data *standardized, f family.Family, opt Options) (*estimator, error) {
	switch f := f.(type) {
	case pattern.Family:
		return patternEstimator(data, f, opt.Precision)
	case sum.Family:
		if isFactorModel(f) {
			return factorEstimator(ctx, data, f.Rank, opt)
		}
	case lowrank.Family:
		return nil, usage.Errorf("a matrix of low rank is not positive definite; use diagonal+%s", f)
	}
	if opt.Precision {
		return nil, usage.Errorf("a precision can be estimated for a known pattern or diagonal+lowrank, not for %s", f)
	}
	return productEstimator(data, f, opt.Seed), nil
}
