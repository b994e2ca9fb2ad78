package dense

import "math"

// SymEig returns the eigenvalues of (a + aᴴ)/2, ascending, and its orthonormal
// eigenvectors as columns. If a is not finite, all is NaN.
func SymEig(a Mat) (values []float64, vectors Mat) { return symEig(a, true) }

// SymEigValues returns the values of SymEig.
func SymEigValues(a Mat) []float64 {
	values, _ := symEig(a, false)
	return values
}

func symEig(a Mat, wantVectors bool) (values []float64, vectors Mat) {
	n := a.Rows
	a.mustBe(n, n)
	if n == 0 {
		return nil, a.field().New(0, 0)
	}
	if !a.Finite() {
		return Real.undefined(1, n).Data, a.field().undefined(n, n)
	}
	w := new(workspace).copyOf(&a, false)
	defer w.room.Release()
	w.Symmetrize()
	t, q := tridiagonalize(&w.Mat)
	t.record = newRotations(n, wantVectors)
	iterate(t.d, t.e, t.step)
	scale(w.unit, t.d)
	if order := sortValues(t.d, 1); wantVectors {
		vectors = a.field().New(n, n)
		t.record.vectors(vectors.Real(), order)
		q.ApplyQ(vectors.RowRange(1, n), false)
	}
	return t.d, vectors
}

// tridiagonal is symmetric, with the diagonal d and beside it e, and keeps the rotations applied to it.
type tridiagonal struct {
	d, e   []float64
	record *rotations
}

// step makes one QR sweep over rows first to last, with Wilkinson's shift.
func (t *tridiagonal) step(first, last int, _ float64) {
	t.record.begin(first, last)
	d, e := t.d[first:last+1], t.e[first:last+1]
	n := last - first
	gap, coupling := (d[n-1]-d[n])/2, e[n-1]*e[n-1]
	shift := d[n] - coupling/(gap+math.Copysign(math.Sqrt(gap*gap+coupling), gap))
	x, bulge := d[0]-shift, e[0]
	for i := range n {
		g, length := givens(x, bulge)
		t.record.add(g)
		if i > 0 {
			e[i-1] = length
		}
		mixed := g.sin*(d[i+1]-d[i]) + 2*g.cos*e[i]
		d[i] += g.sin * mixed
		d[i+1] -= g.sin * mixed
		x = g.cos*mixed - e[i]
		bulge, e[i+1] = g.sin*e[i+1], g.cos*e[i+1]
	}
	e[n-1] = x
}
