// Package testkit holds the tools that tests share. No product code imports it.
package testkit

import (
	"context"
	"fmt"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

// SkipIfShort skips a slow test under -short.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

// Learn is [family.Learn] for a run that must meet its targets.
func Learn(t testing.TB, a linop.Operator, f family.Family, opt family.Options) *family.Result {
	t.Helper()
	res, err := family.Learn(context.Background(), a, f, opt)
	if err != nil {
		t.Fatalf("%s with %+v: %v", f, opt, err)
	}
	return res
}

// Gallery returns the built-in operator of the given name and size.
func Gallery(t testing.TB, name string, n int) linop.Operator {
	t.Helper()
	a, err := gallery.Parse(fmt.Sprintf("%s,n=%d", name, n))
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// Noisy returns a plus Gaussian noise of norm level·‖a‖_F.
func Noisy(a dense.Mat, level float64, seed uint64) dense.Mat {
	noisy := random.New(seed, "noise").GaussianIn(a.Field(), a.Rows, a.Cols)
	noisy.Scale(level * a.Norm() / noisy.Norm())
	noisy.AddScaled(1, a)
	return noisy
}

// Entries returns an operator as a dense matrix.
func Entries(t testing.TB, a linop.Operator) dense.Mat {
	t.Helper()
	m, err := linop.ToPlanes(context.Background(), a)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Distance returns ‖a − b‖_F.
func Distance(a, b dense.Mat) float64 {
	d := b.Field().Clone(a)
	d.AddScaled(-1, b)
	return d.Norm()
}

// TrueError returns ‖a − model‖_F.
func TrueError(t testing.TB, a dense.Mat, model linop.Operator) float64 {
	t.Helper()
	return Distance(a, Entries(t, model))
}

// Misfit returns what the model's family minimises: ‖I − B⁻¹A‖_F for a
// [family.InverseModel], and otherwise ‖A − B‖_F.
func Misfit(t testing.TB, a dense.Mat, model linop.Operator) float64 {
	t.Helper()
	if m, ok := model.(family.InverseModel); ok {
		return Distance(dense.Eye(a.Rows), dense.Mul(Entries(t, m.SparseInverse()), a))
	}
	return TrueError(t, a, model)
}
