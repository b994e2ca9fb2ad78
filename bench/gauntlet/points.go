package main

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
)

// cloud is where the unknowns of a trial lie.
type cloud struct {
	places     dense.Mat // a row for each unknown, in the metric that the operator follows
	given      dense.Mat // what the job is told; empty for nothing
	dimension  int       // of the set that they fill
	components int       // unknowns at each point, which follow each other
}

// cloud draws the points of the trial's kind, once.
func (t *trial) cloud() *cloud {
	if t.points != nil {
		return t.points
	}
	c := &cloud{dimension: pick(t.rng, 2, 2, 3), components: 1}
	switch t.kind["points"] {
	case "several":
		c.components = c.dimension
	case "surface", "periodic":
		c.dimension = 2
	case "curve":
		c.dimension = 1
	}
	base := t.scatter((t.rows+c.components-1)/c.components, c.dimension)
	c.places = entries(t.rows, base.Cols, func(i, k int) float64 { return base.At(i/c.components, k) })
	c.given = c.places.Clone()
	switch t.kind["points"] {
	case "far":
		floats.AddConst(t.logUniform(1e3, 1e9), c.given.Data)
	case "anisotropic":
		c.places.ColRange(0, 1).Scale(1 / t.logUniform(3, 30))
	}
	switch t.kind["given"] {
	case "shuffled":
		dense.GatherRows(c.given, c.given.Clone(), t.rng.Perm(t.rows))
	case "nothing":
		c.given = dense.Mat{}
	}
	t.points = c
	return c
}

// scatter returns n points of a set with the given dimension, and about unit size.
func (t *trial) scatter(n, dimension int) dense.Mat {
	p := entries(n, dimension, func(_, _ int) float64 { return t.rng.Float64() })
	switch t.kind["points"] {
	case "grid":
		side := math.Ceil(math.Pow(float64(n), 1/float64(dimension)))
		return entries(n, dimension, func(i, k int) float64 {
			return math.Floor(math.Mod(float64(i)/math.Pow(side, float64(k)), side)) / side
		})
	case "graded": // toward a corner
		power := t.logUniform(1, 4)
		for i := range n {
			floats.Scale(math.Pow(slices.Max(p.Row(i)), power), p.Row(i))
		}
	case "clustered":
		centres, width := t.between(2, 12), t.logUniform(1e-3, 0.1)
		for i := centres; i < n; i++ {
			floats.AddScaledTo(p.Row(i), p.Row(i%centres), width, t.gaussian(1, dimension).Data)
		}
	case "coincident":
		for range t.between(1, n/3) {
			copy(p.Row(t.rng.IntN(n)), p.Row(t.rng.IntN(n)))
		}
	case "periodic": // each axis is bent into a circle
		return entries(n, 4, func(i, k int) float64 { return math.Sin(2*math.Pi*p.At(i, k/2)+float64(k%2)*math.Pi/2) / (2 * math.Pi) })
	case "surface": // an ellipsoid
		p = t.gaussian(n, 3)
		p.ScaleRows(reciprocals(p.T().ColNorms()))
		p.ScaleCols([]float64{0.5, t.logUniform(0.2, 0.5), t.logUniform(0.05, 0.5)})
	case "curve": // an arc of a star, or all of it, in order
		x, turn := t.line(n), pick(t.rng, 1.0, 2)*math.Pi
		return entries(n, 2, func(i, k int) float64 {
			return (0.4 + 0.1*math.Cos(5*turn*x[i])) * math.Sin(turn*x[i]+float64(k)*math.Pi/2)
		})
	}
	return p
}

func distances(points dense.Mat) dense.Mat {
	return entries(points.Rows, points.Rows, func(i, j int) float64 { return floats.Distance(points.Row(i), points.Row(j), 2) })
}

// reach returns each point's distance from its k-th nearest, itself being the first.
func reach(r dense.Mat, k int) []float64 {
	return entries(1, r.Rows, func(_, i int) float64 { return slices.Sorted(slices.Values(r.Row(i)))[min(k, r.Rows)-1] }).Data
}

// spacing returns each unknown's distance from its fourth neighbouring point, or a small one if that is 0.
func (c *cloud) spacing(r dense.Mat) []float64 {
	h := reach(r, 5*c.components)
	for i := range h {
		h[i] = cmp.Or(h[i], 1e-3)
	}
	return h
}

// kernel returns a covariance with a nugget, or a singular kernel that is smoothed over
// the local spacing. Several unknowns at a point are coupled as displacements are.
func (t *trial) kernel() dense.Mat {
	c := t.cloud()
	r, length, nugget := distances(c.places), t.logUniform(0.05, 0.5), t.logUniform(1e-4, 0.1)
	h, wind := c.spacing(r), indicator(!t.symmetric())
	kernel := pick(t.rng,
		func(r, _ float64) float64 { return (1 + r/length) * math.Exp(-r/length) },
		func(r, _ float64) float64 { return math.Exp(-r / length) },
		func(r, h float64) float64 { return -math.Log(math.Hypot(r, h) / 2) },
		func(r, h float64) float64 { return 1 / math.Hypot(r, h) },
		func(r, h float64) float64 { return math.Cos(r/length) / math.Hypot(r, h) })
	return entries(t.rows, t.rows, func(i, j int) float64 {
		smoothing, a, b := (h[i]+h[j])/8, i%c.components, j%c.components
		coupling := indicator(a == b)
		if along := func(k int) float64 { return c.places.At(i, k) - c.places.At(j, k) }; c.components > 1 {
			coupling += along(a) * along(b) / (r.At(i, j)*r.At(i, j) + smoothing*smoothing)
		}
		return kernel(r.At(i, j), smoothing) * coupling * (1 + nugget*indicator(i == j)) * math.Exp(wind*(c.places.At(i, 0)-c.places.At(j, 0)))
	})
}

// green returns the inverse of a diffusion operator on the graph of neighbouring points,
// with a rough conductivity. One that need not be symmetric is advected.
func (t *trial) green() dense.Mat {
	c, n := t.cloud(), t.rows
	r, contrast, wind := distances(c.places), t.logUniform(1, 30), indicator(!t.symmetric())*t.logUniform(1, 30)
	h, conductivity := c.spacing(r), entries(1, n, func(_, _ int) float64 { return t.logUniform(1, contrast) }).Data
	stiffness := entries(n, n, func(i, j int) float64 {
		if i == j || r.At(i, j) > max(h[i], h[j]) {
			return 0
		}
		upwind := wind * max(0, c.places.At(i, 0)-c.places.At(j, 0))
		return -(math.Sqrt(conductivity[i]*conductivity[j]) + upwind) * (0.2 + 0.8*indicator(i%c.components == j%c.components))
	})
	mass := t.logUniform(1, 100) / float64(n)
	for i := range n {
		stiffness.Set(i, i, mass-floats.Sum(stiffness.Row(i)))
	}
	return solve(stiffness, dense.Eye(n))
}
