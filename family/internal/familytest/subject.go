// Package familytest is the test suite that every family passes.
package familytest

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

// subject is the family under test.
type subject struct {
	table    family.Table
	spelling string
	field    dense.Field // of the operators that it is given
}

// gaussian returns a random matrix of the subject's field.
func (s subject) gaussian(seed uint64, name string, rows, cols int) dense.Mat {
	return random.New(seed, name).GaussianIn(s.field, rows, cols)
}

// family returns the family for an operator of the given shape.
func (s subject) family(t testing.TB, rows, cols int, size float64) family.Family {
	t.Helper()
	f, err := s.table.Parse(s.spelling, testkit.MadeUpFiles(rows, cols, size))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// project returns the entries of the member nearest to a.
func (s subject) project(t testing.TB, a dense.Mat) dense.Mat {
	t.Helper()
	res, _ := s.learn(t, a, family.Options{Method: family.ReadMethod})
	return testkit.Entries(t, res.Model)
}

// least returns the [testkit.Misfit] of that member.
func (s subject) least(t testing.TB, a dense.Mat) float64 {
	t.Helper()
	res, _ := s.learn(t, a, family.Options{Method: family.ReadMethod})
	return max(testkit.Misfit(t, a, res.Model), s.aim(t, family.Options{}).Tol*a.Norm())
}

// member returns a random member.
func (s subject) member(t testing.TB, rows, cols int, seed uint64) dense.Mat {
	t.Helper()
	a := s.gaussian(seed, "member", rows, cols)
	if rows == cols && s.family(t, rows, cols, 1).Info().Inverse { // keep it well conditioned
		a.AddScaled(math.Sqrt(float64(rows)), dense.Eye(rows))
	}
	return s.project(t, a)
}

// learn runs the driver, which may miss its target but must not fail, and
// checks the report against a count of its own. It skips the test if the
// family has only square members and a is not square.
func (s subject) learn(t testing.TB, a dense.Mat, opt family.Options) (*family.Result, *testkit.Box) {
	t.Helper()
	box := testkit.NewBox(s.field.Promote(a))
	res, err := family.Learn(context.Background(), box, s.family(t, a.Rows, a.Cols, 1), s.aim(t, opt))
	if err != nil && a.Rows != a.Cols && box.Products() == 0 && strings.Contains(err.Error(), "square") {
		t.Skip(err)
	}
	if err != nil && !errors.Is(err, family.ErrTargetNotMet) {
		t.Fatalf("%+v: %v", opt, err)
	}
	if q := res.Report.Queries; q.Total != box.Products() || q.Total != q.A+q.AT+q.Check || q.AT > box.Left {
		t.Errorf("the report counts %+v, but the operator saw %d right and %d left products", q, box.Right, box.Left)
	}
	if got := res.Model.Traits().Field(); got != s.field {
		t.Fatalf("the model of a %s operator is %s", s.field, got)
	}
	if res.Report.Met != (err == nil) {
		t.Errorf("met = %v with error %v", res.Report.Met, err)
	}
	return res, box
}

// aim returns opt for this family. If it has members of any size, the best is A itself,
// so nearly the best means within a tolerance near rounding.
func (s subject) aim(t testing.TB, opt family.Options) family.Options {
	if s.family(t, 2, 2, 1).Info().AnySize && (opt.Eps > 0 || opt.Tol == 0 && opt.Queries == 0) {
		opt.Eps, opt.Tol = 0, 1e-11
	}
	return opt
}
