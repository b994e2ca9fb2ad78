package hier

import (
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
)

// trend is how the relative error has fallen as the sketch gained columns.
type trend struct {
	sketch.Trend
	bound float64 // on the last error
	guess bool    // the last error is from a few subtrees
}

func (t *trend) add(columns int, e contract.Estimate, norm float64) {
	const tiny = 1e-300
	value, bound, guess := tiny, tiny, !e.Bounded()
	if norm > 0 {
		value, bound = max(e.Value/norm, tiny), e.Bound/norm
	}
	if guess {
		bound = value
	}
	// Guesses have the right slope but not the right level. When the first
	// measurement comes, they are moved to lead up to it.
	if old := t.Trend; len(old) > 1 && t.guess && !guess {
		a, b := old[len(old)-2], old[len(old)-1]
		due := b.Error * math.Pow(min(1, b.Error/a.Error), float64(columns-b.Size)/float64(b.Size-a.Size))
		for i := range old {
			old[i].Error *= value / max(due, tiny)
		}
	}
	t.Add(columns, value)
	t.bound, t.guess = bound, guess
}

// slow reports whether the error fell little over the last step or two.
func (t trend) slow() bool {
	then, now, ok := t.Since(0.87)
	return ok && now.Error > 0.7*then.Error
}

// stalled reports whether half as many columns again have not cut the error by a
// fifth. A fall counts only from where the fit is better than zero.
func (t trend) stalled() bool {
	then, now, ok := t.Since(2.0 / 3)
	return ok && sketch.Trend{{Size: then.Size, Error: min(then.Error, 1)}, now}.Stalled(1)
}

// extrapolate returns the further columns that bring the bound down to goal if
// the error goes on falling geometrically, as it has since the given share.
func (t trend) extrapolate(goal, share float64) float64 {
	then, now, ok := t.Since(share)
	switch {
	case len(t.Trend) > 0 && t.bound <= goal:
		return 0
	case !ok || now.Error >= then.Error || goal == 0:
		return math.Inf(1)
	}
	return math.Log(t.bound/goal) / math.Log(then.Error/now.Error) * float64(now.Size-then.Size)
}

func (t trend) needs(goal float64) float64 { return t.extrapolate(goal, 2.0/3) }

// step returns how many columns to add. It aims short, since a column too many
// is two products wasted and one too few only another fit.
func (t trend) step(goal float64) int {
	columns := float64(t.Trend[len(t.Trend)-1].Size)
	if t.guess { // the upper levels seldom need fewer than the guess does
		return int(math.Ceil(max(columns/12, min(t.extrapolate(goal, 0.87), math.Floor(max(columns/4, 4))))))
	}
	return int(math.Round(max(columns/40, min(0.6*t.extrapolate(goal, 0.87), max(columns/4, 4)))))
}
