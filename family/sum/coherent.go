package sum

import (
	"context"

	"gonum.org/v1/gonum/floats"
)

// conversion is the state of a run whose L is coherent: a few rows or columns have high
// leverage, so that S and L can stand in for each other there and the fit has local optima.
// Such a run learns "the estimate": an S + L with more terms than a member has, so that any
// of its optima is near A. It converts that to the nearest member, which is its model.
type conversion struct {
	member
	confirmedAt int // the products spent when a search last left the ratio within its target; 0 if it is not
}

// coherent reports whether the places in one row of S may hold much of an L whose
// rows and columns have the given leverages.
func (l *learner) coherent(left, right []float64) bool {
	perRow := max(1, float64(l.part.size())/float64(l.Rows))
	return perRow*max(floats.Max(left), floats.Max(right)) > coherence
}

// beginConversion frees the estimate from the bounds of the family.
func (r *run) beginConversion(ctx context.Context) error {
	r.lean, r.space.psd, r.sparseFamily = false, false, r.part.doubled()
	if r.PSD || r.part.findsSupport() {
		r.decompose()
		if err := r.alternate(ctx); err != nil {
			return err
		}
	}
	a, sparse := r.estimate(), factored{r.sparse.Sparse, r.Field.New(r.Rows, 0), r.Field.New(r.Cols, 0)}
	m, err := r.descendFrom(ctx, a, r.part.nearest(sparse).Sparse, rough)
	r.conversion = &conversion{member: m}
	return err
}

// convert brings the model up to date with the estimate, and widens that as far as
// it must. A search for other optima is dear, so it waits until the run is
// within its target, and after that until the products have grown by a quarter.
func (r *run) convert(ctx context.Context) (err error) {
	for near := r.conversion; ; {
		a := r.estimate()
		if near.member = r.withLowRank(a, near.sparse, near.basis); r.gapToModelMatters() {
			if near.member, err = r.descend(ctx, a, near.member, thorough); err != nil {
				return err
			}
		}
		if r.gapToModelMatters() && r.wantedTerms() == r.termCount && r.withinTarget() && 4*r.oracle.Spent() > 5*near.confirmedAt {
			if near.member, err = r.nearest(ctx, a, near.member); err != nil {
				return err
			}
			near.confirmedAt = r.oracle.Spent()
		}
		enough := r.wantedTerms() == r.termCount
		if !enough || !r.withinTarget() {
			near.confirmedAt = 0
		}
		if enough {
			return nil
		}
		for width := r.wantedTerms(); width > r.termCount; width = r.wantedTerms() {
			r.termCount = width
			r.decompose()
		}
		if err := r.alternate(ctx); err != nil {
			return err
		}
	}
}

// wantedTerms returns how many terms the estimate should have. Another optimum may
// make use of any that is left out, so each must be small beside the allowed excess.
func (r *run) wantedTerms() int {
	allowed := max(r.TargetExcess()*(r.assessed.error.Mean+r.squaredGapToModel()), square(r.oracle.Floor()*r.norm()/2))
	width := r.termCount
	for width < min(len(r.terms.values), r.space.left.Len()+spareTerms) && square(r.terms.values[width]) > allowed/termsAtRisk {
		width++
	}
	return width
}

// squaredGapToModel returns the squared distance of the model from the estimate.
func (r *run) squaredGapToModel() float64 {
	if r.conversion == nil {
		return 0
	}
	return r.conversion.energy
}

// gapToModelMatters reports whether a member nearer to the estimate could gain much.
func (r *run) gapToModelMatters() bool {
	return r.squaredGapToModel() > settledShare*r.TargetExcess()*r.assessed.error.Mean
}

// estimate returns S + L, with all the terms that the run follows.
func (r *run) estimate() matrix {
	u, v := r.terms.first(r.termCount).factors()
	a := factored{r.sparse.Sparse, u, v}
	if r.Rows*r.Cols <= 16*(r.Rows+r.Cols)*r.termCount { // the entries are then quicker to work with
		return stored{a.whole()}
	}
	return a
}

// conversionMemory returns about the bytes that a conversion takes.
func (r *run) conversionMemory() int64 {
	return 8 * 12 * int64(r.Field.Planes()*(r.Rows+r.Cols)) * int64(r.rank+spareTerms) / int64(3-r.Sides())
}
