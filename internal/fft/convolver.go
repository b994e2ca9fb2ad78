package fft

import (
	"context"
	"fmt"

	"github.com/matprobe/matprobe/internal/dense"
)

// Convolver multiplies by a real Toeplitz matrix, a Hankel matrix or a sum of
// the two. It is safe for concurrent use.
//
// A product of real polynomials modulo x²ⁿ + 1 is known from their product
// modulo xⁿ − i, so a real column takes a complex transform of half its padded
// length. Reversing a column conjugates its values, so the Hankel part shares
// that transform. The product with a column starts at the power cols − 1.
type Convolver struct {
	rows, cols       int
	tree             *tree
	toeplitz, hankel dense.Mat // values; empty for a part that is absent
}

// NewConvolver returns the rows×cols matrix with the entries
// diagonals[i−j+cols−1] + antidiagonals[i+j]. Each slice has the length
// rows+cols−1, or one of them is nil. Neither is kept.
func NewConvolver(rows, cols int, diagonals, antidiagonals []float64) *Convolver {
	c := &Convolver{rows: rows, cols: cols, tree: treeForProducts(rows, cols)}
	if diagonals != nil {
		c.toeplitz = c.tree.valuesOf(c.checked(diagonals))
	}
	if antidiagonals != nil || diagonals == nil {
		withBuffer(2*c.tree.n, func(shifted []float64) {
			clear(shifted)
			wrapped := c.checked(antidiagonals)[copy(shifted[cols-1:], antidiagonals):]
			dense.Axpy(-1, wrapped, shifted[:len(wrapped)])
			c.hankel = c.tree.valuesOf(shifted)
		})
	}
	return c
}

func treeForProducts(rows, cols int) *tree { return treeFor((rows+cols)/2, rightAngle) }

func (c *Convolver) checked(diagonals []float64) []float64 {
	if len(diagonals) != c.rows+c.cols-1 {
		panic(fmt.Sprintf("fft: %d diagonals for a %d×%d matrix", len(diagonals), c.rows, c.cols))
	}
	return diagonals
}

// Mul sets dst = A·x, or dst = Aᵀ·x if transpose is set. dst may be x. The
// only error is that of ctx.
func (c *Convolver) Mul(ctx context.Context, dst, x dense.Mat, transpose bool) error {
	rows, cols, to, from := c.rows, c.cols, c.cols-1, 0
	if transpose {
		rows, cols, to, from = cols, rows, from, to
	}
	if dst.Rows != rows || x.Rows != cols || dst.Cols != x.Cols {
		panic(fmt.Sprintf("fft: %d×%d = %d×%d · %d×%d", dst.Rows, dst.Cols, rows, cols, x.Rows, x.Cols))
	}
	multiply := func(values dense.Mat, p part) {
		switch {
		case c.hankel.Empty():
			dense.ComplexProduct{Conjugate: transpose}.Into(values, values, p.of(c.toeplitz))
		case c.toeplitz.Empty():
			dense.ComplexProduct{Conjugate: true}.Into(values, p.of(c.hankel), values)
		default:
			c.multiplyByBoth(values, p, transpose)
		}
	}
	return mapColumns(ctx, dst, x, func(dst, x []float64) { c.tree.filter(dst, to, x, from, multiply) })
}

func (c *Convolver) multiplyByBoth(values dense.Mat, p part, transpose bool) {
	withBuffer(2*p.size, func(room []float64) {
		original := dense.Complex.Wrap(1, p.size, room)
		original.CopyFrom(values)
		dense.ComplexProduct{Conjugate: transpose}.Into(values, values, p.of(c.toeplitz))
		dense.ComplexProduct{Conjugate: true, Add: true}.Into(values, p.of(c.hankel), original)
	})
}
