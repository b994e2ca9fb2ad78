package sparse

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/pursuit"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/linop"
)

// leastProbes is how many probes make it unlikely that a heavy row looks light.
const leastProbes = 6

// slowProbes is how many make a search take seconds.
const slowProbes = 192

// readBlock is how many rows or columns are read at once.
const readBlock = 64

// run adds Gaussian probes until few enough rows are in doubt to read them.
type run struct {
	*learner
	oracle *oracle.Oracle
	stream *random.Stream

	pairs sketch.Store
	rows  []pursuit.Row
	reads int

	// The pairs and the rows are those of A less the huge entries: see uncover.
	huge       []linop.Entry
	leftOut    []readColumn
	uncovered  int  // products spent on that
	aboveNoise bool // some row is not explained on its own scale

	wereHeavy int // how many rows were heavy before the last step, if it probed

	selection   pursuit.Selection
	member      *linop.Sparse // of the selection
	outstanding []int
	doubt       pursuit.Doubt
}

// Start implements [contract.Learner].
func (l *learner) Start(o *oracle.Oracle) contract.Run {
	r := &run{learner: l, oracle: o, stream: o.Stream("sparse"), rows: make([]pursuit.Row, l.Rows)}
	r.pairs.X, r.pairs.AX = dense.New(l.Cols, 0), dense.New(l.Rows, 0)
	r.reselect()
	return r
}

// Fitted implements [contract.Run].
func (r *run) Fitted(context.Context) (contract.Fitted, error) {
	return contract.Fitted{Model: pattern.NewModel(r.member, r.selection.Symmetric)}, nil
}

// Step implements [contract.Run].
func (r *run) Step(ctx context.Context) (contract.Standing, error) {
	if r.oracle.Remaining() == 0 {
		return contract.Standing{}, oracle.ErrBudget
	}
	var err error
	if heavy := r.heavyRows(); r.worthReading(len(heavy)) {
		r.wereHeavy = 0
		err = r.read(ctx, heavy[:min(len(heavy), r.oracle.Remaining())])
	} else {
		r.wereHeavy = len(heavy)
		err = r.probe(ctx)
	}
	if err == nil {
		err = r.uncover(ctx)
	}
	if err != nil {
		return contract.Standing{}, err
	}
	energy := r.residualEnergy()
	r.outstanding = pursuit.Outstanding(r.rows, r.pairs.Len())
	r.doubt = r.selection.Doubt(r.outstanding, energy.Directions)
	return r.standing(energy), nil
}

// residualEnergy measures what the member leaves of the answers, rounding aside.
func (r *run) residualEnergy() sketch.Energy {
	residual := dense.New(r.Rows, r.pairs.Len())
	rowfit.SupportOf(r.member).Residual(residual, r.member.Values(), r.pairs.X, r.pairs.AX)
	for _, e := range r.huge {
		clear(residual.Row(e.Row))
	}
	for i, row := range r.rows {
		if answers := r.pairs.AX.Row(i); row.Rest == 0 && r.hides(dense.Dot(answers, answers), dense.Dot(residual.Row(i), residual.Row(i))) {
			clear(residual.Row(i))
		}
	}
	return sketch.MeasureEnergy(residual)
}

// reselect chooses the member from the rows.
func (r *run) reselect() {
	r.selection = r.choose(r.wholeRows())
	r.member = r.selection.Matrix()
}

// moreProbes returns about a sixth of the probes so far, in a block that four
// workers can share. Where searches are slow and the target is far, it is up to half.
func (r *run) moreProbes() int {
	m := r.pairs.Len()
	switch {
	case r.Block > 0:
		return r.Block
	case m == 0 && r.limit.PerRow:
		return 8
	case m < 8:
		return 2
	}
	if m >= slowProbes && r.doubt.Bound > 0 {
		far := r.doubt.Bound/(r.TargetExcess()*r.selection.Resolved) - 1 // times m, if the doubt falls as 1/m
		return int(float64(m)*min(max(far/2, 1.0/6), 0.5)) / 4 * 4
	}
	return max(1, m/24) * 4
}

// norm estimates ‖A‖_F.
func (r *run) norm() float64 {
	return math.Hypot(dense.Norm2(r.member.Values()), math.Sqrt(r.selection.Error))
}

// probe adds probes until a search may be worth its time, and searches the rows.
func (r *run) probe(ctx context.Context) error {
	for early := true; early; {
		if err := r.draw(ctx, min(r.moreProbes(), r.oracle.Remaining())); err != nil {
			return err
		}
		doubt, err := r.settings().Trial(ctx, r.rows, r.pairs.X, r.pairs.AX)
		if err != nil {
			return err
		}
		energy := r.pairs.AX.SumSquares() / float64(r.pairs.Len())
		early = doubt > max(0.25, 1.25*r.TargetExcess(), 2*r.Tol*r.Tol)*energy && r.oracle.Remaining() >= 3*r.moreProbes()
	}
	return r.search(ctx)
}

func (r *run) settings() pursuit.Search {
	s := pursuit.Search{Limit: r.limit, Blur: r.blur(), Share: r.TargetExcess() / 3, Cheap: r.Cheap}
	if r.Tol == 0 {
		s.Noise = 0.6 * r.AllowedExcess()
	}
	return s
}

