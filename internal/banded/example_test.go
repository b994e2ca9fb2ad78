package banded_test

import (
	"context"
	"fmt"
	"log"

	"github.com/matprobe/matprobe/internal/banded"
	"github.com/matprobe/matprobe/internal/dense"
)

// One plan serves every matrix of a pattern, here [0 1; 1 0] + 3·I.
func Example() {
	ctx := context.Background()
	plan, err := banded.NewPlan(ctx, []int{0, 1, 2}, []int32{1, 0})
	if err != nil {
		log.Fatal(err)
	}
	factors, err := plan.Factor(ctx, banded.Matrix{Values: []float64{1, 1}, Shift: 3}, banded.Partial)
	if err != nil {
		log.Fatal(err)
	}
	b := dense.Wrap(2, 1, []float64{5, 7})
	if err := factors.Solve(ctx, b, false); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", b.Data)
	// Output: [1.0 2.0]
}
