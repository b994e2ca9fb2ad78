package rowfit

import (
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/sparse"
)

// RegressBand is [Regress] on a band, for more than 2·halfWidth pairs whose inputs
// are white. Neighbouring rows share their normal equations, so a row of w places
// costs only w³/3 operations.
func RegressBand(halfWidth int, x, y dense.Mat) (sparse.Support, []float64) {
	s := sparse.Support{Rows: y.Rows, Cols: x.Rows, Start: make([]int, y.Rows+1)}
	span := func(i int) (lo, hi int) { return min(max(i-halfWidth, 0), s.Cols), min(i+halfWidth+1, s.Cols) }
	for i := range s.Rows {
		for j, end := span(i); j < end; j++ {
			s.Col = append(s.Col, int32(j))
		}
		s.Start[i+1] = len(s.Col)
	}
	field := dense.FieldOf(x, y)
	values := s.Zeros(field)
	all := field.Wrap(s.Len(), 1, values)
	parallel.Range(s.Rows, halfWidth+1, func(top, bottom int) {
		first, _ := span(top)
		_, last := span(bottom - 1)
		gram, room := dense.Gram(x.RowRange(first, last).T()), field.New(2*halfWidth+1, 2*halfWidth+1)
		for i := top; i < bottom; i++ {
			lo, hi := span(i)
			inputs, r := x.RowRange(lo, hi), room.Slice(0, hi-lo, 0, hi-lo)
			if r.CopyFrom(gram.Slice(lo-first, hi-first, lo-first, hi-first)); !dense.CholeskyInPlace(r) {
				continue
			}
			row, residual := all.RowRange(s.Start[i], s.Start[i+1]), field.Promote(y.RowRange(i, i+1).T())
			for range 2 { // the second pass restores the digits that the normal equations lose
				step := dense.Mul(inputs, residual)
				dense.SolveCholesky(r, step)
				row.AddScaled(1, step)
				dense.Gemm(true, false, -1, inputs, step, 1, residual)
			}
		}
	})
	all.Conjugate() // each row was solved for as its adjoint
	return s, values
}
