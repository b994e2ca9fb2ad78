// Package krylov solves linear systems and applies matrix functions, given
// only products with the matrix.
//
// Each method is written for one vector. The columns of a block run side by
// side, each at its own pace, and their products are made together.
//
// The work is complex if the result is, and "symmetric" then means Hermitian.
package krylov

import (
	"context"
	"errors"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// Op sets dst = A·x for a block of any width.
type Op func(ctx context.Context, dst, x dense.Mat) error

// budget is how many numbers the columns that run together may hold: 1 GiB.
const budget = 1 << 27

const epsilon = 0x1p-52

// product sets dst = A·x for one vector. After an error, its caller must return.
type product func(dst, x []float64) error

var (
	errStopped   = errors.New("the block was stopped")
	errNotFinite = errors.New("a product of the operator has a NaN or infinite entry")
)

// column is a method in progress, in a goroutine that waits for the product it asked for.
type column struct {
	answered chan struct{} // closed to stop it
	op       int
	dst, x   []float64
	finished bool
	err      error
}

// together calls run for each of count columns, width of them at a time, with
// one product for each of ops, or nil where that is nil. The first error ends all.
func together(ctx context.Context, count, width int, ops []Op, run func(j int, products []product) error) error {
	width = max(width, 1)
	for lo := 0; lo < count; lo += width {
		if err := runGroup(ctx, lo, min(count, lo+width), ops, run); err != nil {
			return err
		}
	}
	return nil
}

// runGroup makes every product on its caller's goroutine, which an operator may depend on.
func runGroup(ctx context.Context, lo, hi int, ops []Op, run func(j int, products []product) error) error {
	if hi == lo+1 {
		return run(lo, alone(ctx, ops))
	}
	var working, alive sync.WaitGroup
	defer alive.Wait()
	var active []*column
	for j := lo; j < hi; j++ {
		c := &column{answered: make(chan struct{}, 1)}
		defer close(c.answered)
		active = append(active, c)
		working.Add(1)
		alive.Go(func() {
			defer working.Done()
			c.err = run(j, c.products(ops, &working))
			c.finished = true
		})
	}
	var b batch
	for len(active) > 0 {
		working.Wait()
		asking := make([][]*column, len(ops))
		remaining := active[:0]
		for _, c := range active {
			if c.err != nil {
				return c.err
			}
			if !c.finished {
				remaining, asking[c.op] = append(remaining, c), append(asking[c.op], c)
			}
		}
		active = remaining
		for k, op := range ops {
			if err := b.answer(ctx, op, asking[k]); err != nil {
				return err
			}
		}
		working.Add(len(active))
		for _, c := range active {
			c.answered <- struct{}{}
		}
	}
	return nil
}

// alone returns the products of a column that has no others to wait for.
func alone(ctx context.Context, ops []Op) []product {
	var b batch
	return productsOf(ops, func(op int, dst, x []float64) error { return b.answer(ctx, ops[op], []*column{{dst: dst, x: x}}) })
}

func productsOf(ops []Op, ask func(op int, dst, x []float64) error) []product {
	products := make([]product, len(ops))
	for k, op := range ops {
		if op != nil {
			products[k] = func(dst, x []float64) error { return ask(k, dst, x) }
		}
	}
	return products
}

func (c *column) products(ops []Op, working *sync.WaitGroup) []product {
	return productsOf(ops, func(op int, dst, x []float64) error {
		c.op, c.dst, c.x = op, dst, x
		working.Done()
		if _, ok := <-c.answered; !ok {
			working.Add(1) // to match the Done that ends the goroutine
			return errStopped
		}
		return nil
	})
}

// batch holds the storage for the products of a group.
type batch struct{ storage []float64 }

// answer makes the products that the columns wait for, as one block.
func (b *batch) answer(ctx context.Context, op Op, columns []*column) error {
	if err := ctx.Err(); err != nil || len(columns) == 0 {
		return err
	}
	k, in, out := len(columns), len(columns[0].x), len(columns[0].dst)
	b.storage = dense.Resize(b.storage, k*(in+out))
	x, dst := dense.Wrap(in, k, b.storage), dense.Wrap(out, k, b.storage[k*in:])
	tile := max(8, 1<<14/k) // rows that stay in cache while every column visits them
	parallel.Range(in, tile, func(lo, hi int) {
		for j, c := range columns {
			copyStrided(x.Data[lo*k+j:], k, c.x[lo:], 1, hi-lo)
		}
	})
	if err := op(ctx, dst, x); err != nil {
		return err
	}
	if !dst.Finite() {
		return errNotFinite
	}
	parallel.Range(out, tile, func(lo, hi int) {
		for j, c := range columns {
			copyStrided(c.dst[lo:], 1, dst.Data[lo*k+j:], k, hi-lo)
		}
	})
	return nil
}

func copyStrided(dst []float64, dstStep int, src []float64, srcStep, count int) {
	if dstStep == 1 && srcStep == 1 {
		copy(dst, src[:count])
		return
	}
	for i := range count {
		dst[i*dstStep] = src[i*srcStep]
	}
}
