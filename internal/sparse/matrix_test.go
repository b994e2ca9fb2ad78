package sparse

import (
	"fmt"
	"testing"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// Triplets at one place are summed.
func Example() {
	m, _ := Assemble(2, 2, [][]Triplet{{{0, 1, 2}, {1, 0, 3}, {0, 1, 5}}}, 0)
	y := dense.New(2, 1)
	m.Mul(y, dense.Column([]float64{1, 10}), false)
	fmt.Println(y.Data)
	// Output: [70 3]
}

func TestProductsInBothFields(t *testing.T) {
	const rows, cols = 90, 70
	stream := random.New(1, "sparse")
	for _, count := range []int{0, 5, 400} { // the first two are kept as lists
		run, rng := make([]Triplet, count), stream.Rand()
		for k := range run {
			run[k] = Triplet{rng.Int32N(rows), rng.Int32N(cols), rng.NormFloat64()}
		}
		m, err := Assemble(rows, cols, [][]Triplet{run}, 0)
		if err != nil {
			t.Fatal(err)
		}
		re, _ := m.Values()
		for _, im := range [][]float64{nil, stream.Gaussian(1, len(re)).Data} {
			s := m.With(re, im)
			full := s.Field().New(rows, cols)
			for k, at := range s.Places() {
				if full.Real().Set(at.Row, at.Col, re[k]); im != nil {
					full.Imag().Set(at.Row, at.Col, im[k])
				}
			}
			for _, transpose := range []bool{false, true} {
				for _, f := range []dense.Field{dense.Real, dense.Complex} {
					a := full.As(dense.AdjointIf(transpose))
					x, y := stream.GaussianIn(f, a.Cols, 3), stream.GaussianIn(f|s.Field(), a.Rows, 3)
					s.Mul(y, x, transpose)
					if y.AddScaled(-1, dense.Mul(a, x)); !(y.Norm() < 1e-13) {
						t.Errorf("%d %v entries, transpose %t, %v vectors: off by %g", count, s.Field(), transpose, f, y.Norm())
					}
				}
			}
		}
	}
}
