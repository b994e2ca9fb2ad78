package multiscale

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/geometry"
	"github.com/matprobe/matprobe/internal/parallel"
)

var errIndefinite = errors.New("a pivot is not positive")

// factors is an incomplete LU factorisation of a form plus a diagonal.
//
// Step k takes wᵀ times the guides' rows from its own row, and likewise with v for its
// column. The form's part of that row is then just a, and only the fill is left: the
// diagonal, less the outer products of the earlier steps. Small entries are dropped,
// and the point is eliminated. The steps from tail on are one dense block.
type factors struct {
	form   *Form
	pivots []float64
	lines  [2][]dense.SparseRow // each step's row and column, the largest entries first
	tail   int
	block  denseFactors
}

// denseFactors is the dense block's.
type denseFactors interface {
	Solve(b dense.Mat, transpose bool)
	LogDet() (logAbs, sign float64)
}

// multiplier is a point's entry in the column, or the row, of a step, over its pivot.
type multiplier struct {
	step   int32
	weight float64
}

// elimination is the state of a factorisation. A row of the fill is what had been merged
// into it, and the rows of the steps since whose columns reach its point.
type elimination struct {
	factors
	drop     float64
	definite bool // give up at a pivot that is not positive

	rank        []int32              // the step of each point
	merged      [2][]dense.SparseRow // the fill's row and column of each point
	multipliers [2][][]multiplier    // for each point, those that its row and its column are summed by
	touched     []int32              // the last step that has reached each point
	work        sync.Pool
}

// eliminate factorises f, which has a shift, dropping entries below drop times their pivot.
// With drop 0 it is all one dense block, if that is not too large.
func eliminate(ctx context.Context, f *Form, drop float64, definite bool) (*factors, error) {
	n := f.Size()
	e := &elimination{factors: factors{form: f, pivots: make([]float64, n)}, drop: drop, definite: definite, rank: make([]int32, n), touched: make([]int32, n)}
	for side := range e.lines {
		e.lines[side], e.merged[side], e.multipliers[side] = make([]dense.SparseRow, n), make([]dense.SparseRow, n), make([][]multiplier, n)
	}
	if f.Symmetric {
		e.lines[1], e.merged[1], e.multipliers[1] = e.lines[0], e.merged[0], e.multipliers[0]
	}
	for k, i := range f.Order {
		e.rank[i], e.touched[i] = int32(k), -1
	}
	e.work.New = func() any { return &accumulators{steps: newAccumulator(n), points: newAccumulator(n)} }
	length, mergedAt := 0.0, 0 // of recent rows; the step
	for left := n; left > 0 && (left > longestTail || drop > 0 && denseBreakEven*length < float64(left)); left = n - e.tail {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		if mergeShare*(e.tail-mergedAt) > left {
			e.merge()
			mergedAt = e.tail
		}
		first, count := e.tail, min(1+left/batchSpacing, geometry.Streams)
		// Steps that lie far apart seldom meet, so all are tried at once and a few again.
		parallel.For(count, func(k int) { e.sum(first + k) })
		for ; e.tail < first+count; e.tail++ {
			if e.metSince(first, e.tail) {
				e.sum(e.tail)
			}
			if definite && !(e.pivots[e.tail] > 0) {
				return nil, errIndefinite
			}
			e.publish(e.tail)
			length += (float64(len(e.lines[0][e.tail].Index)) - length) / 32
		}
	}
	err := e.factorTail(ctx)
	return &factors{f, e.pivots[:e.tail], e.lines, e.tail, e.block}, err
}

// metSince reports whether a step from first on has reached the point or a guide of step k.
func (e *elimination) metSince(first, k int) bool {
	i, guide, _ := e.form.step(k, 0)
	for _, j := range guide.Index {
		if int(e.touched[j]) >= first {
			return true
		}
	}
	return int(e.touched[i]) >= first
}

func (f *Form) sideCount() int {
	if f.Symmetric {
		return 1
	}
	return 2
}

// publish hands the multipliers of step k to the points in its row and its column.
func (e *elimination) publish(k int) {
	for side := range e.form.sideCount() {
		multipliers, other := e.multipliers[side], e.lines[1-side][k]
		for m, j := range other.Index {
			multipliers[j], e.touched[j] = append(multipliers[j], multiplier{int32(k), other.Values[m] / e.pivots[k]}), int32(k)
		}
		multipliers[e.form.Order[k]], e.merged[side][e.form.Order[k]] = nil, dense.SparseRow{}
	}
}

// merge sums the fill of the points that are left, so that the steps so far need no
// more be looked at.
func (e *elimination) merge() {
	parallel.Range(len(e.rank), 256, func(lo, hi int) {
		work := e.work.Get().(*accumulators)
		defer e.work.Put(work)
		for i := lo; i < hi; i++ {
			for side := range e.form.sideCount() {
				if multipliers := e.multipliers[side][i]; len(multipliers) > 0 {
					least := productShare * e.drop * math.Abs(e.pivots[e.touched[i]])
					e.addFill(work, side, i, dense.SparseRow{}, productShare*least)
					e.merged[side][i], e.multipliers[side][i] = work.keep(e.merged[side][i], e.rank, e.tail-1, least), multipliers[:0]
				}
			}
		}
	})
}

