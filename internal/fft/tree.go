// Package fft provides Fourier transforms of any length, and products with
// Toeplitz, Hankel and circulant matrices, in O(n log n) time.
//
// Each column of a block is transformed on its own, so its result does not
// depend on its neighbours or on the number of threads.
package fft

import (
	"math"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// tree evaluates a polynomial of n = r·4ᵏ complex coefficients at the n roots
// of xⁿ − c. The top of the tree splits that modulus into r factors, by a
// product with a small matrix. Each node below splits its modulus xᵐ − w⁴ into
// the four factors x^(m/4) − w·iᵠ, so a whole block shares one twiddle w. The
// values come out scrambled, which a convolution never needs to undo.
//
// Coefficients are held as n real parts followed by n imaginary parts. Values
// are held as a matrix with two rows, real and imaginary, for each of the r blocks.
type tree struct {
	n, blocks, width int
	modulus          modulus

	split, merge dense.Mat          // the top and its inverse, which has the factor 1/n
	levels       [][]dense.Twiddles // of the nodes at each depth, from left to right
	last         []dense.FourRoots  // of the nodes below those
	spare        sync.Pool          // of *dense.Mat, for values
}

// modulus names the constant c of xⁿ − c, as a number of quarter turns.
type modulus int

const (
	cyclic     modulus = iota // xⁿ − 1
	rightAngle                // xⁿ − i
)

const (
	mostBlocks = 7       // the top costs as many multiplications for each value
	leafSize   = 1 << 10 // values that stay in the first-level cache
	sharedSize = 1 << 12 // values that are worth handing to another thread
)

var trees sync.Map // of func() *tree, by length and modulus

// treeFor returns the shared tree of the least length that reaches n.
func treeFor(n int, m modulus) *tree {
	blocks, width := dimensions(n)
	build, _ := trees.LoadOrStore([2]int{blocks * width, int(m)}, sync.OnceValue(func() *tree { return newTree(blocks, width, m) }))
	return build.(func() *tree)()
}

func dimensions(n int) (blocks, width int) {
	for width = 16; width*mostBlocks < n; {
		width *= 4
	}
	return max(1, (n+width-1)/width), width
}

func newTree(blocks, width int, m modulus) *tree {
	t := &tree{n: blocks * width, blocks: blocks, width: width, modulus: m, split: dense.New(2*blocks, 2*blocks)}
	t.spare.New = func() any { return new(t.newValues()) }
	angles := t.topAngles()
	for b, angle := range angles {
		for j := range blocks {
			c := turn(angle*j, 4*t.n)
			t.split.Set(2*b, j, real(c))
			t.split.Set(2*b+1, j, imag(c))
			t.split.Set(2*b, blocks+j, -imag(c))
			t.split.Set(2*b+1, blocks+j, real(c))
		}
	}
	t.merge = t.split.T()
	t.merge.Scale(1 / float64(t.n))

	for ; 4*len(angles) < t.n; angles = t.anglesBelow(angles) {
		level := make([]dense.Twiddles, len(angles))
		each(len(level), func(b int) {
			w := angles[b] / 4
			level[b] = dense.Twiddles{W1: turn(w, 4*t.n), W2: turn(2*w, 4*t.n), W3: turn(3*w, 4*t.n)}
		})
		t.levels = append(t.levels, level)
	}
	t.last = make([]dense.FourRoots, len(angles)/4)
	each(len(angles), func(b int) {
		w := turn(angles[b]/4, 4*t.n)
		t.last[b/4].Re[b%4], t.last[b/4].Im[b%4] = real(w), imag(w)
	})
	return t
}

// topAngles returns the constant of each block's modulus, in 4n-ths of a turn.
func (t *tree) topAngles() []int {
	angles := make([]int, t.blocks)
	for b := range angles {
		angles[b] = (int(t.modulus) + 4*b) * t.width
	}
	return angles
}

// anglesBelow returns the same for the children of some nodes.
func (t *tree) anglesBelow(angles []int) []int {
	below := dense.Make[int](4 * len(angles))[:0]
	for _, a := range angles {
		below = append(below, a/4, a/4+2*t.n, a/4+t.n, a/4+3*t.n)
	}
	return below
}

// newValues returns room for values.
func (t *tree) newValues() dense.Mat { return dense.New(2*t.blocks, t.stride()).ColRange(0, t.width) }

// stride pads the rows of values, to keep them out of each other's cache sets.
func (t *tree) stride() int { return t.width + 8 + min(t.width/4&^7, 256) }

// borrow calls use with room for values, which holds anything.
func (t *tree) borrow(use func(z dense.Mat)) {
	z := t.spare.Get().(*dense.Mat)
	use(*z)
	t.spare.Put(z)
}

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
	return dense.Mat{Rows: 2, Cols: p.size, Stride: z.Stride, Data: z.Data[2*p.block*z.Stride+p.offset:]}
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

// turn returns exp(2πi·k/n), for k ≥ 0, exactly at the quarter turns.
func turn(k, n int) complex128 {
	quarters := (8*k + n) / (2 * n)
	sin, cos := math.Sincos(math.Pi / 2 * (float64(4*k-quarters*n) / float64(n)))
	return complex(cos, sin) * [4]complex128{1, 1i, -1, -1i}[quarters&3]
}

// each calls f(0), …, f(n−1), which are quick, in any order.
func each(n int, f func(i int)) {
	parallel.Range(n, sharedSize, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			f(i)
		}
	})
}
