package lowrank

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// lanczos is the default method: Lanczos if A is symmetric and Golub–Kahan
// bidiagonalisation if not, with full reorthogonalisation, locking and fresh starts.
//
//  1. Run a chain from a Gaussian block until the k leading Ritz pairs seem to
//     have converged.
//  2. Lock them, and run a chain from a fresh block on what is left. One vector
//     finds one copy of a repeated value, so only this can show that none is missing.
//  3. Stop if that chain bounds what is left low enough: see [evidence]. If it
//     finds a value that belongs among the k, go on with it as in step 1.
//
// All chains share one [space], whose Ritz pairs are the model. Where the values
// fall like 1/i it takes about 1.6k + 5 products for ε = 0.1, and 2k + 10 for
// values within 1%; half as many again if A is not symmetric.
type lanczos struct {
	*learner
	oracle *oracle.Oracle
	stream *random.Stream
	width  int
	aim    shortfall // the gain is a share of the least squared error

	space  *space
	front  front
	steps  []step // since the last fresh start
	chain  *chain // nil once the front has left it
	starts int    // how many probes have begun chains
	held   sample

	evidence
	confirming bool // more steps of the chain are likely to end the run
}

func (l *learner) newLanczos(o *oracle.Oracle, width int, stream string) *lanczos {
	r := &lanczos{learner: l, oracle: o, stream: o.Stream(stream), width: width, aim: shortfall{l.excess(), l.Accuracy}}
	r.held.Transpose, r.allTerms = l.Rows < l.Cols, l.Accuracy > 0 || l.Untargeted()
	return r
}

// Step implements [contract.Run].
func (r *lanczos) Step(ctx context.Context) (contract.Standing, error) {
	before := r.oracle.Spent()
	err := r.work(ctx)
	if err == nil || errors.Is(err, oracle.ErrBudget) && r.oracle.Spent() > before {
		err = r.assess(ctx)
	}
	if err != nil {
		return contract.Standing{}, err
	}
	return r.standing(), nil
}

// work spends products on what the last assessment found wanting.
func (r *lanczos) work(ctx context.Context) error {
	if r.space == nil {
		return r.begin(ctx)
	}
	if r.proven() { // the driver wants more than was aimed for
		r.aim, r.confirming = shortfall{r.aim.gain / 16, r.aim.accuracy / 4}, false
		if r.Tol == 0 && !r.Untargeted() { // its check may have seen what the chain missed
			r.chain, r.hidden = nil, nil
		}
	}
	if !r.converged() {
		r.steer()
	}
	if r.front.width == 0 || !r.confirming && r.needsFreshStart() {
		// Half a step of Golub–Kahan may complete a pair that should be locked too.
		r.chain, r.front = nil, r.space.unpaired(r.pairs.above(r.zeroLevel), r.floor)
		if r.front.width == 0 {
			return r.restart(ctx)
		}
		return r.advance(ctx, 1)
	}
	return r.advance(ctx, r.stride())
}

// begin starts the first chain.
func (r *lanczos) begin(ctx context.Context) error {
	r.width = min(r.width, max(1, r.oracle.Remaining()/2))
	capacity := r.basisSize(r.width)*5/4 + 4 // with room, as growing copies
	s, count := newSpace(r.oracle, r.Symmetric, capacity), r.width
	if r.Cheap && r.width >= wideBlock && r.Budget == 0 {
		count += r.freshWidth() // to hold out, which saves a pass over A
	}
	if err := s.draw(ctx, &r.held, r.stream, min(count, max(1, r.oracle.Remaining()))); err != nil {
		return err
	}
	first, none := r.held.Take(r.width), s.ritz().Model
	r.space, r.starts = s, r.width
	f, answers := r.space.adopt(first)
	r.front, r.chain = f, newChain(answers, none)
	if err := r.advance(ctx, 1); err != nil {
		return err
	}
	// Two products show whether the answers are noisy. A Gaussian probe has a large
	// answer but lies among the small values, so its noise would pass for one.
	if r.oracle.Noise() > exactAnswers && r.oracle.Remaining() > 2*r.width {
		r.space, r.steps = newSpace(r.oracle, r.Symmetric, capacity), nil
		r.chain, r.front = r.space.start(first, none, r.stream)
	}
	return r.advance(ctx, r.stride())
}

// restart locks the Ritz pairs and starts a chain from held-out probes. The
// blocks grow with the starts, so that a value with many copies takes few.
func (r *lanczos) restart(ctx context.Context) error {
	count := max(1, min(max(r.freshWidth(), r.starts/3), r.oracle.Remaining()/shortestChain))
	if err := r.space.draw(ctx, &r.held, r.stream, count-r.held.Len()); err != nil {
		return err
	}
	r.chain, r.front = r.space.start(r.held.Take(count), r.pairs.converged(r.k), r.stream)
	r.starts, r.steps, r.hidden = r.starts+count, nil, nil
	return r.advance(ctx, 1)
}

