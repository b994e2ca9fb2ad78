package sketch_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

func TestStoreKeepsItsPairsThroughForgetting(t *testing.T) {
	a := random.New(1, "a").Gaussian(7, 5)
	for _, transpose := range []bool{false, true} {
		o, stream := oracle.New(linop.NewDense(a.Dense()), oracle.Config{Cap: 10}), random.New(2, "probes")
		s, m := sketch.Store{Transpose: transpose}, a
		if transpose {
			m = a.T()
		}
		ctx := context.Background()
		err := s.Draw(ctx, o, stream, 3)
		if s.Forget(); s.X.Data != nil {
			t.Error("the probes were kept")
		}
		if err := errors.Join(err, s.Draw(ctx, o, stream, 4)); err != nil {
			t.Fatal(err)
		}
		if err := s.Draw(ctx, o, stream, 4); !errors.Is(err, oracle.ErrBudget) || s.Len() != 7 {
			t.Errorf("beyond the budget: %d pairs and %v", s.Len(), err)
		}
		if err := s.Ask(ctx, o, dense.Eye(m.Cols).ColRange(0, 2)); err != nil {
			t.Fatal(err)
		}
		s.Forget() // cannot, now
		if drawn, _ := s.Split(2); !dense.Equal(drawn.X, random.New(2, "probes").Gaussian(m.Cols, 7)) {
			t.Error("other probes came back")
		}
		for _, part := range []sketch.Store{s.Take(6), s} {
			miss := dense.Mul(m, part.X)
			if miss.AddScaled(-1, part.AX); part.Len() == 0 || miss.Norm() > 1e-13 {
				t.Errorf("the answers to %d probes are off by %g", part.Len(), miss.Norm())
			}
		}
	}
}

func TestGrowthIsGeometricAndWastesLittle(t *testing.T) {
	for _, needed := range []int{10, 100, 1000, 10000} {
		for _, forecasts := range []bool{false, true} {
			g, have, steps := sketch.Growth{First: 4}, 0, 0
			for ; have < needed; steps++ {
				forecast := 0
				if forecasts {
					forecast = sketch.Forecast(have, float64(needed)/float64(have))
				}
				have += g.Next(have, forecast)
			}
			waste, rate := 1.0/6, 1.15
			if forecasts {
				waste, rate = 1.0/16, 1.4
			}
			if float64(have) > (1+waste)*float64(needed) || math.Pow(rate, float64(steps-4)) > float64(needed) {
				t.Errorf("%d probes in %d steps, for %d", have, steps, needed)
			}
		}
	}
}
