package sparse

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

// shape gives the place of the k-th of count entries in an n×n matrix.
type shape struct {
	name  string
	place func(k, count, n int, rng *rand.Rand) (i, j int)
}

func rowsOf(name string, width func(count, n int) float64) shape {
	return shape{name, func(k, count, n int, rng *rand.Rand) (int, int) {
		return k / int(max(1, width(count, n))) % n, rng.IntN(n)
	}}
}

// critical is the number of entries in a row at which probing and reading cost about the same.
func critical(share float64) func(count, n int) float64 {
	return func(count, n int) float64 { return share * math.Sqrt(float64(count)/math.Log(float64(n))) }
}

var shapes = []shape{
	{"row", func(k, _, n int, _ *rand.Rand) (int, int) { return k / n, k % n }},
	{"column", func(k, _, n int, _ *rand.Rand) (int, int) { return k % n, k / n }},
	{"diagonal", func(k, _, n int, _ *rand.Rand) (int, int) { return k % n, (k + k/n) % n }},
	{"scattered", func(_, _, n int, rng *rand.Rand) (int, int) { return rng.IntN(n), rng.IntN(n) }},
	{"block", func(k, count, _ int, _ *rand.Rand) (int, int) {
		side := int(math.Ceil(math.Sqrt(float64(count))))
		return k / side, k % side
	}},
	{"staircase", func(_, count, n int, rng *rand.Rand) (int, int) {
		return int(math.Pow(float64(min(count, n)), rng.Float64())) - 1, rng.IntN(n)
	}},
	rowsOf("light rows", critical(0.5)),
	rowsOf("critical rows", critical(0.8)),
	rowsOf("heavy rows", critical(1.2)),
}

var sizes = []struct {
	name  string
	value func(*rand.Rand) float64
}{
	{"signs", func(rng *rand.Rand) float64 { return float64(2*rng.IntN(2) - 1) }},
	{"normal", (*rand.Rand).NormFloat64},
	{"graded", func(rng *rand.Rand) float64 { return math.Pow(10, -8*rng.Float64()) }},
}

func planted(s shape, value func(*rand.Rand) float64, count, n int, seed uint64) dense.Mat {
	a, rng := dense.New(n, n), random.New(seed, "planted").Rand()
	for k := range count {
		i, j := s.place(k, count, n, rng)
		a.Set(i, j, value(rng))
	}
	return a
}

// optimum returns the distance of a from the family, by sorting.
func optimum(a dense.Mat, f Family) float64 {
	groups := [][]float64{slices.Clone(a.Data)}
	if f.PerRow {
		groups = slices.Collect(slices.Chunk(groups[0], a.Cols))
	}
	var sum float64
	for _, group := range groups {
		for k, v := range group {
			group[k] = v * v
		}
		slices.Sort(group)
		for _, v := range group[:max(0, len(group)-f.Count)] {
			sum += v
		}
	}
	return math.Sqrt(sum)
}

// learn returns the report, the true error and the products spent on the fit.
func learn(t testing.TB, a dense.Mat, transpose bool, f Family, opt family.Options) (res *family.Result, distance float64, products int) {
	t.Helper()
	box := testkit.NewBox(a)
	box.NoTranspose = !transpose
	res, err := family.Learn(context.Background(), box, f, opt)
	if err != nil && !errors.Is(err, family.ErrTargetNotMet) {
		t.Fatal(err)
	}
	rest := a.Clone()
	for e := range res.Model.(family.SparseModel).Sparse().Entries() {
		rest.Row(e.Row)[e.Col] -= e.Value
	}
	return res, rest.Norm(), res.Report.Queries.A + res.Report.Queries.AT
}
