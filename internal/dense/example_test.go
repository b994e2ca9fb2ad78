package dense_test

import (
	"fmt"

	"github.com/matprobe/matprobe/internal/dense"
)

// The line through three points that is nearest in the least-squares sense.
func Example() {
	a := dense.Wrap(3, 2, []float64{
		1, 0,
		1, 1,
		1, 2,
	})
	b := dense.Wrap(3, 1, []float64{1, 2, 6})
	x := dense.LeastSquares(a, b)
	dense.Gemm(false, false, -1, a, x, 1, b)
	fmt.Printf("%.1f + %.1f·t, squared residual %.1f\n", x.At(0, 0), x.At(1, 0), b.SumSquares())
	// Output: 0.5 + 2.5·t, squared residual 1.5
}
