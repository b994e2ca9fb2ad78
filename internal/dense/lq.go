package dense

import "math"

// LQ finds the triangles of many small matrices in turn, each of which fits in the
// cache. It is about three times as quick there as [Householder]. The zero value works.
type LQ struct {
	a                 Mat // padded with zeros to whole blocks of rows and whole vectors
	room, interleaved []float64
}

// lqBlock is how many reflections are applied at once.
const lqBlock = 4

// Reset returns a real zero matrix for the caller to fill, with no more rows than columns.
// The squares of its entries must be in range.
func (f *LQ) Reset(rows, cols int) Mat { return f.ResetIn(Real, rows, cols) }

// ResetIn is Reset in the given field.
func (f *LQ) ResetIn(field Field, rows, cols int) Mat {
	height, stride := roundUp(rows, lqBlock)+lqBlock, padded(cols)
	f.room = zeroed(f.room, field.Planes()*height*stride)
	f.a.lay(field, height, cols, stride, f.room)
	f.a.Rows = rows
	return f.a
}

func vectorLanes() int {
	if active == avx512 {
		return 8
	}
	return 4
}

// Factor overwrites that matrix a, and returns a lower triangle l with l·lᴴ = a·aᴴ. What
// lies above its diagonal means nothing.
func (f *LQ) Factor() Mat { return f.FactorStairs(f.a.Cols) }

// FactorStairs is Factor for a matrix whose row i is zero from column tread·(i+1) on.
func (f *LQ) FactorStairs(tread int) Mat {
	if f.a.imag == nil {
		f.factorReal(tread)
	} else {
		f.factorComplex(tread)
	}
	return f.a.ColRange(0, f.a.Rows)
}

func (f *LQ) factorReal(tread int) {
	a, lanes := &f.a, vectorLanes()
	v := corner{f.room[roundUp(a.Rows, lqBlock)*a.Stride:], a.Stride}
	for j := 0; j < a.Rows; j += lqBlock {
		var block, before [lqBlock][lqBlock]float64
		y, start, end := a.from(j, 0), j&^(lanes-1), roundUp(min(tread*(j+lqBlock), a.Cols), lanes)
		fourReflections(end-j, y.from(0, j), v.from(0, j), &block)
		for i := 0; start < j && i < lqBlock; i++ { // the reflections are zero before column j
			before[i] = [lqBlock]float64(y.from(i, start).data)
			clear(y.from(i, start).data[:lqBlock])
			clear(v.from(i, start).data[:lqBlock])
		}
		if rest := a.Rows - j - lqBlock; rest > 0 {
			blockReflect(rest, end-start, v.from(0, start), y.from(0, start), y.from(lqBlock, start))
		}
		for i := range lqBlock {
			*(*[lqBlock]float64)(y.from(i, start).data) = before[i]
			*(*[lqBlock]float64)(y.from(i, j).data) = block[i]
		}
	}
}

// Substitute replaces the row r by r·l⁻¹, for the leading part of the triangle. Where a row
// of a was lost in those before it, the entry is 0.
func (f *LQ) Substitute(r Mat) {
	if r.mustBe(1, r.Cols); r.field() != f.a.field() {
		f.Substitute(r.Imag())
		r = r.Real()
	}
	x, l := r.line(0, 0, r.Cols), planar{f.a.re(), f.a.im()}
	for j := r.Cols - 1; j >= 0; j-- {
		row, im := l.re.row(j, j+1), []float64(nil)
		size := math.Abs(row[0])
		if x.im != nil {
			im = l.im.row(j, j+1)
			size += math.Abs(im[0])
		}
		if !(math.Abs(row[j]) > 16*epsilon*size) {
			r.SetC(0, j, 0)
			continue
		}
		x.re[j] /= row[j]
		if Axpy(-x.re[j], row[:j], x.re[:j]); im != nil {
			x.im[j] /= row[j]
			Axpy(-x.re[j], im[:j], x.im[:j])
			Axpy(-x.im[j], row[:j], x.im[:j])
			Axpy(x.im[j], im[:j], x.re[:j])
		}
	}
}

// fourReflectionsPortable finds the reflections that make four rows a of length n lower
// triangular, and sets l to that triangle. Their product is I − vᵀ·a for the new a.
func fourReflectionsPortable(n int, a, v corner, l *[lqBlock][lqBlock]float64) {
	for j := range lqBlock {
		x := a.row(j, n)
		l[j] = [lqBlock]float64(x)
		clear(x[:j])
		squares := Dot(x, x)
		l[j][j] = -math.Copysign(math.Sqrt(squares), x[j])
		tau := 1 / (squares - l[j][j]*x[j] + 0x1p-1000)
		x[j] -= l[j][j]
		clear(v.row(j, n))
		Axpy(tau, x, v.row(j, n))
		for i := range lqBlock {
			if i != j {
				Axpy(-Dot(a.row(i, n), v.row(j, n)), x, a.row(i, n))
			}
		}
	}
}

// blockReflectPortable multiplies the m×n b by I − vᵀ·y, for four rows v and y.
func blockReflectPortable(m, n int, v, y, b corner) {
	for i := range m {
		var weights [lqBlock]float64
		for k := range weights {
			weights[k] = -Dot(b.row(i, n), v.row(k, n))
		}
		addRows(weights[:], y, b.row(i, n))
	}
}
