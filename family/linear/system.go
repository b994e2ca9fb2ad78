package linear

import (
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
)

// system is the least-squares problem of matching a member to products.
type system struct {
	span *span
	x, y [2]dense.Mat // by side: probes, and their answers

	// The last probes on one side are Gaussian. They are weighted so that their
	// residual estimates the error in all that the others leave out.
	sample   side
	gaussian int

	// known is orthonormal directions that are taken out of the answers on the
	// sampled side, because the other side has read them.
	known dense.Mat

	// accuracy is the squared gradient, over the squared residual, at which a
	// fit has converged.
	accuracy float64
}

// newSystem returns a system that has no pairs.
func newSystem(s *span, accuracy float64) *system {
	sys := &system{span: s, accuracy: accuracy}
	for _, on := range []side{right, left} {
		sys.x[on], sys.y[on] = s.field.New(s.length(on), 0), s.field.New(s.length(on.other()), 0)
	}
	return sys
}

// deflated takes the known directions out of answers from the sampled side.
func (s *system) deflated(y dense.Mat) dense.Mat {
	if !s.known.Empty() {
		dense.ProjectOut(y, s.known)
	}
	return y
}

// answers returns what a member would answer.
func (s *system) answers(values []float64) (y [2]dense.Mat) {
	for on, x := range s.x {
		y[on] = s.span.mul(side(on), values, x)
	}
	s.deflated(y[s.sample])
	return y
}

// fit is a member on its way to the solution.
type fit struct {
	krylov.Descent
	values   []float64
	residual [2]dense.Mat
	weights  [2][]float64 // of each pair
	lo, hi   int          // the columns of the sampled side that are held out

	limit    int         // of steps
	enough   func() bool // says when to stop early; may be nil
	bestStep int         // when the held-out residual was least
	bestHeld float64
}

// start returns a fit that holds out the Gaussian probes from lo to hi−1, and
// begins where another stands, or at zero if that is nil.
func (s *system) start(from *fit, lo, hi int) *fit {
	first := s.x[s.sample].Cols - s.gaussian
	f := &fit{values: dense.Make[float64](s.span.Len()), lo: first + lo, hi: first + hi, bestHeld: math.Inf(1)}
	f.limit = max(mostSteps, stepWork/(1000+s.span.inBlocks+s.span.inSparse()+s.span.Len()*(s.x[right].Cols+s.x[left].Cols)))
	residual := s.y
	if from != nil {
		copy(f.values, from.values)
		residual = from.residual
	}
	for on := range residual {
		f.residual[on], f.weights[on] = residual[on].Clone(), slices.Repeat([]float64{1}, residual[on].Cols)
	}
	for j := range s.gaussian {
		f.weights[s.sample][first+j] = 1 / float64(s.gaussian-(hi-lo))
	}
	clear(f.weights[s.sample][f.lo:f.hi])
	return f
}

// at returns a fit that stands at the given values, for others to start from.
func (s *system) at(values []float64) *fit {
	f := &fit{values: values, residual: s.answers(values)}
	for on, r := range f.residual {
		r.Scale(-1)
		r.AddScaled(1, s.y[on])
	}
	return f
}

// energy returns the weighted sum of squares of answers or residuals.
func (f *fit) energy(y [2]dense.Mat) float64 {
	return dense.Dot(y[right].ColSumSquares(), f.weights[right]) + dense.Dot(y[left].ColSumSquares(), f.weights[left])
}

// cap makes f give up past a squared norm. The norm of a fit that starts from
// zero only grows.
func (f *fit) cap(most float64) {
	f.enough = func() bool { return most > 0 && dense.Dot(f.values, f.values) > most }
}

// held returns the residuals of the probes that f holds out.
func (s *system) held(f *fit) dense.Mat { return f.residual[s.sample].ColRange(f.lo, f.hi) }

// solve runs conjugate gradients on the normal equations, with the projection
// on the span as the preconditioner. By the choice of weights their matrix is
// then near the identity. Fits run side by side to share passes over the basis.
func (s *system) solve(ctx context.Context, fits ...*fit) error {
	fits = slices.Clone(fits)
	gradients, within := dense.New(len(fits), s.span.Len()), dense.New(len(fits), s.span.Len())
	floor := exactLevel * fits[0].energy(s.y)
	for len(fits) > 0 {
		gradients, within = gradients.RowRange(0, len(fits)), within.RowRange(0, len(fits))
		gradients.Zero()
		for k, f := range fits {
			for on, x := range s.x {
				if slices.ContainsFunc(f.weights[on], func(w float64) bool { return w != 1 }) {
					x = x.Clone()
					x.ScaleCols(f.weights[on])
				}
				s.span.addAdjoint(side(on), gradients.Row(k), x, f.residual[on])
			}
		}
		if err := s.span.approach(ctx, within, gradients, nil); err != nil {
			return err
		}
		going := fits[:0]
		for k, f := range fits {
			if s.step(f, dense.Column(gradients.Row(k)), dense.Column(within.Row(k)), floor) {
				going = append(going, f)
			} else {
				f.Descent = krylov.Descent{Steps: f.Steps} // frees the direction
			}
		}
		fits = going
	}
	return nil
}

// step moves f, given the gradient and its part within the span, or
// reports false if f has converged.
func (s *system) step(f *fit, gradient, within dense.Mat, floor float64) bool {
	if held := s.held(f).SumSquares(); held < f.bestHeld {
		f.bestHeld, f.bestStep = held, f.Steps
	}
	direction := f.Direction(gradient, within)
	if energy := f.energy(f.residual); energy <= floor || f.Slope <= s.accuracy*energy || f.Steps == f.limit {
		return false
	}
	image := s.answers(direction.Data)
	curvature := f.energy(image)
	if !(f.Gain(curvature) <= math.MaxFloat64) {
		return false
	}
	length := f.Move(dense.Column(f.values), curvature)
	for on, y := range image {
		f.residual[on].AddScaled(-length, y)
	}
	return f.enough == nil || !f.enough()
}
