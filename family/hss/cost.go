package hss

import (
	"cmp"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
)

// Cost implements [contract.Learner].
func (l *learner) Cost() contract.Cost {
	p, n, rank := l.problem, l.problem.Rows, l.rank
	var c contract.Cost
	if rank == 0 {
		rank = min(n, 2+int(ranksPerDigit*max(0, -math.Log10(max(p.Tol, 1e-16)))))
		c.Notes = []string{"the rank is not known in advance: these figures are for a smooth kernel on a curve"}
	}
	leaf := min(n, cmp.Or(l.leaf, 2*rank))
	c.Parameters = int(min(float64(n)*(float64(leaf)+float64(l.problem.Sides()*rank)*(1+3*float64(rank)/float64(leaf))), 1<<62))
	if leaf == n {
		c.Parameters = n * n
	}

	switch {
	case p.Method == levittMartinsson || p.Method == fresh:
		size, least, price := l.sketchSize()
		c.Expected, c.Bound = max(size, least)*price, "exact for a member"
		if p.Method == fresh {
			c.Bound = "expected squared error within O(levels) of the best"
		}
		c.WorstCase = c.Expected
	case l.rank == 0:
		c.Expected = l.problem.PaidSides() * hier.RankWidth(rank)
	default:
		// Each further rank of the richer fit typically halves its error.
		more := 2 - math.Log2(min(1, hier.Excess(p)))/2
		c.Expected = l.problem.PaidSides() * hier.RankWidth(rank+int(more))
	}
	if l.rank > 0 {
		// A leaf's diagonal block is free, and a product on each side tells one
		// row and one column of it.
		c.Floor = (leaf + 1) / 2
	}
	c.PerProduct = hier.BytesPerProduct(n)
	c.Memory = int64(min(float64(c.PerProduct)*float64(c.Expected)+16*float64(c.Parameters), 1<<62))
	return c
}
