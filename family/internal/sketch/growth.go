package sketch

import "math"

// A step adds a share of the probes so far. The larger it is, the fewer the fits and
// the more products are wasted beyond the target: about half the last step.
const (
	leastGrowth = 16 // one in so many, however near the forecast puts the target
	blindGrowth = 6  // without a forecast
	mostGrowth  = 2  // however far, since forecasts from few probes are rough
)

// Growth is the rule for growing a sketch. With m probes and a forecast of f more,
// the next step adds
//
//	min(max(f, m/16), m/2), or m/6 without a forecast.
type Growth struct {
	First int // the fewest probes that are worth a fit
	Least int // the fewest in a later step; 0 means 1
	Block int // the user's size for each step, if not 0
}

// Next returns how many probes to add to those that a sketch has. A forecast of 0 is none.
// The caller cuts the result to the products that remain.
func (g Growth) Next(have, forecast int) int {
	switch {
	case have < g.First:
		return max(g.First-have, g.Block)
	case g.Block > 0:
		return g.Block
	case forecast <= 0:
		return max(have/blindGrowth, g.Least, 1)
	}
	return max(min(forecast, have/mostGrowth), have/leastGrowth, g.Least, 1)
}

// Forecast returns how many more probes bring down by the given factor a variance, which
// falls in inverse proportion to them. It returns 0 unless that factor is above 1 and finite.
func Forecast(have int, factor float64) int {
	if !(factor > 1) || math.IsInf(factor, 1) {
		return 0
	}
	return max(1, int(min(math.Ceil(float64(have)*factor), math.MaxInt32))-have)
}
