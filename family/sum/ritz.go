package sum

import (
	"math"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/family/lowrank"
	"github.com/matprobe/matprobe/internal/dense"
)

// factor is a set of left or right singular vectors, kept as the coefficients
// in own.X·ofProbes + other.AX·ofAnswers so that it takes no memory. Here own is
// the side of the [space] on which the vectors lie.
type factor struct {
	own, other          *sketch.Store
	ofProbes, ofAnswers dense.Mat

	within  dense.Mat // the vectors' coordinates in own.X
	outside dense.Mat // and those of the rest, in some orthonormal basis
}

// terms is the leading singular triplets or eigenpairs of R = A − S, with zero for the
// corner (I − PPᵀ)·R·(I − QQᵀ) that the [space] has not seen.
type terms struct {
	values []float64
	u, v   factor
}

// core returns R with a corner of zero, in orthonormal bases that start with the
// probes. It also returns Pᵀ·R·Q as the right answers give it, and its transpose
// as the left ones do.
func (s *space) core() (core, h, ht dense.Mat) {
	a, b := s.right.Len(), s.left.Len()
	h = dense.TMul(s.left.X, s.right.AX)
	core = h.Field().New(b+a, a+b)
	core.Slice(0, b, 0, a).CopyFrom(h)
	root := gramRoot(s.right.AX, s.left.X, h, s.resolution)
	core.Slice(b, b+a, 0, a).CopyFrom(root)
	if ht = h; !s.symmetric() {
		ht = dense.TMul(s.right.X, s.left.AX)
		root = gramRoot(s.left.AX, s.right.X, ht, s.resolution)
	}
	core.Slice(0, b, a, a+b).TransposeFrom(root)
	return core, h, ht
}

// decompose returns at most count terms.
func (s *space) decompose(count int) terms {
	core, h, ht := s.core()
	u, values, v := leadingTerms(core, count, s.symmetric(), s.psd)
	left := newFactor(s.left, s.right, h, u, v, values)
	if s.symmetric() {
		return terms{values, left, left}
	}
	return terms{values, left, newFactor(s.right, s.left, ht, v, u, values)}
}

// leadingTerms returns at most count singular triplets of a, or eigenpairs if it is
// symmetric, without those that are only rounding.
func leadingTerms(a dense.Mat, count int, symmetric, psd bool) (u dense.Mat, values []float64, v dense.Mat) {
	m := lowrank.Decompose(a, symmetric)
	if _, all, _ := m.Factors(); len(all) > 0 {
		m = m.Above(negligible * math.Abs(all[0]))
	}
	if psd {
		m = m.Positive()
	}
	return m.Truncated(count).Factors()
}

// newFactor expresses the core's singular vectors u, whose partners are v. The
// part of a vector outside own.X is that of R·v/σ.
func newFactor(own, other *sketch.Store, h, u, v dense.Mat, values []float64) factor {
	f := factor{own: own, other: other, within: u.RowRange(0, own.Len()), outside: u.RowRange(own.Len(), u.Rows)}
	f.ofAnswers = v.RowRange(0, other.Len()).Clone()
	f.ofAnswers.ScaleCols(mapped(values, func(v float64) float64 { return 1 / v }))
	f.ofProbes = f.within.Clone()
	dense.Gemm(false, false, -1, h, f.ofAnswers, 1, f.ofProbes)
	return f
}

func mapped(values []float64, f func(float64) float64) []float64 {
	out := make([]float64, len(values))
	for j, v := range values {
		out[j] = f(v)
	}
	return out
}

// first returns the leading terms, at most count of them.
func (t terms) first(count int) terms {
	count = min(count, len(t.values))
	cut := func(f factor) factor {
		f.ofProbes, f.ofAnswers = f.ofProbes.ColRange(0, count), f.ofAnswers.ColRange(0, count)
		f.within, f.outside = f.within.ColRange(0, count), f.outside.ColRange(0, count)
		return f
	}
	return terms{t.values[:count], cut(t.u), cut(t.v)}
}

// coordinates returns the inner products of the vectors with the columns of x.
func (f factor) coordinates(x dense.Mat) dense.Mat {
	c := dense.TMul(f.ofProbes, dense.TMul(f.own.X, x))
	dense.Gemm(true, false, 1, f.ofAnswers, dense.TMul(f.other.AX, x), 1, c)
	return c
}

