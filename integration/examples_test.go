//go:build integration && linux

package integration

import (
	"math"
	"math/cmplx"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func abs(path string) string {
	path, _ = filepath.Abs(path)
	return path
}

func example(name string) string { return abs("../examples/workers/" + name) }

func (s scratch) compile(compiler, name string) {
	s.run(0, compiler, "-O2", "-Wall", "-Wextra", "-Werror", "-o", name, example(name+".c"))
}

func matrix(n int, entry func(offset int) float64) *mat.Dense {
	a := mat.NewDense(n, n, nil)
	a.Apply(func(i, j int, _ float64) float64 { return entry(j - i) }, a)
	return a
}

func tridiagonalInverse(t *testing.T, n int, below, on, above float64) *mat.Dense {
	a := matrix(n, func(offset int) float64 { return map[int]float64{-1: below, 0: on, 1: above}[offset] })
	if err := a.Inverse(a); err != nil {
		t.Fatal(err)
	}
	return a
}

// wantLowRank checks that model.npz is within 1.1 of the best approximation of a
// that has the given rank.
func (s scratch) wantLowRank(a *mat.Dense, rank int) {
	s.Helper()
	var svd mat.SVD
	svd.Factorize(a, mat.SVDNone)
	best := 0.0
	for _, v := range svd.Values(nil)[rank:] {
		best = math.Hypot(best, v)
	}
	s.wantWithin(a, 1.1*best)
}

func (s scratch) wantWithin(a *mat.Dense, bound float64) {
	s.Helper()
	fields, entries := strings.Fields(strings.ReplaceAll(s.model(), ",", " ")), a.RawMatrix().Data
	if len(fields) != len(entries) {
		s.Fatalf("the model has %d entries, want %d", len(fields), len(entries))
	}
	distance := 0.0
	for i, field := range fields {
		v, err := strconv.ParseFloat(field, 64)
		if err != nil {
			s.Fatal(err)
		}
		distance = math.Hypot(distance, v-entries[i])
	}
	if !(distance <= bound) {
		s.Errorf("the model is %g from the operator, want at most %g", distance, bound)
	}
}

func TestC(t *testing.T) {
	s := newScratch(t)
	s.compile("cc", "heat")
	s.learn("banded:30", "--exec", "./heat 300", "--workers", "2")
	s.wantWithin(tridiagonalInverse(t, 300, -1, 3, -1), 1e-9)
}

// The worker's operator is the Green's function of a string, exp(iθ|j − k|)/(−2i·sin θ).
func TestComplexC(t *testing.T) {
	const n, step = 300, 0.96 + 0.28i
	s := newScratch(t)
	s.compile("cc", "helmholtz")
	s.learn("multiscale", "--exec", "./helmholtz 300", "--workers", "2", "--tol", "1e-9")
	fields := strings.Fields(strings.NewReplacer(",", " ", "j", "i").Replace(s.model()))
	if len(fields) != n*n {
		t.Fatalf("the model has %d entries", len(fields))
	}
	for at, field := range fields {
		want := cmplx.Pow(step, complex(math.Abs(float64(at/n-at%n)), 0)) / complex(0, -2*imag(step))
		if got, err := strconv.ParseComplex(field, 128); err != nil || cmplx.Abs(got-want) > 1e-6 {
			t.Fatalf("entry %d is %s, want %v", at, field, want)
		}
	}
}

func TestOctave(t *testing.T) {
	a := tridiagonalInverse(t, 200, -1.5, 3, -0.5)
	for name, args := range map[string][]string{
		"stdin":  {"--exec", "octave-cli -q " + example("advection.m")},
		"socket": {"--listen", "0", "--exec", "octave-cli -q --eval 'pkg load instrument-control; source " + example("advection.m") + "'"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScratch(t)
			s.learn(append(args, "banded:60")...)
			s.wantWithin(a, 1e-9)
		})
	}
}

func TestOctaveTransposePrintsAndErrors(t *testing.T) {
	s := newScratch(t)
	serving := func(functions string) string {
		return "octave-cli -q -p " + example("") + " --eval \"A = (1:30)' * ones(1, 20); matprobe_serve(30, 20, " + functions + ")\""
	}
	s.learn("lowrank:1", "--exec", serving("@(X) A * X + 0 * fprintf('solving'), @(X) A' * X"))
	a := mat.NewDense(30, 20, nil)
	a.Apply(func(i, _ int, _ float64) float64 { return float64(i + 1) }, a)
	s.wantWithin(a, 1e-9)
	s.fails("the product is complex", "lowrank:1", "--exec", serving("@(X) 1i * A * X, @(X) A' * X"))
	s.run(0, "matprobe", "check", "--exec", serving("@(X) (1 + 2i) * A * X, @(X) (1 - 2i) * A' * X, 'complex'"))
}

func TestMPI(t *testing.T) {
	s := newScratch(t)
	s.compile("mpicc", "kernel_mpi")
	const mpirun = "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -n 2 "
	s.learn("lowrank:10", "--listen", "0", "--exec", mpirun+"./kernel_mpi 301")
	s.wantLowRank(matrix(301, func(offset int) float64 { return 1 / (1 + math.Abs(float64(offset))) }), 10)
}
