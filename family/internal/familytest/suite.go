package familytest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// size is large enough that a small family is sampled rather than read, and is
// neither even nor a power of two.
const size = 301

// Run tests the family that the table gives for a spelling, such as one of an
// entry's Examples. Files that the spelling names need not exist.
func Run(t *testing.T, table family.Table, spelling string) {
	s := subject{table, spelling, dense.Real}
	s.run(t)
	if s.field = dense.Complex; s.family(t, 2, 2, 1).Info().Complex {
		t.Run("Complex", s.run)
	} else {
		t.Run("RefusesComplex", s.refusesComplex)
	}
}

func (s subject) run(t *testing.T) {
	const eitherField = dense.Field(math.MaxUint8)
	tests := []struct {
		name  string
		run   func(*testing.T)
		quick bool
		field dense.Field
	}{
		{"ExactMember", s.exactMember, true, eitherField},
		{"NearOptimal", s.nearOptimal, false, eitherField},
		{"Tolerance", s.tolerance, false, eitherField},
		{"HardCap", s.hardCap, false, eitherField},
		{"Unstructured", s.unstructured, false, dense.Real},
		{"Degenerate", s.degenerate, false, eitherField},
		{"Shapes", s.shapes, false, eitherField},
		{"ExtremeScales", s.extremeScales, false, dense.Real},
		{"Symmetric", s.symmetric, false, eitherField},
		{"PlainSymmetric", s.plainSymmetric, false, dense.Complex},
		{"NoTranspose", s.noTranspose, false, eitherField},
		{"Threads", s.threads, false, dense.Real},
		{"Cancel", s.cancel, true, dense.Real},
		{"Model", s.model, true, eitherField},
	}
	for _, test := range tests {
		if (test.quick || !testing.Short()) && (test.field == eitherField || test.field == s.field) {
			t.Run(test.name, test.run)
		}
	}
}

func (s subject) refusesComplex(t *testing.T) {
	box := testkit.NewBox(s.gaussian(0, "refused", 20, 20))
	if _, err := family.Learn(context.Background(), box, s.family(t, 20, 20, 1), family.Options{}); !errors.Is(err, family.ErrRealOnly) || box.Products() > 0 {
		t.Errorf("error %v after %d products", err, box.Products())
	}
}

// plainSymmetric learns a complex matrix that equals its transpose, with no adjoint.
func (s subject) plainSymmetric(t *testing.T) {
	const n = 150
	g := s.gaussian(14, "plain", n, n)
	g.SymmetrizePlain()
	a := testkit.Noisy(s.project(t, g), 0.02, 14)
	a.SymmetrizePlain()
	best := s.least(t, a)
	res, box := s.learn(t, a, family.Options{Eps: 0.1, Symmetric: true})
	if e := testkit.Misfit(t, a, res.Model); !(e <= 1.1*best+1e-10*a.Norm()) || box.Left > 0 {
		t.Errorf("ratio %.3f with %d left products, report %+v", e/best, box.Left, res.Report)
	}
	b, traits := testkit.Entries(t, res.Model), res.Model.Traits()
	if traits.Hermitian && testkit.Distance(b, b.T()) > 1e-12*b.Norm() || traits.Symmetric && testkit.Distance(b, b.As(dense.PlainTransposed)) > 1e-12*b.Norm() {
		t.Errorf("the model claims a symmetry that it lacks: %+v", traits)
	}
}

func (s subject) methods(t *testing.T) []family.Method {
	return slices.Clip(s.family(t, 2, 2, 1).Info().Methods)
}

func (s subject) exactMember(t *testing.T) {
	for _, shape := range [][2]int{{size, size}, {200, 270}} {
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			a := s.member(t, shape[0], shape[1], 1)
			res, _ := s.learn(t, a, family.Options{})
			if e := testkit.TrueError(t, a, res.Model) / a.Norm(); !(e < 1e-10) || !res.Report.Met {
				t.Errorf("relative error %g, report %+v", e, res.Report)
			}
		})
	}
}

