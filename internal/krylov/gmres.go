package krylov

import (
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// restartLength is the size of the basis of GMRES for n unknowns.
func restartLength(n int) int { return min(n, 400, max(30, budget/8/max(n, 1))) }

// gmres is the method of Saad and Schultz.
func (s *system) gmres(x, r []float64, tol float64) error {
	basis := [][]float64{r}
	for residual := 1.0; residual > tol; {
		var err error
		if basis, residual, err = s.cycle(x, basis, residual, tol); err != nil {
			return err
		}
	}
	return nil
}

// cycle improves x, whose residual has the given length and the direction
// basis[0], and returns the next such pair. Later vectors of basis are storage.
func (s *system) cycle(x []float64, basis [][]float64, residual, tol float64) ([][]float64, float64, error) {
	var (
		z        = dense.Make[float64](len(x))
		triangle [][]float64 // the rotated Hessenberg matrix, by columns
		turns    []rotation
		rhs      = []float64{residual}
		ended    error
	)
	for k := 0; k < s.Restart && math.Abs(rhs[k]) > tol; k++ {
		if ended = s.step(math.Abs(rhs[k])); ended != nil {
			break
		}
		if len(basis) == k+1 {
			basis = append(basis, dense.Make[float64](len(x)))
		}
		w := basis[k+1]
		if err := s.precondition(z, basis[k]); err != nil {
			return nil, 0, err
		}
		if err := s.mul(w, z); err != nil {
			return nil, 0, err
		}
		h := orthogonalize(w, basis[:k+1])
		for i, t := range turns {
			h[i], h[i+1] = t.apply(h[i], h[i+1])
		}
		turn, pivot := newRotation(h[k], normalize(w))
		if h[k] = pivot; pivot <= epsilon*dense.Norm2(h) {
			ended = errStalled
			break
		}
		triangle, turns, rhs = append(triangle, h), append(turns, turn), append(rhs, 0)
		rhs[k], rhs[k+1] = turn.apply(rhs[k], 0)
	}

	m := len(triangle)
	for k, h := range slices.Backward(triangle) {
		rhs[k] /= h[k]
		dense.Axpy(-rhs[k], h[:k], rhs[:k])
	}
	sum := dense.Make[float64](len(x))
	combine(sum, 1, rhs[:m], basis)
	if err := s.precondition(z, sum); err != nil {
		return nil, 0, err
	}
	dense.Axpy(1, z, x)
	if ended != nil || math.Abs(rhs[m]) <= tol {
		return nil, 0, ended
	}

	// Undoing the rotations gives the residual without a product, and without its noise.
	clear(rhs[:m])
	for k, t := range slices.Backward(turns) {
		rhs[k+1], rhs[k] = t.apply(rhs[k+1], rhs[k])
	}
	clear(sum)
	combine(sum, 1, rhs, basis)
	basis[0] = sum
	return basis, normalize(sum), nil
}
