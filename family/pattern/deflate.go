package pattern

import (
	"context"
	"math"
	"math/cmplx"
	"slices"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
)

// deflator learns a low-rank matrix L from the rounds so far, as a control variate:
// later rounds estimate only A − L, whose variance is less.
//
// L never depends on the round that it is subtracted from. So those rounds stay
// unbiased, and their disagreement stays a true measure, however wrong L may
// be. In particular it does no harm to build L as if A were self-adjoint when the
// products suggest so.
type deflator struct {
	problem contract.Problem
	part    submatrix
	support sparse.Support
	mirror  symmetry

	leastTest int // the fewest products that can test an in-sample estimate

	rounds   stage // all so far; nil once given up
	probes   int   // in them
	room     int   // the most probes to keep; 0 once given up
	fittedAt int   // probes at the last fit

	sparse   []float64 // the part of A that L need not hold
	q, atq   dense.Mat // without symmetry: an orthonormal basis, and Aᴴ times it
	control  *controlVariate
	untested *inSample // from the last fit, until a stage has tested it
	average  *average  // of the rounds since the last fit
}

// controlVariate is L = left·core·rightᴴ, with its entries on the support.
type controlVariate struct {
	left, core, right dense.Mat
	entries           []float64
}

// inSample is the estimate that the rounds so far give once L, which they made, is
// subtracted. It has no guarantee, so the next stage measures its error.
type inSample struct {
	values []float64
	energy float64 // what L is expected to leave
	probes int
}

func newDeflator(p contract.Problem, part submatrix, s sparse.Support, mirror symmetry, colours int) *deflator {
	const copies = 3 // of the probes and of the answers, while fitting
	fits := p.Memory / 2 / (8 * copies * int64(p.Field.Planes()*(s.Rows+s.Cols)))
	d := &deflator{
		problem: p, part: part, support: s, mirror: mirror, leastTest: max(2*colours+2, 6),
		q: p.Field.New(s.Rows, 0), atq: p.Field.New(s.Cols, 0),
	}
	if s.Rows == s.Cols || p.Transpose {
		d.room = min(mostSketched, min(s.Rows, s.Cols), int(fits))
	}
	return d
}

func (d *deflator) giveUp() { d.rounds, d.room, d.sparse = nil, 0, nil }

// keep holds a stage for later fits, if there is room.
func (d *deflator) keep(s stage) {
	if d.probes += s.probes(); d.probes > d.room {
		d.giveUp()
		return
	}
	d.rounds = append(d.rounds, s...)
}

// add keeps a stage, and averages it with L subtracted.
func (d *deflator) add(s stage) {
	d.keep(s)
	c := d.control
	if c == nil {
		return
	}
	var deflated stage
	for _, r := range s {
		sums, y := d.problem.Field.New(r.colours, c.right.Cols), d.problem.Field.New(d.support.Rows, r.colours)
		into, right := rowfit.RowsOf(sums), rowfit.RowsOf(c.right)
		for j, code := range r.code {
			colour, sign := decode(code)
			into.Add(colour, complex(sign, 0), right, j)
		}
		r.answers(d.support, y)
		dense.Gemm(false, false, -1, c.left, dense.MulT(c.core, sums), 1, y)
		r = r.answered(d.support, y)
		dense.Axpy(1, c.entries, r.values)
		deflated = append(deflated, r)
	}
	d.average.add(deflated)
	d.average.measureStableRank(deflated)
	if d.untested != nil {
		d.average.addEstimate(d.untested.values, d.untested.relativeVariance())
		d.untested = nil
	}
}

// relativeVariance is the variance to expect, over U as in [average].
func (p *inSample) relativeVariance() float64 { return inSampleVariance / float64(p.probes) }

// variance is that to expect, given the average of the rounds without L.
func (p *inSample) variance(undeflated *average) float64 {
	return p.relativeVariance() * undeflated.oneProbe.total * p.energy / undeflated.off.total
}

