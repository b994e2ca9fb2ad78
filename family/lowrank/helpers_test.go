package lowrank

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// diagonal is an operator whose spectrum is known. To a method that starts from
// Gaussian vectors it is as hard as any other with that spectrum.
type diagonal []float64

func (d diagonal) Dims() (rows, cols int) { return len(d), len(d) }

func (d diagonal) Mul(_ context.Context, dst, x *mat.Dense) error {
	dense.Of(dst).CopyFrom(dense.Of(x))
	dense.Of(dst).ScaleRows(d)
	return nil
}

func (d diagonal) MulT(ctx context.Context, dst, x *mat.Dense) error { return d.Mul(ctx, dst, x) }

// distance returns ‖d − model‖_F.
func (d diagonal) distance(model family.Model) float64 {
	u, s, v := model.(*Model).Factors()
	u = u.Clone()
	u.ScaleCols(s)
	b := dense.MulT(u, v)
	for i, value := range d {
		b.Set(i, i, b.At(i, i)-value)
	}
	return b.Norm()
}

// spectrumOf returns f(1), …, f(n).
func spectrumOf(n int, f func(i float64) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = f(float64(i + 1))
	}
	return values
}

func harmonic(i float64) float64 { return 1 / i }

func geometric(rate float64) func(float64) float64 {
	return func(i float64) float64 { return math.Pow(rate, i) }
}

// withSpectrum returns a matrix with the given values and random vectors.
func withSpectrum(rows, cols int, values []float64, symmetric bool) dense.Mat {
	stream := random.New(1, "vectors")
	u, _ := dense.QR(stream.Gaussian(rows, len(values)))
	v := u.Clone()
	if !symmetric {
		v, _ = dense.QR(stream.Gaussian(cols, len(values)))
	}
	u.ScaleCols(values)
	return dense.MulT(u, v)
}

// learn runs the driver, which must meet its target.
func learn(t testing.TB, a linop.Operator, rank int, opt family.Options) *family.Result {
	t.Helper()
	return testkit.Learn(t, a, Family{Rank: rank}, opt)
}

// seeds returns how many seeds to try: one in a short test.
func seeds(count uint64) uint64 {
	if testing.Short() {
		return 1
	}
	return count
}

// valueError returns the largest relative error of a model's values, in
// magnitude. A missing one is off by 1.
func valueError(model family.Model, want []float64) (worst float64) {
	got := make([]float64, len(want))
	copy(got, model.(*Model).s)
	for j, v := range want {
		worst = max(worst, math.Abs(math.Abs(got[j]/v)-1))
	}
	return worst
}