// nearOptimal holds the default method to the family's own projection, which
// the family's tests must compare with an independent optimum.
func (s subject) nearOptimal(t *testing.T) {
	const seeds = 4
	a := testkit.Noisy(s.member(t, size, size, 2), 0.02, 2)
	best := s.least(t, a)
	covered := 0
	for seed := range uint64(seeds) {
		res, _ := s.learn(t, a, family.Options{Eps: 0.1, Seed: seed})
		e, r := testkit.TrueError(t, a, res.Model), res.Report
		if misfit := testkit.Misfit(t, a, res.Model); !(misfit <= 1.1*best) || !r.Met {
			t.Errorf("seed %d: ratio %.3f, report %+v", seed, misfit/best, r)
		}
		if r.Error.Low <= e && e <= r.Error.High {
			covered++
		}
	}
	if covered < seeds {
		t.Errorf("the interval covered a flat residual in only %d runs of %d", covered, seeds)
	}
}

func (s subject) tolerance(t *testing.T) {
	a := testkit.Noisy(s.member(t, size, size, 3), 1e-3, 3)
	res, _ := s.learn(t, a, family.Options{Tol: 1e-2})
	if e := testkit.TrueError(t, a, res.Model) / a.Norm(); !(e <= 1e-2) || !res.Report.Met {
		t.Errorf("tol 1e-2: relative error %g, report %+v", e, res.Report)
	}
	res, _ = s.learn(t, a, family.Options{Tol: 1e-5})
	if e := testkit.TrueError(t, a, res.Model) / a.Norm(); res.Report.Met && e > 1e-5 || !(e < 2e-3) {
		t.Errorf("tol 1e-5: relative error %g, report %+v", e, res.Report)
	}
}

func (s subject) hardCap(t *testing.T) {
	a := testkit.Noisy(s.member(t, 120, 120, 4), 0.1, 4)
	for _, m := range s.methods(t) {
		for _, queries := range []int{1, 2, 7, 24, 67} {
			for _, eps := range []float64{0, 1e-3} {
				res, box := s.learn(t, a, family.Options{Method: m.Name, Queries: queries, Eps: eps})
				if box.Products() > queries || !testkit.Entries(t, res.Model).Finite() {
					t.Errorf("%s under a cap of %d: %+v", m.Name, queries, res.Report)
				}
			}
		}
	}
}

func (s subject) unstructured(t *testing.T) {
	a := s.gaussian(5, "unstructured", 96, 96)
	best := s.least(t, a)
	for _, opt := range []family.Options{{}, {Eps: 1e-4}, {Tol: 1e-3}} {
		res, _ := s.learn(t, a, opt)
		if q := res.Report.Queries; q.A+q.AT > 96*3/2 {
			t.Errorf("%+v: spent %+v, where reading takes 96", opt, q)
		}
		if e := testkit.Misfit(t, a, res.Model); !(e <= 1.1*best+1e-10) {
			t.Errorf("%+v: ratio %.3f, report %+v", opt, e/best, res.Report)
		}
	}
}

// degenerate learns matrices with ties, low rank or wild scales.
func (s subject) degenerate(t *testing.T) {
	const n = 130
	sums, graded := dense.New(n, n), testkit.Noisy(s.member(t, n, n, 6), 0.01, 6)
	for i := range n {
		for j := range n {
			sums.Set(i, j, float64(i+j))
		}
		if i%2 == 1 {
			graded.RowRange(i, i+1).Scale(1e12)
		}
	}
	for name, a := range map[string]dense.Mat{"zero": dense.New(n, n), "identity": dense.Eye(n), "i+j": sums, "graded": graded} {
		t.Run(name, func(t *testing.T) { s.checkEveryMethod(t, a) })
	}
}

func (s subject) shapes(t *testing.T) {
	for _, shape := range [][2]int{{1, 1}, {1, 2}, {3, 2}, {2, 2}, {5, 5}, {10, 10}, {37, 37}, {6, 700}, {70, 1}} {
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			s.checkEveryMethod(t, s.gaussian(7, "shapes", shape[0], shape[1]))
		})
	}
}

// checkEveryMethod requires a finite model and report from every method, and a
// nearly best model from the default.
func (s subject) checkEveryMethod(t *testing.T, a dense.Mat) {
	best := s.least(t, a)
	for i, m := range s.methods(t) {
		res, _ := s.learn(t, a, family.Options{Method: m.Name, Eps: 0.1})
		b := testkit.Entries(t, res.Model)
		if _, err := json.Marshal(res.Report); err != nil || !b.Finite() {
			t.Errorf("%s: the model or the report is not finite (%v): %+v", m.Name, err, res.Report)
		}
		if e := testkit.Misfit(t, a, res.Model); i == 0 && (!(e <= 1.1*best+1e-10*a.Norm()) || !res.Report.Met) {
			t.Errorf("error %g where the best is %g, report %+v", e, best, res.Report)
		}
	}
}

