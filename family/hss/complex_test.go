package hss_test

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/hss"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/testkit"
)

func complexKernel(n int, entry func(i, j float64) complex128) dense.Mat {
	a := dense.Complex.New(n, n)
	for i := range n {
		for j := range n {
			a.SetC(i, j, entry(float64(i), float64(j)))
		}
	}
	return a
}

func TestComplexSymmetrySavesASide(t *testing.T) {
	const n, tol = 400, 1e-6
	a := complexKernel(n, func(i, j float64) complex128 {
		r := math.Abs(i - j)
		return cmplx.Rect(1/math.Sqrt(1+r), 20*r/n)
	})
	var products [2]int
	for i, symmetric := range []bool{false, true} {
		res := testkit.Learn(t, testkit.NewBox(a), hss.Family{}, family.Options{Tol: tol, Symmetric: symmetric})
		if e := relativeError(t, a, res.Model); e > tol {
			t.Errorf("relative error %g, report %+v", e, res.Report)
		}
		products[i] = res.Report.Queries.Total
	}
	if 3*products[1] > 2*products[0] {
		t.Errorf("%d products with the symmetry, and %d without", products[1], products[0])
	}
}

// Unitary diagonal scaling changes no singular value of any block, and no eigenvalue.
func TestPhasesChangeNoError(t *testing.T) {
	const n = 128
	a := complexKernel(n, func(i, j float64) complex128 { return cmplx.Rect(1/(1+(i-j)*(i-j)/160), i*i-j*j) })
	best := greedyError(a.Abs(), 4, 8)
	res := testkit.Learn(t, testkit.NewBox(a), hss.Family{Rank: 4}, family.Options{Method: family.ReadMethod})
	if e := testkit.TrueError(t, a, res.Model); math.Abs(e/best-1) > 1e-6 {
		t.Errorf("reading has error %g, and the greedy cut of the moduli %g", e, best)
	}
	var errors [2]float64
	for i, a := range []dense.Mat{a.Abs(), a} {
		res := testkit.Learn(t, testkit.NewBox(a), hss.Family{Rank: 4}, family.Options{PSD: true, Method: family.ReadMethod, Eps: 10})
		b := testkit.Entries(t, res.Model)
		if least := dense.SymEigValues(b)[0]; least < -1e-13 || res.Report.Shift == 0 {
			t.Errorf("%v: least eigenvalue %g, report %+v", a.Field(), least, res.Report)
		}
		errors[i] = testkit.Distance(a, b)
	}
	if math.Abs(errors[1]/errors[0]-1) > 0.05 {
		t.Errorf("the semidefinite model has error %g with phases, and %g without", errors[1], errors[0])
	}
}
