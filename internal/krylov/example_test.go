package krylov_test

import (
	"context"
	"fmt"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
)

func ExampleCG() {
	a := dense.Wrap(2, 2, []float64{4, 1, 1, 3})
	product := func(_ context.Context, dst, x dense.Mat) error {
		dense.Gemm(false, false, 1, a, x, 0, dst)
		return nil
	}
	x := dense.New(2, 1)
	result, err := krylov.CG(context.Background(), x, product, dense.Wrap(2, 1, []float64{6, 7}), krylov.Options{})
	fmt.Printf("%.3f after %d iterations, %v\n", x.Data, result.Iterations, err)
	// Output: [1.000 2.000] after 2 iterations, <nil>
}
