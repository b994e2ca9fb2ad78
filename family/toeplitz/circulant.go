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

// spectrum is the eigenvalues of a circulant at the frequencies 0 to n/2. The
// others are their conjugates.
type spectrum struct {
	n      int
	plan   *fft.RealPlan
	values []complex128
}

func spectrumOf(column []float64) spectrum {
	plan := fft.NewRealPlan(len(column))
	return spectrum{len(column), plan, plan.Spectrum(nil, column)}
}

// mapped returns the diagonals of the circulant whose eigenvalues are f of these.
func (s spectrum) mapped(f func(complex128) complex128) []float64 {
	values, diagonals := dense.Make[complex128](len(s.values)), dense.Make[float64](2*s.n-1)
	for k, z := range s.values {
		values[k] = f(z)
	}
	s.plan.Sequence(diagonals[s.n-1:], values)
	copy(diagonals, diagonals[s.n:])
	return diagonals
}

// largest returns the greatest squared size of an eigenvalue.
func (s spectrum) largest() (size float64) {
	for _, z := range s.values {
		size = max(size, squared(z))
	}
	return size
}

func squared(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }

// reciprocal returns 1/z, for a z whose square is in range.
func reciprocal(z complex128) complex128 {
	c := 1 / squared(z)
	return complex(c*real(z), -c*imag(z))
}

// clipSpectrum returns the positive semidefinite circulant nearest to a
// symmetric one. Both are given by their diagonals.
func (s shape) clipSpectrum(diagonals []float64) []float64 {
	diagonals = spectrumOf(diagonals[s.cols-1:]).mapped(func(z complex128) complex128 { return complex(max(real(z), 0), 0) })
	s.unfold(diagonals)
	return diagonals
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

// circulantInverse is the inverse of a circulant, which is another.
type circulantInverse struct {
	*Model
	spectrum spectrum // of the shifted matrix, over unit
	unit     float64
}

func (m *Model) invertCirculant(shift float64) (linop.Factorization, error) {
	column := m.diagonals[m.shape.cols-1:]
	unit := unitOf(column, shift)
	column = divided(column, unit)
	column[0] += shift / unit
	s := spectrumOf(column)
	negligible := 1e-30 * max(s.largest(), shift/unit*shift/unit)
	if k := slices.IndexFunc(s.values, func(z complex128) bool { return squared(z) <= negligible }); k >= 0 {
		return nil, fmt.Errorf("%w: its eigenvalue at frequency %d is zero; try a shift", linop.ErrSingular, k)
	}
	inverse := s.mapped(reciprocal)
	dense.Column(inverse).Scale(1 / unit)
	return &circulantInverse{newModel(m.shape, inverse), s, unit}, nil
}

func (f *circulantInverse) LogDet() (logAbs, sign float64, err error) {
	n := f.spectrum.n
	logAbs, sign = float64(n)*math.Log(f.unit), 1
	for k, z := range f.spectrum.values {
		if k > 0 && 2*k < n { // it has a conjugate
			logAbs += math.Log(squared(z))
		} else {
			logAbs, sign = logAbs+math.Log(math.Abs(real(z))), sign*math.Copysign(1, real(z))
		}
	}
	return logAbs, sign, nil
}

func (f *circulantInverse) Definite() bool {
	return f.shape.symmetric && !slices.ContainsFunc(f.spectrum.values, func(z complex128) bool { return real(z) <= 0 })
}
