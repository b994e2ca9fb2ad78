package sum

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
)

// settle fits both terms to the pairs. If L then spends a term on cancelling one
// entry of S, it tries again from the other side, and keeps the better fit.
func (r *run) settle(ctx context.Context) error {
	if err := r.descend(ctx); err != nil {
		return err
	}
	k, ok := r.part.(*known)
	if !ok {
		return nil
	}
	moved := k.flip(r.sparse.Sparse, r.terms.first(r.rank), r.leverage)
	if moved == nil {
		return nil
	}
	kept, keptError := r.sparse, r.view.error.Mean
	r.replaceSparse(estimate{Sparse: moved})
	if err := r.descend(ctx); err != nil || r.view.error.Mean < keptError {
		return err
	}
	r.replaceSparse(kept)
	return r.descend(ctx)
}

// descend fits each term in turn to what the other leaves, while that helps. A
// step that does harm is taken back, and tried again shorter.
func (r *run) descend(ctx context.Context) error {
	const maxSweeps = 40
	last, previous, damping := math.Inf(1), r.sparse, leastStiffness
	for sweep := 0; ; sweep++ {
		r.collect()
		rest := r.remainder()
		low, energy := rest.low, rest.energy
		ev := r.evidence(low, rest.y)
		for _, i := range r.read {
			energy += dense.Dot(ev.lines[i], ev.lines[i]) - dense.Dot(ev.y.Row(i), ev.y.Row(i))/float64(ev.y.Cols)
		}
		if energy > 1.02*last {
			r.replaceSparse(previous)
			if last, damping = math.Inf(1), 8*damping; damping > 2 {
				sweep = maxSweeps
			}
			continue
		}
		ev.damping, ev.leverage[0] = damping, low.u.leverage()
		if ev.leverage[1] = ev.leverage[0]; !r.Symmetric {
			ev.leverage[1] = low.v.leverage()
		}
		e, err := r.part.refit(ctx, r.sparse.Sparse, ev)
		if err != nil {
			return err
		}
		r.collect()
		change := square(dense.Norm2(difference(e.Sparse, r.sparse.Sparse).Values()))
		slight := r.TargetExcess() / 100
		if floats.Max(ev.leverage[0]) > 0.5 && floats.Max(ev.leverage[1]) > 0.5 {
			slight /= 20 // where L can follow S, many slight steps may add up
		}
		if sweep >= maxSweeps || change <= slight*energy || energy > (1-2*slight)*last {
			r.sparse.excess, r.sparse.bound, r.sparse.heavy = e.excess, e.bound+cmp.Or(e.gain, change), e.heavy
			r.leverage = ev.leverage
			r.assess(rest)
			return nil
		}
		last, previous, damping = energy, r.sparse, damping/2
		r.space.resolution = math.Sqrt(energy/float64(ev.y.Cols)) / 10
		r.replaceSparse(e)
	}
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
	all, p := r.terms.first(r.rank), float64(r.sample.len())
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
func (r *run) replaceSparse(e estimate) {
	r.setSparse(e)
	r.terms = r.space.decompose(r.rank + spareTerms)
}
