package sum

import (
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
)

// assessment is what the run's own pairs say of its estimate, in squared norms.
type assessment struct {
	error sketch.Energy
	best  float64 // a cautious estimate of the least error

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
	v.error.Mean = max(v.error.Mean/2, v.error.Mean-square(dense.Norm2(r.terms.first(r.width).values[len(low.values):])))
	v.error.Freedom = max(1, v.error.Freedom*free/p)
	v.best = v.error.Low(0.1)

	leads := []lead{r.ritzResiduals(r.terms.u, r.terms.v, v.error.Mean), r.missedDirections(rest.y, gram, free)}
	if !r.Symmetric {
		leads = append(leads, r.ritzResiduals(r.terms.v, r.terms.u, v.error.Mean))
	}
	for _, l := range leads {
		v.lowExcess += l.total()
		if l.side.len() < l.side.probes.Rows && l.total() > v.lead.total() {
			v.lead = l
		}
	}
	r.view = v
}

// ritzResiduals returns the parts of the vectors f that lie outside their own side's
// probes. A term misses what the corner holds along them.
func (r *run) ritzResiduals(f, partner factor, energy float64) lead {
	values := r.terms.values
	count := min(r.width, len(values))
	if count == 0 || f.other.len() == 0 {
		return lead{side: f.own}
	}
	tail := 0.0 // the squared size of what the corner can do to a unit vector
	if len(values) > r.width {
		tail = square(values[r.width]) * (1 + 1.5/float64(len(r.space.sides())*len(r.space.sides())))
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

// missedDirections returns the directions, outside the left probes, that stand out of
// the sample's residual by more than the weakest terms of L. It overwrites the
// Gram matrix of that residual.
func (r *run) missedDirections(residual, gram dense.Mat, free float64) lead {
	left := r.space.left
	inside := dense.TMul(left.probes, residual)
	dense.Gemm(true, false, -1, inside, inside, 1, gram)
	_, energies, v := dense.SVD(gram)
	l := lead{side: left}
	// Noise alone spreads the eigenvalues up to this edge.
	edge := energies[len(energies)/3] * math.Pow(1+math.Sqrt(float64(len(energies))/float64(residual.Rows)), 2)
	for j, energy := range energies[:min(r.rank, len(energies))] {
		gain := (energy - edge) / max(free, 1)
		weakest := r.rank - 1 - j
		if r.near != nil {
			weakest = r.width // the estimate can grow, so no term need make room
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

// sampleFirst reports whether the next probes should be random ones, for S.
func (r *run) sampleFirst() bool {
	v, room := r.view, r.TargetExcess()*r.best()
	if r.lean {
		room *= 1.7 // it has little memory for more random probes
	}
	switch {
	case len(v.lead.gains) == 0:
		return true
	case v.lead.side.len() == 0:
		return false
	case v.lowExcess < settledShare*room && r.vouches():
		// A flat spectrum promises a little for ever, and the time for a step grows with the space.
		return v.lead.gains[0]*float64(r.width)/float64(v.lead.side.len()) <= v.sparseBound/float64(r.sample.len()) ||
			v.lead.side.len() > longSpace*(r.width+spareTerms)
	}
	return v.lead.gains[0] <= v.sparseBound/float64(r.sample.len()) && v.sparseBound > room/2
}

// moreProbes returns how many directions of the lead to take at once.
func (r *run) moreProbes() int {
	v := r.view
	gains := v.lead.gains
	if r.Block > 0 {
		return min(r.Block, len(gains))
	}
	// Fewer steps cost more products, and save time worth having only on a large matrix.
	if r.Cheap && r.Budget == 0 && r.Rows*r.Cols >= 2000*2000 || v.lead.side.len() == 0 || r.vouches() {
		return len(gains)
	}
	// A probe removes only part of what it promises.
	over := v.lowExcess - max(r.TargetExcess()*r.best()-v.sparseBound, r.TargetExcess()*r.best()/3)/lowMargin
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
	room := max(r.TargetExcess()*r.best()-lowMargin*v.lowExcess, r.TargetExcess()*r.best()/2)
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

// standing takes the squared error to be the energy of the sample's residual, plus
// the model's distance from the estimate. A better member could shed the variance
// of S, and what ritzResiduals and missedDirections promise for L.
func (r *run) standing() contract.Standing {
	if r.space.left.len() == 0 {
		return contract.Standing{}
	}
	v, energy := r.view, r.view.error.Mean+r.truncation()
	s := contract.Standing{Error: contract.About(math.Sqrt(energy), math.Sqrt(v.error.High(0.01)+r.truncation()))}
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
	s.Ratio = contract.About(ratio(energy, v.lowExcess), ratio(r.best(), v.lowExcess+margin))
	if s.Ratio.Bound > math.Sqrt(1+contract.DefaultExcess) { // what the run cannot see may then be much
		s.Ratio.Value = math.Sqrt(s.Ratio.Value * s.Ratio.Bound)
	}
	if r.reduced != nil && r.reduced.before > 0 { // the bound is only that of L, for this S
		s.Ratio.Value = max(s.Ratio.Value, math.Sqrt(v.error.Mean/r.reduced.before))
	}
	switch {
	case r.held.len() > 0:
		e := sketch.MeasureEnergy(r.heldResidual())
		s.Error = contract.About(math.Sqrt(e.Mean), math.Sqrt(e.High(0.01)))
	case r.Tol > 0 && s.Error.Value < r.Tol*s.Norm:
		// The sample chose the model, and may flatter it.
		s.Error.Value = math.Sqrt(energy + v.sparseExcess + v.lowExcess)
		s.Error.Bound = 3 * s.Error.Bound * s.Ratio.Bound
	}
	// The doubt in S falls as the reciprocal of the sample.
	needs := func(doubt float64) int {
		return int(min(max(0, doubt/(r.TargetExcess()*energy)-1)*float64(r.sample.len()), 1<<30))
	}
	switch {
	case r.Eps == 0 || r.best() == 0:
	case r.part.movable():
		s.Needs = needs(v.sparseBound)
	case s.Ratio.Bound < 1.3:
		s.Needs = needs(v.sparseExcess)
	}
	return s
}

// norm estimates ‖A‖_F as that of the model and its error together.
func (r *run) norm() float64 {
	low := r.terms.first(r.width)
	sparse, lowNorm := dense.Norm2(r.sparse.Values()), dense.Norm2(low.values)
	total := sparse*sparse + lowNorm*lowNorm + r.view.error.Mean
	if r.Tol == 0 && r.near == nil || len(low.values) == 0 {
		return math.Sqrt(total)
	}
	// The terms may cancel, so a tolerance or a coherent L needs their inner product too.
	v := low.v.vectors(false)
	sv := &side{probes: v, answers: dense.New(r.Rows, v.Cols)}
	sv.add(1, r.sparse.Sparse)
	c := low.u.coordinates(sv.answers)
	for j, value := range low.values {
		total += 2 * value * c.At(j, j)
	}
	return math.Sqrt(max(total, r.view.error.Mean))
}

// best returns a cautious estimate of the squared error of the model.
func (r *run) best() float64 { return r.view.best + r.truncation() }

// heldResidual returns what the model leaves of the held-out pairs.
func (r *run) heldResidual() dense.Mat {
	if r.near == nil {
		return r.terms.first(r.rank).residual(r.held)
	}
	y := r.held.less(difference(r.near.sparse, r.sparse.Sparse))
	dense.Gemm(false, false, -1, r.near.scaledU(), dense.TMul(r.near.v, r.held.probes), 1, y)
	return y
}
