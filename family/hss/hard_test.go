package hss_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/hss"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// cube returns the inverse of the 7-point Laplacian on side³ points, and the points.
func cube(t *testing.T, side int) (linop.Operator, dense.Mat) {
	n, strides := side*side*side, []int{side * side, side, 1}
	points := testkit.Fill(n, 3, func(i, axis int) float64 { return float64(i / strides[axis] % side) })
	var is, js []int
	var values []float64
	for i := range n {
		is, js, values = append(is, i), append(js, i), append(values, 6)
		for axis, stride := range strides {
			if points.At(i, axis) > 0 {
				is, js, values = append(is, i, i-stride), append(js, i-stride, i), append(values, -1, -1)
			}
		}
	}
	laplacian, err := linop.NewSparse(n, n, is, js, values)
	if err != nil {
		t.Fatal(err)
	}
	inverse, err := linop.Inverse(t.Context(), laplacian)
	if err != nil {
		t.Fatal(err)
	}
	return inverse, points
}

// The error of the trees stays level until the sketch carries the rank of a face.
func TestThreeDimensionsAreNotGivenUp(t *testing.T) {
	testkit.SkipIfShort(t)
	a, points := cube(t, 11)
	entries := testkit.Entries(t, a)
	res := testkit.Learn(t, testkit.NewBox(entries), hss.Family{}, family.Options{Tol: 1e-4, Symmetric: true, Points: points.Dense()})
	r := res.Report
	if e := relativeError(t, entries, res.Model); r.Stop != family.StopTol || r.Queries.Total > 500 || e > 1e-4 {
		t.Errorf("error %g, %+v", e, r)
	}
	if !strings.Contains(fmt.Sprint(r.Notes), "multiscale") {
		t.Errorf("the notes %q do not name the family for volumes", r.Notes)
	}
}

func TestSmallEpsInGradedUnits(t *testing.T) {
	const n, rank = 200, 3
	for seed := range uint64(6) {
		units := random.New(seed, "units").Gaussian(n, 1).Data
		a := testkit.Fill(n, n, func(i, j int) float64 { return math.Exp(units[i]+units[j]) / math.Sqrt(0.1+math.Abs(float64(i-j))) })
		opt := family.Options{Eps: math.Pow(0.01, float64(2+seed%3)), Symmetric: seed < 3, Seed: seed}
		res := testkit.Learn(t, testkit.NewBox(a), hss.Family{Rank: rank}, opt)
		greedy := testkit.Learn(t, testkit.NewBox(a), hss.Family{Rank: rank}, family.Options{Method: family.ReadMethod, Symmetric: opt.Symmetric})
		if excess := testkit.TrueError(t, a, res.Model)/testkit.TrueError(t, a, greedy.Model) - 1; excess > opt.Eps {
			t.Errorf("%+v: the ratio is 1 + %.3g after %d products", opt, excess, res.Report.Queries.Total)
		}
	}
}
