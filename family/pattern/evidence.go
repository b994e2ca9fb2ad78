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
	step(ctx context.Context, g goal) (evidence, error)

	// estimate returns the entries so far, which nobody may change.
	estimate() []float64
}

// goal is what the targets still ask of a sampler.
type goal struct {
	products int     // more of them, if the noise goes on falling as their inverse
	noise    float64 // the bound on the noise that would do
}

// evidence is what a sampler knows of its estimate B. All are squared norms.
// The best member copies A on the support, so ‖A − B‖² = off + noise.
type evidence struct {
	size    float64       // ‖B‖²
	off     sketch.Energy // ‖A − best‖²; without freedom if it is unknown
	noise   float64       // ‖B − best‖²
	bound   float64       // on noise, or +Inf
	unlucky float64       // noise beyond bound, seen or suspected, that a few more products should dilute
	freedom float64       // of noise, taken as a χ² variable

	idle      int  // products that only pay for the places, and do not thin the noise
	dwarfed   bool // the error is small only beside some huge rows
	exact     bool // B is the best member
	assumed   bool // noise was not measured, and is what entries that do not decay would give
	errorOnly bool // off + noise was measured, so its bound holds without that on noise
	hopeful   bool // the noise may yet fall much faster than the inverse of the products
	basis     family.Basis
}

// tail is the chance that one of the bounds here fails, if its model holds.
const tail = 0.005

// margin returns the factor by which noise with the given degrees of freedom
// may exceed its expectation, when that was estimated with others.
func margin(freedom, others float64) float64 {
	both := max(1/(1/freedom+1/others), 0.5)
	return sketch.ChiSquared(both, 1-tail) / both
}

// known is the part of A that was read rather than sampled.
type known struct {
	on, off float64 // its squared norm on the support and off it
	partial bool    // some of A, off the support, is neither read nor probed
}

// rounding is the share of ‖A‖² below which noise is not told from none.
const rounding = 1e-29

// standing returns where a run stands, all but Needs.
func (e evidence) standing(k known) contract.Standing {
	if e.off.Freedom == 0 {
		return contract.Standing{}
	}
	e.bound += e.unlucky
	off, best := k.off+e.off.Mean, e.best(k)
	s := contract.Standing{Basis: e.basis, Freedom: e.freedom, Final: e.exact}
	if e.exact {
		s.Basis = family.Exact
	}
	if !k.partial {
		s.Norm = math.Sqrt(best + off)
		s.Error = contract.About(math.Sqrt(off+e.noise), math.Sqrt(e.errorBound(k)))
	}
	if e.bound <= rounding*(best+off) && !e.dwarfed {
		e.noise, e.bound = 0, 0
	}
	s.Ratio = contract.About(math.Sqrt(1+share(e.noise, off)), math.Sqrt(1+share(e.bound, off)))
	if e.dwarfed && e.bound > contract.DefaultExcess*off {
		s.Noise = contract.AboveNoise
	}
	s.Accuracy = contract.About(math.Sqrt(share(e.noise, e.visibleBest(k))), math.Sqrt(share(e.bound, e.leastBest(k))))
	return s
}

func share(part, whole float64) float64 {
	if part == 0 {
		return 0
	}
	return part / whole
}

func (e evidence) errorBound(k known) float64 {
	if e.errorOnly {
		return k.off + sketch.Energy{Mean: e.off.Mean + e.noise, Freedom: e.off.Freedom}.High(tail)
	}
	return k.off + e.off.High(tail) + e.bound
}

// best estimates ‖best‖².
func (e evidence) best(k known) float64 { return k.on + max(e.size-e.noise, 0) }

// visibleBest is best, or the least that would stand out from the noise.
func (e evidence) visibleBest(k known) float64 {
	return max(e.best(k), e.noise*min(1, 3/math.Sqrt(e.freedom)))
}

// leastBest bounds ‖best‖² from below. The noise may have inflated ‖B‖, both by
// its own length and by pointing along the best member.
func (e evidence) leastBest(k known) float64 {
	if math.IsInf(e.bound, 1) {
		return k.on
	}
	length := math.Sqrt(max(e.size-e.bound, 0)) - math.Sqrt(e.bound)*min(1, 2/math.Sqrt(e.freedom))
	return k.on + math.Pow(max(length, 0), 2)
}

// allowance returns the bound on the noise that would meet p's targets, and
// whether any would.
func (e evidence) allowance(p contract.Problem, k known) (noise float64, reachable bool) {
	off := k.off + e.off.Mean
	noise = math.Inf(1)
	if p.Eps > 0 {
		noise = p.AllowedExcess() * off
	}
	if r := p.Accuracy; r > 0 {
		slack := 1 + r*min(1, 2/math.Sqrt(e.freedom))
		noise = min(noise, e.visibleBest(k)*r*r/(slack*slack+r*r))
	}
	if p.Tol > 0 {
		room := p.Tol*p.Tol*(e.best(k)+off) - k.off - e.off.High(tail)
		if room <= 0 {
			// The driver gives a tolerance up once the model is nearly the best.
			return min(noise, contract.DefaultExcess*off), false
		}
		noise = min(noise, room)
	}
	return noise, true
}

// next returns what p's targets ask of a sampler that has spent some products,
// and whether that is a forecast worth passing on.
func (e evidence) next(p contract.Problem, k known, spent int) (g goal, sure bool) {
	if p.Untargeted() {
		return goal{products: p.Budget}, false
	}
	g.products = max(spent/2, 1)
	if e.off.Freedom == 0 || math.IsInf(e.bound, 1) {
		return g, false
	}
	g.noise, sure = e.allowance(p, k)
	if factor := e.bound / g.noise; factor > 1 {
		// Aim a little beyond, so as not to creep up on the target.
		g.products = int(min(math.Ceil(float64(spent-e.idle)*(1.02*factor-1)), math.MaxInt32))
		return g, sure
	}
	return g, false
}

// exactly returns an energy that is as good as certain.
func exactly(energy float64) sketch.Energy { return sketch.Energy{Mean: energy, Freedom: 1e8} }
