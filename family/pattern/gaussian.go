package pattern

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
)

// gaussian regresses row i of A·G on the rows of G that the support of row i
// names, for m Gaussian probes G. If no row has more than s places, the expected
// excess is at most s/(m−s−1) for every A, and s probes recover a member
// (published: Amsel et al., arXiv:2402.09379). The residuals estimate the energy
// of each row.
type gaussian struct {
	problem contract.Problem
	port    port
	support sparse.Support
	mirror  sparse.Mirror
	stream  *random.Stream

	x, y   *dense.Columns
	values []float64
	fit    rowfit.Fit
}

// spareProbes is how many probes beyond the longest row it takes to trust the
// residual of that row.
const spareProbes = 4

func newGaussian(p contract.Problem, port port, s sparse.Support, mirror sparse.Mirror) *gaussian {
	return &gaussian{
		problem: p, port: port, support: s, mirror: mirror, stream: port.Stream("pattern/gaussian"),
		x: dense.NewColumns(s.Cols, 0), y: dense.NewColumns(s.Rows, 0), values: dense.Make[float64](s.Len()),
	}
}

func (g *gaussian) estimate() []float64 { return g.values }

func (g *gaussian) noisy() noisy {
	s := g.support
	n := noisy{values: dense.Copy(g.values), variances: byRow(s, g.fit.Noise, 1), scales: byRow(s, meanSquares(g.y.Mat()), 1)}
	floats.Mul(n.variances, g.fit.Gains)
	floats.Mul(n.scales, g.fit.Gains)
	return n.mirrored(g.mirror)
}

// meanSquares returns that of each row.
func meanSquares(m dense.Mat) []float64 {
	means := make([]float64, m.Rows)
	addRowSquares(means, 1/float64(m.Cols), m)
	return means
}

func (g *gaussian) draw(ctx context.Context, count int) error {
	x := g.x.Grow(count)
	g.stream.FillGaussian(x)
	return g.port.mul(ctx, g.y.Grow(count), x)
}

func (g *gaussian) step(ctx context.Context, goal goal) (evidence, error) {
	count := min(g.stepSize(goal), g.port.Remaining())
	if count == 0 {
		return evidence{}, oracle.ErrBudget
	}
	if err := g.draw(ctx, count); err != nil {
		return evidence{}, err
	}
	fit, err := rowfit.Regress(ctx, g.support, g.x.Mat(), g.y.Mat(), rowfit.Options{Gains: true})
	if err != nil {
		return evidence{}, err
	}
	g.values, g.fit = fit.Values, fit
	e := g.evidence(fit)
	g.mirror.Average(g.values)
	e.size = squares(g.values)
	return e, nil
}

func (g *gaussian) stepSize(goal goal) int {
	m, widest := g.x.Mat().Cols, g.support.Widest()
	switch {
	case g.problem.Untargeted():
		return goal.products
	case m == 0:
		return max(widest+spareProbes, g.problem.Block)
	case g.problem.Block > 0:
		return g.problem.Block
	}
	spare := max(m-widest, 1)
	return min(max(goal.products, spare/8), 2*spare+widest/4)
}

func (g *gaussian) evidence(fit rowfit.Fit) evidence {
	const mostCompared = 32
	s, x, y := g.support, g.x.Mat(), g.y.Mat()
	spare := x.Cols - s.Widest()
	if spare < 1 {
		return evidence{}
	}
	compared := min(x.Cols, mostCompared)
	residual := dense.New(s.Rows, compared)
	s.Residual(residual, fit.Values, x.ColRange(0, compared), y.ColRange(0, compared))
	free := float64(spare) / float64(x.Cols) // the fit weakens every correlation by this factor
	directions := max(1, sketch.MeasureEnergy(residual).Freedom/float64(compared)*free*free)

	noise := columnSpread(s, g.mirror, fit.Noise, fit.Gains)
	rows := spreadOf(fit.Noise)
	e := evidence{
		off:   sketch.Energy{Mean: rows.total, Freedom: float64(spare) * directions},
		noise: noise.total, bound: math.Inf(1), freedom: noise.count, idle: s.Widest(),
	}
	if spare >= spareProbes {
		// Given the probes, noise over its estimate follows an F law.
		e.bound = e.noise * max(margin(e.freedom, e.off.Freedom), e.off.High(2*tail)/max(e.off.Mean, math.SmallestNonzeroFloat64))
	}
	return e
}
