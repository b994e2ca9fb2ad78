package toeplitz

import (
	"math"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
)

// trials measures γ, the share of a residual that leaks into the parameters. A
// trial is a probe x on a fit that has not seen it. With r = Ax − Bx, its score
// is the projection of r·xᵀ/‖r‖.
type trials struct {
	scores dense.Mat // a row for each trial in the window
	count  int
}

// add tries the probes from first on, which the fit has not been solved for.
//
// The error of the fit is a member, so all their scores hold it. Each has the
// estimate of it from those before taken out, by a Kalman filter that expects a
// flat residual. Scores are then uncorrelated, with energy γ. Where it expects
// wrongly they seem to have few directions, which widens the margin.
func (t *trials) add(fit *regression, first int) {
	if t.count == 0 {
		t.scores = dense.New(window, len(fit.coordinates))
	}
	flat, shared := fit.load(), fit.gradient
	excess := fit.excess(flat, first)
	noise, unknown := flat+fit.wasted(flat)*excess, excess // energies in a score, over the least error's
	clear(shared)
	for k := max(first, fit.pairs()-window); k < fit.pairs(); k++ {
		score, total := t.scores.Row(t.count%window), noise+unknown
		fit.score(score, k, k+1)
		dense.Column(score).AddScaled(-1, dense.Column(shared))
		dense.Column(shared).AddScaled(unknown/total, dense.Column(score))
		size := max(fit.residuals.RowRange(k, k+1).SumSquares(), math.SmallestNonzeroFloat64)
		dense.Column(score).Scale(math.Sqrt((1+excess)*flat/total) / math.Sqrt(size))
		unknown *= noise / total
		t.count++
	}
}

func (t *trials) latest() dense.Mat { return t.scores.RowRange(0, min(t.count, window)) }

// leakage returns γ, and the factor by which the excess may exceed its
// estimate, which allows for residuals and scores with few directions.
func (t *trials) leakage(s shape, residual sketch.Energy) (load, margin float64) {
	leak := energyOfRows(t.latest())
	load, unsure := max(leak.Mean, s.load()/2), leak.High(factorRisk)/leak.Mean-1
	if s.kind == Circulant && !s.symmetric {
		load, unsure = 1, 0 // one probe can be fitted exactly, so all of its residual leaks
	}
	return load, overshoot(max(1, leak.Directions)) * (1 + math.Hypot(unsure, overshoot(residual.Freedom)-1))
}

// overshoot returns how far above its mean a χ² variable may lie, as a factor.
func overshoot(freedom float64) float64 { return sketch.ChiSquared(freedom, 1-factorRisk) / freedom }

// wasted returns how many of the probes go to the randomness of the normal
// equations, for a leakage γ. Those of a circulant are not random.
func (s shape) wasted(load float64) float64 {
	if s.kind == Circulant {
		return 0
	}
	return load
}

// excess returns the expected excess of a fit to so many probes.
func (s shape) excess(load float64, probes int) float64 {
	return load / (float64(probes) - s.wasted(load))
}

// probesFor returns how many probes bring a multiple of the expected excess down to allowed.
func (s shape) probesFor(load, margin, allowed float64) int {
	return int(math.Ceil(min(s.wasted(load)+load*margin/allowed, math.MaxInt32)))
}
