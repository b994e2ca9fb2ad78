package densemodel_test

import (
	"fmt"

	"github.com/matprobe/matprobe/family/internal/densemodel"
	"github.com/matprobe/matprobe/internal/dense"
)

func Example() {
	record := densemodel.New(dense.Wrap(2, 2, []float64{2, 1, 1, 3})).Scaled(10).Record()
	m, err := densemodel.Decode(record)
	fmt.Println(m.(*densemodel.Model).Matrix().At(1, 1), m.Traits().Symmetric, err)
	// Output: 30 true <nil>
}
