package butterfly

// The constants that steer a run. All are heuristic.

// Sketches.
const (
	heldOutProbes = 8 // that measure the draft and the model
	spareProbes   = 4 // beyond its rank, that make the sketch of a block well conditioned
	firstSpare    = 8 // in the first pass of the levels method, since each starts afresh

	// The factors by which a probe divides a squared error:
	gainPerProbe = 8   // typically, where the spectrum decays quickly
	slowGain     = 1.5 // at most, where it does not

	nearGoal = 1.2 // a squared error within so many goals may yet be enough
)

// Learning to a rank.
const (
	exactFloors      = 100   // a draft whose error is within so many times the noise is exact
	forecastDiscount = 4     // of a forecast made from a bound, whose margins shrink too
	leastNoted       = 1e-11 // the relative error below which nothing is said of the ratio
)

// Learning to a tolerance.
const (
	safeShare     = 0.95 // of the tolerance, that a model may take
	draftShare    = 0.8  // and that its draft may
	noiseFloors   = 15   // a draft whose error is within so many times the noise is measured anyway
	leastFall     = 1.5  // of the squared error, that a step aims at
	worthMoving   = 0.9  // the share of the cost below which another depth is preferred
	levelsMagnify = 30   // the factor by which a pass, with few spare probes, magnifies what it cuts
)
