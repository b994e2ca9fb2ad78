package sum

import (
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// exchange is the small problem of sharing out a few dominant variables between
// the two terms. With the diagonal entry free, one term of L can take a whole row
// and column, so each choice of variables has a local optimum of its own.
type exchange struct {
	core        dense.Mat // A − S in orthonormal bases that hold the variables
	left, right dense.Mat // a row for each variable: its coordinates in the bases
	places      []place

	rank           int
	symmetric, psd bool
	slight         float64 // the share of the error below which a gain is ignored
}

// place is an entry of S between two of the variables.
type place struct {
	i, j  int
	least float64 // the lowest change that it may take
}

// split is a change to the places, with the best L for it.
type split struct {
	change []float64
	energy float64 // of what both terms leave of the core

	weakest      float64   // the last value of L
	low, rest    dense.Mat // L and what it leaves, on the variables
	freeU, freeV dense.Mat // the projectors away from its vectors, on the variables
}

// search returns the best change that it finds by giving one variable at a time
// to L, with either sign, or taking it back.
func (x exchange) search(ctx context.Context) ([]float64, error) {
	const maxRounds = 3
	best := x.descend(x.split(make([]float64, len(x.places))))
	for at, last := 0, 0; at < min(last+len(x.places), maxRounds*len(x.places)); at++ {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		for _, change := range x.moves(best, at%len(x.places)) {
			if s := x.descend(x.split(change)); s.energy < (1-x.slight)*best.energy {
				best, last = s, at
			}
		}
	}
	return best.change, nil
}

// moves returns the starts that differ from s at one diagonal place.
func (x exchange) moves(s split, at int) (changes [][]float64) {
	p := x.places[at]
	if p.i != p.j {
		return nil
	}
	entry := s.low.At(p.i, p.i) + s.rest.At(p.i, p.i)
	large := 4 * s.weakest
	targets := []float64{large, -large}
	if s.follows(p.i) {
		targets = []float64{0, -math.Copysign(max(large, 4*math.Abs(entry)), entry)}
	}
	for _, target := range targets {
		change := slices.Clone(s.change)
		change[at] += entry - target
		changes = append(changes, change)
	}
	return changes
}

// follows reports whether L holds most of variable i.
func (s split) follows(i int) bool { return max(s.freeU.At(i, i), s.freeV.At(i, i)) < 0.5 }

// split fits L to what the change leaves, after bringing that within its bounds.
func (x exchange) split(change []float64) split {
	entries := dense.New(x.left.Rows, x.left.Rows)
	for at, p := range x.places {
		change[at] = max(change[at], p.least)
		entries.Set(p.i, p.j, change[at])
	}
	rest := x.core.Clone()
	dense.Gemm(true, false, -1, x.left, dense.Mul(entries, x.right), 1, rest)
	u, values, v := leadingTerms(rest, x.rank, x.symmetric, x.psd)
	scaled := u.Clone()
	scaled.ScaleCols(values)
	dense.Gemm(false, true, -1, scaled, v, 1, rest)

	u, v = dense.Mul(x.left, u), dense.Mul(x.right, v)
	s := split{change: change, energy: rest.SumSquares(), freeU: dense.Eye(u.Rows), freeV: dense.Eye(v.Rows)}
	s.low, s.rest = dense.MulT(dense.Mul(x.left, scaled), v), dense.MulT(dense.Mul(x.left, rest), x.right)
	dense.Gemm(false, true, -1, u, u, 1, s.freeU)
	dense.Gemm(false, true, -1, v, v, 1, s.freeV)
	if len(values) > 0 {
		s.weakest = math.Abs(values[len(values)-1])
	}
	return s
}

// descend takes damped Gauss–Newton steps while they help.
func (x exchange) descend(s split) split {
	const maxSteps = 20
	for step, damping := 0, 0.01; step < maxSteps && damping < 100; step++ {
		next := x.split(x.step(s, damping))
		gain := s.energy - next.energy
		if gain > 0 {
			s, damping = next, damping/4
		} else {
			damping = max(10*damping, 0.5)
		}
		if math.Abs(gain) <= x.slight*s.energy {
			break
		}
	}
	return s
}

// step returns the change that is best if L follows it to first order.
func (x exchange) step(s split, damping float64) []float64 {
	const ridge = 1e-13 // bounds the digits to which the two terms cancel
	stiffness, step := dense.New(len(x.places), len(x.places)), dense.New(len(x.places), 1)
	for a, p := range x.places {
		for b, q := range x.places {
			stiffness.Set(a, b, s.freeU.At(p.i, q.i)*s.freeV.At(p.j, q.j))
		}
		stiffness.Set(a, a, (1+damping)*stiffness.At(a, a)+ridge)
		step.Set(a, 0, s.rest.At(p.i, p.j))
	}
	change := slices.Clone(s.change)
	triangle, ok := dense.Cholesky(stiffness)
	if !ok {
		return change
	}
	dense.SolveTriangular(triangle, step, true)
	dense.SolveTriangular(triangle, step, false)
	for at, p := range x.places {
		d := step.At(at, 0)
		if entry := s.low.At(p.i, p.i); p.i == p.j && s.follows(p.i) && entry != 0 {
			// The residual is then nearly linear in 1/entry, which may pass through zero.
			shrink := 1 + d/entry
			d = entry - entry/math.Copysign(max(math.Abs(shrink), 0.2), shrink)
		}
		change[at] += d
	}
	return change
}
