package rowfit

import (
	"math"

	"github.com/matprobe/matprobe/internal/dense"
)

// lanes is how many rows are solved at once.
const lanes = 64

// batch solves the normal equations of several rows of one width. Every number
// of the Cholesky algorithm is a vector with a lane for each row, so a row with
// few unknowns still fills the processor's registers.
type batch struct {
	width int
	rows  []int
	cols  []int32 // width of them for each of rows

	tiles   []dense.Mat // a row for each pair: the inputs of each place, and then the answers
	factor  table       // their Gram matrix L·Lᵀ, and then L with its diagonal squared
	inverse table       // L⁻¹, without the answers
	results table       // see the constants below

	room, gathered, lagged []float64
}

// The rows of batch.results. Each has an entry for each tile.
const (
	energies = iota
	values
	gains
	resultRows
)

// table is a small matrix of vectors.
type table struct {
	cols int
	data []float64
}

// laneStride keeps the vectors of a table from sharing cache sets.
const laneStride = lanes + 8

func (t *table) reset(rows, cols int) {
	t.cols, t.data = cols, dense.Resize(t.data, rows*cols*laneStride)
	clear(t.data)
}

func (t *table) at(i, j int) []float64 { return t.data[(i*t.cols+j)*laneStride:][:lanes] }

// across views count vectors of row i, from column j on.
func (t *table) across(i, j, count int) dense.Mat {
	return dense.Mat{Rows: count, Cols: lanes, Stride: laneStride, Data: t.data[(i*t.cols+j)*laneStride:]}
}

// down views count vectors of column j, from row i on.
func (t *table) down(i, j, count int) dense.Mat {
	return dense.Mat{Rows: count, Cols: lanes, Stride: t.cols * laneStride, Data: t.data[(i*t.cols+j)*laneStride:]}
}

// load sets the factor to the Gram matrix of each row's inputs and answers.
func (b *batch) load(x, y dense.Mat) {
	const panel = 48 // pairs, whose tiles stay in the cache
	b.factor.reset(b.width+1, b.width+1)
	for lo := 0; lo < x.Cols; lo += panel {
		hi := min(lo+panel, x.Cols)
		b.addPairs(x.ColRange(lo, hi), y.ColRange(lo, hi))
	}
}

func (b *batch) addPairs(x, y dense.Mat) {
	w, count := b.width, len(b.rows)
	b.room, b.tiles = dense.Resize(b.room, (w+1)*x.Cols*b.tileStride()), b.tiles[:0]
	for k := 0; k < w; k = len(b.tiles) {
		if run := b.diagonals(k); run > 0 {
			b.add(x.RowRange(int(b.cols[k]), int(b.cols[k])+count+run-1), run)
		} else {
			b.add(b.gather(x, func(lane int) int { return int(b.cols[lane*w+k]) }), 1)
		}
	}
	if first := b.rows[0]; b.rows[count-1] == first+count-1 {
		b.add(y.RowRange(first, first+count), 1)
	} else {
		b.add(b.gather(y, func(lane int) int { return b.rows[lane] }), 1)
	}
}

func (b *batch) tileStride() int { return (lanes + b.width + 7) &^ 7 }

func (b *batch) gather(m dense.Mat, row func(lane int) int) dense.Mat {
	b.gathered = dense.Resize(b.gathered, len(b.rows)*m.Cols)
	for lane := range b.rows {
		copy(b.gathered[lane*m.Cols:][:m.Cols], m.Data[row(lane)*m.Stride:])
	}
	return dense.Wrap(len(b.rows), m.Cols, b.gathered)
}

// add takes the rows of m as the next tile, or as a run of tiles that each start
// one row later, and adds their inner products. Within a run those depend
// only on the distance, up to a shift. Lanes without a row hold leftovers.
func (b *batch) add(m dense.Mat, run int) {
	first, length := len(b.tiles), lanes+run-1
	stretch := dense.Mat{Rows: m.Cols, Cols: length, Stride: b.tileStride(), Data: b.room[first*m.Cols*b.tileStride():]}
	stretch.ColRange(0, m.Rows).TransposeFrom(m)
	for d := range run {
		tile := stretch.ColRange(d, d+lanes)
		for k, earlier := range b.tiles[:first] {
			dense.AddColDots(b.factor.at(first+d, k), 1, tile, earlier)
		}
		b.tiles = append(b.tiles, tile)

		b.lagged = dense.Resize(b.lagged, length-d)
		clear(b.lagged)
		dense.AddColDots(b.lagged, 1, stretch.ColRange(d, length), stretch.ColRange(0, length-d))
		for k := range run - d {
			dense.Axpy(1, b.lagged[k:k+lanes], b.factor.at(first+k+d, first+k))
		}
	}
}

// diagonals counts the places from k on whose columns rise by one from place to
// place and from lane to lane.
func (b *batch) diagonals(k int) (count int) {
	for first := b.cols[k]; k+count < b.width; count++ {
		for at, want := k+count, first+int32(count); at < len(b.cols); at, want = at+b.width, want+1 {
			if b.cols[at] != want {
				return count
			}
		}
	}
	return count
}

// solve fills the results. A lane whose inputs are dependent gets NaNs.
func (b *batch) solve() {
	w, l, inverse, results := b.width, &b.factor, &b.inverse, &b.results
	inverse.reset(w, w)
	results.reset(resultRows, w+1)
	for k := 0; ; k++ {
		copy(results.at(energies, k), l.at(k, k))
		for i := k; i <= w && k > 0; i++ {
			dense.AddColDots(l.at(i, k), -1, l.across(i, 0, k), l.across(k, 0, k))
		}
		if k == w {
			break
		}
		pivot := inverse.at(k, k)
		for lane, square := range l.at(k, k)[:len(b.rows)] {
			pivot[lane] = 1 / math.Sqrt(square)
		}
		l.down(k+1, k, w-k).ScaleCols(pivot)
		for j := range k {
			dense.AddColDots(inverse.at(k, j), -1, l.across(k, j, k-j), inverse.down(j, j, k-j))
		}
		inverse.across(k, 0, k).ScaleCols(pivot)
	}
	for k := range w {
		column := inverse.down(k, k, w-k)
		dense.AddColDots(results.at(values, k), 1, column, l.across(w, k, w-k))
		dense.AddColDots(results.at(gains, k), 1, column, column)
	}
}

// mostInflation is how many times its variance, on average, a value may have
// for the correlation of the inputs before the normal equations cost digits.
const mostInflation = 30

// result copies out the values and gains of one row, and returns the energies of
// its inputs, of its answers and of its residual. The last is only as exact as
// the rounding of the one before. It reports whether the row was well conditioned.
func (b *batch) result(lane int, value, gain []float64) (inputs, answers, left float64, ok bool) {
	w, step := b.width, (b.width+1)*laneStride
	var inflation float64
	for k, at := 0, lane; k < w; k, at = k+1, at+laneStride {
		energy, g := b.results.data[energies*step+at], b.results.data[gains*step+at]
		value[k], gain[k] = b.results.data[values*step+at], g
		inputs, inflation = inputs+energy, inflation+g*energy
	}
	return inputs, b.results.data[energies*step+w*laneStride+lane], b.factor.data[w*step+w*laneStride+lane], inflation <= mostInflation*float64(w)
}
