package geometry

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

func clouds(n int) map[string]dense.Mat {
	changed := func(dims int, f func(i int, v float64) float64) dense.Mat {
		points := random.New(1, "points").Gaussian(n, dims)
		for k, v := range points.Data {
			points.Data[k] = f(k/dims, v)
		}
		return points
	}
	return map[string]dense.Mat{
		"line":       Grid(false, n),
		"torus":      Grid(true, n/10, 10),
		"volume":     changed(3, func(_ int, v float64) float64 { return v }),
		"graded":     changed(2, func(i int, v float64) float64 { return v * math.Pow(0.5, float64(i%40)) }),
		"far":        changed(2, func(_ int, v float64) float64 { return 1e200 * (1e9 + v) }),
		"coincident": changed(2, func(_ int, v float64) float64 { return math.Round(v) }),
	}
}

// distances returns those of point i from the listed ones.
func distances[I int | int32](points dense.Mat, i int, others []I) (all []float64) {
	for _, j := range others {
		all = append(all, squaredDistance(points.Row(i), points.Row(int(j))))
	}
	return all
}

func upTo(lo, hi int) (indices []int) {
	for i := lo; i < hi; i++ {
		indices = append(indices, i)
	}
	return indices
}

func TestNeighboursAreTheNearest(t *testing.T) {
	const n, k = 300, 20
	for name, points := range clouds(n) {
		all, _ := Nearest(context.Background(), points, k)
		later, _ := Later(context.Background(), points, k)
		points = normalized(points)
		for i := range n {
			if want := slices.Sorted(slices.Values(distances(points, i, upTo(0, n))))[:k]; all.Of(i, 1)[0] != int32(i) || !slices.Equal(distances(points, i, all.Of(i, k)), want) {
				t.Fatalf("%s: point %d has the neighbours %v", name, i, all.Of(i, k))
			}
			got := later.Of(i, min(k, n-1-i))
			if want := slices.Sorted(slices.Values(distances(points, i, upTo(i+1, n))))[:len(got)]; !slices.Equal(distances(points, i, got), want) || len(got) > 0 && int(slices.Min(got)) <= i {
				t.Fatalf("%s: point %d has the later neighbours %v", name, i, got)
			}
		}
	}
}

func TestEachPointIsNearlyTheFarthestFromTheLaterOnes(t *testing.T) {
	const n = 200
	for name, points := range clouds(n) {
		order, _ := FineToCoarse(context.Background(), points, random.New(2, "order").Rand())
		points = normalized(points)
		for k := 1; k < n-1; k += 7 {
			gap := func(i int) float64 { return slices.Min(distances(points, i, order[k+1:])) }
			for _, earlier := range order[:k] {
				if gap(earlier) > (1+tieBreak)*gap(order[k]) {
					t.Fatalf("%s: point %d is farther than that of step %d", name, earlier, k)
				}
			}
		}
	}
}

func TestALongOrderIsAPermutation(t *testing.T) {
	for name, points := range clouds(5000) {
		if order, _ := FineToCoarse(context.Background(), points, random.New(2, "order").Rand()); !slices.Equal(slices.Sorted(slices.Values(order)), upTo(0, 5000)) {
			t.Errorf("%s: it is not", name)
		}
	}
}

func ExampleNearest() {
	nb, _ := Nearest(context.Background(), Grid(true, 10), 3)
	fmt.Println(slices.Sorted(slices.Values(nb.Of(0, 3))))
	// Output: [0 1 9]
}
