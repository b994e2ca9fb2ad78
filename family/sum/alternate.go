package sum

import (
	"cmp"
	"context"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
)

// alternate fits each term in turn to what the other leaves, while that helps, and
// assesses the result. A step that does harm is taken back. A coherent L lengthens
// steps much, so plain ones are then tried.
func (r *run) alternate(ctx context.Context) error {
	maxSweeps, slight := maxRegressions, r.TargetExcess()/100
	if r.part.movable() {
		maxSweeps = maxPursuits
	}
	last, previous, cautious := math.Inf(1), r.sparse, false
	for sweep := 0; ; sweep++ {
		rest := r.remainder()
		if r.reduced != nil {
			r.assess(rest)
			return nil
		}
		ev, energy := r.evidence(rest)
		if energy > 1.02*last {
			r.replaceSparse(previous)
			if cautious || r.near == nil && !r.coherent(ev.leverage[0], ev.leverage[1]) {
				sweep = maxSweeps
			}
			last, cautious = math.Inf(1), true
			continue
		}
		ev.cautious = cautious
		e, err := r.broad.refit(ctx, r.sparse.Sparse, ev)
		if err != nil {
			return err
		}
		change := square(dense.Norm2(difference(e.Sparse, r.sparse.Sparse).Values()))
		if sweep >= maxSweeps || change <= slight*energy || energy > (1-2*slight)*last {
			r.sparse.excess, r.sparse.bound, r.leverage = e.excess, e.bound+cmp.Or(e.gain, change), ev.leverage
			r.assess(rest)
			return nil
		}
		last, previous = energy, r.sparse
		r.space.resolution = math.Sqrt(energy/float64(ev.y.Cols)) / 10
		r.replaceSparse(e)
	}
}

// evidence returns what S is to be fitted to, and its energy for each probe.
func (r *run) evidence(rest remainder) (ev evidence, energy float64) {
	ev, energy = evidence{x: r.sample.probes, y: rest.y}, rest.energy
	if all, taken := r.terms.first(r.width), len(rest.low.values); taken < len(all.values) && !r.lean {
		// The terms that stay in the sample must not be counted twice at the places of S.
		places := rowfit.SupportOf(r.sparse.Sparse)
		u, v := all.factors()
		ev.y = (&side{probes: ev.x, answers: ev.y}).less(rowfit.Matrix(places, places.Sample(u.ColRange(taken, u.Cols), v.ColRange(taken, v.Cols))))
		energy = ev.y.SumSquares() / float64(ev.y.Cols)
	}
	if r.lacking > 0 {
		by := whitening(ev.y, separable(r.lacking, ev.x.Cols, r.part.probes(1)/2))
		ev.x, ev.y = dense.Mul(ev.x, by), dense.Mul(ev.y, by)
	}
	ev.leverage[0] = rest.low.u.leverage()
	if ev.leverage[1] = ev.leverage[0]; !r.Symmetric {
		ev.leverage[1] = rest.low.v.leverage()
	}
	return ev, energy
}

// remainder is what some terms of L leave of the sample.
type remainder struct {
	low     terms
	overlap dense.Mat // of their right vectors with the probes
	y       dense.Mat // valid until the next remainder is taken
	energy  float64   // for each probe
}

// remainder takes out of the sample the terms that are independent of it. The
// sample chose the first probes, so weak terms, which it could choose freely, may
// resemble its probes. Taking those out would bias S, and leaving them in adds
// little noise.
func (r *run) remainder() remainder {
	if r.scratch.Cols != r.sample.len() {
		r.scratch = dense.New(r.Rows, r.sample.len())
	}
	all, p := r.terms.first(r.width), float64(r.sample.len())
	overlap := all.v.coordinates(r.sample.probes)
	without := func(count int) remainder {
		rest := remainder{low: all.first(count), overlap: overlap.RowRange(0, count), y: r.scratch}
		rest.low.subtract(rest.y, r.sample.answers, rest.overlap)
		rest.energy = rest.y.SumSquares() / p
		return rest
	}
	rest, keep := without(len(all.values)), len(all.values)
	var energy, excess float64
	for j := keep - 1; j >= 0; j-- {
		if energy += square(all.values[j]); energy > rest.energy/3 {
			break
		}
		excess += dense.Dot(overlap.Row(j), overlap.Row(j)) - p
		if count := float64(len(all.values) - j); excess > 3*math.Sqrt(2*p*count) {
			keep = j
		}
	}
	if keep < len(all.values) {
		return without(keep)
	}
	return rest
}

// replaceSparse makes e the sparse term, and fits L to what it leaves.
func (r *run) replaceSparse(e sparseTerm) {
	r.setSparse(e)
	r.decompose()
}

// decompose fits L to what S leaves.
func (r *run) decompose() { r.terms = r.space.decompose(r.width + spareTerms) }
