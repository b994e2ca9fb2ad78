package banded

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
)

// elimination is a factorisation in progress.
type elimination struct {
	*panelLU
	matrix   *Matrix
	pivoting Pivoting

	// The window lies in buffer, whose first row and column are at origin.
	// coef and who have the same rows: their tails and their names.
	buffer, coef dense.Mat
	who          []int
	origin       int
	window       panel
	reach        int

	store store
}

func (p *band) factorInWindow(ctx context.Context, m *Matrix, pivoting Pivoting) (Factors, error) {
	n := p.size()
	rows, cols := p.bufferDims()
	e := elimination{
		panelLU: &panelLU{
			Determinant: NewDeterminant(), band: p,
			blocks: make([]block, len(p.panels)), swap: make([]int32, n), tails: dense.New(n, 2*p.border),
		},
		matrix: m, pivoting: pivoting,
		buffer: dense.New(rows, cols), coef: dense.New(rows, 2*p.border), who: make([]int, rows),
		store: store{chunk: min(p.entries/8, 1<<22)},
	}
	for t := range p.border {
		k := p.rowAt(t)
		e.eachEntry(k, func(c int, v float64) { e.tails.Row(c)[t] += v })
		e.tails.Set(k, p.border+t, 1)
	}
	if p.border*(n-p.border)%2 == 1 {
		e.Multiply(-1) // for moving the border rows to the top
	}
	for k, next := range p.panels {
		if k%16 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		e.slide(next)
		if !e.eliminate(next.lo, next.hi) {
			return nil, ErrPivot
		}
		e.blocks[k] = e.finish()
	}
	return e.panelLU, nil
}

// eachEntry visits the terms of row k; those in one column add up.
func (e *elimination) eachEntry(k int, visit func(c int, v float64)) {
	p := e.band
	i := p.unknown(k)
	scale := e.matrix.scale(i)
	visit(k, scale*e.matrix.Shift)
	for at := p.rowStart[i]; at < p.rowStart[i+1]; at++ {
		visit(p.placeOf(p.col[at]), scale*e.matrix.Values[at])
	}
}

// view returns the rows i0 to i1−1 of the columns j0 to j1−1.
func (e *elimination) view(i0, i1, j0, j1 int) dense.Mat {
	return e.buffer.Slice(i0-e.origin, i1-e.origin, j0-e.origin, j1-e.origin)
}

// row returns the columns j0 to j1−1 of row i.
func (e *elimination) row(i, j0, j1 int) []float64 {
	return e.buffer.Data[(i-e.origin)*e.buffer.Stride+j0-e.origin:][:j1-j0]
}

func (e *elimination) coefs(i0, i1 int) dense.Mat { return e.coef.RowRange(i0-e.origin, i1-e.origin) }

// slide moves the window on and fills in what is new to it.
func (e *elimination) slide(next panel) {
	old, lo := e.window, next.lo
	if next.rowEnd-e.origin > e.buffer.Rows || next.colEnd-e.origin > e.buffer.Cols {
		for i := lo; i < old.rowEnd; i++ {
			copy(e.buffer.Row(i-lo), e.row(i, lo, old.colEnd))
			copy(e.coef.Row(i-lo), e.coef.Row(i-e.origin))
			e.who[i-lo] = e.who[i-e.origin]
		}
		e.origin = lo
	}
	e.window = next

	border, band := e.band.border, len(e.band.lastCol)
	if border > 0 {
		dense.Gemm(false, true, 1, e.coefs(lo, old.rowEnd), e.tails.RowRange(old.colEnd, next.colEnd), 0, e.view(lo, old.rowEnd, old.colEnd, next.colEnd))
		e.reach = next.colEnd
	} else {
		for i := lo; i < old.rowEnd; i++ {
			clear(e.row(i, old.colEnd, next.colEnd))
		}
	}
	for i := old.rowEnd; i < next.rowEnd; i++ {
		k, row, coef := e.band.rowAt(i), e.row(i, lo, next.colEnd), e.coef.Row(i-e.origin)
		e.who[i-e.origin] = k
		clear(row)
		clear(coef)
		if k >= band {
			coef[k-band] = 1
		}
		e.eachEntry(k, func(c int, v float64) {
			if c < next.colEnd {
				row[c-lo] += v
			} else if k < band {
				coef[border+c-band] += v
			}
		})
	}
}

// eliminate factorises the columns lo to hi−1 of the window's panel, and
// reports whether each had a pivot.
func (e *elimination) eliminate(lo, hi int) bool {
	end := e.window.rowEnd
	if hi-lo > 8 {
		mid := (lo + hi) / 2
		if !e.eliminate(lo, mid) {
			return false
		}
		applyPanel(e.view(lo, end, lo, mid), e.view(lo, end, mid, hi))
		return e.eliminate(mid, hi)
	}
	for k := lo; k < hi; k++ {
		if !e.pivot(k) {
			return false
		}
		top := e.row(k, k, hi)
		for i := k + 1; i < end; i++ {
			clearBelow(top, e.row(i, k, hi))
		}
	}
	return true
}

// clearBelow subtracts from row the multiple of top that clears its first entry, and leaves the multiplier there.
func clearBelow(top, row []float64) {
	if row = row[:len(top)]; row[0] == 0 {
		return
	}
	m := row[0] / top[0]
	row[0] = m
	for j := 1; j < len(top); j++ {
		row[j] -= m * top[j]
	}
}

// pivot brings the pivot of column k to the diagonal, if there is one.
func (e *elimination) pivot(k int) bool {
	o, w := e.origin, e.window
	at := k
	if e.pivoting != Partial {
		for e.who[at-o] != k {
			at++
		}
	} else {
		largest := 0.0
		for i := k; i < w.rowEnd; i++ {
			if size := math.Abs(e.buffer.At(i-o, k-o)); size > largest {
				at, largest = i, size
			}
		}
	}
	value := e.buffer.At(at-o, k-o)
	if !e.pivoting.accepts(value) {
		return false
	}
	if e.band.border == 0 {
		e.reach = max(e.reach, int(e.band.lastCol[e.who[at-o]])+1, w.hi)
	}
	e.swap[k] = int32(at)
	if at != k {
		exchange(e.row(k, w.lo, w.colEnd), e.row(at, w.lo, w.colEnd))
		exchange(e.coef.Row(k-o), e.coef.Row(at-o))
		e.who[k-o], e.who[at-o] = e.who[at-o], e.who[k-o]
		value = -value
	}
	e.Multiply(value)
	return true
}

// finish updates the rest of the window by its panel, and returns the panel for keeping.
func (e *elimination) finish() block {
	w := e.window
	factors, coef := e.view(w.lo, w.rowEnd, w.lo, w.hi), e.coefs(w.lo, w.rowEnd)
	right := e.view(w.lo, w.rowEnd, w.hi, e.reach)
	applyPanel(factors, right)
	applyPanel(factors, coef)
	return e.store.keep(coef.RowRange(0, factors.Cols), factors, right.RowRange(0, factors.Cols))
}

// applyPanel repeats on b the row operations that gave the factors of a panel.
func applyPanel(factors, b dense.Mat) {
	if b.Cols == 0 {
		return
	}
	w := factors.Cols
	solveLower(factors.RowRange(0, w), b.RowRange(0, w), false)
	subtract(b.RowRange(w, b.Rows), factors.RowRange(w, factors.Rows), b.RowRange(0, w), false)
}

func exchange(a, b []float64) {
	for j := range a {
		a[j], b[j] = b[j], a[j]
	}
}
