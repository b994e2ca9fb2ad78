package covariance

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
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

// enoughForRegressions returns an error if a variable has more regressors than the
// samples determine.
func enoughForRegressions(data *standardized, f pattern.Family) error {
	g, err := newGraph(f, data.z.Rows)
	if err != nil || g.Widest() <= data.freedom() {
		return err
	}
	regressors := g.Row
	if g.eliminatesInOrder() {
		regressors = g.predecessors
	}
	for i := range g.Rows {
		if count := len(regressors(i)) - 1; count >= data.freedom() {
			return fmt.Errorf("%w: variable %d depends on %d others, which takes at least %d samples (rows) that differ, not %d",
				ErrDegenerate, i, count, count+2, data.draws)
		}
	}
	return nil
}

// regressOnPredecessors sets g = Σ w·wᵀ, with w the scaled residual filter of
// each variable on its predecessors. This is a Cholesky factorisation, so g is
// positive definite, and but for the degrees of freedom it is the estimate of
// greatest likelihood.
func (g *graph) regressOnPredecessors(ctx context.Context, data *standardized, shrinkage float64) error {
	filters := g.clone()
	if err := filters.regress(ctx, data, shrinkage, func(j, i int) bool { return j < i }); err != nil {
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
func (g *graph) regressOnNeighbours(ctx context.Context, data *standardized, shrinkage float64) error {
	filters := g.clone()
	if err := filters.regress(ctx, data, shrinkage, func(j, i int) bool { return j != i }); err != nil {
		return err
	}
	estimate := func(i, j int) float64 { return float64(filters.at(i, i) * filters.at(i, j)) }
	g.update(func(i, j int, _ float64) float64 { return (estimate(i, j) + estimate(j, i)) / 2 })
	return nil
}

// regress sets the start of each row i to the w for which wᵀx is the residual
// of variable i on the neighbours j with among(j, i), scaled to unit variance.
// Shrinking the correlations makes that a ridge regression.
func (g *graph) regress(ctx context.Context, data *standardized, shrinkage float64, among func(j, i int) bool) error {
	others, _ := g.Select(func(i, k int) bool { return among(int(g.Col[k]), i) })
	if shrinkage == 0 && others.Widest() >= data.freedom() {
		return ErrDegenerate
	}
	ridge := shrinkage / (1 - shrinkage)
	fit, err := rowfit.Regress(ctx, others, data.z, data.z, rowfit.Options{Ridge: ridge})
	if err != nil {
		return err
	}
	var correlations []float64
	if ridge > 0 {
		correlations = others.Sample(data.z, data.z)
	}
	for i, noise := range fit.Noise {
		lo, hi := others.Start[i], others.Start[i+1]
		count := hi - lo
		variance := noise * float64(data.z.Cols-count) * float64(data.freedom()) / float64(data.freedom()-count)
		if ridge > 0 {
			variance = 1 - (1-shrinkage)*dense.Dot(correlations[lo:hi], fit.Values[lo:hi])
		}
		if !(variance > 1e-13) {
			return ErrDegenerate // the variable is a combination of others
		}
		scale := 1 / math.Sqrt(variance)
		w, slopes := g.row(i), fit.Values[others.Start[i]:]
		for k, j := range g.Row(i)[:count+1] {
			if w[k] = scale; int(j) != i {
				w[k], slopes = -scale*slopes[0], slopes[1:]
			}
		}
	}
	return nil
}
