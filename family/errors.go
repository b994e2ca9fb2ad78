package family

import (
	"errors"

	"github.com/matprobe/matprobe/internal/usage"
)

var (
	// ErrTargetNotMet is wrapped by the error of a run that stopped short of
	// its target. The best model so far is returned with it.
	ErrTargetNotMet = errors.New("the target was not met")

	// ErrUsage is matched by errors in how a job was asked for, such as an
	// unknown family or a negative tolerance.
	ErrUsage = usage.Err

	// ErrRealOnly is wrapped by the refusal of a family to take complex numbers.
	ErrRealOnly = errors.New("takes only real numbers")

	// ErrTooFewPairs is wrapped by a fit that was given too little data.
	ErrTooFewPairs = errors.New("too few pairs")
)
