package sum

import (
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/ridge"
)

// panelRows returns how many rows of a block so wide stay in the cache together.
func panelRows(width int) int { return max(256, 1<<14/max(width, 1)) }

// inPanels calls f for ranges that cover the rows, in any order and possibly at
// once, with a scratch matrix of that many rows and the given field and width.
func inPanels(field dense.Field, rows, width int, f func(lo, hi int, scratch dense.Mat)) {
	parallel.Range(rows, max(panelRows(width), rows/32), func(first, end int) {
		inOrder(field, end-first, width, func(lo, hi int, scratch dense.Mat) { f(first+lo, first+hi, scratch) })
	})
}

// inOrder is inPanels for one range after another.
func inOrder(field dense.Field, rows, width int, f func(lo, hi int, scratch dense.Mat)) {
	scratch, loan := field.Borrow(min(rows, panelRows(width)), width)
	defer loan.Release()
	for lo := 0; lo < rows; lo += scratch.Rows {
		hi := min(lo+scratch.Rows, rows)
		f(lo, hi, scratch.RowRange(0, hi-lo))
	}
}

// gramRoot returns a square r with rᵀr = fᵀf, where f = y − basis·c is the part of
// y outside an orthonormal basis. It takes the quick way, through yᵀy, if that
// blurs only singular values far below resolution.
func gramRoot(y, basis, c dense.Mat, resolution float64) dense.Mat {
	root := dense.Gram(y)
	blur := 1e-11 * root.Norm()
	dense.Gemm(true, false, -1, c, c, 1, root)
	values, vectors := dense.SymEig(root)
	if len(values) == 0 || max(values[0], resolution*resolution) > blur {
		vectors.ScaleCols(mapped(values, func(v float64) float64 { return math.Sqrt(max(v, 0)) }))
		return vectors.T()
	}
	r := dense.RFactor(basis, y)
	root.Zero()
	root.RowRange(0, r.Rows-basis.Cols).CopyFrom(r.Slice(basis.Cols, r.Rows, basis.Cols, r.Cols))
	return root
}

// axesOf returns the principal axes of a tall y, from its Gram matrix if that is accurate.
func axesOf(y dense.Mat) ridge.Axes {
	return ridge.AxesOf(gramRoot(y, dense.New(y.Rows, 0), dense.New(0, y.Cols), 0))
}

// largeBlock is the number of entries from which memory matters more than time.
const largeBlock = 1 << 24
