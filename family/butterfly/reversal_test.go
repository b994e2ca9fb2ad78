package butterfly

import (
	"math/bits"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// wiredAsFFT multiplies out random factors that each mix two runs of rank indices,
// first neighbouring ones and then ones ever further apart.
func wiredAsFFT(n, rank int) dense.Mat {
	stream, a := random.New(3, "wiring"), dense.Eye(n)
	for gap := rank; gap < n; gap *= 2 {
		for lo := 0; lo < n; lo += rank {
			if lo&gap == 0 {
				upper, lower := a.RowRange(lo, lo+rank), a.RowRange(lo+gap, lo+gap+rank)
				mixed := dense.Mul(stream.Gaussian(2*rank, 2*rank), dense.VStack(upper, lower))
				upper.CopyFrom(mixed.RowRange(0, rank))
				lower.CopyFrom(mixed.RowRange(rank, 2*rank))
			}
		}
	}
	return a
}

func hadamard(n int) dense.Mat {
	return testkit.Fill(n, n, func(i, j int) float64 { return float64(1 - 2*(bits.OnesCount(uint(i&j))%2)) })
}

func TestFactorsOfAnFFTComeBack(t *testing.T) {
	const n = 512
	for _, c := range []struct {
		name string
		a    dense.Mat
		f    Family
		opt  family.Options
		side string // that must be reversed
	}{
		{"rank 1", wiredAsFFT(n, 1), Family{Rank: 1}, family.Options{}, "rows"},
		{"rank 2, transposed", wiredAsFFT(n, 2).T(), Family{Rank: 2}, family.Options{}, "columns"},
		{"rank 4, read", wiredAsFFT(n/4, 4), Family{Rank: 4}, family.Options{Method: family.ReadMethod}, "rows"},
		{"transposed, read", wiredAsFFT(n/4, 1).T(), Family{Rank: 1}, family.Options{Method: family.ReadMethod}, "columns"},
		{"by levels", wiredAsFFT(n, 1).T(), Family{Rank: 1}, family.Options{Method: levelsMethod}, "columns"},
		{"by tolerance", wiredAsFFT(n, 2).T(), Family{}, family.Options{Tol: 1e-10}, "columns"},
		{"Hadamard, with ranks to spare", hadamard(2 * n), Family{Rank: 4}, family.Options{}, "rows"},
		{"Hadamard", hadamard(n), Family{Rank: 1}, family.Options{Symmetric: true}, "rows"},
	} {
		res := learn(t, testkit.NewBox(c.a), c.f, c.opt)
		r := res.Report
		if e := relativeError(t, c.a, res); !(e < 1e-12) || !strings.Contains(strings.Join(r.Notes, "\n"), c.side+" in bit-reversed order") {
			t.Errorf("%s: relative error %g, report %+v", c.name, e, r)
		}
		if c.opt.Method == "" && (r.Method != middleMethod || r.Queries.Total > 2*n/3) {
			t.Errorf("%s: %d products", c.name, r.Queries.Total)
		}
		loaded, err := decode(res.Model.Scaled(1).Record())
		if err != nil {
			t.Fatal(err)
		}
		transposed := dense.New(c.a.Cols, c.a.Rows)
		if err := loaded.(linop.Transposer).MulT(t.Context(), transposed.Dense(), dense.Eye(c.a.Rows).Dense()); err != nil {
			t.Fatal(err)
		}
		if transposed.AddScaled(-1, c.a.T()); !(transposed.Norm() < 1e-12*c.a.Norm()) {
			t.Errorf("%s: the transpose of the stored model is off by %g", c.name, transposed.Norm()/c.a.Norm())
		}
		if testing.Short() {
			break
		}
	}
}

func TestGivenOrderIsKeptUnlessAnotherIsFarBetter(t *testing.T) {
	// The first block column of this one is diagonal, which suits reversed rows.
	padded := bessel(256)
	padded.ColRange(0, 64).CopyFrom(dense.Eye(256).ColRange(0, 64))
	for name, a := range map[string]dense.Mat{"Bessel": bessel(256), "padded": padded, "noise": random.New(1, "noise").Gaussian(256, 256)} {
		for _, opt := range []family.Options{{Queries: 200}, {Method: family.ReadMethod}} {
			if m := learn(t, testkit.NewBox(a), Family{Rank: 2}, opt).Model.(*Model); m.reversed != (reversal{}) {
				t.Errorf("%s, %+v: reversed %v", name, opt, m.reversed)
			}
		}
	}
}