func (s subject) extremeScales(t *testing.T) {
	const n = 150
	a := testkit.Noisy(s.member(t, n, n, 8), 0.01, 8)
	best := s.least(t, a)
	for _, c := range []float64{1e-170, 1e170} {
		for _, method := range []string{"", family.ReadMethod} {
			scaled := a.Clone()
			scaled.Scale(c)
			res, err := family.Learn(context.Background(), testkit.NewBox(scaled), s.family(t, n, n, c), s.aim(t, family.Options{Eps: 0.1, Method: method}))
			if err != nil {
				t.Fatalf("scale %g: %v", c, err)
			}
			e, misfit := testkit.TrueError(t, scaled, res.Model), testkit.Misfit(t, a, res.Model.Scaled(1/c))
			if r := res.Report.Error; !(misfit <= 1.1*best && r.Low <= e && e <= r.High) {
				t.Errorf("scale %g: ratio %.3f, true error %g, report %+v", c, misfit/best, e, res.Report)
			}
		}
	}
}

func (s subject) symmetric(t *testing.T) {
	const n = 150
	g := s.gaussian(9, "symmetric", n, n)
	g.Symmetrize()
	a := testkit.Noisy(s.project(t, g), 0.02, 9)
	a.Symmetrize()
	best := s.least(t, a)
	res, box := s.learn(t, a, family.Options{Eps: 0.1, Hermitian: true})
	b := testkit.Entries(t, res.Model)
	if e := testkit.Misfit(t, a, res.Model); !(e <= 1.1*best) || box.Left > 0 {
		t.Errorf("ratio %.3f with %d left products, report %+v", e/best, box.Left, res.Report)
	}
	if res.Model.Traits().SelfAdjoint() && testkit.Distance(b, b.T()) > 1e-12*b.Norm() {
		t.Error("the model claims a symmetry that it lacks")
	}

	a = dense.Gram(a)
	for _, method := range append(s.methods(t), family.Method{Name: family.ReadMethod}) {
		box := testkit.NewBox(a)
		res, err := family.Learn(context.Background(), box, s.family(t, n, n, 1), s.aim(t, family.Options{PSD: true, Eps: 0.1, Method: method.Name}))
		if res == nil {
			if box.Products() > 0 {
				t.Errorf("%s: PSD was refused only after %d products: %v", method.Name, box.Products(), err)
			}
			continue
		}
		b := testkit.Entries(t, res.Model)
		if least := dense.SymEigValues(b)[0]; !res.Model.Traits().SelfAdjoint() || least < -1e-12*b.Norm() {
			t.Errorf("%s: the PSD model has traits %+v and eigenvalue %g", method.Name, res.Model.Traits(), least)
		}
	}
}

func (s subject) noTranspose(t *testing.T) {
	a := testkit.Noisy(s.member(t, 100, 100, 10), 0.01, 10)
	for _, m := range s.methods(t) {
		box := testkit.NewBox(a)
		box.NoTranspose = true
		res, err := family.Learn(context.Background(), box, s.family(t, 100, 100, 1), s.aim(t, family.Options{Method: m.Name, Eps: 0.1}))
		if m.Transpose && (!errors.Is(err, linop.ErrNoTranspose) || box.Products() > 0) || !m.Transpose && res == nil || box.Left > 0 {
			t.Errorf("%s: error %v after %d right and %d left products", m.Name, err, box.Right, box.Left)
		}
	}
}

func (s subject) threads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	a := testkit.Noisy(s.member(t, size, size, 11), 0.01, 11)
	var models []dense.Mat
	for _, threads := range []int{1, 3} {
		runtime.GOMAXPROCS(threads)
		res, _ := s.learn(t, a, family.Options{Eps: 0.1, Seed: 5})
		models = append(models, testkit.Entries(t, res.Model))
	}
	if d := testkit.Distance(models[0], models[1]); d != 0 {
		t.Errorf("the models from 1 and 3 threads are %g apart", d)
	}
}

func (s subject) cancel(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	a := s.gaussian(12, "cancel", 100, 100)
	_, err := family.Learn(ctx, testkit.NewBox(a), s.family(t, 100, 100, 1), family.Options{Progress: func(family.Progress) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}
