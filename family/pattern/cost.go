package pattern

import (
	"cmp"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
)

// Cost implements [contract.Learner]. It takes A to be white noise off the pattern,
// which is the dearest case that is not concentrated in a few rows.
func (l *learner) Cost() contract.Cost {
	p, s := l.problem, l.shape
	c := contract.Cost{Parameters: s.places, Floor: (s.places + max(s.rows, s.cols) - 1) / max(s.rows, s.cols)}
	if mirrored(p) {
		c.Floor = (c.Floor + 1) / 2
	}
	if p.Accuracy > 0 {
		c.Notes = []string{"accuracy takes more when the entries off the pattern outweigh those on it; only products can tell"}
	}
	c.Method = l.methodUsed()
	c.Describe = func() []string { return []string{fmt.Sprint("the pattern has degeneracy ", s.degeneracy())} }

	widest, mean := s.widest, float64(s.places)/float64(s.rows)
	if l.rest != nil {
		widest, mean = l.rest.support.Widest(), float64(l.rest.support.Len())/float64(max(l.rest.support.Rows, 1))
	}
	if mirrored(p) {
		mean = (mean + min(mean, 1)) / 2
	}
	pair := 8 * int64(s.rows+s.cols) // bytes in a probe and its answer
	held := 0                        // pairs in memory at once
	switch {
	case l.rest != nil && l.rest.support.Rows == 0:
	case p.Method == methodHutchinson:
		c.Expected, held = products(max(leastSigns, forExcess(p, 1))), signWidth(p)
	case p.Method == methodXNysDiag:
		c.Expected, c.PerProduct = products(max(leastSigns, forExcess(p, 1))), 3*pair
	case l.colourer == nil:
		c.Expected, c.PerProduct = products(max(float64(widest+oversampling), forExcess(p, mean)+mean+1)), 3*pair
	default:
		least := l.colourer.least
		c.Expected, held = products(colouringCost(p, least, mean)), 4*firstWidth(least)
		c.Expected = cmp.Or(firstRoundCost(p, least, mean), c.Expected)
		if 4*firstWidth(least) <= p.ReadCost() {
			// Entries that decay need far fewer, so sampling is worth a try.
			c.Expected = min(c.Expected, p.ReadCost()-1-l.lines())
		}
	}
	if p.Budget > 0 {
		held, c.Expected = min(held, 2*p.Budget), min(c.Expected, p.Budget-l.lines())
	}
	c.Memory = l.modelMemory() + int64(held)*pair + int64(c.Expected)*c.PerProduct
	c.Expected += l.lines()
	if p.Eps > 0 {
		published := products(float64(s.widest)/p.AllowedExcess() + float64(s.widest) + 1)
		c.WorstCase = max(published, c.Expected)
		c.Bound = fmt.Sprintf("s/((1+eps)² − 1) + s + 1 = %d Gaussian probes, for at most s entries in a row, meet eps on average for any matrix; "+
			"to be sure of it in one run takes more", published)
	}
	return c
}

// modelMemory returns the bytes in the support and in the copies of its values
// that a run holds.
func (l *learner) modelMemory() int64 {
	return 48*int64(l.shape.places) + 32*int64(l.shape.rows+l.shape.cols)
}

// colouringCost returns the products that rounds of at least so many colours
// take, for rows of the given mean length.
func colouringCost(p contract.Problem, least int, mean float64) float64 {
	first := firstWidth(least)
	if p.Eps == 0 && p.Accuracy == 0 {
		return float64(first + heldOutCount(p))
	}
	return max(float64(2*first), forExcess(p, mean)) + float64(heldOutCount(p))
}

// firstRoundCost returns the products of a first round that meets Eps by itself, on
// a rest that is spread evenly, or 0 if it would not.
func firstRoundCost(p contract.Problem, least int, mean float64) int {
	first, n := firstWidth(least), float64(min(p.Rows, p.Cols))
	excess := mean / float64(first)
	for count := heldOutCount(p); count <= moreHeldOutProbes; count *= 2 {
		worstRow := (1 + 2*math.Log(n)/float64(count)) / n
		if excess+(1+excess)*slack(count, 1/math.Sqrt(n), worstRow, excess) < p.AllowedExcess() {
			return first + count
		}
	}
	return 0
}

// forExcess returns the products that bring an excess of mean/products within Eps.
func forExcess(p contract.Problem, mean float64) float64 {
	if p.Eps == 0 {
		return 0
	}
	return usualMargin * mean / p.AllowedExcess()
}

func products(count float64) int { return int(min(math.Ceil(count), math.MaxInt32)) }
