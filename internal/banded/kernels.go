package banded

import "github.com/matprobe/matprobe/internal/dense"

// Panels are small, so these loops avoid calls, which would often cost more
// than the arithmetic.

// steps returns the distances between the rows and between the columns of a, or of aᵀ.
func steps(a dense.Mat, transpose bool) (row, col int) {
	if transpose {
		return 1, a.Stride
	}
	return a.Stride, 1
}

// subtractRows subtracts from dst the rows lo to hi−1 of b, with row j
// weighted by weights[j·step].
func subtractRows(dst, weights []float64, step int, b *dense.Mat, lo, hi int) {
	data, stride := b.Data, b.Stride
	if len(dst) >= 64 {
		for j := lo; j < hi; j++ {
			if w := weights[j*step]; w != 0 {
				dense.Axpy(-w, b.Row(j), dst)
			}
		}
		return
	}
	c := 0
	for ; c+4 <= len(dst); c += 4 {
		d := (*[4]float64)(dst[c:])
		s0, s1, s2, s3 := d[0], d[1], d[2], d[3]
		for j := lo; j < hi; j++ {
			w, src := weights[j*step], (*[4]float64)(data[j*stride+c:])
			s0, s1, s2, s3 = s0-w*src[0], s1-w*src[1], s2-w*src[2], s3-w*src[3]
		}
		d[0], d[1], d[2], d[3] = s0, s1, s2, s3
	}
	for ; c < len(dst); c++ {
		sum := dst[c]
		for j := lo; j < hi; j++ {
			sum -= weights[j*step] * data[j*stride+c]
		}
		dst[c] = sum
	}
}

// subtract sets c −= a·b, or c −= aᵀ·b.
func subtract(c, a, b dense.Mat, transpose bool) {
	if a.Empty() {
		return
	}
	if a.Rows*a.Cols > 32 && a.Rows*a.Cols*c.Cols > 128 {
		dense.Gemm(transpose, false, -1, a, b, 1, c)
		return
	}
	row, col := steps(a, transpose)
	for i := range c.Rows {
		subtractRows(c.Row(i), a.Data[i*row:], col, &b, 0, b.Rows)
	}
}

// solveLower solves in place with the strict lower triangle of t and a unit diagonal.
func solveLower(t, b dense.Mat, transpose bool) {
	if h, n := t.Rows/2, t.Rows; n > 8 && n*b.Cols >= 128 {
		t1, t2, b1, b2 := t.Slice(0, h, 0, h), t.Slice(h, n, h, n), b.RowRange(0, h), b.RowRange(h, n)
		if transpose {
			t1, t2, b1, b2 = t2, t1, b2, b1
		}
		solveLower(t1, b1, transpose)
		subtract(b2, t.Slice(h, n, 0, h), b1, transpose)
		solveLower(t2, b2, transpose)
		return
	}
	row, col := steps(t, transpose)
	for k := 1; k < t.Rows; k++ {
		i, lo, hi := k, 0, k
		if transpose {
			i, lo, hi = t.Rows-1-k, t.Rows-k, t.Rows
		}
		subtractRows(b.Row(i), t.Data[i*row:], col, &b, lo, hi)
	}
}
