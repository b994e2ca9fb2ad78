package pursuit

import (
	"math"

	"github.com/matprobe/matprobe/internal/dense"
)

// A complex vector is a slice twice its length: the real parts, and then the imaginary ones.
// So lengths and real multiples are those of the slice.

// sideBySide returns the matrix whose rows are those of m, as such slices.
func sideBySide(m dense.Mat) dense.Mat {
	if m.Field() == dense.Real {
		return m
	}
	return dense.HStack(m.Real(), m.Imag())
}

// inner returns xᴴ·y.
func inner(field dense.Field, x, y []float64) complex128 {
	if field == dense.Real {
		return complex(dense.Dot(x, y), 0)
	}
	n := len(x) / 2
	return complex(dense.Dot(x, y), dense.Dot(x[:n], y[n:])-dense.Dot(x[n:], y[:n]))
}

// addMultiple adds c·x to the first entries of y, by the given real kernel.
func addMultiple(axpy func(c float64, x, y []float64), field dense.Field, c complex128, x, y []float64) {
	if field == dense.Real {
		axpy(real(c), x, y[:len(x)])
		return
	}
	n := len(x) / 2
	re, im := y[:n], y[len(y)/2:][:n]
	axpy(real(c), x[:n], re)
	axpy(-imag(c), x[n:], re)
	axpy(real(c), x[n:], im)
	axpy(imag(c), x[:n], im)
}

// shortAxpy is [dense.Axpy] for a few numbers.
func shortAxpy(c float64, x, y []float64) {
	for i, v := range x {
		y[i] += c * v
	}
}

// Square returns the squared modulus of the entry.
func (e Entry) Square() float64 { return e.Value*e.Value + e.Imag*e.Imag }

func (e Entry) modulus() float64 {
	if e.Imag == 0 {
		return math.Abs(e.Value)
	}
	return math.Hypot(e.Value, e.Imag)
}

// EntryOf returns an exact entry.
func EntryOf(col int, value complex128) Entry {
	return Entry{Col: col, Value: real(value), Imag: imag(value)}
}
