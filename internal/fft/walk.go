package fft

import (
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// load applies the top of the tree to the coefficients that are x from offset
// on, and zero elsewhere.
func (t *tree) load(z dense.Mat, x []float64, offset int) {
	t.panels(x, offset, func(panel dense.Mat, row, col int) {
		dense.Gemm(false, false, 1, t.split.ColRange(row, row+panel.Rows), panel, 0, z.ColRange(col, col+panel.Cols))
	})
}

// store undoes load, for the coefficients from offset on that dst has room for.
func (t *tree) store(dst []float64, offset int, z dense.Mat) {
	t.panels(dst, offset, func(panel dense.Mat, row, col int) {
		dense.Gemm(false, false, 1, t.merge.RowRange(row, row+panel.Rows), z.ColRange(col, col+panel.Cols), 0, panel)
	})
}

// panels lays the coefficients out in rows as long as a block, and passes use
// the part that x covers, as rectangles that together span every column once.
func (t *tree) panels(x []float64, offset int, use func(panel dense.Mat, row, col int)) {
	end := offset + len(x)
	parallel.Range(t.width, sharedSize/2, func(col, limit int) {
		for col < limit {
			next := limit
			for _, edge := range [2]int{offset % t.width, end % t.width} {
				if edge > col {
					next = min(next, edge)
				}
			}
			first := (offset - col + t.width - 1) / t.width
			panel := dense.Mat{Rows: (end-col+t.width-1)/t.width - first, Cols: next - col, Stride: t.width}
			if panel.Rows > 0 {
				panel.Data = x[first*t.width+col-offset:]
			}
			use(panel, first, col)
			col = next
		}
	})
}

// pass is a trip through the tree below its top. It goes depth first, so that
// each leaf has all its work done while it is in cache.
type pass struct {
	down bool         // evaluate
	leaf func(p part) // work on some values, possibly beside other calls; may be nil
	up   bool         // interpolate
}

// part is the values that lie below one node.
type part struct{ block, offset, size int }

// of views the part of z as a complex vector.
func (p part) of(z dense.Mat) dense.Mat {
	re := z.Data[2*p.block*z.Stride+p.offset:]
	return dense.FromPlanes(dense.Wrap(1, p.size, re), dense.Wrap(1, p.size, re[z.Stride:]))
}

func (t *tree) walk(z dense.Mat, do pass) {
	parallel.Range(t.blocks, (sharedSize+t.width-1)/t.width, func(lo, hi int) {
		for b := lo; b < hi; b++ {
			t.visit(z, do, part{b, 0, t.width}, 0)
		}
	})
}

func (t *tree) visit(z dense.Mat, do pass, p part, depth int) {
	re, at := z.Data[2*p.block*z.Stride+p.offset:], p.block*t.width+p.offset
	re, im := re[:p.size], re[z.Stride:][:p.size]
	level := func(d int, merge bool) {
		if d == len(t.levels) {
			dense.LastRadix4(re, im, t.last[at/16:][:p.size/16], merge)
		} else {
			size := t.width >> (2 * d)
			dense.Radix4(re, im, t.levels[d][at/size:][:p.size/size], merge)
		}
	}
	deepest := depth
	if p.size <= leafSize {
		deepest = len(t.levels)
	}
	for d := depth; do.down && d <= deepest; d++ {
		level(d, false)
	}
	if p.size > leafSize {
		t.visitChildren(z, do, p, depth)
	} else if do.leaf != nil {
		do.leaf(p)
	}
	for d := deepest; do.up && d >= depth; d-- {
		level(d, true)
	}
}

func (t *tree) visitChildren(z dense.Mat, do pass, p part, depth int) {
	size := p.size / 4
	parallel.Range(4, (sharedSize+size-1)/size, func(lo, hi int) {
		for q := lo; q < hi; q++ {
			t.visit(z, do, part{p.block, p.offset + q*size, size}, depth+1)
		}
	})
}

// evaluate sets z to the values of the polynomial whose first coefficients are x.
func (t *tree) evaluate(z dense.Mat, x []float64) {
	t.load(z, x, 0)
	t.walk(z, pass{down: true})
}

// valuesOf is evaluate into new room.
func (t *tree) valuesOf(x []float64) dense.Mat {
	z := t.newValues()
	t.evaluate(z, x)
	return z
}

// filter evaluates the coefficients x, lets change work on the values, and
// interpolates into dst, which may be x.
func (t *tree) filter(dst []float64, to int, x []float64, from int, change func(values dense.Mat, p part)) {
	t.borrow(func(z dense.Mat) {
		t.load(z, x, from)
		t.walk(z, pass{down: true, leaf: func(p part) { change(p.of(z), p) }, up: true})
		t.store(dst, to, z)
	})
}

// times returns the change that multiplies values by the given ones.
func times(factors dense.Mat) func(values dense.Mat, p part) {
	return func(values dense.Mat, p part) { dense.ComplexProduct{}.Into(values, values, p.of(factors)) }
}
