// Package multiscale holds the multiscale form of a matrix whose indices are points
// in space: its fit to products, its own products and its factorisation.
//
// The points are taken from fine to coarse. Let c be those after i. Far from i, row
// i is nearly a combination of the rows of a few nearby points of c, its guides, and
// what is left touches only a few near points. So is column i:
//
//	A[i, c] ≈ w·A[c, c] + a        A[c, i] ≈ A[c, c]·vᴴ + bᴴ
//
// for sparse rows w, v, a and b. The form is these four for every point, and a diagonal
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

// Symmetry says how the two sides of a matrix are related.
type Symmetry int

// The symmetries. For a real matrix the last is not used.
const (
	General        Symmetry = iota
	Hermitian               // A = Aᴴ, so v = w and b = a
	PlainSymmetric          // A = Aᵀ, so v and b are the conjugates of w and a
)

// sideCount returns how many sides have weights of their own.
func (s Symmetry) sideCount() int {
	if s == General {
		return 2
	}
	return 1
}

// Form is a square matrix in multiscale form. It never changes once it is built.
type Form struct {
	order []int32 // the point of each step

	// Step k has guides[k+1] − guides[k] guides and near[k+1] − near[k] near points. Both
	// are the first of the points neighbours[start[k]:start[k+1]].
	start, guides, near []int
	neighbours          []int32

	diagonal vector     // of each step
	sides    [2]weights // of the rows, with w and a; and of the columns, with v and b
	shift    vector     // a diagonal that is added to it all, by points; empty for none
	symmetry Symmetry
}

// weights are those of all steps on one side, one after another.
type weights struct{ guide, near vector }

// Size returns the number of points.
func (f *Form) Size() int { return len(f.order) }

// Field returns the field of the matrix.
func (f *Form) Field() dense.Field { return f.diagonal.field() | f.shift.field() }

// step returns the point of step k, and its weights on one side.
func (f *Form) step(k, side int) (i int, guide, near dense.SparseRow) {
	s, neighbours := &f.sides[side], f.neighbours[f.start[k]:]
	return int(f.order[k]), s.guide.sparse(f.guides[k], f.guides[k+1], neighbours), s.near.sparse(f.near[k], f.near[k+1], neighbours)
}

// mirror derives the columns' weights from the rows', if the matrix has a symmetry.
func (f *Form) mirror() {
	conjugate := func(u vector) vector {
		v := vector{u.re, slices.Clone(u.im)}
		v.setConjugate(u)
		return v
	}
	switch rows := f.sides[0]; f.symmetry {
	case General:
	case Hermitian:
		f.sides[1] = rows
	case PlainSymmetric:
		f.sides[1] = weights{conjugate(rows.guide), conjugate(rows.near)}
	}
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
	return f.symmetry.sideCount()*(f.guides[f.Size()]+f.near[f.Size()]) + f.Size()
}

// Scaled returns c times the matrix, for c > 0.
func (f *Form) Scaled(c float64) *Form {
	return f.Rescaled(slices.Repeat([]float64{c}, f.Size()), slices.Repeat([]float64{1}, f.Size()))
}

// Rescaled returns diag(left)·B·diag(right). If B is symmetric, left is a multiple of right.
func (f *Form) Rescaled(left, right []float64) *Form {
	scale := func(v vector, k int, c float64) { v.set(k, complex(c, 0)*v.at(k)) }
	g := *f
	g.diagonal, g.shift = f.diagonal.clone(), f.shift.clone()
	for i := range g.shift.re {
		scale(g.shift, i, left[i]*right[i])
	}
	for k, i := range f.order {
		scale(g.diagonal, k, left[i]*right[i])
	}
	for side := range f.symmetry.sideCount() {
		g.sides[side] = weights{f.sides[side].guide.clone(), f.sides[side].near.clone()}
		for k := range f.Size() {
			i, guide, near := g.step(k, side)
			for m, j := range guide.Index {
				scale(valuesOf(guide), m, left[i]/left[j])
			}
			for m, j := range near.Index {
				scale(valuesOf(near), m, left[i]*right[j])
			}
		}
		left, right = right, left
	}
	g.mirror()
	return &g
}

// Dims implements [linop.Operator].
func (f *Form) Dims() (rows, cols int) { return f.Size(), f.Size() }

// Traits implements [linop.Describer].
func (f *Form) Traits() linop.Traits {
	t := linop.Traits{Transpose: true, Symmetric: f.symmetry == Hermitian, Cheap: true}.In(f.Field())
	t.Symmetric = t.Symmetric || f.symmetry == PlainSymmetric
	return t
}

// Mul implements [linop.Operator].
func (f *Form) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, f, x, false)
}

// MulT implements [linop.Transposer].
func (f *Form) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, f, x, true)
}

// MulPlanes implements [linop.Planar].
func (f *Form) MulPlanes(ctx context.Context, dst, x dense.Mat, adjoint bool) error {
	return inPanels(ctx, dst, x, func(y, x dense.Mat) { f.multiply(y, x, adjoint) })
}

// multiply sets the zeros y to B·x or Bᴴ·x, and overwrites x.
func (f *Form) multiply(y, x dense.Mat, transpose bool) {
	if len(f.shift.re) == 0 {
		f.sweep(y, x, transpose)
		return
	}
	shifted := x.Clone()
	shift := f.shift.column()
	if transpose && shift.Field() == dense.Complex {
		shift = shift.Clone()
		shift.Conjugate()
	}
	shifted.ScaleRowsBy(shift)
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
		if diagonal := f.diagonal.sparse(k, k+1, f.order[k:]); transpose {
			diagonal.GatherConjugate(&y, i, 1, &x)
			v.Scatter(&x, 1, &x, i)
			a.Gather(&y, i, 1, &x)
		} else {
			diagonal.Gather(&y, i, 1, &x)
			a.Gather(&y, i, 1, &x)
			v.Scatter(&x, 1, &x, i)
		}
	}
	for k := f.Size() - 1; k >= 0; k-- {
		i, w, _ := f.step(k, out)
		_, _, b := f.step(k, in)
		if transpose {
			w.Gather(&y, i, 1, &y)
			b.Scatter(&y, 1, &x, i)
		} else {
			b.Scatter(&y, 1, &x, i)
			w.Gather(&y, i, 1, &y)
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
		in, out := dst.Field().New(x.Rows, width), dst.Field().New(x.Rows, width)
		in.ColRange(0, hi-lo).CopyFrom(x.ColRange(lo, hi))
		do(out, in)
		dst.ColRange(lo, hi).CopyFrom(out.ColRange(0, hi-lo))
	})
	return context.Cause(ctx)
}
