package arena_test

import (
	"context"
	"fmt"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// Each task works in its scratch, and keeps its result in a store.
func Example() {
	var store arena.Store
	cubes := make([]dense.Mat, 3)
	err := arena.Each(context.Background(), len(cubes), func(w *arena.Scratch, i int) {
		a := dense.Wrap(2, 2, []float64{1, float64(i), 0, 1})
		cubes[i] = store.Clone(w.Mul(a, w.Mul(a, a)))
	})
	fmt.Println(cubes[1].Data, cubes[2].Data, err)
	// Output: [1 3 0 1] [1 6 0 1] <nil>
}
