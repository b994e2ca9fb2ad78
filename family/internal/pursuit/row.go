package pursuit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/matprobe/matprobe/internal/dense"
)

// rowFit is the least-squares fit of one row's answers to a growing list of
// atoms, by Gram–Schmidt. It can be started again, which reuses its memory.
type rowFit struct {
	*dictionary
	answers, residual []float64

	steps   []step    // the first has no atom
	q       []float64 // the orthonormal vectors, end to end
	inverse []float64 // the columns of the triangular factor's inverse, end to end

	seeds   int // how many of the atoms came from an earlier fit
	best    int // how many of the atoms give the least logNFA
	stuck   bool
	settled bool // nothing that is left could displace the entries of the member

	query, turnedQuery dense.Query
	turned             []float64 // i times a complex residual
	nearest            largest
	entries            []Entry // scratch
}

// step is a fit just after it has taken an atom.
type step struct {
	col    int
	weight complex128 // of the atom's orthonormal vector in the answers
	rest   float64    // the squared residual

	// logNFA is the logarithm of the number of false alarms: about how many sets of s atoms
	// out of n would fit pure noise as well as these fit the m answers y,
	//
	//	ln C(n, s) + (ln C(m, s) + s)/2 + (m − s)/2·ln(‖residual‖²/‖y‖²).
	//
	// For complex answers the last two terms are doubled. The fit with the least is kept.
	logNFA float64
}

func (d *dictionary) newFits(count int) []*rowFit {
	fits := make([]*rowFit, count)
	for k := range fits {
		fits[k] = &rowFit{dictionary: d, residual: make([]float64, d.x.Cols)}
	}
	return fits
}

// start begins a fit with the columns of the seeds, which it sorts by size.
func (f *rowFit) start(answers []float64, seeds []Entry) {
	copy(f.residual, answers)
	f.answers, f.steps = answers, append(f.steps[:0], step{rest: dense.Dot(answers, answers)})
	f.q, f.inverse, f.best, f.stuck, f.settled = f.q[:0], f.inverse[:0], 0, false, false
	slices.SortFunc(seeds, bySize)
	for _, e := range seeds {
		if f.atoms() < f.maxAtoms && !f.explained() {
			f.add(e.Col)
		}
	}
	f.seeds = f.atoms()
}

func (f *rowFit) atoms() int      { return len(f.steps) - 1 }
func (f *rowFit) rest() float64   { return f.steps[f.atoms()].rest }
func (f *rowFit) logNFA() float64 { return f.steps[f.best].logNFA }

// along returns the length of the residual along an atom.
func (f *rowFit) along(col int) float64 {
	return EntryOf(col, inner(f.field, f.x.Row(col), f.residual)).modulus() * f.screen.Inverse[col]
}

// rounding returns the squared residual that counts as zero.
func (f *rowFit) rounding() float64 {
	return max(f.Floor*float64(f.probes), max(f.RelativeFloor, 1e-29)*f.steps[0].rest)
}

func (f *rowFit) explained() bool { return f.rest() <= f.rounding() }

// done reports whether to stop. A row of like entries shows little until most
// of them are in, so the pursuit goes past the best fit until its atoms clearly
// do no better than chance.
func (f *rowFit) done() bool {
	s := f.atoms()
	if f.stuck || f.explained() || s >= f.maxAtoms {
		return true
	}
	if f.settled = f.settles(); f.settled {
		return true
	}
	past := s - f.best
	return past >= leastOvershoot && s > f.seeds && f.steps[s].logNFA-f.logNFA() > risePerAtom*float64(past)+fewProbesMargin/float64(f.probes)
}

// settles reports whether the row has all the entries that a member may have,
// each well above all the rest together, and knows them well enough.
func (f *rowFit) settles() bool {
	count, freedom := f.Limit.Count, float64(f.probes-f.best)
	if !f.Limit.PerRow || f.best < count || f.logNFA() > -sure || float64(count) > f.Noise*freedom {
		return false
	}
	row := f.row(f.best)
	for _, e := range row.Entries {
		if e.Square() > 4*row.Rest {
			count--
		}
	}
	return count <= 0
}

