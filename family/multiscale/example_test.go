package multiscale_test

import (
	"context"
	"fmt"
	"log"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/multiscale"
	"github.com/matprobe/matprobe/gallery"
)

// The Green's function of the Laplacian on a 64×64 grid. A gallery operator brings its points.
func Example() {
	a, err := gallery.Parse("green2d,n=4096")
	if err != nil {
		log.Fatal(err)
	}
	res, err := family.Learn(context.Background(), a, multiscale.Family{}, family.Options{Tol: 1e-3, Symmetric: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Report.Queries.Total < 70, res.Report.Error.Relative < 1e-3)
	// Output: true true
}
