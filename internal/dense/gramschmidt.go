package dense

import "math"

// ProjectOut takes from y its part along the orthonormal columns of q, and returns
// the coordinates qᴴ·y of that part.
func ProjectOut(y, q Mat) Mat {
	c := TMul(q, y)
	Gemm(false, false, -1, q, c, 1, y)
	return c
}

// Orthonormalize finds the directions in which y reaches outside an orthonormal basis W by more than
// negligible, so that y = W·c + q·r with orthonormal q. The caller gives W as projectOut, which
// does what [ProjectOut] does. y is overwritten, and q is in its memory unless y is ill conditioned.
//
// This is block Gram–Schmidt, with the block made orthonormal between passes so that a
// wide range of scales costs no orthogonality. It is quickest if y has had a pass already.
func Orthonormalize(y Mat, negligible float64, projectOut func(Mat) Mat) (q, c, r Mat) {
	for pass := 1; ; pass++ {
		q, r = roughQR(y, negligible)
		removed := projectOut(q)
		if pass == 1 {
			c = Mul(removed, r)
		} else {
			Gemm(false, false, 1, removed, r, 1, c)
		}
		if removed.Norm() < 0.5 || pass == 3 {
			break
		}
		Gemm(false, false, 1, q.Clone(), r, 0, y)
	}
	// What still loses most of its length in a pass was rounding error.
	q, again := roughQR(q, 0.5)
	return q, c, Mul(again, r)
}

// roughQR returns y ≈ q·r, without the directions whose singular values
// are negligible. The columns of q, which may be y itself, are orthonormal to
// about 1e-6, and to rounding if y is well conditioned.
func roughQR(y Mat, negligible float64) (q, r Mat) {
	if y.Cols == 1 {
		norm := y.Norm()
		if norm <= negligible || math.IsInf(1/norm, 0) {
			return y.ColRange(0, 0), New(0, 1)
		}
		y.Scale(1 / norm)
		return y, Wrap(1, 1, []float64{norm})
	}
	if r, ok := Cholesky(Gram(y)); ok {
		inverse := InvertTriangular(r)
		if least := 1 / inverse.Norm(); least > 1e-5*r.Norm() && least*math.Sqrt(float64(y.Cols)) > 1.5*negligible {
			return MulInPlace(y, inverse), r
		}
	}
	u, s, v := SVD(y)
	rank := 0
	for rank < len(s) && s[rank] > negligible {
		rank++
	}
	r = v.ColRange(0, rank).T()
	r.ScaleRows(s[:rank])
	return u.ColRange(0, rank), r
}
