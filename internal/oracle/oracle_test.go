package oracle_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

var ctx = context.Background()

func gaussian(rows, cols int, seed uint64) dense.Mat {
	return random.New(seed, "test").Gaussian(rows, cols)
}

// spoiled is a matrix whose answers pass through a function.
type spoiled struct {
	*linop.Dense
	spoil func(answer dense.Mat, transpose bool)
}

func (s spoiled) Mul(ctx context.Context, dst, x *mat.Dense) error {
	defer s.spoil(dense.Of(dst), false)
	return s.Dense.Mul(ctx, dst, x)
}

func (s spoiled) MulT(ctx context.Context, dst, x *mat.Dense) error {
	defer s.spoil(dense.Of(dst), true)
	return s.Dense.MulT(ctx, dst, x)
}

func entrywise(f func(float64) float64) func(dense.Mat, bool) {
	return func(answer dense.Mat, _ bool) {
		for i := range answer.Rows {
			for j, v := range answer.Row(i) {
				answer.Set(i, j, f(v))
			}
		}
	}
}

func jitter(level float64) func(dense.Mat, bool) {
	rng := random.New(0, "jitter").Rand()
	return entrywise(func(v float64) float64 { return v * (1 + level*rng.NormFloat64()) })
}

func TestCountsAndCap(t *testing.T) {
	box := testkit.NewBox(gaussian(30, 20, 1))
	var shown int
	o := oracle.New(box, oracle.Config{Cap: 10, Checks: 3, Progress: func(total int) { shown = total }})
	if _, err := o.Mul(ctx, gaussian(20, 4, 2)); err != nil {
		t.Fatal(err)
	}
	if _, err := o.MulT(ctx, gaussian(30, 4, 2)); !errors.Is(err, oracle.ErrBudget) {
		t.Fatalf("a block past the cap gave %v", err)
	}
	if _, err := o.MulT(ctx, gaussian(30, 3, 2)); err != nil {
		t.Fatal(err)
	}
	if _, err := o.Sample(ctx); err != nil {
		t.Fatal(err)
	}
	if got, want := o.Counts(), (oracle.Counts{A: 4, AT: 3, Check: 3, Total: 10}); got != want || box.Products() != 10 || shown != 10 {
		t.Errorf("counted %+v and showed %d; the operator saw %d", got, shown, box.Products())
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for _, test := range []struct {
		name      string
		spoil     func(dense.Mat, bool)
		symmetric bool
		want      string
	}{
		{"NaN", func(a dense.Mat, _ bool) { a.Set(4, 0, math.NaN()) }, false, "NaN in entry 4 of product 1"},
		{"Inf", func(a dense.Mat, _ bool) { a.Set(0, 0, math.Inf(1)) }, false, "+Inf"},
		{"affine", entrywise(func(v float64) float64 { return v + 0.3 }), false, "affine"},
		{"nonlinear", entrywise(func(v float64) float64 { return max(v, v/2) }), false, "not linear: A(ax + by)"},
		{"random", jitter(0.05), false, "change between calls"},
		{"false symmetry", func(dense.Mat, bool) {}, true, "not symmetric"},
		{"transpose", func(a dense.Mat, transpose bool) {
			if transpose {
				a.Scale(1.05)
			}
		}, false, "transpose does not match"},
	} {
		for seed := range uint64(20) {
			a := spoiled{linop.NewDense(gaussian(200, 200, 1).Dense()), test.spoil}
			o := oracle.New(a, oracle.Config{Checks: 8, Symmetric: test.symmetric})
			_, err := o.Mul(ctx, gaussian(200, 2, 100+seed))
			if err == nil {
				_, err = o.MulT(ctx, gaussian(200, 2, 200+seed))
			}
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("%s, seed %d: got %v, want %q", test.name, seed, err, test.want)
			}
		}
	}
}

