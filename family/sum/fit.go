package sum

import (
	"context"
	"fmt"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/family/lowrank"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/usage"
	"github.com/matprobe/matprobe/linop"
)

// fitter is the learner of a known pattern plus low rank.
type fitter struct{ *learner }

// Fit implements [contract.Fitter]. It separates the sparse term on each side that
// has enough pairs, and fits the low-rank term to what that leaves.
func (f fitter) Fit(ctx context.Context, pairs contract.Pairs) (contract.Fitted, error) {
	pairs = f.folded(pairs)
	if pairs.X.Cols >= f.Cols && dense.Rank(dense.SingularValues(pairs.X), 1e-3) == f.Cols {
		// The probes excite every direction well, so they give the whole matrix.
		return f.project(ctx, dense.LeastSquares(pairs.X.T(), pairs.AX.T()).T())
	}
	s, err := f.separation(ctx, pairs)
	if err != nil {
		return contract.Fitted{}, err
	}
	return s.Fit(ctx, f.family.Rank)
}

// Separation is the sparse term of a sum, found from given pairs. That hardly
// depends on the rank, so one separation serves to fit several.
type Separation struct {
	Rest contract.Pairs // of A less the sparse term

	learner learner
	sparse  *linop.Sparse
}

// Separate finds the sparse term, whose pattern must be known, from the sides
// that have enough pairs for f.Rank.
func (f Family) Separate(ctx context.Context, p contract.Problem, pairs contract.Pairs) (*Separation, error) {
	l, err := f.Prepare(ctx, p)
	if err != nil {
		return nil, err
	}
	known, ok := l.(fitter)
	if !ok {
		return nil, usage.Errorf("%v must choose its own products, so it cannot be fitted to given pairs", f)
	}
	return known.separation(ctx, known.folded(pairs))
}

// Fit returns the sum of the sparse term and one of the given rank.
func (s *Separation) Fit(ctx context.Context, rank int) (contract.Fitted, error) {
	l := s.learner
	l.family.Rank = rank
	rest, err := lowrank.Family{Rank: min(rank, l.Rows, l.Cols)}.Prepare(ctx, l.Problem)
	if err != nil {
		return contract.Fitted{}, err
	}
	low, err := rest.(contract.Fitter).Fit(ctx, s.Rest)
	if err != nil {
		return contract.Fitted{}, err
	}
	fitted := l.fitted(sparseTerm{Sparse: s.sparse}, low.Model.(*lowrank.Model))
	fitted.Notes = low.Notes
	return fitted, nil
}

// folded returns the pairs all on the right, if A is symmetric.
func (f fitter) folded(p contract.Pairs) contract.Pairs {
	if f.Symmetric {
		return p.Folded()
	}
	return p
}

func (f fitter) separation(ctx context.Context, pairs contract.Pairs) (*Separation, error) {
	right, left := &sketch.Store{X: pairs.X, AX: pairs.AX}, &sketch.Store{X: pairs.Y, AX: pairs.ATY, Transpose: true}
	s, err := f.separateSides(ctx, right, left)
	if err != nil {
		return nil, err
	}
	pairs.AX, pairs.ATY = answersLess(right, s), answersLess(left, s)
	return &Separation{Rest: pairs, learner: *f.learner, sparse: s}, nil
}

// separateSides returns the mean of the sparse terms that the two sides point
// to, weighted by the pairs that each has to spare.
func (f fitter) separateSides(ctx context.Context, right, left *sketch.Store) (*linop.Sparse, error) {
	part := f.part.(*known)
	mean, total := part.support.Zeros(part.field), 0.0
	for _, pairs := range []*sketch.Store{right, left} {
		if pairs.Len() == 0 {
			continue
		}
		view, from := part, []int32(nil)
		if pairs.Transpose {
			view = &known{places: part.places, field: part.field}
			view.support, from = part.support.T()
			view.widest = view.support.Widest()
		}
		spare := float64(pairs.Len() - f.rank - view.widest)
		if spare < 1 {
			continue
		}
		e, err := view.separate(ctx, view.zero(), regression{x: pairs.X, y: pairs.AX}, f.rank)
		if err != nil {
			return nil, err
		}
		for p, plane := range planesOf(e.Sparse) {
			into, weight := mean[p*part.places:], spare
			if pairs.Transpose && p == 1 {
				weight = -spare // the adjoint's entries are conjugated
			}
			for at, v := range plane {
				if from != nil {
					at = int(from[at])
				}
				into[at] += weight * v
			}
		}
		total += spare
	}
	if total == 0 {
		return nil, fmt.Errorf("%w: %v needs at least %d on one side, and has %d",
			family.ErrTooFewPairs, f.family, f.rank+part.widest+1, max(right.Len(), left.Len()))
	}
	return part.member(mapped(mean, func(v float64) float64 { return v / total })), nil
}
