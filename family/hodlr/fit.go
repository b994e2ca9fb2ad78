package hodlr

import (
	"context"
	"errors"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/family/internal/hier/peel"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// Fit implements [contract.Fitter]. It projects a nested fit, and if that is poor
// tries least squares on the factors too.
func (l *learner) Fit(ctx context.Context, pairs contract.Pairs) (contract.Fitted, error) {
	pairs = l.Order.Pairs(pairs)
	f, e, norm, err := l.fitNested(ctx, pairs)
	if err != nil {
		return contract.Fitted{}, err
	}
	m, err := l.project(ctx, f, hier.Room(l.problem.Tol*norm, e), e.Value/4)
	if err != nil {
		return contract.Fitted{}, err
	}
	if l.rank == 0 || e.Value <= max(m.Distance, exactFit*norm) {
		return l.fitted(ctx, m)
	}
	rich, richError, err := l.refitPairs(ctx, pairs, norm)
	if errors.Is(err, family.ErrTooFewPairs) || err == nil && richError >= math.Hypot(e.Value, m.Distance) {
		return l.fitted(ctx, m)
	}
	if err == nil {
		m, err = l.truncate(ctx, rich, 0, 0)
	}
	if err != nil {
		return contract.Fitted{}, err
	}
	out, err := l.fitted(ctx, m)
	out.Method = refitted
	return out, err
}

// fitNested returns the nested fit of the pairs, its error and ‖A‖_F.
func (l *learner) fitNested(ctx context.Context, pairs contract.Pairs) (*hier.Form, contract.Estimate, float64, error) {
	p := l.problem
	given, err := hier.NewGiven(pairs, l.Geometry, p, min(hier.RankWidth(max(l.rank, 1)), p.Rows))
	if err != nil {
		return nil, contract.Estimate{}, 0, err
	}
	f, e, err := given.Fit(ctx)
	// Fits of a fixed rank keep out more noise. A nested basis serves a node's neighbours on
	// both sides, so a member that is nested at all tends to have up to twice the rank.
	for _, rank := range []int{l.rank, 2 * l.rank} {
		if err != nil || rank == 0 || 2*rank > p.Rows || given.Columns() < hier.DirectLeast(rank, 2*rank) || e.Value <= exactFit*given.Norm() {
			break
		}
		direct, err := given.Direct(ctx, rank, 2*rank)
		if err != nil {
			return nil, e, 0, err
		}
		if direct.Error.Value < e.Value {
			f, e = direct.Form, direct.Error
		}
	}
	return f, e, given.Norm(), err
}

// refitPairs returns a least-squares fit, and its error at the family's rank on
// the last few pairs. Those steer it, and join it only at the end.
func (l *learner) refitPairs(ctx context.Context, pairs contract.Pairs, norm float64) (*peel.Matrix, float64, error) {
	if l.problem.Symmetric && pairs.X.Empty() {
		pairs = contract.Pairs{X: pairs.Y, AX: pairs.ATY}
	}
	count := 2 * fewestHeld / l.sides()
	split := func(m dense.Mat) (first, last dense.Mat) {
		at := max(0, m.Cols-count)
		return m.ColRange(0, at), m.ColRange(at, m.Cols)
	}
	var held contract.Pairs
	pairs.X, held.X = split(pairs.X)
	pairs.AX, held.AX = split(pairs.AX)
	if !l.problem.Symmetric {
		pairs.Y, held.Y = split(pairs.Y)
		pairs.ATY, held.ATY = split(pairs.ATY)
	}
	f, _, _, err := l.fitNested(ctx, pairs)
	if err != nil {
		return nil, 0, err
	}
	round := peel.Round{Rank: l.rank + extraRank, Keep: l.rank, Floor: exactFit / 10 * norm}
	start, err := l.onTree(ctx, f, peel.Cut{Rank: round.Rank})
	if err != nil {
		return nil, 0, err
	}
	r := peel.NewRefinement(start, nil, random.New(l.problem.Seed, "hodlr/fit"))
	r.Add(pairs)
	v, err := r.Absorb(ctx, held, round)
	return r.Fit(), math.Sqrt(v.Error.Mean), err
}
