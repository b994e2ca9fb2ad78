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

// transform is the Fourier transform of columns of one field. Those of real ones have only
// the frequencies 0 to n/2, since the others are their conjugates.
type transform struct {
	n    int
	half *fft.RealPlan
	full *fft.Plan // in place of half, for complex columns
}

func newTransform(field dense.Field, n int) transform {
	if field == dense.Complex {
		return transform{n: n, full: fft.NewPlan(n)}
	}
	return transform{n: n, half: fft.NewRealPlan(n)}
}

func (t transform) terms() int {
	if t.full != nil {
		return t.n
	}
	return t.n/2 + 1
}

// forward returns the transform of a contiguous column, perhaps in the memory of an earlier one.
func (t transform) forward(earlier []complex128, column dense.Mat) []complex128 {
	if t.full == nil {
		return t.half.Spectrum(earlier, column.Data[:t.n])
	}
	z := column.Complex128s()
	t.full.Forward(z)
	return z
}

// inverse undoes forward, and overwrites z.
func (t transform) inverse(column dense.Mat, z []complex128) {
	if t.full == nil {
		t.half.Sequence(column.Data[:t.n], z)
		return
	}
	t.full.Inverse(z)
	dense.Deinterleave(column, z, 1)
}

// spectrum is the eigenvalues of a circulant.
type spectrum struct {
	transform
	shape  shape
	values []complex128
}

func spectrumOf(column dense.Mat) spectrum {
	t := newTransform(column.Field(), column.Rows)
	return spectrum{t, shape{kind: Circulant, rows: t.n, cols: t.n, field: column.Field()}, t.forward(nil, column)}
}

// mapped returns the diagonals of the circulant whose eigenvalues are f of these,
// each given with that of the opposite frequency.
func (s spectrum) mapped(f func(z, opposite complex128) complex128) []float64 {
	values, diagonals := dense.Make[complex128](len(s.values)), s.shape.stacked(2*s.n-1)
	for k, z := range s.values {
		if s.full != nil {
			values[k] = f(z, s.values[(s.n-k)%s.n])
		} else {
			values[k] = f(z, cmplx.Conj(z))
		}
	}
	s.inverse(s.shape.firstColumn(diagonals), values)
	s.shape.unfold(diagonals)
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

func over(z complex128, d float64) complex128 { return complex(real(z)/d, imag(z)/d) }

// reciprocal returns 1/z, for a z whose square is in range.
func reciprocal(z complex128) complex128 {
	c := 1 / squared(z)
	return complex(c*real(z), -c*imag(z))
}

// clipSpectrum returns the positive semidefinite circulant nearest to a
// symmetric one. Both are given by their diagonals.
func (s shape) clipSpectrum(diagonals []float64) []float64 {
	diagonals = spectrumOf(s.firstColumn(diagonals)).mapped(func(z, _ complex128) complex128 { return complex(max(real(z), 0), 0) })
	s.unfold(diagonals)
	return diagonals
}

// nearestCirculant returns the first column of the circulant nearest to a
// square Toeplitz matrix: T. Chan's preconditioner.
func (s shape) nearestCirculant(diagonals []float64) dense.Mat {
	n, nearest := s.cols, s.stacked(s.cols)
	for k := range s.planes() {
		column, own := s.plane(nearest, k), s.plane(diagonals, k)
		copy(column, own[n-1:])
		for p := 1; p < n; p++ {
			column[p] += float64(p) / float64(n) * (own[p-1] - column[p])
		}
	}
	return s.column(nearest)
}

// randomPhases turns Gaussian columns into vectors whose spectra have random
// phases and one size, with unit variance. One transform serves two real columns.
func randomPhases(plan *fft.Plan, x dense.Mat) {
	n := x.Rows
	z, size := dense.Make[complex128](n), 1/math.Sqrt(float64(n))
	if x.Field() == dense.Complex {
		for j := range x.Cols {
			dense.Interleave(z, 1, x.ColRange(j, j+1))
			for k, g := range z {
				z[k] = g * complex(size/cmplx.Abs(g), 0)
			}
			plan.Forward(z)
			dense.Deinterleave(x.ColRange(j, j+1), z, 1)
		}
		return
	}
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

func (m *Model) invertCirculant(shift complex128) (linop.Factorization, error) {
	column := m.shape.firstColumn(m.diagonals).Clone()
	unit := unitOf(column, shift)
	column.Scale(1 / unit)
	shift = over(shift, unit)
	column.SetC(0, 0, column.AtC(0, 0)+shift)
	s := spectrumOf(column)
	negligible := 1e-30 * max(s.largest(), squared(shift))
	if k := slices.IndexFunc(s.values, func(z complex128) bool { return squared(z) <= negligible }); k >= 0 {
		return nil, fmt.Errorf("%w: its eigenvalue at frequency %d is zero; try a shift", linop.ErrSingular, k)
	}
	inverse := s.mapped(func(z, _ complex128) complex128 { return reciprocal(z) })
	dense.Column(inverse).Scale(1 / unit)
	return &circulantInverse{newModel(m.shape, inverse), s, unit}, nil
}

func (f *circulantInverse) LogDet() (logAbs, sign float64, err error) {
	return linop.RealLogDet(f.LogDetC())
}

func (f *circulantInverse) LogDetC() (logAbs float64, phase complex128, err error) {
	n := f.spectrum.n
	if f.shape.field == dense.Complex {
		values := dense.FromComplex(n, 1, f.spectrum.values)
		if f.shape.hermitian {
			values = values.Real()
		}
		logAbs, phase = dense.LogProduct(values)
		return logAbs + float64(n)*math.Log(f.unit), phase, nil
	}
	logAbs, sign := float64(n)*math.Log(f.unit), 1.0
	for k, z := range f.spectrum.values {
		if k > 0 && 2*k < n { // it has a conjugate
			logAbs += math.Log(squared(z))
		} else {
			logAbs, sign = logAbs+math.Log(math.Abs(real(z))), sign*math.Copysign(1, real(z))
		}
	}
	return logAbs, complex(sign, 0), nil
}

func (f *circulantInverse) Definite() bool {
	return f.shape.selfAdjoint() && !slices.ContainsFunc(f.spectrum.values, func(z complex128) bool { return real(z) <= 0 })
}
