package inverse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// solver applies S⁻¹. On a mesh in three dimensions a factorisation costs as much as
// thousands of products with S, and the few solves of a final check far fewer. So it iterates
// until that has cost about as much as factorising would, or fails, and then factorises.
//
// If the levels of a breadth-first search have at most w points, factorising is taken to
// cost as much as w³/nnz products, and a solve a few products for each level.
type solver struct {
	s *linop.Sparse

	lock    sync.Mutex
	inverse linop.Operator // see [solver.factorised]; nil until it is needed
	levels  int            // 0 until the search has been made
	credit  float64        // the products with S that iterations may still take
}

var errTooSlow = errors.New("factorising is quicker")

func (v *solver) apply(ctx context.Context, dst, x *mat.Dense, transpose bool) error {
	if v.iterate(ctx, dst, x, transpose) == nil {
		return nil
	}
	inverse, err := v.factorised(ctx)
	if err != nil {
		return err
	}
	return linop.Apply(ctx, dst, inverse, x, transpose)
}

// factorised returns a [linop.Factorization] of S, or an iteration with no limit if S is too large for one.
func (v *solver) factorised(ctx context.Context) (linop.Operator, error) {
	v.lock.Lock()
	defer v.lock.Unlock()
	if v.inverse == nil {
		inverse, err := linop.Inverse(ctx, v.s)
		if err != nil {
			return nil, fmt.Errorf("inverting the model's sparse matrix: %w", err)
		}
		v.inverse = inverse
	}
	return v.inverse, nil
}

// iterate fails, and gives up the credit, unless it solves within that.
func (v *solver) iterate(ctx context.Context, dst, x *mat.Dense, transpose bool) error {
	v.lock.Lock()
	defer v.lock.Unlock()
	n, columns := x.Dims()
	if v.levels == 0 && n >= leastIterated {
		var widest float64
		v.levels, widest = searchLevels(rowfit.SupportOf(v.s))
		v.credit = widest * widest * widest / float64(v.s.NNZ())
	}
	if v.inverse != nil || v.credit <= float64(typicalSteps*v.levels*columns) {
		return errTooSlow
	}
	floor := max(0, v.credit-float64(mostSteps*v.levels*columns))
	err := solveAndRefine(ctx, dst, x, linop.Func{Rows: n, Cols: n, Apply: func(ctx context.Context, dst, x *mat.Dense) error {
		if v.credit -= float64(x.RawMatrix().Cols); v.credit < floor {
			return errTooSlow
		}
		return linop.Apply(ctx, dst, v.s, x, transpose)
	}})
	if err != nil && ctx.Err() == nil {
		v.credit = 0
	}
	return err
}

// solveAndRefine iterates, and then a little more on the residual, which takes the result to rounding.
func solveAndRefine(ctx context.Context, dst, x *mat.Dense, s linop.Operator) error {
	fine, errFine := linop.Inverse(ctx, s)
	rough, errRough := linop.Inverse(ctx, linop.Inexact(s, refinement))
	if err := cmp.Or(errFine, errRough); err != nil {
		return err
	}
	n, columns := x.Dims()
	residual, correction := dense.New(n, columns), dense.New(n, columns)
	if err := cmp.Or(fine.Mul(ctx, dst, x), s.Mul(ctx, residual.Dense(), dst)); err != nil {
		return err
	}
	residual.AddScaled(-1, dense.Of(x))
	err := rough.Mul(ctx, correction.Dense(), residual.Dense())
	dense.Of(dst).AddScaled(-1, correction)
	return err
}

// searchLevels returns the most levels in a breadth-first search of any part of the graph,
// and the most points in a level.
func searchLevels(s sparse.Support) (levels int, widest float64) {
	seen, queue := make([]bool, s.Rows), make([]int32, 0, s.Rows)
	for root := range seen {
		if seen[root] {
			continue
		}
		seen[root], queue = true, append(queue[:0], int32(root))
		for lo, depth := 0, 1; lo < len(queue); depth++ {
			level := queue[lo:]
			lo, levels, widest = len(queue), max(levels, depth), max(widest, float64(len(level)))
			for _, i := range level {
				for _, j := range s.Row(int(i)) {
					if !seen[j] {
						seen[j], queue = true, append(queue, j)
					}
				}
			}
		}
	}
	return levels, widest
}
