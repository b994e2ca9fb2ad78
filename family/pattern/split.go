package pattern

import (
	"math"
	"slices"
	"sync"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sparse"
)

// The two kinds of line in a matrix.
const (
	columnLine = iota // read by a product with A
	rowLine           // read by a product with Aᴴ
)

// split divides a support between lines that are read, at one product each,
// and the rest, which is sampled at a cost that grows with its longest row.
type split struct {
	lines     [2][]int // by kind; the rows of a symmetric matrix come free with its columns
	transpose bool     // the rest is sampled through Aᴴ, so its columns count as rows
	cost      float64
}

// chooseSplit removes the fullest line again and again, and keeps the cheapest
// split on the way. This is greedy: it may miss the cheapest of all.
func chooseSplit(s sparse.Support, places [2][]int32, p contract.Problem) split {
	byColumn := sync.OnceValue(func() sparse.Support { t, _ := s.T(); return t })
	orders := [][]int{{columnLine}}
	if p.Transpose && !mirrored(p) {
		orders = append(orders, []int{rowLine}, []int{columnLine, rowLine})
	}
	// Reading half of the matrix is left to the driver, which first lets the
	// sampler find out whether the entries decay.
	most := p.ReadCost() / 2
	if p.Budget > 0 {
		most = min(most, p.Budget)
	}
	if alike(places, p) {
		most, orders = 0, orders[:1]
	}
	best := split{cost: math.Inf(1)}
	for _, kinds := range orders {
		left := remainder{byRow: s, byColumn: byColumn, places: places}
		if most > 0 {
			left.places = [2][]int32{slices.Clone(places[0]), slices.Clone(places[1])}
		}
		var lines [2][]int
		for count := 0; float64(count) < best.cost; count++ {
			fullest := [2]line{left.fullest(columnLine), left.fullest(rowLine)}
			if cost := splitCost(p, count, fullest[rowLine].places); cost < best.cost {
				best = split{lines, false, cost}
			}
			if cost := splitCost(p, count, fullest[columnLine].places); cost < 0.9*best.cost && p.Transpose && !mirrored(p) {
				best = split{lines, true, cost}
			}
			if fullest[rowLine].places == 0 || count == most {
				break
			}
			kind := kinds[0]
			if (len(kinds) == 2 || mirrored(p)) && fullest[rowLine].places > fullest[columnLine].places {
				kind = rowLine
			}
			index := fullest[kind].index
			left.remove(kind, index)
			if mirrored(p) {
				left.remove(1-kind, index)
				kind = columnLine
			}
			lines[kind] = append(lines[kind], index)
		}
	}
	return best
}

// splitCost returns the products that it takes to read some lines and sample
// rows of the given length. Beyond a budget it only ranks the splits.
func splitCost(p contract.Problem, lines, widest int) float64 {
	if widest == 0 {
		return float64(lines)
	}
	cost := float64(lines) + colouringCost(p, widest, float64(widest))
	if p.Eps == 0 && p.Accuracy == 0 {
		cost += float64(widest) // a tolerance may or may not take a second round
	}
	if budget := float64(p.Budget); budget > 0 && (cost > budget || p.Untargeted()) {
		excess := float64(widest) / (budget - float64(lines) + 0.1)
		return budget + 1 + excess
	}
	return cost
}

type line struct{ index, places int }

// placesIn counts the places in each line, by kind.
func placesIn(s sparse.Support) (places [2][]int32) {
	columns, rows := dense.Make[int32](s.Cols), dense.Make[int32](s.Rows)
	for _, j := range s.Col {
		columns[j]++
	}
	for i := range rows {
		rows[i] = int32(s.Start[i+1] - s.Start[i])
	}
	return [2][]int32{columnLine: columns, rowLine: rows}
}

// alike reports whether so many lines of each kind are the fullest that no
// affordable split leaves none of them, as in any large stencil.
func alike(places [2][]int32, p contract.Problem) bool {
	widest := [2]int32{slices.Max(places[0]), slices.Max(places[1])}
	affordable := splitCost(p, 0, int(widest[rowLine]))
	for kind, counts := range places {
		fullest := 0
		for _, count := range counts {
			if count == widest[kind] {
				fullest++
			}
		}
		if float64(fullest) <= affordable*float64(widest[1-kind]+1) {
			return false
		}
	}
	return true
}

