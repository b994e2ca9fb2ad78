package linop

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/direct"
)

// Factor implements [Factorer] by Cholesky's method, or else by LU with
// partial pivoting. The entries must not change while the result is in use.
func (d *Dense) Factor(ctx context.Context, shift float64) (Factorization, error) {
	return factor(ctx, d, shift)
}

// Factor implements [Factorer] by elimination, in an order that narrows the band
// or dissects a mesh, with dense rows and columns last. If the factors might
// exceed 8 GiB or memory, the error wraps [errors.ErrUnsupported].
func (s *Sparse) Factor(ctx context.Context, shift float64) (Factorization, error) {
	return factor(ctx, s, shift)
}

// storedOperator is an operator whose entries can be read.
type storedOperator interface {
	Operator
	stored() *direct.Stored
}

func factor(ctx context.Context, a storedOperator, shift float64) (Factorization, error) {
	n, err := order(a, "solving")
	if err != nil {
		return nil, err
	}
	solver, err := a.stored().Factor(ctx, dense.Constant(n, complex(shift, 0)))
	if err != nil {
		return nil, err
	}
	return factorization{solver, n}, nil
}

// factorization is the inverse of a stored matrix.
type factorization struct {
	solver direct.Solver
	n      int
}

func (f factorization) Dims() (rows, cols int) { return f.n, f.n }

func (f factorization) Traits() Traits {
	return Traits{Transpose: true, Symmetric: f.solver.Hermitian(), Noise: f.solver.Noise()}
}

func (f factorization) Definite() bool { return f.solver.Definite() }

func (f factorization) LogDet() (logAbs, sign float64, err error) {
	logAbs, phase := f.solver.LogDet()
	return logAbs, real(phase), nil
}

func (f factorization) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return f.mul(ctx, dst, x, false)
}

func (f factorization) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return f.mul(ctx, dst, x, true)
}

func (f factorization) mul(ctx context.Context, dst, x *mat.Dense, transpose bool) error {
	if err := ready(ctx, dst, f, x, transpose); err != nil {
		return err
	}
	return f.solver.Solve(ctx, dense.Of(dst), dense.Of(x), transpose)
}

// ErrFalseSymmetry reports a false claim of symmetry.
var ErrFalseSymmetry = errors.New("the operator is not symmetric, though it was declared so")

// printedAsymmetry is a tolerance for [CheckSymmetric] that few printed digits still meet.
const printedAsymmetry = 3e-3

// CheckSymmetric returns an error that wraps [ErrFalseSymmetry] and names an entry, if a is a stored square
// matrix, or a view of one, in which that entry is farther from its mirror image
// than tol times the geometric mean of the norms of their rows.
func CheckSymmetric(a Operator, tol float64) error {
	if s, ok := TraitsOf(a).Stored.(storedOperator); ok {
		if err := s.stored().CheckMirrored(dense.Adjoint, tol); err != nil {
			return fmt.Errorf("%w: %w", ErrFalseSymmetry, err)
		}
	}
	return nil
}
