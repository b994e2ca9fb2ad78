package toeplitz

import (
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
)

// schur is Schur's algorithm, which finds the pivots of a symmetric Toeplitz
// matrix, here by halving, in O(n log² n) time. It is stable only while the
// pivots are positive, and stops at the first that is not.
//
// A step takes two series f and g to (f − ρg)/z and g − ρf, with ρ = f₀/g₀, and
// multiplies the pivot by 1 − ρ².
type schur struct {
	pivot  float64 // the latest, over the first
	logDet float64 // the sum of their logarithms
}

// definiteLogDet returns the log-determinant of the symmetric Toeplitz matrix
// that has the given first column, if it is positive definite.
func definiteLogDet(column []float64) (logDet float64, definite bool) {
	if !(column[0] > 0) {
		return 0, false
	}
	n, s, unit := len(column), schur{pivot: 1}, slices.Clone(column)
	for j := range unit {
		unit[j] /= column[0]
	}
	// Halving loses digits as the square of the condition number.
	const wellConditioned, stepwiseSize = 1e-4, 1 << 16
	if _, _, definite = s.steps(unit[1:], unit[:n-1]); (!definite || s.pivot < wellConditioned) && n <= stepwiseSize {
		s, definite = schur{pivot: 1}, true
		for f, g := slices.Clone(unit[1:]), unit; definite && len(f) > 0; f = f[1:] {
			_, definite = s.step(f, g)
		}
	}
	return s.logDet + float64(n)*math.Log(column[0]), definite
}

// steps takes k steps, as many as f and g have terms. It returns polynomials
// with k terms for which the series become (a·f + b·g)/zᵏ and (b̃·f + ã·g)/zᵏ⁻¹,
// where ã is a reversed.
func (s *schur) steps(f, g []float64) (a, b []float64, definite bool) {
	const direct = 96
	if len(f) <= direct {
		return s.eachStep(slices.Clone(f), slices.Clone(g))
	}
	k := len(f) / 2
	if a, b, definite = s.steps(f[:k], g[:k]); !definite {
		return nil, nil, false
	}
	ra, rb := reversed(a), reversed(b)
	c, d, definite := s.steps(combine(a, f, b, g)[k:len(f)], combine(rb, f, ra, g)[k-1:len(f)-1])
	if !definite {
		return nil, nil, false
	}
	c, d = append(c, 0), slices.Insert(d, 0, 0)
	return combine(c, a, d, rb), combine(c, b, d, ra), true
}

// step takes one step in place, but for the division by z, and returns ρ.
func (s *schur) step(f, g []float64) (rho float64, definite bool) {
	// A pivot this far below the first is mostly rounding error.
	const least = 1e-13
	rho = f[0] / g[0]
	if s.pivot *= (1 - rho) * (1 + rho); !(s.pivot > least) {
		return rho, false
	}
	s.logDet += math.Log(s.pivot)
	for j, v := range f {
		f[j], g[j] = v-rho*g[j], g[j]-rho*v
	}
	return rho, true
}

// eachStep is steps, one at a time. It overwrites f and g.
func (s *schur) eachStep(f, g []float64) (a, b []float64, definite bool) {
	a, b = make([]float64, len(f)), make([]float64, len(f))
	for k := range a {
		rho, definite := s.step(f, g)
		if !definite {
			return nil, nil, false
		}
		f, a[0] = f[1:], 1
		for j := range k + 1 {
			a[j], b[k-j] = a[j]-rho*b[k-j], b[k-j]-rho*a[j]
		}
	}
	return a, b, true
}

// combine returns the polynomial p·q + r·s, whose two terms have one length.
func combine(p, q, r, s []float64) []float64 {
	sum := fft.Convolve(p, q)
	dense.Axpy(1, fft.Convolve(r, s), sum)
	return sum
}

func reversed(v []float64) []float64 {
	v = slices.Clone(v)
	slices.Reverse(v)
	return v
}
