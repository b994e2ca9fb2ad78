package pattern

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/sparse"
)

// witnesses are Gaussian probes that no estimate uses. An entry that shares its
// colour and sign with a place in every round leaves no trace in the rounds, but
// the witnesses still meet it.
//
// They also measure a single round. An entry off the support lands either in a
// spare cell or on a place, where it is noise. So the spare cells hold
// off − noise, while the witnesses see off + noise. If the rest of A has many
// directions and no row stands out, the difference is precise enough to stop on
// (heuristic).
type witnesses struct {
	port    port
	support sparse.Support
	stream  *random.Stream
	x, y    dense.Mat
	column  float64 // the share of the rest that one column may hold
}

// finding is what the witnesses tell of the noise of a round.
type finding struct {
	noise, deviation, bound float64
	surer                   float64 // the bound to expect from twice the witnesses
	flat                    float64 // the noise if entries did not decay
}

func (w *witnesses) add(ctx context.Context, count int) error {
	x, y := w.stream.Gaussian(w.support.Cols, count), dense.New(w.support.Rows, count)
	if err := w.port.mul(ctx, y, x); err != nil {
		return err
	}
	if w.x.Cols > 0 {
		x, y = dense.HStack(w.x, x), dense.HStack(w.y, y)
	}
	w.x, w.y = x, y
	return nil
}

// misses returns (A − B) times the witnesses, in memory that the port lends, and
// the mean square of each row.
func (w *witnesses) misses(values []float64) (residual dense.Mat, energy []float64) {
	s := w.support
	residual, energy = w.port.Scratch(w.x.Cols, s.Rows)[0], dense.Make[float64](s.Rows)
	s.Residual(residual, values, w.x, w.y)
	s.EachRange(func(lo, hi int) { addRowSquares(energy[lo:hi], 1/float64(w.x.Cols), residual.RowRange(lo, hi)) })
	return residual, energy
}

// judge returns the evidence for t, the tally of the round r alone. The finding
// is nil if the witnesses can tell only the error.
func (w *witnesses) judge(r round, t *tally) (e evidence, f *finding) {
	e = t.evidence(t.offEnergy())
	count := w.x.Cols
	if count == 0 {
		return e, nil
	}
	residual, rows := w.misses(t.values)
	gram := gramOf(residual, stage{r}.cells()[0])
	total := sketch.EnergyOfGram(gram.Slice(0, count, 0, count), len(rows))
	flatExcess, spare, seen := share(e.noise, e.off.Mean), r.spare.SumSquares(), spreadOf(rows)
	e.noise = total.Mean * share(e.noise, e.noise+e.off.Mean)

	const fewestDirections = 25
	fourth := max(w.fourthMoment(gram), 1/seen.count/2)
	if count > 1 && spare > rounding*e.size && !t.lumpy() && fewestDirections*fourth < 1 {
		if t.mirror != nil {
			spare += squares(difference(r.values, t.values)) // the noise that symmetry removed
		}
		noise := max(total.Mean-spare, 0) / 2
		deviation := total.Mean * math.Sqrt(fourth*(1/float64(count)+1/float64(r.colours))/2)
		landing := r.clash * float64(t.support.Len()) / float64(len(rows))
		f = &finding{
			noise: noise, deviation: deviation, flat: flatExcess * (total.Mean - noise),
			bound: noise + slack(count, deviation, seen.largest, landing),
			surer: noise + slack(2*count, 0.8*deviation, 0.65*seen.largest, landing),
		}
		e.noise, e.bound, e.hopeful = noise, f.bound, true
	}
	e.off, e.errorOnly = sketch.Energy{Mean: total.Mean - e.noise, Freedom: total.Freedom}, true
	return e, f
}

// slack returns how far the noise may exceed its estimate, for so many witnesses.
// The estimate has the given deviation, and the worst row misses by the given
// energy. A lone entry lands on a place with the given chance, and may then meet
// only small weights in the witnesses. The slack allows for one that hides so in
// a run of 50.
func slack(count int, deviation, worstRow, landing float64) float64 {
	p := float64(count)
	return max(2.2*deviation, worstRow/2*p/sketch.ChiSquared(p, min(0.02/landing, 0.5)))
}

// fourthMoment estimates Σσ⁴/(Σσ²)² of A − B, from the inner products of the
// witnesses' residuals and then the spare cells. The witnesses may have missed
// a strong direction, which makes the cells correlate, or a strong column,
// which makes one colour stand out. That shows only at first, while the colours
// are equally full.
func (w *witnesses) fourthMoment(gram dense.Mat) float64 {
	count, lengths := w.x.Cols, make([]float64, gram.Rows)
	for j := range lengths {
		lengths[j] = gram.At(j, j)
	}
	seen, cells := spreadOf(lengths[:count]), spreadOf(lengths[count:])
	if w.column == 0 {
		w.column = 1.5 * (cells.largest/cells.total - 1/float64(gram.Rows-count))
	}
	across := gram.Slice(0, count, count, gram.Cols).Norm() / math.Sqrt(seen.total) / math.Sqrt(cells.total)
	within := sketch.EnergyOfGram(gram.Slice(count, gram.Rows, count, gram.Cols), math.MaxInt).Directions
	return max(across*across, 1/within, w.column*w.column)
}

// hidden bounds the noise in the rows where the witnesses find A − B far larger
// than the rounds' estimate of the energy allows.
func (w *witnesses) hidden(t *tally, values []float64) float64 {
	if w.x.Cols == 0 {
		return 0
	}
	_, rows := w.misses(values)
	typical := t.off.total / float64(len(rows))
	found := rows[:0]
	for i, seen := range rows {
		if seen > outlier*(t.energy[i]+typical) {
			found = append(found, seen)
		}
	}
	// Half of it is the hidden entries, and half their copies on the support.
	s := spreadOf(found)
	return sketch.Energy{Mean: s.total / 2, Freedom: s.count * float64(w.x.Cols)}.High(0.05)
}
