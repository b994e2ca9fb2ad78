package sum

import (
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
)

// assessment is what the run's own pairs say of its estimate, in squared norms.
//
// The stopping rule. Let e be the mean of ‖(A − S − L)x‖² over the random probes, corrected
// for the degrees of freedom that the fit took. Let v be the variance of S, from its
// regression, and g the sum of the gains that the expansions of the search space promise.
// The model's squared error is about e + v, and the least about e − g. The run stops when
//
//	(e₋ + v) / (e₋ − g − m) ≤ (1+ε)²,  m = √((v₊ − v)² + (0.3g)²),
//
// where e₋ is a low estimate of e and v₊ a high one of v. The two errors are independent, so
// their margins add as squares. If L is coherent, e includes the squared distance from the
// estimate S + L to the model: see [conversion].
//
// A tolerance T is met when held-out probes bound the error by T·‖A‖. Before there are any, it
// is met if 3·√e₊·(the bound on the ratio) ≤ T·‖A‖, for a high estimate e₊ of e.
// All this is heuristic.
type assessment struct {
	error    sketch.Energy // e
	lowError float64       // e₋

	sparseExcess  float64 // v
	sparseBound   float64 // v₊
	lowRankExcess float64 // g

	expansion expansion // the expansion that promises most
}

// assess judges the model from what it leaves of the sample.
func (r *run) assess(rest remainder) {
	low, gram := rest.low, dense.Gram(rest.y)
	// Of the p degrees of freedom in a row, S takes its width. L was chosen by the sample,
	// and takes as many more as its terms resemble the probes.
	p, count := float64(r.sample.Len()), float64(len(low.values))
	width := float64(r.sparse.NNZ()) / float64(r.Rows)
	taken := max(0, rest.overlap.SumSquares()-count*p) / float64(r.Cols)
	if r.space.right.Len() == 0 {
		taken = count
	}
	free := max(p-width-taken, 0.1)
	inflation := square(max(p-width, 0.1) / free)

	v := assessment{error: sketch.EnergyOfGram(gram, r.Rows), sparseExcess: inflation * r.sparse.excess, sparseBound: inflation * r.sparse.bound}
	v.error.Mean *= p / free
	// The terms that stayed in the sample are in the model all the same.
	v.error.Mean = max(v.error.Mean/2, v.error.Mean-square(dense.Norm2(r.terms.first(r.termCount).values[len(low.values):])))
	v.error.Freedom = max(1, v.error.Freedom*free/p)
	v.lowError = v.error.Low(leastErrorRisk)

	expansions := []expansion{r.ritzResiduals(r.terms.u, r.terms.v, v.error.Mean), r.missedDirections(rest.y, gram, free)}
	if !r.Symmetric {
		expansions = append(expansions, r.ritzResiduals(r.terms.v, r.terms.u, v.error.Mean))
	}
	for _, l := range expansions {
		v.lowRankExcess += l.total()
		if l.side.Len() < l.side.X.Rows && l.total() > v.expansion.total() {
			v.expansion = l
		}
	}
	r.assessed = v
}

// needsHeldOut reports whether only held-out probes are needed to show that the
// model meets the tolerance.
func (r *run) needsHeldOut() bool {
	s := r.standing()
	goal := r.Tol * s.Norm
	if r.Tol == 0 || s.Error.Bound <= goal || r.Eps > 0 && s.Ratio.Bound > 1+r.Eps {
		return false
	}
	return s.Error.Value < goal && (r.held.Len() == 0 || r.held.Len() < r.oracle.Spent()/3 && s.Ratio.Bound < nearlyBest)
}

// standing returns the bounds to which the driver applies the stopping rule of [assessment].
func (r *run) standing() contract.Standing {
	if !r.hasLowRank() {
		return contract.Standing{}
	}
	v, energy := r.assessed, r.assessed.error.Mean+r.squaredGapToModel()
	s := contract.Standing{Error: contract.About(math.Sqrt(energy), math.Sqrt(v.error.Upper()+r.squaredGapToModel()))}
	s.Norm = r.norm()
	ratio := func(residual, removable float64) float64 {
		if v.sparseExcess+removable == 0 {
			return 1
		}
		return math.Sqrt((residual + v.sparseExcess) / max(residual-removable, 0))
	}
	margin := math.Hypot(v.sparseBound-v.sparseExcess, (lowRankMargin-1)*v.lowRankExcess)
	s.Ratio = contract.About(ratio(energy, v.lowRankExcess), ratio(r.lowError(), v.lowRankExcess+margin))
	if s.Ratio.Bound > math.Sqrt(1+contract.DefaultExcess) { // what the run cannot see may then be much
		s.Ratio.Value = math.Sqrt(s.Ratio.Value * s.Ratio.Bound)
	}
	if r.reduced != nil && r.reduced.before > 0 { // the bound is only that of L, for this S
		s.Ratio.Value = max(s.Ratio.Value, math.Sqrt(v.error.Mean/r.reduced.before))
	}
	switch {
	case r.held.Len() > 0:
		s.Error = contract.Measured(sketch.MeasureEnergy(r.heldResidual()))
	case r.Tol > 0 && s.Error.Value < r.Tol*s.Norm:
		// The sample chose the model, and may flatter it.
		s.Error.Value = math.Sqrt(energy + v.sparseExcess + v.lowRankExcess)
		s.Error.Bound = 3 * s.Error.Bound * s.Ratio.Bound
	}
	needs := func(variance float64) int { return sketch.Forecast(r.sample.Len(), variance/(r.TargetExcess()*energy)) }
	switch { // S sets the pace, since its variance falls only as the reciprocal of the sample
	case r.Eps == 0 || r.lowError() == 0:
	case r.part.findsSupport():
		s.Needs = needs(v.sparseBound)
	case s.Ratio.Bound < forecastRatio:
		s.Needs = needs(v.sparseExcess)
	}
	return s
}

// withinTarget reports whether the run's bound on its ratio is within the target.
func (r *run) withinTarget() bool { return r.standing().Ratio.Bound <= math.Sqrt(1+r.TargetExcess()) }

// norm estimates ‖A‖_F as that of the model and its error together.
func (r *run) norm() float64 {
	low := r.terms.first(r.termCount)
	sparse, lowNorm := sparseNorm(r.sparse.Sparse), dense.Norm2(low.values)
	total := sparse*sparse + lowNorm*lowNorm + r.assessed.error.Mean
	if r.Tol == 0 && r.conversion == nil || len(low.values) == 0 {
		return math.Sqrt(total)
	}
	// The terms may cancel, so a tolerance or a coherent L needs their inner product too.
	c := low.u.coordinates(sparseTimes(r.sparse.Sparse, low.v.vectors(false)))
	for j, value := range low.values {
		total += 2 * value * c.Real().At(j, j)
	}
	return math.Sqrt(max(total, r.assessed.error.Mean))
}

// lowError returns e₋, a low estimate of the squared error of the model.
func (r *run) lowError() float64 { return r.assessed.lowError + r.squaredGapToModel() }

// heldResidual returns what the model leaves of the held-out pairs.
func (r *run) heldResidual() dense.Mat {
	if r.conversion == nil {
		return r.terms.first(r.rank).residual(r.held)
	}
	y := answersLess(r.held, difference(r.conversion.sparse, r.sparse.Sparse))
	dense.Gemm(false, false, -1, r.conversion.scaledU(), dense.TMul(r.conversion.v, r.held.X), 1, y)
	return y
}
