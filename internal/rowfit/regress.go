package rowfit

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/sparse"
)

// Options adds to what Regress does.
type Options struct {
	// Gains asks for Fit.Gains.
	Gains bool

	// Shrink adds to each row the ridge that its own residual calls for. An
	// entry that the inputs hardly excite then goes to zero rather than
	// magnifying the noise. A row that is fitted exactly is left alone.
	Shrink bool

	// Ridge adds that multiple of the squared values to what each row minimises.
	// Fit.Noise then means nothing.
	Ridge float64

	// Around, if set, appends to list the columns on which row i is regressed:
	// its own and others, in increasing order. The others keep their effect out
	// of the values and the noise, and are not reported. The noise is then
	// only as exact as the rounding of the answers' energy.
	Around func(i int, list []int32) []int32
}

// Fit is the result of Regress.
type Fit struct {
	Values []float64 // in the field of the pairs, as a [sparse.Support] lays them out

	// Noise estimates, for each row, the variance of what the support cannot
	// explain in one answer. It is 0 where no answers are left over to tell.
	Noise []float64

	// Gains holds, for each place, the variance of its value per unit of Noise.
	// It is +Inf in a row with more places than there are pairs.
	Gains []float64
}

// Regress returns the matrix B on s that minimises ‖y − B·x‖_F. A row that the
// pairs do not determine gets the solution of least norm.
//
// A row with w places costs about w²m + w³ operations for m pairs.
func Regress(ctx context.Context, s sparse.Support, x, y dense.Mat, opt Options) (Fit, error) {
	if dense.FieldOf(x, y) == dense.Complex {
		return regressComplex(ctx, s, x, y, opt)
	}
	fit := Fit{Values: dense.Make[float64](s.Len()), Noise: dense.Make[float64](s.Rows)}
	if opt.Gains {
		fit.Gains = dense.Make[float64](s.Len())
	}
	parallel.Range(s.Rows, lanes*min(s.Rows/(8*lanes)+1, 32), func(lo, hi int) {
		room := workspaces.Get().(*workspace)
		defer workspaces.Put(room)
		r := regression{s, x, y, opt, fit, room}
		r.fitRows(ctx, lo, hi)
	})
	return fit, context.Cause(ctx)
}

// regression is one thread's share of a call of Regress.
type regression struct {
	support sparse.Support
	x, y    dense.Mat
	opt     Options
	fit     Fit
	*workspace
}