// remainder is a support from which lines are being removed.
type remainder struct {
	byRow    sparse.Support
	byColumn func() sparse.Support
	places   [2][]int32 // left in each line, by kind
	last     [2]line    // the fullest so far; no line before it is as full
}

func (r *remainder) fullest(kind int) line {
	places, last := r.places[kind], &r.last[kind]
	if ahead := slices.Index(places[last.index:], int32(last.places)); ahead >= 0 && last.places > 0 {
		last.index += ahead
	} else {
		most := slices.Max(places)
		*last = line{slices.Index(places, most), int(most)}
	}
	return *last
}

func (r *remainder) remove(kind, index int) {
	lines := r.byRow
	if kind == columnLine {
		lines = r.byColumn()
	}
	r.places[kind][index] = 0
	for _, crossing := range lines.Row(index) {
		count := &r.places[1-kind][crossing]
		*count = max(*count-1, 0)
	}
}

// sampledPart is what a split leaves to be sampled, as a matrix of its own.
type sampledPart struct {
	support    sparse.Support
	from       []int32 // the index of each place in the whole support; nil if that is its own
	rows, cols []int   // of A, or of Aᴴ; nil for all of them
	partial    bool    // columns that hold no place were left out, unread
}

// rest returns the part of s that the split does not read. If lean is set it
// leaves out the columns without a place, which would only add variance.
func (sp split) rest(s sparse.Support, symmetric, lean bool) sampledPart {
	isRead := sp.linesRead(s, symmetric)
	var p sampledPart
	p.support, p.from = s.Select(func(i, k int) bool { return !isRead[rowLine][i] && !isRead[columnLine][s.Col[k]] })
	dropRow, dropColumn := isRead[rowLine], isRead[columnLine]
	if sp.transpose {
		var order []int32
		p.support, order = p.support.T()
		for k, at := range order {
			order[k] = p.from[at]
		}
		p.from, dropRow, dropColumn = order, dropColumn, dropRow
	}
	if lean {
		unused := slices.Repeat([]bool{true}, p.support.Cols)
		for _, j := range p.support.Col {
			unused[j] = false
		}
		p.partial, dropColumn = !slices.Equal(unused, dropColumn), unused
	}
	p.compact(dropRow, dropColumn)
	return p
}

// linesRead tells for each column and row whether it is read.
func (sp split) linesRead(s sparse.Support, symmetric bool) (isRead [2][]bool) {
	isRead = [2][]bool{columnLine: make([]bool, s.Cols), rowLine: make([]bool, s.Rows)}
	if symmetric {
		isRead[rowLine] = isRead[columnLine]
	}
	for kind, lines := range sp.lines {
		for _, index := range lines {
			isRead[kind][index] = true
		}
	}
	return isRead
}

// compact renumbers the rows and columns, without some that hold no place.
func (p *sampledPart) compact(dropRow, dropColumn []bool) {
	s := &p.support
	if p.rows = kept(dropRow); p.rows != nil {
		start := make([]int, 1, len(p.rows)+1)
		for _, i := range p.rows {
			start = append(start, s.Start[i+1])
		}
		s.Rows, s.Start = len(p.rows), start
	}
	if p.cols = kept(dropColumn); p.cols != nil {
		number := make([]int32, s.Cols)
		for at, j := range p.cols {
			number[j] = int32(at)
		}
		for k, j := range s.Col {
			s.Col[k] = number[j]
		}
		s.Cols = len(p.cols)
	}
}

// kept lists the indices that are not dropped, or is nil if none is.
func kept(drop []bool) []int {
	if !slices.Contains(drop, true) {
		return nil
	}
	indices := []int{}
	for i, dropped := range drop {
		if !dropped {
			indices = append(indices, i)
		}
	}
	return indices
}
