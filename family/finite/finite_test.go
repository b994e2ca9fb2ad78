package finite_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/finite"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

var allMethods = []string{"race", "sketch", "refine", "deflate", "nonadaptive", "read"}

func seeds(n int) int {
	if testing.Short() {
		return 1
	}
	return n
}

func stored(matrices ...dense.Mat) finite.Family {
	var f finite.Family
	for _, m := range matrices {
		f.Members = append(f.Members, linop.NewDense(m.Dense()))
	}
	return f
}

func learn(t testing.TB, a dense.Mat, f family.Family, opt family.Options) *family.Result {
	t.Helper()
	res, err := family.Learn(t.Context(), testkit.NewBox(a), f, opt)
	if err != nil {
		t.Fatalf("%+v: %v", opt, err)
	}
	return res
}

func TestCloseRivalsCostUnderHalfOfSketch(t *testing.T) {
	for _, r := range []recipe{
		{n: 64, count: 16, rank: 1, close: 1},
		{n: 64, count: 64, rank: 5, close: 63},
		{n: 80, count: 32, rank: 2, close: 31, shared: 0.01},
		{n: 120, count: 32, rank: 3, close: 31, operator: true},
	} {
		r.ratio = 1.15
		in := r.build(1)
		race, sketch := in.run(t, family.Options{}, seeds(20), 1), in.run(t, family.Options{Method: "sketch"}, 1, 1)
		if race.misses > 1 || race.unmet > 0 || race.products >= sketch.products/2 || sketch.misses > 0 || sketch.left > 3 {
			t.Errorf("%+v: default %+v, sketch %+v", r, race, sketch)
		}
	}
}

func TestEasyListsCostNoMoreThanSketch(t *testing.T) {
	for _, r := range []recipe{
		{count: 32, rank: 1, ratio: 4.5},
		{count: 16, rank: 3, ratio: 10},
		{count: 16, rank: 3, ratio: 1000, shared: 1},
		{count: 16, rank: 30, ratio: 3},
	} {
		r.n, r.close = 64, r.count-1
		in := r.build(2)
		race, sketch := in.run(t, family.Options{}, seeds(10), 1), in.run(t, family.Options{Method: "sketch"}, seeds(10), 1)
		if race.misses+sketch.misses > 0 || race.products > sketch.products {
			t.Errorf("%+v: default %+v, sketch %+v", r, race, sketch)
		}
	}
}

// Each rival is just outside the ratio asked for, by a part that probes can miss.
func TestRivalsThatHide(t *testing.T) {
	for _, r := range []recipe{
		{count: 2, shared: 0.1},
		{count: 8, shared: 1},
		{count: 4, private: 1},
	} {
		r.n, r.rank, r.close, r.ratio = 100, 1, r.count-1, 1.12
		if out := r.build(3).run(t, family.Options{}, seeds(40), 1.1); out.misses > 1 || out.unmet > 0 {
			t.Errorf("%+v: %+v", r, out)
		}
	}
}

// Some of many far rivals look almost exact on a few probes.
func TestLuckyRivals(t *testing.T) {
	in := recipe{n: 32, count: 256, rank: 1, close: 255, ratio: 4.1, shared: 1}.build(1)
	if out := in.run(t, family.Options{Eps: 3}, seeds(60), 4); out.misses > 1 || out.unmet > 0 {
		t.Errorf("%+v", out)
	}
}

func TestNamedMethodsMeetTheirRatios(t *testing.T) {
	near := recipe{n: 90, count: 32, rank: 2, close: 31, ratio: 1.12, shared: 0.3}.build(4)
	far := recipe{n: 40, count: 200, rank: 1, close: 199, ratio: 4.1}.build(4)
	for _, test := range []struct {
		in     instance
		method string
		eps    float64
	}{{near, "deflate", 0.1}, {near, "nonadaptive", 0.1}, {far, "deflate", 3}, {far, "nonadaptive", 3}, {far, "refine", 3}, {far, "sketch", 3}} {
		opt := family.Options{Method: test.method, Eps: test.eps}
		out := test.in.run(t, opt, seeds(20), 1+test.eps)
		plan, err := driver.Plan(t.Context(), test.in.family, test.in.a.Rows, test.in.a.Cols, opt)
		if planned := float64(plan.Products + plan.Check); err != nil || out.misses > 1 || out.unmet > 0 || out.products > 1.5*planned || out.products < planned/1.5 {
			t.Errorf("%s at eps %v: %+v, planned %v, error %v", test.method, test.eps, out, planned, err)
		}
	}
}

