package butterfly

import (
	"context"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
)

// assess sets the standing of the model just built, and the next width.
//
// The best member may be far above the lower bound from the middle blocks. So the
// bound that the driver judges is to what more products could reach: the error of
// a model cut from an exact draft. The ratio to the lower bound is reported only
// where it agrees with that.
func (r *rankRun) assess(ctx context.Context, d *draft, tail float64) error {
	miss, err := r.measure(ctx, d.times(anyRank))
	if err != nil {
		return err
	}
	total, err := r.measure(ctx, r.model.times)
	if err != nil {
		return err
	}
	if r.middle == nil {
		r.noteWidth(miss.Mean)
	}
	lower := max(tail, d.beyond(r.rank)-miss.Mean)

	// excess is the squared error that more products could remove, as a share of
	// the rest. They can remove no more than the error of the draft.
	excess := miss.Upper() / max(0, min(total.Mean, r.lost+miss.Mean)-miss.Upper())
	if r.slow {
		flat, err := r.excessOverFlatTail(ctx, d, lower, total)
		if err != nil {
			return err
		}
		excess = min(excess, flat)
	}
	r.standing = contract.Standing{Norm: math.Sqrt(d.beyond(0) + miss.Mean), Error: contract.Measured(total)}
	if total.Mean > 0 {
		r.overLower = math.Sqrt(total.Mean / lower)
		r.standing.Ratio = contract.About(r.overLower, math.Sqrt(1+excess))
		if r.overLower > max(r.standing.Ratio.Bound, 1+r.problem.Eps) {
			r.standing.Ratio = contract.AtMost(r.standing.Ratio.Bound) // the lower bound is too loose to estimate anything
		}
	}

	allowed := r.allowed(r.lost)
	r.plan(allowed * r.lost)
	if r.slow {
		r.forecast(excess / allowed)
	}
	return nil
}

// forecast raises what the run says it needs, given an excess that is over the
// target by a factor and falls as 1/width. The excess is a bound whose margins
// shrink too, so it is discounted, except where the driver must now choose between
// going on and reading.
func (r *rankRun) forecast(over float64) {
	more := float64(r.width*r.strips(r.shape)) * (over - 1)
	if r.standing.Needs <= r.oracle.Remaining() {
		if r.width <= 4*r.rank || math.IsInf(over, 1) {
			return
		}
		more /= forecastDiscount
	}
	if more > float64(r.standing.Needs) {
		r.standing.Needs = int(min(more, math.MaxInt32))
	}
}

// excessOverFlatTail bounds the excess where the error of the draft is mostly a
// flat tail, which no member holds. It is a heuristic.
func (r *rankRun) excessOverFlatTail(ctx context.Context, d *draft, lower float64, total sketch.Energy) (float64, error) {
	middle, err := r.measure(ctx, d.times(r.rank))
	if err != nil {
		return 0, err
	}
	// What the outer levels cut is partly the matrix, which raises the error, and
	// partly the error of the sketches, which lowers it. The held-out probes give
	// the difference of the two, and the draft gives their sum.
	outer := max(0, r.lost-d.beyond(r.rank)+total.Mean-middle.Mean) / 2
	reach := lower + outer
	return max(0, total.Upper()-reach) / reach, nil
}

// ratioNote says what is known of the ratio, given the error over the lower bound
// and a bound on it over the error that unlimited products would give.
func ratioNote(overLower, overReach float64) string {
	note := "the best member is not known"
	if overLower < math.Inf(1) {
		note += fmt.Sprintf("; by a lower bound from the blocks of the middle level, the ratio is between 1 and about %.3g", max(1, overLower))
	}
	if overReach < math.Inf(1) {
		note += fmt.Sprintf("; eps is held against the error that unlimited products would give, and the model is within about %.3g times that", overReach)
	}
	return note
}
