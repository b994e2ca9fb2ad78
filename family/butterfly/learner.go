package butterfly

import (
	"context"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/oracle"
)

// learner is the family prepared for one problem.
type learner struct {
	family  Family // with a leaf size, unless that is left to the tolerance
	problem contract.Problem
	shape   shape // without a leaf size, a first guess
	rank    int   // at most the smaller side; 0 if left to the tolerance
}

// Start implements [contract.Learner].
func (l *learner) Start(o *oracle.Oracle) contract.Run {
	r := run{learner: l, prober: &prober{oracle: o, stream: o.Stream("butterfly"), conjugates: l.problem.PlainSymmetric}}
	if l.rank == 0 {
		return &toleranceRun{run: r}
	}
	if _, _, fits := l.middleCost(l.rank); fits && l.problem.Method == middleMethod {
		r.middle = newMiddle(r.prober, l.shape, l.problem.PaidSides() == 1)
	}
	return &rankRun{run: r}
}

// fitted spells the family of m, and gives it the order that it was learned in.
func (l *learner) fitted(m *Model, order reversal) contract.Fitted {
	m.reversed, m.field = order, l.problem.Field
	f := l.family
	if f.Rank == 0 {
		f.Rank = m.rank()
	}
	if f.Leaf == 0 {
		f.Leaf = m.shape.leaf()
	}
	return contract.Fitted{Model: m, Family: f.String(), Notes: order.notes()}
}

// run is what the runs to a rank and to a tolerance share.
type run struct {
	*learner
	*prober
	middle *middle // nil for the levels method
	held   sketch.Store

	model    *Model // nil before the first
	stale    bool   // middle has answers that model does not use
	standing contract.Standing
}

// capped reports whether the user's cap is what limits the products, so that no
// more will be allowed later.
func (r *run) capped() bool {
	return r.problem.Budget > 0 && r.oracle.Spent()+r.oracle.Remaining() >= r.problem.Budget
}

// holdOut draws the held-out probes, or what a small budget can spare of them.
func (r *run) holdOut(ctx context.Context) error {
	count := min(heldOutProbes, r.oracle.Remaining()/8)
	if count == 0 || r.problem.Untargeted() {
		return nil
	}
	return r.held.Draw(ctx, r.oracle, r.oracle.Stream("butterfly/held-out"), count)
}

// heldEnergy estimates ‖A‖² from the held-out probes.
func (r *run) heldEnergy() float64 { return sketch.MeasureEnergy(r.held.AX).Mean }

// measure returns the squared error of an approximation, from the held-out probes.
func (r *run) measure(ctx context.Context, times product) (sketch.Energy, error) {
	residual := r.problem.Field.New(r.held.AX.Rows, r.held.Len())
	err := times(ctx, residual, r.held.X)
	residual.AddScaled(-1, r.held.AX)
	return sketch.MeasureEnergy(residual), err
}

// keepToMemory gives up the middle method for levels if the answers that it wants
// would not fit. If levels could not make up for the answers so dropped, it
// returns [oracle.ErrBudget] instead.
func (r *run) keepToMemory() error {
	m := r.middle
	if m == nil || r.middleMemory(m.shape, m.held()) <= float64(r.problem.Memory) {
		return nil
	}
	width, begun := m.held()/r.strips(m.shape), r.stale || r.model != nil
	if begun && (r.oracle.Remaining() < 3*m.held() || r.affordableRank(m.shape, width) < width) {
		return oracle.ErrBudget
	}
	r.middle, r.stale = nil, false
	return nil
}

// sample asks for what the middle method wants, and reports whether it got it
// all. Under the user's cap it wants less.
func (r *run) sample(ctx context.Context) (complete bool, err error) {
	if r.capped() {
		r.middle.ration(r.oracle.Remaining())
	}
	if err := r.middle.ask(ctx); err != nil {
		return false, err
	}
	r.stale = true
	r.standing.Needs = r.middle.pending()
	return r.standing.Needs == 0, nil
}

// newLevels returns a pass of the levels method whose bases end at nodes of the
// given size.
func (r *run) newLevels(s shape, nodeSize int) *levels {
	return &levels{prober: r.prober, shape: s, symmetric: r.problem.PaidSides() == 1,
		outer: [2]int{s.outer(rowSide, nodeSize), s.outer(colSide, nodeSize)}}
}

// result returns the best model so far. If answers have come since the last one,
// it is cut from them by build.
func (r *run) result(ctx context.Context, build func(context.Context, *draft) error) (contract.Fitted, error) {
	if r.stale {
		d, err := r.middle.draft(ctx)
		if err == nil {
			err = build(ctx, d)
		}
		if err != nil {
			return contract.Fitted{}, err
		}
	}
	if r.model == nil {
		return r.fitted(zeroModel(r.shape), reversal{}), nil
	}
	fitted := r.fitted(r.model, r.reversed)
	if r.middle == nil && r.problem.Method == middleMethod {
		fitted.Method = levelsMethod
		fitted.Notes = append(fitted.Notes, "the sketches of the middle method would not fit in memory, so the levels method ran, which takes more products")
	}
	return fitted, nil
}
