package hss

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/dense"
)

// Fit implements [contract.Fitter].
func (l *learner) Fit(ctx context.Context, pairs contract.Pairs) (contract.Fitted, error) {
	if a, ok := determined(pairs, l.problem.Rows); ok {
		return l.Project(ctx, a, l.problem.Tol)
	}
	least := min(hier.RankWidth(max(l.rank, 1)), l.problem.Rows)
	given, err := hier.NewGiven(l.Order.Pairs(pairs), l.Geometry, l.problem, least)
	if err != nil {
		return contract.Fitted{}, err
	}
	rich, e, err := given.Fit(ctx)
	if err != nil {
		return contract.Fitted{}, err
	}
	if l.rank == 0 {
		m, err := l.shrink(ctx, rich, hier.Room(l.problem.Tol*given.Norm(), e))
		if err != nil {
			return contract.Fitted{}, err
		}
		return l.finish(ctx, m)
	}
	m, err := l.truncate(ctx, rich)
	if err != nil {
		return contract.Fitted{}, err
	}
	if given.Columns() >= hier.DirectLeast(l.rank, l.leaf) {
		direct, err := given.Direct(ctx, l.rank, l.leaf)
		if err != nil {
			return contract.Fitted{}, err
		}
		if direct.Error.Value < math.Hypot(e.Value, m.Distance) {
			m = member{form: direct.Form}
		}
	}
	return l.finish(ctx, m)
}

// determined returns the n×n matrix, if the inputs of one side excite every
// direction well.
func determined(pairs contract.Pairs, n int) (a dense.Mat, ok bool) {
	spans := func(x dense.Mat) bool { return x.Cols >= n && dense.Rank(dense.SingularValues(x), wellExcited) == n }
	switch {
	case spans(pairs.X):
		return dense.LeastSquares(pairs.X.T(), pairs.AX.T()).T(), true
	case spans(pairs.Y):
		return dense.LeastSquares(pairs.Y.T(), pairs.ATY.T()), true
	}
	return a, false
}
