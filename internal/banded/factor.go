package banded

import (
	"context"
	"errors"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
)

// Pivoting is a rule for choosing pivots.
type Pivoting int

const (
	// Partial takes the largest entry of the column, or one nearly so, and fails if that is zero.
	Partial Pivoting = iota
	// Positive takes the diagonal entry, and fails unless that is positive. On
	// a symmetric matrix it succeeds, stably, just if the matrix is definite.
	Positive
	// Diagonal takes the diagonal entry, and fails if that is zero. It is
	// stable for a diagonally dominant matrix.
	Diagonal
)

func (p Pivoting) accepts(pivot float64) bool { return pivot > 0 || pivot != 0 && p != Positive }

// ErrPivot reports that a column had no pivot under the rule.
var ErrPivot = errors.New("a column has no pivot")

// Matrix is diag(Scale)·(A + Shift·I), where A has Values in a plan's pattern.
type Matrix struct {
	Values []float64
	Shift  float64
	Scale  []float64 // nil for ones
}

func (m *Matrix) scale(i int) float64 {
	if m.Scale == nil {
		return 1
	}
	return m.Scale[i]
}

// Factors are a factorised matrix M. They are safe for concurrent use.
type Factors interface {
	// Solve replaces b by M⁻¹·b, or by M⁻ᵀ·b. The only error is that of ctx.
	Solve(ctx context.Context, b dense.Mat, transpose bool) error

	// LogDet returns log|det M| and the sign of det M.
	LogDet() (logAbs, sign float64)
}

// reordered solves in the user's order, with factors in another.
type reordered struct {
	Factors
	rows, cols []int // in the order of the factors
}

func (r reordered) Solve(ctx context.Context, b dense.Mat, transpose bool) error {
	in, out := r.rows, r.cols
	if transpose {
		in, out = out, in
	}
	y := dense.New(b.Rows, b.Cols)
	dense.GatherRows(y, b, in)
	err := r.Factors.Solve(ctx, y, transpose)
	dense.ScatterRows(b, y, out)
	return err
}

// Determinant is a product of pivots. It is kept as factor·exp(log), so that
// most pivots need no logarithm.
type Determinant struct{ factor, log float64 }

// NewDeterminant returns the empty product.
func NewDeterminant() Determinant { return Determinant{factor: 1} }

// Multiply takes in one more pivot.
func (d *Determinant) Multiply(pivot float64) {
	next := d.factor * pivot
	if square := next * next; square > 1e-300 && square < 1e300 {
		d.factor = next
	} else {
		d.restart(pivot)
	}
}

func (d *Determinant) merge(other Determinant) {
	d.Multiply(other.factor)
	d.log += other.log
}

func (d *Determinant) restart(pivot float64) {
	fraction, exponent := math.Frexp(pivot) // Log may not serve a subnormal number
	d.log += math.Log(math.Abs(d.factor*fraction)) + float64(exponent)*math.Ln2
	d.factor = math.Copysign(1, d.factor*fraction)
}

// LogDet returns the logarithm of the product's size, and its sign.
func (d *Determinant) LogDet() (logAbs, sign float64) {
	return d.log + math.Log(math.Abs(d.factor)), math.Copysign(1, d.factor)
}