func TestNonadaptiveProbesIgnoreTheAnswers(t *testing.T) {
	var probes [2][]float64
	for i := range probes {
		in := recipe{n: 60, count: 8, rank: 2, close: 7, ratio: 1.2}.build(uint64(i))
		a := spy{linop.NewDense(in.a.Dense()), &probes[i]}
		if _, err := family.Learn(t.Context(), a, in.family, family.Options{Method: "nonadaptive"}); err != nil {
			t.Fatal(err)
		}
	}
	if len(probes[0]) == 0 || !slices.Equal(probes[0], probes[1]) {
		t.Error("two operators were asked different questions")
	}
}

func TestTiesAndDuplicatesStopEarly(t *testing.T) {
	const n = 200
	stream := random.New(5, "ties")
	a, far := withNorm(stream.Gaussian(n, n), 10), withNorm(stream.Gaussian(n, n), 10)
	plus := func(m dense.Mat, c float64, d dense.Mat) dense.Mat {
		sum := m.Clone()
		sum.AddScaled(c, d)
		return sum
	}
	d := withNorm(dense.MulT(stream.Gaussian(n, 1), stream.Gaussian(n, 1)), 1)
	b := plus(a, 1, d)
	for name, f := range map[string]finite.Family{
		"duplicates": stored(far, b, b.Clone(), b),
		"mirrored":   stored(far, b, plus(a, -1, d)),
		"twins":      stored(far, b, plus(b, 1e-4, far)),
		"alone":      stored(b),
	} {
		for _, method := range []string{"race", "sketch"} {
			r := learn(t, a, f, family.Options{Method: method}).Report
			if want := min(1, len(f.Members)-1); r.Queries.Total > 20 || *r.Member != want && (name != "twins" || *r.Member != 2) {
				t.Errorf("%s, %s: member %d after %+v", name, method, *r.Member, r.Queries)
			}
		}
	}
	for _, r := range []recipe{{rank: 2}, {rank: 1, private: 1}} {
		r.n, r.count, r.close, r.ratio = n, 8, 7, 1.001
		if out := r.build(5).run(t, family.Options{}, seeds(2), 1.1); out.mostUsed > 50 || out.misses+out.unmet > 0 {
			t.Errorf("%+v: %+v", r, out)
		}
	}
}

func TestEveryMethodFindsAMemberAtAnyScale(t *testing.T) {
	in := recipe{n: 50, count: 12, rank: 2, close: 11, ratio: 6, shared: 0.2}.build(6)
	best := slices.Index(in.distances, slices.Min(in.distances))
	for _, scale := range []float64{1, 1e-170, 1e170} {
		a, members := in.a.Clone(), make([]dense.Mat, len(in.distances))
		a.Scale(scale)
		for i, b := range in.family.Members {
			members[i] = testkit.Entries(t, b).Clone()
			members[i].Scale(scale)
		}
		for _, method := range allMethods {
			res := learn(t, a, stored(members...), family.Options{Method: method})
			if *res.Report.Member != best || testkit.TrueError(t, members[best], res.Model) != 0 {
				t.Errorf("scale %g, %s: member %d, want %d", scale, method, *res.Report.Member, best)
			}
		}
	}
}

func TestToleranceAndBudget(t *testing.T) {
	in := recipe{n: 150, count: 12, rank: 2, close: 11, ratio: 1.15, shared: 0.05}.build(7)
	relative := slices.Min(in.distances) / in.a.Norm()
	for _, method := range []string{"race", "deflate", "nonadaptive"} {
		opt := family.Options{Method: method, Tol: 1.12 * relative}
		if out := in.run(t, opt, seeds(5), 1); out.misses+out.unmet > 0 {
			t.Errorf("%s, within reach: %+v", method, out)
		}
		opt.Tol = relative / 2
		if out := in.run(t, opt, 1, 1); out.misses > 0 || out.unmet != 1 || out.mostUsed > 100 {
			t.Errorf("%s, out of reach: %+v", method, out)
		}
		if out := in.run(t, family.Options{Method: method, Queries: 40}, seeds(5), 1); out.misses+out.unmet > 0 || out.mostUsed > 40 {
			t.Errorf("%s, 40 queries: %+v", method, out)
		}
	}
}

// The error of zero is the norm, however the probes fall.
func TestZeroDoesNotMeetATolerance(t *testing.T) {
	const n = 60
	members := []linop.Operator{linop.NewDense(dense.New(n, n).Dense()), linop.NewDense(dense.Eye(n).Dense())}
	for seed := range uint64(seeds(40)) {
		u := random.New(seed, "u").Gaussian(n, 2)
		if res, err := family.Learn(t.Context(), testkit.NewBox(dense.MulT(u, u)), finite.Family{Members: members[:1+seed%2]}, family.Options{Tol: 0.9, Seed: seed}); err == nil {
			t.Errorf("seed %d: %+v", seed, res.Report)
		}
	}
}

