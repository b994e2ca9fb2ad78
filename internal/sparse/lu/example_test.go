package lu_test

import (
	"context"
	"fmt"
	"log"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/internal/sparse/lu"
)

// One plan serves every matrix of a support, here [0 1; 1 0] + 3·I.
func Example() {
	ctx := context.Background()
	plan, err := lu.NewPlan(ctx, sparse.Support{Rows: 2, Cols: 2, Start: []int{0, 1, 2}, Col: []int32{1, 0}})
	if err != nil {
		log.Fatal(err)
	}
	factors, err := plan.Factor(ctx, lu.Matrix{Values: []float64{1, 1}, Shift: dense.Constant(2, 3)}, lu.Partial)
	if err != nil {
		log.Fatal(err)
	}
	b := dense.Column([]float64{5, 7})
	if err := factors.Solve(ctx, b, false); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", b.Data)
	// Output: [1.0 2.0]
}
