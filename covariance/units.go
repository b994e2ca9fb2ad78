package covariance

import (
	"context"
	"fmt"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// inUnits returns diag(units)·m·diag(units). It checks that the variables in small
// units are not lost in the rounding of the large.
func inUnits(ctx context.Context, m family.Model, units []float64) (family.Model, error) {
	scaled := m.(family.RescalableModel).Rescaled(units, units)
	x := random.New(0, "covariance/units").Gaussian(len(units), 1)
	want, got, back := dense.New(x.Rows, 1), dense.New(x.Rows, 1), mapped(units, func(s float64) float64 { return 1 / s })
	if err := m.Mul(ctx, want.Dense(), x.Dense()); err != nil {
		return nil, err
	}
	x.ScaleRows(back)
	if err := scaled.Mul(ctx, got.Dense(), x.Dense()); err != nil {
		return nil, err
	}
	got.ScaleRows(back)
	if got.AddScaled(-1, want); !(got.Norm() <= unitsLoss*want.Norm()) {
		return nil, fmt.Errorf("the deviations of the variables differ by a factor of %.2g, which this family cannot hold; change their units", slices.Max(units)/slices.Min(units))
	}
	return scaled, nil
}

func mapped(values []float64, f func(float64) float64) []float64 {
	out := make([]float64, len(values))
	for i, v := range values {
		out[i] = f(v)
	}
	return out
}