func TestWithoutTransposes(t *testing.T) {
	in := recipe{n: 150, count: 12, rank: 2, close: 11, ratio: 1.5, operator: true}.build(8)
	best := slices.Index(in.distances, slices.Min(in.distances))
	box := testkit.NewBox(in.a)
	box.NoTranspose = true
	if res, err := family.Learn(t.Context(), box, in.family, family.Options{}); err != nil || *res.Report.Member != best {
		t.Fatalf("an operator without a transpose: %v, %+v", err, res)
	}
	for i, b := range in.family.Members {
		in.family.Members[i] = linop.Func{Rows: 150, Apply: b.Mul}
	}
	if got := *learn(t, in.a, in.family, family.Options{}).Report.Member; got != best {
		t.Errorf("members without transposes: got %d, want %d", got, best)
	}
	if _, err := family.Learn(t.Context(), testkit.NewBox(in.a), in.family, family.Options{Method: "deflate"}); !errors.Is(err, linop.ErrNoTranspose) {
		t.Errorf("deflate: %v", err)
	}
}

func TestFitFromPairs(t *testing.T) {
	in := recipe{n: 40, count: 12, rank: 4, close: 11, ratio: 3}.build(9)
	l, err := in.family.Prepare(t.Context(), contract.Problem{Rows: 40, Cols: 40})
	if err != nil {
		t.Fatal(err)
	}
	x := random.New(9, "pairs").Gaussian(40, 10)
	for _, pairs := range []contract.Pairs{{X: x, AX: dense.Mul(in.a, x)}, {Y: x, ATY: dense.TMul(in.a, x)}} {
		if fitted, err := l.(contract.Fitter).Fit(t.Context(), pairs); err != nil || in.distances[*fitted.Member] > 1.01 {
			t.Errorf("got %+v, %v", fitted, err)
		}
	}
}

func TestBadLists(t *testing.T) {
	eye, nan := dense.Eye(30), dense.Eye(30)
	nan.Set(3, 4, math.NaN())
	failing := func(i int) (linop.Operator, error) {
		if i == 2 {
			return nil, errors.New("no such mesh")
		}
		return linop.NewDense(eye.Dense()), nil
	}
	for want, f := range map[string]finite.Family{
		"finite has no members":                            {},
		"member 1: it is 30×29, but the operator is 30×30": stored(eye, dense.New(30, 29)),
		"member 0: it is nil":                              {Members: []linop.Operator{nil}},
		"member 1: it holds NaN or Inf":                    stored(eye, nan),
		"member 2: no such mesh":                           {Count: 3, Member: failing},
		"Count is 3, but there is no function Member":      {Count: 3},
		"give Members, or Count and Member, but not both":  {Members: stored(eye).Members, Member: failing},
	} {
		for _, method := range allMethods {
			box := testkit.NewBox(eye)
			_, err := family.Learn(t.Context(), box, f, family.Options{Method: method})
			if !strings.Contains(fmt.Sprint(err), want) || box.Products() > 0 && f.Count == 0 {
				t.Errorf("%s: got %v after %d products, want %q", method, err, box.Products(), want)
			}
		}
	}
}

func TestPSDIsKeptOrRefused(t *testing.T) {
	stream := random.New(10, "psd")
	singular, other := dense.Gram(stream.Gaussian(5, 40)), dense.Gram(stream.Gaussian(60, 40))
	singular.Set(0, 1, math.Nextafter(singular.At(0, 1), 0))
	a := dense.Eye(40)
	a.AddScaled(1, singular)
	res := learn(t, a, stored(other, dense.New(40, 40), singular), family.Options{PSD: true})
	if *res.Report.Member != 2 || !res.Model.Traits().Symmetric {
		t.Errorf("member %d, traits %+v", *res.Report.Member, res.Model.Traits())
	}
	indefinite := singular.Clone()
	indefinite.AddScaled(-1e-6, dense.Eye(40))
	for _, bad := range []dense.Mat{indefinite, stream.Gaussian(40, 40)} {
		box := testkit.NewBox(a)
		_, err := family.Learn(t.Context(), box, stored(other, bad), family.Options{PSD: true})
		if !strings.Contains(fmt.Sprint(err), "member 1: it is not symmetric and positive semidefinite") || box.Products() > 0 {
			t.Errorf("got %v after %d products", err, box.Products())
		}
	}
}

func TestUselessBoundIsNotReportedAsTheRatio(t *testing.T) {
	stream := random.New(1, "far apart")
	a, members := stream.Gaussian(30, 30), make([]dense.Mat, 50)
	for i := range members {
		members[i] = stream.Gaussian(30, 30)
	}
	if r := learn(t, a, stored(members...), family.Options{Queries: 2}).Report; r.Ratio != nil {
		t.Errorf("two products gave the ratio %+v", r.Ratio)
	}
	if r := learn(t, a, stored(members...), family.Options{}).Report; r.Ratio == nil || r.Ratio.Estimate > 1.1 {
		t.Errorf("a full run gave the ratio %+v", r.Ratio)
	}
}
