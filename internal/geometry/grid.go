package geometry

import (
	"math"

	"github.com/matprobe/matprobe/internal/dense"
)

// Grid returns the points of a grid with unit spacing, the last index fastest. Each
// axis of a periodic grid is bent into a circle, and takes two coordinates.
func Grid(periodic bool, sides ...int) dense.Mat {
	n, each := 1, 1
	for _, side := range sides {
		n *= side
	}
	if periodic {
		each = 2
	}
	points := dense.New(n, each*len(sides))
	for i := range n {
		for axis, rest := len(sides)-1, i; axis >= 0; axis, rest = axis-1, rest/sides[axis] {
			at, x := float64(rest%sides[axis]), points.Row(i)[each*axis:]
			if x[0] = at; periodic {
				radius := float64(sides[axis]) / (2 * math.Pi)
				sin, cos := math.Sincos(at / radius)
				x[0], x[1] = radius*cos, radius*sin
			}
		}
	}
	return points
}