func TestMixedUpBlocksAreFoundAfterSingleProbes(t *testing.T) {
	a := spoiled{linop.NewDense(gaussian(50, 50, 1).Dense()), func(answer dense.Mat, _ bool) {
		answer.CopyFrom(dense.Wrap(answer.Rows, answer.Cols, answer.T().Data))
	}}
	o := oracle.New(a, oracle.Config{Checks: 8})
	if _, err := o.Mul(ctx, gaussian(50, 1, 2)); err != nil {
		t.Fatal(err)
	}
	if _, err := o.Sample(ctx); !errors.Is(err, oracle.ErrNotRepeatable) {
		t.Errorf("got %v after %+v", err, o.Counts())
	}
}

func TestAnAffineOperatorIsNotBlamedOnItsTranspose(t *testing.T) {
	o := oracle.New(spoiled{linop.NewDense(gaussian(50, 50, 1).Dense()), entrywise(func(v float64) float64 { return v + 1 })}, oracle.Config{})
	if _, err := o.Mul(ctx, gaussian(50, 2, 2)); err != nil {
		t.Fatal(err)
	}
	if _, err := o.MulT(ctx, gaussian(50, 2, 3)); !errors.Is(err, oracle.ErrNotLinear) {
		t.Errorf("got %v", err)
	}
}

func TestNoiseIsMeasured(t *testing.T) {
	for _, level := range []float64{1e-10, 1e-6, 1e-4} {
		found, err := oracle.Examine(ctx, spoiled{linop.NewDense(gaussian(300, 200, 1).Dense()), jitter(level)}, nil, 0, 0)
		if err != nil || found.Noise < level || found.Noise > 3*level || found.Symmetric || found.Queries.Total != 7 {
			t.Errorf("noise %g: %+v, %v", level, found, err)
		}
	}
}

type resizing struct{ rows int }

func (resizing) Dims() (int, int) { return 3, 3 }

func (r resizing) Mul(_ context.Context, dst, x *mat.Dense) error {
	dst.CloneFrom(x.Slice(0, r.rows, 0, x.RawMatrix().Cols))
	return nil
}

func TestAnOperatorMayReplaceButNotResizeItsAnswer(t *testing.T) {
	x := gaussian(3, 2, 1)
	if got, err := oracle.New(resizing{3}, oracle.Config{}).Mul(ctx, x); err != nil || testkit.Distance(got, x) != 0 {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := oracle.New(resizing{2}, oracle.Config{}).Mul(ctx, x); err == nil || !strings.Contains(err.Error(), "2×2 block where 3×2") {
		t.Errorf("got %v", err)
	}
}

func TestIntervalCoversARankOneResidual(t *testing.T) {
	const runs = 4000
	residual := dense.MulT(gaussian(6, 1, 1), gaussian(9, 1, 2))
	zero, covered := linop.NewDense(mat.NewDense(6, 9, nil)), 0
	for seed := range uint64(runs) {
		sample, err := oracle.New(testkit.NewBox(residual), oracle.Config{Seed: seed, Checks: 8}).Sample(ctx)
		if err != nil {
			t.Fatal(err)
		}
		_, e, err := sample.Measure(ctx, zero, 1)
		if err != nil {
			t.Fatal(err)
		}
		if e.Low <= residual.Norm() && residual.Norm() <= e.High {
			covered++
		}
	}
	if share := float64(covered) / runs; math.Abs(share-0.95) > 0.01 {
		t.Errorf("the interval covered the truth in %.3f of the runs", share)
	}
}

func TestReadPaysOnlyForWhatItLacks(t *testing.T) {
	for _, shape := range [][2]int{{50, 40}, {40, 50}} {
		a := gaussian(shape[0], shape[1], 1)
		box := testkit.NewBox(a)
		o := oracle.New(box, oracle.Config{})
		o.Keep()
		x := gaussian(40, 15, 2)
		if _, err := o.Apply(ctx, dense.HStack(x, x.ColRange(0, 2)), a.Rows < a.Cols); err != nil {
			t.Fatal(err)
		}
		got, err := o.Read(ctx)
		if err != nil || testkit.Distance(got, a) > 1e-14*a.Norm() || box.Products() != 42 {
			t.Errorf("%v: error %v after %d products", shape, err, box.Products())
		}
	}
}
