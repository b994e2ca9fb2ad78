package hier

import (
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
)

// Direct is a fit made at a family's own rank and leaf size. Where the singular
// values fall slowly, it nears the best member long before a richer fit is
// accurate enough to be truncated.
type Direct struct {
	Form  *Form
	Error contract.Estimate // ‖A − Form‖
	Ratio contract.Estimate // that over the error of the greedy truncation of A
}

// DirectLeast returns the fewest columns on each side that a direct fit can use.
// It takes four times as many to estimate its ratio.
func DirectLeast(rank, leaf int) int { return max(leaf, 2*rank) + rank + spareColumns }

// DirectWidth returns the columns on each side at which a direct fit is typically
// known to be within the given excess of squared error.
func DirectWidth(rank, leaf int, excess float64) int {
	least, unknowns := DirectLeast(rank, leaf), float64(max(leaf, 2*rank))/2+2.5*float64(rank)
	return max(4*least, least+int(min(compounding*unknowns/excess, math.MaxInt32)))
}

// Direct fits all the columns of the sketch, of which there must be enough.
func (s *Sketch) Direct(ctx context.Context, rank, leaf int) (Direct, error) {
	s.eachStore((*sketch.Store).Recall)
	return search{s.data(), s.floors(0)}.Direct(ctx, rank, leaf)
}

// Direct fits all the columns, of which there must be enough.
//
// The excess over the best member falls as 1/columns. It is therefore about what
// the error rises by when only half of the columns are fitted, which the other
// half measures. It is also at least the gap between the error on new probes and
// that on the fitted ones, since no basis fits those better.
//
// Close singular values make the excess fall more slowly than that. So the form
// that is returned is cut from a fit of up to twice the rank, which keeps both
// sides of a near tie, and costs little where there is none.
func (s search) Direct(ctx context.Context, rank, leaf int) (Direct, error) {
	data := s.data.holding(0, 0)
	fit := func(data batches, rank int) (*sweep, error) {
		c := newSweep(NewTree(data.size(), leaf), data.symmetric())
		return c, c.finish(ctx, data, fixed(rank, fullRank))
	}
	c, err := fit(data, rank)
	if err != nil {
		return Direct{}, err
	}
	l, width, least := total(c.losses), data.width(), DirectLeast(rank, leaf)
	d := Direct{Error: contract.Measured(sketch.Energy{Mean: l.expected, Freedom: float64(max(1, width-least))})}
	if wider := min(2*rank, width/directColumnsPerRank); wider > rank {
		if c, err = fit(data, wider); err != nil {
			return Direct{}, err
		}
	}
	if d.Form, err = c.form(ctx); err == nil {
		d.Form, _, err = d.Form.Truncate(ctx, Limit{Rank: rank})
	}
	if err != nil || width < 4*least {
		return d, err
	}

	first, second := data.halves()
	rise := -l.expected
	for _, pair := range []batches{slices.Concat(first, second), slices.Concat(second, first)} {
		half, err := fit(pair.holding(width/2, width/2), rank)
		if err != nil {
			return Direct{}, err
		}
		rise += total(half.losses).held / 2
	}
	excess := max(rise*float64(width/2-least)/float64(width/2), l.expected-l.seen)
	if directMargin*excess < l.expected {
		d.Ratio = contract.About(math.Sqrt(l.expected/(l.expected-excess)), math.Sqrt(l.expected/(l.expected-directMargin*excess)))
	}
	return d, nil
}
