package main

import (
	"context"
	"math"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/covariance"
	"github.com/matprobe/matprobe/internal/dense"
)

// inputs returns a source of the trial's kind of inputs, of length n.
func (t *trial) inputs(n int) func(count int) dense.Mat {
	colour := dense.Eye(n)
	switch t.kind["inputs"] {
	case "smooth":
		length := t.logUniform(0.01, 0.2) * float64(n)
		colour = entries(n, n, func(i, j int) float64 { return math.Exp(-math.Pow(float64(i-j)/length, 2)) })
	case "windowed":
		width := t.logUniform(0.05, 0.3) * float64(n)
		for i := range n {
			colour.Set(i, i, math.Exp(-math.Pow(float64(i-n/2)/width, 2)))
		}
	case "scaled":
		for i := range n {
			colour.Set(i, i, t.logUniform(0.01, 100))
		}
	}
	return func(count int) dense.Mat { return dense.Mul(colour, t.normal(n, count)) }
}

// judgeFit holds the model to ‖A − B‖ ≤ ‖A‖, and its figures to new inputs like the given ones.
func judgeFit(t *trial, o *outcome) {
	j, count := t.job(), t.between(40, 120)
	if t.is("inputs", "few") {
		count = t.between(5, 20)
	}
	level := pick(t.rng, 0, 0, 1e-3, 1e-2)
	observe := func(x dense.Mat, transpose bool) dense.Mat {
		y := j.answer(x, transpose)
		noise := t.normal(y.Rows, y.Cols)
		y.AddScaled(level*y.Norm()/noise.Norm(), noise)
		return y
	}
	record := func(source func(int) dense.Mat, transpose bool) (inputs, outputs dense.Mat) {
		x := source(count)
		if t.is("inputs", "repeated") {
			x = x.ColRange(0, count/2)
			x = dense.HStack(x, x, x)
		}
		return x, observe(x, transpose)
	}
	var left, leftOutputs dense.Mat
	source := t.inputs(t.cols)
	inputs, outputs := record(source, false)
	if !t.symmetric() && !t.is("symmetry", "one-sided", "plain") {
		left, leftOutputs = record(t.inputs(t.rows), true)
	}
	res := o.measure(j.family, j.options, func() (*matprobe.Result, error) {
		return matprobe.FitPlanes(context.Background(), inputs, outputs, left, leftOutputs, j.family, j.options)
	})
	if res == nil {
		return
	}
	b, x := read(res.Model), source(400)
	y := observe(x, false)
	e := distance(y, dense.Mul(b, x))
	if r, unit := res.Report.Error, math.Sqrt(float64(t.cols))/x.Norm(); !math.IsNaN(r.High) {
		slack := rounding * y.Norm()
		o.Figures["interval"] = unit*(e-slack) <= r.High && unit*(e+slack) >= r.Low
	}
	o.missIf(distance(j.a, b) > 1.05*j.a.Norm() && j.bestInverse == nil, "the error is %.3g times that of zero", distance(j.a, b)/j.a.Norm())
	o.missIf(j.options.Tol > 0 && e > j.options.Tol*y.Norm(), "the error on new inputs is %.3g times tol", e/y.Norm()/j.options.Tol)
}

// judgeCovariance wants a definite model that does not depend on the units. One
// that chose its own size must not be clearly less likely than the variances alone.
func judgeCovariance(t *trial, o *outcome) {
	in := t.subject.draw(t)
	m, n := t.truth(in), t.rows
	sigma := shifted(m.plain, 1e-3*m.plain.Norm()/math.Sqrt(float64(n)))
	root, _ := dense.Cholesky(sigma)
	samples := dense.Mul(t.gaussian(int(t.logUniform(40, 1000)), n), root)
	unsized := in.unsized != "" && t.rng.IntN(2) == 0
	if unsized {
		in.family = parse("%s", in.unsized)
	}
	opt := covariance.Options{Seed: t.seed}
	opt.Precision = t.is("family", "diagonal", "banded", "blockdiag", "pattern", "diagonal+lowrank") && t.rng.IntN(2) == 0

	// estimate returns the covariance of the samples, from them in the given units.
	estimate := func(units []float64) dense.Mat {
		x := samples.Clone()
		x.ScaleCols(units)
		res := o.measure(in.family, opt, func() (*matprobe.Result, error) {
			return covariance.Estimate(context.Background(), x.Dense(), in.family, opt)
		})
		if res == nil {
			return dense.Mat{}
		}
		if opt.Precision {
			return solve(scaled(read(res.Model), units, units), dense.Eye(n))
		}
		return scaled(read(res.Model), reciprocals(units), reciprocals(units))
	}
	b := estimate(m.left)
	if b.Empty() {
		return
	}
	_, definite := dense.Cholesky(b)
	o.wrongIf(!definite, "the model is not definite")
	if definite && unsized {
		variances := entries(n, n, func(i, j int) float64 { return sigma.At(i, j) * indicator(i == j) })
		loss := divergence(sigma, b) - divergence(sigma, variances)
		o.missIf(loss > 1+2*float64(n)/float64(samples.Rows), "the log-likelihood is %.3g below that of the variances alone", loss)
	}
	// A Toeplitz matrix is not one in other units.
	if !t.is("units", "same") && !t.is("family", "toeplitz", "circulant") {
		if plain := estimate(dense.Eye(n).ColNorms()); !plain.Empty() {
			o.missIf(distance(b, plain) > 1e-3*plain.Norm(), "the units changed the model by %.3g", distance(b, plain)/plain.Norm())
		}
	}
}

// divergence returns the expected negative log-likelihood of a model b for the
// covariance sigma, up to a constant.
func divergence(sigma, b dense.Mat) float64 {
	logDet, _ := dense.FactorLU(b).LogDet()
	return (dense.Inner(solve(b, sigma), dense.Eye(b.Rows)) + logDet) / 2
}

func solve(a, b dense.Mat) dense.Mat {
	x := a.Field().Clone(b)
	dense.FactorLU(a).Solve(x, false)
	return x
}

func reciprocals(v []float64) []float64 {
	return entries(1, len(v), func(_, j int) float64 { return 1 / v[j] }).Data
}