// mayPay reports whether deflation may yet pay within so many more products.
// Removing k directions takes at most √(k/r) of the energy, for a stable rank r.
func (d *deflator) mayPay(undeflated *average, products int) bool {
	reach := float64(min(d.room, d.probes+min(products, d.room)))
	return undeflated.stableRank() <= min(reach, fullRank(d.support)) && products >= d.leastTest
}

// refit renews L if that is due. It returns how many probes the next stage
// should have at most, which is math.MaxInt if deflation has no say.
func (d *deflator) refit(ctx context.Context, undeflated *average, g goal) (untilRefit int, err error) {
	if !d.mayPay(undeflated, math.MaxInt) || undeflated.stableRank() > float64(d.probes+2*g.products) {
		d.giveUp()
		return math.MaxInt, nil
	}
	growth := max(int(deflatedGrowth*float64(d.probes)), int(undeflated.stableRank())-d.probes)
	if left := d.room - d.probes; left > d.probes/refitGrowth {
		growth = min(growth, left)
	}
	if float64(d.probes) < undeflated.stableRank() || d.probes < d.fittedAt+d.fittedAt/refitGrowth || d.part.Remaining() < d.leastTest {
		return growth, nil
	}
	c, p, err := d.fit(ctx, undeflated, (d.part.Remaining()-d.leastTest)/2)
	switch {
	case err != nil || d.room == 0:
		return math.MaxInt, err
	case p == nil || p.energy > worthDeflating*undeflated.off.total:
		return growth, nil
	}
	d.control, d.untested, d.average = c, p, newAverage(d.support, d.mirror)
	if g.variance > 0 {
		growth = min(growth, sketch.Forecast(d.probes, min(deflatedMargin*p.variance(undeflated)/g.variance, math.MaxInt32)))
	}
	return growth, nil
}

// deflateOnlyRound deflates a budget's only round after the fact, and moves its
// estimate toward the result as far as their distance shows that to be better.
func (d *deflator) deflateOnlyRound(ctx context.Context, undeflated *average, e *assessment) error {
	if !d.mayPay(undeflated, math.MaxInt) || e.off.Freedom == 0 || e.off.Mean == 0 || undeflated.stableRank() > float64(d.probes) {
		return nil
	}
	_, p, err := d.fit(ctx, undeflated, 0)
	if p == nil || err != nil {
		return err
	}
	d.mirror.Average(p.values)
	gap := difference(p.values, undeflated.values)
	variance := p.variance(undeflated)
	if w := 1 - variance/squares(gap); w > 0 {
		undeflated.values = combination(1, undeflated.values, w, gap)
		e.size, e.variance = squares(undeflated.values), min(e.variance, w*variance)
	}
	return nil
}

// fit returns a new L and its in-sample estimate, or nils if it finds none. It may spend so
// many products with the transpose.
func (d *deflator) fit(ctx context.Context, undeflated *average, products int) (*controlVariate, *inSample, error) {
	d.fittedAt = d.probes
	x, y := d.pairs()
	if d.sparse == nil {
		d.sparse = slices.Clone(undeflated.values)
	}
	switch {
	case d.mirror.selfAdjoint() || looksSymmetric(x, y, undeflated.off.total):
		return d.fitSymmetric(ctx, x, y)
	case d.problem.Transpose && products > 0:
		return d.fitTwoSided(ctx, x, y, products)
	}
	d.giveUp()
	return nil, nil, nil
}

// pairs returns the probes so far, scaled so that E[x·xᴴ] = I, and their answers.
func (d *deflator) pairs() (x, y dense.Mat) {
	x, y = d.problem.Field.New(d.support.Cols, d.probes), d.problem.Field.New(d.support.Rows, d.probes)
	lo := 0
	for _, r := range d.rounds {
		scale, answers := math.Sqrt(float64(r.colours)), y.ColRange(lo, lo+r.colours)
		r.fill(x.ColRange(lo, lo+r.colours), 0, scale)
		r.answers(d.support, answers)
		answers.Scale(scale)
		lo += r.colours
	}
	return x, y
}

