package covariance

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/rowfit"
)

// predecessors returns the neighbours of i up to i itself.
func (g *graph) predecessors(i int) []int32 {
	return g.Col[g.Start[i] : g.Find(i, i)+1]
}

// eliminatesInOrder reports whether the predecessors of each variable are all
// neighbours of each other, as in a band or in diagonal blocks.
func (g *graph) eliminatesInOrder() bool {
	for i := range g.Rows {
		before := g.predecessors(i)
		if before = before[:len(before)-1]; len(before) == 0 {
			continue
		}
		known := g.predecessors(int(before[len(before)-1]))
		for _, j := range before {
			if _, ok := slices.BinarySearch(known, j); !ok {
				return false
			}
		}
	}
	return true
}

// regressOnPredecessors sets g = Σ w·wᵀ, with w the scaled residual filter of
// each variable on its predecessors. This is a Cholesky factorisation, so g is
// positive definite, and but for the degrees of freedom it is the estimate of
// greatest likelihood.
func (g *graph) regressOnPredecessors(ctx context.Context, data *standardized) error {
	filters := g.clone()
	if err := filters.regress(ctx, data, func(j, i int) bool { return j < i }); err != nil {
		return err
	}
	g.EachRow(func(a int) {
		row, cols := g.row(a), g.Row(a)
		for _, i := range cols[len(g.predecessors(a))-1:] {
			weight, w, k := filters.at(int(i), a), filters.row(int(i)), 0
			for p, b := range g.predecessors(int(i)) {
				for cols[k] != b {
					k++
				}
				row[k] += weight * w[p]
			}
		}
	})
	return nil
}

// regressOnNeighbours estimates each row from the regression of its variable on
// all its neighbours, and averages the two estimates of each entry.
func (g *graph) regressOnNeighbours(ctx context.Context, data *standardized) error {
	filters := g.clone()
	if err := filters.regress(ctx, data, func(j, i int) bool { return j != i }); err != nil {
		return err
	}
	estimate := func(i, j int) float64 { return float64(filters.at(i, i) * filters.at(i, j)) }
	g.update(func(i, j int, _ float64) float64 { return (estimate(i, j) + estimate(j, i)) / 2 })
	return nil
}

// regress sets the start of each row i to the w for which wᵀx is the residual
// of variable i on the neighbours j with among(j, i), scaled to unit variance.
func (g *graph) regress(ctx context.Context, data *standardized, among func(j, i int) bool) error {
	others, _ := g.Select(func(i, k int) bool { return among(int(g.Col[k]), i) })
	for i := range g.Rows {
		if count := len(others.Row(i)); count >= data.freedom() {
			return fmt.Errorf("%w: variable %d depends on %d others, which takes at least %d samples (rows), not %d",
				ErrDegenerate, i, count, count+2, data.z.Cols)
		}
	}
	fit, err := rowfit.Regress(ctx, others, data.z, data.z, rowfit.Options{})
	if err != nil {
		return err
	}
	for i, noise := range fit.Noise {
		count := len(others.Row(i))
		residual := noise * float64(data.z.Cols-count)
		if !(residual > 1e-13) {
			return fmt.Errorf("%w: variable %d (columns count from 0) is a combination of others", ErrDegenerate, i)
		}
		scale := math.Sqrt(float64(data.freedom()-count) / float64(data.freedom()) / residual)
		w, slopes := g.row(i), fit.Values[others.Start[i]:]
		for k, j := range g.Row(i)[:count+1] {
			if w[k] = scale; int(j) != i {
				w[k], slopes = -scale*slopes[0], slopes[1:]
			}
		}
	}
	return nil
}
