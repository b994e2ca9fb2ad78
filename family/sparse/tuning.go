package sparse

// The constants of this package that were set by experiment.
const (
	leastProbes = 6   // make it unlikely that a heavy row looks light
	firstProbes = 8   // where every row has entries
	probeBlock  = 4   // later steps are multiples of it, which so many workers can share
	slowProbes  = 192 // make a search take seconds
	readBlock   = 64  // rows or columns that are read at once

	// A symmetric matrix is searched again while that leaves at most this share of the error.
	worthRepeating = 0.8

	// Searching gives way to reading the matrix once the probes have cost one in so many of
	// the products that takes, if the last search is forecast at more than mostWork operations.
	readShare    = 5
	memberMargin = 1.25 // on the probes that a member takes
	mostWork     = 2e11

	// noiseMargin is how many times its estimate the noise of a row may be. The
	// estimate comes from the heaviest rows alone, which may be few.
	noiseMargin = 10

	// fewHuge is how many products are spent on what huge entries hide, on suspicion alone.
	fewHuge = 256
)
