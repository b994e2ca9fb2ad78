package covariance

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// estimator is a family's method, prepared for some standardized samples with the
// covariance R. For a shrinkage α it estimates (1 − α)·R + α·level·I, or the inverse.
type estimator struct {
	method string
	sound  bool // it is definite, and the samples are too many for shrinkage to matter

	// fit returns the model. The error may wrap [ErrDegenerate].
	fit func(ctx context.Context, shrinkage float64) (family.Model, error)

	// unshrunk is set where fit is slow. Shrinkages are then compared on its model
	// M, as (1 − α)·M + α·level·I.
	unshrunk func(ctx context.Context) (family.Model, error)
}

// shrinkages are the values that are tried.
var shrinkages = []float64{0, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 3e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.035, 0.05, 0.07, 0.1, 0.14, 0.2, 0.28, 0.38, 0.5, 0.62, 0.75, 0.88, 0.97}

// likelihoods holds the Gaussian log-likelihood of each of some samples. It is nil
// for a model that is not positive definite.
type likelihoods []float64

func (l likelihoods) mean() float64 {
	if l == nil {
		return math.Inf(-1)
	}
	return stat.Mean(l, nil)
}

// validation is how well one family predicts held-out samples.
type validation struct {
	shrinkage int // an index into shrinkages
	heldOut   likelihoods
}

// validate returns the shrinkage of greatest held-out likelihood, which it seeks
// from the given one. It prefers none if the loss is small and may be chance.
func (s *study) validate(ctx context.Context, f family.Family, start int) (validation, error) {
	estimators, sound := make([]*estimator, len(s.folds)), true
	for k, fold := range s.folds {
		var err error
		if estimators[k], err = newEstimator(ctx, fold.train, f, s.Options); err != nil {
			return validation{}, err
		}
		sound = sound && estimators[k].sound
	}
	tried := map[int]likelihoods{}
	try := func(at int) (likelihoods, error) {
		if all, ok := tried[at]; ok {
			return all, nil
		}
		var all likelihoods
		for k, fold := range s.folds {
			some, err := s.predict(ctx, estimators[k], shrinkages[at], fold)
			if some == nil {
				tried[at] = nil
				return nil, err
			}
			all = append(all, some...)
		}
		tried[at] = all
		return all, nil
	}
	plain, err := try(0)
	if err != nil || sound && plain != nil {
		return validation{0, plain}, err
	}
	at, err := climb(start, try)
	if err != nil {
		return validation{}, err
	}
	if best := tried[at]; plain != nil && best != nil {
		gains := floats.SubTo(make([]float64, len(best)), best, plain)
		if stat.Mean(gains, nil) < max(min(2*s.groups.standardError(gains), smallLoss), negligibleLoss) {
			at = 0
		}
	}
	return validation{at, tried[at]}, nil
}

// climb returns the index of the positive shrinkage that has the greatest
// likelihood. It takes that to have one peak, and walks to it from start.
func climb(start int, try func(at int) (likelihoods, error)) (best int, err error) {
	l, err := try(start)
	best, top := start, l.mean()
	for _, step := range []int{1, -1} {
		for at := best + step; err == nil && 0 < at && at < len(shrinkages); at += step {
			if l, err = try(at); !(l.mean() > top || step > 0 && math.IsInf(top, -1)) {
				break
			}
			best, top = at, l.mean()
		}
	}
	return best, err
}

// predict returns the likelihoods of a fold's held-out samples, in their own units.
func (s *study) predict(ctx context.Context, e *estimator, shrinkage float64, fold fold) (likelihoods, error) {
	var m family.Model
	var err error
	shift := 0.0
	if e.unshrunk == nil {
		m, err = e.fit(ctx, shrinkage)
	} else if m, err = e.unshrunk(ctx); err == nil {
		m, shift = m.Scaled(1-shrinkage), shrinkage*fold.train.level
	}
	if err != nil {
		return nil, ignoreDegenerate(err)
	}
	l, err := s.likelihoods(ctx, m, shift, fold.heldOut)
	floats.AddConst(-fold.train.logUnits(), l)
	return l, err
}

// likelihoods returns those of the columns of x under m + shift·I.
func (s *study) likelihoods(ctx context.Context, m family.Model, shift float64, x dense.Mat) (likelihoods, error) {
	inverse, err := m.(linop.Factorer).Factor(ctx, shift)
	if errors.Is(err, linop.ErrSingular) || err == nil && !inverse.Definite() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	logDet, _, err := inverse.LogDet()
	if err != nil {
		return nil, err
	}
	var precision linop.Operator = inverse
	if s.Precision {
		precision, logDet = m, -logDet
	}
	weighted := dense.New(x.Rows, x.Cols)
	if err := precision.Mul(ctx, weighted.Dense(), x.Dense()); err != nil {
		return nil, ignoreDegenerate(err)
	}
	l := slices.Repeat([]float64{-(logDet + float64(x.Rows)*math.Log(2*math.Pi)) / 2}, x.Cols)
	dense.AddColDots(l, -0.5, x, weighted)
	return l, nil
}

func ignoreDegenerate(err error) error {
	if errors.Is(err, ErrDegenerate) || errors.Is(err, linop.ErrSingular) {
		return nil
	}
	return err
}

// finish fits all the samples with the given shrinkage, or with more if that suits
// them better. Cutting a covariance down to a family leaves it nearly singular at a
// shrinkage that differs from fit to fit, and the fitted samples show that too.
func (s *study) finish(ctx context.Context, e *estimator, least int) (m family.Model, shrinkage float64, err error) {
	some := s.all.z.ColRange(0, min(s.all.z.Cols, max(fewestJudged, plentyNumbers/s.all.z.Rows))).Clone()
	some.Scale(s.all.length())
	top := math.Inf(-1)
	for _, next := range shrinkages[least:] {
		if m != nil && next < leastStep {
			continue
		}
		trial, err := e.fit(ctx, next)
		var l likelihoods
		if err == nil {
			l, err = s.likelihoods(ctx, trial, 0, some)
		}
		if err := ignoreDegenerate(err); err != nil {
			return nil, 0, err
		}
		if l.mean() > top+smallLoss {
			m, shrinkage, top = trial, next, l.mean()
		} else if m != nil {
			break
		}
	}
	if m == nil {
		return nil, 0, fmt.Errorf("%w, however much they are shrunk", ErrDegenerate)
	}
	return m, shrinkage, nil
}
