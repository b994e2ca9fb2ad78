package hier

import (
	"errors"
	"testing"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

func newTestSketch(t *testing.T, spelling string, seed uint64) (*Sketch, linop.Operator) {
	t.Helper()
	a, err := gallery.Parse(spelling)
	if err != nil {
		t.Fatal(err)
	}
	n, _ := a.Dims()
	return NewSketch(oracle.New(a, oracle.Config{Seed: seed}), Geometry{Dimension: 1}, contract.Problem{Rows: n, Cols: n, Tol: 1, Cheap: true}), a
}

func growTo(t *testing.T, s *Sketch, goal float64) *Form {
	t.Helper()
	for !s.Error().Known || s.Error().Bound > goal*s.Norm() {
		if err := s.Grow(background, goal); err != nil {
			t.Fatal(err)
		}
	}
	f, err := s.Form(background)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestErrorEstimateIsHonest(t *testing.T) {
	seeds, misses := 10, 0
	if testing.Short() {
		seeds = 1
	}
	for _, spelling := range []string{"cauchy,n=300", "ellipse,n=300"} {
		for seed := range uint64(seeds) {
			s, a := newTestSketch(t, spelling, seed)
			entries, err := linop.ToDense(background, a)
			if err != nil {
				t.Fatal(err)
			}
			e := distance(matrixOf(growTo(t, s, 1e-3)), dense.Of(entries))
			if said := s.Error(); e > 2*said.Value || e < said.Value/2 {
				t.Errorf("%s, seed %d: the error is %g, estimated as %+v", spelling, seed, e, said)
			} else if e > said.Bound {
				misses++
			}
		}
	}
	if misses > 1 {
		t.Errorf("the bound failed %d times in %d", misses, 2*seeds)
	}
}

// A large sketch fits its base once and forgets its probes, until a tighter goal
// needs them again.
func TestLargeSketchGoesOnToATighterGoal(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	s, a := newTestSketch(t, "cauchy,n=9001", 0)
	for _, goal := range []float64{1e-2, 1e-4} {
		f := growTo(t, s, goal)
		if s.base == nil || s.draws[0][0].X.Data != nil {
			t.Errorf("goal %g: no base, or the probes were kept", goal)
		}
		p := s.Pairs()
		ax, bx := dense.New(p.X.Rows, p.X.Cols), dense.New(p.X.Rows, p.X.Cols)
		if err := a.Mul(background, ax.Dense(), p.X.Dense()); err != nil || distance(ax, p.AX) > 1e-12*ax.Norm() {
			t.Fatalf("goal %g: the recalled probes do not match their answers (%v)", goal, err)
		}
		if err := f.Apply(background, nil, bx, p.X, false); err != nil || distance(ax, bx) > goal*ax.Norm() {
			t.Errorf("goal %g: error %g, %v", goal, distance(ax, bx)/ax.Norm(), err)
		}
	}
}

// learnBand grows a sketch of a random band, whose half-width may vary by row, and
// returns its columns.
func learnBand(t *testing.T, n int, width func(row int) int) int {
	t.Helper()
	var rows, cols []int
	var values []float64
	rng := random.New(0, "band").Rand()
	for i := range n {
		for j := max(0, i-width(i)); j < min(n, i+width(i)+1); j++ {
			rows, cols, values = append(rows, i), append(cols, j), append(values, rng.NormFloat64())
		}
	}
	a, err := linop.NewSparse(n, n, rows, cols, values)
	if err != nil {
		t.Fatal(err)
	}
	s := NewSketch(oracle.New(a, oracle.Config{}), Geometry{Dimension: 1}, contract.Problem{Rows: n, Cols: n, Tol: 1})
	f := growTo(t, s, 1e-8)
	x, ax, bx := random.New(0, "x").Gaussian(n, 1), dense.New(n, 1), dense.New(n, 1)
	err = errors.Join(a.Mul(background, ax.Dense(), x.Dense()), f.Apply(background, nil, bx, x, false))
	if e := distance(ax, bx) / ax.Norm(); err != nil || e > 1e-8 {
		t.Errorf("error %g from %d columns, %v", e, s.Columns(), err)
	}
	return s.Columns()
}

func TestABandIsRecovered(t *testing.T) {
	for _, half := range []int{2, 3, 6} {
		if columns := learnBand(t, 300, func(int) int { return half }); columns > 5*RankColumns(2*half, false)/4 {
			t.Errorf("half-width %d took %d columns", half, columns)
		}
	}
}

// The pilot of the conversion looks at a few subtrees, and must not be the last word.
func TestALargeBandThatIsWideInOnePlace(t *testing.T) {
	testkit.SkipIfShort(t)
	learnBand(t, 9000, func(row int) int {
		if row/100 == 53 {
			return 4
		}
		return 1
	})
}

func TestTheMultiscaleFitSavesProducts(t *testing.T) {
	for seed := range uint64(3) {
		both, a := newTestSketch(t, "cauchy,n=900", seed)
		trees, _ := newTestSketch(t, "cauchy,n=900", seed)
		trees.multiscale = nil
		f, entries := growTo(t, both, 1e-6), testkit.Entries(t, a)
		growTo(t, trees, 1e-6)
		if e := distance(matrixOf(f), entries) / entries.Norm(); e > 1e-6 || 3*both.Columns() > 2*trees.Columns() {
			t.Errorf("seed %d: error %g from %d columns; the trees alone take %d", seed, e, both.Columns(), trees.Columns())
		}
	}
}
