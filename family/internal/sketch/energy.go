package sketch

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/matprobe/matprobe/internal/dense"
)

// Risk is the probability with which a bound from held-out probes may fail. A run
// looks at several bounds before it stops, so it is a fifth of the 1 in 20 that is promised.
const Risk = 0.01

// Energy is an estimate of ‖E‖²_F from Gaussian probes. It is distributed about
// as ‖E‖²_F·χ²(Freedom)/Freedom.
type Energy struct {
	Mean    float64
	Freedom float64 // at least the number of probes, a complex one counting twice

	// Directions estimates (Σσ²)²/Σσ⁴, how many directions share the energy. It
	// is 0 if there were fewer than four probes.
	Directions float64
}

// MeasureEnergy estimates ‖E‖²_F from E·G, for a G that played no part in
// choosing E. From four probes on it credits an E whose energy is spread over
// many directions with more degrees of freedom: the inner products of different
// columns estimate the sum of σ⁴. That step is a heuristic, taken with a margin.
// If E·G is complex, G is taken to be so too.
func MeasureEnergy(eg dense.Mat) Energy { return EnergyOfGram(dense.Gram(eg), eg.Rows) }

// EnergyOfGram is MeasureEnergy from the inner products of the columns of E·G,
// which have the given length.
func EnergyOfGram(gram dense.Mat, length int) Energy {
	p := float64(gram.Cols)
	if p == 0 {
		return Energy{}
	}
	var trace, cross float64
	for i := range gram.Rows {
		trace += gram.Real().At(i, i)
	}
	planes := gram.Field().Planes()
	e := Energy{Mean: trace / p, Freedom: p * float64(planes)}
	if p < 4 || trace == 0 {
		return e
	}
	for k := range planes {
		for i := range gram.Rows {
			for _, v := range gram.Plane(k).Row(i)[:i] {
				cross += (v / e.Mean) * (v / e.Mean)
			}
		}
	}
	e.Directions = max(1, min(p*(p-1)/2/cross, float64(length)))
	e.Freedom *= max(1, e.Directions/(1+24/p))
	return e
}

// Upper returns Mean·Freedom/χ²(Risk), which ‖E‖²_F exceeds with probability about [Risk].
func (e Energy) Upper() float64 { return e.High(Risk) }

// Lower is the lower bound that matches Upper.
func (e Energy) Lower() float64 { return e.Low(Risk) }

// High is Upper at another risk, for a bound that shares [Risk] with others or that
// no target rests on.
func (e Energy) High(tail float64) float64 {
	if e.Freedom == 0 {
		return math.Inf(1)
	}
	return e.Mean * e.Freedom / ChiSquared(e.Freedom, tail)
}

// Low is the lower bound that matches High.
func (e Energy) Low(tail float64) float64 {
	if e.Freedom == 0 {
		return 0
	}
	return e.Mean * e.Freedom / ChiSquared(e.Freedom, 1-tail)
}

// ChiSquared returns the quantile p of the χ² law.
func ChiSquared(freedom, p float64) float64 {
	if math.IsNaN(freedom) {
		return freedom // gonum would never return
	}
	return 2 * mathext.GammaIncRegInv(freedom/2, p)
}
