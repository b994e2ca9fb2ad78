package lowrank

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
)

// Rescaled implements [family.RescalableModel]. The usual factorisations err in
// proportion to the largest entry, which would wipe out the variables in small units.
// Pivoted Gram–Schmidt and Jacobi's method err in proportion to each row and column.
func (m *Model) Rescaled(left, right []float64) family.Model {
	ql, rl := scaledQR(m.u, left)
	qr, rr := ql, rl
	if !m.symmetric {
		qr, rr = scaledQR(m.v, right)
	}
	weighted := rl.Clone()
	weighted.ScaleCols(m.s)
	core := dense.MulT(weighted, rr)
	if m.symmetric {
		core.Symmetrize()
	}
	u, s, v := jacobi(core, m.symmetric)
	if m.symmetric {
		return NewEigen(dense.Mul(ql, u), s).sorted().fixSigns()
	}
	for j := range s {
		u.ColRange(j, j+1).Scale(math.Copysign(1, s[j]))
		s[j] = math.Abs(s[j])
	}
	return NewSVD(dense.Mul(ql, u), s, dense.Mul(qr, v)).sorted().fixSigns()
}

// scaledQR returns diag(scales)·f = q·r, for an f of full rank, by Gram–Schmidt with
// column pivoting. The rows of r fall in size.
func scaledQR(f dense.Mat, scales []float64) (q, r dense.Mat) {
	rest := f.Clone()
	rest.ScaleRows(scales)
	q, r = dense.New(f.Rows, f.Cols), dense.New(f.Cols, f.Cols)
	for j := range f.Cols {
		norms := rest.ColNorms()
		pivot := floats.MaxIdx(norms)
		column := rest.ColRange(pivot, pivot+1)
		q.ColRange(j, j+1).AddScaled(1/norms[pivot], column)
		column.Zero()
		r.Set(j, pivot, norms[pivot])
		for range 2 {
			r.RowRange(0, j+1).AddScaled(1, dense.ProjectOut(rest, q.ColRange(0, j+1)))
		}
	}
	return q, r
}

// jacobi returns a = u·diag(s)·vᵀ for a square a, which it overwrites, by the two-sided
// method of Jacobi and Kogbetliantz. The values have signs and no order. If a is
// symmetric, u equals v.
func jacobi(a dense.Mat, symmetric bool) (u dense.Mat, s []float64, v dense.Mat) {
	const maxSweeps = 40 // convergence is quadratic, and takes under ten
	n := a.Rows
	u, v = dense.Eye(n), dense.Eye(n)
	for sweep, rotated := 0, true; rotated && sweep < maxSweeps; sweep++ {
		rotated = false
		for q := range n {
			for p := range q {
				scale := math.Sqrt(math.Abs(a.At(p, p))) * math.Sqrt(math.Abs(a.At(q, q)))
				if max(math.Abs(a.At(p, q)), math.Abs(a.At(q, p))) <= roundoff*scale {
					continue
				}
				rotated = true
				if skew := a.At(p, q) - a.At(q, p); !symmetric && skew != 0 {
					g := givens{p, q, math.Atan(skew / (a.At(p, p) + a.At(q, q)))} // makes the 2×2 block symmetric
					g.onRows(a)
					g.onCols(u)
				}
				g := givens{p, q, 0}
				if off := a.At(p, q); off != 0 {
					g.angle = math.Atan(2*off/(a.At(q, q)-a.At(p, p))) / 2
				}
				g.onRows(a)
				g.onCols(a)
				g.onCols(u)
				g.onCols(v)
				a.Set(p, q, 0)
				a.Set(q, p, 0)
			}
		}
	}
	for j := range n {
		s = append(s, a.At(j, j))
	}
	return u, s, v
}

// givens is a rotation in the plane of two indices.
type givens struct {
	p, q  int
	angle float64
}

func (g givens) onRows(a dense.Mat) {
	sin, cos := math.Sincos(g.angle)
	x, y := a.Row(g.p), a.Row(g.q)
	for j := range x {
		x[j], y[j] = cos*x[j]-sin*y[j], sin*x[j]+cos*y[j]
	}
}

func (g givens) onCols(a dense.Mat) {
	sin, cos := math.Sincos(g.angle)
	for i := range a.Rows {
		row := a.Row(i)
		row[g.p], row[g.q] = cos*row[g.p]-sin*row[g.q], sin*row[g.p]+cos*row[g.q]
	}
}