// add appends an atom, unless it lies in the span of the others.
func (f *rowFit) add(col int) bool {
	s, m := f.atoms(), len(f.answers)
	q, inverse := append(f.q, f.x.Row(col)...), append(f.inverse, make([]float64, f.field.Planes()*(s+1))...)
	v, column := q[s*m:], inverse[len(f.inverse):]
	column[s] = 1
	// A second round is needed only if the first cancels much of the atom.
	length := 1 / f.screen.Inverse[col]
	for before := math.Inf(1); length < before/2; {
		for k := range s {
			c := inner(f.field, q[k*m:][:m], v)
			addMultiple(dense.Axpy, f.field, -c, q[k*m:][:m], v)
			addMultiple(shortAxpy, f.field, -c, f.column(k), column)
		}
		if before, length = length, math.Sqrt(dense.Dot(v, v)); !(length*f.screen.Inverse[col] > 1e-10) {
			return false
		}
	}
	floats.Scale(1/length, v)
	floats.Scale(1/length, column)
	next := step{col: col, weight: inner(f.field, v, f.residual)}
	addMultiple(dense.Axpy, f.field, -next.weight, v, f.residual)
	next.rest = dense.Dot(f.residual, f.residual)
	next.logNFA = f.half()*float64(f.probes-s-1)*math.Log(max(next.rest, f.rounding())/f.steps[0].rest) + f.choices[s+1] + fewProbesMargin/float64(f.probes)
	f.steps, f.q, f.inverse = append(f.steps, next), q, inverse
	if next.logNFA < f.logNFA() {
		f.best = s + 1
	}
	return true
}

// column returns the mixture of the first k+1 atoms that is orthonormal vector k.
func (f *rowFit) column(k int) []float64 {
	planes := f.field.Planes()
	return f.inverse[planes*k*(k+1)/2:][:planes*(k+1)]
}

// extend adds the best atom of a shortlist, and then others while they are
// clearly significant, which saves passes over the dictionary.
func (f *rowFit) extend(shortlist []Entry) {
	if f.stuck = len(shortlist) == 0 || !f.add(shortlist[0].Col); f.stuck {
		return
	}
	for f.atoms() < f.maxAtoms && !f.explained() {
		pick, most := -1, f.significant[f.atoms()+1]*f.rest()
		for _, e := range shortlist[1:] {
			if c := f.along(e.Col); c*c > most {
				pick, most = e.Col, c*c
			}
		}
		if pick < 0 || !f.add(pick) {
			return
		}
	}
}

// finish returns the best fit, without the atoms that later ones made needless.
// It spends f.
func (f *rowFit) finish() Row {
	s, logNFA, settled := f.best, f.logNFA(), f.settled
	row := f.row(s)
	row.Entries = slices.Clone(row.Entries)
	flagged := !settled && s < f.atoms() && f.chance(s) < flagLevel
	least := float64(row.freedom) * f.significant[s] / (1 - f.significant[s])
	kept := slices.DeleteFunc(f.entries, func(e Entry) bool { return e.Square() < least*e.Variance/2 })
	if 0 < len(kept) && len(kept) < s {
		if f.start(f.answers, kept); f.steps[f.atoms()].logNFA < logNFA {
			row = f.row(f.atoms())
			row.Entries = slices.Clone(row.Entries)
		}
	}
	row.flagged, row.settled = flagged, settled
	for k, e := range row.Entries {
		weak := e.Square() < 2*least*e.Variance
		row.Entries[k].marginal, row.flagged = weak || logNFA > -sure, weak || row.flagged
	}
	slices.SortFunc(row.Entries, byColumn)
	return row
}

// chance returns how many atoms are expected to fit noise as well as the one
// after the first s fits their residual.
func (f *rowFit) chance(s int) float64 {
	return float64(f.x.Rows) * mathext.RegIncBeta(f.half()*float64(f.probes-s-1), f.half(), min(1, f.steps[s+1].rest/f.steps[s].rest))
}

// row returns the fit to the first s atoms. Its entries last until the next call.
func (f *rowFit) row(s int) Row {
	row, rest := Row{Entries: f.entries[:0], freedom: f.probes - s}, f.steps[s].rest
	noise := max(rest, f.rounding()) / float64(row.freedom)
	if rest > f.rounding() {
		row.Rest = noise
	}
	for k, step := range f.steps[1 : s+1] {
		row.Entries = append(row.Entries, Entry{Col: step.col})
		column, re, im := f.column(k), real(step.weight), imag(step.weight)
		for i, c := range column[:k+1] {
			row.Entries[i].Value += re * c
			row.Entries[i].Variance += noise * c * c
		}
		for i, c := range column[k+1:] {
			e := &row.Entries[i]
			e.Value, e.Imag, e.Variance = e.Value-im*c, e.Imag+re*c+im*column[i], e.Variance+noise*c*c
		}
	}
	f.entries = row.Entries
	return row
}
