package linop

import (
	"github.com/matprobe/matprobe/internal/banded"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// fullBand reports whether s is square and stores a band without gaps.
func (s *Sparse) fullBand() (banded.Full, bool) {
	s.bandOnce.Do(func() {
		if s.rows == s.cols && s.rowStart != nil {
			s.band, s.isBand = banded.FindFull(s.rowStart, s.col)
		}
	})
	return s.band, s.isBand
}

// mulBand multiplies one vector by a narrow full band, and reports whether it had those.
// It reads no indices, and needs no copy of the transpose.
func (s *Sparse) mulBand(dst, x dense.Mat, transpose bool) bool {
	if x.Stride != 1 || dst.Stride != 1 {
		return false
	}
	b, ok := s.fullBand()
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
		slide(dst.Data[lo:hi], x.Data[lo-before:hi+after], s.val[first:], b.Width(), step)
	})
	for k := range 2 * edge {
		i, sum := k+k/edge*(b.N-2*edge), 0.0
		for j := max(0, i-before); j <= min(b.N-1, i+after); j++ {
			row, col := i, j
			if transpose {
				row, col = j, i
			}
			sum += s.val[s.rowStart[row]+col-max(0, row-b.Lower)] * x.Data[j]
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
