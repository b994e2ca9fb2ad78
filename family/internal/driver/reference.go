package driver

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// reference compares models with the ridge estimate Â, which is A in the directions
// that the inputs excite and zero in the others. It tells how far they are from A
// in the Frobenius norm, which held-out pairs tell only if the inputs are white.
type reference struct {
	*fitting
	whole, partial sketch.Ridge // from all the pairs, and from those not held out

	// White probes G give a model's squared norm as ‖B·G‖². They are applied so
	// that the products lie in the space of the inputs.
	probes  dense.Mat
	across  bool
	answers dense.Mat // of Â
}

func (f *fitting) newReference(ctx context.Context) *reference {
	estimate := func(p contract.Pairs) sketch.Ridge {
		if f.problem.Symmetric {
			p = p.Folded()
			w := sketch.Whiten(p.X, p.AX)
			return sketch.Ridge{Right: w, Left: w, Symmetric: true}
		}
		p = f.bothSides(p)
		return sketch.Ridge{Right: sketch.Whiten(p.X, p.AX), Left: sketch.Whiten(p.Y, p.ATY)}
	}
	side := f.pairs.Larger()
	r := &reference{fitting: f, whole: estimate(f.pairs), across: !side.Transpose}
	if f.held.Len() > 0 {
		r.partial = estimate(f.restPairs())
	}
	r.probes = random.New(f.problem.Seed, "fit/probes").Gaussian(side.AX.Rows, normProbes)
	r.probes.Scale(1 / math.Sqrt(normProbes))
	r.answers = f.apply(ctx, r.whole.Operator(false), r.probes, r.across)
	return r
}

// bestSupported returns the supported candidate with the least held-out error, or
// nil. The first in the pool, the family's own, is favoured.
// It judges no more of them than it must.
func (r *reference) bestSupported(ctx context.Context, pool []*candidate) (*candidate, error) {
	own := pool[0]
	// Generalized cross-validation speaks for it if the rest were barely enough pairs.
	favoured := own.heldOut.error / ownFavour
	if spare := 1 - float64(own.whole.Model.Parameters())/float64(r.equations()); spare > 0 {
		favoured = min(favoured, overfitting*own.seen.error/spare)
	}
	score := func(c *candidate) float64 {
		if c == own && !c.shrunk {
			return favoured
		}
		return c.heldOut.error
	}
	for len(pool) > 0 {
		slices.SortStableFunc(pool, func(a, b *candidate) int { return cmp.Compare(score(a), score(b)) })
		c := pool[0]
		if c.supported {
			return c, nil
		}
		if c.whole.Model == nil {
			var err error
			if c.whole, err = c.fit(r.pairs); err != nil {
				return nil, err
			}
			r.measure(ctx, c)
			if err := r.dropFaint(ctx, c); err != nil {
				return nil, err
			}
		}
		if r.judge(ctx, c); !c.supported {
			pool = pool[1:]
		}
	}
	return nil, nil
}

// judge decides whether the pairs support a candidate B, and may shrink it first.
//
// Let U be the part of B in the directions that the inputs miss, and let A have γ·U
// of it there (see [reference.credit]). Then, up to a term that all models share,
//
//	‖A − B‖² = ‖Â − B‖² − 2γ‖U‖²,
//
// which is the risk of B. It must be less than that of zero.
func (r *reference) judge(ctx context.Context, c *candidate) {
	b := r.apply(ctx, c.whole.Model, r.probes, r.across)
	u := r.unexcited(ctx, r.whole, c.whole.Model, r.probes, r.across)
	gamma := r.credit(ctx, c, b.SumSquares(), u)
	if !(gamma >= leastCredit) {
		gamma = 0
	}
	gain := gamma * u.SumSquares()
	factor := (dense.RealInner(b, r.answers) + gain) / b.SumSquares() // the multiple of least risk
	if !(factor < shrinkBelow) {
		factor = 1
	}
	b.Scale(factor)
	c.risk = squaredDistance(b, r.answers) - 2*factor*gain
	if c.supported = factor >= leastCredit && c.risk <= r.answers.SumSquares(); c.supported && factor < 1 {
		r.shrink(ctx, c, factor)
	}
}

// challenge returns the projection of Â on the family if best is nil, or if the
// projection has less risk and gains more by that than it loses on held-out pairs.
// It must lose nothing to a contained family. Otherwise challenge returns best.
func (r *reference) challenge(ctx context.Context, best *candidate) (*candidate, error) {
	if best != nil && (best.risk <= 0 || r.info.AnySize) { // an open family has tried low rank
		return best, nil
	}
	// A family that sizes itself need not follow Â more closely than Â follows A.
	tol, tested := r.problem.Tol/2, r.held.Len() > 0
	if tested {
		tol = max(tol, min(projectionEps, r.predict(ctx, r.held, r.partial.Operator(false)).error/r.held.AX.Norm()/4))
	}
	whole, err := r.project(ctx, r.whole.Operator(r.problem.PSD), tol)
	if err != nil {
		return nil, err
	}
	whole.Method = methodRidge
	whole.Notes = []string{"the pairs do not support the family's own fit, so the model is the member nearest to their ridge regression"}
	c := &candidate{whole: whole, risk: squaredDistance(r.apply(ctx, whole.Model, r.probes, r.across), r.answers)}
	if best != nil && best.risk <= riskMargin*c.risk {
		return best, nil
	}
	if !tested {
		return c, nil
	}
	partial, err := r.project(ctx, r.partial.Operator(r.problem.PSD), tol)
	if err != nil {
		return nil, err
	}
	partial.Method, partial.Notes = whole.Method, whole.Notes
	c.partial = partial
	r.measure(ctx, c)
	if best == nil {
		return c, nil
	}
	allowed := min(math.Sqrt(best.risk/c.risk), overfitting)
	if best.contained != nil {
		allowed = 1
	}
	if c.heldOut.error < allowed*best.heldOut.error {
		return c, nil
	}
	return best, nil
}

// unexcited returns U·x, or the same with the transpose, for the part U of m in the
// directions that the inputs of a ridge estimate miss.
func (r *reference) unexcited(ctx context.Context, ridge sketch.Ridge, m family.Model, x dense.Mat, transpose bool) dense.Mat {
	in, out := ridge.Right, ridge.Left
	if transpose {
		in, out = out, in
	}
	return out.Unexcited(r.apply(ctx, m, in.Unexcited(x), transpose))
}

func squaredDistance(a, b dense.Mat) float64 {
	d := a.Clone()
	d.AddScaled(-1, b)
	return d.SumSquares()
}
