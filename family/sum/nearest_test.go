package sum

import (
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/testkit"
)

// The start gives L's entry for the large variable the wrong sign. The error then
// falls as that entry goes to −∞, and goes on falling as it comes back from +∞.
func TestDescentPassesThroughInfinity(t *testing.T) {
	const n = 40
	w := random.New(0, "w").Gaussian(n, 1)
	w.Set(0, 0, 100)
	a := dense.MulT(w, w)
	l, err := Family{pattern.Diagonal{}, 1}.Prepare(context.Background(), contract.Problem{Rows: n, Cols: n, Symmetric: true})
	if err != nil {
		t.Fatal(err)
	}
	start := l.(fitter).part.zero()
	start.Values()[0] = 2 * a.At(0, 0)
	m, err := l.(fitter).descendFrom(context.Background(), stored{a}, start, thorough)
	if err != nil || !(math.Sqrt(m.energy) < 1e-12*a.Norm()) {
		t.Errorf("error %g with the term %g (%v)", math.Sqrt(m.energy), m.values, err)
	}
}

func TestFactoredAgreesWithStored(t *testing.T) {
	const rows, cols = 30, 22
	stream := random.New(0, "factored")
	band, err := pattern.Banded{HalfWidth: 1}.Support(rows, cols)
	if err != nil {
		t.Fatal(err)
	}
	places := rowfit.SupportOf(band)
	draw := func(count int) []float64 { return stream.Gaussian(count, 1).Data }
	f := factored{rowfit.Matrix(places, draw(places.Len())), stream.Gaussian(rows, 4), stream.Gaussian(cols, 4)}
	left, right, s, u, v := draw(rows), draw(cols), rowfit.Matrix(places, draw(places.Len())), stream.Gaussian(rows, 2), stream.Gaussian(cols, 2)
	got := f.scaled(left, right).less(s).lessProduct(u, v)
	want := stored{f.whole()}.scaled(left, right).less(s).lessProduct(u, v).(stored)
	for name, e := range map[string]float64{
		"products":   testkit.Distance(got.times(dense.Eye(cols), false), want.Mat),
		"transposed": testkit.Distance(got.times(dense.Eye(rows), true), want.T()),
		"entries":    floats.Distance(got.entries(places), want.entries(places), 2),
		"norm":       math.Abs(math.Sqrt(got.sumSquares()) - want.Norm()),
	} {
		if !(e < 1e-13*want.Norm()) {
			t.Errorf("%s: off by %g", name, e)
		}
	}
}

// Two entries of 10¹⁰ cancel, and must not take the digits of the rest with them.
func TestFactoredKeepsWhatCancellationLeaves(t *testing.T) {
	const n = 50
	f, g := random.New(0, "f").Gaussian(n, 2), random.New(0, "g").Gaussian(n, 2)
	f.RowRange(0, 1).Zero()
	f.SetCol(0, slices.Concat([]float64{1e10}, make([]float64, n-1)))
	g.SetCol(0, unitVectors(n, 0).Data)
	diagonal, _ := pattern.Diagonal{}.Support(n, n)
	s := rowfit.Matrix(rowfit.SupportOf(diagonal), slices.Concat([]float64{-1e10}, make([]float64, n-1)))
	got := factored{s, f, g}.lessProduct(dense.New(n, 0), dense.New(n, 0)).sumSquares()
	if want := dense.MulT(f.ColRange(1, 2), g.ColRange(1, 2)).SumSquares(); !(math.Abs(got-want) < 1e-10*want) {
		t.Errorf("got %g, want %g", got, want)
	}
}
