package hier

import (
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
)

// trend is how the relative error has fallen as the sketch widened.
type trend struct {
	sketch.Trend
	bound float64 // on the last error
	guess bool    // the last error is from a few subtrees
}

func (t *trend) add(width int, e contract.Estimate, norm float64) {
	const tiny = 1e-300
	value, bound, guess := tiny, tiny, !e.Bounded()
	if norm > 0 {
		value, bound = max(e.Value/norm, tiny), e.Bound/norm
	}
	if guess {
		bound = value
	}
	// Guesses have the right slope but not the right level. Where they follow
	// measurements, or measurements them, the past is moved to lead up to the present.
	if old := t.Trend; len(old) > 1 && t.guess != guess {
		a, b := old[len(old)-2], old[len(old)-1]
		due := b.Error * math.Pow(min(1, b.Error/a.Error), float64(width-b.Size)/float64(b.Size-a.Size))
		for i := range old {
			old[i].Error *= value / max(due, tiny)
		}
	}
	t.Add(width, value)
	t.bound, t.guess = bound, guess
}

func (t trend) last() sketch.Point { return t.Trend[len(t.Trend)-1] }

// slow reports whether the error fell little over the last step or two.
func (t trend) slow() bool {
	then, now, ok := t.Since(recentSpan)
	return ok && now.Error > slowFall*then.Error
}

// stalled reports whether half as many columns again have not cut the error by a
// fifth. A fall counts only from where the fit is better than zero.
func (t trend) stalled() bool {
	then, now, ok := t.Since(longSpan)
	return ok && sketch.Trend{{Size: then.Size, Error: min(then.Error, 1)}, now}.Stalled(1)
}

// extrapolate returns the further columns that bring the bound down to goal if
// the error goes on falling geometrically, as it has since the given share of them.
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

func (t trend) needs(goal float64) float64 { return t.extrapolate(goal, longSpan) }

// step returns the forecast for [sketch.Growth]. It is at most a quarter of the columns,
// since the error may fall at once. It aims short, since a column too many is two
// products wasted and one too few only another fit.
func (t trend) step(goal float64) int {
	if len(t.Trend) == 0 {
		return 0
	}
	columns := t.extrapolate(goal, recentSpan)
	if !t.guess { // the upper levels seldom need fewer than a guess does
		columns *= shortAim
	}
	return max(1, int(math.Round(min(columns, max(float64(t.last().Size+fewestHeld)/4, 4)))))
}

// longStep is step where a fit takes long, and the error falls steadily: it aims the
// error at the goal. The margin of the bound comes and goes with the fit, and is left out.
func (t trend) longStep(goal float64) int {
	t.bound = t.last().Error
	return max(1, int(math.Ceil(min(t.extrapolate(goal, recentSpan), float64(t.last().Size)))))
}