// fitSymmetric takes the Nyström approximation of A, or of A less a sparse part
// if that is clearly better.
func (d *deflator) fitSymmetric(ctx context.Context, x, y dense.Mat) (*controlVariate, *inSample, error) {
	const exact = 1e-10
	n := newNystrom(x, y)
	var sparsePart []float64
	if n.energy > exact*y.SumSquares()/float64(y.Cols) {
		mirror := d.support.Mirror()
		r, err := rowfit.Separate(ctx, d.support, mirror, d.sparse, x, y)
		if err != nil {
			return nil, nil, err
		}
		if !mirror.Whole() {
			mirror.ClearUnpaired(d.sparse)
			d.support.Residual(r, d.sparse, x, y)
		}
		if rest := newNystrom(x, r); optimism*rest.energy < n.energy {
			n, sparsePart = rest, d.sparse
		}
	}
	p := &inSample{values: n.leaveOneOut(d.support, x), energy: n.energy, probes: d.probes}
	if sparsePart != nil {
		dense.Axpy(1, sparsePart, p.values)
	}
	dense.Gemm(false, false, 1, n.r, n.k.re, 0, x) // the probes are no longer needed
	return &controlVariate{left: n.r, core: n.k.re, right: n.r, entries: d.support.Sample(n.r, x)}, p, nil
}

// fitTwoSided takes L = Q·Qᴴ·(A − S), for a sparse part S and the leading
// directions Q of (A − S)·X. Each new direction costs a product with Aᴴ.
func (d *deflator) fitTwoSided(ctx context.Context, x, y dense.Mat, products int) (*controlVariate, *inSample, error) {
	r, err := rowfit.Separate(ctx, d.support, nil, d.sparse, x, y)
	if err != nil {
		return nil, nil, err
	}
	for range 2 {
		dense.ProjectOut(r, d.q)
	}
	spectrum, vectors := dense.SymEig(dense.Gram(r))
	k, energy := worthReading(spectrum, d.probes-d.q.Cols-d.support.Widest(), products)
	if k > 0 {
		q, _ := dense.QR(dense.Mul(r, vectors.ColRange(d.probes-k, d.probes)))
		dense.ProjectOut(q, d.q)
		atq := d.problem.Field.New(d.support.Cols, k)
		if err := d.part.ApplyInto(ctx, atq, q, true); err != nil {
			return nil, nil, err
		}
		d.q, d.atq = dense.HStack(d.q, q), dense.HStack(d.atq, atq)
	}
	if d.q.Cols == 0 {
		return nil, nil, nil
	}
	right := d.atq.Clone()
	into, q := rowfit.RowsOf(right), rowfit.RowsOf(d.q)
	for i := range d.support.Rows {
		for at, j := range d.support.Row(i) {
			into.Add(int(j), -cmplx.Conj(d.support.At(d.sparse, d.support.Start[i]+at)), q, i)
		}
	}
	c := &controlVariate{left: d.q, core: dense.Eye(d.q.Cols), right: right, entries: d.support.Sample(d.q, right)}
	p := &inSample{values: slices.Clone(c.entries), energy: energy, probes: max(1, d.probes-d.q.Cols)}
	dense.Axpy(1, d.sparse, p.values)
	return c, p, nil
}

// worthReading returns how many leading directions, up to most, are worth a
// product each, and the energy that they will leave. The ascending spectrum is
// that of the Gram matrix of answers which have so many degrees of freedom.
func worthReading(spectrum []float64, freedom, most int) (k int, energy float64) {
	m := len(spectrum)
	rest := make([]float64, m+1) // rest[j] sums the j least
	for j, v := range spectrum {
		rest[j+1] = rest[j] + max(v, 1e-14*spectrum[m-1])
	}
	energy = rest[m] / float64(max(freedom, 1))
	cost := worthDeflating * energy
	for j := 1; j <= min(most, freedom-3); j++ {
		// Directions found from the same answers leave more of fresh ones.
		left := rest[m-j] / float64(freedom-j) * float64(freedom-1) / float64(freedom-j-1)
		if c := left * (1 + float64(j)/float64(m)); c < cost {
			k, energy, cost = j, left, c
		}
	}
	return k, energy
}
