package inverse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// roundingFloor is the relative error of answers that are exact.
const roundingFloor = 1e-14

// finish turns a regression into a model, and says what that is good for. The
// answers have the relative error floor, and residual is as [regression.expected].
func (l *learner) finish(ctx context.Context, f *regression, floor, residual float64) (fitted contract.Fitted, err error) {
	support, values, symmetric := f.support, f.Values, false
	if p := l.problem; p.Symmetric || p.PlainSymmetric {
		if support, values, symmetric = f.symmetrized(floor, p.PlainSymmetric); !symmetric {
			fitted.Notes = append(fitted.Notes, "the model is not symmetric, since that would take it farther from the best")
		}
	}
	m, lift, err := f.invertible(ctx, support, values, func(s *linop.Sparse) *pattern.Model {
		if symmetric && l.problem.PlainSymmetric {
			return pattern.NewPlainSymmetricModel(s)
		}
		return pattern.NewModel(s, symmetric)
	})
	if errors.Is(err, linop.ErrSingular) {
		return fitted, fmt.Errorf("the fit of %s is singular, and a change to its diagonal does not mend that; try a pattern that has the whole diagonal", l.family.Of)
	}
	if lift > 0 {
		fitted.Notes = append(fitted.Notes, fmt.Sprintf("the sparse matrix was singular, as the operator may be, so its diagonal was raised to move each row of B⁻¹A by %.0e", lift))
	}
	fitted.Model, fitted.Notes = m, append(fitted.Notes, l.describe(f, residual))
	return fitted, err
}

func (l *learner) describe(f *regression, residual float64) string {
	if math.IsNaN(residual) {
		return fmt.Sprintf("%s needs at least %d products to tell how good B⁻¹ is", l.family, f.support.Widest()+leastSpare)
	}
	note := fmt.Sprintf("‖I − B⁻¹A‖/√n is about %.2g", residual)
	if f.given {
		note = fmt.Sprintf("B⁻¹ takes outputs like the given ones back to their inputs with a relative error of about %.2g", residual)
	}
	if residual >= roughResidual {
		note += fmt.Sprintf(", so the inverse of A is not near %s: B⁻¹ is at most a preconditioner, and B may be far from A", l.family.Of)
	}
	return note
}

// symmetrized returns a symmetric S if noise in the answers explains its residual, or if
// that is as good, and otherwise the regression's own. The best S for a symmetric A is
// seldom symmetric unless it is exact. A complex S is made Hermitian, unless plain is set.
//
// The errors within a row cancel on the smooth vectors that dominate Y. Averaging with
// the transpose undoes that, and fitting the diagonal again restores most of it.
func (f *regression) symmetrized(floor float64, plain bool) (s sparse.Support, values []float64, ok bool) {
	mirror, mean := f.support.Mirror(), slices.Clone(f.Values)
	if plain {
		mirror.AveragePlain(mean)
	} else {
		mirror.Average(mean)
	}
	mirror.ClearUnpaired(mean)
	r, column := f.residual(mean, f.x.Cols), f.support.Column(mean)
	left, answers := rowfit.RowsOf(r), rowfit.RowsOf(f.y)
	f.support.EachRow(func(i int) {
		if k := f.support.Find(i, i); k >= 0 && f.answers[i] > 0 {
			along := left.Inner(i, answers, i)
			change := complex(real(along)/f.answers[i], 0)
			if plain {
				change += complex(0, imag(along)/f.answers[i])
			}
			column.SetC(k, 0, column.AtC(k, 0)+change)
			left.Add(i, -change, answers, i)
		}
	})
	if r.Norm() > max(min(f.explained(max(noiseSlack*floor, roundingSlack*roundingFloor)), smallResidual), (1+unnoticed)*f.seen())*f.x.Norm() {
		return f.support, f.Values, false
	}
	s, from := f.support.Select(func(_, k int) bool { return mirror[k] >= 0 })
	for _, parts := range f.support.Planes(mean) {
		for _, k := range from {
			values = append(values, parts[k])
		}
	}
	return s, values, true
}

// invertible returns the model whose inverse has the given values. If they are
// singular, it adds lift/‖row i of A‖ to the diagonal, for about the least lift that will do.
func (f *regression) invertible(ctx context.Context, s sparse.Support, values []float64, declare func(*linop.Sparse) *pattern.Model) (m *Model, lift float64, err error) {
	trial := random.New(0, "inverse/trial").GaussianIn(f.x.Field(), s.Rows, 1)
	for lifted := values; ; {
		entries := rowfit.Matrix(s, lifted)
		if f.transposed {
			entries = entries.T()
		}
		m = newModel(declare(entries))
		switch err = linop.Product(ctx, trial.Clone(), m, trial, false); {
		case !errors.Is(err, linop.ErrSingular):
			return m, lift, context.Cause(ctx) // a solve that fails for its size leaves a preconditioner
		case lift > lastLift:
			return m, lift, err
		}
		lift, lifted = max(firstLift, liftStep*lift), slices.Clone(values)
		largest := slices.Max(f.answers)
		for i, energy := range f.answers {
			if k := s.Find(i, i); k >= 0 {
				gain := f.relative(float64(s.Rows) * cmp.Or(energy, silentGain*largest, silentGain) / float64(f.x.Cols))
				lifted[k] += math.Copysign(lift/gain, lifted[k])
			}
		}
	}
}
