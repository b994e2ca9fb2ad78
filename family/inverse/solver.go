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

func (v *solver) apply(ctx context.Context, dst, x dense.Mat, transpose bool) error {
	if v.iterate(ctx, dst, x, transpose) == nil {
		return nil
	}
	inverse, err := v.factorised(ctx)
	if err != nil {
		return err
	}
	return linop.Product(ctx, dst, inverse, x, transpose)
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
func (v *solver) iterate(ctx context.Context, dst, x dense.Mat, transpose bool) error {
	v.lock.Lock()
	defer v.lock.Unlock()
	n, columns := x.Rows, x.Cols
	if v.levels == 0 && n >= leastIterated {
		var widest float64
		v.levels, widest = searchLevels(rowfit.SupportOf(v.s))
		v.credit = widest * widest * widest / float64(v.s.NNZ())
	}
	if v.inverse != nil || v.credit <= float64(typicalSteps*v.levels*columns) {
		return errTooSlow
	}
	err := solveAndRefine(ctx, dst, x, metered{v, transpose, max(0, v.credit-float64(mostSteps*v.levels*columns))})
	if err != nil && ctx.Err() == nil {
		v.credit = 0
	}
	return err
}

// metered is S or its adjoint, for as long as the solver's credit stays above a floor.
type metered struct {
	solver  *solver
	adjoint bool
	floor   float64
}

func (m metered) Dims() (rows, cols int) { return m.solver.s.Dims() }

func (m metered) Traits() linop.Traits { return linop.Traits{}.In(m.solver.s.Traits().Field()) }

func (m metered) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, m, x, false)
}

func (m metered) MulPlanes(ctx context.Context, dst, x dense.Mat, _ bool) error {
	if m.solver.credit -= float64(x.Cols); m.solver.credit < m.floor {
		return errTooSlow
	}
	return linop.Product(ctx, dst, m.solver.s, x, m.adjoint)
}

// solveAndRefine iterates, and then a little more on the residual, which takes the result to rounding.
func solveAndRefine(ctx context.Context, dst, x dense.Mat, s linop.Operator) error {
	fine, errFine := linop.Inverse(ctx, s)
	rough, errRough := linop.Inverse(ctx, linop.Inexact(s, refinement))
	if err := cmp.Or(errFine, errRough); err != nil {
		return err
	}
	residual, correction := x.Field().New(x.Rows, x.Cols), x.Field().New(x.Rows, x.Cols)
	if err := cmp.Or(linop.Product(ctx, dst, fine, x, false), linop.Product(ctx, residual, s, dst, false)); err != nil {
		return err
	}
	residual.AddScaled(-1, x)
	err := linop.Product(ctx, correction, rough, residual, false)
	dst.AddScaled(-1, correction)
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
