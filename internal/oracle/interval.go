package oracle

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Interval is an estimate of ‖A − B‖_F, with a 95% interval. What is not known
// is NaN.
type Interval struct {
	Estimate, Low, High float64
	Relative            float64 // Estimate/‖A‖_F
}

// Unmeasured returns the interval of an error about which nothing is known.
func Unmeasured() Interval { return Interval{math.NaN(), math.NaN(), math.NaN(), math.NaN()} }

// Spread returns the factors that turn the root mean square of ‖Eg‖ over p
// Gaussian vectors g into bounds on ‖E‖_F, each of which fails with probability
// at most tail. They come from the χ² law of the worst case, an E of rank one.
// A complex vector counts twice in p.
func Spread(p int, tail float64) (low, high float64) {
	half := float64(p) / 2
	return math.Sqrt(half / mathext.GammaIncRegInv(half, 1-tail)), math.Sqrt(half / mathext.GammaIncRegInv(half, tail))
}

// NewInterval returns the interval that follows from rms, the root mean square
// of ‖(A − B)g‖ over p Gaussian vectors that played no part in choosing B.
// A complex vector counts twice in p.
func NewInterval(rms float64, p int, norm float64) Interval {
	low, high := Spread(p, 0.025)
	return Interval{Estimate: rms, Low: low * rms, High: high * rms}.RelativeTo(norm)
}

// RelativeTo returns e with Relative set for ‖A‖_F = norm.
func (e Interval) RelativeTo(norm float64) Interval {
	e.Relative = 0
	if e.Estimate != 0 {
		e.Relative = e.Estimate / norm
	}
	return e
}

// Scaled returns the interval for c·A and c·B.
func (e Interval) Scaled(c float64) Interval {
	return Interval{c * e.Estimate, c * e.Low, c * e.High, e.Relative}
}
