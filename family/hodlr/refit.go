package hodlr

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/family/internal/hier/peel"
	"github.com/matprobe/matprobe/internal/oracle"
)

// refitStage is the default method once it fits the HODLR factors themselves, by
// Gauss–Newton steps on all the products.
//
// A round fits without its Gaussian probes and then with them. With s their squared
// error under the first fit, and x half its fall under the second, the squared ratio to
// the best error is about s/(s − x). The run stops when a bound on that is within
// (1+ε)², and the round has cut s by less than the same share.
type refitStage struct {
	*peel.Refinement
	method string
	rank   int // of the fit

	// vouchAt is the products from which the ratio is vouched for. On Gaussian
	// probes alone the fit is worse than its estimate shows.
	vouchAt int

	error  contract.Estimate // after the last round; unknown before the first
	excess float64           // of squared error over the least, as a share of that

	// The last clear fall in the error: to what, and after how many products.
	fellTo float64
	fellAt int
}

func (r *run) startRefit(start *peel.Matrix, method string) {
	f := peel.NewRefinement(start, r.asker(r.oracle), r.oracle.Stream("hodlr/refit"))
	for _, pairs := range append([]contract.Pairs{r.pairs()}, r.peeling.asked...) {
		f.Add(pairs)
	}
	r.peeling = peelingStage{}
	r.refit = &refitStage{
		Refinement: f, method: method, rank: max(start.Rank(), r.rank+extraRank),
		vouchAt: 3 * r.sketch.Columns() * r.sides() / 2, excess: math.Inf(1), fellTo: math.Inf(1),
	}
}

// plan returns the next round. The first after peeling only measures, since a
// member needs nothing more.
func (r *run) plan() peel.Round {
	f, spent, sides := r.refit, float64(r.oracle.Spent()), r.sides()
	count := longestRound * spent
	if f.excess < 1 && r.problem.Eps > 0 {
		count = min(count, max(shortestRound*spent, roundAim*float64(r.refitNeeds())))
	}
	width := max(int(count), 3*fewestHeld, r.problem.Block) / sides
	if !f.error.Known && f.method == peeled {
		width = fewestHeld / sides
	}
	if left := r.oracle.Remaining() / sides; left < width+2*fewestHeld/sides {
		width = left
	}
	gaussian := min(width, max(width/4, 2*fewestHeld/sides))
	floor := r.exact()
	if r.rank == 0 {
		floor = max(floor, r.goal*r.sketch.Norm()/2)
	}
	return peel.Round{Aimed: width - gaussian, Gaussian: gaussian, Rank: f.rank, Keep: r.rank, Floor: floor}
}

// refitNeeds returns the products that bring the excess within what is allowed,
// if it falls in inverse proportion to them.
func (r *run) refitNeeds() int {
	return int(min(float64(r.oracle.Spent())*max(0, r.refit.excess/hier.Excess(r.problem)-1), float64(r.problem.Rows))) + 1
}

// refine takes one round of the refit.
func (r *run) refine(ctx context.Context) (contract.Standing, error) {
	if r.rank == 0 {
		r.goal = r.tolerance.Goal()
	}
	f, round := r.refit, r.plan()
	if round.Gaussian*r.sides() < fewestHeld {
		return contract.Standing{}, oracle.ErrBudget
	}
	v, err := f.Advance(ctx, round)
	if err != nil {
		return contract.Standing{}, err
	}
	f.error, r.model = contract.Measured(v.Error), member{}
	if f.error.Value < clearFall*f.fellTo {
		f.fellTo, f.fellAt = f.error.Value, r.oracle.Spent()
	}
	if r.rank == 0 {
		return r.refinedToTolerance(ctx)
	}
	return r.refinedToRank(ctx, v)
}

func (r *run) refinedToRank(ctx context.Context, v peel.Verdict) (contract.Standing, error) {
	m, err := r.cutRefit(ctx)
	if err != nil {
		return contract.Standing{}, err
	}
	f, squared := r.refit, v.Error.Mean
	// The estimate sees the fit's variance but not its bias. That is small if the
	// best member leaves flat noise, and larger if it leaves terms that the richer
	// fit can find.
	bias := 1 + min(1, biasSlope*m.Distance*m.Distance/squared)
	excess, bound := bias*v.Excess, excessMargin*bias*v.Excess+v.Spread
	var ratio contract.Estimate
	if f.excess = math.Inf(1); 0 < excess && bound < squared {
		if r.oracle.Spent() >= f.vouchAt {
			// A fit that is still improving quickly may have far to go.
			f.excess = max(bound/(squared-bound), v.Fall/squared)
		}
		ratio = contract.About(math.Sqrt(squared/(squared-excess)), math.Sqrt(1+f.excess))
	}
	m.Distance = 0 // the error was measured after the cut
	s := r.adopt(m, f.error, ratio)
	if r.problem.Eps > 0 && f.excess < 3*hier.Excess(r.problem) {
		s.Needs = r.refitNeeds() / 2 // the excess often falls faster
	}
	return s, nil
}

func (r *run) refinedToTolerance(ctx context.Context) (contract.Standing, error) {
	f, spent := r.refit, r.oracle.Spent()
	if r.tolerance.Reached(f.error) {
		m, err := r.cutRefit(ctx)
		if err != nil {
			return contract.Standing{}, err
		}
		r.model = m
		return r.tolerance.Inside(f.error, m.Trim), nil
	}
	if spent > f.fellAt {
		f.rank += max(1, f.rank/4)
	}
	s := r.tolerance.Outside(f.error)
	if s.Final = spent > 2*f.fellAt; spent > 3*f.fellAt/2 {
		s.State = contract.Stalled
	}
	return s, nil
}

// cutRefit returns the member that the refit leads to.
func (r *run) cutRefit(ctx context.Context) (member, error) {
	e := r.refit.error
	return r.truncate(ctx, r.refit.Fit(), r.tolerance.Room(e), e.Value/4)
}
