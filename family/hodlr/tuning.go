package hodlr

// The constants of this package. All are heuristic.

// Leaving the nested fit.
const (
	exactFloors = 10    // an error within so many times the operator's noise is exact
	noisyLeak   = 100   // and peeled blocks that leave so many times that show noise
	exactFit    = 1e-12 // the relative error of an exact fit to given pairs

	refitVariance = 0.8 // the refit's excess, over its unknowns for each answer
	dearestRefit  = 0.8 // of n: the products beyond which reading is preferred
	switchGain    = 1.8 // times the products spent, that the nested fit must be forecast to need

	ranksPerDigit = 2 // of a smooth kernel on a curve, for a plan
)

// nearlyDense is the share of the entries from which a model for solves keeps them all.
const nearlyDense = 0.75

// The refit.
const (
	extraRank  = 2 // beyond that of its result
	fewestHeld = 4 // Gaussian probes in a round, on both sides together

	shortestRound, longestRound = 0.1, 0.25 // of the products spent
	roundAim                    = 0.7       // of those forecast

	clearFall    = 0.9  // of the error
	excessMargin = 1.35 // on the estimated excess
	biasSlope    = 10   // of its bias, by the share of the squared error that the cut makes
)
