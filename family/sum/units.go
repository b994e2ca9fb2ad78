package sum

import (
	"fmt"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/rowfit"
)

// unitsNote warns if the rows of y, which is A or its answers to random probes, differ so
// much that rounding in the terms of L that serve the large ones can swamp the small.
func (l *learner) unitsNote(y dense.Mat) []string {
	squares := slices.DeleteFunc(rowSquares(y), func(v float64) bool { return v == 0 })
	if l.Solving || len(squares) == 0 { // the solve error does not overlook them
		return nil
	}
	spread := math.Sqrt(slices.Max(squares) / slices.Min(squares))
	if spread < wideUnits {
		return nil
	}
	return []string{fmt.Sprintf("the rows differ in size by a factor of %.0e and the error is relative to the largest, so even at rounding level "+
		"the small ones may be wrong; solve-tol fits each variable in its own units", spread)}
}

// equilibrate returns scales that give like norms to the rows and columns of a,
// off a known pattern. It is Sinkhorn's iteration, on estimates of those norms.
func (l *learner) equilibrate(a matrix) (rows, cols []float64) {
	const sweeps, probes = 3, 16
	pattern := rowfit.SupportOf(l.part.zero())
	a = a.less(rowfit.Matrix(pattern, a.entries(pattern)))
	stream := random.New(0, "sum/equilibrate")
	across := func(scales []float64, transpose bool) []float64 {
		x := stream.Gaussian(len(scales), probes)
		x.ScaleRows(scales)
		return rowScales(a.times(x, transpose))
	}
	cols = ones(l.Cols)
	for range sweeps {
		rows = across(cols, false)
		cols = across(rows, true)
	}
	if !l.Symmetric {
		return rows, cols
	}
	for i := range rows {
		rows[i] = math.Sqrt(rows[i] * cols[i])
	}
	return rows, rows
}

// rowScales returns the factors, from 1 up, that give the rows of y like norms.
// It does not magnify a row that may be only rounding.
func rowScales(y dense.Mat) []float64 {
	squares := rowSquares(y)
	largest := max(slices.Max(squares), math.SmallestNonzeroFloat64)
	return mapped(squares, func(v float64) float64 { return 1 / math.Sqrt(v/largest+rounding) })
}