// residual returns the products of R − L with the probes of pairs.
func (t terms) residual(pairs *sketch.Store) dense.Mat {
	if len(t.values) == 0 {
		return pairs.AX
	}
	y := pairs.AX.Field().New(pairs.AX.Rows, pairs.Len())
	t.subtract(y, pairs.AX, t.v.coordinates(pairs.X))
	return y
}

// subtract sets dst = y − L·x, given the coordinates of x in the right vectors.
func (t terms) subtract(dst, y, coordinates dense.Mat) {
	c := coordinates.Clone()
	c.ScaleRows(t.values)
	ofProbes, ofAnswers := dense.Mul(t.u.ofProbes, c), dense.Mul(t.u.ofAnswers, c)
	inPanels(y.Field(), y.Rows, y.Cols, func(lo, hi int, _ dense.Mat) {
		part := dst.RowRange(lo, hi)
		part.CopyFrom(y.RowRange(lo, hi))
		dense.Gemm(false, false, -1, t.u.own.X.RowRange(lo, hi), ofProbes, 1, part)
		dense.Gemm(false, false, -1, t.u.other.AX.RowRange(lo, hi), ofAnswers, 1, part)
	})
}

// factors returns U·Σ and V.
func (t terms) factors() (u, v dense.Mat) {
	u = t.u.vectors(false)
	u.ScaleCols(t.values)
	return u, t.v.vectors(false)
}

// vectors forms the vectors. If consume is set it may overwrite other.AX.
func (f factor) vectors(consume bool) dense.Mat {
	field, rows, count := f.own.X.Field(), f.own.X.Rows, f.ofProbes.Cols
	if !consume || f.other.Len() < count {
		out := field.New(rows, count)
		inPanels(field, rows, count, func(lo, hi int, _ dense.Mat) { f.rows(lo, out.RowRange(lo, hi)) })
		return out
	}
	out := f.other.AX.View(func(plane dense.Mat) dense.Mat { return dense.Wrap(rows, count, plane.Data[:rows*count]) })
	inOrder(field, rows, count, func(lo, hi int, scratch dense.Mat) { out.RowRange(lo, hi).CopyFrom(f.rows(lo, scratch)) })
	return out
}

// rows fills dst with the rows of the vectors from lo on, and returns it.
func (f factor) rows(lo int, dst dense.Mat) dense.Mat {
	dense.Gemm(false, false, 1, f.own.X.RowRange(lo, lo+dst.Rows), f.ofProbes, 0, dst)
	dense.Gemm(false, false, 1, f.other.AX.RowRange(lo, lo+dst.Rows), f.ofAnswers, 1, dst)
	return dst
}

// leverage returns the squared norm of each row of the vectors.
func (f factor) leverage() []float64 {
	leverage := dense.Make[float64](f.own.X.Rows)
	inPanels(f.own.X.Field(), len(leverage), f.ofProbes.Cols, func(lo, _ int, scratch dense.Mat) {
		f.rows(lo, scratch)
		for p := range scratch.Field().Planes() {
			plane := scratch.Plane(p)
			for i := range plane.Rows {
				var sum float64
				for _, v := range plane.Row(i) {
					sum += v * v
				}
				leverage[lo+i] += sum
			}
		}
	})
	return leverage
}

// model returns the terms as a model. If consume is set it takes the memory of
// the space's answers where it can, which leaves the space useless.
func (t terms) model(s *space, consume bool) *lowrank.Model {
	count := len(t.values)
	form := func(f factor) (vectors, triangle dense.Mat) {
		if count == 0 {
			return f.own.X.Field().New(f.own.X.Rows, 0), dense.Mat{}
		}
		// Rounding leaves the vectors of small terms not quite orthonormal.
		vectors = f.vectors(consume)
		triangle, _ = dense.Cholesky(dense.Gram(vectors))
		return vectors, triangle
	}
	rotate := func(vectors, triangle, by dense.Mat) dense.Mat {
		dense.SolveTriangular(triangle, by, false)
		return dense.MulInPlace(vectors, by)
	}
	u, ru := form(t.u)
	weighted := ru.Clone()
	weighted.ScaleCols(t.values)
	if s.symmetric() {
		w, values, _ := leadingTerms(dense.MulT(weighted, ru), count, true, s.psd)
		return lowrank.NewEigen(rotate(u, ru, w), values)
	}
	v, rv := form(t.v)
	wu, values, wv := dense.SVD(dense.MulT(weighted, rv))
	return lowrank.NewSVD(rotate(u, ru, wu), values, rotate(v, rv, wv))
}