// search fits the rows to the pairs.
func (r *run) search(ctx context.Context) error {
	// What one row of a symmetric matrix finds may be what another lacked.
	for last := cmp.Or(r.selection.Resolved, math.Inf(1)); ; last = r.selection.Resolved {
		if r.Symmetric {
			pursuit.Seed(r.rows, r.member)
		}
		if err := r.settings().Update(ctx, r.rows, r.pairs.X, r.pairs.AX); err != nil {
			return err
		}
		r.judgeRows()
		if r.reselect(); !r.Symmetric || r.selection.Resolved == 0 || !(r.selection.Resolved < 0.8*last) {
			return nil
		}
	}
}

// read reads whole rows, with one left product each.
func (r *run) read(ctx context.Context, rows []int) error {
	typical := r.typicalEntry()
	for block := range slices.Chunk(rows, readBlock) {
		answers, err := r.oracle.MulT(ctx, unitVectors(r.Rows, block))
		if err != nil {
			return err
		}
		for k, i := range block {
			r.rows[i] = r.readRow(answers.Col(k), typical)
		}
		r.reads += len(block)
	}
	r.reselect()
	return nil
}

func unitVectors(length int, which []int) dense.Mat {
	units := dense.New(length, len(which))
	for k, i := range which {
		units.Set(i, k, 1)
	}
	return units
}

// heavyRows returns the rows that stand out from the others by what is still
// unexplained in them, most doubtful first, and no more than the target needs.
func (r *run) heavyRows() (heavy []int) {
	if !r.Transpose {
		return nil
	}
	others := r.selection.Resolved                     // the error that would be left
	certain := r.selection.Resolved - r.doubt.Variance // and what would be even if those rows were explained
	for _, i := range r.outstanding {
		certain -= r.rows[i].Rest
		if r.doubt.Rows[i] > 0 {
			heavy, others = append(heavy, i), others-min(r.doubt.Rows[i], r.rows[i].Rest)
		}
	}
	if certain <= 1e-9*r.selection.Resolved {
		others = 0 // A looks like a member, so the lightest rows will have their turn too
	}
	slices.SortStableFunc(heavy, func(i, j int) int { return cmp.Compare(r.doubt.Rows[j], r.doubt.Rows[i]) })
	room := r.TargetExcess() / 2 * others
	if r.Untargeted() {
		room /= 10
	} else if goal := r.Tol * r.norm(); r.Eps == 0 {
		room = max(room, goal*goal/2-others)
	}
	for len(heavy) > 0 && r.doubt.Rows[heavy[len(heavy)-1]] <= room {
		room -= r.doubt.Rows[heavy[len(heavy)-1]]
		heavy = heavy[:len(heavy)-1]
	}
	return heavy
}

// worthReading reports whether to read so many rows rather than probe on. It
// does once the probes have cost as much, which is within twice the better
// choice, and sooner if the rows hold too many entries for probes to be cheaper.
func (r *run) worthReading(heavy int) bool {
	if heavy == 0 {
		return false
	}
	m, left := r.pairs.Len(), r.oracle.Remaining()
	if lastCall := r.Budget > 0 && r.oracle.Spent()+left >= r.Budget; lastCall && left-r.moreProbes() < min(heavy, m) && heavy <= 3*left {
		return true
	}
	// While probes explain more than a row each, expect the next to explain as large a share.
	if heavy < r.wereHeavy && heavy*(r.wereHeavy-heavy) > r.moreProbes()*r.wereHeavy {
		return false
	}
	entries := float64(r.limit.Count)
	if !r.limit.PerRow {
		entries = max(1, float64(r.limit.Count-r.selection.Len())/float64(heavy))
	}
	dear := pursuit.Probes(entries, r.Cols) >= float64(m+heavy)
	return heavy <= left && (heavy+r.reads <= m || dear && heavy+r.reads <= 3*m)
}

func (r *run) standing(energy sketch.Energy) contract.Standing {
	squared, m := r.selection.Resolved, r.pairs.Len()
	ratio := func(excess float64) float64 {
		if excess == 0 {
			return 1
		}
		return math.Sqrt(squared / max(squared-excess, 0))
	}
	energy.Mean = r.selection.Error // the residual itself is flattered by the fit
	s := contract.Standing{
		Norm:  r.norm(),
		Error: contract.About(math.Sqrt(energy.Mean), math.Sqrt(energy.High(0.01)+r.doubt.Variance/2+r.doubt.Unseen)),
		Ratio: contract.About(ratio(r.doubt.Variance), ratio(r.doubt.Bound*(1+3/float64(m)))),
	}
	if m < leastProbes && r.doubt.Bound > 0 {
		s.Ratio = contract.Guess(s.Ratio.Value)
	}
	// Entries that went unnoticed have no estimate, only a bound.
	s.Ratio.Value = max(s.Ratio.Value, s.Ratio.Bound/1.05)
	if r.aboveNoise && !(s.Ratio.Bound <= math.Sqrt(1+contract.DefaultExcess)) {
		s.Noise = contract.AboveNoise
	}
	if r.Eps > 0 && s.Ratio.Bound < 1.5 {
		s.Needs = int(min(max(0, r.doubt.Variance/(r.TargetExcess()*squared)-1)*float64(m), math.MaxInt32))
	}
	return s
}
