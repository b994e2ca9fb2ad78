package peel_test

import (
	"context"
	"fmt"
	"log"

	"github.com/matprobe/matprobe/family/internal/hier/peel"
	"github.com/matprobe/matprobe/internal/dense"
)

// The sums i + j have rank two in every block, and lose their weaker term to a cut.
func Example() {
	const n = 16
	ctx, a := context.Background(), dense.New(n, n)
	for i := range n {
		for j := range n {
			a.Set(i, j, float64(i+j))
		}
	}
	p, err := peel.NewProjector(ctx, peel.DenseForm(a, 4, true), 4, 2)
	if err != nil {
		log.Fatal(err)
	}
	for rank := 1; rank <= 2; rank++ {
		m, distance, err := p.Project(ctx, peel.Cut{Rank: rank})
		fmt.Println(m.Parameters(), distance < 1e-12, err)
	}
	// Output:
	// 96 false <nil>
	// 128 true <nil>
}
