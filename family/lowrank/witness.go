package lowrank

import (
	"context"
	"math"
)

// longestWitness is how many steps a witness gets to reach a verdict.
const longestWitness = 96

// inquiry is the search for singular values that the first chain cannot see.
type inquiry struct {
	witness     *chain
	testing     bool // the trail is the witness's, and has no verdict yet
	restarts    int
	witnessed   float64 // C's energy according to the witness
	reachBefore float64 // the estimate of ‖C‖₂ when it started

	exposed bool // it found values well beyond that
	wanting int  // how many of the model's values those could replace
}

// doubtful reports whether a fresh start is the best use of the next products:
// because the held-out probes see more than the chain does, or because only
// what may be hidden keeps the run from its aim.
func (r *lanczos) doubtful() bool {
	v := &r.view
	if len(r.trail) > r.Sides() && v.level() > 1.5*v.reach {
		return true
	}
	needsRatio := r.rank > 0 || r.Eps > 0
	if !needsRatio || !r.filled() || v.rest.Freedom == 0 || r.within(v.turning+v.hidden) {
		return false
	}
	// A chain finds one copy, so if there are more leave it as soon as that has settled.
	return r.seemsWithin(v.guess()) || r.exposed && !r.within(v.likely) && r.settled()
}

// settled reports whether the model's vectors have little to gain from the
// current chain. Its last link tells that better than the reach, which
// remembers a large value for some steps after it has joined the model.
func (r *lanczos) settled() bool {
	share := min(1, r.trail[len(r.trail)-1].beside/r.view.reach)
	return r.within(16 * share * share * r.view.turning)
}

// restart starts a witness. After many that failed it starts several chains
// at once instead, so that a value with many copies costs few SVDs.
func (r *lanczos) restart(ctx context.Context) error {
	r.restarts++
	if count := min(r.restarts/4, r.wanting); count > 1 && r.space.size() > smallCore {
		r.restarts += count
		return r.seed(ctx, count)
	}
	if r.held.Len() == 0 {
		if err := r.held.Draw(ctx, r.oracle, r.stream, 1); err != nil {
			return err
		}
	}
	r.gauge()
	r.reachBefore, r.witnessed = r.view.reach, r.view.rest.Mean
	r.witness, r.testing, r.exposed = r.start(1), true, false
	return nil
}

// seed starts a block of chains, and runs it as long as the last witness ran.
func (r *lanczos) seed(ctx context.Context, count int) error {
	count = max(1, min(count, r.oracle.Remaining()/shortestChain))
	if err := r.held.Draw(ctx, r.oracle, r.stream, count); err != nil {
		return err
	}
	r.exposed, r.testing, r.wanting = false, false, 0
	r.start(count)
	return r.advance(ctx, max(len(r.witness.links), r.Sides()))
}

// refuted reports whether more steps of the witness cannot show that the run
// is within its aim.
func (r *lanczos) refuted() bool {
	v := &r.view
	switch {
	case r.within(v.bound()):
		return false
	case r.front.Cols == 0 || len(r.trail) >= longestWitness:
		return true
	}
	return len(r.trail) >= 2 && !r.within(v.turning+max(v.spread, v.likely))
}

// dismiss lets the witness go on as an ordinary chain, and notes what it found.
func (r *lanczos) dismiss() {
	v := &r.view
	r.testing, r.exposed, r.wanting = false, v.reach > 1.3*r.reachBefore, 0
	for _, value := range v.kept {
		if r.exposed && math.Abs(value) < 0.9*v.reach {
			r.wanting++
		}
	}
}
