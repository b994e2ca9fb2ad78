package pattern

import (
	"math"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sparse"
)

// tally averages the estimates of independent stages, weighted by the inverse
// of their noise, and keeps track of the noise that is left.
//
// A round of m colours that scattered each row's other entries evenly would
// leave each place the variance e/m, where e is the energy of its row off the
// support. Summed over the places that is unit/m. Entries that decay do far
// better, which shows as agreement between rounds. So a stage's noise is taken
// to be unit/m, moved into the confidence interval that the disagreement gives.
type tally struct {
	support sparse.Support
	mirror  sparse.Mirror

	values []float64 // replaced, never changed; nil before the first stage
	doubt

	probes     int
	energy     []float64 // of each row, off the support
	off, unit  spread    // over rows and over columns
	heavy      spread    // over the rows that stand out
	directions float64   // see stableRank
	judgedFrom float64   // how much that estimate had to go on
}

// doubt is the noise of an estimate.
type doubt struct {
	share  float64 // the noise, over the tally's unit
	seen   float64 // the noise, going by disagreement alone
	sure   float64 // the part of seen that does not rest on a doubtful subtraction
	tested bool    // seen is known
}

// concentrated is the number of degrees of freedom below which noise comes as
// rare collisions rather than as an average.
const concentrated = 20

// pairTail is the chance allowed to the bound on a pair's expected noise. The
// margin for its actual noise comes on top, and the two seldom fail together.
const pairTail = 0.1

// outlier is how many times the typical energy makes a row stand out.
const outlier = 8

func newTally(s sparse.Support, mirror sparse.Mirror) *tally {
	return &tally{support: s, mirror: mirror, directions: 1}
}

// add takes in a stage.
func (t *tally) add(s stage) {
	switch r := s[0]; {
	case len(s) == 2:
		gap := combination(0.5, r.values, -0.5, s[1].values)
		t.pool(s, gap, 2)
		mean, m := t.symmetric(difference(r.values, gap)), t.measure(gap)
		t.merge(mean, doubt{t.shareWithin(m.Low(tail), m.High(pairTail), (r.clash+s[1].clash)/4), m.Mean, m.Mean, true})
	case t.probes > 0:
		t.pool(s, difference(r.values, t.values), 1)
		t.mergeOther(r.values, r.clash)
	default:
		t.pool(s, nil, 0)
		t.mergeOther(r.values, r.clash)
	}
}

// pool takes a stage's row energies into the running mean. The cells that held
// the support count through the gap to another estimate, squared, times weight.
// Without one they are taken to be like the spare cells.
func (t *tally) pool(rounds stage, gap []float64, weight float64) {
	s, m, earlier := t.support, rounds.probes(), t.energy
	t.probes, t.energy = t.probes+m, dense.Make[float64](s.Rows)
	w, large := float64(m)/float64(t.probes), 4*outlier*t.off.total/float64(s.Rows)
	s.EachRange(func(lo, hi int) {
		for _, r := range rounds {
			addRowSquares(t.energy[lo:hi], 1/float64(len(rounds)), r.spare.RowRange(lo, hi))
		}
		for i := lo; i < hi; i++ {
			energy := t.energy[i]
			if gap != nil {
				row := gap[s.Start[i]:s.Start[i+1]]
				energy += weight * dense.Dot(row, row)
			} else if m < s.Cols {
				energy *= float64(m) / float64(max(1, m-(s.Start[i+1]-s.Start[i])))
			}
			if earlier != nil {
				energy = pooled(earlier[i], energy, w, large)
			}
			t.energy[i] = energy
		}
	})
	t.off, t.unit = spreadOf(t.energy), columnSpread(s, t.mirror, t.energy, nil)
	var heavy []float64
	for _, energy := range t.energy {
		if energy*float64(s.Rows) > 2*outlier*t.off.total {
			heavy = append(heavy, energy)
		}
	}
	t.heavy = spreadOf(heavy)
}

// pooled moves the energy of a row toward a fresh estimate, by the weight w.
func pooled(old, fresh, w, large float64) float64 {
	// Rounds that agree on a wrong value miss the entry that causes it.
	if high := max(old, fresh); high > max(large, outlier*min(old, fresh)) {
		return high
	}
	return old + w*(fresh-old)
}

// symmetric returns b, averaged with its mirror image if A is symmetric.
func (t *tally) symmetric(b []float64) []float64 {
	if t.mirror != nil {
		b = dense.Copy(b)
		t.mirror.Average(b)
	}
	return b
}

// mergeOther takes in a single estimate, which the tally must measure.
func (t *tally) mergeOther(b []float64, expected float64) {
	b = t.symmetric(b)
	if !t.tested {
		t.merge(b, doubt{share: expected})
		return
	}
	m := t.measure(difference(b, t.values))
	low, high := m.Low(tail)-t.seen, m.High(tail)-min(t.sure, m.Mean)
	excess := max(m.Mean-t.seen, 0)
	w := t.merge(b, doubt{t.shareWithin(low, high, expected), excess, max(low, 0), true})
	if m.Freedom < concentrated {
		// A gap in a few entries may as well be the fault of the tally.
		t.seen = max(t.seen, (1-w)*(1-w)*excess)
	}
}

