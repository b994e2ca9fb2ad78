package pattern_test

import (
	"context"
	"fmt"
	"log"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/gallery"
)

// The inverse of a tridiagonal matrix is dense, but its entries decay.
func Example() {
	a, err := gallery.Parse("tridiag-inverse,n=10000,d=4")
	if err != nil {
		log.Fatal(err)
	}
	res, err := family.Learn(context.Background(), a, pattern.Banded{HalfWidth: 2}, family.Options{Eps: 0.1})
	if err != nil {
		log.Fatal(err)
	}
	entries := res.Model.(*pattern.Model).Sparse()
	fmt.Printf("%d entries from %d products, relative error %.2f\n", entries.NNZ(), res.Report.Queries.Total, res.Report.Error.Relative)
	// Output: 49994 entries from 18 products, relative error 0.03
}
