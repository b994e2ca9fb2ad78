package rowfit_test

import (
	"context"
	"fmt"
	"log"

	"github.com/matprobe/matprobe/internal/sparse"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
)

// Two pairs determine a matrix that has at most two places in a row.
func ExampleRegress() {
	upper := sparse.Support{Rows: 2, Cols: 2, Start: []int{0, 2, 3}, Col: []int32{0, 1, 1}}
	a := dense.Wrap(2, 2, []float64{2, -1, 0, 3})
	x := dense.Wrap(2, 2, []float64{1, 2, 1, -1})
	fit, err := rowfit.Regress(context.Background(), upper, x, dense.Mul(a, x), rowfit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", fit.Values)
	// Output: [2.0 -1.0 3.0]
}
