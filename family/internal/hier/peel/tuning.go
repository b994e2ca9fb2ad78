package peel

// The constants of peeling and of the refit. All are heuristic.
const (
	leakMargin = 1.5 // over what earlier levels leave, below which a level need not go

	maxSteps     = 12   // of Gauss–Newton in one fit
	innerSteps   = 10   // of conjugate gradients in one of those
	shortestStep = 0.01 // of its line search
	slight       = 0.02 // a share of the squared error that is not worth another step
	seedShare    = 0.3  // of the noise's edge: the singular value of a term that is seeded
)