// freshWidth returns the block of a fresh start.
func (r *lanczos) freshWidth() int { return min(r.width, max(4, r.Workers, r.Block)) }

// needsFreshStart reports whether only a bound on what is hidden is wanting, or
// the held-out probes see larger values than the chain does.
func (r *lanczos) needsFreshStart() bool {
	if r.held.Len() == 0 || r.held.Len()+r.oracle.Remaining() < shortestChain {
		return false
	}
	return r.needsBounds() && r.likely() || len(r.steps) > r.Sides() && r.sampledNorm() > 1.5*r.norm
}

// advance multiplies by the front, and then by the next, so many times.
func (r *lanczos) advance(ctx context.Context, steps int) error {
	for i := 0; i < steps && r.front.width > 0; i++ {
		if room := r.oracle.Remaining(); room == 0 {
			return oracle.ErrBudget
		} else if room < r.front.width {
			r.front.width, r.chain = room, nil
		}
		next, seen, err := r.space.ask(ctx, r.front)
		if err != nil {
			return err
		}
		if r.chain != nil {
			next = r.chain.advance(r.space, r.front.transpose, next)
		}
		r.front, r.steps = next, append(r.steps, seen)
		if seen.beyond < noiseMargin*seen.noise && i >= r.space.size()/smallSpace {
			break // the rank may be lower than was asked for
		}
	}
	return nil
}

// stride returns how many steps to take before the next assessment, which costs
// the cube of the space's size.
func (r *lanczos) stride() int {
	size := r.space.size()
	pairs := max(size/smallSpace, (size-max(largeSpace, 2*r.k))/2)
	if r.allTerms {
		pairs = max(pairs, r.rank-size)
	}
	if size > smallSpace && r.starts == r.width && r.norm > 0 {
		// A new pair adds at best one value of ‖C‖₂, so some are certain to be needed.
		wanting := 0.0
		if r.rank == 0 {
			wanting = (r.rest.Mean - r.Tol*r.Tol*(r.tail(0)+r.rest.Mean)) / (r.norm * r.norm)
		} else if r.Accuracy > 0 {
			wanting = float64(r.k - r.pairs.count(0.9*r.norm))
		}
		pairs = max(pairs, int(min(wanting, float64(size))/2))
	}
	return max(1, pairs*r.Sides()/max(1, r.front.width))
}

// steer turns the front to the residuals of the k leading pairs, if less than
// half of them lies along it. That happens when a chain was left too soon.
func (r *lanczos) steer() {
	weights := make([]float64, min(r.k, r.pairs.Rank()))
	for j := range weights {
		allowed := math.Sqrt(r.aim.gain * (r.tail(r.k) + r.rest.Mean))
		if r.Accuracy > 0 {
			allowed = min(allowed, math.Sqrt(r.aim.accuracy)*math.Abs(r.pairs.s[j]))
		}
		weights[j] = 1 / max(allowed, r.floor)
	}
	weighted := func(transpose bool) dense.Mat {
		m := r.pairs.open(transpose).ColRange(0, len(weights)).Clone()
		m.ScaleCols(weights)
		return m
	}
	transpose := !r.Symmetric && weighted(true).Norm() > weighted(false).Norm()
	ahead, best := weighted(r.front.transpose).RowRange(0, r.front.width), weighted(transpose)
	if 2*ahead.SumSquares() < best.SumSquares() {
		width := max(r.width, r.front.width)
		r.chain, r.front, r.confirming = nil, r.space.lead(best, roundoff*best.Norm(), transpose), false
		r.front.width = min(width, r.front.width)
	}
}

// Fitted implements [contract.Run].
func (r *lanczos) Fitted(context.Context) (contract.Fitted, error) {
	if r.space == nil {
		return r.fitted(r.zero()), nil
	}
	core, all := r.space.core(), r.pairs.Model
	// Where the pairs may not have converged, the open directions have much to add.
	if r.space.exhausted() || r.Tol == 0 && (r.Untargeted() || !r.proven()) {
		all = decompose(core, r.Symmetric)
	}
	m := r.member(all.above(r.zeroLevel), r.k)
	fitted := r.fitted(r.space.lift(m))
	fitted.Residuals = r.space.residuals(core, m, r.norm/3)
	fitted.NoiseLimit = noiseLimit(fitted.Model.(*Model), r.oracle.Floor(), r.answerNoise())
	fitted.Notes = noiseNote(m, max(r.floor, r.secondOrderNoise()))
	if m.Rank() < r.rank && !r.allTerms && r.norm > r.floor {
		fitted.Notes = append(fitted.Notes, fmt.Sprintf("the target took only %d terms; set accuracy to get all %d", m.Rank(), r.rank))
	}
	return fitted, nil
}
