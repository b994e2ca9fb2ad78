package main

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/matfile"
)

// truth is the matrix A = diag(left)·plain·diag(right) behind a job.
type truth struct {
	a, plain    dense.Mat
	left, right []float64
	planted     dense.Mat // a member of the family in A's units, or empty
}

func (t *trial) truth(in instance) truth {
	var plain, planted dense.Mat
	switch t.kind["structure"] {
	case "member":
		plain = t.inField(in.member())
		planted = plain
	case "near":
		planted, plain = t.inField(in.member()), t.rotated(min(t.rows, t.cols, 200))
		plain.Scale(t.logUniform(1e-4, 0.3) * planted.Norm() / plain.Norm())
		plain.AddScaled(1, planted)
	case "real":
		plain = t.application()
	case "rotated":
		plain = t.rotated(min(t.rows, t.cols))
	case "process":
		plain = t.process()
	case "integral":
		plain = t.integral()
	case "hessian":
		plain = t.hessian()
	case "kernel":
		plain = t.kernel()
	case "green":
		plain = t.green()
	}
	m := truth{plain: t.conform(t.inField(plain)), left: t.units(t.rows)}
	if m.right = m.left; !t.symmetric() && !t.plainSymmetric() && (t.rows != t.cols || t.rng.IntN(2) == 0) {
		m.right = t.units(t.cols)
	}
	m.a = scaled(m.plain, m.left, m.right)
	t.symmetrize(m.a)
	// Scaling keeps the members of a sum and of hss, but butterfly's was never quite one.
	if !planted.Empty() && in.bounded && t.subject.name != "butterfly" {
		m.planted = scaled(planted, m.left, m.right)
	}
	return m
}

// conform returns a, made symmetric or semidefinite if it must be.
func (t *trial) conform(a dense.Mat) dense.Mat {
	a = a.Clone()
	if t.symmetrize(a); !t.definite() {
		return a
	}
	if _, ok := dense.Cholesky(shifted(a, 1e-14*a.Norm())); !ok {
		return dense.Gram(a)
	}
	return a
}

// units returns the unit of each of n variables.
func (t *trial) units(n int) []float64 {
	d := slices.Repeat([]float64{1}, n)
	switch t.kind["units"] {
	case "graded":
		widest := t.logUniform(3, 100)
		for i := range d {
			d[i] = t.logUniform(1/widest, widest)
		}
	case "outliers":
		for range t.between(1, 4) {
			d[t.rng.IntN(n)] = t.logUniform(30, 1e4)
		}
	case "two": // two fields, one after the other or interleaved
		ratio, run := t.logUniform(10, 1000), pick(t.rng, 1, (n+1)/2)
		for i := range d {
			d[i] = math.Pow(ratio, float64(i/run%2))
		}
	}
	return d
}

// spectrum returns k values, the largest first.
func (t *trial) spectrum(k int) []float64 {
	power, group, drop := t.logUniform(0.5, 2), t.between(2, 8), t.logUniform(1.05, 5)
	reach := float64(t.between(min(k, 20), min(k, 200)))
	s := make([]float64, k)
	for i := range s {
		switch x := float64(i); t.kind["spectrum"] {
		case "decaying":
			s[i] = math.Pow(1+x, -power)
		case "flat":
			s[i] = math.Pow(1+x, -power/8)
		case "clustered":
			s[i] = math.Pow(drop, -float64(i/group)) * (1 + 1e-3*t.rng.Float64())
		case "repeated":
			s[i] = math.Pow(float64(1+i/group), -power)
		case "steep":
			s[i] = math.Pow(1e-12, min(1, x/reach))
		}
	}
	return s
}

// rotated returns a matrix of rank k with the trial's spectrum and random vectors.
func (t *trial) rotated(k int) dense.Mat {
	u, _ := dense.QR(t.normal(t.rows, k))
	v, s := u.Clone(), t.spectrum(k)
	if t.plainSymmetric() {
		v.Conjugate()
	} else if !t.symmetric() {
		v, _ = dense.QR(t.normal(t.cols, k))
	} else if !t.definite() {
		for i := range s {
			s[i] *= pick(t.rng, -1.0, 1)
		}
	}
	u.ScaleCols(s)
	return dense.MulT(u, v)
}

// random returns Gaussian entries, symmetric if A is to be.
func (t *trial) random() dense.Mat {
	g := t.normal(t.rows, t.cols)
	t.symmetrize(g)
	return g
}

// dominant returns a plus enough of the identity to be definite, if A is to be.
func (t *trial) dominant(a dense.Mat) dense.Mat {
	if !t.definite() {
		return a
	}
	values := dense.SymEigValues(a)
	return shifted(a, max(0, -values[0])+t.logUniform(1e-3, 1)*max(-values[0], values[a.Rows-1]))
}

