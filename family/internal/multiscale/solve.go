package multiscale

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

// solver solves with a shifted form M, by iterative refinement on incomplete factors P.
type solver struct {
	*factors
	trace complex128 // of P⁻¹M − I
}

// Factor implements [linop.Factorer]. The error wraps [linop.ErrSingular] if no
// elimination is accurate enough to refine.
func (f *Form) Factor(ctx context.Context, shift float64) (linop.Factorization, error) {
	m, tried := f.shifted(complex(shift, 0)), drops
	if f.Size() > longestTail {
		tried = drops[:len(drops)-1]
	}
	for k, drop := range tried {
		p, err := eliminate(ctx, m, drop, false)
		if err != nil {
			return nil, err
		}
		s := &solver{factors: p}
		size, rate, err := s.try(ctx)
		if err != nil {
			return nil, err
		}
		last := k == len(tried)-1 || p.tail == 0
		if size <= logDetError*float64(f.Size()) && rate <= slowestRate || last && rate <= hopelessRate {
			return s, nil
		}
		if last {
			break
		}
	}
	return nil, fmt.Errorf("%w to working precision; a shift may help", linop.ErrSingular)
}

// shifted returns B + shift·I.
func (f *Form) shifted(shift complex128) *Form {
	g := *f
	g.shift = newVector(dense.FieldOfNumber(shift), f.Size())
	copy(g.shift.re, f.shift.re) // which is real
	for i := range f.Size() {
		g.shift.set(i, g.shift.at(i)+shift)
	}
	return &g
}

// try measures E = P⁻¹M − I on probes. It returns ‖E‖_F, and the rate at which a second
// step shrinks the error, which is near the spectral radius.
func (s *solver) try(ctx context.Context) (size, rate float64, err error) {
	g := random.New(0, "multiscale/trial").Signs(s.form.Size(), trialProbes)
	times := func(x dense.Mat) dense.Mat {
		y := s.form.Field().New(x.Rows, x.Cols)
		err = errors.Join(err, inPanels(ctx, y, x, func(y, x dense.Mat) {
			s.form.multiply(y, x.Clone(), false)
			s.solve(y, false)
			y.AddScaled(-1, x)
		}))
		return y
	}
	eg := times(g)
	size, s.trace = eg.Norm()/math.Sqrt(trialProbes), dense.InnerC(g, eg)/trialProbes
	// What rounding leaves does not shrink, and counts by its size.
	rate = min(size, times(eg).Norm()/eg.Norm())
	if size == 0 {
		rate = 0
	}
	return size, rate, err
}

func (s *solver) Dims() (rows, cols int) { return s.form.Dims() }

func (s *solver) Mul(ctx context.Context, dst, b *mat.Dense) error {
	return s.refine(ctx, dst, b, false)
}

func (s *solver) MulT(ctx context.Context, dst, b *mat.Dense) error {
	return s.refine(ctx, dst, b, true)
}

// refine sets dst = M⁻¹·b, or M⁻ᵀ·b.
func (s *solver) refine(ctx context.Context, dst, b *mat.Dense, transpose bool) error {
	if err := linop.CheckShapes(dst, s, b, transpose); err != nil {
		return err
	}
	multiply := func(ctx context.Context, y, x dense.Mat) error {
		y.Zero()
		s.form.multiply(y, x.Clone(), transpose)
		return context.Cause(ctx)
	}
	solve := func(_ context.Context, x, y dense.Mat) error {
		x.CopyFrom(y)
		s.solve(x, transpose)
		return nil
	}
	return inPanels(ctx, dense.Of(dst), dense.Of(b), func(x, b dense.Mat) {
		var before, now []float64
		// It fails only if ctx ends, which inPanels reports.
		_ = krylov.Refine(ctx, x, multiply, solve, b, refinements, func(correction, _ dense.Mat) bool {
			before, now = now, correction.ColNorms()
			return converged(x.ColNorms(), now, before)
		})
	})
}

// converged reports whether the next step of every column would be lost in rounding, going
// by the last two, or the steps have stopped shrinking.
func converged(solution, step, before []float64) bool {
	for j := range solution {
		if before == nil || step[j] < hopelessRate*before[j] && step[j]*(step[j]/before[j]) > backwardError*solution[j] {
			return false
		}
	}
	return true
}

func (s *solver) LogDet() (logAbs, sign float64, err error) {
	logAbs, phase, _ := s.logDet()
	return logAbs + real(s.trace), real(phase), nil
}

// Definite goes by the inertia of the factors, which is that of M since refinement converges.
func (s *solver) Definite() bool {
	_, _, definite := s.logDet()
	return definite
}

// Definite returns the symmetric form plus the first multiple of I among 0 and least·3ᵏ
// that makes it positive definite, and that multiple. least must be positive.
func (f *Form) Definite(ctx context.Context, least float64) (*Form, float64, error) {
	for shift := 0.0; !math.IsInf(shift, 1); shift = max(least, 3*shift) {
		m := f.shifted(complex(shift, 0))
		for _, drop := range drops[:2] {
			p, err := eliminate(ctx, m, drop, true)
			if errors.Is(err, errIndefinite) {
				break
			} else if err != nil {
				return nil, 0, err
			}
			if _, rate, err := (&solver{factors: p}).try(ctx); err != nil || rate <= hopelessRate {
				if shift == 0 {
					m = f
				}
				return m, shift, err
			}
		}
	}
	return nil, 0, errIndefinite
}
