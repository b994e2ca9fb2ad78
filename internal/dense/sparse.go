package dense

import "github.com/matprobe/matprobe/internal/parallel"

// SparseMul sets dst = S·x. Row i of S has the values val[rowStart[i]:rowStart[i+1]]
// in the columns that the same stretch of col names.
func SparseMul(dst Mat, rowStart []int, col []int32, val []float64, x Mat) {
	SparseMulC(dst, rowStart, col, val, nil, x)
}

// SparseMulC is SparseMul for values with the imaginary parts valImag, unless that is nil.
func SparseMulC(dst Mat, rowStart []int, col []int32, val, valImag []float64, x Mat) {
	dst.mustBe(len(rowStart)-1, x.Cols)
	if dst.imag == nil && (x.imag != nil || valImag != nil) {
		panic(errNotComplex)
	}
	if dst.Empty() {
		return
	}
	perRow := 1 + (rowStart[dst.Rows]-rowStart[0])/dst.Rows
	grain := 4 * streamChunk / (perRow * max(8, x.Cols))
	parallel.Range(dst.Rows, grain, func(lo, hi int) {
		rows, start := dst.RowRange(lo, hi), rowStart[lo:hi+1]
		inPlanes(rows, x, func(dst, x Mat) { sparseRows(dst, start, col, val, x) })
		if valImag == nil {
			return
		}
		part, room := Real.Borrow(rows.Rows, rows.Cols)
		defer room.Release()
		for p := range x.Field().Planes() {
			sparseRows(part, start, col, valImag, x.Plane(p))
			rows.Plane(1-p).AddScaled(float64(1-2*p), part)
		}
	})
}

// SparseRow is a row vector that holds Values, plus i times Imag unless that is nil, at
// the places that Index names.
type SparseRow struct {
	Index        []int32
	Values, Imag []float64
}

// Gather adds c·r·x to row i of dst, which r must not name if dst is x.
func (r SparseRow) Gather(dst *Mat, i int, c float64, x *Mat) { r.gather(AsIs, dst, i, c, x) }

// Scatter adds c·rᴴ times row i of x to dst. If dst is x, r must not name i.
func (r SparseRow) Scatter(dst *Mat, c float64, x *Mat, i int) { r.scatter(Adjoint, dst, c, x, i) }

// GatherConjugate is Gather for the conjugate of r.
func (r SparseRow) GatherConjugate(dst *Mat, i int, c float64, x *Mat) {
	r.gather(Conjugated, dst, i, c, x)
}

// ScatterPlain is Scatter with rᵀ for rᴴ.
func (r SparseRow) ScatterPlain(dst *Mat, c float64, x *Mat, i int) {
	r.scatter(PlainTransposed, dst, c, x, i)
}

func (r *SparseRow) gather(op Op, dst *Mat, i int, c float64, x *Mat) {
	switch {
	case dst.imag != nil || x.imag != nil || r.Imag != nil:
		r.inPlanes(op, dst, c, x, i)
	case x.Cols == 1:
		entries, stride, values, sum := x.Data, x.Stride, r.Values[:len(r.Index)], 0.0
		for k, j := range r.Index {
			sum += values[k] * entries[int(j)*stride]
		}
		dst.Data[i*dst.Stride] += c * sum
	case len(r.Index) > 0 && x.Cols > 0:
		indexedRows(false, c, r.Index, r.Values, x.Rows, x.from(0, 0), dst.from(i, 0).data[:x.Cols])
	}
}

func (r *SparseRow) scatter(op Op, dst *Mat, c float64, x *Mat, i int) {
	switch {
	case dst.imag != nil || x.imag != nil || r.Imag != nil:
		r.inPlanes(op, dst, c, x, i)
	case x.Cols == 1:
		entries, stride, values, weight := dst.Data, dst.Stride, r.Values[:len(r.Index)], c*x.Data[i*x.Stride]
		for k, j := range r.Index {
			entries[int(j)*stride] += values[k] * weight
		}
	case len(r.Index) > 0 && x.Cols > 0:
		indexedRows(true, c, r.Index, r.Values, dst.Rows, dst.from(0, 0), x.from(i, 0).data[:dst.Cols])
	}
}

// inPlanes scatters if op transposes, and else gathers, for a complex dst.
func (r *SparseRow) inPlanes(op Op, dst *Mat, c float64, x *Mat, i int) {
	if dst.mustHold(Complex); len(r.Index) == 0 || x.Cols == 0 {
		return
	}
	if x.Cols == 1 && r.Imag != nil && x.imag != nil {
		r.onVector(op, dst, c, x, i)
		return
	}
	re, im, fromRe, fromIm, n := dst.re(), dst.im(), x.re(), x.im(), x.Cols
	term := func(to corner, c float64, values []float64, from corner) {
		switch {
		case values == nil || from.data == nil:
		case op.transposes():
			indexedRows(true, c, r.Index, values, dst.Rows, to, from.row(i, n))
		default:
			indexedRows(false, c, r.Index, values, x.Rows, from, to.row(i, n))
		}
	}
	term(re, c, r.Values, fromRe)
	term(im, c, r.Values, fromIm)
	term(im, c*op.sign(), r.Imag, fromRe)
	term(re, -c*op.sign(), r.Imag, fromIm)
}

// onVector is inPlanes for a single column, where all is complex.
func (r *SparseRow) onVector(op Op, dst *Mat, c float64, x *Mat, i int) {
	re, im, sign := r.Values[:len(r.Index)], r.Imag[:len(r.Index)], op.sign()
	toRe, fromRe := dst.re().data, x.re().data
	toIm, fromIm := dst.im().data[:len(toRe)], x.im().data[:len(fromRe)]
	if op.transposes() {
		u, v, stride := c*fromRe[i*x.Stride], c*fromIm[i*x.Stride], dst.Stride
		for k, j := range r.Index {
			toRe[int(j)*stride] += re[k]*u - im[k]*(sign*v)
			toIm[int(j)*stride] += re[k]*v + im[k]*(sign*u)
		}
		return
	}
	var byRe, byIm complex128
	for k, j := range r.Index {
		u, v := fromRe[int(j)*x.Stride], fromIm[int(j)*x.Stride]
		byRe, byIm = byRe+complex(re[k]*u, re[k]*v), byIm+complex(im[k]*u, im[k]*v)
	}
	toRe[i*dst.Stride] += c * (real(byRe) - sign*imag(byIm))
	toIm[i*dst.Stride] += c * (imag(byRe) + sign*real(byIm))
}

// indexedRowsPortable adds c·r·m to row, or with scatter set c·rᵀ·row to m, for the
// sparse row r of the given values.
func indexedRowsPortable(scatter bool, c float64, index []int32, values []float64, m corner, row []float64) {
	for k, j := range index {
		if scatter {
			Axpy(c*values[k], row, m.row(int(j), len(row)))
		} else {
			Axpy(c*values[k], m.row(int(j), len(row)), row)
		}
	}
}
