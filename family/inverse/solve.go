package inverse

import (
	"context"
	"errors"
	"fmt"
	"math/cmplx"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// factorization is (B + σI)⁻¹ = (I + σS)⁻¹·S. Only the determinant and definiteness
// need S factorised, so a preconditioner costs nothing to set up.
type factorization struct {
	model   *Model
	shift   complex128
	shifted linop.Operator // (I + σS)⁻¹; nil without a shift

	ctx context.Context // of Factor, without its deadline
}

// Factor implements [linop.Factorer].
func (m *Model) Factor(ctx context.Context, shift float64) (linop.Factorization, error) {
	return m.FactorC(ctx, complex(shift, 0))
}

// FactorC implements [linop.ComplexFactorer].
func (m *Model) FactorC(ctx context.Context, shift complex128) (_ linop.Factorization, err error) {
	f := &factorization{model: m, shift: shift, ctx: context.WithoutCancel(ctx)}
	if shift != 0 {
		s := rowfit.SupportOf(m.s.Sparse())
		scaled := s.Zeros(f.field())
		copy(scaled, rowfit.ValuesOf(m.s.Sparse()))
		s.Column(scaled).ScaleC(shift)
		if f.shifted, err = linop.Inverse(ctx, linop.Shifted(rowfit.Matrix(s, scaled), 1)); err != nil {
			return nil, err
		}
	}
	return f, ctx.Err()
}

func (f *factorization) field() dense.Field {
	return f.model.Traits().Field() | dense.FieldOfNumber(f.shift)
}

func (f *factorization) Dims() (rows, cols int) { return f.model.Dims() }

func (f *factorization) Traits() linop.Traits {
	traits := f.model.Traits()
	if imag(f.shift) != 0 {
		traits.Complex, traits.Hermitian = true, false
	}
	if f.shifted != nil {
		traits.Cheap, traits.Noise = false, linop.TraitsOf(f.shifted).Noise
	}
	return traits
}

func (f *factorization) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, f, x, false)
}

func (f *factorization) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return linop.MulReal(ctx, dst, f, x, true)
}

func (f *factorization) MulPlanes(ctx context.Context, dst, x dense.Mat, adjoint bool) error {
	if err := linop.Product(ctx, dst, f.model.s, x, adjoint); err != nil || f.shifted == nil {
		return err
	}
	return linop.Product(ctx, dst, f.shifted, dst.Clone(), adjoint)
}

func (f *factorization) LogDet() (logAbs, sign float64, err error) {
	return linop.RealLogDet(f.LogDetC())
}

// LogDetC returns that of I + σS less that of S.
func (f *factorization) LogDetC() (logAbs float64, phase complex128, err error) {
	inverse, err := f.model.solver.factorised(f.ctx)
	if err != nil {
		return 0, 0, err
	}
	logS, phaseS, err := logDet(inverse)
	if err != nil || f.shifted == nil {
		return -logS, cmplx.Conj(phaseS), err
	}
	logAbs, phase, err = logDet(f.shifted)
	return logAbs - logS, phase * cmplx.Conj(phaseS), err
}

func logDet(inverse linop.Operator) (logAbs float64, phase complex128, err error) {
	if f, ok := inverse.(linop.Factorization); ok {
		return linop.LogDetC(f)
	}
	return 0, 0, fmt.Errorf("the model's sparse matrix is too large to factorise, so its determinant is %w", errors.ErrUnsupported)
}

// Definite reports whether λ·(1 + σλ) > 0 for every eigenvalue λ of S, which must be
// self-adjoint up to rounding.
func (f *factorization) Definite() bool {
	shift := real(f.shift)
	if imag(f.shift) != 0 {
		return false
	}
	if !f.model.Traits().SelfAdjoint() {
		part, near := selfAdjointPart(f.model.s.Sparse())
		if !near {
			return false
		}
		own, err := newModel(pattern.NewModel(part, true)).Factor(f.ctx, shift)
		return err == nil && own.Definite()
	}
	inverse, err := f.model.solver.factorised(f.ctx)
	switch {
	case err != nil:
		return false
	case definite(inverse):
		return shift >= 0 || definite(f.shifted)
	case shift <= 0 || definite(f.shifted):
		return false
	}
	// Both have negative eigenvalues, and these may be the same ones.
	product, err := plusSquare(f.model.s.Sparse(), shift)
	if err != nil {
		return false
	}
	both, err := product.Factor(f.ctx, 0)
	return err == nil && both.Definite()
}

// selfAdjointPart returns that of S, on the places that have a mirror image, and whether each row
// of S is within rounding of it. The fit to an ill-conditioned member is no nearer than that,
// and yet a far better inverse than this part: see [regression.symmetrized].
func selfAdjointPart(entries *linop.Sparse) (part *linop.Sparse, near bool) {
	s, skew, mean := rowfit.SupportOf(entries), rowfit.ValuesOf(entries), rowfit.ValuesOf(entries)
	mirror := s.Mirror()
	mirror.Average(mean)
	mirror.ClearUnpaired(mean)
	dense.Axpy(-1, mean, skew)
	for i := range s.Rows {
		if !(s.RowSquares(skew, i) <= roundedSkew*roundedSkew*s.RowSquares(mean, i)) {
			return nil, false
		}
	}
	return rowfit.Matrix(s, mean), true
}

func definite(inverse linop.Operator) bool {
	f, ok := inverse.(linop.Factorization)
	return ok && f.Definite()
}

// plusSquare returns S + σS² for a self-adjoint S. It is exactly self-adjoint.
func plusSquare(s *linop.Sparse, shift float64) (*linop.Sparse, error) {
	p, values := rowfit.SupportOf(s), rowfit.ValuesOf(s)
	var re, im []sparse.Triplet // of the lower triangle
	add := func(i, j int32, value complex128) {
		if j == i {
			value = complex(real(value), 0)
		}
		if j <= i {
			re, im = append(re, sparse.Triplet{Row: i, Col: j, Value: real(value)}), append(im, sparse.Triplet{Row: i, Col: j, Value: imag(value)})
		}
	}
	for i := range int32(p.Rows) {
		for k := p.Start[i]; k < p.Start[i+1]; k++ {
			add(i, p.Col[k], p.At(values, k))
			for l := p.Start[p.Col[k]]; l < p.Start[p.Col[k]+1]; l++ {
				add(i, p.Col[l], complex(shift, 0)*p.At(values, k)*p.At(values, l))
			}
		}
	}
	m, err := sparse.Assemble(p.Rows, p.Rows, [][]sparse.Triplet{re}, 1)
	if err != nil || !s.Traits().Complex {
		return (*linop.Sparse)(m), err
	}
	skew, err := sparse.Assemble(p.Rows, p.Rows, [][]sparse.Triplet{im}, -1)
	if err != nil {
		return nil, err
	}
	return (*linop.Sparse)(m.With((*linop.Sparse)(m).Values(), (*linop.Sparse)(skew).Values())), nil
}
