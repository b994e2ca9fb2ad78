package fft

import (
	"context"
	"runtime"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// lineWidth is how many neighbouring columns share a cache line.
const lineWidth = 8

// withBuffer calls use with n numbers of any value.
func withBuffer(n int, use func(buffer []float64)) {
	room := dense.Borrow(n)
	use(room.Data)
	room.Release()
}

// mapColumns sets each column of dst to a function of that column of x. dst
// may be x, and f must allow that too.
func mapColumns(ctx context.Context, dst, x dense.Mat, f func(dst, x []float64)) error {
	if x.Cols == 1 && x.Stride == 1 && dst.Stride == 1 && ctx.Err() == nil {
		f(dst.Data[:dst.Rows], x.Data[:x.Rows])
		return nil
	}
	// The padding keeps the columns of a group out of each other's cache sets.
	stride := max(dst.Rows, x.Rows)&^7 + 24
	group := func(lo, hi int) {
		withBuffer((hi-lo)*stride, func(buffer []float64) {
			columns := dense.Wrap(hi-lo, stride, buffer)
			in, out := columns.ColRange(0, x.Rows), columns.ColRange(0, dst.Rows)
			in.TransposeFrom(x.ColRange(lo, hi))
			for j := 0; j < hi-lo && ctx.Err() == nil; j++ {
				f(out.Row(j), in.Row(j))
			}
			dst.ColRange(lo, hi).TransposeFrom(out)
		})
	}
	threads := runtime.GOMAXPROCS(0)
	parallel.Range(x.Cols, min(lineWidth, (x.Cols+threads-1)/threads), func(lo, hi int) {
		if ctx.Err() == nil {
			group(lo, hi)
		}
	})
	return ctx.Err()
}
