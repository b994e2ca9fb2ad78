package contract

import (
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/sketch"
)

// Standing is a run's own view of the model that Fitted would return now.
type Standing struct {
	State  State
	Reason string // why the targets are Unreachable, and what to do about it, for the user
	Final  bool   // the method has no further step

	Norm     float64      // ‖A‖_F; 0 if unknown
	Error    Estimate     // ‖A − B‖_F
	Ratio    Estimate     // ‖A − B‖_F over the least in the family
	Basis    family.Basis // of Ratio; Measured if empty
	Accuracy Estimate     // ‖B − best‖_F / ‖best‖_F, or the largest relative error of a singular value
	Noise    Noise        // whether the model is as good as the answers allow

	// Needs is the run's forecast of how many more products the targets will
	// take, or 0 if it has none.
	Needs int

	// Shift is as much of Fitted.Shift as Error allows for. Most runs leave it 0,
	// and describe the model as it is before it is made positive semidefinite.
	// Ratio and Accuracy always do. The driver adds the shift to all three.
	Shift float64

	// Freedom is how many directions share the model's distance from the best
	// member; 0 for all. The fewer, the larger a shift that may be due to it.
	Freedom float64
}

// State says whether a run offers its model for the targets.
type State int

const (
	// Ready is a model that may be returned as soon as its estimates meet the targets.
	Ready State = iota

	// NotReady is one that may not, whatever its estimates: its size is still being
	// chosen, say, or it has yet to be cut from a richer fit.
	NotReady

	// Stalled is NotReady, and more steps are unlikely to change that. The driver
	// reads the matrix if it can, and otherwise steps on until Final.
	Stalled

	// Unreachable says that no member will do, so that reading would not help either.
	// The driver stops at once.
	Unreachable
)

// Noise is a run's own verdict on the noise in its answers. Most runs give none,
// and the driver then takes the noise to be in proportion to the norm of A.
type Noise int

// The verdicts of a run whose answers, and their noise, can be far smaller.
const (
	AboveNoise Noise = iota + 1 // more products can improve the model
	AtNoise                     // what the model lacks is lost in noise or rounding
)

// Estimate is a quantity that a run has estimated. The zero value is unknown, and
// [About], [Measured], [Guess] and [AtMost] make the others.
type Estimate struct {
	Value float64 // the best guess, which is reported
	Bound float64 // exceeded in well under 1 run of 20; targets are judged by it
	Known bool

	boundOnly bool
}

// About returns an estimate with a bound.
func About(value, bound float64) Estimate { return Estimate{Value: value, Bound: bound, Known: true} }

// Measured returns the norm whose square held-out probes have estimated, with the
// bound that fails at [sketch.Risk].
func Measured(e sketch.Energy) Estimate { return About(math.Sqrt(e.Mean), math.Sqrt(e.Upper())) }

// Guess returns an estimate that is reported but not vouched for. It is within no limit.
func Guess(value float64) Estimate { return About(value, math.Inf(1)) }

// AtMost returns a bound that is too loose to be reported as an estimate.
func AtMost(bound float64) Estimate {
	return Estimate{Value: bound, Bound: bound, Known: true, boundOnly: true}
}

// Bounded reports whether the estimate is vouched for.
func (e Estimate) Bounded() bool { return e.Known && !math.IsInf(e.Bound, 1) }

// Reportable reports whether Value is a figure to show.
func (e Estimate) Reportable() bool {
	return e.Known && !e.boundOnly && !math.IsNaN(e.Value) && !math.IsInf(e.Value, 0)
}

// Within reports whether the quantity is safely at most limit.
func (e Estimate) Within(limit float64) bool { return e.Known && e.Bound <= limit }

// Plus adds an orthogonal term of the given norm to a known estimate.
func (e Estimate) Plus(norm float64) Estimate {
	if e.Known && norm > 0 {
		e.Value, e.Bound = math.Hypot(e.Value, norm), math.Hypot(e.Bound, norm)
	}
	return e
}
