package sum

import (
	"math"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
)

// expansion is a way to expand the search space: the columns of from·directions, as probes
// of one side, and the fall in the squared error that each promises, largest first.
type expansion struct {
	side             *sketch.Store
	from, directions dense.Mat
	gains            []float64
}

func (l expansion) total() (sum float64) {
	for _, gain := range l.gains {
		sum += gain
	}
	return sum
}

// ritzResiduals returns the parts of the Ritz vectors f that lie outside their own side's
// probes, which is Davidson's expansion. Each is weighted by what the unknown corner of
// A − S may hold along it: about the square of the first value beyond L.
func (r *run) ritzResiduals(f, partner factor, energy float64) expansion {
	values := r.terms.values
	count := min(r.termCount, len(values))
	if count == 0 || f.other.Len() == 0 {
		return expansion{side: f.own}
	}
	tail := 0.0 // the squared size of what the corner can do to a unit vector
	if len(values) > r.termCount {
		tail = square(values[r.termCount]) * (1 + 1.5/float64(len(r.space.sides())*len(r.space.sides())))
	}
	open, partnerOpen := f.outside.ColSumSquares(), partner.outside.ColSumSquares()
	weights := make([]float64, count)
	for j := range weights {
		// If the corner completes a term to rank one, it holds σ·√(o·o′)/(1 − o − o′).
		gain := tail/max(1-open[j], 0.1) + values[j]*values[j]*partnerOpen[j]/math.Pow(max(1-open[j]-partnerOpen[j], 0.2), 2)
		if f.own.Len() == 0 {
			gain = energy / float64(count) // nothing yet shows how well the range was found
		}
		weights[j] = math.Sqrt(gain)
	}
	weighted := f.outside.ColRange(0, count).Clone()
	weighted.ScaleCols(weights)
	_, sizes, w := dense.SVD(weighted)
	w.ScaleRows(weights)
	return expansion{f.own, f.other.AX, dense.Mul(f.ofAnswers.ColRange(0, count), w), mapped(sizes, square)}
}

// missedDirections returns the directions, outside the left probes, that stand out of
// the sample's residual by more than the weakest terms of L. It overwrites the
// Gram matrix of that residual.
func (r *run) missedDirections(residual, gram dense.Mat, free float64) expansion {
	left := r.space.left
	inside := dense.TMul(left.X, residual)
	dense.Gemm(true, false, -1, inside, inside, 1, gram)
	_, energies, v := dense.SVD(gram)
	l := expansion{side: left}
	// Noise alone spreads the eigenvalues up to this edge.
	edge := energies[len(energies)/3] * math.Pow(1+math.Sqrt(float64(len(energies))/float64(residual.Rows)), 2)
	for j, energy := range energies[:min(r.rank, len(energies))] {
		gain := (energy - edge) / max(free, 1)
		weakest := r.rank - 1 - j
		if r.conversion != nil {
			weakest = r.termCount // the estimate can grow, so no term need make room
		}
		if weakest < len(r.terms.values) {
			gain -= square(r.terms.values[weakest])
		}
		if gain <= 0 {
			break
		}
		l.gains = append(l.gains, gain)
	}
	l.from, l.directions = residual, v
	return l
}

// prefersRandomProbes reports whether the next probes should be random ones, for S. With p of
// them, another takes about 1/p of the variance of S. That is set against the best gain of
// a chosen probe, while the variance is over half the allowed excess.
func (r *run) prefersRandomProbes() bool {
	v, room := r.assessed, r.TargetExcess()*r.lowError()
	if r.lean {
		room *= 1.7 // it has little memory for more random probes
	}
	switch {
	case len(v.expansion.gains) == 0:
		return true
	case v.expansion.side.Len() == 0:
		return false
	case v.lowRankExcess < settledShare*room && r.withinTarget():
		// A flat spectrum promises a little for ever, and the time for a step grows with the space.
		return v.expansion.gains[0]*float64(r.termCount)/float64(v.expansion.side.Len()) <= v.sparseBound/float64(r.sample.Len()) ||
			v.expansion.side.Len() > longSpace*(r.termCount+spareTerms)
	}
	return v.expansion.gains[0] <= v.sparseBound/float64(r.sample.Len()) && v.sparseBound > room/2
}

// moreChosenProbes returns how many directions of the expansion to take at once.
func (r *run) moreChosenProbes() int {
	v := r.assessed
	gains := v.expansion.gains
	if r.Block > 0 {
		return min(r.Block, len(gains))
	}
	// Fewer steps cost more products, and save time worth having only on a large matrix.
	if r.Cheap && r.Budget == 0 && r.Rows*r.Cols >= 2000*2000 || v.expansion.side.Len() == 0 || r.withinTarget() {
		return len(gains)
	}
	return min(len(gains), max(2, r.rank/4))
}

// moreRandomProbes returns how many random probes to add at once: those that bring the
// variance of S within what L leaves of the allowed excess.
func (r *run) moreRandomProbes() int {
	v, allowed := r.assessed, r.TargetExcess()*r.lowError()
	room := max(allowed-lowRankMargin*v.lowRankExcess, allowed/2)
	return sketch.Growth{Least: 2, Block: r.Block}.Next(r.sample.Len(), sketch.Forecast(r.sample.Len(), v.sparseBound/room))
}
