package lu

import (
	"context"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// elimination is a factorisation in progress.
type elimination struct {
	*panelLU
	matrix   *system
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

func (p *band) factorInWindow(ctx context.Context, m *system, pivoting Pivoting) (Factors, error) {
	n := p.Rows
	rows, cols := p.bufferDims()
	e := elimination{
		panelLU: &panelLU{
			Determinant: NewDeterminant(), band: p,
			blocks: make([]block, len(p.panels)), swap: make([]int32, n), tails: m.field.New(n, 2*p.border),
		},
		matrix: m, pivoting: pivoting,
		buffer: m.field.New(rows, cols), coef: m.field.New(rows, 2*p.border), who: make([]int, rows),
		store: store{chunk: m.field.Planes() * min(p.entries/8, 1<<22)},
	}
	for t := range p.border {
		k := p.rowAt(t)
		for plane := range m.planes {
			tails := e.tails.Plane(plane)
			e.eachEntry(plane, k, func(c int, v float64) { tails.Row(c)[t] += conjugation(plane) * v })
		}
		e.tails.SetC(k, p.border+t, 1)
	}
	if p.border*(n-p.border)%2 == 1 {
		e.Multiply(-1) // for moving the border rows to the top
	}
	for k, next := range p.panels {
		if k%16 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		e.slide(next)
		if !e.eliminate() {
			return nil, ErrPivot
		}
		e.blocks[k] = e.finish()
	}
	return e.panelLU, nil
}

// eachEntry visits the terms in one plane of row k; those in one column add up.
func (e *elimination) eachEntry(plane, k int, visit func(c int, v float64)) {
	p, m := e.band, &e.matrix.planes[plane]
	i := p.unknown(k)
	scale := m.scale(i)
	visit(k, scale*m.shift(i))
	for at := p.Start[i]; at < p.Start[i+1]; at++ {
		visit(p.placeOf(p.Col[at]), scale*m.values[at])
	}
}

// view returns the rows i0 to i1−1 of the columns j0 to j1−1.
func (e *elimination) view(i0, i1, j0, j1 int) dense.Mat {
	return e.buffer.Slice(i0-e.origin, i1-e.origin, j0-e.origin, j1-e.origin)
}

func (e *elimination) coefs(i0, i1 int) dense.Mat { return e.coef.RowRange(i0-e.origin, i1-e.origin) }

// slide moves the window on and fills in what is new to it.
func (e *elimination) slide(next panel) {
	old, lo := e.window, next.lo
	if next.rowEnd-e.origin > e.buffer.Rows || next.colEnd-e.origin > e.buffer.Cols {
		for i := lo; i < old.rowEnd; i++ {
			e.buffer.Slice(i-lo, i-lo+1, 0, old.colEnd-lo).CopyFrom(e.view(i, i+1, lo, old.colEnd))
			e.coef.RowRange(i-lo, i-lo+1).CopyFrom(e.coefs(i, i+1))
			e.who[i-lo] = e.who[i-e.origin]
		}
		e.origin = lo
	}
	e.window = next

	if fresh := e.view(lo, old.rowEnd, old.colEnd, next.colEnd); e.band.border > 0 {
		dense.Gemm(false, true, 1, e.coefs(lo, old.rowEnd), e.tails.RowRange(old.colEnd, next.colEnd), 0, fresh)
		e.reach = next.colEnd
	} else {
		fresh.Zero()
	}
	for plane := range e.matrix.planes {
		e.load(plane, old.rowEnd)
	}
}

// load fills in one plane of the window's rows from the given one on.
func (e *elimination) load(plane, first int) {
	w, border, band := e.window, e.band.border, len(e.band.lastCol)
	rows, coefs := e.view(first, w.rowEnd, w.lo, w.colEnd).Plane(plane), e.coefs(first, w.rowEnd).Plane(plane)
	rows.Zero()
	coefs.Zero()
	for r := range rows.Rows {
		k, row, coef := e.band.rowAt(first+r), rows.Row(r), coefs.Row(r)
		if e.who[first+r-e.origin] = k; k >= band && plane == 0 {
			coef[k-band] = 1
		}
		e.eachEntry(plane, k, func(c int, v float64) {
			if c < w.colEnd {
				row[c-w.lo] += v
			} else if k < band {
				coef[border+c-band] += v
			}
		})
	}
}

// eliminate factorises the window's panel, and reports whether each column had a pivot.
func (e *elimination) eliminate() bool {
	w := e.window
	rows, coefs, who := e.view(w.lo, w.rowEnd, w.lo, w.colEnd), e.coefs(w.lo, w.rowEnd), e.who[w.lo-e.origin:]
	return dense.Eliminate(rows.ColRange(0, w.hi-w.lo), func(j int) bool {
		var at int
		if e.pivoting == Partial {
			at = rows.PartialPivot(j)
		} else {
			at = j + slices.Index(who[j:], w.lo+j)
		}
		pivot := rows.AtC(at, j)
		if !e.pivoting.accepts(pivot) {
			return false
		}
		if e.band.border == 0 {
			e.reach = max(e.reach, int(e.band.lastCol[who[at]])+1, w.hi)
		}
		if e.swap[w.lo+j] = int32(w.lo + at); at != j {
			rows.SwapRows(j, at)
			coefs.SwapRows(j, at)
			who[j], who[at], pivot = who[at], who[j], -pivot
		}
		e.Multiply(pivot)
		return true
	})
}

// finish updates the rest of the window by its panel, and returns the panel for keeping.
func (e *elimination) finish() block {
	w := &e.window
	factors, coef := e.view(w.lo, w.rowEnd, w.lo, w.hi), e.coefs(w.lo, w.rowEnd)
	right := e.view(w.lo, w.rowEnd, w.hi, e.reach)
	dense.ApplyElimination(factors, right)
	dense.ApplyElimination(factors, coef)
	return e.store.keep(w, coef.RowRange(0, factors.Cols), factors, right.RowRange(0, factors.Cols))
}
