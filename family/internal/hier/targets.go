package hier

import (
	"cmp"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
)

// A family's member is cut from a richer fit. The fit's error e and the distance τ
// of the cut are nearly orthogonal, so the member's error is about √(e² + τ²).

// Trim is what a member adds to the error of the fit that it was cut from.
type Trim struct {
	Distance float64 // from that fit
	Shift    float64 // still to be added, to make the member positive semidefinite
}

// Added returns the norm of the cut and the shift together, at order n.
func (t Trim) Added(n int) float64 { return math.Hypot(t.Distance, t.Shift*math.Sqrt(float64(n))) }

// WorthPatching reports whether the shift adds enough to the cut for [Form.Patched]
// to be worth its time.
func (t Trim) WorthPatching(n int) bool {
	return t.Shift*math.Sqrt(float64(n)) > worthPatching*t.Distance
}

// Standing returns the standing of the member, of order n, if the fit has error e.
func (t Trim) Standing(n int, norm float64, e, ratio contract.Estimate) contract.Standing {
	added := t.Added(n)
	return contract.Standing{Norm: norm, Error: contract.About(math.Hypot(e.Value, added), math.Hypot(e.Bound, added)), Ratio: ratio, Shift: t.Shift}
}

// Room returns how far a fit with error e may be cut for a total of tol. A fit
// that misses tol still loses the ranks that hold little but its own error.
func Room(tol float64, e contract.Estimate) float64 {
	bound := e.Bound
	if !e.Bounded() {
		bound = 2 * e.Value
	}
	// Aiming a little inside keeps the final check's estimate inside too.
	left := min(square(tol)-square(bound), insideShare*square(tol)-square(e.Value))
	if left < 0 {
		return missedCut * e.Value
	}
	return roomShare * math.Sqrt(left)
}

// ProjectionRoom returns the arguments of [Within] for a matrix that is known exactly.
func ProjectionRoom(tol, norm float64) (room, least float64) {
	return roomShare * tol * norm, rounding / 10 * norm
}

// Within calls cut with ever smaller distances, from room down to least, until the
// trim of a member of order n adds no more than room. A smaller cut needs a smaller
// shift.
func Within(n int, room, least float64, cut func(distance float64) (Trim, error)) error {
	for distance := room; ; {
		t, err := cut(distance)
		if err != nil || t.Shift == 0 || t.Added(n) <= room || distance <= least {
			return err
		}
		distance = max(least, distance*min(0.5, FitShare*room/t.Added(n)))
	}
}

// Excess returns the share of the least squared error that the targets allow on top of it.
func Excess(p contract.Problem) float64 { return cmp.Or(p.AllowedExcess(), ReachExcess) }

// RichRatio returns the ratio to the best error, about √(1 + e²/τ²), of a fit
// with error e that was cut to a given rank over a distance tau.
func RichRatio(e contract.Estimate, tau float64) contract.Estimate {
	if tau == 0 || e.Value > 2*tau { // τ is then mostly the fit's own error, and says nothing of the best
		return contract.Estimate{}
	}
	return contract.About(math.Hypot(1, e.Value/tau), math.Hypot(1, max(e.Bound, leastMargin*e.Value)/(richShare*tau)))
}

// RichGoal returns the relative error that a fit must reach for its cut, over a
// distance tau, to meet the targets of p. Excess stands in for p's own, which
// may be unset.
func RichGoal(p contract.Problem, excess, tau, norm float64) float64 {
	if norm == 0 {
		return 0
	}
	goal := richShare * math.Sqrt(excess) * tau
	if tol := p.Tol * norm; tol > tau {
		left := math.Sqrt(square(tol) - square(tau))
		if p.Eps == 0 || left < goal {
			goal = left
		}
	}
	return goal / norm
}
