package linop

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
)

// inner is the square operator inside an iteration, with its products counted.
//
// Iterations can take far more products in all than the n that read the whole
// matrix. So a small operator is read once n have been spent on it, which at
// worst doubles the cost.
type inner struct {
	op       Operator
	n        int
	readable bool
	products atomic.Int64

	mu      sync.Mutex
	entries *Dense
}

// InnerProducts implements [Composite].
func (in *inner) InnerProducts() int { return int(in.products.Load()) }

// Dims returns the numbers of rows and columns.
func (in *inner) Dims() (rows, cols int) { return in.n, in.n }

// counted returns the product with the operator, or with its transpose.
func (in *inner) counted(transpose bool) krylov.Op {
	return func(ctx context.Context, dst, x dense.Mat) error {
		in.products.Add(int64(x.Cols))
		return productOf(in.op, transpose)(ctx, dst, x)
	}
}

func productOf(a Operator, transpose bool) krylov.Op {
	return func(ctx context.Context, dst, x dense.Mat) error {
		return Product(ctx, dst, a, x, transpose)
	}
}

// worthReading reports whether the time has come to call read.
func (in *inner) worthReading() bool { return in.readable && in.InnerProducts() >= in.n }

// read returns the entries, for n products on the first call.
func (in *inner) read(ctx context.Context) (*Dense, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.entries == nil {
		in.products.Add(int64(in.n))
		m, err := ToPlanes(ctx, in.op)
		if err != nil {
			return nil, err
		}
		in.entries = DenseOf(m)
	}
	return in.entries, nil
}
