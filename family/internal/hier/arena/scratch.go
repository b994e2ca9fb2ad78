// Package arena holds the matrices of work that goes node by node. They are small
// and many, and would otherwise keep the allocator as busy as the arithmetic.
package arena

import (
	"context"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// Scratch hands out the short-lived matrices of one task. A nil Scratch allocates
// matrices that last.
type Scratch struct {
	buffer []float64
	used   int
	qr     dense.Householder
}

// Heap is the scratch whose matrices last.
var Heap *Scratch

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// Get returns an empty scratch. Release it after use.
func Get() *Scratch { return scratches.Get().(*Scratch) }

// Release ends the life of w and of its matrices.
func (w *Scratch) Release() {
	w.Reset()
	scratches.Put(w)
}

// Reset ends the life of the matrices of w.
func (w *Scratch) Reset() { w.used = 0 }

// Each calls visit for 0, …, n−1 in parallel, each time with an empty scratch. It
// fails only if ctx ends.
func Each(ctx context.Context, n int, visit func(w *Scratch, i int)) error {
	parallel.Range(n, min(n/64, 64), func(lo, hi int) {
		w := Get()
		defer w.Release()
		for i := lo; i < hi && ctx.Err() == nil; i++ {
			visit(w, i)
			w.Reset()
		}
	})
	return context.Cause(ctx)
}

// Mat returns a real matrix with arbitrary contents.
func (w *Scratch) Mat(rows, cols int) dense.Mat {
	if w == nil {
		return dense.New(rows, cols)
	}
	start, size := w.used, rows*cols
	if w.used += (size + 7) &^ 7; w.used > len(w.buffer) {
		w.buffer = dense.Make[float64](w.used + w.used/2)
	}
	return dense.Mat{Rows: rows, Cols: cols, Stride: cols, Data: w.buffer[start : start+size]}
}

// MatIn is Mat in the given field. The methods below take that of their operands.
func (w *Scratch) MatIn(field dense.Field, rows, cols int) dense.Mat {
	if field == dense.Real {
		return w.Mat(rows, cols)
	}
	return field.Wrap(rows, cols, w.Mat(2*rows, cols).Data)
}

// Clone returns a copy of a.
func (w *Scratch) Clone(a dense.Mat) dense.Mat {
	m := w.MatIn(a.Field(), a.Rows, a.Cols)
	m.CopyFrom(a)
	return m
}

// T returns aᴴ.
func (w *Scratch) T(a dense.Mat) dense.Mat {
	m := w.MatIn(a.Field(), a.Cols, a.Rows)
	m.TransposeFrom(a)
	return m
}

// Stack returns a above b.
func (w *Scratch) Stack(a, b dense.Mat) dense.Mat {
	m := w.MatIn(a.Field()|b.Field(), a.Rows+b.Rows, a.Cols)
	m.RowRange(0, a.Rows).CopyFrom(a)
	m.RowRange(a.Rows, m.Rows).CopyFrom(b)
	return m
}

// Beside returns a to the left of b.
func (w *Scratch) Beside(a, b dense.Mat) dense.Mat {
	m := w.MatIn(a.Field()|b.Field(), a.Rows, a.Cols+b.Cols)
	m.ColRange(0, a.Cols).CopyFrom(a)
	m.ColRange(a.Cols, m.Cols).CopyFrom(b)
	return m
}

// Quadrants returns the matrix with a and b above c and d.
func (w *Scratch) Quadrants(a, b, c, d dense.Mat) dense.Mat {
	m := w.MatIn(dense.FieldOf(a, b, c, d), a.Rows+d.Rows, a.Cols+d.Cols)
	m.Slice(0, a.Rows, 0, a.Cols).CopyFrom(a)
	m.Slice(0, a.Rows, a.Cols, m.Cols).CopyFrom(b)
	m.Slice(a.Rows, m.Rows, 0, a.Cols).CopyFrom(c)
	m.Slice(a.Rows, m.Rows, a.Cols, m.Cols).CopyFrom(d)
	return m
}

// Product returns op(a)·op(b), where op takes the adjoint if asked.
func (w *Scratch) Product(transA, transB bool, a, b dense.Mat) dense.Mat {
	m := w.MatIn(productShape(transA, transB, &a, &b))
	dense.Gemm(transA, transB, 1, a, b, 0, m)
	return m
}

func productShape(transA, transB bool, a, b *dense.Mat) (field dense.Field, rows, cols int) {
	rows, cols = a.Rows, b.Cols
	if transA {
		rows = a.Cols
	}
	if transB {
		cols = b.Rows
	}
	return a.Field() | b.Field(), rows, cols
}

// Mul returns a·b.
func (w *Scratch) Mul(a, b dense.Mat) dense.Mat { return w.Product(false, false, a, b) }

// TMul returns aᴴ·b.
func (w *Scratch) TMul(a, b dense.Mat) dense.Mat { return w.Product(true, false, a, b) }

// MulT returns a·bᴴ.
func (w *Scratch) MulT(a, b dense.Mat) dense.Mat { return w.Product(false, true, a, b) }

// MulDiag returns diag(l, r)·m.
func (w *Scratch) MulDiag(l, r, m dense.Mat) dense.Mat {
	out := w.MatIn(l.Field()|r.Field()|m.Field(), l.Rows+r.Rows, m.Cols)
	dense.Gemm(false, false, 1, l, m.RowRange(0, l.Cols), 0, out.RowRange(0, l.Rows))
	dense.Gemm(false, false, 1, r, m.RowRange(l.Cols, m.Rows), 0, out.RowRange(l.Rows, out.Rows))
	return out
}

// QR returns the first cols columns of the square q in a = q·r, the rows of r that
// are not zero, and the determinant of q. The scratch must not be nil.
func (w *Scratch) QR(a dense.Mat, cols int) (q, r dense.Mat, det complex128) {
	q, r = w.MatIn(a.Field(), a.Rows, cols), w.MatIn(a.Field(), min(a.Rows, a.Cols), a.Cols)
	w.qr.Factor(a)
	w.qr.QInto(q, 0)
	w.qr.RInto(r)
	return q, r, w.qr.Det()
}
