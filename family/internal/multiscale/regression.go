package multiscale

import (
	"math"
	"math/cmplx"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
)

// regression is the memory for one row's regression.
type regression struct {
	plain, ridged dense.LQ
	squares       []float64 // of the rows of Y
}

var regressions = sync.Pool{New: func() any { return new(regression) }}

// solve fits Y[i] = guide·Y + diagonal·X[i] + near·X, with a ridge on guide alone. It
// returns the diagonal too, and the residual relative to Y[i].
//
// The regressors are nearly dependent, so it works by orthogonal transformations.
func (r *regression) solve(p *oneSide, i int, guide, near dense.SparseRow, floor float64) (diagonal complex128, residual float64) {
	field, local, guides, count := p.Y.Field(), 1+len(near.Index), len(guide.Index), p.X.Cols
	last, own := local+guides, []int32{int32(i)}
	data := r.plain.ResetIn(field, last+1, count)
	dense.GatherRows(data.RowRange(0, 1), p.X, own)
	dense.GatherRows(data.RowRange(1, local), p.X, near.Index)
	dense.GatherRows(data.RowRange(local, last), p.Y, guide.Index)
	dense.GatherRows(data.RowRange(last, last+1), p.Y, own)
	r.squares = dense.Resize(r.squares, guides+1)
	clear(r.squares)
	for plane := range field.Planes() {
		for j, part := 0, data.Plane(plane); j <= guides; j++ {
			r.squares[j] += dense.Dot(part.Row(local+j), part.Row(local+j))
		}
	}
	if r.squares[guides] == 0 {
		return 0, 0
	}
	l := r.plain.Factor()
	residual = cmplx.Abs(l.AtC(last, last)) * math.Sqrt(float64(count)/float64(count-last)/r.squares[guides])

	// The end of the triangle is the regression on the guides, with X projected out. A ridge
	// in proportion to each guide's length is the same in any units. With the ridge's columns
	// between the triangle's, most of the zeros stay.
	stack, level := r.ridged.ResetIn(field, guides+1, 2*guides+2), math.Hypot(residual, floor)
	for plane := range field.Planes() {
		from, to := l.Plane(plane), stack.Plane(plane)
		for j := range guides + 1 {
			row := to.Row(j)
			for m, v := range from.Row(local + j)[local:][:j+1] {
				row[2*m] = v
			}
		}
	}
	for j := range guides {
		reach, length, own := ridgeReach*float64(j+1)/float64(guides), math.Sqrt(r.squares[j]), math.Sqrt(r.squares[guides])
		ridge := level * length * reach * reach * reach
		if length < faintestGuide*own {
			ridge = own
		}
		stack.SetC(j, 2*j+1, complex(ridge, 0))
	}
	w := r.ridged.FactorStairs(2).Slice(guides, guides+1, 0, guides)
	r.ridged.Substitute(w)
	a := l.Slice(last, last+1, 0, local)
	dense.Gemm(false, false, -1, w, l.Slice(local, last, 0, local), 1, a)
	r.plain.Substitute(a)
	valuesOf(guide).copyRow(w)
	valuesOf(near).copyRow(a.ColRange(1, local))
	return a.AtC(0, 0), residual
}
