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
	stream := random.New(0, "graded")
	left := stream.Gaussian(20, 20)
	for j := range left.Cols {
		left.ColRange(j, j+1).Scale(math.Pow(0.2, float64(j)))
	}
	a := dense.Mul(left, stream.Gaussian(20, 35))
	quick, best := spectrum.Quick(new(arena.Scratch), a.Clone(), 20, 0), spectrum.Exact(a)
	for rank := range 16 {
		u, rest := quick.Vectors.ColRange(0, rank), a.Clone()
		dense.Gemm(false, false, -1, u, dense.TMul(u, a), 1, rest)
		if left, said := rest.SumSquares(), quick.Tails[rank]; math.Abs(left/said-1) > 0.01 || left > 2*best.Tails[rank] {
			t.Errorf("rank %d leaves %g, said to be %g; the least is %g", rank, left, said, best.Tails[rank])
		}
	}
}
