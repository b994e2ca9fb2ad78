package random_test

import (
	"fmt"

	"github.com/matprobe/matprobe/internal/random"
)

// A vector depends on its place in the stream, not on the blocks that were drawn.
func Example() {
	whole := random.New(7, "probes").Gaussian(3, 2)
	stream := random.New(7, "probes")
	stream.Gaussian(3, 1)
	fmt.Printf("%.2f\n%.2f\n", whole.Col(1), stream.Gaussian(3, 1).Col(0))
	// Output:
	// [-0.32 0.31 0.13]
	// [-0.32 0.31 0.13]
}
