package lowrank

import (
	"cmp"
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/oracle"
)

// blockKrylov is block Krylov iteration run twice, after Bakshi, Clarkson and
// Woodruff (arXiv:2202.05120): deep with a block of k, for a heavy tail, and
// shallow with a block of k/ε^(1/3), for a light one. One of the two is within
// 1+ε after O(k·log(n/ε)/ε^(1/3)) products.
//
// The paper runs both to fixed depths and chooses by estimating a gap. Here
// they take turns, so as to spend alike, the one that has captured more is
// returned, and the stop is the default method's.
type blockKrylov struct {
	runs      [2]*lanczos
	spent     [2]int
	standings [2]contract.Standing
}

func (l *learner) krylovWidths() (narrow, wide int) {
	k := float64(cmp.Or(l.rank, assumedRank))
	return l.capped(k), l.capped(k / math.Cbrt(min(1, cmp.Or(l.Eps, 0.1))))
}

func (l *learner) newKrylov(o *oracle.Oracle) *blockKrylov {
	narrow, wide := l.krylovWidths()
	return &blockKrylov{runs: [2]*lanczos{l.newLanczos(o, narrow, "lowrank/deep"), l.newLanczos(o, wide, "lowrank/shallow")}}
}

// Step implements [contract.Run].
func (r *blockKrylov) Step(ctx context.Context) (contract.Standing, error) {
	turn := 0
	if shallow := r.runs[1]; r.spent[1] < r.spent[0] && shallow.oracle.Remaining() >= shallow.PaidSides()*shallow.width {
		turn = 1
	}
	run := r.runs[turn]
	before := run.oracle.Spent()
	s, err := run.Step(ctx)
	if err != nil {
		return s, err
	}
	r.standings[turn], r.spent[turn] = s, r.spent[turn]+run.oracle.Spent()-before
	s = r.standings[r.better()]
	// The better model is at least as near the best as the other is.
	if other := r.standings[1-r.better()].Ratio; other.Known && s.Ratio.Known && run.rank > 0 {
		s.Ratio = contract.About(min(s.Ratio.Value, other.Value), min(s.Ratio.Bound, other.Bound))
	}
	return s, nil
}

// better returns the run whose model has captured more of A.
func (r *blockKrylov) better() int {
	deep, shallow := r.runs[0].assessment, r.runs[1].assessment
	if shallow.pairs.Model == nil {
		return 0
	}
	k := max(deep.k, shallow.k)
	if energyBeyond(shallow.leading(k), deep.leading(k)) > 0 {
		return 1
	}
	return 0
}

// Fitted implements [contract.Run].
func (r *blockKrylov) Fitted(ctx context.Context) (contract.Fitted, error) {
	return r.runs[r.better()].Fitted(ctx)
}
