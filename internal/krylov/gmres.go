package krylov

import (
	"math/cmplx"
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
		triangle []vector // the rotated Hessenberg matrix, by columns
		turns    []turn
		rhs      = newVector(s.field, s.Restart+1)
		ended    error
	)
	rhs.re[0] = residual
	for k := 0; k < s.Restart && cmplx.Abs(rhs.at(k)) > tol; k++ {
		if ended = s.step(cmplx.Abs(rhs.at(k))); ended != nil {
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
		h := newVector(s.field, k+1)
		for i, v := range basis[:k+1] {
			h.set(i, view(s.field, v).dot(view(s.field, w)))
			view(s.field, w).add(-h.at(i), view(s.field, v))
		}
		for i, t := range turns {
			t.apply(h, i)
		}
		t, pivot := newTurn(h.at(k), normalize(w))
		if h.set(k, complex(pivot, 0)); pivot <= epsilon*h.norm() {
			ended = errStalled
			break
		}
		triangle, turns = append(triangle, h), append(turns, t)
		t.apply(rhs, k)
	}

	m := len(triangle)
	for k, h := range slices.Backward(triangle) {
		rhs.set(k, over(rhs.at(k), h.re[k]))
		rhs.head(k).add(-rhs.at(k), h.head(k))
	}
	if err := s.precondition(z, s.combination(rhs, basis[:m], len(x))); err != nil {
		return nil, 0, err
	}
	dense.Axpy(1, z, x)
	if ended != nil || cmplx.Abs(rhs.at(m)) <= tol {
		return nil, 0, ended
	}

	// Undoing the rotations gives the residual without a product, and without its noise.
	clear(rhs.head(m).re)
	clear(rhs.head(m).im)
	for k, t := range slices.Backward(turns) {
		t.inverse().apply(rhs, k)
	}
	basis[0] = s.combination(rhs, basis[:m+1], len(x))
	return basis, normalize(basis[0]), nil
}

// combination returns Σ weights[i]·basis[i], which has the given length.
func (s *system) combination(weights vector, basis [][]float64, length int) []float64 {
	sum := dense.Make[float64](length)
	for i, v := range basis {
		view(s.field, sum).add(weights.at(i), view(s.field, v))
	}
	return sum
}
