package lowrank

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

func TestConstructors(t *testing.T) {
	stream := random.New(0, "factors")
	x, y, core := stream.Gaussian(9, 3), stream.Gaussian(7, 3), stream.Gaussian(3, 3)
	core.Symmetrize()
	if e := testkit.TrueError(t, dense.MulT(x, y), FromProduct(x, y)); e > 1e-13 {
		t.Errorf("FromProduct is off by %g", e)
	}
	if e := testkit.TrueError(t, dense.MulT(dense.Mul(x, core), x), FromSymmetric(x, core)); e > 1e-13 {
		t.Errorf("FromSymmetric is off by %g", e)
	}
}

func TestSolvesAreBackwardStable(t *testing.T) {
	ctx := context.Background()
	for _, n := range []int{5, 61} {
		for _, symmetric := range []bool{false, true} {
			a := withSpectrum(n, n, []float64{1, -0.5, 1e-3, 1e-6, 1e-9}, symmetric)
			m := Decompose(a, symmetric).Truncated(5)
			// Right-hand sides in the range of the model are what break Woodbury's formula.
			b := random.New(0, "b").Gaussian(n, 2)
			b = dense.HStack(b, dense.Mul(a, b))
			for _, shift := range []float64{1e8, 0.7, -1e-4, 1e-13} {
				f, err := m.Factor(ctx, shift)
				if err != nil {
					t.Fatal(err)
				}
				shifted := testkit.Entries(t, linop.Shifted(m, shift))
				for _, transpose := range []bool{false, true} {
					x, residual := dense.New(n, b.Cols), b.Clone()
					if err := linop.Apply(ctx, x.Dense(), f, b.Dense(), transpose); err != nil {
						t.Fatal(err)
					}
					dense.Gemm(transpose, false, -1, shifted, x, 1, residual)
					for j := range b.Cols {
						if backward := dense.Norm2(residual.Col(j)) / dense.Norm2(x.Col(j)) / max(1, math.Abs(shift)); !(backward < 1e-14) {
							t.Errorf("size %d, symmetric %v, shift %g: backward error %g", n, symmetric, shift, backward)
						}
					}
				}
				if f.Definite() != (symmetric && shift > 0.5) {
					t.Errorf("size %d, symmetric %v, shift %g: definite = %v", n, symmetric, shift, f.Definite())
				}
			}
		}
	}
}

func TestLogDetWithATinyShift(t *testing.T) {
	const shift = -1e-12
	u, _ := dense.QR(random.New(0, "u").Gaussian(7, 2))
	f, err := NewEigen(u, []float64{3, 2}).Factor(context.Background(), shift)
	if err != nil {
		t.Fatal(err)
	}
	if got, sign, _ := f.LogDet(); math.Abs(got-math.Log(6)-5*math.Log(-shift)) > 1e-10 || sign != -1 {
		t.Errorf("log-determinant %v with sign %v", got, sign)
	}
}

func TestSingularModels(t *testing.T) {
	u, _ := dense.QR(random.New(0, "u").Gaussian(7, 2))
	for _, m := range []*Model{NewEigen(u, []float64{3, 2}), NewSVD(u, []float64{3, 2}, u)} {
		for _, shift := range []float64{0, 1e-300, -2} {
			if _, err := m.Factor(context.Background(), shift); !errors.Is(err, linop.ErrSingular) || !strings.Contains(err.Error(), "shift") {
				t.Errorf("shift %g: got %v", shift, err)
			}
		}
	}
	if _, err := NewSVD(u, []float64{3, 2}, dense.Eye(2)).Factor(context.Background(), 1); err == nil || !strings.Contains(err.Error(), "square") {
		t.Errorf("a 7×2 model: got %v", err)
	}
}

// The error is judged with each variable back in its own unit.
func TestRescaledKeepsTheSmallVariables(t *testing.T) {
	const n = 60
	for seed := range uint64(8) {
		stream, symmetric := random.New(seed, "units"), seed%2 == 0
		m := FromProduct(stream.Gaussian(n, 5), stream.Gaussian(n, 5))
		if symmetric {
			m = m.symmetrized()
		}
		units, back := slices.Repeat([]float64{1}, n), make([]float64, n)
		for _, i := range stream.Rand().Perm(n)[:1+seed*seed] {
			units[i] = math.Pow(10, 15*stream.Rand().Float64())
		}
		for i, unit := range units {
			back[i] = 1 / unit
		}
		scaled := m.Rescaled(units, units).(*Model)
		want, got := testkit.Entries(t, m), testkit.Entries(t, scaled)
		got.ScaleRows(back)
		got.ScaleCols(back)
		e, skew := testkit.Distance(got, want)/want.Norm(), testkit.Distance(dense.Gram(scaled.u), dense.Eye(m.Rank()))
		if !(e < 1e-11 && skew < 1e-13) || !slices.IsSortedFunc(scaled.s, func(a, b float64) int { return cmp.Compare(math.Abs(b), math.Abs(a)) }) {
			t.Errorf("seed %d: error %g, loss of orthogonality %g, values %g", seed, e, skew, scaled.s)
		}
	}
}
