package driver

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// For returns the driver of a family. Packages outside family reach this one through it.
func For(f contract.Family) family.Driver { return frontEnd{f} }

type frontEnd struct{ contract.Family }

func (d frontEnd) Learn(ctx context.Context, a linop.Operator, opt family.Options) (*family.Result, error) {
	return Learn(ctx, a, d.Family, opt)
}

func (d frontEnd) Plan(ctx context.Context, rows, cols int, opt family.Options) (family.Forecast, error) {
	return Plan(ctx, d.Family, rows, cols, opt)
}

func (d frontEnd) Fit(ctx context.Context, p family.Pairs, opt family.Options, contained ...family.Family) (*family.Result, error) {
	view := func(m *mat.Dense) dense.Mat {
		if m == nil {
			return dense.Mat{}
		}
		return dense.Of(m)
	}
	return d.FitPlanes(ctx, view(p.Inputs), view(p.Outputs), view(p.TInputs), view(p.TOutputs), opt, contained...)
}

func (d frontEnd) FitPlanes(ctx context.Context, x, ax, y, ahy dense.Mat, opt family.Options, contained ...family.Family) (*family.Result, error) {
	return Fit(ctx, contract.Pairs{X: x, AX: ax, Y: y, ATY: ahy}, d.Family, opt, contained...)
}
