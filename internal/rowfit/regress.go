package rowfit

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// Options adds to what Regress does.
type Options struct {
	// Gains asks for Fit.Gains.
	Gains bool

	// Shrink adds to each row the ridge that its own residual calls for. An
	// entry that the inputs hardly excite then goes to zero rather than
	// magnifying the noise. A row that is fitted exactly is left alone.
	Shrink bool

	// Around, if set, appends to list the columns on which row i is regressed:
	// its own and others, in increasing order. The others keep their effect out
	// of the values and the noise, and are not reported. The noise is then
	// only as exact as the rounding of the answers' energy.
	Around func(i int, list []int32) []int32
}

// Fit is the result of Regress.
type Fit struct {
	Values []float64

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
func Regress(ctx context.Context, s Support, x, y dense.Mat, opt Options) (Fit, error) {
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
	support Support
	x, y    dense.Mat
	opt     Options
	fit     Fit
	*workspace
}

type workspace struct {
	batch      batch
	orthogonal orthogonalSolver

	cols                []int32 // of each row in turn
	start, order        []int
	values, gains, rest []float64
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// widestBatch is the most unknowns for which a batch stays near the cache.
const widestBatch = 96

// fitRows solves rows of one width together, and the others one by one.
func (r *regression) fitRows(ctx context.Context, lo, hi int) {
	r.cols, r.start, r.order = r.cols[:0], append(r.start[:0], 0), r.order[:0]
	for i := lo; i < hi; i++ {
		if r.opt.Around != nil {
			r.cols = r.opt.Around(i, r.cols)
		} else {
			r.cols = append(r.cols, r.support.Row(i)...)
		}
		r.start, r.order = append(r.start, len(r.cols)), append(r.order, i)
	}
	colsOf := func(i int) []int32 { return r.cols[r.start[i-lo]:r.start[i-lo+1]] }
	for k := 1; k < len(r.order); k++ {
		if len(colsOf(lo+k)) != len(colsOf(lo)) {
			slices.SortStableFunc(r.order, func(a, b int) int { return len(colsOf(a)) - len(colsOf(b)) })
			break
		}
	}

	r.orthogonal.forget()
	for rows, b := r.order, &r.batch; len(rows) > 0 && ctx.Err() == nil; rows = rows[len(b.rows):] {
		w, count := len(colsOf(rows[0])), 0
		b.width, b.cols = w, b.cols[:0]
		for ; count < min(lanes, len(rows)) && len(colsOf(rows[count])) == w; count++ {
			b.cols = append(b.cols, colsOf(rows[count])...)
		}
		b.rows, r.values, r.gains = rows[:count], resized(r.values, w), resized(r.gains, w)
		// Rows that repeat their columns, as in a large block, share one factorisation.
		together := count >= lanes/8 && w <= min(r.x.Cols, widestBatch) && !(w > 16 && slices.Equal(b.cols[:w], b.cols[w:2*w]))
		if together {
			b.load(r.x, r.y)
			b.solve()
		}
		for lane, i := range b.rows {
			cols := b.cols[lane*w:][:w]
			if !together || !r.takeLane(lane, i, cols) {
				r.fitAlone(i, cols)
			}
			r.store(i, cols)
		}
	}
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

func (r *regression) fitAlone(i int, cols []int32) {
	var gains []float64
	if len(cols) > r.x.Cols {
		gains = leastNorm(r.values, cols, r.x, r.y.RowRange(i, i+1))
	} else {
		r.orthogonal.factor(cols, r.x)
		r.fit.Noise[i], gains = r.orthogonal.solve(r.values, r.y.Row(i), r.opt)
	}
	copy(r.gains, gains)
}

// store files the results for the places of row i, which are among cols.
func (r *regression) store(i int, cols []int32) {
	at := 0
	for k := r.support.Start[i]; k < r.support.Start[i+1]; k++ {
		for cols[at] != r.support.Col[k] {
			at++
		}
		if r.fit.Values[k] = r.values[at]; r.opt.Gains {
			r.fit.Gains[k] = r.gains[at]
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

func resized[T any](v []T, n int) []T { return slices.Grow(v[:0], n)[:n] }
