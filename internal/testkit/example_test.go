package testkit_test

import (
	"context"
	"fmt"
	"log"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/lowrank"
	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/testkit"
)

// A box keeps a count of its own, against which a report can be checked.
func ExampleBox() {
	a, err := gallery.Parse("ellipse,n=300")
	if err != nil {
		log.Fatal(err)
	}
	box := &testkit.Box{A: a}
	res, err := family.Learn(context.Background(), box, lowrank.Family{Rank: 3}, family.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(box.Products() == res.Report.Queries.Total)
	// Output: true
}
