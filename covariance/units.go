package covariance

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/lowrank"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/family/sparse"
	"github.com/matprobe/matprobe/family/sum"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// sameInAllUnits reports whether D·B·D is a member whenever B is, for a diagonal D.
func sameInAllUnits(f family.Family) bool {
	switch f.(type) {
	case pattern.Family, sparse.Family, sum.Family:
		return true
	}
	return f.Info().Rescales
}

// inUnits returns diag(units)·m·diag(units).
func inUnits(ctx context.Context, m family.Model, units []float64) (family.Model, error) {
	total, ok := m.(*sum.Model)
	if !ok {
		return m.(family.RescalableModel).Rescaled(units, units), nil
	}
	first, low := total.Parts()
	u, values, _ := low.Factors()
	u = u.Clone()
	u.ScaleRows(units)
	scaled := sum.NewModel(first.Rescaled(units, units).(*pattern.Model), outerProducts(u, values))

	// Orthonormal factors hold the small variables only to the rounding of the large.
	const enough = 1e-6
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
	if got.AddScaled(-1, want); !(got.Norm() <= enough*want.Norm()) {
		return nil, fmt.Errorf("the deviations of the variables differ by a factor of %.2g, which a term of low rank cannot hold; change their units", slices.Max(units)/slices.Min(units))
	}
	return scaled, nil
}

// outerProducts returns u·diag(weights)·uᵀ, and may change u. Weights of one sign
// lose half as many digits to rows of unlike sizes.
func outerProducts(u dense.Mat, weights []float64) *lowrank.Model {
	if len(weights) == 0 {
		return lowrank.NewEigen(u, nil)
	}
	if slices.Min(weights) < 0 && slices.Max(weights) > 0 {
		core := dense.Eye(len(weights))
		core.ScaleCols(weights)
		return lowrank.FromSymmetric(u, core)
	}
	sign := math.Copysign(1, slices.Min(weights)+slices.Max(weights))
	u.ScaleCols(mapped(weights, func(w float64) float64 { return math.Sqrt(math.Abs(w)) }))
	u, s := dense.LeftSingular(u)
	return lowrank.NewEigen(u, mapped(s, func(v float64) float64 { return sign * v * v }))
}

func mapped(values []float64, f func(float64) float64) []float64 {
	out := make([]float64, len(values))
	for i, v := range values {
		out[i] = f(v)
	}
	return out
}
