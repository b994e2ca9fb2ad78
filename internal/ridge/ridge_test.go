package ridge

import (
	"math"
	"testing"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// graded returns vectors whose singular values fall by about the given ratio.
func graded(stream *random.Stream, rows, cols int, ratio float64) dense.Mat {
	x := stream.Gaussian(rows, cols)
	for j := range cols {
		x.ColRange(j, j+1).Scale(math.Pow(ratio, float64(j)))
	}
	return dense.Mul(x, stream.Gaussian(cols, cols))
}

func distance(a, b dense.Mat) float64 {
	d := a.Clone()
	d.AddScaled(-1, b)
	return d.Norm()
}

func TestFiltersGiveTheirSingularValues(t *testing.T) {
	x := graded(random.New(1, "x"), 40, 8, 0.5)
	s := dense.SingularValues(x)
	for _, axes := range []Axes{AxesOf(x), AxesOfGram(dense.Gram(x))} {
		white, clipped := dense.SingularValues(dense.Mul(x, axes.Whitener(s[3]*s[3]))), dense.SingularValues(dense.Mul(x, axes.Clipper(s[3])))
		for j := range s {
			if math.Abs(white[j]-s[j]/math.Hypot(s[j], s[3])) > 1e-8 || math.Abs(clipped[j]-min(s[j], s[3])) > 1e-8 {
				t.Errorf("value %d, %g, became %g and %g", j, s[j], white[j], clipped[j])
			}
		}
		if e := distance(dense.Gram(dense.Mul(x, axes.Above(1.01*s[5]).Whitener(0))), dense.Eye(5)); e > 1e-8 {
			t.Errorf("the leading axes are %g from orthonormal", e)
		}
	}
	if _, freedom := (Problem{S: s, Energies: s}).Residual(ForFreedom(s, 2.5)); math.Abs(freedom-2.5) > 0.01 {
		t.Errorf("%g degrees of freedom, not 2.5", freedom)
	}
}

func TestTheChosenRidgeIsNearlyTheBest(t *testing.T) {
	const n, pairs, noise = 20, 30, 1e-2
	for seed := range uint64(10) {
		stream := random.New(seed, "ridge")
		a, x := stream.Gaussian(n, n), graded(stream, pairs, n, 0.5).T()
		y := dense.Mul(a, x)
		y.AddScaled(noise, stream.Gaussian(n, pairs))
		axes := AxesOf(x)
		errorAt := func(lambda float64) float64 {
			w := axes.Whitener(lambda)
			return distance(a, dense.MulT(dense.Mul(y, w), dense.Mul(x, w)))
		}
		along := dense.Mul(y, axes.V)
		p := Problem{S: axes.S, Energies: along.ColSumSquares(), Spare: pairs - n, Unexplained: y.SumSquares() - along.SumSquares()}
		if _, best := Minimize(errorAt, 1, 1e-12, 0.5); errorAt(p.Choose()) > 1.05*best {
			t.Errorf("seed %d: error %g, where the best ridge gives %g", seed, errorAt(p.Choose()), best)
		}
	}
}
