package sparse

import (
	"cmp"
	"fmt"
	"math/bits"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// Triplet is one entry, with its place counted from 0.
type Triplet struct {
	Row, Col int32
	Value    float64
}

// Assemble returns the real matrix of triplets that come in several runs, as from parallel
// readers. Those at one place are summed, and zeros stay in the support. Unless mirror is 0, a triplet off the diagonal also adds
// mirror times its value at the transposed place.
func Assemble(rows, cols int, runs [][]Triplet, mirror float64) (*Matrix, error) {
	var stored atomic.Int64
	faults := make([]error, len(runs))
	parallel.For(len(runs), func(k int) {
		count := len(runs[k])
		for _, t := range runs[k] {
			if t.Row < 0 || int(t.Row) >= rows || t.Col < 0 || int(t.Col) >= cols {
				faults[k] = OutsideError(int(t.Row), int(t.Col), rows, cols)
				return
			}
			if mirror != 0 && t.Row != t.Col {
				count++
			}
		}
		stored.Add(int64(count))
	})
	if err := cmp.Or(faults...); err != nil {
		return nil, err
	}
	total := int(stored.Load())
	if mirror != 0 && rows != cols {
		return nil, fmt.Errorf("only a square matrix can be mirrored, not a %d×%d one", rows, cols)
	}
	if err := checkSize(rows, cols, total); err != nil {
		return nil, err
	}
	return assemble(rows, cols, total, runs, mirror), nil
}

// assemble sorts and sums valid triplets, which with their mirror images number total.
func assemble(rows, cols, total int, runs [][]Triplet, mirror float64) *Matrix {
	s := &Matrix{layout: &layout{Support: Support{Rows: rows, Cols: cols}}}
	if total < rows/8 {
		s.listEntries(runs, mirror)
		return s
	}
	// Entries go to stripes of rows first, so that sorting one stays in cache.
	shift := max(bits.Len(uint(rows>>9)), bits.Len(uint(rows/(1+total>>14)))-1)
	s.layout.Start, s.layout.Col, s.re = dense.Make[int](rows+1), dense.Make[int32](total), dense.Make[float64](total)
	row, start := s.intoStripes(runs, mirror, shift)
	kept := make([]int, len(start)-1)
	parallel.Range(len(kept), 8, func(lo, hi int) {
		var sorter stripeSorter
		for k := lo; k < hi; k++ {
			from, to := start[k], start[k+1]
			kept[k] = sorter.sort(s.layout.Start[1+k<<shift:1+min(rows, (k+1)<<shift)], row[from:to], s.layout.Col[from:to], s.re[from:to])
		}
	})
	stored := 0
	for k, count := range kept {
		if stored < start[k] {
			copy(s.layout.Col[stored:], s.layout.Col[start[k]:][:count])
			copy(s.re[stored:], s.re[start[k]:][:count])
		}
		for i := k << shift; i < min(rows, (k+1)<<shift); i++ {
			s.layout.Start[i+1] += stored
		}
		stored += count
	}
	s.layout.Col, s.re = s.layout.Col[:stored], s.re[:stored]
	return s
}

// listEntries fills a nearly empty matrix, without work for each of its rows.
func (s *Matrix) listEntries(runs [][]Triplet, mirror float64) {
	var all []Triplet
	eachTriplet(runs, mirror, func(t Triplet) { all = append(all, t) })
	byPlace := func(a, b Triplet) int { return cmp.Or(cmp.Compare(a.Row, b.Row), cmp.Compare(a.Col, b.Col)) }
	slices.SortStableFunc(all, byPlace)
	for k, t := range all {
		if k > 0 && byPlace(all[k-1], t) == 0 {
			s.re[len(s.re)-1] += t.Value
			continue
		}
		s.layout.row, s.layout.Col, s.re = append(s.layout.row, t.Row), append(s.layout.Col, t.Col), append(s.re, t.Value)
	}
}

// intoStripes stores the triplets in groups by Row>>shift. It returns their rows,
// counted within their stripes, and where each stripe starts. Each thread counts
// and then places its share of the runs. Within a stripe the shares keep their
// order, so sums do not depend on the number of threads.
func (s *Matrix) intoStripes(runs [][]Triplet, mirror float64, shift int) (row []int32, start []int) {
	stripes := 1 + (s.layout.Rows-1)>>shift
	shares := make([][]int, max(1, min(runtime.GOMAXPROCS(0), len(runs))))
	share := func(k int) [][]Triplet { return runs[k*len(runs)/len(shares) : (k+1)*len(runs)/len(shares)] }
	parallel.For(len(shares), func(k int) {
		counts := make([]int, stripes)
		eachTriplet(share(k), mirror, func(t Triplet) { counts[t.Row>>shift]++ })
		shares[k] = counts
	})
	start = make([]int, stripes+1)
	for i := range stripes {
		start[i+1] = start[i]
		for _, next := range shares {
			next[i], start[i+1] = start[i+1], start[i+1]+next[i]
		}
	}
	row = dense.Make[int32](len(s.re))
	parallel.For(len(shares), func(k int) {
		next, col, val := shares[k], s.layout.Col, s.re
		eachTriplet(share(k), mirror, func(t Triplet) {
			at := &next[t.Row>>shift]
			row[*at], col[*at], val[*at] = t.Row&(1<<shift-1), t.Col, t.Value
			*at++
		})
	})
	return row, start
}

// stripeSorter holds scratch space.
type stripeSorter struct {
	keys []uint64
	col  []int32
	val  []float64
}

// sort compresses the entries of a stripe in place. It sets where each row ends,
// and returns how many entries are left after summing.
func (s *stripeSorter) sort(ends []int, row, col []int32, val []float64) int {
	for _, i := range row {
		ends[i]++
	}
	at := 0
	for i, count := range ends {
		ends[i], at = at, at+count
	}
	s.col, s.val = append(s.col[:0], col...), append(s.val[:0], val...)
	for k, i := range row {
		col[ends[i]], val[ends[i]] = s.col[k], s.val[k]
		ends[i]++
	}
	from, repeats := 0, false
	for _, to := range ends {
		repeats, from = s.sortRow(col[from:to], val[from:to]) || repeats, to
	}
	if repeats {
		return sumRepeats(ends, col, val)
	}
	return len(col)
}

func eachTriplet(runs [][]Triplet, mirror float64, visit func(Triplet)) {
	for _, run := range runs {
		for _, t := range run {
			visit(t)
			if mirror != 0 && t.Row != t.Col {
				visit(Triplet{t.Col, t.Row, mirror * t.Value})
			}
		}
	}
}

// sortRow orders a row by column, stably, and reports whether a column repeats.
func (s *stripeSorter) sortRow(col []int32, val []float64) (repeats bool) {
	if len(col) > 48 && !slices.IsSorted(col) {
		s.keys, s.val = s.keys[:0], append(s.val[:0], val...)
		for p, j := range col {
			s.keys = append(s.keys, uint64(j)<<32|uint64(p))
		}
		slices.Sort(s.keys)
		for p, key := range s.keys {
			col[p], val[p] = int32(key>>32), s.val[uint32(key)]
		}
	}
	for p := 1; p < len(col); p++ {
		if col[p-1] < col[p] {
			continue
		}
		j, v, q := col[p], val[p], p
		for ; q > 0 && col[q-1] > j; q-- {
			col[q], val[q] = col[q-1], val[q-1]
		}
		col[q], val[q] = j, v
		repeats = repeats || q > 0 && col[q-1] == j
	}
	return repeats
}

// sumRepeats merges, in place, the entries of sorted rows that share a column.
func sumRepeats(ends []int, col []int32, val []float64) (kept int) {
	p := 0
	for i, end := range ends {
		for first := kept; p < end; p++ {
			if kept > first && col[kept-1] == col[p] {
				val[kept-1] += val[p]
				continue
			}
			col[kept], val[kept] = col[p], val[p]
			kept++
		}
		ends[i] = kept
	}
	return kept
}
