package dense

import "math"

// SVD returns the thin decomposition a = u·diag(s)·vᴴ, with s descending and
// accurate to the rounding errors of the largest. If a is not finite, all is NaN.
func SVD(a Mat) (u Mat, s []float64, v Mat) { return svd(a, a.Rows, a.Cols) }

// LeadingSVD is SVD with only the first k vectors on each side, which is
// quicker. It returns all the values.
func LeadingSVD(a Mat, k int) (u Mat, s []float64, v Mat) { return svd(a, k, k) }

// LeftSingular returns the u and s of SVD.
func LeftSingular(a Mat) (u Mat, s []float64) {
	u, s, _ = svd(a, a.Rows, 0)
	return u, s
}

// SingularValues returns the s of SVD.
func SingularValues(a Mat) []float64 {
	_, s, _ := svd(a, 0, 0)
	return s
}

// svd returns up to lefts columns in u and up to rights in v.
func svd(a Mat, lefts, rights int) (u Mat, s []float64, v Mat) {
	lefts, rights = min(lefts, a.Rows, a.Cols), min(rights, a.Rows, a.Cols)
	switch {
	case a.Empty():
		return a.field().New(a.Rows, 0), nil, a.field().New(a.Cols, 0)
	case isTall(a):
		return tallSVD(a, lefts, rights)
	case isTall(Mat{Rows: a.Cols, Cols: a.Rows}):
		v, s, u = tallSVD(a.T(), rights, lefts)
	case a.Rows < a.Cols:
		v, s, u = golubKahan(new(workspace).copyOf(&a, true), rights, lefts)
	default:
		u, s, v = golubKahan(new(workspace).copyOf(&a, false), lefts, rights)
	}
	return u, s, v
}

// tallSVD decomposes the triangular factor of a.
func tallSVD(a Mat, lefts, rights int) (u Mat, s []float64, v Mat) {
	if lefts == 0 {
		_, s, v = svd(RFactor(a), 0, rights)
		return a.field().New(a.Rows, 0), s, v
	}
	q, r := QR(a)
	if u, s, v = svd(r, lefts, rights); lefts < q.Cols {
		return Mul(q, u), s, v
	}
	MulInPlace(q, u)
	return q, s, v
}

// golubKahan reduces w, which is not wide, to a real bidiagonal matrix by
// reflections, and that to a diagonal one by the shifted QR iteration.
func golubKahan(w *workspace, lefts, rights int) (u Mat, s []float64, v Mat) {
	defer w.room.Release()
	f, m, n := w.field(), w.Rows, w.Cols
	if !w.Finite() {
		return f.undefined(m, lefts), Real.undefined(1, n).Data, f.undefined(n, rights)
	}
	b, left, right := bidiagonalize(&w.Mat)
	b.left, b.right = newRotations(n, lefts > 0), newRotations(n, rights > 0)
	iterate(b.d, b.e, b.step)

	s = make([]float64, n)
	for j, value := range b.d {
		s[j] = math.Abs(value) * w.unit
	}
	order := sortValues(s, -1)
	u, v = f.New(m, lefts), f.New(n, rights)
	if lefts > 0 {
		top, signs := u.Real().RowRange(0, n), b.e[:lefts]
		b.left.vectors(top, order)
		for j := range signs {
			signs[j] = math.Copysign(1, b.d[order[j]])
		}
		top.ScaleCols(signs)
		left.ApplyQ(u, false)
	}
	if rights > 0 {
		b.right.vectors(v.Real(), order)
		right.ApplyQ(v.RowRange(1, n), false)
	}
	return u, s, v
}

// bidiagonal has the diagonal d and above it e, and keeps the rotations applied to each side.
type bidiagonal struct {
	d, e        []float64
	left, right *rotations
}

// step makes one sweep over rows first to last.
func (b *bidiagonal) step(first, last int, negligible float64) {
	b.left.begin(first, last)
	b.right.begin(first, last)
	d, e := b.d[first:last+1], b.e[first:last+1]
	singular := false
	for i, v := range d {
		if math.Abs(v) <= negligible {
			d[i], singular = 0, true
		}
	}
	if singular {
		b.sweepUnshifted(d, e)
	} else {
		b.sweepShifted(d, e)
	}
}

// sweepShifted shifts by the smaller singular value of the trailing 2×2 block, and chases the bulge down.
func (b *bidiagonal) sweepShifted(d, e []float64) {
	n := len(d) - 1
	p, q, r := math.Abs(d[n-1]), math.Abs(d[n]), e[n-1]
	shift := 2 * p * q / (math.Sqrt((p+q)*(p+q)+r*r) + math.Sqrt((p-q)*(p-q)+r*r))
	x, bulge := (math.Abs(d[0])-shift)*(math.Copysign(1, d[0])+shift/d[0]), e[0]
	for i := range n {
		t, length := givens(x, bulge)
		b.right.add(t)
		if i > 0 {
			e[i-1] = length
		}
		x, e[i] = t.apply(d[i], e[i])
		bulge, d[i+1] = t.sin*d[i+1], t.cos*d[i+1]

		t, d[i] = givens(x, bulge)
		b.left.add(t)
		x, d[i+1] = t.apply(e[i], d[i+1])
		bulge, e[i+1] = t.sin*e[i+1], t.cos*e[i+1]
	}
	e[n-1] = x
}

// sweepUnshifted is the zero-shift sweep of Demmel and Kahan. It moves an exact
// zero of the diagonal to the end and decouples it, which a shifted sweep cannot.
func (b *bidiagonal) sweepUnshifted(d, e []float64) {
	n := len(d) - 1
	left, right := rotation{1, 0}, rotation{1, 0}
	for i := range n {
		var length float64
		right, length = givens(d[i]*right.cos, e[i])
		if i > 0 {
			e[i-1] = left.sin * length
		}
		left, d[i] = givens(left.cos*length, d[i+1]*right.sin)
		b.right.add(right)
		b.left.add(left)
	}
	end := d[n] * right.cos
	d[n], e[n-1] = end*left.cos, end*left.sin
}
