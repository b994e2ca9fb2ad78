package hier

import (
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// descent minimises a convex function by L-BFGS. Unlike gonum's, it backs away
// from points where the function is infinite.
type descent struct {
	x       []float64
	history []secant // the newest last
}

// secant is a step, the change in the gradient along it, and their inner product.
type secant struct {
	s, y []float64
	sy   float64
}

// run moves x by at most the given steps. f returns a value and its gradient.
func (d *descent) run(steps int, f func(x []float64) (float64, []float64)) {
	const memory, halvings = 5, 12
	value, gradient := f(d.x)
	for length := 1.0; steps > 0 && gradient != nil; steps-- {
		uphill := d.newton(gradient)
		slope := dense.Dot(uphill, gradient)
		length = min(1, 4*length) // near the edge, one short step follows another
		for try := 0; ; try, length = try+1, length/2 {
			if try == halvings || !(slope > 0) {
				return
			}
			x := dense.Copy(d.x)
			dense.Axpy(-length, uphill, x)
			// A step that ends on a steep rise has come too near the edge.
			if v, g := f(x); v <= value-1e-4*length*slope && dense.Dot(uphill, g) >= -0.9*slope {
				s, y := difference(x, d.x), difference(g, gradient)
				if sy := dense.Dot(s, y); sy > 0 {
					d.history = append(d.history[max(0, len(d.history)-memory+1):], secant{s, y, sy})
				}
				d.x, value, gradient = x, v, g
				break
			}
		}
	}
}

// newton returns the gradient times the inverse Hessian that the history suggests.
func (d *descent) newton(gradient []float64) []float64 {
	q, weights := dense.Copy(gradient), make([]float64, len(d.history))
	for i, h := range slices.Backward(d.history) {
		weights[i] = dense.Dot(h.s, q) / h.sy
		dense.Axpy(-weights[i], h.y, q)
	}
	if len(d.history) > 0 {
		h := d.history[len(d.history)-1]
		dense.Wrap(1, len(q), q).Scale(h.sy / dense.Dot(h.y, h.y))
	}
	for i, h := range d.history {
		dense.Axpy(weights[i]-dense.Dot(h.y, q)/h.sy, h.s, q)
	}
	return q
}

func difference(a, b []float64) []float64 {
	d := dense.Copy(a)
	dense.Axpy(-1, b, d)
	return d
}
