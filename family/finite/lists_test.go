package finite_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/finite"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// recipe describes a list whose members are at known distances from A.
type recipe struct {
	n, count int
	rank     int     // of the part of each difference that is not flat
	close    int     // how many rivals are at ratio; the others are farther still
	ratio    float64 // of the close rivals
	shared   float64 // the share of the best member's squared error that is noise in A
	private  float64 // the share that is flat noise of each member's own
	operator bool    // members are known only by their products
}

type instance struct {
	a         dense.Mat
	family    finite.Family
	distances []float64
}

func withNorm(m dense.Mat, norm float64) dense.Mat {
	m.Scale(norm / m.Norm())
	return m
}

// build returns a list whose best member is at distance about 1.
func (r recipe) build(seed uint64) instance {
	stream := random.New(seed, "list")
	rng := stream.Rand()
	centre := withNorm(stream.Gaussian(r.n, r.n), 10)
	if r.operator {
		centre.Zero()
	}
	noise := withNorm(stream.Gaussian(r.n, r.n), math.Sqrt(r.shared))
	in := instance{a: centre.Clone(), distances: make([]float64, r.count)}
	in.a.AddScaled(1, noise)
	in.family.Members = make([]linop.Operator, r.count)
	for place, i := range rng.Perm(r.count) {
		distance := r.ratio * (1.3 + 2*rng.Float64())
		if place == 0 {
			distance = 1
		} else if place <= r.close {
			distance = r.ratio
		}
		u, v := stream.Gaussian(r.n, r.rank), stream.Gaussian(r.n, r.rank)
		size := math.Sqrt(max(0, distance*distance-r.shared-r.private))
		u.Scale(size / math.Sqrt(dense.Inner(dense.Gram(u), dense.Gram(v))))
		if r.operator {
			in.family.Members[i] = lowRank(u, v)
			in.distances[i] = math.Sqrt(r.shared + size*size - 2*dense.Inner(dense.Mul(noise, v), u))
			continue
		}
		b := centre.Clone()
		dense.Gemm(false, true, 1, u, v, 1, b)
		if r.private > 0 {
			b.AddScaled(1, withNorm(stream.Gaussian(r.n, r.n), math.Sqrt(r.private)))
		}
		in.family.Members[i], in.distances[i] = linop.NewDense(b.Dense()), testkit.Distance(in.a, b)
	}
	return in
}

// lowRank returns u·vᵀ as an operator whose entries are out of reach.
func lowRank(u, v dense.Mat) linop.Operator {
	times := func(u, v dense.Mat) func(context.Context, *mat.Dense, *mat.Dense) error {
		return func(_ context.Context, dst, x *mat.Dense) error {
			dense.Gemm(false, false, 1, u, dense.TMul(v, dense.Of(x)), 0, dense.Of(dst))
			return nil
		}
	}
	return linop.Func{Rows: u.Rows, Cols: v.Rows, Apply: times(u, v), ApplyT: times(v, u)}
}

// outcome sums up runs over several seeds.
type outcome struct {
	products       float64 // the mean, checks included
	worst          float64 // the largest true ratio
	misses, unmet  int     // runs above the ratio asked for, and runs that said so
	left, mostUsed int
}

func (in instance) run(t testing.TB, opt family.Options, seeds int, ratio float64) (out outcome) {
	t.Helper()
	for seed := range seeds {
		opt.Seed = uint64(seed)
		box := testkit.NewBox(in.a)
		res, err := family.Learn(context.Background(), box, in.family, opt)
		if errors.Is(err, family.ErrTargetNotMet) {
			out.unmet++
		} else if err != nil {
			t.Fatal(err)
		}
		got := in.distances[*res.Report.Member] / slices.Min(in.distances)
		if got > ratio {
			out.misses++
		}
		out.products += float64(box.Products()) / float64(seeds)
		out.worst, out.left, out.mostUsed = max(out.worst, got), out.left+box.Left, max(out.mostUsed, box.Products())
	}
	return out
}

// spy records the probes that an operator is given.
type spy struct {
	*linop.Dense
	probes *[]float64
}

func (s spy) Mul(ctx context.Context, dst, x *mat.Dense) error {
	*s.probes = append(*s.probes, dense.Of(x).Clone().Data...)
	return s.Dense.Mul(ctx, dst, x)
}

func (s spy) MulT(ctx context.Context, dst, x *mat.Dense) error {
	*s.probes = append(*s.probes, dense.Of(x).Clone().Data...)
	return s.Dense.MulT(ctx, dst, x)
}
