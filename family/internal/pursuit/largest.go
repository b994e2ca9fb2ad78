package pursuit

import (
	"math"
	"slices"
)

// largest collects the count numbers of greatest magnitude above cut.
type largest struct {
	count int
	cut   float64
	heap  []Entry // once full, the weakest is first
}

// offer considers values whose columns start at first.
func (l *largest) offer(first int, values []float64) {
	// Magnitudes order as their bits do, and integers compare faster.
	cut := math.Float64bits(l.cut) << 1
	for j, v := range values {
		if math.Float64bits(v)<<1 > cut {
			l.insert(Entry{Col: first + j, Value: v})
			cut = math.Float64bits(l.cut) << 1
		}
	}
}

// add considers one value.
func (l *largest) add(col int, value float64) {
	if math.Abs(value) > l.cut {
		l.insert(Entry{Col: col, Value: value})
	}
}

func (l *largest) insert(e Entry) {
	if len(l.heap) == l.count {
		l.heap[0] = e
		l.sink(0)
	} else if l.heap = append(l.heap, e); len(l.heap) == l.count {
		for i := l.count/2 - 1; i >= 0; i-- {
			l.sink(i)
		}
	} else {
		return
	}
	l.cut = math.Abs(l.heap[0].Value)
}

func (l *largest) sink(i int) {
	h := l.heap
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && math.Abs(h[child+1].Value) < math.Abs(h[child].Value) {
			child++
		}
		if math.Abs(h[i].Value) <= math.Abs(h[child].Value) {
			return
		}
		h[i], h[child] = h[child], h[i]
	}
}

// list ends the collection and returns the entries, largest first.
func (l *largest) list() []Entry {
	slices.SortFunc(l.heap, bySize)
	return l.heap
}
