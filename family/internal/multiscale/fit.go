package multiscale

import (
	"context"
	"math"
	"runtime"
	"sync"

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
// with A and those with Aᵀ, or only the first if A is symmetric. Each side has more
// than the stencil has unknowns. expected is about the relative error that will result.
//
// For pairs Y = AX the form says that Y[i] = wᵀY[c] + a₀X[i] + aᵀX[c], a small regression.
// The transposed pairs give v and b. Then X[c] + v·X[i] and Y[c] − b·X[i] are pairs for
// A[c, c], and the next point follows. One set of pairs thus serves every scale.
func (l *layout) fit(ctx context.Context, pairs []oneSide, s stencil, expected float64) (*Form, error) {
	if err := l.reserve(ctx, max(s.guides, s.near)); err != nil {
		return nil, err
	}
	f := l.blank(s, len(pairs) == 1)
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
		f.Diagonal[k], _ = r.solve(&pairs[side], i, guide, near, floor)
	}
	for side := range pairs {
		p := &pairs[side]
		i, v, b := f.step(k, 1-side)
		v.Scatter(&p.X, 1, &p.X, i)
		b.Scatter(&p.Y, -1, &p.X, i)
	}
}

// fitTail reads off the block of the points that are left after the given step.
func (f *Form) fitTail(first int, pairs []oneSide) {
	rowsOf := func(m dense.Mat) dense.Mat {
		rows := dense.New(f.Size()-first, m.Cols)
		gatherRows(rows, &m, f.Order[first:])
		return rows.T()
	}
	block := dense.LeastSquares(rowsOf(pairs[0].X), rowsOf(pairs[0].Y)).T()
	f.setTail(first, block)
}

// setTail sets the steps from first on, which are near all later points, to a dense block.
func (f *Form) setTail(first int, block dense.Mat) {
	if f.Symmetric {
		block.Symmetrize()
	}
	for side, entries := range []dense.Mat{block, block.T()} {
		for k := range block.Rows {
			_, _, near := f.step(first+k, side)
			f.Diagonal[first+k] = block.At(k, k)
			copy(near.Values, entries.Row(k)[k+1:])
		}
	}
}

// Exact returns the form that holds every entry of a, which takes as many numbers.
func Exact(a dense.Mat, symmetric bool) *Form {
	f := inOrder(a.Rows).blank(stencil{0, a.Rows}, symmetric)
	f.setTail(0, a.Clone())
	return f
}

func gatherRows(dst dense.Mat, src *dense.Mat, index []int32) {
	for k, j := range index {
		copy(dst.Row(k), src.Row(int(j)))
	}
}

// regression is the memory for one row's regression.
type regression struct {
	plain, ridged dense.LQ
	lengths       []float64
}

var regressions = sync.Pool{New: func() any { return new(regression) }}

// solve fits Y[i] = guide·Y + diagonal·X[i] + near·X, with a ridge on guide alone. It
// returns the diagonal too, and the residual relative to Y[i].
//
// The regressors are nearly dependent, so it works by orthogonal transformations.
func (r *regression) solve(p *oneSide, i int, guide, near dense.SparseRow, floor float64) (diagonal, residual float64) {
	local, guides, count := 1+len(near.Index), len(guide.Index), p.X.Cols
	last := local + guides
	data := r.plain.Reset(last+1, count)
	copy(data.Row(0), p.X.Row(i))
	gatherRows(data.RowRange(1, local), &p.X, near.Index)
	gatherRows(data.RowRange(local, last), &p.Y, guide.Index)
	copy(data.Row(last), p.Y.Row(i))
	r.lengths = r.lengths[:0]
	for j := local; j <= last; j++ {
		r.lengths = append(r.lengths, math.Sqrt(dense.Dot(data.Row(j), data.Row(j))))
	}
	size := r.lengths[guides]
	if size == 0 {
		return 0, 0
	}
	l := r.plain.Factor()
	residual = math.Abs(l.At(last, last)) / size * math.Sqrt(float64(count)/float64(count-last))

	// The end of the triangle is the regression on the guides, with X projected out. A ridge
	// in proportion to each guide's length is the same in any units.
	stack, level := r.ridged.Reset(guides+1, 2*guides+1), math.Hypot(residual, floor)
	for j, length := range r.lengths {
		copy(stack.Row(j), l.Row(local + j)[local:][:j+1])
		if reach := ridgeReach * float64(j+1) / float64(guides); j < guides {
			stack.Set(j, guides+1+j, level*length*reach*reach*reach)
		}
	}
	w := r.ridged.Factor().Slice(guides, guides+1, 0, guides)
	r.ridged.Substitute(w)
	a := l.Slice(last, last+1, 0, local)
	dense.Gemm(false, false, -1, w, l.Slice(local, last, 0, local), 1, a)
	r.plain.Substitute(a)
	copy(guide.Values, w.Row(0))
	copy(near.Values, a.Row(0)[1:])
	return a.At(0, 0), residual
}
