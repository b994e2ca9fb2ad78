package hier

import (
	"math"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// ordered shuffles the points 0 to n−1, and returns them as NewGeometry sorts them.
func ordered(t *testing.T, n int, point func(i int) []float64) []int {
	t.Helper()
	place := random.New(0, "shuffle").Rand().Perm(n)
	points := dense.New(n, len(point(0)))
	for i, p := range place {
		copy(points.Row(i), point(p))
	}
	g, err := NewGeometry(background, points)
	if err != nil || g.Order.Check(n) != nil {
		t.Fatalf("g.Order %v, error %v", g.Order, err)
	}
	sorted := slices.Clone(place)
	for i, from := range g.Order {
		sorted[i] = place[from]
	}
	return sorted
}

func TestCurvesAreFollowed(t *testing.T) {
	const n = 1000
	uneven := make([]float64, n)
	rng := random.New(0, "uneven").Rand()
	for i := range uneven {
		uneven[i] = 2 * math.Pi * rng.Float64()
	}
	slices.Sort(uneven)
	for name, curve := range map[string]func(s float64) []float64{
		"line":    func(s float64) []float64 { return []float64{s} },
		"ellipse": func(s float64) []float64 { return []float64{1e200 * math.Cos(s), 5e199 * math.Sin(s)} },
		"helix":   func(s float64) []float64 { return []float64{8 * s / (2 * math.Pi), math.Sin(8 * s), math.Cos(8 * s)} },
		"star": func(s float64) []float64 {
			r := 1 + 0.3*math.Cos(5*s)
			return []float64{1e6 + r*math.Cos(s), r * math.Sin(s)}
		},
	} {
		for _, at := range []func(i int) float64{func(i int) float64 { return 2 * math.Pi * float64(i) / n }, func(i int) float64 { return uneven[i] }} {
			sorted, jumps := ordered(t, n, func(i int) []float64 { return curve(at(i)) }), 0
			for i := 1; i < n; i++ {
				if step := (sorted[i] - sorted[i-1] + n) % n; step != 1 && step != n-1 {
					jumps++
				}
			}
			if jumps > 0 {
				t.Errorf("%s: the order jumps %d times", name, jumps)
			}
		}
	}
}

func TestGridIsCutIntoBoxes(t *testing.T) {
	const side = 32
	for _, stretch := range []float64{1, 1.5} {
		sorted := ordered(t, side*side, func(i int) []float64 { return []float64{float64(i % side), stretch * float64(i/side)} })
		for _, v := range NewTree(side*side, 16).Nodes {
			var xs, ys []int
			for _, p := range sorted[v.Lo:v.Hi] {
				xs, ys = append(xs, p%side), append(ys, p/side)
			}
			if w, h := slices.Max(xs)-slices.Min(xs)+1, slices.Max(ys)-slices.Min(ys)+1; w*h != v.Size() || max(w, h) > 2*min(w, h) {
				t.Fatalf("a node of %d points spans %d×%d", v.Size(), w, h)
			}
		}
	}
}

func TestRepeatedPoints(t *testing.T) {
	ordered(t, 100, func(int) []float64 { return []float64{3, 4} })
	sorted := ordered(t, 100, func(i int) []float64 { return []float64{float64(i / 50), 0} })
	if first := sorted[:50]; slices.Min(first)/50 != slices.Max(first)/50 {
		t.Errorf("two places were mixed: %v", sorted)
	}
}