// line returns n sorted points of [0, 1], evenly spaced or not.
func (t *trial) line(n int) []float64 {
	x, jitter := make([]float64, n), pick(t.rng, 0, 0.9)
	for i := range x {
		x[i] = (float64(i) + 0.05 + jitter*t.rng.Float64()) / float64(n)
	}
	return x
}

// process returns the covariance of a Gaussian process with a nugget, on a line
// or a strip. One that need not be symmetric is advected.
func (t *trial) process() dense.Mat {
	kernel := pick(t.rng,
		func(r float64) float64 { return math.Exp(-r * r) },
		func(r float64) float64 { return (1 + r) * math.Exp(-r) },
		func(r float64) float64 { return math.Exp(-r) },
		func(r float64) float64 { return 1 / (1 + r) })
	n, length, nugget := max(t.rows, t.cols), t.logUniform(0.01, 0.5), t.logUniform(1e-6, 0.1)
	x, y, width, wind := t.line(n), t.gaussian(n, 1).Data, pick(t.rng, 0, 0, 0.05), indicator(!t.symmetric())
	return entries(t.rows, t.cols, func(i, j int) float64 {
		return kernel(math.Hypot(x[i]-x[j], width*(y[i]-y[j]))/length)*math.Exp(wind*(x[i]-x[j])) + nugget*indicator(i == j)
	})
}

// integral returns an integral operator of the first kind.
func (t *trial) integral() dense.Mat {
	n := max(t.rows, t.cols)
	x, h, flat := t.line(n), 1/float64(n), t.logUniform(0.2, 1)
	kernel := pick(t.rng,
		func(s, t float64) float64 { // the single layer on an ellipse
			s, t = 2*math.Pi*s, 2*math.Pi*t
			return -math.Log(max(h*flat/20, math.Hypot(math.Cos(s)-math.Cos(t), flat*(math.Sin(s)-math.Sin(t)))/2))
		},
		func(s, t float64) float64 { return min(s, t) * (1 - max(s, t)) },       // a Green's function
		func(s, t float64) float64 { return 1 / math.Sqrt(math.Abs(s-t)+h/10) }, // Abel's
	)
	weight := indicator(!t.symmetric())
	return entries(t.rows, t.cols, func(i, j int) float64 { return h * kernel(x[i], x[j]) * (1 + weight*math.Sin(5*x[j])/2) })
}

// hessian returns the Gauss–Newton matrix of a network with one hidden layer,
// whose inputs have the trial's spectrum.
func (t *trial) hessian() dense.Mat {
	n, inputs := max(t.rows, t.cols), t.between(4, 16)
	hidden, samples := n/(inputs+1)+1, t.between(n/2, 2*n)
	x := t.gaussian(samples, inputs)
	x.ScaleCols(t.spectrum(inputs))
	z, out := dense.Mul(x, t.gaussian(inputs, hidden)), t.gaussian(hidden, 1).Data
	jacobian := entries(samples, n, func(s, p int) float64 {
		unit, input := p/(inputs+1), p%(inputs+1)
		active := math.Tanh(z.At(s, unit))
		if input == inputs {
			return active
		}
		return out[unit] * (1 - active*active) * x.At(s, input)
	})
	return dense.Gram(jacobian).Slice(0, t.rows, 0, t.cols)
}

// applications are the square matrices under MATPROBE_TESTDATA, each followed by
// its inverse if it has one.
var applications = sync.OnceValue(func() (all []dense.Mat) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("MATPROBE_TESTDATA"), "real", "*.m[ta][xt]"))
	for _, name := range files {
		m, err := matfile.Read(name)
		if err != nil {
			m, err = matfile.Read(name + ":A")
		}
		if err != nil || m.Rows != m.Cols || m.Rows > 2000 || m.IsComplex() {
			continue
		}
		all = append(all, read(m.Operator()))
		if inverse, err := linop.Inverse(context.Background(), m.Operator()); err == nil {
			all = append(all, read(inverse))
		}
	}
	return all
})

// application returns a stretch of a matrix from an application. If none is
// large enough, it returns a Hessian.
func (t *trial) application() dense.Mat {
	n := max(t.rows, t.cols)
	large := slices.DeleteFunc(slices.Clone(applications()), func(a dense.Mat) bool { return a.Rows < n })
	if len(large) == 0 {
		t.kind["structure"] = "hessian"
		return t.hessian()
	}
	a := pick(t.rng, large...)
	lo := t.between(0, a.Rows-n)
	if part := a.Slice(lo, lo+t.rows, lo, lo+t.cols); part.Norm() > 0 {
		return part
	}
	return t.application()
}
