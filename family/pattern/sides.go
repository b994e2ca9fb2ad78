package pattern

import (
	"math"
	"slices"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

// side is pairs y = M·x, where M is A or Aᴴ times a power of two. They may be
// the caller's own, and are not to be changed.
type side struct {
	x, y   dense.Mat
	energy float64 // of y
}

// sides are the right and left pairs, with the inputs brought to one size.
type sides struct {
	right, left side
	scale       float64 // of the answers
}

func newSides(pairs contract.Pairs, p contract.Problem) sides {
	right, left := newSide(pairs.X, pairs.AX, p.Cols, p.Rows), newSide(pairs.Y, pairs.ATY, p.Rows, p.Cols)
	if p.Symmetric && left.x.Cols > 0 {
		// The two sides may come in different units.
		both := contract.Pairs{X: right.x, AX: right.y, Y: left.x, ATY: left.y}.Folded()
		right = newSide(both.X, both.AX, p.Cols, p.Rows)
		left = newSide(dense.Mat{}, dense.Mat{}, p.Rows, p.Cols)
	}
	norms := [2]float64{right.y.Norm(), left.y.Norm()}
	scale := oracle.SafeScale(math.Hypot(norms[0], norms[1]))
	for k, s := range []*side{&right, &left} {
		if scale != 1 {
			s.y = s.y.Clone()
			s.y.Scale(scale)
		}
		s.energy = (scale * norms[k]) * (scale * norms[k])
	}
	if p.Symmetric {
		left = right
	}
	return sides{right, left, scale}
}

// newSide scales each pair so that none drowns the others, unless they are of
// about one ordinary size already.
func newSide(x, y dense.Mat, in, out int) side {
	if x.Empty() {
		return side{x: dense.New(in, 0), y: dense.New(out, 0)}
	}
	own := reciprocals(x.ColNorms())
	if every := (x.Rows + 1023) / 1024; even(own) && oracle.SafeScale(own[0]) == 1 {
		sample := x.View(func(x dense.Mat) dense.Mat {
			return dense.Mat{Rows: x.Rows / every, Cols: x.Cols, Stride: x.Stride * every, Data: x.Data}
		})
		if even(balance(sample, own)) {
			return side{x: x, y: y}
		}
	}
	balanced := balance(x, own)
	s := side{x: x.Clone(), y: y.Clone()}
	for _, factors := range [][]float64{own, balanced} {
		s.x.ScaleCols(factors)
		s.y.ScaleCols(factors)
	}
	return s
}

func even(factors []float64) bool { return slices.Max(factors) < 1.25*slices.Min(factors) }

// balance returns the factors that give the inputs, once scaled by own, one size
// in each variable's own units, lest one variable decide it.
func balance(x dense.Mat, own []float64) []float64 {
	x = x.Clone()
	x.ScaleCols(own)
	lengths := make([]float64, x.Rows)
	for i := range lengths {
		lengths[i] = x.RowRange(i, i+1).Norm()
	}
	x.ScaleRows(reciprocals(lengths))
	return reciprocals(x.ColNorms())
}

// reciprocals inverts sizes in place. Zero stays, so that the answer to an input
// of size zero, which says nothing, is cleared.
func reciprocals(sizes []float64) []float64 {
	for j, size := range sizes {
		if size > 0 {
			sizes[j] = min(1/size, math.MaxFloat64)
		}
	}
	return sizes
}
