package lowrank

import (
	"math"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// chain is the Lanczos or Golub–Kahan process on M, which is A with some locked
// Ritz pairs projected out, from M·G for a block G of p Gaussian probes. It bounds
// the singular values of M, copies included, though it finds at most p of each.
//
// Let μ be the spectral measure of M·G. If i singular values are x or more, then
// μ(|t| ≥ x) is at least x² times the squared norm of G's part along their
// vectors, which is χ²(ip). The chain's Jacobi matrix gives the first moments of
// μ, and so by the Chebyshev–Markov–Stieltjes inequalities
//
//	μ(|t| ≥ x) ≤ Gauss(|t| ≥ x) + λ(x) + λ(−x),
//
// for its Gauss quadrature rule and its Christoffel function λ = 1/Σ pⱼ². So the
// i-th singular value is below any x at which this is less than x² times a low
// quantile of χ²(ip). Beyond the rule's nodes λ falls geometrically with each step.
type chain struct {
	probes      int
	mass        float64   // of μ
	alpha, beta []float64 // the Jacobi matrix: on its diagonal, and beside it

	locked       *Model    // the Ritz pairs that M leaves out, as coordinates
	before, last dense.Mat // the last two Lanczos blocks, likewise
}

// newChain returns the chain whose start has these coordinates.
func newChain(start dense.Mat, locked *Model) *chain {
	c := &chain{probes: start.Cols, mass: start.SumSquares(), locked: locked, before: dense.New(0, start.Cols), last: start}
	if c.mass > 0 {
		start.Scale(1 / start.Norm())
	}
	return c
}

// start begins a chain from held-out probes, whose answers it overwrites. They
// are Gaussian outside the closed directions, and inside those products are free.
func (s *space) start(h sketch.HeldOut, locked *Model, stream *random.Stream) (*chain, front) {
	in, out := s.sides(h.Transpose)
	g := dense.VStack(stream.Gaussian(in.closed, h.Len()), dense.Mul(in.vectors(in.open()), h.X))
	deflate(g, locked, !h.Transpose)
	known := dense.Mul(s.block(out.all(), in.all(), h.Transpose), g)
	negligible := 2 * roundoff * rms(h.AX)
	mg := s.extend(out, h.AX, negligible)
	mg.RowRange(0, known.Rows).AddScaled(1, known)
	deflate(mg, locked, h.Transpose)
	f := s.lead(mg.RowRange(out.closed, mg.Rows), negligible, s.opposite(h.Transpose))
	return newChain(mg, locked), f
}

// deflate takes from the coordinates x their part along the left vectors of m,
// or its right ones.
func deflate(x dense.Mat, m *Model, right bool) {
	q := m.u
	if right {
		q = m.v
	}
	x = x.RowRange(0, q.Rows)
	dense.ProjectOut(x, q)
}

// advance takes one step, once s has multiplied by the last block and led its
// answers to the front f. It returns the front that the next step needs. The inner
// product is Frobenius's, so a block of any width gives one scalar recurrence.
func (c *chain) advance(s *space, transpose bool, f front) front {
	_, out := s.sides(transpose)
	next := dense.Mul(s.block(out.all(), span{0, c.last.Rows}, transpose), c.last)
	orthogonalize := func(q dense.Mat) float64 {
		along := dense.Inner(q, next.RowRange(0, q.Rows))
		next.RowRange(0, q.Rows).AddScaled(-along, q)
		return along
	}
	orthogonalize(c.before)
	alpha := 0.0
	if s.symmetric {
		alpha = orthogonalize(c.last)
	}
	deflate(next, c.locked, transpose)
	if c.locked.Rank() > 0 { // the block has parts along earlier chains, which answer too
		f = s.lead(next.RowRange(out.closed, next.Rows), s.negligible(), f.transpose)
	}
	beta := next.Norm()
	if beta > 0 {
		next.Scale(1 / beta)
	}
	c.alpha, c.beta, c.before, c.last = append(c.alpha, alpha), append(c.beta, beta), c.last, next
	return f
}

// bounds returns an upper bound on each of the k largest singular values of M,
// and the least that further steps are likely to bring it down to.
func (c *chain) bounds(k int) (upper, limit []float64) {
	gauss := c.quadrature()
	total := func(x float64) float64 { return min(c.mass, gauss(x)+c.christoffel(x)+c.christoffel(-x)) }
	upper, limit = make([]float64, k), make([]float64, k)
	for i := range k {
		least := sketch.ChiSquared(float64((i+1)*c.probes), hiddenRisk)
		top := math.Sqrt(c.mass / least)
		if i > 0 {
			top = min(top, upper[i-1])
		}
		upper[i] = bisect(top, func(x float64) bool { return total(x) <= least*x*x })
		limit[i] = bisect(upper[i], func(x float64) bool { return gauss(x) <= least*x*x })
	}
	return upper, limit
}

// quadrature returns the weight that a Gauss rule for μ has on |t| ≥ x. The last
// diagonal entry is not known yet, and any value gives the moments that are.
func (c *chain) quadrature() func(x float64) float64 {
	steps := len(c.alpha)
	jacobi := dense.New(steps+1, steps+1)
	for j := range steps {
		jacobi.Set(j, j, c.alpha[j])
		jacobi.Set(j, j+1, c.beta[j])
		jacobi.Set(j+1, j, c.beta[j])
	}
	nodes, vectors := dense.SymEig(jacobi)
	return func(x float64) (weight float64) {
		for j, first := range vectors.Row(0) {
			if math.Abs(nodes[j]) >= x {
				weight += c.mass * first * first
			}
		}
		return weight
	}
}

// christoffel returns the most weight that μ can have at x.
func (c *chain) christoffel(x float64) float64 {
	sum, before, p, beside := 1.0, 0.0, 1.0, 0.0
	for j, beta := range c.beta {
		if beta == 0 || sum > 1e100 {
			return 0
		}
		before, p, beside = p, ((x-c.alpha[j])*p-beside*before)/beta, beta
		sum += p * p
	}
	return c.mass / sum
}

// bisect returns a small x in (0, top] at which ok holds, as it does at top. It
// resolves x to 12 digits, since a bound may have to meet a repeated value.
func bisect(top float64, ok func(x float64) bool) float64 {
	low := roundoff * top
	for range 44 {
		if x := math.Sqrt(low) * math.Sqrt(top); ok(x) {
			top = x
		} else {
			low = x
		}
	}
	return top
}
