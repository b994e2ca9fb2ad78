package krylov

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
)

// cg is the method of Hestenes and Stiefel.
func (s *system) cg(x, r []float64, tol float64) error {
	z, q := r, dense.Make[float64](len(x))
	if s.Preconditioner != nil {
		z = dense.Make[float64](len(x))
	}
	var d Descent
	// The residuals of CG jump about, but 1/√Σ‖r‖⁻² falls steadily.
	var steepest, inverseSquares float64
	for squared := 1.0; squared > tol*tol; squared = dense.Dot(r, r) {
		inverseSquares += 1 / squared
		if err := s.step(1 / math.Sqrt(inverseSquares)); err != nil {
			return err
		}
		if s.Preconditioner != nil {
			if err := s.precondition(z, r); err != nil {
				return err
			}
		}
		p := d.Direction(dense.Column(r), dense.Column(z)).Data
		if d.Slope <= 0 {
			return errPreconditioner
		}
		if err := s.mul(q, p); err != nil {
			return err
		}
		// The inverse step length lies within the preconditioned spectrum.
		curvature := dense.Dot(p, q)
		if steepest = max(steepest, curvature/d.Slope); !(curvature/d.Slope > epsilon*steepest) {
			return fmt.Errorf("the matrix is %w", ErrIndefinite)
		}
		dense.Axpy(-d.Move(dense.Column(x), curvature), q, r)
	}
	return nil
}

// minres is the method of Paige and Saunders: Lanczos in the inner product of
// the preconditioner, with the tridiagonal matrix reduced by rotations.
func (s *system) minres(x, b []float64, tol float64) error {
	n := len(x)
	vector := func() []float64 { return dense.Make[float64](n) }
	// v is a Lanczos vector and z its image under the preconditioner.
	vOld, v, vNew, z, zNew := vector(), b, vector(), vector(), vector()
	wOld, w := vector(), vector()
	start, err := s.lanczosNorm(z, v)
	if err != nil {
		return err
	}
	var beta, largest float64
	older, old := rotation{1, 0}, rotation{1, 0}
	for residual := 1.0; math.Abs(residual) > tol; {
		if err := s.step(math.Abs(residual)); err != nil {
			return err
		}
		if err := s.mul(vNew, z); err != nil {
			return err
		}
		dense.Axpy(-beta, vOld, vNew)
		alpha := dense.Dot(z, vNew)
		dense.Axpy(-alpha, v, vNew)
		next, err := s.lanczosNorm(zNew, vNew)
		if err != nil {
			return err
		}

		top, middle := older.apply(0, beta)
		middle, bottom := old.apply(middle, alpha)
		turn, pivot := newRotation(bottom, next)
		if largest = max(largest, pivot, math.Abs(alpha)); pivot <= epsilon*largest {
			return errStalled
		}
		for i, zi := range z {
			wOld[i] = (zi - top*wOld[i] - middle*w[i]) / pivot
		}
		var gain float64
		gain, residual = turn.apply(residual, 0)
		dense.Axpy(start*gain, wOld, x)

		// Rounding alone would leave a solution this long with no digits.
		if s.Iterations%16 == 0 && s.Preconditioner == nil && epsilon*largest*dense.Norm2(x) > 1e-2 {
			return errStalled
		}
		wOld, w, z, zNew = w, wOld, zNew, z
		vOld, v, vNew = v, vNew, vOld
		older, old, beta = old, turn, next
	}
	return nil
}

// lanczosNorm sets z to the preconditioned v, scales both so that their inner
// product is 1, and returns the divisor.
func (s *system) lanczosNorm(z, v []float64) (float64, error) {
	length := normalize(v)
	if length == 0 {
		return 0, nil
	}
	if err := s.precondition(z, v); err != nil || s.Preconditioner == nil {
		return length, err
	}
	norm := math.Sqrt(dense.Dot(z, v))
	if !(norm > 0) {
		return 0, errPreconditioner
	}
	floats.Scale(1/norm, z)
	floats.Scale(1/norm, v)
	return length * norm, nil
}

// rotation is a plane rotation.
type rotation struct{ cos, sin float64 }

// newRotation returns the rotation that takes (a, b) to (length, 0).
func newRotation(a, b float64) (r rotation, length float64) {
	length = math.Hypot(a, b)
	return rotation{a / length, b / length}, length
}

func (r rotation) apply(a, b float64) (float64, float64) {
	return r.cos*a + r.sin*b, r.cos*b - r.sin*a
}
