package toeplitz

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/linop"
)

// wrapped returns the diagonals of the circulant that has the given first column.
func wrapped(column []float64) []float64 { return slices.Concat(column[1:], column) }

// spectrum returns the eigenvalues of the circulant that has the given first column.
func spectrum(plan *fft.Plan, column []float64) []complex128 {
	z := make([]complex128, len(column))
	for i, v := range column {
		z[i] = complex(v, 0)
	}
	plan.Forward(z)
	return z
}

// withSpectrum returns the first column of the circulant whose eigenvalues are
// f of the given ones.
func withSpectrum(plan *fft.Plan, values []complex128, f func(complex128) complex128) []float64 {
	z := make([]complex128, len(values))
	for k, v := range values {
		z[k] = f(v)
	}
	plan.Inverse(z)
	column := make([]float64, len(z))
	for i, v := range z {
		column[i] = real(v)
	}
	return column
}

// clipSpectrum returns the positive semidefinite circulant nearest to a
// symmetric one. Both are given by their diagonals.
func clipSpectrum(diagonals []float64) []float64 {
	n := (len(diagonals) + 1) / 2
	plan := fft.NewPlan(n)
	column := withSpectrum(plan, spectrum(plan, diagonals[n-1:]), func(z complex128) complex128 { return complex(max(real(z), 0), 0) })
	for i := 1; 2*i < n; i++ {
		column[n-i] = column[i]
	}
	return wrapped(column)
}

// nearestCirculant returns the first column of the circulant nearest to a
// square Toeplitz matrix: T. Chan's preconditioner.
func nearestCirculant(diagonals []float64) []float64 {
	n := (len(diagonals) + 1) / 2
	column := dense.Copy(diagonals[n-1:])
	for p := 1; p < n; p++ {
		column[p] += float64(p) / float64(n) * (diagonals[p-1] - column[p])
	}
	return column
}

// randomPhases turns Gaussian columns into vectors whose spectra have random
// phases and one size, with unit variance. One transform serves two columns.
func randomPhases(plan *fft.Plan, x dense.Mat) {
	n := x.Rows
	z, size := dense.Make[complex128](n), 1/math.Sqrt(float64(n))
	for first := 0; first < x.Cols; first += 2 {
		pair := x.ColRange(first, min(first+2, x.Cols))
		parallel.Range(n/2+1, 1<<12, func(lo, hi int) {
			for k := lo; k < hi; k++ {
				var terms [2]complex128
				mirror := (n - k) % n
				for j, re := range pair.Row(k) {
					im := pair.At(mirror, j)
					if k == mirror {
						im = 0
					}
					c := size / math.Sqrt(re*re+im*im)
					terms[j] = complex(c*re, c*im)
				}
				z[k], z[mirror] = terms[0]+1i*terms[1], cmplx.Conj(terms[0]-1i*terms[1])
			}
		})
		plan.Forward(z)
		parallel.Range(n, 1<<12, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				pair.Set(i, pair.Cols-1, imag(z[i]))
				pair.Set(i, 0, real(z[i]))
			}
		})
	}
}

func largest(values []complex128) (size float64) {
	for _, z := range values {
		size = max(size, cmplx.Abs(z))
	}
	return size
}

// circulantInverse is the inverse of a circulant, which is another.
type circulantInverse struct {
	*Model
	logAbs, sign float64
	definite     bool
}

func (m *Model) invertCirculant(shift float64) (linop.Factorization, error) {
	n := m.shape.rows
	column, plan := slices.Clone(m.diagonals[n-1:]), fft.NewPlan(n)
	column[0] += shift
	values := spectrum(plan, column)
	f := &circulantInverse{sign: 1, definite: m.shape.symmetric}
	negligible := 1e-15 * max(largest(values), math.Abs(shift))
	for k, z := range values {
		if cmplx.Abs(z) <= negligible {
			return nil, fmt.Errorf("%w: its eigenvalue at frequency %d is zero; try a shift", linop.ErrSingular, k)
		}
		f.logAbs += math.Log(cmplx.Abs(z))
		f.definite = f.definite && real(z) > 0
		// The other eigenvalues come in conjugate pairs.
		if (k == 0 || 2*k == n) && real(z) < 0 {
			f.sign = -f.sign
		}
	}
	f.Model = newModel(m.shape, wrapped(withSpectrum(plan, values, func(z complex128) complex128 { return 1 / z })))
	return f, nil
}

func (f *circulantInverse) LogDet() (logAbs, sign float64, err error) { return f.logAbs, f.sign, nil }
func (f *circulantInverse) Definite() bool                            { return f.definite }
