package inverse

const (
	// Probes.
	firstSpare    = 5 // beyond the longest row, in the first step
	leastSpare    = 2 // below which the excess has no mean
	mostHeldOut   = 6 // if the forward error is a target
	leastStep     = 3
	mostCompared  = 32  // residuals, from which their directions are counted
	mostFreedom   = 1e4 // degrees, past which the F law hardly narrows
	typicalSpread = 100 // directions of the residual, for a forecast

	// The residual ‖I − SA‖_F/√n.
	smallResidual = 0.01 // up to which noise that explains it ends a run at once
	roughResidual = 0.1  // from which the report calls the model a preconditioner only

	outOfReach = 1.5 // times the tolerance: an error that more probes will not bring within it

	// The residual that making S symmetric may leave.
	noiseSlack    = 1.5   // times what noise explains
	roundingSlack = 100   // or rounding
	unnoticed     = 1e-12 // or the share by which it may grow in any case

	roundedSkew = 1e-8 // the share of a row of S by which it may be unsymmetric, and still count as definite

	// Iterating with S in place of factorising it.
	leastIterated           = 1 << 14 // rows
	typicalSteps, mostSteps = 1, 10   // of a solve, for each level of the graph
	refinement              = 1e-3    // the fall of the residual in the second solve

	// Additions to the diagonal of a singular S, as the change in a row of SA.
	firstLift, liftStep, lastLift = 1e-10, 100, 1e3
	silentGain                    = 1e-60 // stands for the squared norm of a row of A that is zero, relative to the largest
)
