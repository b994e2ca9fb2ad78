package parallel_test

import (
	"fmt"

	"github.com/matprobe/matprobe/internal/parallel"
)

// Chunks do not depend on the number of threads, so neither does a sum over them.
func ExampleRange() {
	const n, grain = 1000, 250
	sums := make([]int, n/grain)
	parallel.Range(n, grain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			sums[lo/grain] += i
		}
	})
	fmt.Println(sums)
	// Output: [31125 93625 156125 218625]
}