// sum finds the pivot, the row and the column of step k.
func (e *elimination) sum(k int) {
	work := e.work.Get().(*accumulators)
	defer e.work.Put(work)
	for side := e.form.sideCount() - 1; side >= 0; side-- {
		i, w, a := e.form.step(k, side)
		_, v, _ := e.form.step(k, 1-side)
		row, diagonal := &work.points, e.form.Diagonal[k]+e.form.Shift[i]
		row.add(int32(i), diagonal)
		scale := diagonal // about the pivot, which is not yet known
		for m, j := range w.Index {
			row.add(j, -w.Values[m]*e.form.Shift[j])
			scale += w.Values[m] * e.form.Shift[j] * v.Values[m]
		}
		for m, j := range a.Index {
			row.add(j, a.Values[m])
		}
		scale = math.Abs(scale)
		e.addFill(work, side, i, w, productShare*e.drop*scale)
		pivot := row.values[i]
		for m, j := range v.Index {
			pivot -= row.values[j] * v.Values[m]
		}
		e.lines[side][k] = work.keep(dense.SparseRow{}, e.rank, k, e.drop*min(math.Abs(pivot), scale))
		// A pivot that vanishes is raised, and refinement makes up for that.
		if line := e.lines[side][k]; len(line.Values) > 0 && math.Abs(pivot) < 1e-8*math.Abs(line.Values[0]) && !e.definite {
			pivot = math.Copysign(1e-8*math.Abs(line.Values[0]), pivot)
		}
		e.pivots[k] = pivot
	}
}

// addFill adds the fill's row i, less w times its other rows, leaving out products below least.
func (e *elimination) addFill(work *accumulators, side, i int, w dense.SparseRow, least float64) {
	steps, row, multipliers := &work.steps, &work.points, e.multipliers[side]
	row.addLeading(1, &e.merged[side][i], 0)
	for _, l := range multipliers[i] {
		steps.add(l.step, -l.weight)
	}
	for m, j := range w.Index {
		weight := w.Values[m]
		row.addLeading(-weight, &e.merged[side][j], least)
		for _, l := range multipliers[j] {
			steps.add(l.step, weight*l.weight)
		}
	}
	for _, step := range steps.index {
		weight, line := steps.take(step), &e.lines[side][step]
		row.addLeading(weight, line, least)
	}
	steps.index = steps.index[:0]
}

// factorTail forms and factorises the block of the steps that are left.
func (e *elimination) factorTail(ctx context.Context) error {
	f := e.form
	points := f.Order[e.tail:]
	rest, block := f.rest(e.tail, e.rank), dense.New(len(points), len(points))
	if err := inPanels(ctx, block, dense.Eye(block.Rows), func(y, x dense.Mat) { rest.sweep(y, x, false) }); err != nil {
		return err
	}
	parallel.Range(len(points), 16, func(lo, hi int) {
		work := e.work.Get().(*accumulators)
		defer e.work.Put(work)
		for k := lo; k < hi; k++ {
			i, row := int(points[k]), block.Row(k)
			row[k] += e.form.Shift[i]
			e.addFill(work, 0, i, dense.SparseRow{}, 0)
			for _, j := range work.points.index {
				if value, at := work.points.take(j), int(e.rank[j])-e.tail; at >= 0 {
					row[at] += value
				}
			}
			work.points.index = work.points.index[:0]
		}
	})
	if f.Symmetric {
		if r, ok := dense.Cholesky(block); ok {
			e.block = cholesky{r}
			return nil
		} else if e.definite {
			return errIndefinite
		}
	}
	e.block = dense.FactorLU(block)
	return nil
}

// rest returns the form of the steps from first on, with their points numbered in order.
func (f *Form) rest(first int, rank []int32) *Form {
	g := *f
	g.Order, g.Neighbours = make([]int32, f.Size()-first), make([]int32, len(f.Neighbours)-f.Start[first])
	g.Start, g.Guides, g.Near, g.Diagonal = make([]int, len(g.Order)+1), f.Guides[first:], f.Near[first:], f.Diagonal[first:]
	for k := range g.Order {
		g.Order[k], g.Start[k+1] = int32(k), f.Start[first+k+1]-f.Start[first]
	}
	for m, j := range f.Neighbours[f.Start[first]:] {
		g.Neighbours[m] = rank[j] - int32(first)
	}
	return &g
}

// cholesky is the factor of a definite block.
type cholesky struct{ r dense.Mat }

func (c cholesky) Solve(b dense.Mat, _ bool) { dense.SolveCholesky(c.r, b) }

func (c cholesky) LogDet() (logAbs, sign float64) {
	for i := range c.r.Rows {
		logAbs += 2 * math.Log(c.r.At(i, i))
	}
	return logAbs, 1
}

// solve replaces y by the solution with the factors, or with their transpose.
func (p *factors) solve(y dense.Mat, transpose bool) {
	f := p.form
	out, in := sides(transpose)
	for k, pivot := range p.pivots {
		i, w, _ := f.step(k, out)
		w.Gather(&y, i, -1, &y)
		for j, row := 0, y.Row(i); j < len(row); j++ {
			row[j] /= pivot
		}
		p.lines[in][k].Scatter(&y, -1, &y, i)
	}
	rest := dense.New(f.Size()-p.tail, y.Cols)
	gatherRows(rest, &y, f.Order[p.tail:])
	p.block.Solve(rest, transpose)
	for k, i := range f.Order[p.tail:] {
		copy(y.Row(int(i)), rest.Row(k))
	}
	for k := p.tail - 1; k >= 0; k-- {
		i, v, _ := f.step(k, in)
		p.lines[out][k].Gather(&y, i, -1/p.pivots[k], &y)
		v.Scatter(&y, -1, &y, i)
	}
}

// logDet returns log|det| of the factors and its sign, and whether they are definite.
func (p *factors) logDet() (logAbs, sign float64, definite bool) {
	logAbs, sign = p.block.LogDet()
	_, definite = p.block.(cholesky)
	for _, pivot := range p.pivots {
		logAbs, sign, definite = logAbs+math.Log(math.Abs(pivot)), sign*math.Copysign(1, pivot), definite && pivot > 0
	}
	return logAbs, sign, definite
}
