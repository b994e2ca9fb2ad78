package inverse_test

import (
	"context"
	"fmt"
	"log"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/inverse"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/gallery"
)

// The inverse of a tridiagonal matrix is dense, but a few products recover it.
func Example() {
	a, err := gallery.Parse("tridiag-inverse,n=1000")
	if err != nil {
		log.Fatal(err)
	}
	res, err := family.Learn(context.Background(), a, inverse.Family{Of: pattern.Banded{HalfWidth: 1}}, family.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Report.Stop, res.Report.Queries.Total <= 20)
	// Output: exact true
}
