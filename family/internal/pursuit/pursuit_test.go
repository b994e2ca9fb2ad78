package pursuit

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

func TestLargestAgreesWithSorting(t *testing.T) {
	values := random.New(0, "values").Gaussian(1, 500).Data
	var all []Entry
	for j, v := range values {
		all = append(all, Entry{Col: j, Value: v})
	}
	slices.SortFunc(all, bySize)
	for _, count := range []int{1, 2, 7, 500, 600} {
		top := largest{count: count}
		top.offer(0, values[:123])
		top.offer(123, values[123:])
		if !slices.Equal(top.list(), all[:min(count, len(all))]) {
			t.Errorf("the largest %d differ", count)
		}
	}
}

func search(t *testing.T, a dense.Mat, probes int) []Row {
	x, rows := random.New(0, "x").Gaussian(a.Cols, probes), make([]Row, a.Rows)
	if err := (Search{Limit: Limit{Count: 3, PerRow: true}}).Update(context.Background(), rows, x, dense.Mul(a, x)); err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestFindsEntriesOfVeryDifferentSizes(t *testing.T) {
	a := dense.New(100, 700)
	for i := range a.Rows {
		a.Row(i)[i], a.Row(i)[300+2*i], a.Row(i)[699] = 1e-9, -1, 1e-4
	}
	for i, row := range search(t, a, 20) {
		if len(row.Entries) != 3 || row.Rest != 0 {
			t.Fatalf("row %d: %+v", i, row)
		}
		for _, e := range row.Entries {
			if math.Abs(e.Value-a.At(i, e.Col)) > 1e-14 {
				t.Errorf("row %d: %+v", i, e)
			}
		}
	}
}

func TestFindsLittleInNoise(t *testing.T) {
	a := random.New(0, "noise").Gaussian(400, 1000)
	found, rest := 0, 0.0
	for _, row := range search(t, a, 40) {
		found, rest = found+len(row.Entries), rest+row.Rest
	}
	if found > 20 || math.Abs(rest/a.SumSquares()-1) > 0.06 {
		t.Errorf("found %d entries, and a rest of %g of %g", found, rest, a.SumSquares())
	}
}

// spikes returns rows of three entries ±1, on which a greedy search most often errs.
func spikes(rows, cols int) dense.Mat {
	a, rng := dense.New(rows, cols), random.New(0, "spikes").Rand()
	for i := range rows {
		for _, j := range rng.Perm(cols)[:3] {
			a.Set(i, j, float64(2*rng.IntN(2)-1))
		}
	}
	return a
}

// Without restarts, about one row in twelve fails with so few probes.
func TestRestartsFindTheLastRows(t *testing.T) {
	failed := 0
	for _, row := range search(t, spikes(600, 500), 30) {
		if row.Rest > 0 {
			failed++
		}
	}
	if failed > 3 {
		t.Errorf("%d rows are not explained", failed)
	}
}

func TestTrialForetellsTheSearch(t *testing.T) {
	a, s := spikes(600, 500), Search{Limit: Limit{Count: 3, PerRow: true}}
	for probes, hopeless := range map[int]bool{8: true, 32: false} {
		x := random.New(0, "x").Gaussian(a.Cols, probes)
		excess, err := s.Trial(context.Background(), make([]Row, a.Rows), x, dense.Mul(a, x))
		if share := excess / a.SumSquares(); err != nil || hopeless && share < 0.5 || !hopeless && share > 0.05 {
			t.Errorf("%d probes leave %g in doubt, %v", probes, share, err)
		}
	}
}

func Example() {
	a := dense.New(2, 1000)
	a.Set(0, 700, 3)
	a.Set(1, 5, -1)
	a.Set(1, 42, 0.01)
	x, rows, limit := random.New(0, "x").Gaussian(a.Cols, 10), make([]Row, a.Rows), Limit{Count: 1, PerRow: true}
	if err := (Search{Limit: limit}).Update(context.Background(), rows, x, dense.Mul(a, x)); err != nil {
		panic(err)
	}
	for e := range limit.Select(rows, a.Cols).Matrix().Entries() {
		fmt.Printf("(%d, %d) %.3f\n", e.Row, e.Col, e.Value)
	}
	// Output:
	// (0, 700) 3.000
	// (1, 5) -1.000
}
