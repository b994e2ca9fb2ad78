package toeplitz

import (
	"context"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
	"github.com/matprobe/matprobe/internal/krylov"
)

// regression is the least squares fit of a member to a growing list of pairs.
type regression struct {
	basis
	probes      *fft.Probes // one for each plane of each x
	coordinates []float64
	residuals   dense.Mat // row k is Ax − Bx for probe k, stacked
	energy      float64   // Σ‖Ax‖²
	ridge       float64   // the weight of ‖B‖² beside the squared residuals
	steps       int       // of the last solve

	orthogonal   bool                          // the normal equations are a multiple of the identity
	precondition func(dst, gradient []float64) // or nil

	// Room to work in.
	gradient []float64
	sums     []float64 // for each diagonal
	room     []float64 // for each probe or answer
}

// newRegression returns the zero fit, with room for about so many pairs.
func newRegression(s shape, pairs int) *regression {
	vector := func() []float64 { return s.stacked(s.parameters()) }
	return &regression{
		basis: newBasis(s), probes: fft.NewProbes(s.rows, s.cols), residuals: dense.Wrap(0, s.planes()*s.rows, s.stacked(pairs*s.rows)),
		coordinates: vector(), gradient: vector(),
		sums: s.stacked(s.diagonals()), room: s.stacked(pairs * max(s.rows, s.cols)),
	}
}

func (r *regression) pairs() int { return r.residuals.Rows }

// resized returns a matrix that holds data, in its memory if there is room.
func resized(data []float64, rows, cols int) dense.Mat {
	if cap(data) < rows*cols {
		data = append(dense.Make[float64](rows * cols * 3 / 2)[:0], data...)
	}
	return dense.Wrap(rows, cols, data)
}

// scratch returns a matrix that lasts until the next call.
func (r *regression) scratch(rows, cols int) dense.Mat {
	r.room = dense.Resize(r.room, rows*cols)
	return dense.Wrap(rows, cols, r.room)
}

// add takes in new pairs, and returns their residuals as rows.
func (r *regression) add(x, ax dense.Mat) dense.Mat {
	first, probes := r.pairs(), r.scratch(x.Cols, r.planes()*x.Rows)
	r.stackAsRows(probes, x)
	for k := range probes.Rows {
		for p := range r.planes() {
			probe := r.plane(probes.Row(k), p)
			if r.kind == Hankel { // which is a Toeplitz matrix with its columns reversed
				slices.Reverse(probe)
			}
			r.probes.Add(probe)
		}
	}
	r.residuals = resized(r.residuals.Data, first+x.Cols, r.residuals.Cols)
	fresh := r.residuals.RowRange(first, r.pairs())
	r.stackAsRows(fresh, ax)
	r.energy += fresh.SumSquares()
	if slices.ContainsFunc(r.coordinates, func(c float64) bool { return c != 0 }) {
		fresh.AddScaled(-1, r.products(r.coordinates, first))
	}
	return fresh
}

// stackAsRows sets the rows of dst to the stacked columns of x.
func (s shape) stackAsRows(dst, x dense.Mat) {
	for p := range s.planes() {
		dst.ColRange(p*x.Rows, (p+1)*x.Rows).TransposeFrom(x.Plane(p))
	}
}

// apart views stacked answers with a row for each plane.
func (s shape) apart(answers dense.Mat) dense.Mat {
	return answers.Reshape(answers.Rows*s.planes(), s.rows)
}

// joined views complex stacked answers as complex rows.
func (s shape) joined(answers dense.Mat) dense.Mat {
	return dense.FromPlanes(answers.ColRange(0, s.rows), answers.ColRange(s.rows, 2*s.rows))
}

// products returns, as rows, a member's answers to the probes from first on.
func (r *regression) products(coordinates []float64, first int) dense.Mat {
	answers, diagonals := r.scratch(r.pairs()-first, r.residuals.Cols), r.expand(r.sums, coordinates)
	r.probes.Products(r.apart(answers), r.plane(diagonals, 0), first*r.planes())
	if r.field == dense.Complex {
		more, loan := dense.Real.Borrow(answers.Rows, answers.Cols)
		defer loan.Release()
		r.probes.Products(r.apart(more), r.plane(diagonals, 1), 2*first)
		r.joined(answers).AddScaledC(1i, r.joined(more))
	}
	return answers
}

// score sets dst to the projection of Σ r·xᴴ, over the residuals r of the
// probes x from lo to hi−1.
func (r *regression) score(dst []float64, lo, hi int) {
	residuals := r.residuals.RowRange(lo, hi)
	r.probes.Correlate(r.plane(r.sums, 0), r.apart(residuals), lo*r.planes())
	if r.field == dense.Complex { // the imaginary part of z is the real part of −iz
		turned := residuals.Clone()
		r.joined(turned).ScaleC(-1i)
		r.probes.Correlate(r.plane(r.sums, 1), r.apart(turned), 2*lo)
	}
	r.project(dst, r.sums)
}

// settled returns the share of the squared residual below which the gain of an
// iteration no longer matters. What is left is then a few hundredths of the
// excess that the pairs leave anyway. Few pairs converge slowly, and need
// less, as do those that call for a ridge.
func (r *regression) settled() float64 {
	share := min(1, r.load()/float64(r.pairs()))
	if r.ridge > 0 {
		share = 1
	}
	return max(share*(1-share)*(1-share)*(1-share)/12, 1e-4*share)
}

// misfit returns what the fit minimises.
func (r *regression) misfit() float64 { return r.residuals.SumSquares() + r.penalty(r.coordinates) }

func (r *regression) penalty(coordinates []float64) float64 {
	if r.ridge == 0 {
		return 0
	}
	return r.ridge * dense.Column(coordinates).SumSquares()
}

// solve refits by conjugate gradients on the normal equations, until the fit
// has settled or the residual is rounding.
func (r *regression) solve(ctx context.Context) error {
	var d krylov.Descent
	misfit := r.misfit()
	var misfits []float64 // before each step
	for r.steps = 0; r.steps < mostSteps && misfit > exactLevel*r.energy; r.steps++ {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		r.score(r.gradient, 0, r.pairs())
		if r.ridge > 0 {
			dense.Column(r.gradient).AddScaled(-r.ridge, dense.Column(r.coordinates))
		}
		descent := r.gradient
		if r.precondition != nil {
			descent = r.scratch(1, len(descent)).Data
			r.precondition(descent, r.gradient)
		}
		direction := d.Direction(dense.Column(r.gradient), dense.Column(descent)).Data
		image := r.products(direction, 0)
		curvature := image.SumSquares() + r.penalty(direction)
		if gain := d.Gain(curvature); !(gain > 0 && gain <= 2*misfit) {
			break // the gradient is zero, or lost in rounding
		}
		r.residuals.AddScaled(-d.Move(dense.Column(r.coordinates), curvature), image)
		misfits = append(misfits, misfit)
		misfit = r.misfit()
		// A slow iteration has plateaus, so it is judged by the last third of its steps.
		if r.orthogonal || misfits[r.steps-r.steps/3]-misfit <= r.settled()*misfit {
			break
		}
	}
	return nil
}
