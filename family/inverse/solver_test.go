package inverse

import (
	"context"
	"testing"

	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// stencil returns a matrix on a grid with the given diagonal, and −1 ± wind for each neighbour.
func stencil(t *testing.T, side, axes int, diagonal, wind float64) *linop.Sparse {
	n := 1
	for range axes {
		n *= side
	}
	var is, js []int
	var values []float64
	for i := range n {
		is, js, values = append(is, i), append(js, i), append(values, diagonal)
		for stride := 1; stride < n; stride *= side {
			if i/stride%side > 0 {
				is, js, values = append(is, i, i-stride), append(js, i-stride, i), append(values, -1-wind, -1+wind)
			}
		}
	}
	s, err := linop.NewSparse(n, n, is, js, values)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// turned returns (1 + i/2)·s.
func turned(s *linop.Sparse) *linop.Sparse {
	im := dense.Copy(s.Values())
	dense.Column(im).Scale(0.5)
	return (*linop.Sparse)((*sparse.Matrix)(s).With(s.Values(), im))
}

func TestOnlyAVolumeOnWhichIterationsConvergeIsNotFactorised(t *testing.T) {
	testkit.SkipIfShort(t)
	for name, c := range map[string]struct {
		s          *linop.Sparse
		levels     int // if set, the credit is for a few products only
		factorised bool
	}{
		"volume":   {stencil(t, 26, 3, 6, 0), 0, false},
		"advected": {stencil(t, 26, 3, 7, 0.3), 0, false},
		"complex":  {turned(stencil(t, 26, 3, 8, 0.3)), 0, false},
		"plane":    {stencil(t, 128, 2, 4, 0), 0, true},
		"slow":     {stencil(t, 8, 3, 6, 0), 1, true},
	} {
		n, _ := c.s.Dims()
		field := c.s.Traits().Field()
		v, b, x, back := solver{s: c.s, levels: c.levels, credit: 5}, random.New(1, "b").GaussianIn(field, n, 1), field.New(n, 1), field.New(n, 1)
		if err := v.apply(context.Background(), x, b, true); err != nil {
			t.Fatal(name, err)
		}
		if err := linop.Product(context.Background(), back, c.s, x, true); err != nil {
			t.Fatal(err)
		}
		if e := testkit.Distance(back, b) / b.Norm(); !(e < 1e-14 || c.factorised && e < 1e-11) || (v.inverse != nil) != c.factorised {
			t.Errorf("%s: the residual is %g; factorised: %v", name, e, v.inverse != nil)
		}
	}
}

func TestDefiniteAllowsOnlyForRounding(t *testing.T) {
	for _, c := range []struct {
		diagonal, wind float64
		definite       bool
	}{{4, 1e-10, true}, {4, 1e-3, false}, {1.3, 1e-10, false}} {
		f, err := newModel(pattern.NewModel(stencil(t, 6, 2, c.diagonal, c.wind), false)).Factor(t.Context(), 0)
		if err != nil || f.Definite() != c.definite {
			t.Errorf("%+v: got the opposite, or the error %v", c, err)
		}
	}
}
