package linop

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
)

// Function names a function of a matrix.
type Function string

// The functions that [MatrixFunc] knows.
const (
	Exp     Function = "exp"     // of any square matrix
	Log     Function = "log"     // of a symmetric positive definite one
	Sqrt    Function = "sqrt"    // of a symmetric positive semidefinite one
	InvSqrt Function = "invsqrt" // of a symmetric positive definite one
)

var (
	// ErrDomain reports an eigenvalue at which a [Function] is not defined.
	ErrDomain = krylov.ErrDomain

	// ErrNotSymmetric reports a [Function] of a matrix that had to be symmetric.
	ErrNotSymmetric = krylov.ErrNotSymmetric
)

// MatrixFunc returns f(A) as a [Composite].
//
// Each product runs the Lanczos method on all of its vectors together, to a
// relative error near 10⁻¹³ or to what A's noise and condition allow, in about
// 1 GiB at most. Symmetry need not be declared, since the method tests it at no
// cost; where it fails, the exponential turns to Arnoldi's method. So it is a
// product that reports [ErrNotSymmetric], [ErrDomain] or [ErrNotConverged].
//
// Once n products have been spent on an operator of order n ≤ 2048 that is not
// cheap, n more read its entries, and it is asked for no others.
func MatrixFunc(a Operator, f Function) (Operator, error) {
	function, ok := map[Function]krylov.Function{Exp: krylov.Exp, Log: krylov.Log, Sqrt: krylov.Sqrt, InvSqrt: krylov.InvSqrt}[f]
	if !ok {
		return nil, fmt.Errorf("unknown matrix function %q: choose from exp, log, sqrt and invsqrt", f)
	}
	n, err := order(a, string(f))
	if err != nil {
		return nil, err
	}
	traits := TraitsOf(a)
	traits.Symmetric = knownSymmetric(a)
	return &matrixFunc{inner: inner{op: a, n: n, readable: n <= 2048 && !traits.Cheap}, name: f, function: function, base: traits}, nil
}

type matrixFunc struct {
	inner
	name     Function
	function krylov.Function
	base     Traits
}

func (m *matrixFunc) Traits() Traits {
	symmetric := m.base.Symmetric || m.name != Exp
	return Traits{Transpose: symmetric || m.base.Transpose, Symmetric: symmetric, Noise: max(krylov.FunctionTol, m.base.Noise), Workers: m.base.Workers,
		Stored: m.base.Stored, Points: m.base.Points}
}

func (m *matrixFunc) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return m.mul(ctx, dst, x, false)
}

func (m *matrixFunc) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return m.mul(ctx, dst, x, !m.Traits().Symmetric)
}

func (m *matrixFunc) mul(ctx context.Context, dst, x *mat.Dense, transpose bool) error {
	if err := checkSide(ctx, dst, m, x, transpose); err != nil {
		return err
	}
	product := func(ctx context.Context, dst, x dense.Mat) error {
		if !m.worthReading() {
			return m.counted(transpose)(ctx, dst, x)
		}
		entries, err := m.read(ctx)
		if err != nil {
			return err
		}
		return productOf(entries, transpose)(ctx, dst, x)
	}
	opt := krylov.FunctionOptions{Symmetric: m.base.Symmetric, Noise: m.base.Noise}
	if err := krylov.Apply(ctx, dense.Of(dst), m.function, product, dense.Of(x), opt); err != nil {
		return fmt.Errorf("cannot apply %s: %w", m.name, err)
	}
	return nil
}
