package multiscale

import (
	"context"
	"math/cmplx"
	"runtime"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// stencilFor returns the stencil that makes the most of so many exact pairs on a side.
func stencilFor(pairs int) stencil {
	s := stencil{int(guideShare * float64(pairs)), int(nearShare * float64(pairs))}
	for s.unknowns() > max(1, pairs-2) { // the residual needs some freedom
		s = stencil{max(s.guides-1, 0), max(s.near-1, 0)}
	}
	return s
}

// oneSide is probes X and their answers Y on one side.
type oneSide struct{ X, Y dense.Mat }

// fit returns the form that the pairs point to, and overwrites them. pairs holds those
// with A and those with Aᴴ, or only the first if A has a symmetry. Each side has more
// than the stencil has unknowns. expected is about the relative error that will result.
//
// For pairs Y = AX the form says that Y[i] = w·Y[c] + a₀X[i] + a·X[c], a small regression.
// The transposed pairs give v and b. Then X[c] + vᴴX[i] and Y[c] − bᴴX[i] are pairs for
// A[c, c], and the next point follows. One set of pairs thus serves every scale.
func (l *layout) fit(ctx context.Context, pairs []oneSide, symmetry Symmetry, s stencil, expected float64) (*Form, error) {
	if err := l.reserve(ctx, max(s.guides, s.near)); err != nil {
		return nil, err
	}
	f := l.blank(s, pairs[0].Y.Field(), symmetry)
	tail, floor := max(0, f.Size()-s.unknowns()), max(ridgeFloor*min(expected, 1), ridgeRounding)
	grain := 1 + 4000/(s.unknowns()*s.unknowns())
	for _, wave := range f.waves(tail) {
		parallel.Range(len(wave), max(grain, (len(wave)+1)/runtime.GOMAXPROCS(0)), func(lo, hi int) {
			r := regressions.Get().(*regression)
			defer regressions.Put(r)
			for _, k := range wave[lo:hi] {
				f.fitStep(r, int(k), pairs, floor)
			}
		})
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
	}
	f.fitTail(tail, pairs)
	return f, nil
}

// fitStep finds the weights of step k, and takes its point out of the pairs.
func (f *Form) fitStep(r *regression, k int, pairs []oneSide, floor float64) {
	for side := len(pairs) - 1; side >= 0; side-- {
		i, guide, near := f.step(k, side)
		diagonal, _ := r.solve(&pairs[side], i, guide, near, floor)
		f.diagonal.set(k, diagonal)
	}
	if f.Field() == dense.Complex {
		f.keepSymmetry(k)
	}
	for side := range pairs {
		p := &pairs[side]
		i, v, b := f.step(k, 1-side)
		v.Scatter(&p.X, 1, &p.X, i)
		b.Scatter(&p.Y, -1, &p.X, i)
	}
}

// keepSymmetry completes step k of a complex form whose row has been fitted.
func (f *Form) keepSymmetry(k int) {
	_, w, a := f.step(k, 0)
	_, v, b := f.step(k, 1)
	switch f.symmetry {
	case General:
	case PlainSymmetric:
		valuesOf(v).setConjugate(valuesOf(w))
		valuesOf(b).setConjugate(valuesOf(a))
	case Hermitian: // the entry is a₀ + w·aᴴ + w·A[c, c]·wᴴ, and must be real
		var product complex128
		for m := range min(len(w.Index), len(a.Index)) {
			product += valuesOf(w).at(m) * cmplx.Conj(valuesOf(a).at(m))
		}
		f.diagonal.im[k] = -imag(product)
	}
}

// fitTail reads off the block of the points that are left after the given step.
func (f *Form) fitTail(first int, pairs []oneSide) {
	rowsOf := func(m dense.Mat) dense.Mat {
		rows := m.Field().New(f.Size()-first, m.Cols)
		dense.GatherRows(rows, m, f.order[first:])
		return rows.T()
	}
	f.setTail(first, dense.LeastSquares(rowsOf(pairs[0].X), rowsOf(pairs[0].Y)).T())
}

// setTail sets the steps from first on, which are near all later points, to a dense block.
func (f *Form) setTail(first int, block dense.Mat) {
	switch f.symmetry {
	case General:
	case Hermitian:
		block.Symmetrize()
	case PlainSymmetric:
		block.SymmetrizePlain()
	}
	for side, entries := range []dense.Mat{block, block.T()} {
		for k := range block.Rows {
			_, _, near := f.step(first+k, side)
			f.diagonal.set(first+k, block.AtC(k, k))
			valuesOf(near).copyRow(entries.Slice(k, k+1, k+1, block.Cols))
		}
	}
}

// Exact returns the form that holds every entry of a, which takes as many numbers.
func Exact(a dense.Mat, symmetry Symmetry) *Form {
	f := inOrder(a.Rows).blank(stencil{0, a.Rows}, a.Field(), symmetry)
	f.setTail(0, a.Clone())
	return f
}
