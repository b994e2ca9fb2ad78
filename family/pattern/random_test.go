package pattern_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// randomJob mixes shapes, patterns, rests and options.
func randomJob(t *testing.T, seed uint64) (subject, dense.Mat, family.Options) {
	stream := random.New(seed, "job")
	rng := stream.Rand()
	rows := pick(rng, 3, 25, 70, 150)
	cols := pick(rng, rows, rows, rows, 1+rng.IntN(200))
	in := pick(rng, band(0), band(3), blocks(5), grid(7), arrowhead, scatter(cols, 2), scatter(cols, 12),
		func(i, j int) bool { return i == j && i%3 == 0 },
		func(i, j int) bool { return (i+1)*(j+1) <= rows },
		func(i, j int) bool { return i < 2 || j == 3*i })
	s := subject{in.given(t, rows, cols), in}
	if rng.IntN(3) == 0 {
		s = pick(rng, subjects(t, 1)[:3]...)
	}
	u := stream.Gaussian(max(rows, cols), 3)
	a := s.in.plus(rows, cols, pick(rng, nothing, noise(0.01), noise(1), func(i, j int) float64 { return dense.Dot(u.Row(i), u.Row(j)) }))
	opt := family.Options{
		Seed: seed, Eps: pick(rng, 0, 0, 0.1, 0.01), Tol: pick(rng, 0, 0, 0, 0.3), Accuracy: pick(rng, 0, 0, 0.2),
		Queries: pick(rng, 0, 1+rng.IntN(100)), Block: pick(rng, 0, 0, 1, 13), Check: pick(rng, 0, family.NoCheck),
		Memory: pick(rng, 0, int64(32*rows*cols+400000)), Method: pick(rng, "", "", "", "gaussian"),
	}
	if rows == cols && rng.IntN(2) == 0 {
		a.Symmetrize()
		opt.Symmetric = rng.IntN(2) == 0
	}
	if opt.Tol > 0 && opt.Method == "" && rng.IntN(4) == 0 {
		s.family = pattern.Banded{HalfWidth: contract.NoSize}
	}
	return s, a, opt
}

func TestRandomJobs(t *testing.T) {
	long(t)
	const jobs = 200
	var missed []string
	for seed := range uint64(jobs) {
		s, a, opt := randomJob(t, seed)
		box := testkit.NewBox(a)
		box.NoTranspose = seed%3 == 0
		if plan, err := driver.Plan(t.Context(), s.family, a.Rows, a.Cols, opt); err != nil || opt.Memory > 0 && 2*plan.Memory > opt.Memory {
			opt.Memory = 0
		}
		res := learn(t, box, s.family, opt)
		r, b := res.Report, testkit.Entries(t, res.Model)
		job := fmt.Sprintf("%s, %d×%d, %+v: %+v", s.family, a.Rows, a.Cols, opt, r)
		if _, err := json.Marshal(r); err != nil || !b.Finite() || r.Queries.Total != box.Products() || opt.Queries > 0 && box.Products() > opt.Queries {
			t.Fatal(job)
		}
		best, slack, e := s.in.best(a), 1e-10*a.Norm(), testkit.Distance(a, b)
		sized := s.family != anyBand
		if r.Met && (opt.Tol > 0 && e > opt.Tol*a.Norm() ||
			sized && opt.Eps > 0 && e > (1+opt.Eps)*testkit.Distance(a, best)+slack ||
			sized && opt.Accuracy > 0 && testkit.Distance(b, best) > opt.Accuracy*best.Norm()+slack) {
			missed = append(missed, job+"\n")
		}
	}
	if len(missed) > jobs/100 {
		t.Errorf("%d of %d runs claimed a target that they missed:\n%s", len(missed), jobs, missed)
	}
}
