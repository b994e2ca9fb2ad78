// Package multiscale holds the multiscale form of a matrix whose indices are points
// in space: its fit to products, its own products and its factorisation.
//
// The points are taken from fine to coarse. Let c be those after i. Far from i, row
// i is nearly a combination of the rows of a few nearby points of c, its guides, and
// what is left touches only a few near points. So is column i:
//
//	A[i, c] ≈ wᵀ·A[c, c] + aᵀ        A[c, i] ≈ A[c, c]·v + b
//
// with w, v, a and b sparse. The form is these four for every point, and a diagonal
// entry. It is our own and has not been reviewed. Its relatives are the non-standard
// wavelet form of Beylkin, Coifman and Rokhlin, Sweldens's lifting scheme, and the
// Cholesky factors of Schäfer and Owhadi (arXiv:2110.05351), whose order it uses.
package multiscale

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/linop"
)

// Form is a square matrix in multiscale form. It never changes once it is built.
type Form struct {
	Order []int32 // the point of each step

	// Step k has the guides Guides[k+1] − Guides[k] and the near points Near[k+1] − Near[k]
	// in number. Both are the first of the points Neighbours[Start[k]:Start[k+1]].
	Start, Guides, Near []int
	Neighbours          []int32

	Diagonal []float64 // of each step
	Sides    [2]Side   // of the rows, with w and a; and of the columns, with v and b
	Shift    []float64 // a diagonal that is added to it all, by points; nil for none

	Symmetric bool // the two sides are one
}

// Side is the weights of all steps, one after another.
type Side struct{ Guide, Near []float64 }

// Size returns the number of points.
func (f *Form) Size() int { return len(f.Order) }

// step returns the point of step k, and its weights on one side.
func (f *Form) step(k, side int) (i int, guide, near dense.SparseRow) {
	s, neighbours := &f.Sides[side], f.Neighbours[f.Start[k]:]
	guide.Values, near.Values = s.Guide[f.Guides[k]:f.Guides[k+1]], s.Near[f.Near[k]:f.Near[k+1]]
	guide.Index, near.Index = neighbours[:len(guide.Values)], neighbours[:len(near.Values)]
	return int(f.Order[k]), guide, near
}

// sides returns the side that acts on answers and the one that acts on probes.
func sides(transpose bool) (out, in int) {
	if transpose {
		return 1, 0
	}
	return 0, 1
}

// Parameters returns how many numbers the form holds.
func (f *Form) Parameters() int {
	count := len(f.Sides[0].Guide) + len(f.Sides[0].Near)
	if !f.Symmetric {
		count *= 2
	}
	return count + len(f.Diagonal)
}

// Scaled returns c times the matrix, for c > 0.
func (f *Form) Scaled(c float64) *Form {
	return f.Rescaled(slices.Repeat([]float64{c}, f.Size()), slices.Repeat([]float64{1}, f.Size()))
}

// Rescaled returns diag(left)·B·diag(right). If B is symmetric, left is a multiple of right.
func (f *Form) Rescaled(left, right []float64) *Form {
	g := *f
	g.Diagonal, g.Shift = dense.Copy(f.Diagonal), slices.Clone(f.Shift)
	for i := range g.Shift {
		g.Shift[i] *= left[i] * right[i]
	}
	for k, i := range f.Order {
		g.Diagonal[k] *= left[i] * right[i]
	}
	for side := range f.sideCount() {
		g.Sides[side] = Side{dense.Copy(f.Sides[side].Guide), dense.Copy(f.Sides[side].Near)}
		for k := range f.Size() {
			i, guide, near := g.step(k, side)
			for m, j := range guide.Index {
				guide.Values[m] *= left[i] / left[j]
			}
			for m, j := range near.Index {
				near.Values[m] *= left[i] * right[j]
			}
		}
		left, right = right, left
	}
	if f.Symmetric {
		g.Sides[1] = g.Sides[0]
	}
	return &g
}

// Dims implements [linop.Operator].
func (f *Form) Dims() (rows, cols int) { return f.Size(), f.Size() }

// Traits implements [linop.Describer].
func (f *Form) Traits() linop.Traits {
	return linop.Traits{Transpose: true, Symmetric: f.Symmetric, Cheap: true}
}

// Mul implements [linop.Operator].
func (f *Form) Mul(ctx context.Context, dst, x *mat.Dense) error { return f.apply(ctx, dst, x, false) }

// MulT implements [linop.Transposer].
func (f *Form) MulT(ctx context.Context, dst, x *mat.Dense) error { return f.apply(ctx, dst, x, true) }

func (f *Form) apply(ctx context.Context, dst, x *mat.Dense, transpose bool) error {
	if err := linop.CheckShapes(dst, f, x, transpose); err != nil {
		return err
	}
	return inPanels(ctx, dense.Of(dst), dense.Of(x), func(y, x dense.Mat) { f.multiply(y, x, transpose) })
}

// multiply sets the zeros y to B·x or Bᵀ·x, and overwrites x.
func (f *Form) multiply(y, x dense.Mat, transpose bool) {
	if f.Shift == nil {
		f.sweep(y, x, transpose)
		return
	}
	shifted := x.Clone()
	shifted.ScaleRows(f.Shift)
	f.sweep(y, x, transpose)
	y.AddScaled(1, shifted)
}

// sweep is multiply without the shift. The diagonal is fitted with the rows, so the
// transpose not only swaps the sides but also takes each step's two halves in reverse.
func (f *Form) sweep(y, x dense.Mat, transpose bool) {
	out, in := sides(transpose)
	for k := range f.Size() {
		i, _, a := f.step(k, out)
		_, v, _ := f.step(k, in)
		dense.SparseRow{Index: f.Order[k : k+1], Values: f.Diagonal[k : k+1]}.Gather(&y, i, 1, &x)
		if !transpose {
			a.Gather(&y, i, 1, &x)
		}
		v.Scatter(&x, 1, &x, i)
		if transpose {
			a.Gather(&y, i, 1, &x)
		}
	}
	for k := f.Size() - 1; k >= 0; k-- {
		i, w, _ := f.step(k, out)
		_, _, b := f.step(k, in)
		if !transpose {
			b.Scatter(&y, 1, &x, i)
		}
		w.Gather(&y, i, 1, &y)
		if transpose {
			b.Scatter(&y, 1, &x, i)
		}
	}
}

// inPanels computes dst from x a few columns at a time, in parallel. do gets zeros and a
// copy of the columns, both padded to whole vector registers.
func inPanels(ctx context.Context, dst, x dense.Mat, do func(y, x dense.Mat)) error {
	const lanes, widest = 4, 32
	padded := func(cols int) int { return (cols + lanes - 1) / lanes * lanes }
	parallel.Range(x.Cols, min(widest, padded((x.Cols+1)/2)), func(lo, hi int) {
		if ctx.Err() != nil {
			return
		}
		width := hi - lo
		if x.Cols > 1 {
			width = padded(width)
		}
		in, out := dense.New(x.Rows, width), dense.New(x.Rows, width)
		in.ColRange(0, hi-lo).CopyFrom(x.ColRange(lo, hi))
		do(out, in)
		dst.ColRange(lo, hi).CopyFrom(out.ColRange(0, hi-lo))
	})
	return context.Cause(ctx)
}
