package sum

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// maxExchangeRank is the highest rank at which variables are exchanged. The time
// for that grows as its fourth power.
const maxExchangeRank = 24

// exchangeable returns the pattern, if variables can be exchanged between it and L.
func (l *learner) exchangeable() (*known, bool) {
	k, ok := l.part.(*known)
	return k, ok && l.Rows == l.Cols && l.rank <= maxExchangeRank
}

// dominantVariables returns the variables worth adding to old: those of which L
// holds much, or leaves much in the rows of rest. There are none until one row
// holds enough of the error for an exchange to matter.
func (l *learner) dominantVariables(k *known, old []int, leverage [2][]float64, rest dense.Mat) (fresh []int) {
	weights, total, mostLeft := map[int]float64{}, rest.SumSquares(), 0.0
	for i := range l.Rows {
		held, left := min(leverage[0][i], leverage[1][i]), dense.Dot(rest.Row(i), rest.Row(i))/total
		standsOut := held*float64(l.Rows) > 4*float64(l.rank) || left*float64(l.Rows) > 8
		if !standsOut || !slices.Contains(k.support.Row(i), int32(i)) {
			continue
		}
		mostLeft = max(mostLeft, left)
		if weight := held + 10*left; weight > 0.3 && !slices.Contains(old, i) {
			fresh, weights[i] = append(fresh, i), weight
		}
	}
	if len(old) == 0 && mostLeft < min(0.05, 0.55/float64(l.rank)) {
		return nil
	}
	slices.SortStableFunc(fresh, func(i, j int) int { return cmp.Compare(weights[j], weights[i]) })
	return fresh[:min(len(fresh), 3*l.rank/2+4-len(old))]
}

// unitVectors returns those of the variables, as columns.
func unitVectors(n int, variables []int) dense.Mat {
	units := dense.New(n, len(variables))
	for c, i := range variables {
		units.Set(i, c, 1)
	}
	return units
}

// exchanged returns s with better entries between the variables, given a space
// of A − s whose probes span their unit vectors. Those entries leave the unseen
// corner alone, so any choice of them can be judged without more products.
func (l *learner) exchanged(ctx context.Context, k *known, s *linop.Sparse, sp *space, variables []int) (*linop.Sparse, error) {
	const maxPlaces = 128 // beyond which only the diagonal is added
	x := exchange{rank: l.rank, symmetric: l.Symmetric, psd: l.PSD, slight: max(l.TargetExcess(), 0.02) / 300}
	x.core, _, _ = sp.core()
	x.left, x.right = dense.New(len(variables), x.core.Rows), dense.New(len(variables), x.core.Cols)
	values := slices.Clone(s.Values())
	var index []int // in values, of each place
	add := func(a, b int) {
		at := slices.Index(k.support.Row(variables[a]), int32(variables[b]))
		if at < 0 {
			return
		}
		at += k.support.Start[variables[a]]
		p := place{a, b, math.Inf(-1)}
		if l.PSD {
			p.least = -values[at]
		}
		x.places, index = append(x.places, p), append(index, at)
	}
	for a, i := range variables {
		copy(x.left.Row(a), sp.left.probes.Row(i))
		copy(x.right.Row(a), sp.right.probes.Row(i))
		add(a, a)
		for b := 0; b < a && len(index) < maxPlaces; b++ {
			add(a, b)
			add(b, a)
		}
	}
	change, err := x.search(ctx)
	for p, d := range change {
		values[index[p]] += d
	}
	return k.member(values), err
}

// untied returns s with the entries of A between the variables and the others. L
// may have drifted there together with s. An exchange cannot change those entries,
// and would take them for a reason to keep the variable in L.
func (k *known) untied(s *linop.Sparse, sp *space, variables []int) *linop.Sparse {
	values, chosen := slices.Clone(s.Values()), make([]bool, k.support.Rows)
	for _, i := range variables {
		chosen[i] = true
	}
	for i := range k.support.Rows {
		for at := k.support.Start[i]; at < k.support.Start[i+1]; at++ {
			switch j := int(k.support.Col[at]); {
			case chosen[i] && !chosen[j]:
				values[at] += dense.Dot(sp.left.probes.Row(i), sp.left.answers.Row(j))
			case chosen[j] && !chosen[i]:
				values[at] += dense.Dot(sp.right.probes.Row(j), sp.right.answers.Row(i))
			}
		}
	}
	return k.member(values)
}

// shareOut looks for a better optimum where a few variables dominate. It does so
// again whenever it finds more of them, or the chosen probes have grown by a quarter.
func (r *run) shareOut(ctx context.Context) error {
	k, ok := r.exchangeable()
	if !ok || r.lean() || r.space.right.len() == 0 || r.view.error.Mean <= square(r.oracle.Floor()*r.norm()) {
		return nil
	}
	fresh := r.dominantVariables(k, r.dominant, r.leverage, r.scratch)
	fresh = fresh[:min(len(fresh), r.oracle.Remaining()/len(r.space.sides()), r.Rows-max(r.space.left.len(), r.space.right.len()))]
	if len(fresh) == 0 && (len(r.dominant) == 0 || 4*r.space.left.len() < 5*r.sharedAt) {
		return nil
	}
	if err := r.probeVariables(ctx, fresh); err != nil {
		return err
	}
	r.dominant, r.sharedAt = append(r.dominant, fresh...), r.space.left.len()
	if k.widest > 1 {
		r.setSparse(estimate{Sparse: k.untied(r.sparse.Sparse, r.space, r.dominant)})
		if err := r.exchange(ctx, k); err != nil {
			return err
		}
	}
	return r.exchange(ctx, k)
}

// exchange searches the entries between the dominant variables, and then fits
// both terms again.
func (r *run) exchange(ctx context.Context, k *known) error {
	s, err := r.exchanged(ctx, k, r.sparse.Sparse, r.space, r.dominant)
	if err != nil {
		return err
	}
	r.replaceSparse(estimate{Sparse: s})
	return r.descend(ctx)
}
