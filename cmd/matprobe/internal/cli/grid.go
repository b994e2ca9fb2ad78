package cli

import (
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/geometry"
	"github.com/matprobe/matprobe/internal/memlimit"
	"github.com/matprobe/matprobe/internal/usage"
)

// grid is the value of --grid. The zero value stands for none.
type grid struct {
	text     string
	sides    []int
	periodic bool
	count    int // of its points
}

// Set implements pflag.Value.
func (g *grid) Set(text string) error {
	shape, setting, hasSetting := strings.Cut(text, ",")
	*g = grid{text: text, sides: parseSides(shape), periodic: strings.TrimSpace(setting) == "periodic", count: 1}
	if g.sides == nil || hasSetting && !g.periodic {
		return usage.Errorf("it must be the sides of a grid, as in 64x64, 32x32x16 or 64x64,periodic")
	}
	for _, side := range g.sides {
		if side > math.MaxInt32/g.count {
			return usage.Errorf("a grid has at most %d points", math.MaxInt32)
		}
		g.count *= side
	}
	return nil
}

func (g *grid) String() string { return g.text }

// Type implements pflag.Value.
func (g *grid) Type() string { return "grid" }

// place sets the points of an operator with so many rows, if there is a grid.
func (g *grid) place(points **mat.Dense, rows int) error {
	switch {
	case g.sides == nil:
		return nil
	case g.count != rows && rows%g.count == 0:
		return usage.Errorf("--grid %s has %d points, but the operator has %d rows; for %d unknowns at each point, give --points with a row for each unknown",
			g, g.count, rows, rows/g.count)
	case g.count != rows:
		return usage.Errorf("--grid %s has %d points, but the operator has %d rows", g, g.count, rows)
	}
	if err := memlimit.Check(16 * float64(rows) * float64(len(g.sides))); err != nil {
		return usage.Errorf("--grid %s %v", g, err)
	}
	*points = geometry.Grid(g.periodic, g.sides...).Dense()
	return nil
}

// parseSides reads positive whole numbers with an x between them. It returns nil for anything else.
func parseSides(text string) (sides []int) {
	for field := range strings.SplitSeq(strings.NewReplacer("X", "x", "×", "x").Replace(text), "x") {
		side, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || side < 1 {
			return nil
		}
		sides = append(sides, side)
	}
	return sides
}
