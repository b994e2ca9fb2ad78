package finite

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

// fixedWidth returns k = ⌈0.6·√ln(N/δ)/ε⌉ + 1. The constant is empirical, and
// does not hold for an ε above a half.
func (l *learner) fixedWidth() int {
	k := math.Ceil(widthConstant*math.Sqrt(math.Log(float64(l.Count)/(2*risk)))/min(l.eps(), 0.5)) + 1
	return int(min(k, float64(min(l.rows, l.cols))))
}

// fixedRun is the methods deflate and nonadaptive, whose sizes are set by N and
// ε alone. With Gaussian G, Ω and Y of k columns each, P is the member nearest
// on G, Q is a basis of (A − P)Ω, W = Qᵀ(A − P) and Z = (A − P − QW)Y. The
// answer is the member closest to P + QW + ZYᵀ/k.
//
// Deflate gets W from k products with Aᵀ, for 4k in all. Nonadaptive asks for
// HᵀA, with a Gaussian H of 2k + 1 columns, and takes W = (HᵀQ)⁺Hᵀ(A − P), for
// 5k + 1 products of which none depends on an answer.
//
// Q removes the largest singular values of A − P, which leaves none much above
// ‖A − P‖/√k. Each of the N inner products with the rest is then off by about
// √log N/k of its scale, so k = O(√log N/ε) gives a ratio of 1+ε. That argument
// is ours, and has not been reviewed.
type fixedRun struct {
	*sketchRun
	width int // k in the last round
}

// Step implements [contract.Run]. It runs the whole method; a tolerance may call
// for further rounds, each twice as wide.
func (r *fixedRun) Step(ctx context.Context) (s contract.Standing, err error) {
	room, widest := r.oracle.Remaining(), min(r.rows, r.cols)
	affordable := room / 4
	if r.problem.Method == methodNonadaptive {
		affordable = (room - 1) / 5
	}
	k := max(r.fixedWidth(), 2*r.width)
	if r.problem.Untargeted() {
		k = affordable
	}
	switch k = min(k, affordable, widest); {
	case k > r.width:
	case r.width == 0:
		return r.sketchRun.Step(ctx) // the budget is too small for two sides
	default:
		return contract.Standing{}, oracle.ErrBudget
	}
	r.width = k
	if err := r.round(ctx, k); err != nil {
		return s, err
	}
	if k >= r.fixedWidth() {
		bound := min(r.chosen.ratio.Bound, 1+r.eps())
		r.chosen.ratio = contract.About(min(r.chosen.ratio.Value, bound), bound)
	}
	s, err = r.standing(ctx)
	s.Final = r.problem.Tol == 0
	return s, err
}

func (r *fixedRun) round(ctx context.Context, k int) error {
	x, ax, err := r.draw(ctx, 3*k)
	if err != nil {
		return err
	}
	r.scale = r.oracle.Scale()
	misfits, err := r.list.misfits(ctx, r.live, x.ColRange(0, k), ax.ColRange(0, k), false)
	if err != nil {
		return err
	}
	c, err := newComparison(r.learner, r.live[least(misfits)])
	if err != nil {
		return err
	}
	ex, err := product(ctx, c.operator, -r.scale, x.ColRange(k, 3*k), false)
	if err != nil {
		return err
	}
	ex.AddScaled(1, ax.ColRange(k, 3*k))
	q, w, err := r.leadingPart(ctx, c, ex.ColRange(0, k))
	if err != nil {
		return err
	}
	ranked, err := c.rank(ctx, newSplit(q, w, x.ColRange(2*k, 3*k), ex.ColRange(k, 2*k)), r.live, c.pivot, 1+r.eps())
	r.chosen = ranked.choice
	return err
}

// leadingPart returns Q and Wᵀ, given (A − P)Ω.
func (r *fixedRun) leadingPart(ctx context.Context, c *comparison, sample dense.Mat) (q, w dense.Mat, err error) {
	var left dense.Mat
	if r.problem.Method == methodDeflate {
		left = dense.Orth(sample, 1e-12)
	} else {
		left = r.stream.GaussianIn(r.field, r.rows, 2*sample.Cols+1)
	}
	answers, err := r.oracle.MulT(ctx, left)
	if err != nil {
		return q, w, err
	}
	if w, err = product(ctx, c.operator, -r.scale, left, true); err != nil {
		return q, w, r.fault(c.pivot, err)
	}
	w.AddScaled(1, answers)
	if r.problem.Method == methodDeflate {
		return left, w, nil
	}
	q, w = sketch.GeneralizedNystrom(sample, left, w, sample.Cols)
	return q, w, nil
}
