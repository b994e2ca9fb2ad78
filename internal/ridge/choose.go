package ridge

import "math"

// Problem is the regression min ‖Y − B·X‖² + λ‖B‖², along the axes of X.
type Problem struct {
	S           []float64 // the singular values of X: positive, and largest first
	Energies    []float64 // the squared norm of Y along each axis
	Spare       float64   // how many pairs there are beyond the rank of X
	Unexplained float64   // the squared norm of Y in those
}

// Residual returns ‖Y − B·X‖² at λ, and its degrees of freedom Spare + Σ λ/(s² + λ).
func (p Problem) Residual(lambda float64) (energy, freedom float64) {
	energy, freedom = p.Unexplained, p.Spare
	for j, s := range p.S {
		left := lambda / (s*s + lambda)
		energy, freedom = energy+left*left*p.Energies[j], freedom+left
	}
	return energy, freedom
}

// Choose returns λ: the larger of the choices of generalized cross-validation and of
// the marginal likelihood. Cross-validation judges only predictions, and so is blind to
// noise that is magnified along a weak axis. The likelihood is not. Both are erratic with
// no pairs to spare, and must then be clearly better than λ = 0.
func (p Problem) Choose() float64 {
	margin := 0.0
	if p.Spare < fewSpare {
		margin = crossValidationMargin
	}
	return max(p.minimize(p.crossValidation, margin), p.minimize(p.deviance, devianceMargin))
}

// crossValidation returns the logarithm of the generalized cross-validation score.
func (p Problem) crossValidation(lambda float64) float64 {
	energy, freedom := p.Residual(lambda)
	return math.Log(energy / (freedom * freedom))
}

// deviance returns −2 log of the likelihood of a row of Y, for independent Gaussian
// entries of B and of the noise, whose variances are as 1 to λ.
func (p Problem) deviance(lambda float64) float64 {
	energy, volume := p.Unexplained/lambda, p.Spare*math.Log(lambda)
	for j, s := range p.S {
		energy, volume = energy+p.Energies[j]/(s*s+lambda), volume+math.Log(s*s+lambda)
	}
	return (float64(len(p.S))+p.Spare)*math.Log(energy) + volume
}

// minimize returns the λ of least score, or 0 if none beats that by the margin.
func (p Problem) minimize(score func(lambda float64) float64, margin float64) float64 {
	least := math.Pow(negligible*p.S[len(p.S)-1], 2)
	if best, value := Minimize(score, least, p.S[0]*p.S[0], gridRatio); value < score(least)-margin {
		return best
	}
	return 0
}

// Minimize returns the λ of least score among from, from·ratio, from·ratio², … as far
// as to, and that score. The ratio may be below 1. The scores of a ridge can have several
// minima, so all are tried. It returns 0 and +Inf if there is none.
func Minimize(score func(lambda float64) float64, from, to, ratio float64) (best, least float64) {
	least = math.Inf(1)
	for lambda := from; lambda > 0 && lambda <= math.MaxFloat64 && (to-lambda)*(ratio-1) >= 0; lambda *= ratio {
		if s := score(lambda); s < least {
			best, least = lambda, s
		}
	}
	return best, least
}

// ForFreedom returns the λ that leaves the residual so many degrees of freedom,
// Σ λ/(s² + λ), over singular values with the largest first. It is at least 10⁻¹⁵·s₁².
func ForFreedom(s []float64, freedom float64) float64 {
	top := s[0] * s[0]
	lo, hi := 1e-15*top, float64(len(s))*top
	for lo > 0 && hi > 1.001*lo {
		mid, left := math.Sqrt(lo)*math.Sqrt(hi), 0.0
		for _, v := range s {
			left += mid / (v*v + mid)
		}
		if left < freedom {
			lo = mid
		} else {
			hi = mid
		}
	}
	return hi
}

// FromMoments returns λ for a problem whose axes are out of reach: the variance of
// the noise over that of an unknown, which is best if both are Gaussian. The first is
// the squared residual over its degrees of freedom, and the second ‖B‖² over the unknowns.
func FromMoments(residual, freedom, size, unknowns float64) float64 {
	if !(freedom > 0 && size > 0) {
		return 0
	}
	return residual / freedom / (size / unknowns)
}
