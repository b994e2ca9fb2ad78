package sum

import "math"

// affordableSample returns firstSample, or less if a budget would then leave too
// little for the low-rank term.
func (r *run) affordableSample() int {
	budget, least := r.oracle.Remaining(), r.part.probes(0.5)
	if r.Budget == 0 || r.Budget > budget {
		return r.firstSample()
	}
	passes := r.passes()
	return min(r.firstSample(), max(budget-passes*r.rank, min(r.rank+least, (budget+least)/2)), budget-min(r.rank, budget/3))
}

// shrink multiplies S by the James–Stein factor 1 − variance/‖S‖², and reports
// whether that mattered. From few probes S may be mostly noise, and worse than zero.
func (r *run) shrink() bool {
	variance := r.assessed.sparseExcess
	switch {
	case !r.hasLowRank() && r.sample.Len() >= r.firstSample():
		return false // it was stopped before it could judge S, which had its probes
	case !r.hasLowRank():
		variance = math.Inf(1)
	case !r.withinTarget():
		variance = r.assessed.sparseBound
	}
	noise := variance / square(sparseNorm(r.sparse.Sparse))
	if !(noise > slightShrink) {
		return false
	}
	r.replaceSparse(sparseTerm{Sparse: r.multiple(max(1-noise, 0), r.sparse.Sparse)})
	return true
}
