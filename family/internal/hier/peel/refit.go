package peel

import (
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/random"
)

// fit is the problem of finding the HODLR matrix H that minimises
//
//	‖AX − HX‖² + ‖AᵀY − HᵀY‖² + a ridge on the factors and leaves of H
//
// over the recorded products, linearised at h.
type fit struct {
	panels []*panel
	h      point
	prior
}

// newFit returns the problem for matrices with the ranks of m.
func newFit(r *record, m *Matrix) *fit {
	return &fit{panels: r.panels(m), prior: prior{share: r.share()}}
}

// step takes one damped Gauss–Newton step from m. It returns the new matrix and
// the fall in the objective, as a share of the misfit.
func (f *fit) step(m *Matrix) (*Matrix, float64) {
	f.h = balanced(m)
	misfit := f.moveTo(f.h)
	if misfit == 0 {
		return m, 0
	}
	f.regularise(m)
	before := misfit + f.penalty(f.h)
	d, trial := f.solve(), newPoint(m)
	for length := 1.0; length > shortestStep; length /= 2 {
		copy(trial.all, f.h.all)
		dense.Axpy(length, d.all, trial.all)
		if after := f.moveTo(trial) + f.penalty(trial); after < before {
			return trial.withBlocks(func(i int) Block { return decomposed(trial.Block(i).U, trial.Block(i).V) }), (before - after) / misfit
		}
	}
	return m, 0
}

// widened returns m with terms of weight zero added, or its weakest dropped, to
// make up a rank.
func (m *Matrix) widened(rank int, stream *random.Stream) *Matrix {
	return m.withBlocks(func(i int) Block {
		b, own := m.Block(i).leading(rank), stream.Sub(i)
		more := min(rank, maxRank(m.Tree, i)) - len(b.S)
		extend := func(u dense.Mat) dense.Mat {
			q, _ := dense.QR(dense.HStack(u, own.GaussianIn(m.Field, u.Rows, more)))
			return dense.HStack(u, q.ColRange(u.Cols, q.Cols))
		}
		if more == 0 {
			return b
		}
		return Block{extend(b.U), append(b.S[:len(b.S):len(b.S)], make([]float64, more)...), extend(b.V)}
	})
}

// balanced returns m with each singular value shared between its two vectors.
func balanced(m *Matrix) point {
	h := newPoint(m)
	copy(h.U, m.U)
	copy(h.V, m.V)
	copy(h.D, m.D)
	roots := make([]float64, m.Rank())
	for i, k := range m.Ranks {
		if k > 0 {
			b := h.Block(i)
			for j, s := range b.S {
				roots[j] = math.Sqrt(s)
			}
			b.U.ScaleCols(roots[:k])
			b.V.ScaleCols(roots[:k])
		}
	}
	return h
}

func (f *fit) moveTo(h point) (misfit float64) {
	parts := make([]float64, len(f.panels))
	parallel.For(len(parts), func(j int) { parts[j] = f.panels[j].moveTo(h) })
	for _, part := range parts {
		misfit += part
	}
	return misfit
}

func (f *fit) penalty(h point) (sum float64) {
	for j, v := range h.all {
		sum += f.ridge.all[j] * v * v
	}
	return sum
}

// gather sets dst to the sum of the panels' gradients, once prepare has made
// them, plus c times the ridge applied to x.
func (f *fit) gather(dst point, c float64, x point, prepare func(p *panel)) {
	parallel.For(len(f.panels), func(j int) { prepare(f.panels[j]) })
	parallel.Range(len(x.all), 1<<12, func(lo, hi int) {
		sum, ridge := dst.all[lo:hi], f.ridge.all[lo:hi]
		for j, v := range x.all[lo:hi] {
			sum[j] = c * ridge[j] * v
		}
		for _, p := range f.panels {
			dense.Axpy(1, p.gradient.all[lo:hi], sum)
		}
	})
}

// solve returns the Gauss–Newton direction, by a few steps of conjugate gradients.
func (f *fit) solve() point {
	m := f.h.Matrix
	d, r, z, image := newPoint(m), newPoint(m), newPoint(m), newPoint(m)
	f.gather(r, -1, f.h, func(p *panel) { p.backward(f.h, p.residual) })
	var descent krylov.Descent
	for gained := 0.0; descent.Steps < innerSteps; {
		f.precondition(z, r)
		copy(z.all, descent.Direction(dense.Column(r.all), dense.Column(z.all)).Data) // for its blocks
		f.gather(image, 1, z, func(p *panel) {
			p.forward(f.h, z)
			p.backward(f.h, p.work)
		})
		curvature := dense.Dot(z.all, image.all)
		if !(curvature > 0) {
			break
		}
		dense.Axpy(-descent.Move(dense.Column(d.all), curvature), image.all, r.all)
		gain := descent.Gain(curvature)
		if gained += gain; gain < slight*gained {
			break
		}
	}
	return d
}
