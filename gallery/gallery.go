// Package gallery provides named test operators, real and complex, that need little memory at any size.
//
// Every operator has a transpose or an adjoint. None declares symmetry, so that a symmetric
// one can be tried both ways: see [linop.AsSymmetric]. Those in two and three
// dimensions, and the complex ones on curves, bring their points, as [linop.Traits].
package gallery

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/matprobe/matprobe/linop"
)

// DefaultSize is the order of an operator whose spelling gives no n.
const DefaultSize = 1024

// Problem describes one operator of the gallery.
type Problem struct {
	Name      string
	Summary   string // one line, for help text
	Symmetric bool   // whether the matrix is, though the operator does not declare it
	Complex   bool
	MaxSize   int // the largest n

	defaults map[string]float64 // of the keys other than n
	build    func(n int, keys map[string]float64) (linop.Operator, error)
}

const maxSize = 1 << 24

// Problems lists the gallery.
func Problems() []Problem {
	plain := func(build func(n int) linop.Operator) func(int, map[string]float64) (linop.Operator, error) {
		return func(n int, _ map[string]float64) (linop.Operator, error) { return build(n), nil }
	}
	return []Problem{
		{
			Name: "tridiag-inverse", Summary: "inverse of tridiag(-1, d, -1), with d at least 2 (default d=4)",
			Symmetric: true, MaxSize: maxSize, defaults: map[string]float64{"d": 4},
			build: func(n int, keys map[string]float64) (linop.Operator, error) { return tridiagInverse(n, keys["d"]) },
		},
		{Name: "cauchy", Summary: "the Toeplitz matrix 1/(i - j + 1/2)", MaxSize: maxSize, build: plain(cauchy)},
		{Name: "ellipse", Summary: "logarithmic kernel between points on an ellipse", Symmetric: true, MaxSize: maxSize, build: plain(ellipse)},
		{Name: "helix", Summary: "inverse distances between points on a helix", Symmetric: true, MaxSize: maxSize, build: plain(helix)},
		{Name: "schur", Summary: "Schur complement of a grid Laplacian on a separating line", Symmetric: true, MaxSize: maxSize, build: plain(schur)},
		{Name: "dct4", Summary: "orthonormal cosine transform of type IV", Symmetric: true, MaxSize: maxSize, build: plain(dct4)},
		{
			Name: "poisson", Summary: "solution operator of a 2-D diffusion equation with varying conductivity; n must be a square",
			Symmetric: true, MaxSize: 512 * 512,
			build: onGrid(2, poisson),
		},
		{Name: "green2d", Summary: "inverse of the 5-point Laplacian on a square grid", Symmetric: true, MaxSize: 1 << 22, build: onGrid(2, green(2))},
		{Name: "green3d", Summary: "inverse of the 7-point Laplacian on a cubic grid", Symmetric: true, MaxSize: maxSize, build: onGrid(3, green(3))},
		{Name: "advect2d", Summary: "solution operator of advection and diffusion on a square grid", MaxSize: 512 * 512, build: onGrid(2, advect2d)},
		{Name: "log2d", Summary: "logarithmic kernel on a square grid", Symmetric: true, MaxSize: 1 << 22, build: onGrid(2, log2d)},
		{Name: "matern2d", Summary: "Matérn covariance with a nugget, on scattered points in a square", Symmetric: true, MaxSize: maxKernelSize, build: plain(matern2d)},
		{Name: "sphere", Summary: "inverse distances between points on a sphere", Symmetric: true, MaxSize: maxKernelSize, build: plain(sphere)},
		{Name: "helmholtz", Summary: "complex: Helmholtz single layer on an ellipse, at wavenumber 40", Complex: true, MaxSize: maxKernelSize, build: plain(helmholtz)},
		{Name: "cauchy-star", Summary: "complex: Cauchy kernel between points on a star", Complex: true, MaxSize: maxKernelSize, build: plain(cauchyStar)},
		{Name: "scatter2d", Summary: "complex: Lippmann-Schwinger scattering by a lens, on a square grid", Complex: true, MaxSize: 1 << 22, build: scatter2d},
		{Name: "dft", Summary: "complex: unitary discrete Fourier transform", Symmetric: true, Complex: true, MaxSize: maxSize, build: plain(dft)},
	}
}

// Parse returns the n×n operator that is spelled NAME,n=N,KEY=VALUE,…, such
// as "cauchy,n=4096" or "tridiag-inverse,n=1000,d=2.05".
func Parse(spelling string) (linop.Operator, error) {
	fields := strings.Split(spelling, ",")
	var names []string
	for _, p := range Problems() {
		if p.Name != strings.TrimSpace(fields[0]) {
			names = append(names, p.Name)
			continue
		}
		a, err := p.parse(fields[1:])
		if err != nil {
			return nil, fmt.Errorf("gallery:%s: %w", p.Name, err)
		}
		return a, nil
	}
	return nil, fmt.Errorf("the gallery has no operator %q: choose from %s", fields[0], strings.Join(names, ", "))
}

func (p Problem) parse(fields []string) (linop.Operator, error) {
	keys := map[string]float64{"n": DefaultSize}
	maps.Copy(keys, p.defaults)
	var seen []string
	for _, field := range fields {
		key, text, _ := strings.Cut(strings.TrimSpace(field), "=")
		if _, known := keys[key]; !known {
			return nil, fmt.Errorf("unknown key %q: it takes %s", key, strings.Join(slices.Sorted(maps.Keys(keys)), " and "))
		}
		if slices.Contains(seen, key) {
			return nil, fmt.Errorf("%s is given twice", key)
		}
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, fmt.Errorf("%s must be a finite number, not %q", key, text)
		}
		keys[key], seen = value, append(seen, key)
	}
	n := keys["n"]
	if n < 1 || n > float64(p.MaxSize) || n != math.Trunc(n) {
		return nil, fmt.Errorf("n must be a whole number from 1 to %d, not %.12g", p.MaxSize, n)
	}
	return p.build(int(n), keys)
}
