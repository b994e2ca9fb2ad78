package peel

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// projected returns a Gaussian matrix and its projection, on a tree whose leaves
// sit at two depths.
func projected(t *testing.T, field dense.Field, symmetric bool, cut Cut) (a dense.Mat, m *Matrix, distance float64) {
	t.Helper()
	const n, leaf = 99, 6
	if a = random.New(0, "a").GaussianIn(field, n, n); symmetric {
		a.Symmetrize()
	}
	p, err := NewProjector(t.Context(), DenseForm(a, leaf, symmetric), leaf, cut.Rank)
	if err == nil {
		m, distance, err = p.Project(t.Context(), cut)
	}
	if err != nil {
		t.Fatal(err)
	}
	return a, m, distance
}

type applier interface {
	Apply(ctx context.Context, order hier.Order, dst, x dense.Mat, transpose bool) error
}

// apart returns the distance between a and the entries of b.
func apart(t *testing.T, a dense.Mat, b applier) float64 {
	t.Helper()
	d := a.Field().New(a.Rows, a.Cols)
	if err := b.Apply(t.Context(), nil, d, dense.Eye(a.Rows), false); err != nil {
		t.Fatal(err)
	}
	d.AddScaled(-1, a)
	return d.Norm()
}

func entries(t *testing.T, m *Matrix) dense.Mat {
	t.Helper()
	a := m.Field.New(m.Tree.N, m.Tree.N)
	if err := m.Apply(t.Context(), nil, a, dense.Eye(a.Rows), false); err != nil {
		t.Fatal(err)
	}
	return a
}

func eachKind(t *testing.T, test func(t *testing.T, field dense.Field, symmetric bool)) {
	for _, field := range []dense.Field{dense.Real, dense.Complex} {
		t.Run(field.String()+"/general", func(t *testing.T) { test(t, field, false) })
		t.Run(field.String()+"/self-adjoint", func(t *testing.T) { test(t, field, true) })
	}
}

func TestCutsKnowTheirDistance(t *testing.T) {
	eachKind(t, func(t *testing.T, field dense.Field, symmetric bool) {
		for _, cut := range []Cut{{}, {Rank: 2}, {Slack: 20}} {
			a, m, distance := projected(t, field, symmetric, cut)
			if got := apart(t, a, m); math.Abs(got-distance) > 1e-11 || cut.Slack > 0 && (got > cut.Slack || got < 0.99*cut.Slack) {
				t.Errorf("%+v: the distance is %g, not %g", cut, got, distance)
			}
			if less, distance := m.Truncated(Cut{Rank: 1}); math.Abs(apart(t, entries(t, m), less)-distance) > 1e-11 {
				t.Errorf("%+v: a second cut is not %g away", cut, distance)
			}
		}
	})
}

func TestNestedIsTheSameMatrix(t *testing.T) {
	eachKind(t, func(t *testing.T, field dense.Field, symmetric bool) {
		_, m, _ := projected(t, field, symmetric, Cut{Rank: 2})
		for _, m := range []*Matrix{m, m.Scaled(1e-200), Zero(m.Tree, m.Field, symmetric)} {
			a := entries(t, m)
			f, err := m.Nested(t.Context())
			if err != nil || apart(t, a, f) > 1e-14*a.Norm() || f.Rank() > 2*m.Tree.Depth() {
				t.Errorf("the nested form has rank %d and is %g away: %v", f.Rank(), apart(t, a, f)/a.Norm(), err)
			}
		}
	})
}

func TestDerivativesMatch(t *testing.T) {
	eachKind(t, func(t *testing.T, field dense.Field, symmetric bool) {
		a, m, _ := projected(t, field, symmetric, Cut{Rank: 2})
		stream, r := random.New(0, "probes"), newRecord(a.Rows, symmetric)
		x, y := stream.GaussianIn(field, a.Rows, 7), stream.GaussianIn(field, a.Rows, 5)
		r.add(x, dense.Mul(a, x), false)
		r.add(y, dense.TMul(a, y), true)
		r.add(x, dense.Mul(a, x), false)
		if want := 12.0 / 99; !symmetric && r.share() != want {
			t.Errorf("the share is %g, not %g", r.share(), want)
		}
		h, d := balanced(m), newPoint(m)
		copy(d.all, stream.Gaussian(len(d.all), 1).Data)
		d.setLeaves(d.leaf)
		for _, p := range r.panels(m) {
			// The residual is quadratic, so a central difference is exact.
			difference := field.New(p.x.Rows, p.x.Cols)
			for _, sign := range []float64{1, -1} {
				moved := balanced(m)
				dense.Axpy(sign, d.all, moved.all)
				p.moveTo(moved)
				difference.AddScaled(sign/2, p.residual)
			}
			p.moveTo(h)
			p.forward(h, d)
			p.backward(h, p.residual)
			difference.AddScaled(1, p.work)
			if gap := dense.RealInner(p.work, p.residual) - dense.Dot(p.gradient.all, d.all); difference.Norm() > 1e-11 || math.Abs(gap) > 1e-10 {
				t.Errorf("forward is off by %g, and its adjoint by %g", difference.Norm(), gap)
			}
		}
	})
}

func TestSplittingHalvesTheSamples(t *testing.T) {
	eachKind(t, func(t *testing.T, field dense.Field, symmetric bool) {
		_, m, _ := projected(t, field, symmetric, Cut{Rank: 2})
		a, spent := entries(t, m), 0
		s := NewSplitter(m.Tree, m.Field, symmetric, func(_ context.Context, x dense.Mat, transpose bool) (dense.Mat, error) {
			ax := field.New(x.Rows, x.Cols)
			dense.Gemm(transpose, false, 1, a, x, 0, ax)
			spent += x.Cols
			return ax, nil
		})
		x := random.New(0, "x").GaussianIn(field, a.Rows, 10)
		for _, most := range slices.Concat([]int{1}, slices.Repeat([]int{3}, s.Levels())) {
			if ok, err := s.Attempt(t.Context(), x, dense.Mul(a, x), Demand{Most: most, Goal: 1e-9, Exact: 1e-9}); ok != (most > 1) || err != nil {
				t.Fatalf("with ranks up to %d: %v, %v", most, ok, err)
			}
		}
		perLevel := map[bool]int{false: 4 + 4, true: 4 + 2}[symmetric]
		if e := apart(t, a, s.Over(m)); e > 1e-11 || spent != perLevel*m.Tree.Depth() {
			t.Errorf("error %g after %d products", e, spent)
		}
	})
}
