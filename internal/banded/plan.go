// Package banded solves with sparse matrices that some order of the unknowns
// makes banded, apart from a border of a few dense rows and columns.
//
// The factorisation is Gaussian elimination. A narrow band is eliminated from
// both ends at once, a column at a time. Any other goes by panels of columns,
// in a dense window that slides down the diagonal, and may vary in width.
//
// Border rows take part in pivoting, so the banded part alone may be singular,
// and yet they cause no fill: right of the window, every row is a combination
// of the original border rows and of the unit rows that select the border
// columns, and only its coefficients are kept.
package banded

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/matprobe/matprobe/internal/memlimit"
	"github.com/matprobe/matprobe/internal/parallel"
)

// maxEntries returns the size of the largest factorisation.
func maxEntries() int { return int(min(8<<30, memlimit.Default()) / 8) }

// Plan is an order of elimination for one pattern.
type Plan struct {
	rowStart []int
	col      []int32

	// Unknowns are numbered by their place in order from here on. The last few
	// are the border. Rows enter the window in rowOrder, which has the border
	// first. The three are nil for the order 0, 1, 2, ….
	order, rowOrder []int
	place           []int32
	border          int
	entries         int // at most so many are stored

	narrow       bool
	full         *Full // if the pattern is one, and in its own order
	lower, upper int   // the widths of a narrow band

	lastCol       []int32 // of each row outside the border, ignoring border columns
	panels        []panel
	height, width int // of the largest window
}

func (p *Plan) size() int { return len(p.rowStart) - 1 }

func (p *Plan) row(i int) []int32 { return p.col[p.rowStart[i]:p.rowStart[i+1]] }

func (p *Plan) unknown(place int) int {
	if p.order == nil {
		return place
	}
	return p.order[place]
}

func (p *Plan) placeOf(unknown int32) int {
	if p.place == nil {
		return int(unknown)
	}
	return int(p.place[unknown])
}

// panel eliminates the columns lo to hi−1 in the window [lo, rowEnd) × [lo, colEnd).
type panel struct{ lo, hi, rowEnd, colEnd int }

// NewPlan chooses an order for the square pattern whose row i has the ascending
// columns col[rowStart[i]:rowStart[i+1]], plus the diagonal. If no order keeps the
// factors within 8 GiB and within memory, the error wraps [errors.ErrUnsupported].
func NewPlan(ctx context.Context, rowStart []int, col []int32) (*Plan, error) {
	n := len(rowStart) - 1
	modest := 3*len(col) + 16*n
	best := layOut(&Plan{rowStart: rowStart, col: col}, modest)
	tight := func() bool { return best.entries <= min(modest, maxEntries()) }
	if tight() {
		return best, nil
	}
	try := func(band, border []int32) {
		if p := layOut(ordered(rowStart, col, band, border), modest); p.entries < best.entries {
			best = p
		}
	}

	g := newGraph(rowStart, col)
	try(g.cuthillMcKee(nil), nil)
	tried, meanDegree := 0, len(g.edges)/n
	for limit := g.maxDegree() / 3; limit > meanDegree && !tight(); limit /= 3 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		band, border := g.partition(limit)
		if len(border) > best.entries/n/5 {
			break // the border alone would cost more
		}
		if len(border) > tried {
			tried = len(border)
			if try(band, border); !tight() {
				try(g.cuthillMcKee(border), border)
			}
		}
	}
	if best.entries > maxEntries() {
		return nil, fmt.Errorf("factorising this sparse matrix would take %s, over the limit of %s: %w",
			memlimit.Format(8*int64(best.entries)), memlimit.Format(8*int64(maxEntries())), errors.ErrUnsupported)
	}
	return best, nil
}

func ordered(rowStart []int, col []int32, band, border []int32) *Plan {
	n := len(rowStart) - 1
	p := &Plan{rowStart: rowStart, col: col, order: make([]int, n), place: make([]int32, n), border: len(border)}
	for k, i := range slices.Concat(band, border) {
		p.order[k], p.place[i] = int(i), int32(k)
	}
	if p.rowOrder = p.order; p.border > 0 {
		p.rowOrder = slices.Concat(p.order[len(band):], p.order[:len(band)])
	}
	return p
}

