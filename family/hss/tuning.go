package hss

// The constants of this package. All are heuristic.
const (
	// greedySlope is how much the ratio may rise with e/τ. A greedy cut is not a
	// stationary point of the error, so e also moves that to first order.
	greedySlope = 0.02

	directOvershoot, mostDirectGrowth = 1.03, 100 // factors on the columns forecast for a direct fit

	ranksPerDigit = 2.5  // of a smooth kernel on a curve, for a plan
	wellExcited   = 1e-6 // the least relative singular value of inputs that determine A
)
