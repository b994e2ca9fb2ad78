package matprobe

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
)

// SolveC is [Solve] for complex vectors. The model and the shift may be real or complex.
func SolveC(ctx context.Context, dst *mat.CDense, res *Result, b *mat.CDense, opt SolveOptions) (SolveReport, error) {
	x := planesOf(dst)
	report, err := SolvePlanes(ctx, x, res, planesOf(b), opt)
	if !x.Empty() {
		x.CopyToCDense(dst)
	}
	return report, err
}

// ComplexPairs are recorded products, one in each column: Outputs = A·Inputs and
// TOutputs = Aᴴ·TInputs. Either side may be nil.
type ComplexPairs struct {
	Inputs, Outputs, TInputs, TOutputs *mat.CDense
}

// FitC is [Fit] for a complex A.
func FitC(ctx context.Context, pairs ComplexPairs, f Family, opt Options) (*Result, error) {
	return FitPlanes(ctx, planesOf(pairs.Inputs), planesOf(pairs.Outputs), planesOf(pairs.TInputs), planesOf(pairs.TOutputs), f, opt)
}

// FitPlanes is [Fit] for matprobe's own blocks. A is complex if any of them is.
func FitPlanes(ctx context.Context, x, ax, y, ahy dense.Mat, f Family, opt Options) (*Result, error) {
	return f.Driver().FitPlanes(ctx, x, ax, y, ahy, opt, contained(f)...)
}

func planesOf(m *mat.CDense) dense.Mat {
	if m == nil || m.IsEmpty() {
		return dense.Complex.New(0, 0)
	}
	return dense.FromCDense(m)
}
