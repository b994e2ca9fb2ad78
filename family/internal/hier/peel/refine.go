package peel

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// Refinement improves a HODLR matrix by least squares on all the products made
// so far, and chooses more of them where it is least sure.
type Refinement struct {
	ask    Ask
	stream *random.Stream
	record *record

	rich, previous *Matrix // the fit, and what it was a round ago
}

// NewRefinement returns a refinement of start that has no products yet.
func NewRefinement(start *Matrix, ask Ask, stream *random.Stream) *Refinement {
	return &Refinement{ask, stream, newRecord(start.Tree.N, start.Symmetric), start, Zero(start.Tree, start.Field, start.Symmetric)}
}

// Add makes use of products that were paid for earlier. Either side may be empty.
func (r *Refinement) Add(pairs contract.Pairs) {
	r.record.add(pairs.X, pairs.AX, false)
	r.record.add(pairs.Y, pairs.ATY, true)
}

// Fit returns the current fit.
func (r *Refinement) Fit() *Matrix { return r.rich }

// Round is the plan of one round of refinement.
type Round struct {
	Aimed, Gaussian int     // new products on each side
	Rank            int     // of the fit
	Keep            int     // the rank at which it is judged; 0 for its own
	Floor           float64 // the error below which it need not go
}

// Verdict is what a round's held-out probes say of the fit, cut to Round.Keep.
type Verdict struct {
	Error sketch.Energy

	// Excess estimates by how much the squared error exceeds the least at that
	// rank, and Spread is the standard error of the estimate.
	Excess, Spread float64

	Fall float64 // in the squared error, over the round
}

// batch is Gaussian probes and their answers: with A, and then with Aᵀ unless A
// is symmetric.
type batch struct{ x, ax []dense.Mat }

func (b batch) residuals(ctx context.Context, m *Matrix) (out []dense.Mat, squares float64) {
	for s := range b.x {
		r, _ := m.Residual(ctx, b.x[s], b.ax[s], s == 1) // callers look at ctx
		out, squares = append(out, r), squares+r.SumSquares()
	}
	return out, squares
}

// Advance spends a round's products and fits anew, first without its Gaussian
// probes and then with them.
//
// A least-squares fit does as much better than the best matrix on the probes
// that it has seen as it does worse on new ones. So half the fall in the error on
// those probes, from the first fit to the second, estimates the excess.
func (r *Refinement) Advance(ctx context.Context, round Round) (Verdict, error) {
	held, err := r.draw(ctx, round)
	if err != nil {
		return Verdict{}, err
	}
	return r.absorb(ctx, held, round)
}

// Absorb is Advance without aimed probes, and with given pairs for the Gaussian
// ones. They must be new to the fit, and as many on both sides.
func (r *Refinement) Absorb(ctx context.Context, pairs contract.Pairs, round Round) (Verdict, error) {
	sides := r.record.side(true) + 1
	held := batch{[]dense.Mat{pairs.X.Clone(), pairs.Y.Clone()}[:sides], []dense.Mat{pairs.AX.Clone(), pairs.ATY.Clone()}[:sides]}
	for s, x := range held.x {
		scales := inverseLengths(x, math.Sqrt(float64(x.Rows)))
		x.ScaleCols(scales)
		held.ax[s].ScaleCols(scales)
	}
	return r.absorb(ctx, held, round)
}

func (r *Refinement) absorb(ctx context.Context, held batch, round Round) (Verdict, error) {
	unseen, p, err := r.fitWithout(ctx, held, round)
	if err != nil {
		return Verdict{}, err
	}
	for s := range held.x {
		r.record.add(held.x[s], held.ax[s], s == 1)
	}
	r.previous, r.rich = r.rich, unseen
	if p != nil {
		f := newFit(r.record, unseen)
		f.noise = p.noise
		for gain, step := 1.0, 0; step < 2 && gain > slight && ctx.Err() == nil; step++ {
			r.rich, gain = f.step(r.rich)
		}
		p = &f.prior
	}
	v := held.judge(ctx, unseen, r.rich, round.Keep)
	if p != nil {
		v.Excess += p.hidden(r.rich, round.Keep)
	}
	before, _ := r.previous.Truncated(Cut{Rank: round.Keep})
	_, squares := held.residuals(ctx, before)
	v.Fall = squares/float64(len(held.x)*held.x[0].Cols) - v.Error.Mean
	return v, context.Cause(ctx)
}

