package cli

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/record"
)

// scalesPlot draws what a multiscale model stores, with its points from fine to coarse.
// Each scale has four times the points of the next, and near points lie together within it.
func scalesPlot(r *record.Record) *plot.Plot {
	n := r.Rows
	moduli := func(name string) []float64 { return r.Vector(name, record.AnySize).Abs().Data }
	order, guides, near := r.Ints("order", n), r.Ints("guides", n), r.Ints("near", n)
	neighbours, diagonal := r.Ints("neighbours", record.AnySize), moduli("diagonal")
	w, a := moduli("w"), moduli("a")

	lists := make([][]int, n)
	for k := range order {
		count := max(guides[k], near[k])
		lists[k], neighbours = neighbours[:count], neighbours[count:]
	}
	position, tiles := layOutScales(order, lists)
	sizes := dense.New(min(n, 2*cells), min(n, 2*cells))
	mark := func(i, j int, value float64) {
		if cell := &sizes.Row(position[i] * sizes.Rows / n)[position[j]*sizes.Cols/n]; value > *cell {
			*cell = min(value, 1)
		}
	}
	for k, i := range order {
		mark(i, i, 1)
		for at, j := range lists[k][:guides[k]] {
			mark(i, j, w[at])
		}
		for at, j := range lists[k][:near[k]] {
			mark(j, i, a[at]/diagonal[k])
		}
		w, a = w[guides[k]:], a[near[k]:]
	}
	p := plot.New()
	p.Title.Text = "what it stores, with a box around each scale"
	p.X.Label.Text = "above the diagonal: the weights of coarser rows; below: what is left, over the diagonal"
	p.Y.Label.Text = "points, from fine to coarse"
	p.X.Tick.Marker, p.Y.Tick.Marker = indexTicks(1), indexTicks(-1)
	p.Add(plotter.NewImage(shade(sizes), 0, -float64(n), float64(n), 0), tilePlotter{tiles, false})
	return p
}

// layOutScales returns where to draw each point, and the blocks of the scales. The model
// has no coordinates, but each point's nearest coarser one makes a tree, and a walk through
// that keeps neighbours together.
func layOutScales(order []int, neighbours [][]int) (position []int, scales []family.Tile) {
	n := len(order)
	below, walk := slices.Repeat([]int{1}, n), make([]int, n) // by point: the size of its subtree, and its turn
	for k, i := range order {
		if len(neighbours[k]) > 0 {
			below[neighbours[k][0]] += below[i]
		}
	}
	next, roots := make([]int, n), 0 // the turn of each point's next child
	for k, i := range slices.Backward(order) {
		turn := &roots
		if len(neighbours[k]) > 0 {
			turn = &next[neighbours[k][0]]
		}
		walk[i], next[i], *turn = *turn, *turn+1, *turn+below[i]
	}
	position = make([]int, n)
	for lo, hi := 0, 0; lo < n; lo = hi {
		hi = n - (n-lo)/4
		for at, i := range slices.SortedFunc(slices.Values(order[lo:hi]), func(i, j int) int { return cmp.Compare(walk[i], walk[j]) }) {
			position[i] = lo + at
		}
		scales = append(scales, family.Tile{Row: lo, Col: lo, Rows: hi - lo, Cols: hi - lo})
	}
	return position, scales
}
