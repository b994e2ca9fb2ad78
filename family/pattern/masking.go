package pattern

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/rowfit"
)

// masking spends a budget that is too small for a colouring, on Gaussian probes.
// It estimates each row in up to three ways, and takes the one of least variance:
// by the mean of y·xᵀ, by regression, and by masking a low-rank approximation L and
// correcting that from probes which L has not seen. The last needs no more probes
// than L has rank, however long the rows are. All are unbiased, and the result is
// then shrunk (heuristic).
type masking struct {
	probes *gaussian
	values []float64
}

// mostMasked is the most probes from which L is fitted.
const mostMasked = 2 * mostSketched

func (m *masking) estimate() []float64 { return m.values }

func (m *masking) step(ctx context.Context, _ goal) (evidence, error) {
	g := m.probes
	if g.port.Remaining() == 0 {
		return evidence{}, oracle.ErrBudget
	}
	masked, err := m.ask(ctx)
	if err != nil {
		return evidence{}, err
	}
	best, err := m.correlate(ctx)
	if err != nil {
		return evidence{}, err
	}
	e, err := m.regress(ctx, best)
	if err != nil {
		return evidence{}, err
	}
	for i := 0; masked.values != nil && i < g.support.Rows; i++ {
		if best.adopt(g.support.Start[i], masked, g.support.Start[i], g.support.Start[i+1]) {
			e = evidence{}
		}
	}
	m.values = best.mirrored(g.mirror).shrunk(g.support, g.port)
	e.size = squares(best.values)
	return e, nil
}

// adopt copies the places lo to hi−1 of another estimate, if they have less variance.
func (n noisy) adopt(at int, other noisy, lo, hi int) bool {
	if !(floats.Sum(other.variances[lo:hi]) <= floats.Sum(n.variances[at:][:hi-lo])) || lo == hi {
		return false
	}
	copy(n.values[at:], other.values[lo:hi])
	copy(n.variances[at:], other.variances[lo:hi])
	if other.prior != nil {
		copy(n.scales[at:], other.scales[lo:hi])
		copy(n.prior[at:], other.prior[lo:hi])
	}
	return true
}

// ask spends the budget, and returns the estimate by L if there is one.
func (m *masking) ask(ctx context.Context) (masked noisy, err error) {
	g := m.probes
	symmetric := func() bool {
		x, y := g.x.Mat(), g.y.Mat()
		return g.mirror != nil || looksSymmetric(x, y, y.SumSquares()/float64(x.Cols))
	}
	// Without symmetry L takes products from the regression, which must be lost anyway.
	room := g.port.Remaining()
	if first := min(room*9/20, mostMasked); g.problem.Transpose && g.mirror == nil && g.support.Widest() > room && first > spareProbes {
		if err := g.draw(ctx, first); err != nil {
			return masked, err
		}
		if !symmetric() {
			return m.twoSided(ctx)
		}
	}
	if err := g.draw(ctx, g.port.Remaining()); err != nil || g.x.Mat().Cols < 2 || !symmetric() {
		return masked, err
	}
	count := min(g.x.Mat().Cols, mostMasked, g.support.Cols)
	x, y := g.x.Mat().ColRange(0, count), g.y.Mat().ColRange(0, count)
	l := newNystrom(x, y)
	// Probes that help to deflate each other can double the variance.
	variances := byRow(g.support, meanSquares(dense.Mul(y, l.t.re)), 2/float64(count))
	return noisy{l.leaveOneOut(g.support, x), variances, g.support.Sample(y, dense.Mul(y, l.k.re)), variances}, nil
}

// twoSided takes L = Q·Qᵀ·A, for the leading directions Q of the answers so far.
func (m *masking) twoSided(ctx context.Context) (masked noisy, err error) {
	g := m.probes
	seen := g.y.Mat().Cols
	spectrum, vectors := dense.SymEig(dense.Gram(g.y.Mat()))
	k, _ := worthReading(spectrum, seen, g.port.Remaining()-spareProbes)
	q, _ := dense.QR(dense.Mul(g.y.Mat(), vectors.ColRange(seen-k, seen)))
	atq := dense.New(g.support.Cols, q.Cols)
	if err := g.port.transposed().mul(ctx, atq, q); err != nil {
		return masked, err
	}
	if err := g.draw(ctx, g.port.Remaining()); err != nil || k == 0 {
		return masked, err
	}
	all := g.x.Mat().Cols
	x, residual := g.x.Mat().ColRange(seen, all), g.y.Mat().ColRange(seen, all).Clone()
	dense.Gemm(false, false, -1, q, dense.TMul(atq, x), 1, residual)
	masked = m.mean(x, residual)
	masked.prior = g.support.Sample(q, atq)
	dense.Axpy(1, masked.prior, masked.values)
	return masked, nil
}

// mean returns the mean of y·xᵀ over the columns.
func (m *masking) mean(x, y dense.Mat) noisy {
	s, weight := m.probes.support, 1/float64(x.Cols)
	n := noisy{values: s.Sample(y, x), variances: byRow(s, meanSquares(y), weight), prior: make([]float64, s.Len())}
	floats.Scale(weight, n.values)
	n.scales = dense.Copy(n.variances)
	return n
}

// correlate fits the diagonal, which is often most of a row, and takes the mean of
// y·xᵀ over what that leaves.
func (m *masking) correlate(ctx context.Context) (noisy, error) {
	g := m.probes
	s, x, y := g.support, g.x.Mat(), g.y.Mat()
	diagonal, from := s.Select(func(i, k int) bool { return g.port.distance(i, s.Col[k]) == 0 })
	fit, err := rowfit.Regress(ctx, diagonal, x, y, rowfit.Options{})
	if err != nil {
		return noisy{}, err
	}
	residual := dense.New(s.Rows, x.Cols)
	diagonal.Residual(residual, fit.Values, x, y)
	n := m.mean(x, residual)
	for k, at := range from {
		n.values[at] = fit.Values[k]
	}
	return n, nil
}

// regress fits the rows that the probes determine, and offers them to best.
func (m *masking) regress(ctx context.Context, best noisy) (e evidence, err error) {
	g := m.probes
	s, x, y := g.support, g.x.Mat(), g.y.Mat()
	short, _ := s.Select(func(i, _ int) bool { return len(s.Row(i)) <= x.Cols })
	fit, err := rowfit.Regress(ctx, short, x, y, rowfit.Options{Gains: true})
	if err != nil {
		return e, err
	}
	if short.Len() == s.Len() {
		e = g.evidence(fit)
	}
	// A row with few probes to spare may look less noisy than the others by chance.
	var noise, energy float64
	energies := meanSquares(y)
	for i := range s.Rows {
		if len(s.Row(i)) < x.Cols {
			noise, energy = noise+fit.Noise[i], energy+energies[i]
		}
	}
	for i := range s.Rows {
		spare := float64(max(0, x.Cols-len(s.Row(i))))
		pooled := (spare*fit.Noise[i] + 2*spareProbes*share(noise, energy)*energies[i]) / (spare + 2*spareProbes)
		fit.Noise[i] = max(fit.Noise[i], pooled)
	}
	regressed := noisy{values: fit.Values, variances: byRow(short, fit.Noise, 1)}
	floats.Mul(regressed.variances, fit.Gains)
	for i := range s.Rows {
		best.adopt(s.Start[i], regressed, short.Start[i], short.Start[i+1])
	}
	return e, nil
}
