package ridge

const (
	gridRatio  = 1.5  // between the ridges that are tried
	negligible = 1e-8 // √λ over the least singular value, where the search begins

	// By how much a ridge must score better than none.
	devianceMargin        = 4
	crossValidationMargin = 0.4 // with fewer than fewSpare pairs to spare
	fewSpare              = 3
)
