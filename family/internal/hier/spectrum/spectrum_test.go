package spectrum_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/family/internal/hier/spectrum"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

func Example() {
	s := spectrum.Exact(dense.Wrap(3, 3, []float64{0, 4, 0, 2, 0, 0, 0, 0, 1}))
	fmt.Printf("%.0f %d\n", s.Tails, s.Within(2))
	// Output: [21 5 1 0] 2
}

func TestQuickTailsAreTrueAndNearTheBest(t *testing.T) {
	checkQuickTails(t, dense.Real)
	checkQuickTails(t, dense.Complex)
}

func checkQuickTails(t *testing.T, field dense.Field) {
	for size, slack := range map[int]float64{20: 2, 100: 3} { // the larger is pivoted in blocks
		stream := random.New(0, "graded")
		left := stream.GaussianIn(field, size, size)
		for j := range left.Cols {
			left.ColRange(j, j+1).Scale(math.Pow(1e-14, float64(j)/float64(size)))
		}
		a := dense.Mul(left, stream.GaussianIn(field, size, 7*size/4))
		quick, best := spectrum.Quick(new(arena.Scratch), a.Clone(), size, 0), spectrum.Exact(a)
		for rank := range 4 * size / 5 {
			u, rest := quick.Vectors.ColRange(0, rank), a.Clone()
			dense.Gemm(false, false, -1, u, dense.TMul(u, a), 1, rest)
			if left, said := rest.SumSquares(), quick.Tails[rank]; math.Abs(left/said-1) > 0.01 || left > slack*best.Tails[rank] {
				t.Errorf("rank %d of %d leaves %g, said to be %g; the least is %g", rank, size, left, said, best.Tails[rank])
			}
		}
	}
}
