package krylov

import "github.com/matprobe/matprobe/internal/dense"

// Descent is the recurrence of conjugate gradients (Hestenes and Stiefel), for a caller
// that keeps the residual and decides when to stop. The zero value is ready.
//
// It minimises a quadratic ½xᴴHx − Re xᴴb. To solve H·x = b, the gradient is the residual b − H·x, and the
// curvature along p is pᴴ·H·p. For least squares (CGLS) they are Aᴴ(y − A·x) and ‖A·p‖². A step is
//
//	p := d.Direction(gradient, preconditioned)
//	length := d.Move(x, curvature along p)
//
// after which the residual falls by length times the image of p.
type Descent struct {
	Steps int
	Slope float64 // the inner product of the last gradient with its preconditioned form

	direction dense.Mat
}

// Direction returns the next direction of search, which is valid until the next call.
// Without a preconditioner, preconditioned is the gradient itself.
func (d *Descent) Direction(gradient, preconditioned dense.Mat) dense.Mat {
	previous := d.Slope
	if d.Slope = dense.RealInner(gradient, preconditioned); d.direction.Empty() {
		d.direction = preconditioned.Clone()
		return d.direction
	}
	d.direction.Scale(d.Slope / previous)
	d.direction.AddScaled(1, preconditioned)
	return d.direction
}

// Gain returns twice what the quadratic would fall by in a move, which for
// least squares is the fall of the squared residual.
func (d *Descent) Gain(curvature float64) float64 { return d.Slope / curvature * d.Slope }

// Move takes x to the minimum along the direction, and returns the multiple of it that was added.
func (d *Descent) Move(x dense.Mat, curvature float64) (length float64) {
	length = d.Slope / curvature
	x.AddScaled(length, d.direction)
	d.Steps++
	return length
}
