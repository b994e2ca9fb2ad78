package oracle_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/oracle"
)

func ExampleExamine() {
	// A solver that leaves its boundary data in is affine, not linear.
	solver := linop.VecFunc{Rows: 2, Cols: 2, Apply: func(_ context.Context, dst, x []float64) error {
		dst[0], dst[1] = x[0]+1, x[1]
		return nil
	}}
	_, err := oracle.Examine(context.Background(), solver, nil, 0, 0)
	fmt.Println(errors.Is(err, oracle.ErrNotLinear))
	// Output: true
}
