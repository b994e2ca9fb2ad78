package sum

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
)

// alternate fits S and L in turn to what the other leaves, and assesses the result. With e the
// squared error on the sample and δ = slightSweep·((1+ε)² − 1), it stops when
//
//	‖ΔS‖² ≤ δ·e,  or  e > (1 − 2δ)·(the e before),
//
// or when it runs out of sweeps. A sweep that raises e by over the factor harmfulSweep is taken back.
func (r *run) alternate(ctx context.Context) error {
	maxSweeps, slight := maxRegressions, slightSweep*r.TargetExcess()
	if r.part.findsSupport() {
		maxSweeps = maxPursuits
	}
	last, previous := math.Inf(1), r.sparse
	for sweep := 0; ; sweep++ {
		rest := r.remainder()
		if r.reduced != nil {
			r.assess(rest)
			return nil
		}
		if rest.energy > harmfulSweep*last {
			r.replaceSparse(previous)
			last, sweep = math.Inf(1), maxSweeps
			continue
		}
		data := r.regression(rest)
		e, err := r.sparseFamily.refit(ctx, r.sparse.Sparse, data)
		if err != nil {
			return err
		}
		change := square(sparseNorm(difference(e.Sparse, r.sparse.Sparse)))
		if sweep >= maxSweeps || change <= slight*rest.energy || rest.energy > (1-2*slight)*last {
			r.sparse.excess, r.sparse.bound, r.leverage = e.excess, e.bound+change, data.leverage
			r.assess(rest)
			return nil
		}
		last, previous = rest.energy, r.sparse
		r.space.resolution = math.Sqrt(rest.energy/float64(data.y.Cols)) / 10
		r.replaceSparse(e)
	}
}

// regression returns what S is to be fitted to.
func (r *run) regression(rest remainder) regression {
	data := regression{x: r.sample.X, y: rest.y}
	if r.unprobed > 0 {
		by := whitening(data.y, separable(r.unprobed, data.x.Cols, r.part.probes(1)/2))
		data.x, data.y = dense.Mul(data.x, by), dense.Mul(data.y, by)
	}
	data.leverage[0] = rest.low.u.leverage()
	if data.leverage[1] = data.leverage[0]; !r.Symmetric {
		data.leverage[1] = rest.low.v.leverage()
	}
	return data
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
	if r.scratch.Cols != r.sample.Len() {
		r.scratch = r.Field.New(r.Rows, r.sample.Len())
	}
	all, p := r.terms.first(r.termCount), float64(r.sample.Len())
	overlap := all.v.coordinates(r.sample.X)
	without := func(count int) remainder {
		rest := remainder{low: all.first(count), overlap: overlap.RowRange(0, count), y: r.scratch}
		rest.low.subtract(rest.y, r.sample.AX, rest.overlap)
		rest.energy = rest.y.SumSquares() / p
		return rest
	}
	rest, keep := without(len(all.values)), len(all.values)
	var energy, excess float64
	overlaps := rowSquares(overlap)
	for j := keep - 1; j >= 0; j-- {
		if energy += square(all.values[j]); energy > rest.energy/3 {
			break
		}
		excess += overlaps[j] - p
		if count := float64(len(all.values) - j); excess > 3*math.Sqrt(2*p*count/float64(r.Field.Planes())) {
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
func (r *run) decompose() { r.terms = r.space.decompose(r.termCount + spareTerms) }