// layOut completes a plan that has its order. It prefers a narrow band, unless
// that stores more than a modest number of entries and more than panels would.
func layOut(p *Plan, modest int) *Plan {
	const widest = 128 // beyond this, the matrix products of panels are quicker
	n, inBand := p.size(), math.MaxInt
	if p.border == 0 {
		if p.measureBand(); p.lower+p.upper <= min(widest, n/4) {
			inBand = n * (3*(p.lower+p.upper)/2 + 1)
		}
	}
	if inBand > modest {
		if p.cutPanels(); p.entries < inBand {
			return p
		}
	}
	p.narrow, p.entries = true, inBand
	return p
}

func (p *Plan) measureBand() {
	if p.order == nil {
		if full, ok := FindFull(p.rowStart, p.col); ok {
			p.full, p.lower, p.upper = &full, full.Lower, full.Upper
			return
		}
	}
	var merging sync.Mutex
	parallel.Range(p.size(), 1<<14, func(lo, hi int) {
		lower, upper := 0, 0
		for i := lo; i < hi; i++ {
			cols, k := p.row(i), p.placeOf(int32(i))
			if p.place == nil && len(cols) > 0 {
				lower, upper = max(lower, k-int(cols[0])), max(upper, int(cols[len(cols)-1])-k)
				continue
			}
			for _, j := range cols {
				lower, upper = max(lower, k-p.placeOf(j)), max(upper, p.placeOf(j)-k)
			}
		}
		merging.Lock()
		defer merging.Unlock()
		p.lower, p.upper = max(p.lower, lower), max(p.upper, upper)
	})
}

func (p *Plan) cutPanels() {
	n, m := p.size(), p.size()-p.border
	p.lastCol, p.entries = make([]int32, m), n*2*p.border
	lastRow := make([]int32, m)
	for k := range m {
		last := k
		lastRow[k] = int32(k)
		for _, j := range p.row(p.unknown(k)) {
			if c := p.placeOf(j); c < m {
				last, lastRow[c] = max(last, c), int32(k)
			}
		}
		p.lastCol[k] = int32(last)
	}

	rows, colEnd := 0, 0 // of the band, in the window so far
	cover := func(lo, hi int) {
		for _, last := range lastRow[min(lo, m):min(hi, m)] {
			for ; rows <= int(last); rows++ {
				colEnd = max(colEnd, int(p.lastCol[rows])+1)
			}
		}
	}
	for lo := 0; lo < n; {
		cover(lo, lo+1)
		hi := min(n, lo+panelWidth(rows+p.border-lo))
		cover(lo, hi)
		colEnd = max(colEnd, hi)
		height, width := rows+p.border-lo, colEnd-lo
		p.panels = append(p.panels, panel{lo, hi, lo + height, colEnd})
		p.height, p.width = max(p.height, height), max(p.width, width)
		p.entries += (hi - lo) * (height + colEnd - hi + 2*p.border)
		lo = hi
	}
	if rows, cols := p.bufferDims(); rows*cols > 1<<16 {
		p.entries += rows * cols
	}
}

// panelWidth trades the speed of matrix products against the zeros that a panel stores.
func panelWidth(height int) int {
	switch {
	case height < 32:
		return 8
	case height < 128:
		return 16
	case height < 1024:
		return 32
	}
	return 64
}

// bufferDims leaves the window room to slide before it must be moved back.
func (p *Plan) bufferDims() (rows, cols int) {
	slack := max(64, p.height/4)
	return min(p.size(), p.height+slack), min(p.size(), p.width+slack)
}

// rowAt returns the row that enters the window at position k.
func (p *Plan) rowAt(k int) int {
	if k < p.border {
		return p.size() - p.border + k
	}
	return k - p.border
}