type workspace struct {
	batch      batch
	orthogonal orthogonalSolver

	first               int     // the first row in hand
	cols                []int32 // of each row in turn, from start on
	start, waiting      []int
	values, gains, rest []float64
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// widestBatch is the most unknowns for which a batch takes little memory.
const widestBatch = 160

// fitRows solves rows of one width together, and the others one by one.
func (r *regression) fitRows(ctx context.Context, lo, hi int) {
	r.first, r.cols, r.start = lo, r.cols[:0], append(r.start[:0], 0)
	for i := lo; i < hi; i++ {
		if r.opt.Around != nil {
			r.cols = r.opt.Around(i, r.cols)
		} else {
			r.cols = append(r.cols, r.support.Row(i)...)
		}
		r.start = append(r.start, len(r.cols))
	}
	r.orthogonal.forget()
	r.waiting = r.waiting[:0]
	mixed := false
	for i := lo; i < hi; i++ {
		w := len(r.colsOf(i))
		chained := w > 16 && (i > lo && r.extends(i) || i+1 < hi && r.extends(i+1))
		switch {
		case !chained:
			r.waiting = append(r.waiting, i)
			mixed = mixed || w != len(r.colsOf(r.waiting[0]))
		case ctx.Err() == nil:
			r.fitAlone(i)
		}
	}
	if mixed {
		slices.SortStableFunc(r.waiting, func(a, b int) int { return len(r.colsOf(a)) - len(r.colsOf(b)) })
	}
	for rows := r.waiting; len(rows) > 0 && ctx.Err() == nil; {
		rows = rows[r.fitBatch(rows):]
	}
}

func (r *regression) colsOf(i int) []int32 { return r.cols[r.start[i-r.first]:r.start[i-r.first+1]] }

// extends reports whether row i begins with the columns of the one before, as
// in a block. Alone, it can then build on that row's factorisation.
func (r *regression) extends(i int) bool {
	before, cols := r.colsOf(i-1), r.colsOf(i)
	return 2*len(before) > len(cols) && len(before) <= len(cols) && slices.Equal(before, cols[:len(before)])
}

// fitBatch fits the first few of the rows, and returns how many.
func (r *regression) fitBatch(rows []int) (count int) {
	b, w := &r.batch, len(r.colsOf(rows[0]))
	for b.cols = b.cols[:0]; count < min(lanes, len(rows)) && len(r.colsOf(rows[count])) == w; count++ {
		b.cols = append(b.cols, r.colsOf(rows[count])...)
	}
	if count < lanes/8 || w > min(r.x.Cols, widestBatch) {
		r.fitAlone(rows[0])
		return 1
	}
	b.width, b.rows, r.values, r.gains = w, rows[:count], dense.Resize(r.values, w), dense.Resize(r.gains, w)
	b.load(r.x, r.y)
	for k := 0; k < w && r.opt.Ridge > 0; k++ {
		floats.AddConst(r.opt.Ridge, b.factor.at(k, k))
	}
	b.solve()
	for lane, i := range b.rows {
		if cols := b.cols[lane*w:][:w]; r.takeLane(lane, i, cols) {
			r.store(i, cols, r.gains)
		} else {
			r.fitAlone(i)
		}
	}
	return count
}

// takeLane takes the batch's result for row i, if it can be trusted.
func (r *regression) takeLane(lane, i int, cols []int32) bool {
	inputs, answers, left, ok := r.batch.result(lane, r.values, r.gains)
	spare := r.x.Cols - len(cols)
	if !ok || spare == 0 {
		return ok
	}
	if r.opt.Around != nil {
		left = max(left, 1e-15*answers)
	} else if left < 1e-8*answers { // the subtraction has lost its digits
		r.rest = append(r.rest[:0], r.y.Row(i)...)
		for k, j := range cols {
			dense.Axpy(-r.values[k], r.x.Row(int(j)), r.rest)
		}
		left = dense.Dot(r.rest, r.rest)
	}
	r.fit.Noise[i] = left / float64(spare)
	return !r.opt.Shrink || !needsRidge(r.gains, inputs, answers-left, r.fit.Noise[i])
}

func (r *regression) fitAlone(i int) {
	var gains []float64
	cols := r.colsOf(i)
	if r.values = dense.Resize(r.values, len(cols)); len(cols) > r.x.Cols && r.opt.Ridge == 0 {
		gains = leastNorm(r.values, cols, r.x, r.y.RowRange(i, i+1))
	} else {
		r.orthogonal.factor(cols, r.x)
		r.fit.Noise[i], gains = r.orthogonal.solve(r.values, r.y.Row(i), r.opt)
	}
	r.store(i, cols, gains)
}

// store files the results for the places of row i, which are among cols.
func (r *regression) store(i int, cols []int32, gains []float64) {
	at := 0
	for k := r.support.Start[i]; k < r.support.Start[i+1]; k++ {
		for cols[at] != r.support.Col[k] {
			at++
		}
		if r.fit.Values[k] = r.values[at]; r.opt.Gains {
			r.fit.Gains[k] = gains[at]
		}
	}
}

// needsRidge reports whether the inputs of a row, of the given energy, are so
// nearly dependent that the noise they magnify may matter.
func needsRidge(gains []float64, inputs, explained, noise float64) bool {
	const wellConditioned, quiet = 4, 0.01
	var gain float64
	for _, g := range gains {
		gain += g
	}
	w := float64(len(gains))
	return gain*inputs >= wellConditioned*w*w && noise*gain*inputs > quiet*explained*w && explained > 0
}

// leastNorm fits a row that has more places than there are pairs.
func leastNorm(values []float64, cols []int32, x, y dense.Mat) (gains []float64) {
	design := dense.New(x.Cols, len(cols))
	for k, j := range cols {
		design.SetCol(k, x.Row(int(j)))
	}
	copy(values, dense.LeastSquares(design, y.T()).Col(0))
	return slices.Repeat([]float64{math.Inf(1)}, len(cols))
}
