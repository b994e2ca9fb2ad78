package pattern

import (
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
)

// mostSketched is the most probes from which a low-rank part is fitted.
const mostSketched = 512

// deflator learns a low-rank matrix L from the rounds so far, so that later
// rounds need only estimate A − L, whose noise is less.
//
// L never depends on the round that it is subtracted from. So those rounds stay
// unbiased, and their disagreement stays a true measure, however wrong L may
// be. In particular it does no harm to build L as if A were symmetric when the
// products suggest so.
type deflator struct {
	problem contract.Problem
	port    port
	support sparse.Support
	mirror  sparse.Mirror

	trial int // the fewest products that can test a prior

	rounds   stage // all so far; nil once given up
	probes   int   // in them
	room     int   // the most probes to keep; 0 once given up
	fittedAt int   // probes at the last fit

	sparse  []float64 // the part of A that L need not hold
	q, atq  dense.Mat // without symmetry: an orthonormal basis, and Aᵀ times it
	control *control
	prior   *prior // from the last fit, until a stage has tested it
	tally   *tally // of the rounds since the last fit
}

// control is L = left·core·rightᵀ, with its entries on the support.
type control struct {
	left, core, right dense.Mat
	entries           []float64
}

// prior is an estimate that the rounds so far give once they are deflated. It
// has no guarantee, so the next stage measures its distance from the truth.
type prior struct {
	values []float64
	energy float64 // what L is expected to leave
	probes int
}

