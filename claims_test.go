package matprobe_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/oracle"
)

func TestAFalseClaimOfPSDIsAnError(t *testing.T) {
	const n = 300
	u, _ := dense.QR(random.New(1, "vectors").Gaussian(n, 6))
	scaled := u.Clone()
	scaled.ScaleCols([]float64{-10, 5, 4, 3, 2, 1})
	a := plusIdentity(dense.MulT(scaled, u), 0.01)
	for _, spelling := range []string{"lowrank:6", "diagonal+lowrank:6", "hss:8", "diagonal"} {
		for _, method := range []string{"", "read"} {
			for seed := range uint64(3) {
				_, err := matprobe.Learn(context.Background(), testkit.NewBox(a), mustParse(t, spelling), matprobe.Options{PSD: true, Method: method, Seed: seed})
				if !errors.Is(err, oracle.ErrNotSemidefinite) {
					t.Errorf("%s %s, seed %d: got %v", spelling, method, seed, err)
				}
			}
		}
	}
}

func TestASkewPartAmongSmallVariablesIsNotNoise(t *testing.T) {
	const n = 400
	a := secondDifference(n)
	for i := n / 2; i < n-1; i++ {
		a.Set(i, i+1, -0.1)
		a.Set(i+1, i, -1.9)
	}
	units := testkit.Fill(1, n, func(_, j int) float64 { return math.Pow(0.03, float64(2*j/n)) }).Data
	a.ScaleRows(units)
	a.ScaleCols(units)
	f, opt := mustParse(t, "banded:1"), matprobe.Options{Symmetric: true}
	if _, err := matprobe.Learn(context.Background(), linop.AsSymmetric(linop.NewDense(a.Dense())), f, opt); !errors.Is(err, oracle.ErrNotSymmetric) {
		t.Errorf("the stored matrix gave %v", err)
	}
	for opt.Seed = range 10 {
		res, err := matprobe.Learn(context.Background(), testkit.NewBox(a), f, opt)
		if !errors.Is(err, matprobe.ErrTargetNotMet) || res.Report.Asymmetry == 0 || res.Report.Noise != 0 || res.Report.Error.High < testkit.TrueError(t, a, res.Model) {
			t.Errorf("seed %d: the black box gave %+v, %v", opt.Seed, res, err)
		}
	}
}

func TestAnswersInBfloat16NeedAndTakeADeclaredNoise(t *testing.T) {
	round := func(m dense.Mat) {
		for i := range m.Rows {
			for j, v := range m.Row(i) {
				m.Set(i, j, float64(math.Float32frombits((math.Float32bits(float32(v))+0x8000)&^0xffff)))
			}
		}
	}
	a := dense.Gram(random.New(1, "factor").Gaussian(5, 200))
	rough := linop.Func{Rows: 200, Symmetric: true, Apply: func(_ context.Context, dst, x *mat.Dense) error {
		in := dense.Of(x).Clone()
		round(in)
		for i := range a.Rows { // the sums are rounded too
			dense.Gemm(false, false, 1, a.ColRange(i, i+1), in.RowRange(i, i+1), float64(min(i, 1)), dense.Of(dst))
			round(dense.Of(dst))
		}
		return nil
	}}
	f := mustParse(t, "lowrank:5")
	if _, err := matprobe.Learn(context.Background(), rough, f, matprobe.Options{}); err == nil || !strings.Contains(err.Error(), "--noise") {
		t.Errorf("got %v", err)
	}
	res := testkit.Learn(t, rough, f, matprobe.Options{Noise: 0.01})
	if e := testkit.TrueError(t, a, res.Model) / a.Norm(); e > 0.05 {
		t.Errorf("the relative error is %g", e)
	}
}

func TestASmallBudgetNeverLosesToZero(t *testing.T) {
	a := random.New(1, "noise").Gaussian(120, 120)
	for _, spelling := range []string{"sparserows:6", "sparse:600", "banded:4", "hss:4", "toeplitz", "auto"} {
		for seed := range uint64(4) {
			res := testkit.Learn(t, testkit.NewBox(a), mustParse(t, spelling), matprobe.Options{Queries: 32, Seed: seed})
			if e := testkit.TrueError(t, a, res.Model); e > 1.02*a.Norm() {
				t.Errorf("%s, seed %d: the error is %.3g times that of zero", spelling, seed, e/a.Norm())
			}
		}
	}
}
