package multiscale

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
)

// Two questions about the points are settled by the regressions of a few rows.

// rowResidual returns the relative residual of row i's regression on the given neighbours.
func rowResidual(p oneSide, i int, neighbours []int32) float64 {
	s := stencilFor(p.X.Cols)
	first := func(count int) dense.SparseRow {
		count = min(count, len(neighbours))
		return newVector(p.Y.Field(), count).sparse(0, count, neighbours)
	}
	_, residual := new(regression).solve(&p, i, first(s.guides), first(s.near), ridgeRounding)
	return max(residual, ridgeRounding)
}

// isRing reports whether the rows at the two ends of the indices are better fitted with
// their neighbours on a ring than on a line.
func isRing(p oneSide) bool {
	n, advantage := p.X.Rows, 0.0
	for _, i := range []int{0, 1, n - 2, n - 1} {
		nearest := func(ring bool) (list []int32) {
			for step := 1; len(list) < min(p.X.Cols, n-2); step++ {
				for _, j := range []int{i + step, i - step} {
					if ring || 0 <= j && j < n {
						list = append(list, int32((j+n)%n))
					}
				}
			}
			return list
		}
		advantage += math.Log(rowResidual(p, i, nearest(false)) / rowResidual(p, i, nearest(true)))
	}
	return advantage > 0
}

// informative reports whether rows are clearly better fitted with the points nearest to
// theirs than with points drawn at random.
func (l *layout) informative(p oneSide, rng *rand.Rand) bool {
	const rows, clearly = 15, 0.5
	n, ratios := len(l.order), make([]float64, rows)
	for k := range ratios {
		others := rng.Perm(n)
		own, distances := others[0], make([]float64, n)
		for j := range distances {
			distances[j] = floats.Distance(l.points.Row(own), l.points.Row(j), 2)
		}
		residual := func(steps []int) float64 {
			list := make([]int32, min(len(steps), p.X.Cols))
			for m := range list {
				list[m] = l.order[steps[m]]
			}
			return rowResidual(p, int(l.order[own]), list)
		}
		atRandom := residual(others[1:])
		slices.SortFunc(others[1:], func(a, b int) int { return cmp.Compare(distances[a], distances[b]) })
		ratios[k] = residual(others[1:]) / atRandom
	}
	slices.Sort(ratios)
	return ratios[rows/2] < clearly
}
