package linop

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/matprobe/matprobe/internal/banded"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// stored is a square matrix M = A + shift·I whose entries can be read.
type stored struct {
	n     int
	shift float64

	// A dense A has a stride instead of rowStart, and all its rows share col.
	rowStart []int
	stride   int
	col      []int32
	val      []float64

	band *banded.Full // if A is one
}

func (d *Dense) stored(shift float64) *stored {
	every := make([]int32, d.m.Cols)
	for j := range every {
		every[j] = int32(j)
	}
	return &stored{n: d.m.Rows, shift: shift, stride: d.m.Stride, col: every, val: d.m.Data}
}

func (s *Sparse) stored(shift float64) *stored {
	rowStart, col, val := s.CSR()
	m := &stored{n: s.rows, shift: shift, rowStart: rowStart, col: col, val: val}
	if band, ok := s.fullBand(); ok {
		m.band = &band
	}
	return m
}

// row returns row i of A, with the columns ascending.
func (m *stored) row(i int) (cols []int32, values []float64) {
	if m.rowStart == nil {
		return m.col, m.val[i*m.stride:][:len(m.col)]
	}
	lo, hi := m.rowStart[i], m.rowStart[i+1]
	return m.col[lo:hi], m.val[lo:hi]
}

// inParts shares the rows among the threads.
func (m *stored) inParts(work func(lo, hi int)) {
	parallel.Range(m.n, 1<<15/(1+len(m.val)/m.n), work)
}

// at returns entry (i, j) of A.
func (m *stored) at(i, j int) float64 {
	cols, values := m.row(i)
	if k, ok := find(cols, j); ok {
		return values[k]
	}
	return 0
}

// find returns the place of j among ascending columns.
func find(cols []int32, j int) (k int, ok bool) {
	// In a dense row or a band, it follows from the first column.
	if len(cols) > 0 {
		if k = j - int(cols[0]); uint(k) < uint(len(cols)) && int(cols[k]) == j {
			return k, true
		}
	}
	return slices.BinarySearch(cols, int32(j))
}

// symmetric reports whether entries (i, j) and (j, i) always agree, to within
// tol times the geometric mean of their diagonal entries.
func (m *stored) symmetric(tol float64) bool {
	if m.band != nil && m.band.Width() == 1 {
		return true
	}
	root := func(i int) float64 { return math.Sqrt(math.Abs(m.at(i, i) + m.shift)) }
	var differ atomic.Bool
	m.inParts(func(lo, hi int) {
		for i := lo; i < hi && !differ.Load(); i++ {
			if m.mirroredInBand(i) {
				continue
			}
			cols, values := m.row(i)
			for k, j := range cols {
				if gap := math.Abs(values[k] - m.at(int(j), i)); gap != 0 && !(gap <= tol*root(i)*root(int(j))) {
					differ.Store(true)
				}
			}
		}
	})
	return !differ.Load()
}

// mirroredInBand is a quick test that row i, right of the diagonal, equals
// column i below it, for a full band that is as wide on both sides.
func (m *stored) mirroredInBand(i int) bool {
	b := m.band
	if b == nil || b.Lower != b.Upper || !b.Whole(i-b.Lower, i+b.Lower+1) {
		return false
	}
	at := b.Start(i) + b.Lower
	for k, v := range m.val[at:][:b.Upper+1] {
		if v != m.val[at+2*k*b.Lower] {
			return false
		}
	}
	return true
}

// survey is what one pass over the entries tells of M.
type survey struct {
	dominant    bool    // each diagonal entry outweighs the rest of its row, by a clear margin
	positive    bool    // the whole diagonal is
	least, most float64 // of the rows' sums of sizes
}

func (m *stored) survey() (survey, error) {
	if math.IsNaN(m.shift) || math.IsInf(m.shift, 0) {
		return survey{}, fmt.Errorf("the shift must be finite, not %g", m.shift)
	}
	all := survey{dominant: true, positive: true, least: math.Inf(1)}
	var merging sync.Mutex
	m.inParts(func(lo, hi int) {
		s := m.surveyRows(lo, hi)
		merging.Lock()
		defer merging.Unlock()
		all = survey{all.dominant && s.dominant, all.positive && s.positive, min(all.least, s.least), max(all.most, s.most)}
	})
	for i := 0; i < m.n && !(all.most <= math.MaxFloat64); i++ {
		if _, values := m.row(i); !column(values).Finite() {
			return all, errors.New("cannot factorise a matrix with a NaN or infinite entry")
		}
	}
	return all, nil
}

// margin is how much of a row's size must be left after any cancellation, for
// a solve to keep 11 digits without further checks.
const margin = 1e-4

