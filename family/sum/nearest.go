package sum

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/lowrank"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

// Project implements [contract.Learner].
func (l *learner) Project(ctx context.Context, a dense.Mat, _ float64) (contract.Fitted, error) {
	fitted, err := l.project(ctx, a)
	fitted.Notes = append(fitted.Notes, l.unitsNote(a)...)
	return fitted, err
}

func (l *learner) project(ctx context.Context, a dense.Mat) (contract.Fitted, error) {
	m, err := l.nearest(ctx, stored{a}, member{energy: math.Inf(1)})
	if err == nil {
		// The dearer a step, the more it must gain.
		polish := effort{thorough.steps, 2, max(1e-6, 1e-10*float64(a.Rows*a.Cols))}
		m, err = l.descend(ctx, stored{a}, m, polish)
	}
	if err != nil {
		return contract.Fitted{}, err
	}
	if l.preconditions() {
		return l.preconditioner(ctx, stored{a}, m)
	}
	return l.modelOf(stored{a}, m), nil
}

// modelOf returns m, a member near a, as a model.
func (l *learner) modelOf(a matrix, m member) contract.Fitted {
	low := lowrank.NewEigen(m.u.Clone(), m.values)
	if !l.Symmetric {
		low = lowrank.NewSVD(m.u, m.values, m.v.Clone())
	}
	return l.fitted(l.sparseFor(a, m), low)
}

// nearest returns the best of a given member and the local optima that it reaches
// from these starts:
//
//   - S alone, with the rank raised in stages;
//   - L alone;
//   - the same stages with the variables equilibrated, which is right for a member
//     in any units.
//
// The first two make it no worse than either term alone, and are enough unless they
// end at a coherent L.
func (l *learner) nearest(ctx context.Context, a matrix, best member) (member, error) {
	starts := []func() (*linop.Sparse, error){
		func() (*linop.Sparse, error) { return l.stagewise(ctx, a, l.rank-1) },
		func() (*linop.Sparse, error) { return l.part.zero(), nil },
		func() (*linop.Sparse, error) {
			rows, cols := l.equilibrate(a)
			s, err := l.stagewise(ctx, a.scaled(rows, cols), l.rank)
			return scaledSparse(s, mapped(rows, reciprocal), mapped(cols, reciprocal)), err
		},
	}
	exact := square(10*rounding) * a.sumSquares()
	for k, start := range starts {
		if best.energy <= exact || k == 2 && !l.coherent(rowSquares(best.u), rowSquares(best.v)) {
			break
		}
		s, err := start()
		if err != nil {
			return best, err
		}
		m, err := l.descendFrom(ctx, a, s, thorough)
		if err != nil {
			return best, err
		}
		if m.energy < best.energy || best.sparse == nil {
			best = m
		}
	}
	return best, nil
}

// stagewise starts from the best sparse term alone, raises the rank in stages to
// the given one, and returns the sparse term that it then has.
func (l *learner) stagewise(ctx context.Context, a matrix, rank int) (*linop.Sparse, error) {
	m, stages := member{sparse: l.part.nearest(a).Sparse}, min(rank, maxStages)
	for stage := 1; stage <= stages; stage++ {
		var err error
		if m, err = l.ofRank(stage*rank/stages).descendFrom(ctx, a, m.sparse, rough); err != nil {
			return m.sparse, err
		}
	}
	return m.sparse, nil
}

func (l *learner) ofRank(rank int) *learner {
	other := *l
	other.rank = min(rank, l.Rows, l.Cols)
	return &other
}

func (l *learner) descendFrom(ctx context.Context, a matrix, s *linop.Sparse, e effort) (member, error) {
	rest := a.less(s)
	basis := random.New(0, "sum/nearest").GaussianIn(l.Field, l.Cols, min(l.rank+max(6, l.rank/4), l.Rows, l.Cols))
	for _, transpose := range []bool{false, true} {
		basis, _ = dense.QR(rest.times(basis, transpose))
	}
	return l.descend(ctx, a, l.withLowRank(a, s, basis), e)
}
