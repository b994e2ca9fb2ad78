package lu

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
	reciprocals dense.Mat // a column, in the order of the unknowns whatever the direction
	swap        []uint8   // row r changed places with row r+swap[r]; nil without pivoting
	det         Determinant

	rest front // the rows that the last step leaves
}

// front is the rows under elimination, with the parts of a complex entry side by side.
// Row r of it starts with column r−lower.
type front struct {
	dense.Mat
	lower, planes int
}

func (f front) at(i, j, plane int) float64 {
	if k := f.planes * (f.lower + j - i); k < f.Cols {
		return f.At(i, k+plane)
	}
	return 0
}

// loader fills in one plane of the rows from lo on.
type loader func(rows front, plane, lo int)

// factor has load fill in rows shortly before they are needed.
func (s *strip) factor(ctx context.Context, f dense.Field, pivoting Pivoting, load loader) error {
	width := s.upper
	if pivoting == Partial {
		width, s.swap = s.upper+s.lower, make([]uint8, s.count)
	}
	s.l, s.u, s.reciprocals = f.New(s.count, s.lower), f.New(s.count, width), f.New(s.count, 1)
	steps := min(s.count, max(s.lower, 1<<11/(s.lower+1+width)))
	rows := dense.New(steps+s.lower, f.Planes()*(s.lower+1+width))
	fill := func(rows dense.Mat, lo int) {
		clear(rows.Data)
		for p := range f.Planes() {
			load(front{rows, s.lower, f.Planes()}, p, lo)
		}
	}
	fill(rows.RowRange(0, s.lower), 0)
	e := stepper{strip: s, pivoting: pivoting, det: NewDeterminant(), widest: s.upper}
	for lo := 0; lo < s.count; lo += steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		steps = min(steps, s.count-lo)
		fill(rows.RowRange(s.lower, s.lower+steps), lo+s.lower)
		if f == dense.Real && !eliminate(&e, rows.Data, lo, lo+steps) || f == dense.Complex && !eliminate(&e, dense.AsComplex(rows.Data), lo, lo+steps) {
			return ErrPivot
		}
		copy(rows.Data, rows.Data[steps*rows.Stride:][:s.lower*rows.Stride])
	}
	s.u, s.det, s.rest = s.u.ColRange(0, e.widest), e.det, front{rows, s.lower, f.Planes()}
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
func eliminate[T scalar](e *stepper, rows []T, lo, hi int) bool {
	lower, down := e.lower, e.lower+e.u.Cols // the entry below any other lies down further on
	lRe, lIm := planes(e.l)
	uRe, uIm := planes(e.u)
	re, im := planes(e.reciprocals)
	place := min(0, e.step) * (1 - e.count)
	for r := lo; r < hi; r++ {
		corner, reach := rows[(r-lo)*(down+1)+lower:], max(e.reach-1, e.upper)
		if e.swap != nil {
			offset := largest(corner, lower, down)
			if e.swap[r] = uint8(offset); offset > 0 {
				reach = max(reach, e.upper+offset)
				for j, other := 0, corner[offset*down:]; j <= reach; j++ {
					corner[j], other[j] = other[j], corner[j]
				}
				e.det.factor, e.widest = -e.det.factor, max(e.widest, reach)
			}
			e.reach = reach
		}
		if !e.pivoting.accepts(widen(corner[0])) {
			return false
		}
		e.det.Multiply(widen(corner[0]))
		reciprocal, top := 1/corner[0], corner[1:][:reach]
		put(re, im, place+r*e.step, reciprocal)
		for j, v := range top {
			top[j] = v * reciprocal
			put(uRe, uIm, r*e.u.Cols+j, v*reciprocal)
		}
		for i := range lower {
			put(lRe, lIm, r*lower+i, corner[(i+1)*down]*reciprocal)
		}
		clearColumn(corner, lower, down, top)
	}
	return true
}

// largest returns which of column[0], column[down], …, column[lower·down] is the largest.
func largest[T scalar](column []T, lower, down int) (offset int) {
	// Sizes are compared by their bits, which takes no branch.
	best := uint64(0)
	for i := range lower + 1 {
		z := widen(column[i*down])
		bits := math.Float64bits(real(z)) << 1
		if !isReal[T]() {
			bits = math.Float64bits(size(z))
		}
		if bits > best {
			offset = i
		}
		best = max(best, bits)
	}
	return offset
}

// clearColumn takes from each of the rows below corner[0] its first entry times top.
func clearColumn[T scalar](corner []T, lower, down int, top []T) {
	if lower*len(top) >= 64 { // enough to repay a call
		subtractOuter(corner, lower, down, top)
		return
	}
	for i, at := 0, down; i < lower; i, at = i+1, at+down {
		v, row := corner[at], corner[at+1:][:len(top)]
		for j, w := range top {
			row[j] -= v * w
		}
	}
}

// subtractOuter is clearColumn as a real product, of the column with top and, if they are complex, i·top.
func subtractOuter[T scalar](corner []T, lower, down int, top []T) {
	factors := dense.Wrap(1, len(parts(top)), parts(top))
	if !isReal[T]() {
		var loan *dense.Loan
		factors, loan = dense.Real.Borrow(2, factors.Cols)
		defer loan.Release()
		copy(factors.Row(0), parts(top))
		for j, turned := 0, dense.AsComplex(factors.Row(1)); j < len(top); j++ {
			turned[j] = complex(-imag(widen(top[j])), real(widen(top[j])))
		}
	}
	planes, below := factors.Rows, parts(corner[down:])
	column := dense.Mat{Rows: lower, Cols: planes, Stride: planes * down, Data: below}
	dense.Gemm(false, false, -1, column, factors, 1, dense.Mat{Rows: lower, Cols: factors.Cols, Stride: column.Stride, Data: below[planes:]})
}
