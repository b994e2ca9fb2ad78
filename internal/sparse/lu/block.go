package lu

import "github.com/matprobe/matprobe/internal/dense"

// block is what the elimination of a panel leaves.
type block struct {
	data  []float64
	right int // columns that its pivot rows span beyond the panel
}

// parts views the tail coefficients of the panel's pivot rows, its columns, and the rest of its pivot rows.
func (b *block) parts(f dense.Field, p *panel, tails int) (coef, factors, right dense.Mat) {
	w, height := p.hi-p.lo, p.rowEnd-p.lo
	return f.Wrap(w, tails, b.data), f.Wrap(height, w, b.data[f.Planes()*w*tails:]), f.Wrap(w, b.right, b.data[f.Planes()*w*(tails+height):])
}

// store hands out the memory of blocks from large chunks.
type store struct {
	chunk int
	data  []float64
}

func (s *store) keep(p *panel, coef, factors, right dense.Mat) block {
	size := factors.Field().Planes() * factors.Cols * (coef.Cols + factors.Rows + right.Cols)
	if len(s.data) < size {
		s.data = dense.Make[float64](max(size, s.chunk))
	}
	b := block{s.data[:size], right.Cols}
	s.data = s.data[size:]
	ownCoef, ownFactors, ownRight := b.parts(factors.Field(), p, coef.Cols)
	ownCoef.CopyFrom(coef)
	ownFactors.CopyFrom(factors)
	ownRight.CopyFrom(right)
	return b
}
