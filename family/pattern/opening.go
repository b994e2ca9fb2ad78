package pattern

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sketch"
	"github.com/matprobe/matprobe/oracle"
)

// opening is the first round, until its twin is asked, and the witnesses:
// Gaussian probes that no estimate uses. An entry that shares its colour and
// sign with a place in every round leaves no trace in the rounds, but the
// witnesses still meet it.
//
// An entry off the support lands either in a spare cell or on a place, where it
// is noise. So the spare cells hold off − noise, while the witnesses measure
// off + noise. If the rest of A has many directions and no row stands out, the
// difference is precise enough to stop on (heuristic).
type opening struct {
	round
	first  int // the colours that it began with
	tries  int // splits that were meant to be the last, and may only chase the witnesses' error
	stream *oracle.Stream
	x, y   dense.Mat // the witnesses and their answers

	// What they tell of the noise, if they tell anything.
	telling   bool
	noise     float64
	deviation float64 // of that estimate
	bound     float64
	surer     float64 // the bound to expect from twice the witnesses
	flat      float64 // the noise if entries did not decay
	column    float64 // the share of the rest that one column may hold
}

func newOpening(p port, r round) *opening {
	return &opening{round: r, first: r.colours, stream: p.Stream("pattern/witness")}
}

func (o *opening) addWitnesses(ctx context.Context, p port, s rowfit.Support, count int) error {
	x, y := o.stream.Gaussian(s.Cols, count), dense.New(s.Rows, count)
	if err := p.mul(ctx, y, x); err != nil {
		return err
	}
	if o.x.Cols > 0 {
		x, y = dense.HStack(o.x, x), dense.HStack(o.y, y)
	}
	o.x, o.y = x, y
	return nil
}

// misses returns (A − B) times the witnesses, and the mean square of each row.
// They last until the port lends its memory again.
func (o *opening) misses(p port, s rowfit.Support, values []float64) (residual dense.Mat, energy []float64) {
	residual, energy = p.Scratch(o.x.Cols, s.Rows)[0], dense.Make[float64](s.Rows)
	s.Residual(residual, values, o.x, o.y)
	s.EachRange(func(lo, hi int) { addRowSquares(energy[lo:hi], 1/float64(o.x.Cols), residual.RowRange(lo, hi)) })
	return residual, energy
}

// slack returns how far the noise may exceed its estimate, for so many witnesses.
// The estimate has the given deviation, and the worst row misses by the given
// energy. A lone entry lands on a place with the given chance, and may then meet
// only small weights in the witnesses. The slack allows for one that hides so in
// a run of 50.
func slack(witnesses int, deviation, worstRow, landing float64) float64 {
	p := float64(witnesses)
	return max(2.2*deviation, worstRow/2*p/sketch.ChiSquared(p, min(0.02/landing, 0.5)))
}

// judge returns the evidence for t, the tally of the round alone.
func (o *opening) judge(p port, t *tally) evidence {
	e := t.evidence(t.offEnergy())
	witnesses := o.x.Cols
	if witnesses == 0 {
		return e
	}
	residual, rows := o.misses(p, t.support, t.values)
	gram := gramOf(residual, stage{o.round}.cells()[0])
	total := sketch.EnergyOfGram(gram.Slice(0, witnesses, 0, witnesses), len(rows))
	flatExcess, spare, seen := share(e.noise, e.off.Mean), o.spare.SumSquares(), spreadOf(rows)
	e.noise = total.Mean * share(e.noise, e.noise+e.off.Mean)

	const fewestDirections = 25
	fourth := max(o.fourthMoment(gram), 1/seen.count/2)
	o.telling = witnesses > 1 && spare > rounding*e.size && !t.lumpy() && fewestDirections*fourth < 1
	if o.telling {
		if t.mirror != nil {
			spare += squares(difference(o.values, t.values)) // the noise that symmetry removed
		}
		o.noise = max(total.Mean-spare, 0) / 2
		o.flat = flatExcess * (total.Mean - o.noise)
		o.deviation = total.Mean * math.Sqrt(fourth*(1/float64(witnesses)+1/float64(o.colours))/2)
		landing := o.clash * float64(t.support.Len()) / float64(len(rows))
		o.bound = o.noise + slack(witnesses, o.deviation, seen.largest, landing)
		o.surer = o.noise + slack(2*witnesses, 0.8*o.deviation, 0.65*seen.largest, landing)
		e.noise, e.bound, e.hopeful = o.noise, o.bound, true
	}
	e.off, e.errorOnly = sketch.Energy{Mean: total.Mean - e.noise, Freedom: total.Freedom}, true
	return e
}

