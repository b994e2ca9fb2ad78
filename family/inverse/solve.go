package inverse

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// factorization is (B + σI)⁻¹ = (I + σS)⁻¹·S. Only the determinant and definiteness
// need S factorised, so a preconditioner costs nothing to set up.
type factorization struct {
	model   *Model
	shift   float64
	shifted linop.Operator // (I + σS)⁻¹; nil without a shift

	ctx context.Context // of Factor, without its deadline
}

// Factor implements [linop.Factorer].
func (m *Model) Factor(ctx context.Context, shift float64) (_ linop.Factorization, err error) {
	f := &factorization{model: m, shift: shift, ctx: context.WithoutCancel(ctx)}
	if shift != 0 {
		if f.shifted, err = linop.Inverse(ctx, linop.Shifted(m.s.Scaled(shift).(*pattern.Model).Sparse(), 1)); err != nil {
			return nil, err
		}
	}
	return f, ctx.Err()
}

func (f *factorization) Dims() (rows, cols int) { return f.model.Dims() }

func (f *factorization) Traits() linop.Traits {
	traits := f.model.Traits()
	if f.shifted != nil {
		traits.Cheap, traits.Noise = false, linop.TraitsOf(f.shifted).Noise
	}
	return traits
}

func (f *factorization) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return f.solve(ctx, dst, x, false)
}

func (f *factorization) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return f.solve(ctx, dst, x, true)
}

func (f *factorization) solve(ctx context.Context, dst, x *mat.Dense, transpose bool) error {
	if err := linop.Apply(ctx, dst, f.model.s, x, transpose); err != nil || f.shifted == nil {
		return err
	}
	return linop.Apply(ctx, dst, f.shifted, mat.DenseCopyOf(dst), transpose)
}

// LogDet returns that of I + σS less that of S.
func (f *factorization) LogDet() (logAbs, sign float64, err error) {
	inverse, err := f.model.solver.factorised(f.ctx)
	if err != nil {
		return 0, 0, err
	}
	logS, signS, err := logDet(inverse)
	if err != nil || f.shifted == nil {
		return -logS, signS, err
	}
	logAbs, sign, err = logDet(f.shifted)
	return logAbs - logS, sign * signS, err
}

func logDet(inverse linop.Operator) (logAbs, sign float64, err error) {
	if f, ok := inverse.(linop.Factorization); ok {
		return f.LogDet()
	}
	return 0, 0, fmt.Errorf("the model's sparse matrix is too large to factorise, so its determinant is %w", errors.ErrUnsupported)
}

// Definite reports whether λ·(1 + σλ) > 0 for every eigenvalue λ of S.
func (f *factorization) Definite() bool {
	if !f.model.Traits().Symmetric {
		return false
	}
	inverse, err := f.model.solver.factorised(f.ctx)
	switch {
	case err != nil:
		return false
	case definite(inverse):
		return f.shift >= 0 || definite(f.shifted)
	case f.shift <= 0 || definite(f.shifted):
		return false
	}
	// Both have negative eigenvalues, and these may be the same ones.
	product, err := plusSquare(f.model.s.Sparse(), f.shift)
	if err != nil {
		return false
	}
	both, err := product.Factor(f.ctx, 0)
	return err == nil && both.Definite()
}

func definite(inverse linop.Operator) bool {
	f, ok := inverse.(linop.Factorization)
	return ok && f.Definite()
}

// plusSquare returns S + σS² for a symmetric S. It is exactly symmetric.
func plusSquare(s *linop.Sparse, shift float64) (*linop.Sparse, error) {
	n, _ := s.Dims()
	start, col, values := s.CSR()
	var lower []sparse.Triplet
	add := func(i, j int32, value float64) {
		if j <= i {
			lower = append(lower, sparse.Triplet{Row: i, Col: j, Value: value})
		}
	}
	for i := range int32(n) {
		for k := start[i]; k < start[i+1]; k++ {
			add(i, col[k], values[k])
			for l := start[col[k]]; l < start[col[k]+1]; l++ {
				add(i, col[l], shift*values[k]*values[l])
			}
		}
	}
	m, err := sparse.Assemble(n, n, [][]sparse.Triplet{lower}, 1)
	return (*linop.Sparse)(m), err
}