// draw records a round's aimed products, and returns its Gaussian ones.
func (r *Refinement) draw(ctx context.Context, round Round) (held batch, err error) {
	for s := range r.record.side(true) + 1 {
		aimed, err := r.aim(ctx, round.Aimed, s == 1)
		if err != nil {
			return held, err
		}
		x := dense.HStack(aimed, r.stream.GaussianIn(r.rich.Field, aimed.Rows, round.Aimed+round.Gaussian-aimed.Cols))
		ax, err := r.ask(ctx, x, s == 1)
		if err != nil {
			return held, err
		}
		r.record.add(aimed, ax.ColRange(0, aimed.Cols), s == 1)
		held.x, held.ax = append(held.x, x.ColRange(aimed.Cols, x.Cols)), append(held.ax, ax.ColRange(aimed.Cols, x.Cols))
	}
	return held, nil
}

// aim returns probes for one side, drawn from the row space of the last change in
// the fit, which shows where it is unsure.
func (r *Refinement) aim(ctx context.Context, count int, transpose bool) (dense.Mat, error) {
	g := r.stream.GaussianIn(r.rich.Field, r.rich.Tree.N, count)
	x := g.Field().New(g.Rows, count)
	if err := r.rich.Apply(ctx, nil, x, g, !transpose); err != nil {
		return x, err
	}
	x, err := r.previous.Residual(ctx, g, x, !transpose)
	return r.record.novel(x, transpose), err
}

// fitWithout fits the record, and returns the step's matrix that does best on
// the held-out probes. They also give the noise. The prior is nil if the fit is
// down to the floor.
func (r *Refinement) fitWithout(ctx context.Context, held batch, round Round) (*Matrix, *prior, error) {
	floor := round.Floor * round.Floor * float64(len(held.x)*held.x[0].Cols)
	best := r.rich
	residuals, least := held.residuals(ctx, best)
	if least <= floor {
		return best, nil, context.Cause(ctx)
	}
	if zero := Zero(best.Tree, best.Field, best.Symmetric); r.previous.Rank() == 0 {
		if rs, squares := held.residuals(ctx, zero); squares < least {
			best, residuals, least = zero, rs, squares
		}
	}
	m := best.widened(round.Rank, r.stream.Sub(r.record.x[0].Cols))
	f := newFit(r.record, m)
	f.setNoise(residuals)
	m = f.reseeded(m)
	for step, idle := 0, 0; step < maxSteps && idle < 2 && least > floor; step++ {
		if err := context.Cause(ctx); err != nil {
			return nil, nil, err
		}
		var gain float64
		m, gain = f.step(m)
		residuals, squares := held.residuals(ctx, m)
		if idle++; squares < (1-slight)*least {
			idle = 0
		} else if gain < slight {
			idle++
		}
		if squares < least || step == 0 && squares < (1+slight)*least {
			best, least = m, squares
			f.setNoise(residuals)
		}
	}
	return best, &f.prior, nil
}

// judge compares the fits without and with the batch, both cut to a rank.
func (b batch) judge(ctx context.Context, unseen, seen *Matrix, rank int) Verdict {
	unseen, _ = unseen.Truncated(Cut{Rank: rank})
	seen, _ = seen.Truncated(Cut{Rank: rank})
	before, _ := b.residuals(ctx, unseen)
	after, _ := b.residuals(ctx, seen)
	var v Verdict
	for _, r := range before {
		e := sketch.MeasureEnergy(r)
		v.Error.Mean += e.Mean / float64(len(before))
		v.Error.Freedom += e.Freedom
	}
	falls, rest := dense.HStack(before...).ColSumSquares(), dense.HStack(after...).ColSumSquares()
	dense.Axpy(-1, rest, falls)
	count := float64(len(falls))
	for _, fall := range falls {
		v.Excess += fall / 2 / count
	}
	for _, fall := range falls {
		v.Spread = math.Hypot(v.Spread, (fall/2-v.Excess)/math.Sqrt(count*max(1, count-1)))
	}
	v.Excess = max(v.Excess, 0)
	return v
}
