package hier

import (
	"errors"
	"math"
	"testing"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

func newTestSketch(t *testing.T, spelling string, seed uint64) (*Sketch, linop.Operator) {
	t.Helper()
	a, err := gallery.Parse(spelling)
	if err != nil {
		t.Fatal(err)
	}
	n, _ := a.Dims()
	return NewSketch(oracle.New(a, oracle.Config{Seed: seed}), nil, contract.Problem{Rows: n, Cols: n, Tol: 1, Cheap: true}), a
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
		if s.base == nil || s.data[0][0].probes.Data != nil {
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

// The inverse of a band has rank at most two across every cut.
func TestAChainBecomesTheSameMatrixOnTheBalancedTree(t *testing.T) {
	for _, n := range []int{2, 3, 17, 150} {
		for _, symmetric := range []bool{false, true} {
			stream := random.New(0, "band")
			a := stream.Gaussian(n, n)
			for i := range n {
				clear(a.Row(i)[min(n, i+3):])
				clear(a.Row(i)[:max(0, i-1)])
				a.Row(i)[i] += 8
			}
			if symmetric {
				a.Symmetrize()
			}
			a = dense.LeastSquares(a, dense.Eye(n))
			x, y := stream.Gaussian(n, 16), stream.Gaussian(n, 16)
			data := batches{sample{{probes: x, answers: dense.Mul(a, x)}, {probes: y, answers: dense.TMul(a, y)}}[:sides(symmetric)]}
			c := newChain(data, rule{rank: 2, precise: true}, 3)
			for !c.done() {
				if err := c.advance(background, data); err != nil {
					t.Fatal(err)
				}
			}
			f, err := c.form(background)
			if err != nil {
				t.Fatal(err)
			}
			if e := distance(matrixOf(f), a); e > 1e-12 || math.Abs(f.Norm()-a.Norm()) > 1e-12 {
				t.Errorf("n = %d, symmetric %v: off by %g, with the norm %g for %g", n, symmetric, e, f.Norm(), a.Norm())
			}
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
	s := NewSketch(oracle.New(a, oracle.Config{}), nil, contract.Problem{Rows: n, Cols: n, Tol: 1})
	f := growTo(t, s, 1e-8)
	x, ax, bx := random.New(0, "x").Gaussian(n, 1), dense.New(n, 1), dense.New(n, 1)
	err = errors.Join(a.Mul(background, ax.Dense(), x.Dense()), f.Apply(background, nil, bx, x, false))
	if e := distance(ax, bx) / ax.Norm(); err != nil || e > 1e-8 {
		t.Errorf("error %g from %d columns, %v", e, s.Columns(), err)
	}
	return s.Columns()
}

func TestANarrowChainCarriesALowRank(t *testing.T) {
	for width, most := range map[int]int{2: 12, 3: 16, 6: 25} {
		if columns := learnBand(t, 300, func(int) int { return width }); columns > most {
			t.Errorf("half-width %d took %d columns, want at most %d", width, columns, most)
		}
	}
}

func TestALargeSketchTakesAChainIfProductsAreDear(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for name, width := range map[string]func(row int) int{
		"even": func(int) int { return 4 },
		"wide where the pilot does not look": func(row int) int {
			if row/100 == 203 {
				return 4
			}
			return 1
		},
	} {
		if columns := learnBand(t, 33000, width); columns >= RankWidth(8) {
			t.Errorf("%s: %d columns", name, columns)
		}
	}
}