// fourthMoment estimates Σσ⁴/(Σσ²)² of A − B, from the inner products of the
// witnesses' residuals and then the spare cells. The witnesses may have missed
// a strong direction, which makes the cells correlate, or a strong column,
// which makes one colour stand out while all are equally full.
func (o *opening) fourthMoment(gram dense.Mat) float64 {
	witnesses, lengths := o.x.Cols, make([]float64, gram.Rows)
	for j := range lengths {
		lengths[j] = gram.At(j, j)
	}
	seen, cells := spreadOf(lengths[:witnesses]), spreadOf(lengths[witnesses:])
	if o.colours == o.first {
		o.column = 1.5 * (cells.largest/cells.total - 1/float64(gram.Rows-witnesses))
	}
	across := gram.Slice(0, witnesses, witnesses, gram.Cols).Norm() / math.Sqrt(seen.total) / math.Sqrt(cells.total)
	within := sketch.EnergyOfGram(gram.Slice(witnesses, gram.Rows, witnesses, gram.Cols), math.MaxInt).Directions
	return max(across*across, 1/within, o.column*o.column)
}

// likely returns the noise to plan with: that of entries which do not decay,
// unless the witnesses clearly say otherwise.
func (o *opening) likely() float64 {
	if math.Abs(o.noise-o.flat) < 2*o.deviation {
		return o.flat
	}
	return o.noise
}

// wantsWitnesses reports whether two more of them would probably end the run.
func (o *opening) wantsWitnesses(allowed float64) bool {
	return o.telling && o.x.Cols == 2 && o.bound > allowed && o.surer < 0.9*allowed && o.surer+o.likely()-o.noise < allowed
}

// toSplit returns how many colours to split next, for the given allowance of
// noise, or 0 if it is time for the twin.
func (o *opening) toSplit(allowed float64) int {
	if !o.telling || o.bound <= allowed {
		return 0
	}
	// Splitting them all halves flat noise, and removes nearly all of what decays.
	noise := o.likely()
	fall := noise * (1 - min(noise/o.flat, 1)/2)
	switch count := 1.1 * float64(o.colours) * (noise + o.bound - o.noise - allowed) / fall; {
	case count < 1.2*float64(o.twinWidth(allowed)) && o.tries < 2:
		o.tries++
		return min(max(1, int(math.Ceil(count))), o.colours)
	case o.noise-o.deviation < 1.45*allowed:
		return 0 // a twin halves the noise too, and measures it better
	case o.colours < 2*o.first || noise < 0.8*o.flat:
		return o.colours
	}
	return 0
}

// twinWidth returns the colours of the second round. The mean of two rounds has
// a quarter of the sum of their noise, so it may do with fewer than the first.
func (o *opening) twinWidth(allowed float64) int {
	if room := 4*allowed/usualMargin - o.likely() - o.deviation; o.telling && room > o.flat {
		return max(o.first, int(math.Ceil(float64(o.colours)*o.flat/room)))
	}
	return o.colours
}

// hidden bounds the noise in the rows where the witnesses find A − B far larger
// than the rounds' estimate of the energy allows.
func (o *opening) hidden(p port, t *tally, values []float64) float64 {
	if o.x.Cols == 0 {
		return 0
	}
	_, rows := o.misses(p, t.support, values)
	typical := t.off.total / float64(len(rows))
	found := rows[:0]
	for i, seen := range rows {
		if seen > outlier*(t.energy[i]+typical) {
			found = append(found, seen)
		}
	}
	// Half of it is the hidden entries, and half their copies on the support.
	s := spreadOf(found)
	return sketch.Energy{Mean: s.total / 2, Freedom: s.count * float64(o.x.Cols)}.High(0.05)
}
