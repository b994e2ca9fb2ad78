package pattern_test

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

func TestNearRecoversAMemberOnScatteredPoints(t *testing.T) {
	const n, k = 300, 7
	for seed := range uint64(5) {
		stream := random.New(seed, "near")
		points, a := stream.Gaussian(n, 2), stream.Gaussian(n, n)
		for i := range n {
			distance := func(j int) float64 {
				return math.Hypot(points.At(i, 0)-points.At(j, 0), points.At(i, 1)-points.At(j, 1))
			}
			order := stream.Rand().Perm(n)
			slices.SortFunc(order, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })
			for _, j := range order[k:] {
				a.Set(i, j, 0)
			}
		}
		res := testkit.Learn(t, linop.NewDense(a.Dense()), pattern.Near{K: k}, family.Options{Points: points.Dense(), Seed: seed})
		if e := testkit.TrueError(t, a, res.Model); e > 1e-12*a.Norm() || res.Report.Queries.A > 4*k {
			t.Errorf("seed %d: an error of %g after %+v", seed, e, res.Report.Queries)
		}
	}
}

func TestNearOnALineKeepsKPlacesAtTheEnds(t *testing.T) {
	s, err := pattern.Near{K: 3}.Support(5, 5)
	if err != nil {
		t.Fatal(err)
	}
	if _, col, _ := s.CSR(); !slices.Equal(col, []int32{0, 1, 2, 0, 1, 2, 1, 2, 3, 2, 3, 4, 2, 3, 4}) {
		t.Errorf("the columns are %v", col)
	}
	if _, err := (pattern.Near{K: 3}).Support(5, 6); err == nil || !strings.Contains(err.Error(), "square") {
		t.Errorf("a rectangle gave %v", err)
	}
}

func TestNearUnderPSDIsSymmetric(t *testing.T) {
	const n = 60
	stream := random.New(1, "near")
	a := dense.Gram(stream.Gaussian(4*n, n))
	res := testkit.Learn(t, linop.NewDense(a.Dense()), pattern.Near{K: 4}, family.Options{Points: stream.Gaussian(n, 2).Dense(), PSD: true, Method: family.ReadMethod})
	if !linop.TraitsOf(res.Model).Symmetric {
		t.Error("the model is not symmetric")
	}
}
