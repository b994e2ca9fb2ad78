package covariance

// The tuned constants. Losses are in the log-likelihood of one sample.
const (
	folds         = 5
	plentyNumbers = 1 << 15 // in the held-out samples, from which no more folds are made
	batches       = 32      // of held-out samples, whose means give a standard error
	apartByHalf   = 0.9     // the share of different samples that half the variables tell apart, if repeats are copies

	samplesPerTerm = 20   // of a regression or a factor model, from which it is not shrunk
	smallLoss      = 0.5  // that is accepted for less shrinkage, if it may be chance
	negligibleLoss = 0.02 // and even if it is not
	leastStep      = 2e-3 // the least shrinkage that shows whether a model needs more
	fewestJudged   = 32   // samples, for the same purpose

	unitsLoss = 1e-6 // the relative error that returning to the units of the samples may add

	patience   = 3       // sizes that are always tried past the best
	searchWork = 1 << 28 // operations, about, that more of them may take
	nestedWork = 16      // how many more a size takes in a family other than a band
	wideSize   = 32      // from which the work for each term grows with the size
)
