package sum

import (
	"cmp"
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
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

// startsLean reports whether the low-rank term is so large, or memory so short, that
// the run should forget old probes. That costs more products, and keeps it near
// 3 times the size of the model.
func (l *learner) startsLean() bool {
	entries := int64(l.rank) * int64(l.Rows+l.Cols) / 2
	return (entries >= largeBlock || l.Memory > 0 && 16*8*entries > l.Memory) && l.firstSample() > 2*l.leanSample() && !l.preconditions()
}

// leanSample and leanCapacity return how many random and how many chosen probes
// a lean run keeps.
func (l *learner) leanSample() int   { return l.part.probes(0.1) }
func (l *learner) leanCapacity() int { return l.rank + spareTerms + max(4, l.rank/12) }

// run holds two kinds of pairs. The random ones fit S to what L leaves out, and
// the chosen ones give L.
type run struct {
	*learner
	oracle *oracle.Oracle
	stream *random.Stream
	lean   bool // it forgets old probes

	sample *side
	space  *space
	held   *side // random pairs that are fitted to nothing, for a tolerance

	// The estimate S + L of A.
	sparse  sparseTerm
	terms   terms
	broad   part // the family of S
	width   int  // how many of the terms belong to L
	lacking int  // how many of those a budget left no probes for

	// The estimate is the model unless one of these is set.
	near    *conversion
	reduced *reduction

	leverage [2][]float64 // of the terms, as in evidence
	view     assessment
	scratch  dense.Mat // what the terms left of the sample when they were last fitted
	notes    []string
	model    *contract.Fitted // nil if there have been steps since it was made
}

// Start implements [contract.Learner].
func (l *learner) Start(o *oracle.Oracle) contract.Run {
	r := &run{learner: l, oracle: o, stream: o.Stream("sum"), sample: l.newSide(false), held: l.newSide(false)}
	r.lean, r.broad, r.width = l.startsLean(), l.part, l.rank
	r.sparse.Sparse = l.part.zero()
	r.clearSpace()
	return r
}

func (r *run) clearSpace() {
	right := r.newSide(false)
	r.space = &space{left: right, right: right, psd: r.PSD}
	if !r.Symmetric {
		r.space.left = r.newSide(true)
	}
	r.terms = r.space.decompose(0)
}

// Step implements [contract.Run].
func (r *run) Step(ctx context.Context) (contract.Standing, error) {
	if r.oracle.Remaining() == 0 {
		return contract.Standing{}, oracle.ErrBudget
	}
	r.model = nil
	var err error
	switch {
	case r.sample.len() == 0:
		err = r.separate(ctx, r.affordableSample())
	case r.space.left.len() == 0 && r.unresolved():
		err = r.separate(ctx, cmp.Or(r.Block, (r.sample.len()+15)/16*4))
	case r.space.left.len() == 0:
		err = r.begin(ctx)
	case r.worthTesting():
		err = r.draw(ctx, r.held, max(4, r.held.len()/2))
	default:
		err = r.improve(ctx)
	}
	if err == nil && r.near == nil && r.reduced == nil && r.space.left.len() > 0 && r.coherent(r.leverage[0], r.leverage[1]) {
		if r.Memory > 0 && r.conversionMemory() > r.Memory { // so it can never vouch for its ratio
			return contract.Standing{Error: r.standing().Error, Norm: r.norm(), Final: true}, nil
		}
		err = r.beginConversion(ctx)
	}
	if err == nil && r.near != nil {
		err = r.convert(ctx)
	}
	if err != nil {
		return contract.Standing{}, err
	}
	return r.standing(), nil
}

// affordableSample returns firstSample, or less if a budget would then leave too
// little for the low-rank term.
func (r *run) affordableSample() int {
	budget, least := r.oracle.Remaining(), r.part.probes(0.5)
	if r.Budget == 0 || r.Budget > budget {
		return r.firstSample()
	}
	passes := len(r.space.sides())
	return min(r.firstSample(), max(budget-passes*r.rank, min(r.rank+least, (budget+least)/2)), budget-min(r.rank, budget/3))
}

// unresolved reports whether entries that have not been found may be most of the
// error, and there are products to spare for finding them before L.
func (r *run) unresolved() bool {
	return r.sparse.bound > r.sparse.error/2 && r.sample.len() < 2*r.firstSample() && r.canSpare(r.sample.len()/4+4)
}

func (r *run) canSpare(products int) bool {
	return r.oracle.Remaining() >= products+2*(r.rank+spareTerms)
}

// setSparse makes e the sparse term.
func (r *run) setSparse(e sparseTerm) {
	change := difference(e.Sparse, r.sparse.Sparse)
	for _, s := range append(r.space.sides(), r.sample, r.held) {
		s.add(-1, change)
	}
	r.sparse = e
}

// separate draws random probes, and finds S from them without knowing L.
func (r *run) separate(ctx context.Context, count int) error {
	if err := r.draw(ctx, r.sample, count); err != nil {
		return err
	}
	if r.sample.len() <= count {
		r.notes = r.unitsNote(r.sample.answers)
	}
	e, err := r.broad.separate(ctx, r.sparse.Sparse, evidence{x: r.sample.probes, y: r.sample.answers}, r.rank)
	if err != nil {
		return err
	}
	r.setSparse(e)
	return nil
}

// begin probes the leading directions of the random answers.
func (r *run) begin(ctx context.Context) error {
	answers := r.sample.answers
	values, v := rightSingular(answers)
	r.space.resolution = values[len(values)-1] / float64(len(values))
	count := min(r.rank+spareTerms, r.oracle.Remaining(), max(1, dense.Rank(values, r.oracle.Floor()/10)))
	if r.lean {
		r.sample.probes = r.sample.probes.ColRange(0, min(r.sample.len(), r.leanSample())).Clone()
		r.sample.answers = answers.ColRange(0, r.sample.len()).Clone()
	}
	if r.preconditions() {
		count = min(count, max(r.oracle.Remaining()-davidsonSteps, 1))
	}
	if r.Budget > 0 {
		r.lacking = max(0, min(r.rank, dense.Rank(values, r.oracle.Floor()/10))-count)
	}
	if err := r.probe(ctx, r.space.left, r.extend(r.space.left, answers, v.ColRange(0, count))); err != nil || !r.preconditions() {
		return err
	}
	return r.testDiagonal(ctx)
}

// probe asks for the last count probes of s, and fits both terms again.
func (r *run) probe(ctx context.Context, s *side, count int) error {
	if err := r.ask(ctx, s, count); err != nil {
		return err
	}
	r.decompose()
	return r.alternate(ctx)
}

// improve spends products on the term for which they promise more.
func (r *run) improve(ctx context.Context) error {
	v := &r.view
	if r.sampleFirst() {
		r.view.lead, r.scratch = lead{}, dense.Mat{}
		if err := r.draw(ctx, r.sample, r.moreSamples()); err != nil {
			return err
		}
		return r.alternate(ctx)
	}
	count := min(r.moreProbes(), r.oracle.Remaining())
	s, from, c := v.lead.side, v.lead.from, v.lead.directions.ColRange(0, count)
	if r.lean && s.len()+count > r.leanCapacity() {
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
		r.view, r.sample, r.scratch = assessment{}, r.newSide(false), dense.Mat{}
		r.clearSpace()
	}
	return fitted, nil
}

func (r *run) fit(ctx context.Context) (_ contract.Fitted, err error) {
	switch {
	case r.reduced != nil:
		return r.nystrom(ctx, r.sparse.Sparse, r.reduced.share, r.allPairs())
	case r.preconditions() && r.space.left.len() > 0 && !r.vouches():
		return r.nystrom(ctx, r.sparse.Sparse, 1, r.allPairs())
	}
	shrunk := r.shrink()
	if r.near == nil {
		return r.fitted(r.sparse, r.terms.first(r.rank).model(r.space, r.lean)), nil
	}
	a, m := r.estimate(), r.near.member
	if shrunk {
		m, err = r.descend(ctx, a, r.complete(a, m.sparse, m.basis), thorough)
	}
	if err == nil && r.near.confirmedAt < r.oracle.Spent() && r.truncationMatters() {
		m, err = r.nearest(ctx, a, m)
	}
	if err != nil {
		return contract.Fitted{}, err
	}
	return r.modelOf(a, m), nil
}

// shrink multiplies S by the James–Stein factor 1 − variance/‖S‖², and reports
// whether that mattered. From few probes S may be mostly noise, and worse than zero.
func (r *run) shrink() bool {
	variance := r.view.sparseExcess
	switch {
	case r.space.left.len() == 0 && r.sample.len() >= r.firstSample():
		return false // it was stopped before it could judge S, which had its probes
	case r.space.left.len() == 0:
		variance = math.Inf(1)
	case !r.vouches():
		variance = r.view.sparseBound
	}
	noise := variance / square(dense.Norm2(r.sparse.Values()))
	if !(noise > slightShrink) {
		return false
	}
	r.replaceSparse(sparseTerm{Sparse: r.multiple(max(1-noise, 0), r.sparse.Sparse)})
	return true
}
