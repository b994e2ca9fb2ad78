package dense

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestScreenFindsTheNearRows(t *testing.T) {
	var first [][]int
	eachInstructionSet(t, func(t *testing.T, rng *rand.Rand) {
		var all [][]int
		for _, shape := range [][2]int{{1, 1}, {127, 2}, {13000, 2}, {129, 7}, {3000, 28}, {300, 501}} {
			x := awkward(rng, gaussian(rng, shape[0], shape[1]))
			s := NewScreen(x)
			for _, v := range [][]float64{gaussian(rng, 1, x.Cols).Data, x.Row(x.Rows - 1), Eye(x.Cols).Row(0)} {
				var q Query
				q.Set(v)
				for _, cosine := range []float64{0, 0.1, 0.6, 0.999} {
					var rows []int
					for tile := range s.Tiles() {
						rows = s.Near(rows, tile, &q, cosine*Norm2(v))
					}
					for i := range x.Rows {
						over := math.Abs(Dot(x.Row(i), v))/Norm2(x.Row(i))/Norm2(v) - cosine
						if _, found := slices.BinarySearch(rows, i); !found && over > 0 || found && over < -0.06 {
							t.Fatalf("%v: row %d is %g over %g, found: %v", shape, i, over, cosine, found)
						}
					}
					all = append(all, rows)
				}
			}
		}
		if first == nil {
			first = all
		} else if !slices.EqualFunc(first, all, slices.Equal) {
			t.Error("the rows are not those of the portable kernel")
		}
	})
}
