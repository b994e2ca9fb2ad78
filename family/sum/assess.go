package sum

import (
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sketch"
)

// assessment is what the run's own pairs say of its model, in squared norms.
type assessment struct {
	error sketch.Energy
	best  float64 // a cautious estimate of the least error in the family

	sparseExcess, sparseBound float64
	lowExcess                 float64

	lead lead // the chosen probes that promise most
}

// lead is the directions from·directions in which to probe a side, and the fall
// in the squared error that each promises, largest first.
type lead struct {
	side             *side
	from, directions dense.Mat
	gains            []float64
}

func (l lead) total() (sum float64) {
	for _, gain := range l.gains {
		sum += gain
	}
	return sum
}

// lowMargin is the factor by which the excess of L may pass its estimate.
const lowMargin = 1.3

// assess judges the model from what it leaves of the sample.
func (r *run) assess(rest remainder) {
	low, gram := rest.low, dense.Gram(rest.y)
	// L was chosen by the sample, and each term takes up the pairs that it resembles.
	p, count := float64(r.sample.len()), float64(len(low.values))
	width := float64(r.sparse.NNZ()) / float64(r.Rows)
	taken := max(0, rest.overlap.SumSquares()-count*p) / float64(r.Cols)
	if r.space.right.len() == 0 {
		taken = count
	}
	free := max(p-width-taken, 0.1)
	inflation := math.Pow(max(p-width, 0.1)/free, 2)

	v := assessment{error: sketch.EnergyOfGram(gram, r.Rows), sparseExcess: inflation * r.sparse.excess, sparseBound: inflation * r.sparse.bound}
	v.error.Mean *= p / free
	v.error.Mean = max(v.error.Mean/2, v.error.Mean-square(dense.Norm2(r.terms.first(r.rank).values[len(low.values):])))
	v.error.Freedom = max(1, v.error.Freedom*free/p)
	v.best = v.error.Low(0.1)

	leads := []lead{r.openLead(r.terms.u, r.terms.v, v.error.Mean), r.missedLead(rest.y, gram, free)}
	if !r.Symmetric {
		leads = append(leads, r.openLead(r.terms.v, r.terms.u, v.error.Mean))
	}
	for _, l := range leads {
		v.lowExcess += l.total()
		if l.side.len() < l.side.probes.Rows && l.total() > v.lead.total() {
			v.lead = l
		}
	}
	r.view = v
}

// openLead returns the parts of the vectors f that lie outside their own side's
// probes. A term misses what the corner holds along them.
func (r *run) openLead(f, partner factor, energy float64) lead {
	values := r.terms.values
	count := min(r.rank, len(values))
	if count == 0 || f.other.len() == 0 {
		return lead{side: f.own}
	}
	tail := 0.0 // the squared size of what the corner can do to a unit vector
	if len(values) > r.rank {
		tail = square(values[r.rank]) * (1 + 1.5/float64(len(r.space.sides())*len(r.space.sides())))
	}
	open, partnerOpen := f.outside.ColSumSquares(), partner.outside.ColSumSquares()
	weights := make([]float64, count)
	for j := range weights {
		// If the corner completes a term to rank one, it holds σ·√(o·o′)/(1 − o − o′).
		gain := tail/max(1-open[j], 0.1) + values[j]*values[j]*partnerOpen[j]/math.Pow(max(1-open[j]-partnerOpen[j], 0.2), 2)
		if f.own.len() == 0 {
			gain = energy / float64(count) // nothing yet shows how well the range was found
		}
		weights[j] = math.Sqrt(gain)
	}
	weighted := f.outside.ColRange(0, count).Clone()
	weighted.ScaleCols(weights)
	_, sizes, w := dense.SVD(weighted)
	w.ScaleRows(weights)
	return lead{f.own, f.other.answers, dense.Mul(f.beyond.ColRange(0, count), w), mapped(sizes, square)}
}

func square(v float64) float64 { return v * v }

