package sum

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/linop"
)

// known is a sparse term whose places are given.
type known struct {
	places int
	widest int
	psd    bool

	support rowfit.Support
	mirror  rowfit.Mirror // nil unless the term is symmetric
}

// newKnown lays f on the problem, whose Symmetric it clears if the pattern is not.
func newKnown(ctx context.Context, f pattern.Family, p *family.Problem) (*known, error) {
	alone, err := f.Prepare(ctx, family.Problem{Rows: p.Rows, Cols: p.Cols, Memory: p.Memory, Method: "gaussian"})
	if err != nil {
		return nil, err
	}
	k := &known{places: alone.Cost().Parameters, widest: alone.Cost().Parameters / p.Rows, psd: p.PSD}
	if p.Memory > 0 && 48*int64(k.places) > p.Memory {
		return k, nil // enough for Cost, by which the job is refused
	}
	ones, err := f.Support(p.Rows, p.Cols)
	if err != nil {
		return nil, err
	}
	k.support = rowfit.SupportOf(ones)
	k.widest = k.support.Widest()
	diagonal := true
	for e := range ones.Entries() {
		diagonal = diagonal && e.Row == e.Col
	}
	if p.PSD && !diagonal {
		return nil, family.Usagef("%v plus low rank cannot be kept positive semidefinite, as diagonal+lowrank can; declare it only symmetric", f)
	}
	if p.Symmetric && !diagonal {
		if mirror := k.support.Mirror(); mirror.Whole() {
			k.mirror = mirror
		} else {
			p.Symmetric = false
		}
	}
	return k, nil
}

func (k *known) size() int { return k.places }

func (k *known) probes(excess float64) int {
	width := float64(k.widest)
	if k.mirror != nil {
		width = (width + 1) / 2
	}
	return k.widest + 1 + int(min(math.Ceil(width/excess), 1<<30))
}

func (k *known) zero() *linop.Sparse { return k.support.Matrix(make([]float64, k.places)) }

// member returns the member nearest to the given values, which it keeps.
func (k *known) member(values []float64) *linop.Sparse {
	k.mirror.Average(values)
	if k.psd {
		for i, v := range values {
			values[i] = max(v, 0)
		}
	}
	return k.support.Matrix(values)
}

func (k *known) nearest(a dense.Mat) estimate {
	values := make([]float64, 0, k.places)
	for i := range k.support.Rows {
		for _, j := range k.support.Row(i) {
			values = append(values, a.At(i, int(j)))
		}
	}
	return estimate{Sparse: k.member(values)}
}

// separate works on panels of rows, each with its own whitening, so that its
// working memory does not grow with the matrix.
func (k *known) separate(ctx context.Context, s *linop.Sparse, ev evidence, _ int) (estimate, error) {
	rows, values := k.support.Rows, dense.Copy(s.Values())
	errs := make([]error, max(1, rows/max(1<<15, 100*ev.x.Cols)))
	parallel.For(len(errs), func(panel int) {
		lo, hi := panel*rows/len(errs), (panel+1)*rows/len(errs)
		support, probes, mirror := k.support, ev.x, k.mirror
		if len(errs) > 1 {
			support, probes = k.panel(lo, hi, ev.x)
			mirror = nil
		}
		var found []float64
		if found, errs[panel] = separatePanel(ctx, support, mirror, probes, ev.y.RowRange(lo, hi)); errs[panel] == nil {
			dense.Axpy(1, found, values[k.support.Start[lo]:k.support.Start[hi]])
		}
		if ev.collect != nil {
			ev.collect()
		}
	})
	return estimate{Sparse: k.member(values)}, cmp.Or(errs...)
}

// separatePanel repeats rowfit.Separate while the rest is of low rank to more
// digits than one call resolves.
func separatePanel(ctx context.Context, support rowfit.Support, mirror rowfit.Mirror, x, y dense.Mat) ([]float64, error) {
	fit, err := rowfit.Regress(ctx, support, x, y, rowfit.Options{})
	for last := 1e-5; err == nil; {
		var rest dense.Mat
		if rest, err = rowfit.Separate(ctx, support, mirror, fit.Values, x, y); err != nil {
			break
		}
		s, _ := rightSingular(rest)
		tail := s[max(0, min(len(s), rest.Rows)-1-support.Widest())] / s[0]
		if !(tail < 0.8*last) {
			break
		}
		last = tail
	}
	return fit.Values, err
}

