package sum

import (
	"cmp"
	"context"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// firstSample returns how many random probes the run starts with: enough to tell
// the terms apart, and for the sparse term to take its share of the default
// excess. That share is larger if its probes are many more than those of L.
func (l *learner) firstSample() int {
	excess, share := max(l.TargetExcess(), contract.DefaultExcess), 0.5
	if !l.Symmetric && l.part.probes(excess/2) > 4*(l.rank+spareTerms) {
		share = 0.75
	}
	return max(l.rank+l.part.probes(0.5), l.part.probes(share*excess))
}

// run is the method at work: see [Family].
type run struct {
	*learner
	oracle *oracle.Oracle
	stream *random.Stream
	lean   bool
	notes  []string

	// Products with A − S.
	sample *sketch.Store // random probes, to which S is fitted
	space  *space        // chosen probes, which give L
	held   *sketch.Store // random probes that are fitted to nothing, for a tolerance

	// The estimate S + L of A. It is a member, and the model, unless L is coherent or
	// the model is to precondition.
	sparse       sparseTerm
	terms        terms        // the leading Ritz triplets
	termCount    int          // how many of them belong to L
	unprobed     int          // how many of those a budget left no probes for
	sparseFamily part         // the family of S: part, or its doubled form once L is coherent
	leverage     [2][]float64 // of the rows and columns of L: see [regression]

	conversion *conversion // set once L is coherent
	reduced    *reduction  // set if a preconditioner keeps only a share of S

	assessed assessment
	scratch  dense.Mat        // the memory of the last remainder
	model    *contract.Fitted // nil if there have been steps since it was made
}

// Start implements [contract.Learner].
func (l *learner) Start(o *oracle.Oracle) contract.Run {
	r := &run{learner: l, oracle: o, stream: o.Stream("sum"), sample: l.newStore(false), held: l.newStore(false)}
	r.lean, r.sparseFamily, r.termCount = l.startsLean(), l.part, l.rank
	r.sparse.Sparse = l.part.zero()
	r.clearSpace()
	return r
}

// Step implements [contract.Run].
func (r *run) Step(ctx context.Context) (contract.Standing, error) {
	if r.oracle.Remaining() == 0 {
		return contract.Standing{}, oracle.ErrBudget
	}
	r.model = nil
	if err := r.spend(ctx); err != nil {
		return contract.Standing{}, err
	}
	if r.conversion == nil && r.reduced == nil && r.hasLowRank() && r.coherent(r.leverage[0], r.leverage[1]) {
		if r.Memory > 0 && r.conversionMemory() > r.Memory { // so it can never bound its ratio
			return contract.Standing{Error: r.standing().Error, Norm: r.norm(), Final: true}, nil
		}
		if err := r.beginConversion(ctx); err != nil {
			return contract.Standing{}, err
		}
	}
	if r.conversion != nil { // step 4
		if err := r.convert(ctx); err != nil {
			return contract.Standing{}, err
		}
	}
	return r.standing(), nil
}

// spend asks for one block of products, and fits the estimate again.
func (r *run) spend(ctx context.Context) error {
	switch {
	case r.sample.Len() == 0: // step 1
		return r.separate(ctx, r.affordableSample())
	case !r.hasLowRank() && r.mayLackEntries(): // step 1 again
		return r.separate(ctx, cmp.Or(r.Block, (r.sample.Len()+15)/16*4))
	case !r.hasLowRank(): // steps 2 and 3
		return r.startSpace(ctx)
	case r.needsHeldOut():
		return r.holdOut(ctx)
	case r.prefersRandomProbes(): // steps 5 and 3
		return r.growSample(ctx)
	}
	return r.growSpace(ctx)
}

// hasLowRank reports whether the search space has been started.
func (r *run) hasLowRank() bool { return r.space.left.Len() > 0 }

// mayLackEntries reports whether entries that have not been found may be most of the
// error, and there are products to spare for finding them before L.
func (r *run) mayLackEntries() bool {
	cost := r.sample.Len()/4 + 4 + 2*(r.rank+spareTerms) // of more probes, and then of L
	return r.sparse.bound > r.sparse.error/2 && r.sample.Len() < 2*r.firstSample() && r.oracle.Remaining() >= cost
}

// setSparse makes e the sparse term.
func (r *run) setSparse(e sparseTerm) {
	change := difference(e.Sparse, r.sparse.Sparse)
	for _, s := range append(r.space.sides(), r.sample, r.held) {
		addProducts(s, -1, change)
	}
	r.sparse = e
}

// separate draws random probes, and finds S from them without knowing L.
func (r *run) separate(ctx context.Context, count int) error {
	if err := r.draw(ctx, count); err != nil {
		return err
	}
	if sparseNorm(r.sparse.Sparse) == 0 { // the answers are still those of A
		r.notes = r.unitsNote(r.sample.AX)
	}
	e, err := r.sparseFamily.separate(ctx, r.sparse.Sparse, regression{x: r.sample.X, y: r.sample.AX}, r.rank)
	if err != nil {
		return err
	}
	r.setSparse(e)
	return nil
}

// startSpace starts the search space from the leading directions of the random answers.
func (r *run) startSpace(ctx context.Context) error {
	answers := r.sample.AX
	axes := axesOf(answers)
	values, v := axes.S, axes.V
	r.space.resolution = values[len(values)-1] / float64(len(values))
	count := min(r.rank+spareTerms, r.oracle.Remaining(), max(1, dense.Rank(values, r.oracle.Floor()/10)))
	if r.lean {
		r.forgetSample()
	}
	if r.preconditions() {
		count = min(count, max(r.oracle.Remaining()-davidsonSteps, 1))
	}
	if r.Budget > 0 {
		r.unprobed = max(0, min(r.rank, dense.Rank(values, r.oracle.Floor()/10))-count)
	}
	if err := r.probe(ctx, r.space.left, r.extend(r.space.left, answers, v.ColRange(0, count))); err != nil || !r.preconditions() {
		return err
	}
	return r.testDiagonal(ctx)
}

// probe asks for the last count probes of s, and fits both terms again.
func (r *run) probe(ctx context.Context, s *sketch.Store, count int) error {
	if err := r.ask(ctx, s, count); err != nil {
		return err
	}
	if r.mirrors() {
		r.mirror(s, count)
	}
	r.decompose()
	return r.alternate(ctx)
}

// growSample adds random probes, and fits both terms again.
func (r *run) growSample(ctx context.Context) error {
	r.assessed.expansion, r.scratch = expansion{}, dense.Mat{} // their memory is needed
	if err := r.draw(ctx, r.moreRandomProbes()); err != nil {
		return err
	}
	return r.alternate(ctx)
}

// growSpace adds the chosen probes that promise most, and fits both terms again.
func (r *run) growSpace(ctx context.Context) error {
	best, count := r.assessed.expansion, min(r.moreChosenProbes(), r.oracle.Remaining())
	s, from, c := best.side, best.from, best.directions.ColRange(0, count)
	if r.lean && s.Len()+count > r.leanCapacity() {
		// The restart would change the answers from which the directions are made.
		count = min(count, r.leanCapacity()-r.rank-spareTerms)
		from, c = dense.Mul(from, c.ColRange(0, count)), dense.Eye(count)
		r.restart(s)
	}
	return r.probe(ctx, s, r.extend(s, from, c))
}

// Fitted implements [contract.Run]. A lean run builds the model in the memory of
// its chosen probes, so further steps must choose them again.
func (r *run) Fitted(ctx context.Context) (contract.Fitted, error) {
	if r.model != nil {
		return *r.model, nil
	}
	fitted, err := r.fit(ctx)
	if err != nil {
		return fitted, err
	}
	fitted.Notes = append(fitted.Notes, r.notes...)
	if r.model = &fitted; r.lean {
		r.assessed, r.sample, r.scratch = assessment{}, r.newStore(false), dense.Mat{}
		r.clearSpace()
	}
	return fitted, nil
}

func (r *run) fit(ctx context.Context) (_ contract.Fitted, err error) {
	switch {
	case r.reduced != nil:
		return r.nystrom(ctx, r.sparse.Sparse, r.reduced.share, r.allPairs())
	case r.preconditions() && r.hasLowRank() && !r.withinTarget():
		return r.nystrom(ctx, r.sparse.Sparse, 1, r.allPairs())
	}
	shrunk := r.shrink()
	if r.conversion == nil {
		return r.fitted(r.sparse, r.terms.first(r.rank).model(r.space, r.lean)), nil
	}
	a, m := r.estimate(), r.conversion.member
	if shrunk {
		m, err = r.descend(ctx, a, r.withLowRank(a, m.sparse, m.basis), thorough)
	}
	if err == nil && r.conversion.confirmedAt < r.oracle.Spent() && r.gapToModelMatters() {
		m, err = r.nearest(ctx, a, m)
	}
	if err != nil {
		return contract.Fitted{}, err
	}
	return r.modelOf(a, m), nil
}
