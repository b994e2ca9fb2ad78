package sum

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/lowrank"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/oracle"
)

// Project implements [family.Learner] by fitting each term in turn to what the
// other leaves. That finds a local optimum, so it starts once from each term,
// and then exchanges any dominant variables.
func (l *learner) Project(ctx context.Context, a oracle.Block, _ float64) (family.Fitted, error) {
	residual := dense.New(a.Rows, a.Cols)
	best := alternation{distance: math.Inf(1)}
	for _, start := range []*linop.Sparse{l.part.nearest(a).Sparse, l.part.zero()} {
		fit, err := l.alternate(ctx, a, start, residual)
		if err != nil {
			return family.Fitted{}, err
		}
		if fit.distance < best.distance {
			best = fit
		}
		if best.distance <= negligible*a.Norm() {
			return l.fitted(best.sparse, best.low), nil
		}
	}
	const maxExchanges = 3
	for range maxExchanges {
		start, err := l.exchangedStart(ctx, a, best, residual)
		if err != nil {
			return family.Fitted{}, err
		}
		if start == nil {
			break
		}
		fit, err := l.alternate(ctx, a, start, residual)
		if err != nil {
			return family.Fitted{}, err
		}
		if !(fit.distance < 0.999*best.distance) {
			break
		}
		best = fit
	}
	return l.fitted(best.sparse, best.low), nil
}

// exchangedStart returns the sparse term of fit after an exchange of the dominant
// variables, or nil if there are none.
func (l *learner) exchangedStart(ctx context.Context, a dense.Mat, fit alternation, residual dense.Mat) (*linop.Sparse, error) {
	k, ok := l.exchangeable()
	if !ok {
		return nil, nil
	}
	subtractLow(residual, a, fit.low)
	addTo(residual, -1, fit.sparse.Sparse)
	u, _, v := fit.low.Factors()
	variables := l.dominantVariables(k, nil, [2][]float64{u.T().ColSumSquares(), v.T().ColSumSquares()}, residual)
	if len(variables) == 0 {
		return nil, nil
	}
	probed := func(transpose bool, m, vectors dense.Mat) *side {
		q, _ := dense.QR(dense.HStack(unitVectors(l.Rows, variables), vectors))
		s := &side{transpose, q, dense.Mul(m, q)}
		s.add(-1, fit.sparse.Sparse)
		return s
	}
	sp := &space{right: probed(false, a, v), psd: l.PSD}
	if sp.left = sp.right; !l.Symmetric {
		sp.left = probed(true, a.T(), u)
	}
	start := k.untied(fit.sparse.Sparse, sp, variables)
	for _, s := range sp.sides() {
		s.add(-1, difference(start, fit.sparse.Sparse))
	}
	return l.exchanged(ctx, k, start, sp, variables)
}

// subtractLow sets dst = a − low.
func subtractLow(dst, a dense.Mat, low *lowrank.Model) {
	u, s, v := low.Factors()
	u = u.Clone()
	u.ScaleCols(s)
	dst.CopyFrom(a)
	dense.Gemm(false, true, -1, u, v, 1, dst)
}

// alternation is a member with its distance from the matrix.
type alternation struct {
	sparse   estimate
	low      *lowrank.Model
	distance float64
}

// alternate takes one step of subspace iteration in each sweep, and adds
// Nesterov's momentum to the sparse term while progress is slow.
func (l *learner) alternate(ctx context.Context, a dense.Mat, start *linop.Sparse, residual dense.Mat) (alternation, error) {
	const maxSweeps, patience = 1000, 4
	basis := random.New(0, "sum/project").Gaussian(a.Cols, min(l.rank+max(6, l.rank/2), a.Rows, a.Cols))
	// The dearer a sweep, the more it must gain.
	work := float64(a.Rows+8*basis.Cols) * float64(a.Cols+8*basis.Cols) * float64(basis.Cols)
	settled := min(max(work*1e-12, 1e-6), 1e-3)
	best, rounding := alternation{distance: math.Inf(1)}, 1e-15*a.Norm()
	current, previous := start, start
	var slow, idle int
	last, lastGain := math.Inf(1), math.Inf(1)
	for sweep := 0; sweep < maxSweeps && idle < patience && best.distance > rounding; sweep++ {
		if err := context.Cause(ctx); err != nil {
			return best, err
		}
		momentum := float64(slow) / float64(slow+3)
		residual.CopyFrom(a)
		addTo(residual, -1-momentum, current)
		addTo(residual, momentum, previous)
		var low *lowrank.Model
		low, basis = l.leading(residual, basis)

		subtractLow(residual, a, low)
		next := l.part.nearest(residual)
		previous, current = current, next.Sparse
		addTo(residual, -1, current)

		distance := residual.Norm()
		gain := last - distance
		if slow++; gain < 0 || slow == 1 && !(gain > lastGain/2) {
			slow = 0
		}
		if idle++; distance < (1-settled)*best.distance {
			idle = 0
		}
		if distance < best.distance {
			best = alternation{next, low, distance}
		}
		last, lastGain = distance, gain
		if gain < 0 && momentum > 0 {
			// Climbing back from an overshoot could take long enough to pass for the end.
			current, previous, last = best.sparse.Sparse, best.sparse.Sparse, best.distance
		}
	}
	return best, nil
}

func addTo(dst dense.Mat, c float64, s *linop.Sparse) {
	for e := range s.Entries() {
		dst.Row(e.Row)[e.Col] += c * e.Value
	}
}

// leading returns the best low-rank term of r within the span of r·basis, and
// a better basis.
func (l *learner) leading(r, basis dense.Mat) (*lowrank.Model, dense.Mat) {
	q, _ := dense.QR(dense.Mul(r, basis))
	back := dense.TMul(r, q)
	v, s, w := dense.SVD(back)
	if l.Symmetric {
		values, vectors := leadingEigenpairs(dense.TMul(q, back), l.rank, l.PSD)
		return lowrank.NewEigen(dense.Mul(q, vectors), values), v
	}
	return lowrank.NewSVD(dense.Mul(q, w), s, v).Truncated(l.rank), v
}
