package lu

import (
	"math"
	"unsafe"

	"github.com/matprobe/matprobe/internal/dense"
)

// scalar is an entry in the loops that go one entry at a time. They are compiled for each
// field, and the tests of a size below are settled then. Lasting storage is in planes, as in
// package dense, with a nil im for float64.
type scalar interface{ float64 | complex128 }

func isReal[T scalar]() bool { return unsafe.Sizeof(*new(T)) == 8 }

// narrow returns z as a T, for which it must be fit.
func narrow[T scalar](z complex128) T {
	if isReal[T]() {
		re := real(z)
		return *(*T)(unsafe.Pointer(&re))
	}
	return *(*T)(unsafe.Pointer(&z))
}

func widen[T scalar](v T) complex128 {
	if isReal[T]() {
		return complex(*(*float64)(unsafe.Pointer(&v)), 0)
	}
	return *(*complex128)(unsafe.Pointer(&v))
}

func get[T scalar](re, im []float64, k int) T {
	if isReal[T]() {
		return *(*T)(unsafe.Pointer(&re[k]))
	}
	z := complex(re[k], im[k])
	return *(*T)(unsafe.Pointer(&z))
}

func put[T scalar](re, im []float64, k int, v T) {
	parts := (*[2]float64)(unsafe.Pointer(&[2]T{v}))
	if re[k] = parts[0]; !isReal[T]() {
		im[k] = parts[1]
	}
}

// size is |re| + |im|, which serves to compare pivots.
func size(z complex128) float64 { return math.Abs(real(z)) + math.Abs(imag(z)) }

// parts views v as real numbers, two for each if it is complex.
func parts[T scalar](v []T) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(v))), len(v)*int(unsafe.Sizeof(*new(T)))/8)
}

// planes returns the numbers of m.
func planes(m dense.Mat) (re, im []float64) {
	if m.Field() == dense.Complex {
		im = m.Imag().Data
	}
	return m.Real().Data, im
}

// subtract sets c −= a·b, or c −= aᴴ·b.
func subtract(c, a, b dense.Mat, transpose bool) {
	if !a.Empty() {
		dense.Gemm(transpose, false, -1, a, b, 1, c)
	}
}
