package hier_test

import (
	"context"
	"fmt"
	"log"

	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/dense"
)

// The covariance of a random walk has rank one on each side of its diagonal.
func Example() {
	const n = 64
	a := dense.New(n, n)
	for i := range n {
		for j := range n {
			a.Set(i, j, float64(1+min(i, j)))
		}
	}
	f, err := hier.Compress(context.Background(), a, 4, true, hier.Limit{Error: 1e-9})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.Rank(), f.Tree.Depth())
	// Output: 2 4
}
