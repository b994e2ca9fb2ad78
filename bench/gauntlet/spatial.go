package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/inverse"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

func ones(n int) dense.Mat { return dense.Wrap(n, n, slices.Repeat([]float64{1}, n*n)) }

// near asks the family which of the points that tie it takes, and holds it to the others.
// A semidefinite one has the mirror images of its places too.
func near(t *trial) instance {
	k, points := t.between(4, min(20, t.rows/6)), t.cloud().given
	f, opt := parse("near:%d", k), t.declared()
	opt.Method, opt.Points = family.ReadMethod, points.Dense()
	res, err := matprobe.Learn(context.Background(), linop.NewDense(shifted(ones(t.rows), float64(t.rows)).Dense()), f, opt)
	if err != nil {
		panic(err)
	}
	mask, r := read(res.Model), distances(points)
	const tie = 1e-9
	farthest := reach(r, k)
	for i := range t.rows {
		for j, d := range r.Row(i) {
			if held := mask.At(i, j) != 0; !held && (i == j || d < (1-tie)*farthest[i]) || held && d > (1+tie)*max(farthest[i], farthest[j]) {
				panic(fmt.Sprintf("%s is wrong at (%d, %d)", f, i, j))
			}
		}
	}
	in := masked(t, f, func(i, j int) bool { return mask.At(i, j) != 0 })
	in.points = points
	return in
}

func sparseInverse(t *trial) instance {
	of := pick(t.rng, banded, scattered, near, near)(t)
	mask := of.project(ones(t.rows))
	in := instance{family: inverse.Family{Of: of.family.(pattern.Family)}, points: of.points}
	in.member = func() dense.Mat {
		s, margin := of.project(t.random()), t.logUniform(1e-4, 1)
		if s.Field() == dense.Real {
			s = s.Abs()
			s.Scale(-1)
		}
		s.MulEntries(entries(s.Rows, s.Cols, func(i, j int) float64 {
			return indicator(i != j && (!t.symmetric() && !t.plainSymmetric() || mask.At(j, i) != 0))
		}))
		for i, sizes := 0, s.Abs(); i < s.Rows; i++ {
			s.SetC(i, i, complex(margin+floats.Sum(sizes.Row(i)), 0))
		}
		return solve(s, dense.Eye(s.Rows))
	}
	in.bestInverse = func(a dense.Mat) dense.Mat { return leastResidual(a, mask) }
	in.optimum = func(a dense.Mat) float64 { return distance(a, solve(in.bestInverse(a), dense.Eye(a.Rows))) }
	return in
}

// leastResidual returns the S that minimises ‖I − SA‖_F and is zero where the mask is.
func leastResidual(a, mask dense.Mat) dense.Mat {
	s, identity, norms := a.Field().New(a.Rows, a.Rows), dense.Eye(a.Rows), a.T().ColNorms()
	for i := range a.Rows {
		places, _ := floats.Find(nil, func(v float64) bool { return v != 0 }, mask.Row(i), -1)
		design := a.Field().New(len(places), a.Cols)
		for k, place := range places {
			for j := range a.Cols {
				design.SetC(k, j, a.AtC(place, j)/complex(norms[place], 0))
			}
		}
		for k, v := range dense.LeastSquares(design.As(dense.PlainTransposed), identity.ColRange(i, i+1)).Complex128s() {
			s.SetC(i, places[k], v/complex(norms[places[k]], 0))
		}
	}
	return s
}

// residuals returns ‖I − SA‖_F for a model and for the best S, and as much of it as
// rounding and the noise of the answers excuse.
func (j *job) residuals(t *trial, m family.InverseModel) (model, least, slack float64) {
	best, x := j.bestInverse(j.a), t.normal(t.cols, 8)
	residual := func(s dense.Mat) float64 { return shifted(dense.Mul(s, j.a), -1).Norm() }
	noise := dense.Mul(best, minus(j.answer(x, false), dense.Mul(j.a, x))).Norm() / math.Sqrt(8)
	terms := best.Clone()
	terms.ScaleCols(j.a.T().ColNorms())
	return residual(read(m.SparseInverse())), residual(best), magnification*noise + rounding/100*terms.Norm()
}

func multiscale(t *trial) instance {
	return instance{unsized: "multiscale", points: t.cloud().given, member: t.kernel}
}
