package main

import (
	"math/cmplx"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

func (t *trial) field() dense.Field {
	if t.is("field", "complex") {
		return dense.Complex
	}
	return dense.Real
}

// takesComplex reports what a family says of itself, asking one of a real trial.
func takesComplex(name string) bool {
	in := subjectNamed(name).draw(draw(0, map[string][]string{"task": {"learn"}, "family": {name}, "size": {"tiny"}}))
	if in.family == nil {
		in.family = parse("%s", in.unsized)
	}
	return in.family.Info().Complex
}

// normal returns Gaussian entries in the trial's field.
func (t *trial) normal(rows, cols int) dense.Mat { return t.normals.GaussianIn(t.field(), rows, cols) }

// symmetrize gives a the symmetry that A is to have, if any.
func (t *trial) symmetrize(a dense.Mat) {
	if t.symmetric() {
		a.Symmetrize()
	} else if t.plainSymmetric() {
		a.SymmetrizePlain()
	}
}

// inField returns a, unless it is real and the trial is not. Then it gives entry (i, j) the
// phase of a wave from point j to point i: a plane wave, which keeps a Hermitian or definite,
// a spherical one, which keeps it symmetric, or both. Without points the indices lie on a line.
func (t *trial) inField(a dense.Mat) dense.Mat {
	if a.Field() == t.field() {
		return a
	}
	points := dense.Column(t.line(max(a.Rows, a.Cols)))
	if t.points != nil {
		points = t.points.places
	}
	r := distances(points)
	wavenumber := t.logUniform(2, 20) / slices.Max(r.Row(0))
	plane, spherical := indicator(!t.plainSymmetric())/2, indicator(!t.symmetric())
	return entries(a.Rows, a.Cols, func(i, j int) complex128 {
		return cmplx.Rect(a.At(i, j), wavenumber*(plane*(points.At(i, 0)-points.At(j, 0))+spherical*r.At(i, j)))
	})
}

// planewise extends a real linear map to either field.
func planewise(f func(dense.Mat) dense.Mat) func(dense.Mat) dense.Mat {
	return func(a dense.Mat) dense.Mat {
		b := a.Field().New(a.Rows, a.Cols)
		for p := range a.Field().Planes() {
			b.Plane(p).CopyFrom(f(a.Plane(p)))
		}
		return b
	}
}
