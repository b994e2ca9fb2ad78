package covariance

import (
	"context"
	"fmt"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// graph is a symmetric matrix on a pattern that includes the diagonal.
type graph struct {
	sparse.Support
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

func (g *graph) model() *pattern.Model {
	return pattern.NewModel(rowfit.Matrix(g.Support, g.val), true)
}

func patternEstimator(data *standardized, f pattern.Family, precision bool) (*estimator, error) {
	zero, err := newGraph(f, data.z.Rows)
	if err != nil {
		return nil, err
	}
	if !precision {
		sample := &graph{zero.Support, zero.Sample(data.z, data.z)}
		return &estimator{method: "entrywise", sound: zero.Widest() == 1, fit: func(_ context.Context, shrinkage float64) (family.Model, error) {
			g := sample.clone()
			g.update(func(i, j int, v float64) float64 {
				if i == j {
					return v
				}
				return (1 - shrinkage) * v
			})
			return g.model(), nil
		}}, nil
	}
	e, regress := &estimator{method: "nodewise"}, (*graph).regressOnNeighbours
	if zero.eliminatesInOrder() {
		e.method, regress = "cholesky", (*graph).regressOnPredecessors
		e.sound = data.draws >= samplesPerTerm*(zero.Widest()-1)
	}
	e.fit = func(ctx context.Context, shrinkage float64) (family.Model, error) {
		g := zero.clone()
		if err := regress(g, ctx, data, shrinkage); err != nil {
			return nil, err
		}
		return g.model(), nil
	}
	return e, nil
}