func (m *stored) surveyRows(lo, hi int) survey {
	s := survey{dominant: true, positive: true, least: math.Inf(1)}
	if m.band != nil && m.band.Whole(lo, hi) {
		return s.with(m.val[m.rowStart[lo]:m.rowStart[hi]], m.band.Width(), m.band.Lower, m.shift)
	}
	for i := lo; i < hi; i++ {
		cols, values := m.row(i)
		var summary [2]float64 // a row with the same diagonal entry and sum of sizes
		for k, v := range values {
			if int(cols[k]) == i {
				summary[0] = v
			} else {
				summary[1] += math.Abs(v)
			}
		}
		s = s.with(summary[:], 2, 0, m.shift)
	}
	return s
}

// with takes in rows of one width, which have their diagonal entries at one place.
func (s survey) with(rows []float64, width, place int, shift float64) survey {
	for ; len(rows) >= width; rows = rows[width:] {
		sum, own := 0.0, math.Abs(rows[place])
		for _, v := range rows[:width] {
			sum += math.Abs(v)
		}
		diagonal := rows[place] + shift
		size := sum - own + math.Abs(diagonal)
		if !(2*math.Abs(diagonal)-size > margin*(size+own)) {
			s.dominant = false
		}
		if diagonal <= 0 {
			s.positive = false
		}
		if !(s.least <= size && size <= s.most) {
			s.least, s.most = min(s.least, size), max(s.most, size)
		}
	}
	return s
}

// moderate reports whether elimination without scaling is far from overflow and underflow.
func (s survey) moderate() bool { return s.least > 1e-100 && s.most < 1e100 }

// balanced reports whether the rows are so alike in size that scaling them would gain little.
func (s survey) balanced() bool { return s.moderate() && s.most <= 256*s.least }

// mayBeDefinite reports whether the diagonal is positive and M symmetric up to rounding.
func (m *stored) mayBeDefinite(s survey) bool { return s.positive && m.symmetric(64*epsilon) }

// weights are a power of two for each row, or nil for ones.
type weights []float64

func (w weights) at(i int) float64 {
	if w == nil {
		return 1
	}
	return w[i]
}

func (w weights) scaleRows(b dense.Mat) {
	if w != nil {
		b.ScaleRows(w)
	}
}

// logDet returns the logarithm of their product.
func (w weights) logDet() float64 {
	exponents := 0
	for _, v := range w {
		exponents += math.Ilogb(v)
	}
	return float64(exponents) * math.Ln2
}

// halfway returns a power of two near 1/√size.
func halfway(size float64) float64 {
	if size == 0 || 0.25 <= size && size < 2 {
		return 1
	}
	_, exponent := math.Frexp(size)
	return math.Ldexp(1, -exponent/2)
}

// unitDiagonal returns the weights that, on both sides, bring the diagonal near 1.
func (m *stored) unitDiagonal() weights {
	w := dense.Make[float64](m.n)
	m.inParts(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			w[i] = halfway(m.at(i, i) + m.shift)
		}
	})
	return w
}

// largest finds the largest entries in the rows and columns of diag(rows)·M·diag(cols).
func (m *stored) largest(inRow, inColumn []float64, rows, cols weights) {
	clear(inColumn)
	for i := range m.n {
		most := math.Abs(m.at(i, i)+m.shift) * rows.at(i) * cols.at(i)
		inColumn[i] = max(inColumn[i], most)
		at, values := m.row(i)
		for k, j := range at {
			if size := math.Abs(values[k]) * rows.at(i) * cols.at(int(j)); int(j) != i {
				most, inColumn[j] = max(most, size), max(inColumn[j], size)
			}
		}
		inRow[i] = most
	}
}

// equilibrate brings the largest entry of every row and column near 1, by
// Ruiz's iteration, so that pivots are not chosen for their units. It returns
// the weights of the rows alone, as those of the columns change no pivot.
func (m *stored) equilibrate() weights {
	rows, cols := slices.Repeat(weights{1}, m.n), slices.Repeat(weights{1}, m.n)
	inRow, inColumn := dense.Make[float64](m.n), dense.Make[float64](m.n)
	// Each pass halves the exponents, which have 11 bits.
	for pass, changed := 0, true; pass < 14 && changed; pass++ {
		m.largest(inRow, inColumn, rows, cols)
		changed = false
		for i := range m.n {
			r, c := halfway(inRow[i]), halfway(inColumn[i])
			rows[i], cols[i], changed = r*rows[i], c*cols[i], changed || r != 1 || c != 1
		}
	}
	return rows
}
