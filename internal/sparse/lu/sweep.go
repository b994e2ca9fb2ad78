package lu

import (
	"context"

	"github.com/matprobe/matprobe/internal/dense"
)

// panelLU is what an elimination in a window leaves.
type panelLU struct {
	Determinant
	band   *band
	blocks []block
	swap   []int32   // row k changed places with row swap[k]
	tails  dense.Mat // n × 2·border: the adjoint of the border rows and the unit rows
}

func (f *panelLU) Solve(ctx context.Context, b dense.Mat, transpose bool) error {
	return (&sweep{f, transpose, b, b.Field().New(f.tails.Cols, b.Cols)}).run(ctx)
}

// sweep is a solve in progress.
type sweep struct {
	*panelLU
	transpose bool
	y         dense.Mat
	tail      dense.Mat // minus the running sum that couples the window to what lies right of it
}

func (s *sweep) run(ctx context.Context) error {
	down, up, count := s.lower, s.upper, len(s.blocks)
	if s.transpose {
		down, up = up, down
	}
	for step := range 2 * count {
		if step%256 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if step < count {
			down(step)
		} else {
			up(2*count - 1 - step)
		}
	}
	return nil
}

func (s *sweep) rows(lo, hi int) dense.Mat { return s.y.RowRange(lo, hi) }

func (s *sweep) swapRows(i int) {
	if other := int(s.swap[i]); other != i {
		s.y.SwapRows(i, other)
	}
}

func (s *sweep) lower(k int) {
	p, b := &s.band.panels[k], &s.blocks[k]
	for i := p.lo; i < p.hi && !s.transpose; i++ {
		s.swapRows(i)
	}
	_, factors, _ := b.parts(s.y.Field(), p, s.tail.Rows)
	own, rest := s.rows(p.lo, p.hi), s.rows(p.hi, p.rowEnd)
	square, below := factors.RowRange(0, own.Rows), factors.RowRange(own.Rows, factors.Rows)
	if s.transpose {
		subtract(own, below, rest, true)
		dense.SolveUnitLower(square, own, true)
	} else {
		dense.SolveUnitLower(square, own, false)
		subtract(rest, below, own, false)
	}
	for i := p.hi - 1; i >= p.lo && s.transpose; i-- {
		s.swapRows(i)
	}
}

func (s *sweep) upper(k int) {
	p, b := &s.band.panels[k], &s.blocks[k]
	coef, factors, right := b.parts(s.y.Field(), p, s.tail.Rows)
	own, rest, square := s.rows(p.lo, p.hi), s.rows(p.hi, p.hi+b.right), factors.RowRange(0, factors.Cols)
	hasTail := s.tail.Rows > 0 && k+1 < len(s.blocks)
	if hasTail && !s.transpose {
		next := s.band.panels[k+1].colEnd
		subtract(s.tail, s.tails.RowRange(p.colEnd, next), s.rows(p.colEnd, next), true)
		dense.Gemm(false, false, 1, coef, s.tail, 1, own)
	}
	if s.transpose {
		dense.SolveTriangular(square, own, true)
		subtract(rest, right, own, true)
	} else {
		subtract(own, right, rest, false)
		dense.SolveTriangular(square, own, false)
	}
	if hasTail && s.transpose {
		next := s.band.panels[k+1].colEnd
		subtract(s.tail, coef, own, true)
		dense.Gemm(false, false, 1, s.tails.RowRange(p.colEnd, next), s.tail, 1, s.rows(p.colEnd, next))
	}
}
