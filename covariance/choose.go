package covariance

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

const (
	folds = 5

	// Past this many numbers in the samples, one fold is evidence enough.
	plenty = 1 << 21

	// patience is how many sizes are tried past the best.
	patience = 3
)

// fold is samples to fit, and others, centred like them, to judge the fit by.
type fold struct {
	train   *standardized
	heldOut dense.Mat // one sample in each column
}

func split(samples dense.Mat) ([]fold, error) {
	count := samples.Rows
	if count < folds {
		return nil, fmt.Errorf("choosing a size takes at least %d samples (rows), not %d; give the size", folds, count)
	}
	var all []fold
	for k := 0; k < folds && (k == 0 || samples.Cols*count < plenty); k++ {
		// Runs of samples are held out, so that a time series does not leak.
		lo, hi := k*count/folds, (k+1)*count/folds
		rest := dense.New(samples.Cols, count-(hi-lo))
		rest.ColRange(0, lo).TransposeFrom(samples.RowRange(0, lo))
		rest.ColRange(lo, rest.Cols).TransposeFrom(samples.RowRange(hi, count))
		train, err := standardize(rest)
		if err != nil {
			continue // a rare variable is constant without these samples
		}
		heldOut := samples.RowRange(lo, hi).T()
		for i, mean := range train.mean {
			for j := range heldOut.Row(i) {
				heldOut.Row(i)[j] -= mean
			}
		}
		all = append(all, fold{train, heldOut})
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%w: some variables vary in too few samples to hold any out; give the size", ErrDegenerate)
	}
	return all, nil
}

// chooseSize returns f with the size of greatest held-out likelihood, and a
// note of what was compared.
func chooseSize(ctx context.Context, samples dense.Mat, f family.Family, opt Options) (best family.Family, note string, err error) {
	all, err := split(samples)
	if err != nil {
		return nil, "", err
	}
	size := 1
	if _, banded := f.(pattern.Banded); banded {
		size = 0
	}
	var scores []string
	bestScore := math.Inf(-1)
	for past := 0; past < patience && (size < samples.Cols || best == nil); size += 1 + size/5 {
		sized, err := matprobe.Parse(withSize(f.String(), size))
		if err != nil {
			return nil, "", err
		}
		score, err := heldOutLikelihood(ctx, all, sized, opt)
		if errors.Is(err, ErrDegenerate) && best != nil {
			break
		}
		if err != nil {
			return nil, "", err
		}
		scores = append(scores, fmt.Sprintf("%d: %.6g", size, score))
		if past++; score > bestScore || best == nil {
			best, bestScore, past = sized, score, 0
		}
	}
	return best, "the size was chosen by the held-out log-likelihood of a sample; " + strings.Join(scores, ", "), nil
}

func withSize(spelling string, size int) string {
	if name, settings, ok := strings.Cut(spelling, ","); ok {
		return fmt.Sprintf("%s:%d,%s", name, size, settings)
	}
	return fmt.Sprintf("%s:%d", spelling, size)
}

// heldOutLikelihood returns the mean Gaussian log-likelihood of a held-out sample.
func heldOutLikelihood(ctx context.Context, all []fold, f family.Family, opt Options) (float64, error) {
	var total float64
	for _, fold := range all {
		fitted, err := fit(ctx, fold.train, f, opt)
		if err != nil {
			return 0, err
		}
		inverse, err := matprobe.Factor(ctx, fitted.Model, 0)
		if errors.Is(err, linop.ErrSingular) {
			return 0, fmt.Errorf("%w of %s", ErrDegenerate, f)
		}
		if err != nil {
			return 0, err
		}
		logDet, _, err := inverse.LogDet()
		if err != nil {
			return 0, err
		}
		var precision linop.Operator = inverse
		if opt.Precision {
			precision, logDet = fitted.Model, -logDet
		}
		x := fold.heldOut
		weighted := dense.New(x.Rows, x.Cols)
		if err := precision.Mul(ctx, weighted.Dense(), x.Dense()); err != nil {
			return 0, err
		}
		total -= (logDet + dense.Inner(x, weighted)/float64(x.Cols) + float64(x.Rows)*math.Log(2*math.Pi)) / 2
	}
	return total / float64(len(all)), nil
}
