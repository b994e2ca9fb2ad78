package sparse

import (
	"sync/atomic"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// Band is a square support that has every place from Lower left of the diagonal
// to Upper right of it, and no other. Its values can be walked without indices.
type Band struct{ N, Lower, Upper int }

// FullBand reports whether s is a Band, with at least one row that neither corner cuts short.
func (s Support) FullBand() (Band, bool) {
	n, rowStart, col := s.Rows, s.Start, s.Col
	if n < 1 || s.Cols != n || rowStart[1] == 0 || rowStart[n] == rowStart[n-1] {
		return Band{}, false
	}
	b := Band{n, rowStart[n] - rowStart[n-1] - 1, rowStart[1] - 1}
	if b.Width() > n || rowStart[n] != n*b.Width()-(b.Lower*(b.Lower+1)+b.Upper*(b.Upper+1))/2 {
		return Band{}, false
	}
	// With that many entries, it is enough that none lies outside.
	var outside atomic.Bool
	parallel.Range(n, 1<<15, func(lo, hi int) {
		from := rowStart[lo]
		for k, to := range rowStart[lo+1 : hi+1] {
			if i := lo + k; from == to || int(col[from]) < i-b.Lower || int(col[to-1]) > i+b.Upper {
				outside.Store(true)
				return
			}
			from = to
		}
	})
	return b, !outside.Load()
}

// Width returns the length of a whole row.
func (b Band) Width() int { return b.Lower + 1 + b.Upper }

// Whole reports whether neither corner cuts short any of the rows lo to hi−1.
func (b Band) Whole(lo, hi int) bool { return b.Lower <= lo && hi <= b.N-b.Upper }

// Start returns where the values of the whole row i start.
func (b Band) Start(i int) int { return i*b.Width() - b.Lower*(b.Lower+1)/2 }

// mulBand multiplies one real vector by a real, narrow, full band, and reports whether it had those.
// It reads no indices, and needs no copy of the transpose.
func (s *Matrix) mulBand(dst, x dense.Mat, transpose bool) bool {
	if x.Stride != 1 || dst.Stride != 1 || dense.FieldOf(dst, x)|s.Field() != dense.Real {
		return false
	}
	b, ok := s.FullBand()
	edge := b.Lower + b.Upper
	if !ok || 8*edge > b.N || edge > 32 {
		return false
	}
	before, after, step := b.Lower, b.Upper, 1
	if transpose {
		before, after, step = after, before, edge
	}
	parallel.Range(b.N-2*edge, 1<<14/b.Width(), func(lo, hi int) {
		lo, hi = lo+edge, hi+edge
		first := b.Start(lo)
		if transpose {
			first = b.Start(lo-before) + edge
		}
		slide(dst.Data[lo:hi], x.Data[lo-before:hi+after], s.re[first:], b.Width(), step)
	})
	for k := range 2 * edge {
		i, sum := k+k/edge*(b.N-2*edge), 0.0
		for j := max(0, i-before); j <= min(b.N-1, i+after); j++ {
			row, col := i, j
			if transpose {
				row, col = j, i
			}
			sum += s.re[s.layout.Start[row]+col-max(0, row-b.Lower)] * x.Data[j]
		}
		dst.Data[i] = sum
	}
	return true
}

// slide sets y[i] to the sum over k < width of val[i·width + k·step]·x[i+k].
func slide(y, x, val []float64, width, step int) {
	if width == 1 {
		x, val = x[:len(y)], val[:len(y)]
		for i := range y {
			y[i] = val[i] * x[i]
		}
		return
	}
	// Four rows at a time share their loads of x, and the cost of the loop.
	i := 0
	for ; i+4 <= len(y); i += 4 {
		v0 := val[i*width:][:(width-1)*step+1]
		v1, v2, v3 := val[(i+1)*width:][:len(v0)], val[(i+2)*width:][:len(v0)], val[(i+3)*width:][:len(v0)]
		var s0, s1, s2, s3 float64
		x0, x1, x2, at := x[i], x[i+1], x[i+2], 0
		for _, x3 := range x[i+3:][:width] {
			s0, s1, s2, s3 = s0+v0[at]*x0, s1+v1[at]*x1, s2+v2[at]*x2, s3+v3[at]*x3
			x0, x1, x2, at = x1, x2, x3, at+step
		}
		*(*[4]float64)(y[i:]) = [4]float64{s0, s1, s2, s3}
	}
	for ; i < len(y); i++ {
		y[i] = 0
		for k, v := range x[i:][:width] {
			y[i] += val[i*width+k*step] * v
		}
	}
}
