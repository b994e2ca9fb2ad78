package multiscale

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// Definite returns the Hermitian form plus t·D, for the first t among 0 and least·3ᵏ that
// makes it positive definite, and that t. least must be positive. The diagonal D follows the
// units of the variables, and its root mean square is 1.
func (f *Form) Definite(ctx context.Context, least float64) (*Form, float64, error) {
	if ok, err := f.shifted(0).isDefinite(ctx); ok || err != nil {
		return f, 0, err
	}
	d, err := f.units(ctx)
	for t := least; err == nil && !math.IsInf(t, 1); t *= 3 {
		g, ok := f.shifted(0), false
		floats.AddScaled(g.shift.re, t, d)
		if ok, err = g.isDefinite(ctx); ok {
			return g, t, err
		}
	}
	return nil, 0, cmp.Or(err, errIndefinite)
}

// isDefinite reports whether a shifted form has definite factors that are accurate enough
// to share its inertia.
func (f *Form) isDefinite(ctx context.Context) (bool, error) {
	for _, drop := range drops[:2] {
		p, err := eliminate(ctx, f, drop, true)
		if errors.Is(err, errIndefinite) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if rate, err := (&solver{factors: p}).try(ctx); err != nil || rate <= hopelessRate {
			return err == nil, err
		}
	}
	return false, nil
}

// units returns the D for which the rows of D^−½·B·D^−½ have like norms, by Ruiz's iteration.
func (f *Form) units(ctx context.Context) ([]float64, error) {
	n, stream := f.Size(), random.New(0, "multiscale/units")
	d, scales := slices.Repeat([]float64{1}, n), slices.Repeat([]float64{1}, n)
	for range unitRounds {
		x, y := stream.Signs(n, unitProbes), f.Field().New(n, unitProbes)
		x.ScaleRows(scales)
		if err := inPanels(ctx, y, x, func(y, x dense.Mat) { f.multiply(y, x, false) }); err != nil {
			return nil, err
		}
		y.ScaleRows(scales)
		for i, norm := range y.T().ColNorms() {
			if norm > 0 {
				d[i] *= norm
			}
			scales[i] = 1 / math.Sqrt(d[i])
		}
	}
	floats.Scale(math.Sqrt(float64(n))/floats.Norm(d, 2), d)
	return d, nil
}
