package peel

import (
	"github.com/matprobe/matprobe/internal/dense"
)

// reseeded returns m with its faint terms turned towards what it leaves of the
// record, by a few steps of the power method on the gradient of each block.
// Gauss–Newton steps alone would not find a term that is missing.
func (f *fit) reseeded(m *Matrix) *Matrix {
	f.moveTo(balanced(m))
	for _, p := range f.panels {
		p.work.CopyFrom(p.residual)
	}
	f.h, f.ridge = newPoint(m), newPoint(m)
	copy(f.h.U, m.U)
	copy(f.h.V, m.V)
	strong := make([]int, len(m.Ranks))
	for i, k := range m.Ranks {
		for strong[i] < k && m.Block(i).S[strong[i]] > f.edge(m, i)/2 {
			strong[i]++
		}
	}
	g := newPoint(m)
	for pass := range 4 {
		f.moveTo(f.h)
		f.gather(g, 0, f.h, func(p *panel) { p.backward(f.h, p.work) })
		for i, k := range m.Ranks {
			if strong[i] == k {
				continue
			}
			from, to := g.Block(i), f.h.Block(i)
			if pass%2 == 1 {
				from, to = from.transposed(), to.transposed()
			}
			replaceTrailing(to.U, from.U, strong[i])
		}
	}
	return m.withBlocks(func(i int) Block {
		b := f.h.Block(i)
		b.S = append([]float64(nil), b.S...)
		for j := strong[i]; j < len(b.S); j++ {
			b.S[j] = seedShare * f.edge(m, i)
		}
		return b
	})
}

// replaceTrailing keeps the first columns of the orthonormal u, and replaces the others
// by those of target, orthonormalised.
func replaceTrailing(u, target dense.Mat, keep int) {
	q, r := dense.QR(dense.HStack(u.ColRange(0, keep), target.ColRange(keep, u.Cols)))
	for j := keep; j < u.Cols; j++ {
		u.ColRange(j, j+1).CopyFrom(q.ColRange(j, j+1))
		if real(r.AtC(j, j)) < 0 {
			u.ColRange(j, j+1).Scale(-1)
		}
	}
}
