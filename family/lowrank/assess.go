package lowrank

import (
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sketch"
)

// view is where a Lanczos run stood when it was last assessed.
type view struct {
	spectrum
	gains
	all                 *Model // the core, decomposed
	stale               bool   // the core has grown since
	k                   int    // the model's rank
	kept                []float64
	openLeft, openRight dense.Mat // the open parts of the model's vectors

	reach   float64 // an estimate of ‖C‖₂
	hopeful float64 // a low estimate of C's energy, if nothing is hidden in it
	pace    pace
}

// assess updates the view, and passes judgement on a witness.
func (r *lanczos) assess() {
	v := &r.view
	// A witness changes a large model little until it fails, so spare the SVD.
	v.stale = r.testing && r.space.size() > smallCore && r.Tol == 0
	if !v.stale {
		r.decompose()
	}
	r.estimateGains()
	if r.testing && r.refuted() {
		r.dismiss()
		if v.stale {
			r.assess()
		}
	}
}

// gauge brings the estimate of C's energy up to date.
func (r *lanczos) gauge() {
	rest := &r.view.rest
	switch {
	case r.space.exhausted():
		*rest = sketch.Energy{Freedom: 1}
	case r.held.Len() > 0:
		*rest = sketch.MeasureEnergy(r.space.remainder(r.held))
	default:
		rest.Mean = max(0, rest.Mean-r.space.absorbed)
	}
	r.view.current = r.held.Len() > 0 || r.space.exhausted()
	r.witnessed = max(0, r.witnessed-r.space.absorbed)
	r.space.absorbed = 0
}

// decompose takes the SVD of the core, and chooses the rank if that is left open.
func (r *lanczos) decompose() {
	r.gauge()
	v := &r.view
	v.all = decompose(r.space.core, r.Symmetric)
	v.setValues(v.all, r.PSD)
	v.k = r.rankFor(v.spectrum)
	v.kept = v.leading(max(v.k, 1))
	model := r.member(v.all, v.k)
	v.openLeft, v.openRight = r.space.left.openPart(model.u), r.space.right.openPart(model.v)
}

func (r *lanczos) estimateGains() {
	v := &r.view
	v.reach = r.reach()
	r.judgeRest()
	v.turning = pulls(v.openLeft, v.kept, v.reach).SumSquares() + pulls(v.openRight, v.kept, v.reach).SumSquares()
	v.spread = spreadGain(v.kept, max(v.reach, v.level()), v.rest.Mean)
	r.heedPace()
	v.findHidden(v.kept, repeatable(v.values, r.width), r.first, r.witness)
	if v.current {
		v.hidden, v.likely = min(v.hidden, v.rest.High(errorRisk)), min(v.likely, v.rest.Mean)
	}
	if r.space.exhausted() {
		v.gains = gains{}
	}
}

// reach estimates ‖C‖₂ from the last few links, or from all of a witness's.
func (r *lanczos) reach() float64 {
	window := 2 * r.Sides()
	switch {
	case r.testing:
		window = len(r.trail)
	case r.front.Cols >= wideBlock:
		window = r.Sides()
	}
	return reachOf(r.trail[max(0, len(r.trail)-window):])
}

// heedPace corrects the guess by the gains of the last steps. Those of a single
// vector are too erratic to go by, but those of a wide block fall smoothly.
func (r *lanczos) heedPace() {
	v := &r.view
	if r.front.Cols < wideBlock || r.restarts > 0 {
		return
	}
	v.pace.observe(v.kept, len(r.trail))
	if remaining, ok := v.pace.remaining(); ok && v.guess() > 0 {
		factor := max(0.25, min(2*remaining/v.guess(), 3))
		v.turning, v.spread = factor*v.turning, factor*v.spread
	}
}

// judgeRest sets how far the estimate of C's energy can be trusted, which
// depends on how many directions share that energy. Only a witness, or several
// probes, can have noticed those that the current chain is blind to.
func (r *lanczos) judgeRest() {
	v := &r.view
	deviations := 1.9
	if r.restarts > 1 {
		deviations = 2.9 // each restart is another chance to be misled
	}
	mean, directions := v.rest.Mean, v.rest.Freedom*v.rest.Directions/2
	if top := v.kept[0]; directions == 0 && top != 0 {
		directions = mean / (top * top)
		if r.witness != nil {
			// The witness that bounds what is hidden must agree about the energy.
			mean, directions = min(mean, r.witnessed), max(directions, r.witness.directions())
		}
	}
	v.low = lowEnergy(mean, directions, deviations)
	v.hopeful = v.low
	if (r.witness == nil || r.exposed) && v.reach > 0 {
		v.hopeful = max(v.low, lowEnergy(v.rest.Mean, 2*v.rest.Mean/(v.reach*v.reach), deviations))
	}
}

// lowEnergy lowers a sampled energy by some standard deviations of its root.
func lowEnergy(mean, freedom, deviations float64) float64 {
	return mean * math.Pow(max(0, 1-deviations/math.Sqrt(2*freedom)), 2)
}

// level returns the held-out probes' own lower estimate of ‖C‖₂, or 0.
func (v *view) level() float64 {
	if v.rest.Directions == 0 {
		return 0
	}
	return math.Sqrt(v.rest.Mean / v.rest.Directions)
}

// soberGuess is the guess without what the reach remembers of a large value that
// has just joined the model. Held-out probes estimate the sum of the fourth
// powers of C's values, which bounds the largest.
func (v *view) soberGuess() float64 {
	reach := math.Sqrt(v.rest.Mean / math.Sqrt(v.rest.Directions))
	if !v.current || !(reach < v.reach) {
		return v.guess()
	}
	share := min(1, reach/(typicalPull*v.reach)) // an open part may lie along the largest
	return min(v.guess(), share*share*v.turning+spreadGain(v.kept, reach, v.rest.Mean))
}

// within reports whether a gain that is yet to be made is within the aim.
func (r *lanczos) within(gain float64) bool {
	return gain <= r.excess*r.view.leastError(r.view.k, gain)
}

// seemsWithin is within, if C holds no surprises.
func (r *lanczos) seemsWithin(gain float64) bool {
	hoped := r.view.spectrum
	hoped.low = r.view.hopeful
	return gain <= r.excess*hoped.leastError(r.view.k, gain)
}

// shortfall returns how much squared error must still go, if any.
func (r *lanczos) shortfall() float64 {
	v := &r.view
	forEps := v.guess() - r.excess*(v.tail(v.k)+v.rest.Mean)
	forTol := v.tail(v.k) + v.rest.Mean - r.Tol*r.Tol*(v.tail(0)+v.rest.Mean)
	switch {
	case r.rank == 0:
		return forTol
	case r.Tol > 0:
		return min(forEps, forTol)
	}
	return forEps
}

func (r *lanczos) standing() family.Standing {
	v := &r.view
	s := r.stand(v.spectrum, v.guess(), v.bound(), r.oracle.Remaining())
	if r.Eps == 0 {
		s.Ratio.Value = v.likelyRatio(v.k, v.soberGuess())
	}
	if r.Eps > 0 && v.likely > v.guess() {
		s.Ratio.Value = min(s.Ratio.Bound, v.likelyRatio(v.k, v.likely))
	}
	if !r.filled() && !r.space.exhausted() {
		s.Ratio.Bound = math.Inf(1)
	}
	if r.Tol == 0 && r.trail[len(r.trail)-1].beside > 3*s.Error.Value {
		s.Error.Bound = math.Inf(1) // one probe may have been unlucky
	}
	s.Final = r.space.exhausted() || r.Tol == 0 && r.excess < roundoff
	return s
}
