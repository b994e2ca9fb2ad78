package butterfly

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
)

// assess sets the standing of the model just built, and the next width.
//
// The best member may be far above the lower bound from the middle blocks. So the
// bound that the driver judges is to what more products could reach: the error of
// a model cut from an exact draft. The ratio to the lower bound is reported only
// where it agrees with that.
func (r *rankRun) assess(ctx context.Context, d *draft, unreached float64) error {
	miss, _, err := r.measure(ctx, d.times(anyRank))
	if err != nil {
		return err
	}
	total, squares, err := r.measure(ctx, r.model.times)
	if err != nil {
		return err
	}
	if r.middle == nil {
		r.arrive(miss.Mean)
	}
	lower := max(unreached, d.beyond(r.rank)-miss.Mean)

	// excess is the squared error that more products could remove, as a share of
	// the rest. They can remove no more than the error of the draft.
	excess := miss.High(risk) / max(0, min(total.Mean, r.lost+miss.Mean)-miss.High(risk))
	if r.slow {
		flat, err := r.excessOverFlatTail(ctx, d, lower, total, squares)
		if err != nil {
			return err
		}
		excess = min(excess, flat)
	}
	r.standing = contract.Standing{Norm: math.Sqrt(d.beyond(0) + miss.Mean), Error: estimate(total)}
	if total.Mean > 0 {
		r.overLower = math.Sqrt(total.Mean / lower)
		r.standing.Ratio = contract.About(r.overLower, math.Sqrt(1+excess))
		if r.overLower > max(r.standing.Ratio.Bound, 1+r.problem.Eps) {
			r.standing.Ratio = contract.AtMost(r.standing.Ratio.Bound) // the lower bound is too loose to estimate anything
		}
	}
	r.modelWidth, r.squares = r.width, squares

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
		more /= 4
	}
	if more > float64(r.standing.Needs) {
		r.standing.Needs = int(min(more, math.MaxInt32))
	}
}

// excessOverFlatTail bounds the excess where the error of the draft is mostly a
// flat tail, which no member holds. It is a heuristic.
func (r *rankRun) excessOverFlatTail(ctx context.Context, d *draft, lower float64, total sketch.Energy, squares []float64) (float64, error) {
	middle, _, err := r.measure(ctx, d.times(r.rank))
	if err != nil {
		return 0, err
	}
	// What the outer levels cut is partly the matrix, which raises the error, and
	// partly the error of the sketches, which lowers it. The held-out probes give
	// the difference of the two, and the draft gives their sum.
	outer := max(0, r.lost-d.beyond(r.rank)+total.Mean-middle.Mean) / 2
	reach := lower + outer
	removable := max(0, total.High(risk)-reach)
	excess := removable / reach
	if trend := r.trend(squares, removable); trend < total.Mean {
		excess = min(excess, trend/(total.Mean-trend))
	}
	return excess, nil
}

// trend sharpens a bound on the squared error that more products could remove,
// from the change since the last model. That error falls as 1/(w + h) with the
// width w, where h is the width at which half of the gain is made.
func (r *rankRun) trend(squares []float64, removable float64) float64 {
	const margin = 1.5
	gain := r.heldEnergy() - stat.Mean(squares, nil)
	if r.modelWidth < 2*r.rank || r.width <= r.modelWidth || len(squares) < 4 || gain <= 0 {
		return math.Inf(1)
	}
	falls := make([]float64, len(squares))
	for k := range falls {
		falls[k] = r.squares[k] - squares[k]
	}
	mean, deviation := stat.MeanStdDev(falls, nil)
	fall := math.Abs(mean) + 2.5*stat.StdErr(deviation, float64(len(falls)))
	half := float64(r.width) * removable / gain
	return margin * fall * (float64(r.modelWidth) + half) / float64(r.width-r.modelWidth)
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