func newDeflator(p contract.Problem, port port, s sparse.Support, mirror sparse.Mirror, colours int) *deflator {
	const copies = 3 // of the probes and of the answers, while fitting
	fits := p.Memory / 2 / (8 * copies * int64(s.Rows+s.Cols))
	d := &deflator{
		problem: p, port: port, support: s, mirror: mirror, trial: max(2*colours+2, 6),
		q: dense.New(s.Rows, 0), atq: dense.New(s.Cols, 0),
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

// add keeps a stage, and tallies it with L subtracted.
func (d *deflator) add(s stage) {
	d.keep(s)
	c := d.control
	if c == nil {
		return
	}
	var deflated stage
	for _, r := range s {
		sums, y := dense.New(r.colours, c.right.Cols), dense.New(d.support.Rows, r.colours)
		for j, code := range r.code {
			colour, sign := decode(code)
			dense.Axpy(sign, c.right.Row(j), sums.Row(colour))
		}
		r.answers(d.support, y)
		dense.Gemm(false, false, -1, c.left, dense.MulT(c.core, sums), 1, y)
		r = r.answered(d.support, y)
		dense.Axpy(1, c.entries, r.values)
		deflated = append(deflated, r)
	}
	d.tally.add(deflated)
	d.tally.measureDirections(deflated)
	if d.prior != nil {
		d.tally.mergeOther(d.prior.values, d.prior.share())
		d.prior = nil
	}
}

// share is the noise to expect per unit, as in a tally. Leave-one-out
// estimates are not independent, hence the factor.
func (p *prior) share() float64 { return 1.5 / float64(p.probes) }

// hopeful reports whether deflation may yet pay within so many more products.
// Removing k directions takes at most √(k/r) of the energy, for a stable rank r.
func (d *deflator) hopeful(plain *tally, products int) bool {
	reach := float64(min(d.room, d.probes+min(products, d.room)))
	return plain.stableRank() <= min(reach, fullRank(d.support)) && products >= d.trial
}

// refit renews L if that is due. It returns how many probes the next stage
// should have at most, which is math.MaxInt if deflation has no say.
func (d *deflator) refit(ctx context.Context, plain *tally, g goal) (suggested int, err error) {
	if !d.hopeful(plain, math.MaxInt) || plain.stableRank() > float64(d.probes+2*g.products) {
		d.giveUp()
		return math.MaxInt, nil
	}
	growth := max(d.probes*2/5, int(plain.stableRank())-d.probes)
	if left := d.room - d.probes; left > d.probes/8 {
		growth = min(growth, left)
	}
	if float64(d.probes) < plain.stableRank() || d.probes < d.fittedAt*9/8 || d.port.Remaining() < d.trial {
		return growth, nil
	}
	c, p, err := d.fit(ctx, plain, (d.port.Remaining()-d.trial)/2)
	switch {
	case err != nil || d.room == 0:
		return math.MaxInt, err
	case p == nil || p.energy > 0.8*plain.off.total:
		return growth, nil
	}
	d.control, d.prior, d.tally = c, p, newTally(d.support, d.mirror)
	if g.noise > 0 {
		noise := p.share() * plain.unit.total * p.energy / plain.off.total
		growth = int(min(float64(growth), float64(d.probes)*(1.2*noise/g.noise-1)))
	}
	return growth, nil
}

// polish deflates a budget's only round after the fact, and moves its estimate
// toward the result as far as their distance shows that to be better.
func (d *deflator) polish(ctx context.Context, plain *tally, e *evidence) error {
	if !d.hopeful(plain, math.MaxInt) || e.off.Freedom == 0 || e.off.Mean == 0 || plain.stableRank() > float64(d.probes) {
		return nil
	}
	_, p, err := d.fit(ctx, plain, 0)
	if p == nil || err != nil {
		return err
	}
	d.mirror.Average(p.values)
	gap := difference(p.values, plain.values)
	noise := p.share() * plain.unit.total * p.energy / plain.off.total
	if w := 1 - noise/squares(gap); w > 0 {
		plain.values = combination(1, plain.values, w, gap)
		e.size, e.noise = squares(plain.values), min(e.noise, w*noise)
	}
	return nil
}

// fit returns a new L and its prior, or nils if it finds none. It may spend so
// many products with the transpose.
func (d *deflator) fit(ctx context.Context, plain *tally, products int) (*control, *prior, error) {
	d.fittedAt = d.probes
	x, y := d.pairs()
	if d.sparse == nil {
		d.sparse = slices.Clone(plain.values)
	}
	switch {
	case d.mirror != nil || looksSymmetric(x, y, plain.off.total):
		return d.fitSymmetric(ctx, x, y)
	case d.problem.Transpose && products > 0:
		return d.fitTwoSided(ctx, x, y, products)
	}
	d.giveUp()
	return nil, nil, nil
}

// pairs returns the probes so far, scaled so that E[x·xᵀ] = I, and their answers.
func (d *deflator) pairs() (x, y dense.Mat) {
	x, y = dense.New(d.support.Cols, d.probes), dense.New(d.support.Rows, d.probes)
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
func (d *deflator) fitSymmetric(ctx context.Context, x, y dense.Mat) (*control, *prior, error) {
	// A sparse part that is fitted to the same probes flatters the estimate of
	// the energy.
	const flattery, exact = 1.3, 1e-10
	n := newNystrom(x, y)
	var sparse []float64
	if n.energy > exact*y.SumSquares()/float64(y.Cols) {
		mirror := d.support.Mirror()
		r, err := rowfit.Separate(ctx, d.support, mirror, d.sparse, x, y)
		if err != nil {
			return nil, nil, err
		}
		if !mirror.Whole() {
			for k, image := range mirror {
				if image < 0 {
					d.sparse[k] = 0
				}
			}
			d.support.Residual(r, d.sparse, x, y)
		}
		if rest := newNystrom(x, r); flattery*rest.energy < n.energy {
			n, sparse = rest, d.sparse
		}
	}
	p := &prior{values: n.leaveOneOut(d.support, x), energy: n.energy, probes: d.probes}
	if sparse != nil {
		dense.Axpy(1, sparse, p.values)
	}
	dense.Gemm(false, false, 1, n.r, n.k.re, 0, x) // the probes are no longer needed
	return &control{left: n.r, core: n.k.re, right: n.r, entries: d.support.Sample(n.r, x)}, p, nil
}

// fitTwoSided takes L = Q·Qᵀ·(A − S), for a sparse part S and the leading
// directions Q of (A − S)·X. Each new direction costs a product with Aᵀ.
func (d *deflator) fitTwoSided(ctx context.Context, x, y dense.Mat, products int) (*control, *prior, error) {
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
		atq := dense.New(d.support.Cols, k)
		if err := d.port.transposed().mul(ctx, atq, q); err != nil {
			return nil, nil, err
		}
		d.q, d.atq = dense.HStack(d.q, q), dense.HStack(d.atq, atq)
	}
	if d.q.Cols == 0 {
		return nil, nil, nil
	}
	right := d.atq.Clone()
	for i := range d.support.Rows {
		for at, j := range d.support.Row(i) {
			dense.Axpy(-d.sparse[d.support.Start[i]+at], d.q.Row(i), right.Row(int(j)))
		}
	}
	c := &control{left: d.q, core: dense.Eye(d.q.Cols), right: right, entries: d.support.Sample(d.q, right)}
	p := &prior{values: slices.Clone(c.entries), energy: energy, probes: max(1, d.probes-d.q.Cols)}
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
	cost := 0.8 * energy
	for j := 1; j <= min(most, freedom-3); j++ {
		// Directions found from the same answers leave more of fresh ones.
		left := rest[m-j] / float64(freedom-j) * float64(freedom-1) / float64(freedom-j-1)
		if c := left * (1 + float64(j)/float64(m)); c < cost {
			k, energy, cost = j, left, c
		}
	}
	return k, energy
}
