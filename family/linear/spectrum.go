package linear

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// spectrum is the leading eigenvalues of a load, with their vectors.
type spectrum struct {
	length, active int       // of a probe, and of the part of it that members meet
	values         []float64 // positive and descending
	rest           []float64 // the trace without the first r values, for each r
	complete       bool      // no other value is positive

	vectors dense.Mat // or, for a diagonal load,
	units   []int     // the index of each unit vector
}

// ceiling returns a spectrum that holds only a bound on the top value, which is
// quick to find: a term with w entries has FFᵀ ≤ w·diag(FFᵀ).
func (l *load) ceiling() *spectrum {
	s := &spectrum{length: len(l.whole), active: floats.Count(func(v float64) bool { return v > 0 }, l.whole)}
	entries := make([]int32, l.span.length(l.on.other()))
	for _, line := range l.span.index(l.on.other()) {
		entries[line]++
	}
	s.values, s.rest = []float64{float64(slices.Max(entries)) * floats.Max(l.whole)}, []float64{floats.Sum(l.whole), 0}
	return s
}

// spectrum finds enough eigenvalues for a plan that costs at most costBound(r, t)
// products, given that r directions are read and the next value is t.
func (l *load) spectrum(ctx context.Context, costBound func(r int, t float64) int) (*spectrum, error) {
	s, trace := &spectrum{length: len(l.whole)}, floats.Sum(l.whole)
	for i, v := range l.whole {
		if v > 0 {
			s.units = append(s.units, i)
		}
	}
	s.active = len(s.units)
	if l.findTerms(); len(l.terms) == 0 {
		slices.SortFunc(s.units, func(a, b int) int { return cmp.Or(cmp.Compare(l.whole[b], l.whole[a]), a-b) })
		for _, i := range s.units {
			s.values = append(s.values, l.whole[i])
		}
		s.finish(trace)
		return s, nil
	}
	for width := firstWidth; ; width *= 2 {
		if err := s.iterate(ctx, l, min(width, s.active)); err != nil {
			return nil, err
		}
		s.finish(trace)
		if s.complete || width == lastWidth || !s.hidesSavings(costBound) {
			return s, nil
		}
	}
}

// iterate finds leading eigenpairs by subspace iteration. They need not be
// accurate: the fit is unbiased whichever orthonormal vectors are read.
func (s *spectrum) iterate(ctx context.Context, l *load, width int) error {
	const passes = 3
	x := random.New(0, "load").GaussianIn(l.span.field, s.length, width)
	for range passes {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		x, _ = dense.QR(l.mul(x))
	}
	projected := dense.TMul(x, l.mul(x))
	projected.Scale(-1) // for descending order
	values, vectors := dense.SymEig(projected)
	asRow(values).Scale(-1)
	s.values, s.vectors = values, dense.Mul(x, vectors)
	return nil
}

// finish drops the values that are only rounding error, and sums the rest.
func (s *spectrum) finish(trace float64) {
	rank := dense.Rank(s.values, 1e-13)
	s.complete = rank < len(s.values) || rank == s.active
	s.values, s.rest = s.values[:rank], []float64{trace}
	for r, v := range s.values {
		s.rest = append(s.rest, max(s.rest[r]-v, 0))
	}
}

// hidesSavings reports whether reading past the known vectors might pay.
func (s *spectrum) hidesSavings(costBound func(r int, t float64) int) bool {
	last := s.most()
	cheapest := costBound(0, s.top(0))
	for r := range last + 1 {
		cheapest = min(cheapest, costBound(r, s.top(r)))
	}
	mayComplete := s.active <= lastWidth || s.rest[last] < s.top(last)*float64(lastWidth-last)
	return last < cheapest && (s.top(last) > 3*s.rest[last]/float64(s.active-last) || s.active <= cheapest && mayComplete)
}

// most returns how many directions may be read.
func (s *spectrum) most() int {
	if s.complete {
		return len(s.values)
	}
	return len(s.values) - 1
}

// top returns the largest load that is left once r directions are read.
func (s *spectrum) top(r int) float64 {
	if r < len(s.values) {
		return s.values[r]
	}
	return 0
}

// mean returns the mean load that is left once r directions are read.
func (s *spectrum) mean(r int) float64 { return min(s.top(r), s.rest[r]/float64(max(s.length-r, 1))) }

// directions returns the eigenvectors from lo to hi−1.
func (s *spectrum) directions(lo, hi int) dense.Mat {
	if !s.vectors.Empty() {
		return s.vectors.ColRange(lo, hi).Clone()
	}
	u := dense.New(s.length, hi-lo)
	for k, i := range s.units[lo:hi] {
		u.Set(i, k, 1)
	}
	return u
}

// beyond returns how many parameters are left open by r directions and so many
// probes. Values that are not known count as the last that is.
func (s *spectrum) beyond(r int, probes float64) float64 {
	end := r + sort.Search(len(s.values)-r, func(k int) bool { return s.values[r+k] <= probes })
	open := s.rest[r] - s.rest[end] - probes*float64(end-r)
	if end == len(s.values) && !s.complete {
		open += s.rest[end] * (1 - probes/s.values[end-1])
	}
	return open
}
