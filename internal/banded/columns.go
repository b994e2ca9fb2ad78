package banded

import (
	"container/heap"
	"context"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/matprobe/matprobe/internal/dense"
)

// columns is a sparse factorisation with exchanges of rows, which finds its
// pattern as it goes: each column is solved with the columns of L before it.
// Once the columns fill in, the rest is factorised as a dense matrix.
type columns struct {
	Determinant
	l, u   triangle  // without their diagonals
	pivots []float64 // 1 for the rest

	rest     *dense.LU
	restFrom int
}

// triangle has the entries from start[k] to start[k+1]−1 in column k.
type triangle struct {
	start  []int
	rows   []int32
	values []float64
}

func (t *triangle) column(k int) ([]int32, []float64) {
	return t.rows[t.start[k]:t.start[k+1]], t.values[t.start[k]:t.start[k+1]]
}

func (t *triangle) add(row int32, value float64) {
	if value != 0 {
		t.rows, t.values = append(t.rows, row), append(t.values, value)
	}
}

var errTooMuchFill = errors.New("the exchanges of rows fill in too much")

// factorByColumns gives up once the sparse factors have more than limit entries.
func (d *dissection) factorByColumns(ctx context.Context, m *Matrix, limit int) (Factors, error) {
	n, o := d.size(), newOrdering(d.pattern, d.sparseFirst)
	f := &columns{Determinant: NewDeterminant(), pivots: slices.Repeat([]float64{1}, n)}
	f.l.start, f.u.start = make([]int, n+1), make([]int, n+1)
	c := workColumn{values: make([]float64, n), present: make([]bool, n), rows: slices.Clone(o.order), place: o.place}
	var rest dense.Mat
	for k, j := range o.order {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if len(f.l.rows)+len(f.u.rows) > limit {
			return nil, errTooMuchFill
		}
		c.add(int32(j), m.scale(j)*(d.entry(m.Values, j, j)+m.Shift))
		for _, i := range d.graph.neighbours(int32(j)) {
			c.add(i, m.scale(int(i))*d.entry(m.Values, int(i), j))
		}
		c.solve(f)
		if left := n - k; rest.Empty() && (left == 1 || 8*len(c.lower) > left && left*left < maxEntries()/4) {
			rest = dense.New(left, left)
		}
		if !rest.Empty() {
			for _, i := range c.lower {
				rest.Set(int(c.place[i])-c.step, k-c.step, c.take(i))
			}
		} else if !c.eliminate(f) {
			return nil, ErrPivot
		}
		c.lower, f.l.start[k+1], f.u.start[k+1] = c.lower[:0], len(f.l.rows), len(f.u.rows)
	}
	for at, i := range f.l.rows {
		f.l.rows[at] = c.place[i]
	}
	f.rest, f.restFrom = dense.FactorLU(rest), c.step
	logAbs, sign := f.rest.LogDet()
	if math.IsInf(logAbs, -1) {
		return nil, ErrPivot
	}
	f.merge(Determinant{sign, logAbs})
	return reordered{f, c.rows, o.order}, ctx.Err()
}

// workColumn is the column of one step, spread out by the rows of the matrix.
type workColumn struct {
	step    int
	values  []float64
	present []bool
	rows    []int   // those before the step have been pivots, in this order
	place   []int32 // of each among the rows

	upper places  // of the present rows that have been pivots
	lower []int32 // the other present rows
}

// places is a heap.
type places struct{ sort.IntSlice }

func (p *places) Push(place any) { p.IntSlice = append(p.IntSlice, place.(int)) }

func (p *places) Pop() (place any) {
	p.IntSlice, place = p.IntSlice[:p.Len()-1], p.IntSlice[p.Len()-1]
	return place
}

func (c *workColumn) add(i int32, value float64) {
	if c.values[i] += value; !c.present[i] {
		c.enter(i)
	}
}

func (c *workColumn) enter(i int32) {
	if c.present[i] = true; int(c.place[i]) < c.step {
		heap.Push(&c.upper, int(c.place[i]))
	} else {
		c.lower = append(c.lower, i)
	}
}

func (c *workColumn) take(i int32) (value float64) {
	value, c.values[i], c.present[i] = c.values[i], 0, false
	return value
}

// solve eliminates with the earlier pivots, and moves their entries to U.
func (c *workColumn) solve(f *columns) {
	for c.upper.Len() > 0 {
		k := heap.Pop(&c.upper).(int)
		if v := c.take(int32(c.rows[k])); v != 0 {
			f.u.add(int32(k), v)
			below, multipliers := f.l.column(k)
			for at, i := range below {
				c.add(i, -v*multipliers[at])
			}
		}
	}
}

// eliminate ends a step, and reports whether it had a pivot. Of the entries that
// are large enough it takes the earliest, as later rows are the denser.
func (c *workColumn) eliminate(f *columns) bool {
	k, chosen, size := c.step, int32(-1), 0.0
	for _, i := range c.lower {
		size = max(size, math.Abs(c.values[i]))
	}
	if !(size > 0) {
		return false
	}
	for _, i := range c.lower {
		if threshold*math.Abs(c.values[i]) >= size && (chosen < 0 || c.place[i] < c.place[chosen]) {
			chosen = i
		}
	}
	f.pivots[k] = c.take(chosen)
	f.Multiply(f.pivots[k])
	if other := c.place[chosen]; int(other) != k {
		c.rows[k], c.rows[other], f.factor = c.rows[other], c.rows[k], -f.factor
		c.place[chosen], c.place[c.rows[other]] = int32(k), other
	}
	for _, i := range c.lower {
		f.l.add(i, c.take(i)/f.pivots[k])
	}
	c.step++
	return true
}

func (f *columns) Solve(ctx context.Context, b dense.Mat, transpose bool) error {
	first, second := &f.l, &f.u
	if transpose {
		first, second = second, first
	}
	n := len(f.pivots)
	for k := 0; k < n && (k%sweepSteps > 0 || ctx.Err() == nil); k++ {
		first.substitute(b, k, transpose)
		if transpose {
			divide(b.Row(k), f.pivots[k])
		}
	}
	f.rest.Solve(b.RowRange(f.restFrom, n), transpose)
	for k := n - 1; k >= 0 && (k%sweepSteps > 0 || ctx.Err() == nil); k-- {
		if !transpose {
			divide(b.Row(k), f.pivots[k])
		}
		second.substitute(b, k, transpose)
	}
	return ctx.Err()
}

// substitute takes the step of column k in a solve with t, or with its transpose.
func (t *triangle) substitute(b dense.Mat, k int, transpose bool) {
	rows, values := t.column(k)
	for at, i := range rows {
		to, from := b.Row(int(i)), b.Row(k)
		if transpose {
			to, from = from, to
		}
		for c, v := range from {
			to[c] -= values[at] * v
		}
	}
}

func divide(row []float64, pivot float64) {
	for c := range row {
		row[c] /= pivot
	}
}
