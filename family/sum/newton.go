package sum

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// member is S + L, where L = u·diag(values)·vᵀ is the leading terms of A − S.
type member struct {
	sparse *linop.Sparse
	u, v   dense.Mat
	values []float64
	basis  dense.Mat // v, and the next few vectors

	energy   float64   // ‖E‖², for E = A − S − L
	gradient []float64 // (I − UUᵀ)·E·(I − VVᵀ), at the places of S
}

// withLowRank returns s with the low-rank term that one step of subspace iteration
// from the basis finds for it.
func (l *learner) withLowRank(a matrix, s *linop.Sparse, basis dense.Mat) member {
	m, rest := member{sparse: s}, a.less(s)
	if image := rest.times(basis, false); l.Symmetric {
		q, _ := dense.QR(dense.HStack(image, basis))
		w, values, _ := leadingTerms(dense.TMul(q, rest.times(q, false)), basis.Cols, true, l.PSD)
		m.basis, m.values = dense.HStack(dense.Mul(q, w), basis.ColRange(w.Cols, basis.Cols)), values[:min(l.rank, len(values))]
		m.u = m.basis.ColRange(0, len(m.values))
	} else {
		q, _ := dense.QR(image)
		v, values, w := dense.SVD(rest.times(q, true))
		m.basis, m.values = v, values[:min(l.rank, dense.Rank(values, negligible))]
		m.u = dense.Mul(q, w.ColRange(0, len(m.values)))
	}
	m.v = m.basis.ColRange(0, len(m.values))
	rest = rest.lessProduct(m.scaledU(), m.v)
	places := rowfit.SupportOf(s)
	m.energy, m.gradient = rest.sumSquares(), m.normalPart(places, rest.entries(places), rest.times)
	return m
}

func (m member) scaledU() dense.Mat {
	u := m.u.Clone()
	u.ScaleCols(m.values)
	return u
}

// normalPart returns (I − UUᵀ)·E·(I − VVᵀ) at the places: the part of E that no
// small change of L can follow. It is given E there, and the products with E.
func (m member) normalPart(places sparse.Support, e []float64, times func(x dense.Mat, transpose bool) dense.Mat) []float64 {
	ev := times(m.v, false)
	dense.ProjectOut(ev, m.u)
	tangent := places.Sample(dense.HStack(m.u, ev), dense.HStack(times(m.u, true), m.v))
	return floats.SubTo(tangent, e, tangent)
}

// effort says when a descent ends: after so many steps, or after patience steps in a
// row that each gain less than the share slight of the squared error.
type effort struct {
	steps, patience int
	slight          float64
}

// descend is variable projection: it takes Levenberg–Marquardt steps in S, with L
// eliminated. Where the places of S can move, each step also moves them to
// the largest entries of A − L.
func (l *learner) descend(ctx context.Context, a matrix, m member, e effort) (member, error) {
	exact, damping := square(rounding)*a.sumSquares(), firstDamping
	for step, idle := 0, 0; step < e.steps && idle < e.patience && m.energy > exact; step++ {
		change, err := l.gaussNewton(ctx, m, damping)
		if err != nil {
			return m, err
		}
		before, gain := m.energy, dense.Dot(change, m.gradient)
		next := l.withLowRank(a, l.part.moved(m.sparse, m.curved(change)), m.basis)
		if !(next.energy < before) {
			next = l.withLowRank(a, l.part.moved(m.sparse, change), m.basis)
		}
		if next.energy < before {
			m, gain, damping = next, 0, damping/5
		} else {
			damping = max(10*damping, firstDamping)
		}
		if l.part.findsSupport() {
			if next = l.withLowRank(a, l.sparseFor(a, m).Sparse, m.basis); next.energy < m.energy {
				m = next
			}
		}
		if idle++; gain+before-m.energy > e.slight*before {
			idle = 0
		}
	}
	return m, nil
}

// sparseFor returns the sparse term that is nearest to what m's other term leaves.
func (l *learner) sparseFor(a matrix, m member) sparseTerm {
	return l.part.nearest(a.less(l.part.zero()).lessProduct(m.scaledU(), m.v))
}

// gaussNewton returns the damped change Δ of S that minimises
// ‖(I − UUᵀ)·(E − Δ)·(I − VVᵀ)‖, from conjugate gradients with Jacobi's scaling.
func (l *learner) gaussNewton(ctx context.Context, m member, damping float64) ([]float64, error) {
	places, left, right := rowfit.SupportOf(m.sparse), rowSquares(m.u), rowSquares(m.v)
	scales := make([]float64, 0, places.Len())
	values := planesOf(m.sparse)[0]
	for k, e := range placesOf(m.sparse) {
		scale := 1 / math.Sqrt(max((1-left[e.Row])*(1-right[e.Col]), 0)+rounding)
		if l.PSD && values[k] <= 0 && m.gradient[k] < 0 {
			scale = 0 // the entry rests on its bound
		}
		scales = append(scales, scale)
	}
	scales = slices.Repeat(scales, l.Field.Planes())
	scaled := func(v []float64) []float64 { return floats.MulTo(make([]float64, len(v)), scales, v) }
	products := productsOn(places)
	hessian := func(_ context.Context, dst, x dense.Mat) error {
		change := scaled(x.Col(0))
		image := m.normalPart(places, change, products(change))
		dense.Axpy(rounding, change, image)
		dst.SetCol(0, scaled(image))
		dst.AddScaled(damping, x)
		return nil
	}
	// An iterate that has not converged still leads downhill.
	x := dense.New(len(scales), 1)
	_, _ = krylov.CG(ctx, x, hessian, dense.Wrap(x.Rows, 1, scaled(m.gradient)), krylov.Options{Tol: stepTol, MaxIterations: stepLimit})
	return scaled(x.Data), context.Cause(ctx)
}

// curved returns Δ − ΔV·(Σ + UᵀΔV)⁻¹·UᵀΔ at the places: the step on the curve along
// which Σ⁻¹, not Σ, changes linearly.
//
// A term of L can hold a whole row b and column c, with S making up the entry h
// where they cross. It then adds c·bᵀ/h to the rest of the matrix, so the error is
// quadratic in 1/h, and the best h may lie beyond infinity.
func (m member) curved(change []float64) []float64 {
	places := rowfit.SupportOf(m.sparse)
	times := productsOn(places)(change)
	dv, ud := times(m.v, false), times(m.u, true).T()
	core := dense.TMul(m.u, dv)
	for j, value := range m.values {
		core.Real().Row(j)[j] += value
	}
	if dense.FactorLU(core).Solve(ud, false); !ud.Finite() {
		return change
	}
	bend := places.Sample(dv, ud.T())
	return floats.SubTo(bend, change, bend)
}

// productsOn returns the function that gives, for values on the places, the
// products with that matrix and its transpose.
func productsOn(places sparse.Support) func(values []float64) func(x dense.Mat, transpose bool) dense.Mat {
	transposed, from := places.T()
	return func(values []float64) func(dense.Mat, bool) dense.Mat {
		return func(x dense.Mat, transpose bool) dense.Mat {
			p, v := places, values
			if transpose {
				p, v = transposed, make([]float64, len(values))
				for k, plane := range p.Planes(v) {
					dense.Gather(plane, places.Planes(values)[k], from)
				}
				p.Column(v).Conjugate()
			}
			return sparseTimes(rowfit.Matrix(p, v), x)
		}
	}
}