// panel returns rows lo to hi−1 of the support without most columns that they do
// not use, and the rows of x that match the others.
func (k *known) panel(lo, hi int, x dense.Mat) (rowfit.Support, dense.Mat) {
	first := k.support.Start[lo]
	part := rowfit.Support{Rows: hi - lo, Start: slices.Clone(k.support.Start[lo : hi+1]), Col: slices.Clone(k.support.Col[first:k.support.Start[hi]])}
	for i := range part.Start {
		part.Start[i] -= first
	}
	if len(part.Col) > 0 {
		if lo, hi := slices.Min(part.Col), slices.Max(part.Col); int(hi-lo) <= len(part.Col) { // as in a band
			for i := range part.Col {
				part.Col[i] -= lo
			}
			part.Cols = int(hi-lo) + 1
			return part, x.RowRange(int(lo), int(hi)+1)
		}
	}
	used := slices.Compact(slices.Sorted(slices.Values(part.Col)))
	for i, j := range part.Col {
		at, _ := slices.BinarySearch(used, j)
		part.Col[i] = int32(at)
	}
	part.Cols = len(used)
	probes := dense.New(len(used), x.Cols)
	for i, j := range used {
		copy(probes.Row(i), x.Row(int(j)))
	}
	return part, probes
}

// leastStiffness bounds how much a first step is lengthened, and a variance raised.
const leastStiffness = 0.05

func (k *known) refit(ctx context.Context, s *linop.Sparse, ev evidence) (estimate, error) {
	fit, err := rowfit.Regress(ctx, k.support, ev.x, ev.y, rowfit.Options{Gains: true})
	if err != nil {
		return estimate{}, err
	}
	k.fromLines(fit, ev.lines)
	old, doubts := s.Values(), fit.Noise // each row's variance takes the place of its noise
	var gain, variance, squares float64
	for i, noise := range fit.Noise {
		doubts[i] = 0
		for at := k.support.Start[i]; at < k.support.Start[i+1]; at++ {
			// L will follow part of any change, so the step must be longer.
			stiffness := (1 - ev.leverage[0][i]) * (1 - ev.leverage[1][k.support.Col[at]])
			step := fit.Values[at] / max(stiffness, min(ev.damping, 1))
			gain += step * fit.Values[at]
			fit.Values[at] = old[at] + step
			v := noise * fit.Gains[at] / max(stiffness, leastStiffness)
			if k.mirror.Paired(at) {
				v /= 2
			}
			doubts[i], squares = doubts[i]+v, squares+v*v
		}
		variance += doubts[i]
	}
	// The margin is wide, as a few loose entries may hold most of the variance.
	e := estimate{Sparse: k.member(fit.Values), gain: gain, excess: variance, bound: variance + 4*math.Sqrt(2*squares)}
	if ev.x.Cols <= k.widest {
		e.excess, e.bound = math.Inf(1), math.Inf(1)
	}
	// Reading a row removes its variance, and one more probe a share of all.
	for i, doubt := range doubts {
		if doubt > e.excess/float64(ev.x.Cols) {
			e.heavy = append(e.heavy, i)
		}
	}
	slices.SortStableFunc(e.heavy, func(i, j int) int { return cmp.Compare(doubts[j], doubts[i]) })
	return e, nil
}

// fromLines replaces the values in the rows that were read, and their mirror
// images, by exact ones.
func (k *known) fromLines(fit rowfit.Fit, read lines) {
	for _, i := range slices.Sorted(maps.Keys(read)) {
		for at := k.support.Start[i]; at < k.support.Start[i+1]; at++ {
			fit.Values[at], fit.Gains[at] = read[i][k.support.Col[at]], 0
			if k.mirror.Paired(at) {
				fit.Values[k.mirror[at]], fit.Gains[k.mirror[at]] = fit.Values[at], 0
			}
		}
	}
}

// flip returns s changed so that low would take the other sign at each place
// whose row and column it follows almost wholly, or nil if there is none. There
// the two entries can grow apart without end while the error hardly falls, and
// a better fit often lies beyond infinity, where no step can reach.
func (k *known) flip(s *linop.Sparse, low terms, leverage [2][]float64) *linop.Sparse {
	const whole = 0.95
	var values []float64
	u, v := dense.New(1, len(low.values)), dense.New(1, len(low.values))
	for i, h := range leverage[0] {
		for at := k.support.Start[i]; h > whole && at < k.support.Start[i+1]; at++ {
			if j := int(k.support.Col[at]); leverage[1][j] > whole {
				if values == nil {
					values = slices.Clone(s.Values())
				}
				low.u.rows(i, u).ScaleCols(low.values)
				entry := dense.Inner(u, low.v.rows(j, v))
				values[at] += entry + math.Copysign(low.values[0], entry)
			}
		}
	}
	if values == nil {
		return nil
	}
	return k.member(values)
}