// missedLead returns the directions, outside the left probes, that stand out of
// the sample's residual by more than the weakest terms of L. It overwrites the
// Gram matrix of that residual.
func (r *run) missedLead(residual, gram dense.Mat, free float64) lead {
	left := r.space.left
	inside := dense.TMul(left.probes, residual)
	dense.Gemm(true, false, -1, inside, inside, 1, gram)
	_, energies, v := dense.SVD(gram)
	l := lead{side: left}
	// Noise alone spreads the eigenvalues up to this edge.
	edge := energies[len(energies)/3] * math.Pow(1+math.Sqrt(float64(len(energies))/float64(residual.Rows)), 2)
	for j, energy := range energies[:min(r.rank, len(energies))] {
		gain := (energy - edge) / max(free, 1)
		if weakest := r.rank - 1 - j; weakest < len(r.terms.values) {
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

// moreProbes returns how many directions of the lead to take at once.
func (r *run) moreProbes() int {
	v := r.view
	gains := v.lead.gains
	if r.Block > 0 {
		return min(r.Block, len(gains))
	}
	// Fewer steps cost more products, and save time worth having only on a large matrix.
	if r.Cheap && r.Budget == 0 && r.Rows*r.Cols >= 2000*2000 || v.lead.side.len() == 0 {
		return len(gains)
	}
	// A probe removes only part of what it promises.
	over := v.lowExcess - max(r.TargetExcess()*v.best-v.sparseBound, r.TargetExcess()*v.best/3)/lowMargin
	count := 0
	for count < min(len(gains), max(4, r.rank/2)) && (count < max(2, r.rank/8) || over > 0) {
		over -= gains[count] / 1.5
		count++
	}
	return count
}

// moreSamples returns how many random probes to add at once.
func (r *run) moreSamples() int {
	v, p := r.view, float64(r.sample.len())
	if r.Block > 0 {
		return r.Block
	}
	room := max(r.TargetExcess()*v.best-lowMargin*v.lowExcess, r.TargetExcess()*v.best/2)
	wanted := p / 4
	if room > 0 && v.sparseBound > room {
		wanted = min(p*(v.sparseBound/room-1)*0.7, p/2)
	}
	return int(max(2, p/10, wanted))
}

// worthTesting reports whether only held-out probes are needed to show that the
// model meets the tolerance.
func (r *run) worthTesting() bool {
	s := r.standing()
	goal := r.Tol * s.Norm
	if r.Tol == 0 || s.Error.Bound <= goal || r.Eps > 0 && s.Ratio.Bound > 1+r.Eps {
		return false
	}
	return s.Error.Value < goal && (r.held.len() == 0 || r.held.len() < r.oracle.Spent()/3 && s.Ratio.Bound < 1.1)
}

func (r *run) standing() family.Standing {
	if r.space.left.len() == 0 {
		return family.Standing{}
	}
	v := r.view
	s := family.Standing{Error: family.About(math.Sqrt(v.error.Mean), math.Sqrt(v.error.High(0.01)))}
	s.Norm = r.norm()
	// The residual on the sample holds all the excess but the noise in S.
	ratio := func(residual, removable float64) float64 {
		if v.sparseExcess+removable == 0 {
			return 1
		}
		return math.Sqrt((residual + v.sparseExcess) / max(residual-removable, 0))
	}
	// The two estimates err independently, so their margins add as squares.
	margin := math.Hypot(v.sparseBound-v.sparseExcess, (lowMargin-1)*v.lowExcess)
	s.Ratio = family.About(ratio(v.error.Mean, v.lowExcess), ratio(v.best, v.lowExcess+margin))
	switch {
	case r.held.len() > 0:
		e := sketch.MeasureEnergy(r.terms.first(r.rank).residual(r.held))
		s.Error = family.About(math.Sqrt(e.Mean), math.Sqrt(e.High(0.01)))
	case r.Tol > 0 && s.Error.Value < r.Tol*s.Norm:
		// The sample chose the model, and may flatter it.
		s.Error.Value = math.Sqrt(v.error.Mean + v.sparseExcess + v.lowExcess)
		s.Error.Bound = 3 * s.Error.Bound * s.Ratio.Bound
	}
	if r.Eps > 0 && v.best > 0 && s.Ratio.Bound < 1.3 {
		s.Needs = int(min(max(0, v.sparseExcess/(r.TargetExcess()*v.error.Mean)-1)*float64(r.sample.len()), 1<<30))
	}
	return s
}

// norm estimates ‖A‖_F as that of the model and its error together.
func (r *run) norm() float64 {
	low := r.terms.first(r.rank)
	sparse, lowNorm := dense.Norm2(r.sparse.Values()), dense.Norm2(low.values)
	total := sparse*sparse + lowNorm*lowNorm + r.view.error.Mean
	if r.Tol == 0 || len(low.values) == 0 {
		return math.Sqrt(total)
	}
	// The terms may cancel, so a tolerance needs their inner product too.
	v := low.v.vectors(false)
	sv := &side{probes: v, answers: dense.New(r.Rows, v.Cols)}
	sv.add(1, r.sparse.Sparse)
	c := low.u.coordinates(sv.answers)
	for j, value := range low.values {
		total += 2 * value * c.At(j, j)
	}
	return math.Sqrt(max(total, r.view.error.Mean))
}
