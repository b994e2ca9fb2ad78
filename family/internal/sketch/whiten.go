package sketch

import (
	"math"

	"github.com/matprobe/matprobe/internal/dense"
)

// Whitened is pairs AX = A·X, recombined so that the columns of X are
// orthogonal. A column has length 1 if the inputs excite it well, and fades as
// its answer would be noise. AX·Xᵀ is the ridge regression estimate of A.
type Whitened struct {
	X, AX dense.Mat

	// Gains are the factors by which each column has divided the noise.
	Gains []float64

	// Noise estimates the squared norm of the noise in one of the given answers.
	Noise float64
}

// Whiten recombines pairs that may be correlated, nearly dependent and noisy.
func Whiten(x, ax dense.Mat) Whitened {
	if x.Empty() {
		return Whitened{X: x, AX: ax}
	}
	s, v := Principal(x, 1e-13)
	var w Whitened
	ridge := 0.0
	// Even inputs magnify no noise, and with no pair to spare cannot show it.
	if len(s) > 0 && dense.Rank(s, evenSpread) < x.Cols {
		ridge, w.Noise = chooseRidge(s, v, ax)
	}
	for _, size := range s {
		if gain := math.Sqrt(size*size + ridge); size > gain/10 {
			w.Gains = append(w.Gains, gain)
		}
	}
	mix := DividedBy(v, w.Gains)
	w.X, w.AX = dense.Mul(x, mix), dense.Mul(ax, mix)
	return w
}

// evenSpread is the least ratio of two singular values of inputs that count as even.
const evenSpread = 0.25

// Principal returns the singular values of x down to tol times the largest, and
// their right vectors: the combinations of the columns that are orthogonal.
func Principal(x dense.Mat, tol float64) (s []float64, v dense.Mat) {
	Shorten(&x)
	_, s, v = dense.SVD(x)
	rank := dense.Rank(s, tol)
	return s[:rank], v.ColRange(0, rank)
}

// DividedBy returns the leading columns of v, each over its divisor.
func DividedBy(v dense.Mat, divisors []float64) dense.Mat {
	v = v.ColRange(0, len(divisors)).Clone()
	for j, d := range divisors {
		v.ColRange(j, j+1).Scale(1 / d)
	}
	return v
}

// chooseRidge returns the ridge for answers to inputs with the given singular
// values and right vectors, and the squared norm of the noise in one answer.
func chooseRidge(s []float64, v, ax dense.Mat) (ridge, noise float64) {
	Shorten(&ax)
	z := dense.Mul(ax, v)
	r := regression{s: s, energies: z.ColSumSquares(), spare: float64(ax.Cols - len(s))}
	if r.spare > 0 {
		unexplained := ax.Clone()
		dense.Gemm(false, true, -1, z, v, 1, unexplained)
		r.unexplained = unexplained.SumSquares()
	}
	ridge = 1e-24 * s[0] * s[0]
	// Noise would give the answers full rank.
	if dense.Rank(dense.SingularValues(ax), 1e-12) >= min(len(s), ax.Rows) {
		ridge = r.ridge()
	}
	if residual, freedom := r.residual(ridge); freedom >= 1 {
		noise = residual / freedom
	}
	return ridge, noise
}

// Softened returns the pairs with those columns faded that the inputs excite by
// less than the given share of the most.
func (w Whitened) Softened(share float64) Whitened {
	soft := Whitened{X: w.X.Clone(), AX: w.AX.Clone(), Noise: w.Noise}
	var fades []float64
	for _, gain := range w.Gains {
		larger := math.Hypot(gain, share*w.Gains[0])
		soft.Gains, fades = append(soft.Gains, larger), append(fades, gain/larger)
	}
	soft.X.ScaleCols(fades)
	soft.AX.ScaleCols(fades)
	return soft
}

// regression is a least-squares problem in the singular basis of its inputs.
type regression struct {
	s, energies []float64 // the inputs' singular values, and the outputs' energy along each
	spare       float64   // the pairs beyond the rank
	unexplained float64   // the outputs' energy in those
}

// residual returns the squared residual under a ridge, and its degrees of freedom.
func (r regression) residual(ridge float64) (energy, freedom float64) {
	energy, freedom = r.unexplained, r.spare
	for j, s := range r.s {
		left := ridge / (s*s + ridge)
		energy, freedom = energy+left*left*r.energies[j], freedom+left
	}
	return energy, freedom
}

// crossValidation returns the logarithm of the generalized cross-validation score.
func (r regression) crossValidation(ridge float64) float64 {
	energy, freedom := r.residual(ridge)
	return math.Log(energy / (freedom * freedom))
}

// deviance returns −2 log of the likelihood of the outputs, for a Gaussian A
// and noise in the proportion that the ridge implies.
func (r regression) deviance(ridge float64) float64 {
	energy, volume := r.unexplained/ridge, r.spare*math.Log(ridge)
	for j, s := range r.s {
		energy, volume = energy+r.energies[j]/(s*s+ridge), volume+math.Log(s*s+ridge)
	}
	return (float64(len(r.s))+r.spare)*math.Log(energy) + volume
}

// ridge chooses the ridge. Cross-validation judges only predictions, and so is
// blind to noise magnified along a direction that the inputs barely excite. The
// likelihood is not, so the larger of their choices is taken. With no pairs to
// spare both are erratic, and must be clearly better than no ridge at all.
func (r regression) ridge() float64 {
	margin := 0.0
	if r.spare < 3 {
		margin = 0.4
	}
	return max(r.minimize(r.crossValidation, margin), r.minimize(r.deviance, 4))
}

func (r regression) minimize(score func(ridge float64) float64, margin float64) float64 {
	least := math.Pow(1e-8*r.s[len(r.s)-1], 2)
	best, bestScore := 0.0, score(least)-margin
	for ridge := least; ridge <= r.s[0]*r.s[0]; ridge *= 1.5 {
		if s := score(ridge); s < bestScore {
			best, bestScore = ridge, s
		}
	}
	return best
}
