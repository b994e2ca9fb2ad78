package banded

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
)

// strip eliminates count unknowns of a narrow band: first, first+step and so
// on. It numbers rows and columns in that direction, from 0.
type strip struct {
	first, step, count int
	lower, upper       int // the widths of the band

	// The factors are L·D·U. Each step leaves a column of L and a row of U,
	// without their unit diagonals, and the reciprocal of its pivot.
	l, u        dense.Mat
	reciprocals []float64
	swap        []uint8 // row r changed places with row r+swap[r]; nil without pivoting
	det         Determinant

	rest front // the rows that the last step leaves
}

// front is the rows under elimination. Row r of it starts with column r−lower.
type front struct {
	dense.Mat
	lower int
}

func (f front) at(i, j int) float64 {
	if f.lower+j-i >= f.Cols {
		return 0
	}
	return f.At(i, f.lower+j-i)
}

// factor has load fill in the rows from lo on, shortly before they are needed.
func (s *strip) factor(ctx context.Context, pivoting Pivoting, load func(rows dense.Mat, lo int)) error {
	width := s.upper
	if pivoting == Partial {
		width, s.swap = s.upper+s.lower, make([]uint8, s.count)
	}
	s.l, s.u, s.reciprocals = dense.New(s.count, s.lower), dense.New(s.count, width), dense.Make[float64](s.count)
	steps := min(s.count, max(s.lower, 1<<11/(s.lower+1+width)))
	rows := dense.New(steps+s.lower, s.lower+1+width)
	load(rows.RowRange(0, s.lower), 0)
	e := stepper{strip: s, pivoting: pivoting, det: NewDeterminant(), widest: s.upper}
	for lo := 0; lo < s.count; lo += steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		steps = min(steps, s.count-lo)
		fresh := rows.RowRange(s.lower, s.lower+steps)
		clear(fresh.Data)
		if load(fresh, lo+s.lower); !e.eliminate(rows, lo, lo+steps) {
			return ErrPivot
		}
		copy(rows.Data, rows.Data[steps*rows.Stride:][:s.lower*rows.Stride])
	}
	s.u.Cols, s.det, s.rest = e.widest, e.det, front{rows, s.lower}
	return nil
}

// stepper is what changes at every step. It is apart from the strip, so that
// two threads do not write to one cache line.
type stepper struct {
	*strip
	pivoting      Pivoting
	det           Determinant
	reach, widest int // how far right of the diagonal the pivot's row extends, and ever has
}

// eliminate takes steps lo to hi−1 in a front that starts with row lo, and
// reports whether each had a pivot.
func (e *stepper) eliminate(rows dense.Mat, lo, hi int) bool {
	if e.lower == 1 && e.upper == 1 && e.swap == nil {
		return e.eliminateTridiagonal(rows.Data, lo, hi)
	}
	lower, down := e.lower, rows.Stride-1
	for r := lo; r < hi; r++ {
		corner, reach := rows.Data[(r-lo)*rows.Stride+lower:], max(e.reach-1, e.upper)
		if e.swap != nil {
			offset := largest(corner, lower, down)
			if e.swap[r] = uint8(offset); offset > 0 {
				reach = max(reach, e.upper+offset)
				exchange(corner[:reach+1], corner[offset*down:])
				e.det.factor, e.widest = -e.det.factor, max(e.widest, reach)
			}
			e.reach = reach
		}
		if !e.pivoting.accepts(corner[0]) {
			return false
		}
		e.det.Multiply(corner[0])
		e.reciprocals[r] = clearColumn(corner, down, e.l.Data[r*lower:][:lower], e.u.Data[r*e.u.Stride:][:reach])
	}
	return true
}

// eliminateTridiagonal keeps the pivot in a register, as there is little else to a step.
func (e *stepper) eliminateTridiagonal(rows []float64, lo, hi int) bool {
	l, u, reciprocals := e.l.Data[lo:hi], e.u.Data[lo:hi], e.reciprocals[lo:hi]
	pivot := rows[1]
	for r := range reciprocals {
		next, reciprocal := rows[3*r+2:][:3], 1/pivot
		upper := next[0] * reciprocal
		pivot = next[2] - next[1]*upper
		l[r], u[r], reciprocals[r], next[2] = next[1]*reciprocal, upper, reciprocal, pivot
	}
	for r := range reciprocals {
		if !e.pivoting.accepts(rows[3*r+1]) {
			return false
		}
		e.det.Multiply(rows[3*r+1])
	}
	return true
}

// largest returns which of column[0], column[down], …, column[lower·down] is the largest.
func largest(column []float64, lower, down int) (offset int) {
	// Sizes are compared by their bits, which takes no branch.
	best := uint64(0)
	for i := range lower + 1 {
		size := math.Float64bits(column[i*down]) << 1
		if size > best {
			offset = i
		}
		best = max(best, size)
	}
	return offset
}

// clearColumn takes the step whose pivot is corner[0], and fills its l and u.
// The entry below any other lies down further on.
func clearColumn(corner []float64, down int, l, u []float64) (reciprocal float64) {
	reciprocal = 1 / corner[0]
	for j, v := range corner[1:][:len(u)] {
		u[j] = v * reciprocal
	}
	if len(u) >= 8 {
		clearWideColumn(corner, down, l, u)
		return 1 / corner[0]
	}
	for i, at := 0, down; i < len(l); i, at = i+1, at+down {
		v := corner[at]
		l[i] = v * reciprocal
		for j, w := range u {
			corner[at+1+j] -= v * w
		}
	}
	return reciprocal
}

// clearWideColumn ends clearColumn for rows that are long enough to repay a call.
func clearWideColumn(corner []float64, down int, l, u []float64) {
	reciprocal := 1 / corner[0]
	for i := range l {
		row := corner[(i+1)*down:][:1+len(u)]
		l[i] = row[0] * reciprocal
		dense.Axpy(-row[0], u, row[1:])
	}
}
