package butterfly

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// Project implements [contract.Learner]. It takes the SVD of each middle block and
// factors outward, which is exact for a member but otherwise not optimal.
func (l *learner) Project(ctx context.Context, a dense.Mat, tol float64) (contract.Fitted, error) {
	reversed, a := l.orientMatrix(a)
	if reversed != (reversal{}) {
		l = l.plain()
	}
	s, energy := l.shape, a.SumSquares()
	var allowed float64
	if l.rank == 0 {
		allowed = square(safeShare*tol) * energy
	}
	if l.family.Leaf == 0 {
		s = compactShape(ctx, a, s, allowed)
	}
	d, err := l.exactDraft(ctx, a, s)
	if err != nil {
		return contract.Fitted{}, err
	}
	m, _, err := d.factor(ctx, l.rank, allowed)
	if err != nil {
		return contract.Fitted{}, err
	}
	fitted := l.fitted(m, reversed)
	if l.rank > 0 && energy > 0 {
		fitted.Notes = append(fitted.Notes, fmt.Sprintf("the best member is not known; by the blocks of the middle level, none has a relative error below %.3g",
			math.Sqrt(d.beyond(l.rank)/energy)))
	}
	return fitted, nil
}

// entries views a middle block of a.
func (s shape) entries(a dense.Mat, block int) dense.Mat {
	i, j := s.pair(rowSide, block)
	return a.RowRange(s.span(rowSide, i)).ColRange(s.span(colSide, j))
}

// exactDraft returns a as a draft, with the vectors that the family's rank needs.
func (l *learner) exactDraft(ctx context.Context, a dense.Mat, s shape) (*draft, error) {
	d := newDraft(s, l.problem.Symmetric)
	d.expand = func(w *arena.Scratch, _, _ int, c dense.Mat) dense.Mat { return w.Clone(c) }
	return d, d.decompose(ctx, cmp.Or(l.rank, anyRank), func(_ *arena.Scratch, block int) dense.Mat { return s.entries(a, block) })
}

// compactShape searches from s for the depth that needs the fewest numbers to
// hold a within the squared error allowed, judging by a few blocks.
func compactShape(ctx context.Context, a dense.Mat, s shape, allowed float64) shape {
	size := func(s shape) float64 {
		cut := limit{anyRank, allowed / float64(4*s.blocks())}
		ranks := make([]float64, s.nodes(colSide))
		if arena.Each(ctx, len(ranks), func(_ *arena.Scratch, j int) {
			ranks[j] = float64(cut.keep(dense.SingularValues(s.entries(a, s.block(rowSide, s.nodes(rowSide)/2, j)))))
		}) != nil {
			return math.Inf(1)
		}
		return s.parameters(max(1, sum(ranks)/float64(len(ranks))))
	}
	least := size(s)
	for _, levels := range []int{2, -2} {
		start := s
		for next, ok := s.deeper(levels); ok; next, ok = s.deeper(levels) {
			numbers := size(next)
			if numbers > worthMoving*least {
				break
			}
			s, least = next, numbers
		}
		if s != start {
			break
		}
	}
	return s
}