// distrust owns up to noise that the rounds hid by agreeing.
func (t *tally) distrust(hidden float64) {
	t.share = max(t.share, min(t.share+share(hidden, t.unit.total), 1/float64(t.probes)))
}

// shareWithin returns the share nearest to the expected one whose noise lies
// between low and high.
func (t *tally) shareWithin(low, high, expected float64) float64 {
	if t.unit.total == 0 {
		return expected
	}
	return max(min(expected, high/t.unit.total), low/t.unit.total, max(t.luck(t.off), t.luck(t.heavy))*expected)
}

// luck returns the share of the expected noise that agreement cannot rule out
// in some rows. If they are few, estimates may agree there by chance.
func (t *tally) luck(rows spread) float64 {
	const few = 4
	chance := min(1, few/rows.count)
	return chance * chance * share(rows.total, t.off.total)
}

// merge averages b in, and returns the weight that it got.
func (t *tally) merge(b []float64, d doubt) float64 {
	w := 1.0
	if t.share > 0 {
		w, d.tested = t.share/(t.share+d.share), d.tested && t.tested
		b = combination(1-w, t.values, w, b)
	}
	t.values = b
	fresh, old := w*w, (1-w)*(1-w)
	t.doubt = doubt{w * d.share, fresh*d.seen + old*t.seen, fresh*d.sure + old*t.sure, d.tested}
	return w
}

// measure returns the squared norm of a gap between estimates, which it changes.
func (t *tally) measure(gap []float64) sketch.Energy {
	t.mirror.Average(gap)
	columns := dense.Make[float64](t.support.Cols)
	for k, j := range t.support.Col {
		columns[j] += gap[k] * gap[k]
	}
	d := spreadOf(columns)
	// The count of n Gaussian squares comes out near n/3.
	return sketch.Energy{Mean: d.total, Freedom: min(t.unit.count, 3*d.count)}
}

// measureDirections estimates the stable rank from how the cells off the
// support correlate between probes.
func (t *tally) measureDirections(s stage) {
	parts, compared := s.cells(), 0.0
	for _, part := range parts {
		compared += float64(part.Cols)
	}
	free := 1 - float64(t.support.Widest()*len(s))/float64(s.probes())
	if compared*free*free <= t.judgedFrom {
		return
	}
	t.judgedFrom, t.directions = compared*free*free, sketch.EnergyOfGram(gramOf(parts...), t.support.Rows).Freedom/compared
	if t.directions < fullRank(t.support) {
		// The cleared cells weaken every correlation by the factor free.
		t.directions = max(1, t.directions*free*free)
	}
}

// fullRank returns the estimate of the stable rank from which on a matrix looks
// like noise.
func fullRank(s sparse.Support) float64 { return max(float64(min(s.Rows, s.Cols))/8, 2) }

// stableRank returns a low estimate of ‖E‖⁴/‖EᵀE‖², for the part E off the
// support. It is at most the number of rows that hold the energy.
func (t *tally) stableRank() float64 { return min(t.directions, t.off.count) }

// offEnergy returns the energy off the support.
func (t *tally) offEnergy() sketch.Energy {
	if t.probes <= t.support.Widest() {
		return sketch.Energy{}
	}
	free := float64(t.probes)
	if !t.tested {
		free -= float64(t.support.Widest())
	}
	return sketch.Energy{Mean: t.off.total, Freedom: free * t.stableRank()}
}

// evidence describes the tally's estimate, with off for the energy of A.
func (t *tally) evidence(off sketch.Energy) evidence {
	e := evidence{
		size: squares(t.values), off: off,
		noise: t.share * t.unit.total, bound: math.Inf(1), freedom: t.unit.count,
	}
	if t.tested {
		// Rare collisions can exceed their expectation by more than χ² allows,
		// but then they are seen.
		m := margin(e.freedom, t.offEnergy().Freedom)
		// Where the others decay, a few heavy rows may hold nearly all of the noise.
		heavy := min(t.luck(t.heavy)*t.unit.total/float64(t.probes), e.noise)
		places := t.heavy.count * max(1, float64(t.support.Len())/float64(t.support.Rows))
		e.bound = max(m*e.noise, e.noise+heavy*(margin(places, t.offEnergy().Freedom)-1))
		e.unlucky = max(min(m, 1.25)*t.seen-e.bound, 0)
	}
	return e
}

// lumpy reports whether a few rows or columns hold much of the noise.
func (t *tally) lumpy() bool { return min(t.off.count, t.unit.count) < concentrated }

// decays reports whether the rounds have done clearly better than their number
// of probes explains, on so many columns that this is no accident.
func (t *tally) decays() bool {
	return t.tested && t.share*float64(t.probes) < 0.75 && t.unit.count > 5*concentrated
}

// dwarfed reports whether the rest could pass for the noise of an estimate of the
// given size, though in most rows it is more than their own.
func (t *tally) dwarfed(size, floor float64) bool {
	const magnified = 1e3 // the most that the driver takes for noise, over the floor
	blur, rough := magnified*floor*magnified*floor, 0
	if t.off.total > blur*size {
		return false
	}
	for i, energy := range t.energy {
		if row := t.values[t.support.Start[i]:t.support.Start[i+1]]; energy > blur*dense.Dot(row, row) {
			rough++
		}
	}
	return 2*rough > len(t.energy)
}
