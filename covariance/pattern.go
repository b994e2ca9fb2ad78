package covariance

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/linop"
)

// graph is a symmetric matrix on a pattern that includes the diagonal.
type graph struct {
	rowfit.Support
	val []float64
}

// newGraph returns zeros on the family's pattern, joined with its transpose and
// the diagonal.
func newGraph(f pattern.Family, n int) (*graph, error) {
	support, err := f.Support(n, n)
	if err != nil {
		return nil, fmt.Errorf("%w (the samples have %d variables, one in each column)", err, n)
	}
	if _, given := f.(pattern.Given); given {
		var is, js []int
		for e := range support.Entries() {
			is, js = append(is, e.Row, e.Col), append(js, e.Col, e.Row)
		}
		for i := range n {
			is, js = append(is, i), append(js, i)
		}
		if support, err = linop.NewSparse(n, n, is, js, make([]float64, len(is))); err != nil {
			return nil, err
		}
	}
	return &graph{rowfit.SupportOf(support), dense.Make[float64](support.NNZ())}, nil
}

func (g *graph) row(i int) []float64 { return g.val[g.Start[i]:g.Start[i+1]] }

// at returns an entry of the pattern.
func (g *graph) at(i, j int) float64 { return g.val[g.Find(i, j)] }

// update replaces each entry by f of its place and its value.
func (g *graph) update(f func(i, j int, v float64) float64) {
	g.EachRow(func(i int) {
		row := g.row(i)
		for k, j := range g.Row(i) {
			row[k] = f(i, int(j), row[k])
		}
	})
}

func (g *graph) clone() *graph { return &graph{g.Support, dense.Copy(g.val)} }

func (g *graph) model() *pattern.Model { return pattern.NewModel(g.Matrix(g.val), true) }

func fitPattern(ctx context.Context, data *standardized, f pattern.Family, precision bool) (fitted family.Fitted, err error) {
	g, err := newGraph(f, data.z.Rows)
	if err != nil {
		return fitted, err
	}
	definite := precision && g.eliminatesInOrder()
	switch {
	case definite:
		fitted.Method, err = "cholesky", g.regressOnPredecessors(ctx, data)
	case precision:
		fitted.Method, err = "nodewise", g.regressOnNeighbours(ctx, data)
	default:
		fitted.Method = "entrywise"
		g.val = g.Sample(data.z, data.z)
	}
	if err == nil && !definite {
		fitted.Notes, err = g.mend(ctx)
	}
	if err != nil {
		return fitted, err
	}
	units := data.units(precision)
	g.update(func(i, j int, v float64) float64 { return units[i] * units[j] * v })
	fitted.Model = g.model()
	return fitted, nil
}

// mend shrinks the entries off the diagonal until the matrix is positive
// definite with room to spare: scaled to a unit diagonal, its eigenvalues are
// then at least half the share that was taken off.
func (g *graph) mend(ctx context.Context) (notes []string, err error) {
	shrink := func(share float64) func(i, j int, v float64) float64 {
		return func(i, j int, v float64) float64 {
			if i == j {
				return v
			}
			return (1 - share) * v
		}
	}
	for share := 0.0; ; share = math.Min(1, max(0.005, 1.4*share)) {
		trial := g.clone()
		trial.update(shrink(share / (2 - share)))
		definite, err := isDefinite(ctx, trial.model())
		switch {
		case err != nil, definite && share == 0:
			return nil, err
		case definite:
			g.update(shrink(share))
			return []string{fmt.Sprintf("the entries off the diagonal were shrunk by %.2g%% to make the model positive definite", 100*share)}, nil
		case share == 1:
			return nil, ErrDegenerate
		}
	}
}

func isDefinite(ctx context.Context, m linop.Factorer) (bool, error) {
	f, err := m.Factor(ctx, 0)
	if errors.Is(err, linop.ErrSingular) {
		return false, nil
	}
	return err == nil && f.Definite(), err
}
