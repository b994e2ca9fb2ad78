package pattern

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
)

// sampler estimates the entries of a matrix on a support from random probes.
type sampler interface {
	// step spends products toward g, or returns [oracle.ErrBudget].
	step(ctx context.Context, g goal) (assessment, error)

	// estimate returns the entries so far, which nobody may change.
	estimate() []float64
}

// goal is what the targets still ask of a sampler.
type goal struct {
	products int     // more of them, if the variance goes on falling as their inverse
	variance float64 // the bound on it that would do
}

// assessment is what a sampler knows of its estimate B, in squared norms. The best member
// copies A on the support, so ‖A − B‖² = off + variance. With v the bound on the variance,
// the targets are met when
//
//	eps:       v ≤ ((1 + eps)² − 1)·off
//	tol:       v + (the upper bound on off) ≤ tol²·‖A‖²
//	accuracy:  v ≤ accuracy²·(the lower bound on ‖best‖²).
//
// The default method has v from [heldOut] for one round, and from [average] for more. Under
// eps, off is its estimate, not a lower bound. Where held-out probes have measured
// off + variance, tol takes their upper bound on that sum. Lines that were read add to off
// and to ‖best‖² exactly: see [readPart].
type assessment struct {
	size     float64       // ‖B‖²
	off      sketch.Energy // ‖A − best‖²; with 0 degrees of freedom if it is unknown
	variance float64       // ‖B − best‖²
	freedom  float64       // the degrees of freedom of the variance, taken as a χ² variable
	bound    float64       // on the variance, or +Inf

	// undetected is variance that the first two rounds hid by agreeing: see [heldOut.undetected].
	// It adds to the bound, but not to the forecast: the next round should remove it.
	undetected float64

	fixedCost     int  // products that only pay for the places, and do not lower the variance
	exact         bool // B is the best member
	assumed       bool // the variance was not measured, and is that of entries which do not decay
	errorMeasured bool // off + variance was measured, so its bound holds without the other
	accelerating  bool // the variance may yet fall much faster than the inverse of the products
	hugeRows      bool // the error is small only beside some huge rows
	basis         family.Basis
}

// chiSquaredMargin returns the factor by which a variance with the given degrees of freedom
// may exceed its expectation, when that was estimated with others.
func chiSquaredMargin(freedom, others float64) float64 {
	both := max(1/(1/freedom+1/others), 0.5)
	return sketch.ChiSquared(both, 1-risk) / both
}

// readPart is the part of A that was read rather than sampled.
type readPart struct {
	on, off float64 // its squared norm on the support and off it
	partial bool    // some of A, off the support, is neither read nor probed
}

// standing returns where a run stands, all but Needs.
func (e assessment) standing(k readPart) contract.Standing {
	if e.off.Freedom == 0 {
		return contract.Standing{}
	}
	e.bound += e.undetected
	off, best := k.off+e.off.Mean, e.best(k)
	s := contract.Standing{Basis: e.basis, Freedom: e.freedom, Final: e.exact}
	if e.exact {
		s.Basis = family.Exact
	}
	if !k.partial {
		s.Norm = math.Sqrt(best + off)
		s.Error = contract.About(math.Sqrt(off+e.variance), math.Sqrt(e.errorBound(k)))
	}
	if e.bound <= rounding*(best+off) && !e.hugeRows {
		e.variance, e.bound = 0, 0
	}
	s.Ratio = contract.About(math.Sqrt(1+quotient(e.variance, off)), math.Sqrt(1+quotient(e.bound, off)))
	if e.hugeRows && e.bound > contract.DefaultExcess*off {
		s.Noise = contract.AboveNoise
	}
	s.Accuracy = contract.About(math.Sqrt(quotient(e.variance, e.visibleBest(k))), math.Sqrt(quotient(e.bound, e.leastBest(k))))
	return s
}

// quotient returns part/whole, and 0 for 0/0.
func quotient(part, whole float64) float64 {
	if part == 0 {
		return 0
	}
	return part / whole
}

func (e assessment) errorBound(k readPart) float64 {
	if e.errorMeasured {
		return k.off + sketch.Energy{Mean: e.off.Mean + e.variance, Freedom: e.off.Freedom}.High(risk)
	}
	return k.off + e.off.High(risk) + e.bound
}

// best estimates ‖best‖².
func (e assessment) best(k readPart) float64 { return k.on + max(e.size-e.variance, 0) }

// visibleBest is best, or the least that would stand out from the variance.
func (e assessment) visibleBest(k readPart) float64 {
	return max(e.best(k), e.variance*min(1, 3/math.Sqrt(e.freedom)))
}

// leastBest bounds ‖best‖² from below. The sampling error may have inflated ‖B‖, both by
// its own length and by pointing along the best member.
func (e assessment) leastBest(k readPart) float64 {
	if math.IsInf(e.bound, 1) {
		return k.on
	}
	length := math.Sqrt(max(e.size-e.bound, 0)) - math.Sqrt(e.bound)*min(1, 2/math.Sqrt(e.freedom))
	return k.on + math.Pow(max(length, 0), 2)
}

// allowance returns the bound on the variance that would meet p's targets, and
// whether any would.
func (e assessment) allowance(p contract.Problem, k readPart) (variance float64, reachable bool) {
	off := k.off + e.off.Mean
	variance = math.Inf(1)
	if p.Eps > 0 {
		variance = p.AllowedExcess() * off
	}
	if r := p.Accuracy; r > 0 {
		slack := 1 + r*min(1, 2/math.Sqrt(e.freedom))
		variance = min(variance, e.visibleBest(k)*r*r/(slack*slack+r*r))
	}
	if p.Tol > 0 {
		room := p.Tol*p.Tol*(e.best(k)+off) - k.off - e.off.High(risk)
		if room <= 0 {
			// The driver gives a tolerance up once the model is nearly the best.
			return min(variance, contract.DefaultExcess*off), false
		}
		variance = min(variance, room)
	}
	return variance, true
}

// next returns what p's targets ask of a sampler that has spent some products,
// and whether that is a forecast worth passing on.
func (e assessment) next(p contract.Problem, k readPart, spent int) (g goal, sure bool) {
	if p.Untargeted() {
		return goal{products: p.Budget}, false
	}
	g.products = max(spent/2, 1)
	if e.off.Freedom == 0 || math.IsInf(e.bound, 1) {
		return g, false
	}
	g.variance, sure = e.allowance(p, k)
	if factor := e.bound / g.variance; factor > 1 {
		g.products = sketch.Forecast(spent-e.fixedCost, min(overshoot*factor, math.MaxInt32))
		return g, sure
	}
	return g, false
}

// exactly returns an energy that is as good as certain.
func exactly(energy float64) sketch.Energy { return sketch.Energy{Mean: energy, Freedom: 1e8} }
