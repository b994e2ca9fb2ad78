package oracle

import (
	"context"
	"fmt"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/memlimit"
	"github.com/matprobe/matprobe/linop"
)

// Findings is what [Examine] saw. The public type of this name describes its fields.
type Findings struct {
	Rows, Cols                               int
	Linear, Repeatable, Transpose, Symmetric bool
	Noise                                    float64
	Queries                                  Counts
	Error                                    *Interval
}

// Examine tests an operator, as the public function of this name describes.
func Examine(ctx context.Context, a, model linop.Operator, probes int, seed uint64) (Findings, error) {
	o := New(a, Config{Seed: seed, Checks: probes + 1})
	f := Findings{Rows: o.rows, Cols: o.cols, Transpose: o.traits.Transpose}
	if model != nil {
		if rows, cols := model.Dims(); rows != o.rows || cols != o.cols {
			return f, fmt.Errorf("the model is %d×%d, but the operator is %d×%d", rows, cols, o.rows, o.cols)
		}
	}
	// The probes, their answers and copies of both, and then those that measure.
	vectors := 8.0
	if model != nil {
		vectors += 2 * float64(probes)
	}
	if err := memlimit.Check(8 * vectors * float64(o.rows+o.cols)); err != nil {
		return f, fmt.Errorf("checking a %d×%d operator %w", o.rows, o.cols, err)
	}
	stream := o.Stream("examine")
	x := stream.Gaussian(o.cols, adjointPairs)
	ax, err := o.Mul(ctx, x)
	if err != nil {
		return f, err
	}
	again, err := o.Mul(ctx, x.ColRange(0, 1))
	if err != nil {
		return f, err
	}
	if err := o.compareRepeat(again, ax.ColRange(0, 1)); err != nil {
		return f, err
	}
	f.Linear, f.Repeatable = true, true
	if f.Transpose && !o.traits.Symmetric {
		if _, err := o.MulT(ctx, stream.Gaussian(o.rows, 2)); err != nil {
			return f, err
		}
	}
	f.Symmetric = o.traits.Symmetric || o.rows == o.cols && nearlySymmetric(dense.TMul(x, ax), 100*o.Floor())
	if model != nil {
		sample, err := o.Sample(ctx)
		if err != nil {
			return f, err
		}
		_, e, err := sample.For(model).Measure(ctx, model, o.Scale())
		if err != nil {
			return f, err
		}
		e = e.Scaled(1 / o.Scale())
		f.Error = &e
	}
	total := o.Counts()
	f.Noise, f.Queries = o.noise, Counts{Check: total.Total, Total: total.Total, Inner: total.Inner}
	return f, nil
}

// nearlySymmetric tests xᵀAx, whose diagonal says nothing and may be large.
func nearlySymmetric(m dense.Mat, tol float64) bool {
	for i := range m.Rows {
		m.Set(i, i, 0)
	}
	skew := m.T()
	skew.AddScaled(-1, m)
	return skew.Norm() <= min(tol, maxNoise)*m.Norm()
}
