package sum

// The tuned constants of the method.
const (
	// The run.
	spareTerms         = 2    // that are followed beyond those of L
	lowRankMargin      = 1.3  // the factor by which the excess of L may pass its estimate
	leastCurvature     = 0.05 // bounds how much a coherent L raises the variance of an entry of S
	varianceDeviations = 4    // by which the excess of S may pass its mean
	leastErrorRisk     = 0.1  // of the low estimate of the least error; at the usual risk a run takes up to 14% more products
	slightSweep        = 0.01 // of the allowed excess, that is not worth another sweep
	harmfulSweep       = 1.02 // the growth of the squared error at which a sweep is taken back
	maxRegressions     = 40   // of S, between two blocks of probes
	maxPursuits        = 2    // the same for an unknown support, where each is dear
	settledShare       = 0.1  // of the allowed excess, that is not worth pursuing
	longSpace          = 4    // probes a side for each term, after which a settled L gets no more
	slightShrink       = 0.01 // a share of S that is not worth taking away
	nearlyBest         = 1.1  // the ratio from which more held-out probes do more than a better model
	forecastRatio      = 1.3  // the ratio below which the variance of S tells the products that are needed
	wideUnits          = 1e6  // the spread of the rows from which a member may have under six digits in the small ones

	// Separation.
	maxWhitenings   = 60
	maxReweightings = 12   // for one whitening
	leastFall       = 0.05 // of the whitened residual, for another sweep

	// Conversion.
	coherence   = 0.5 // a leverage, times the places in a row, from which S and L can stand in for each other
	termsAtRisk = 10  // the allowed excess over the largest squared term that an estimate may leave out

	// The nearest member.
	maxStages    = 12   // in which the rank is raised
	firstDamping = 0.01 // of a Levenberg–Marquardt step
	stepTol      = 1e-3 // of conjugate gradients for that step
	stepLimit    = 40   // and their most iterations

	// A diagonal D in a preconditioner.
	davidsonSteps = 4
	falseDiagonal = 1.0 / 3 // a quotient wᵀAw/wᵀDw at which none of D is kept
	soundDiagonal = 2.0 / 3 // and from which all is
	diagonalSlack = 0.01    // the share of its mean by which D may exceed A
	noisyDiagonal = 0.05    // its variance over its squared norm, from which none is kept
)

// The efforts of a descent: to a start for another, and to a local optimum.
var (
	rough    = effort{steps: 8, patience: 1, slight: 1e-2}
	thorough = effort{steps: 30, patience: 2, slight: 1e-3}
)

const (
	rounding   = 1e-15 // a relative error that arithmetic may make
	negligible = 2e-14 // the size, relative to the largest, of a term that is only rounding
)
