package linop

import (
	"context"
	"errors"
	"math"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/banded"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// epsilon is the gap between 1 and the next float64.
const epsilon = 0x1p-52

// Factor implements [Factorer] by Cholesky's method, or else by LU with
// partial pivoting. The entries must not change while the result is in use.
func (d *Dense) Factor(ctx context.Context, shift float64) (Factorization, error) {
	n, err := order(d, "solving")
	if err != nil {
		return nil, err
	}
	return factorise(ctx, d, d.stored(shift), func(scale weights, pivoting banded.Pivoting) (banded.Factors, error) {
		scaled := d.m.Clone()
		for i := range n {
			scaled.Row(i)[i] += shift
		}
		if pivoting != banded.Positive {
			scale.scaleRows(scaled)
			return denseLU{dense.FactorLU(scaled)}, nil
		}
		if r, ok := dense.Cholesky(scaled); ok {
			return denseCholesky{r}, nil
		}
		return nil, banded.ErrPivot
	})
}

// Factor implements [Factorer] by elimination, in an order that narrows the band
// or dissects a mesh, with dense rows and columns last. If the factors might
// exceed 8 GiB or memory, the error wraps [errors.ErrUnsupported].
func (s *Sparse) Factor(ctx context.Context, shift float64) (Factorization, error) {
	n, err := order(s, "solving")
	if err != nil {
		return nil, err
	}
	if shift == 0 && s.NNZ() < n {
		return nil, ErrSingular
	}
	if f, err := s.factorNearlyDiagonal(ctx, shift); f != nil || err != nil {
		return f, err
	}
	m := s.stored(shift)
	plan, err := banded.NewPlan(ctx, m.rowStart, m.col)
	if err != nil {
		return nil, err
	}
	return factorise(ctx, s, m, func(scale weights, pivoting banded.Pivoting) (banded.Factors, error) {
		return plan.Factor(ctx, banded.Matrix{Values: m.val, Shift: shift, Scale: scale}, pivoting)
	})
}

type denseLU struct{ *dense.LU }

func (f denseLU) Solve(ctx context.Context, b dense.Mat, transpose bool) error {
	f.LU.Solve(b, transpose)
	return ctx.Err()
}

type denseCholesky struct{ r dense.Mat }

func (f denseCholesky) Solve(ctx context.Context, b dense.Mat, _ bool) error {
	dense.SolveTriangular(f.r, b, true)
	dense.SolveTriangular(f.r, b, false)
	return ctx.Err()
}

func (f denseCholesky) LogDet() (logAbs, sign float64) {
	for i := range f.r.Rows {
		logAbs += 2 * math.Log(f.r.At(i, i))
	}
	return logAbs, 1
}

// eliminator factorises a matrix with its rows scaled.
type eliminator func(scale weights, pivoting banded.Pivoting) (banded.Factors, error)

// factorise factorises m, which is a plus a shift, with as little pivoting and checking as is safe.
func factorise(ctx context.Context, a Operator, m *stored, eliminate eliminator) (Factorization, error) {
	s, err := m.survey()
	if err := errors.Join(ctx.Err(), err); err != nil {
		return nil, err
	}
	f := &factorization{m: m, product: Shifted(a, m.shift), symmetric: sync.OnceValue(func() bool { return m.symmetric(0) })}
	// Dominance bounds the condition number. A dense matrix always pivots, and its checks cost little.
	if s.dominant && s.moderate() && m.rowStart != nil {
		f.definite = sync.OnceValue(func() bool { return m.mayBeDefinite(s) })
		if f.factors, err = eliminate(nil, banded.Diagonal); err != nil {
			return nil, err
		}
		return f, nil
	}
	weights, err := f.eliminate(s, eliminate)
	if errors.Is(err, banded.ErrPivot) {
		return nil, ErrSingular
	}
	if err != nil {
		return nil, err
	}
	if logAbs, _ := f.factors.LogDet(); math.IsInf(logAbs, 0) || math.IsNaN(logAbs) {
		return nil, ErrSingular
	}
	if err := (&trial{f, weights, random.New(0, "condition")}).run(ctx); err != nil {
		return nil, err
	}
	return f, nil
}

// eliminate treats the matrix as definite if it may be, and otherwise or if that
// fails it pivots. It returns weights that make the equations comparable.
func (f *factorization) eliminate(s survey, eliminate eliminator) (w weights, err error) {
	definite := f.m.mayBeDefinite(s)
	if definite {
		f.factors, err = eliminate(nil, banded.Positive)
		definite = !errors.Is(err, banded.ErrPivot)
	}
	f.definite = func() bool { return definite }
	if definite {
		if !s.balanced() {
			w = f.m.unitDiagonal()
		}
		return w, err
	}
	if !s.balanced() {
		f.scale = f.m.equilibrate()
	}
	f.factors, err = eliminate(f.scale, banded.Partial)
	return f.scale, err
}

// factorization is the inverse of a stored matrix.
type factorization struct {
	m       *stored
	product Operator // with m
	scale   weights  // of the rows of m
	factors banded.Factors

	definite, symmetric func() bool
	refinements         int // steps of iterative refinement in each solve
	noise               float64
}

func (f *factorization) Dims() (rows, cols int) { return f.m.n, f.m.n }

func (f *factorization) Traits() Traits {
	return Traits{Transpose: true, Symmetric: f.symmetric(), Noise: f.noise}
}

func (f *factorization) Definite() bool { return f.definite() }

func (f *factorization) LogDet() (logAbs, sign float64, err error) {
	logAbs, sign = f.factors.LogDet()
	return logAbs - f.scale.logDet(), sign, nil
}

func (f *factorization) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return f.mul(ctx, dst, x, false)
}

func (f *factorization) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return f.mul(ctx, dst, x, true)
}

func (f *factorization) mul(ctx context.Context, dst, x *mat.Dense, transpose bool) error {
	if err := ready(ctx, dst, f, x, transpose); err != nil {
		return err
	}
	return f.solve(ctx, dense.Of(dst), dense.Of(x), transpose)
}

func (f *factorization) solve(ctx context.Context, x, b dense.Mat, transpose bool) error {
	x.CopyFrom(b)
	if err := f.substitute(ctx, x, transpose); err != nil {
		return err
	}
	for range f.refinements {
		excess, err := f.residual(ctx, x, b, transpose)
		if err != nil {
			return err
		}
		if err := f.substitute(ctx, excess, transpose); err != nil {
			return err
		}
		x.AddScaled(-1, excess)
	}
	return nil
}

// substitute solves in place, without refinement.
func (f *factorization) substitute(ctx context.Context, b dense.Mat, transpose bool) error {
	if transpose {
		defer f.scale.scaleRows(b)
	} else {
		f.scale.scaleRows(b)
	}
	return f.factors.Solve(ctx, b, transpose)
}

// residual returns M·x − b, or Mᵀ·x − b.
func (f *factorization) residual(ctx context.Context, x, b dense.Mat, transpose bool) (dense.Mat, error) {
	r := dense.New(b.Rows, b.Cols)
	err := Apply(ctx, r.Dense(), f.product, x.Dense(), transpose)
	r.AddScaled(-1, b)
	return r, err
}
