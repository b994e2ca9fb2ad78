package pursuit

// The constants of this package that were set by experiment.

// The search of a row.
const (
	sure = 8 // the fall in logNFA that chance does not explain

	// fewProbesMargin, over the number of probes, adds to logNFA: with few of them a
	// chance fit leaves almost no residual.
	fewProbesMargin = 24

	// A search goes at least so many atoms past its best fit, and until logNFA has risen by
	// so much for each.
	leastOvershoot, risePerAtom = 3, 2.2

	usualShortlist = 4  // atoms that a pass returns
	batch          = 32 // fits that pass over the atoms together
)

// Restarts.
const (
	wave, mostWaves = 8, 8 // a row is given so many other beginnings at a time, so many times
	patience        = 4    // rows that are restarted in vain before that ends

	// mostRetried is the most probes at which rows are restarted. A row that needs more
	// has so many entries that its first choice hardly matters.
	mostRetried = 128
)

// The bound on the excess.
const (
	flagLevel       = 0.1 // about the share of rows of pure noise that are flagged
	mostFlagged     = 0.6 // the share of flagged rows beyond which it bounds nothing
	leastFreedom    = 16  // of a row whose flag counts
	detectionFactor = 3   // an entry may be missed if its square is below so many times ln n variances

	varianceMargin, varianceDeviations = 1.15, 2.5
)
