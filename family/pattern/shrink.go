package pattern

import (
	"math"
	"math/bits"

	"github.com/matprobe/matprobe/internal/sparse"
)

// unbiased is an unbiased estimate of the entries on a support.
type unbiased struct {
	values, variances []float64
	prior             []float64 // a guess without their variance; nil for zero

	// scales are the variances if all the answers were noise. Grouping by the
	// estimated variances would collect the rows in which those are too low.
	scales []float64
}

// mirrored averages each place with its mirror image.
func (n unbiased) mirrored(mirror symmetry) unbiased {
	mirror.Average(n.values)
	mirror.Average(n.variances)
	mirror.Average(n.scales)
	if n.prior != nil {
		mirror.Average(n.prior)
	}
	for k := range mirror.Mirror {
		if mirror.Paired(k) {
			n.variances[k] /= 2
		}
	}
	return n
}

// shrunk returns the James–Stein estimate. It groups the places by the octave of
// their distance from the diagonal and by their scale, and moves
// each group toward the prior by the share of its energy that is variance. The main
// diagonal keeps its mean. So a group is not expected to do worse than the prior,
// nor a pattern than a narrower one.
func (n unbiased) shrunk(s sparse.Support, part submatrix) []float64 {
	type group struct {
		count, energy, variance float64
		sum                     [2]float64 // by plane
	}
	const distances, exponents = 33, 1 << 10
	groups, of, values := make([]group, distances*exponents), make([]uint16, s.Len()), make([]float64, len(n.values))
	copy(values, n.prior)
	raw, moved := s.Planes(n.values), s.Planes(values)
	for i := range s.Rows {
		for k := s.Start[i]; k < s.Start[i+1]; k++ {
			octave := bits.Len(uint(part.distance(i, s.Col[k])))
			of[k] = uint16(octave*exponents) + uint16(math.Float64bits(n.scales[k])>>53)%exponents
			g := &groups[of[k]]
			g.count, g.variance = g.count+1, g.variance+n.variances[k]
			for plane := range raw {
				change := raw[plane][k] - moved[plane][k]
				g.sum[plane], g.energy = g.sum[plane]+change, g.energy+change*change
			}
		}
	}
	for k, at := range of {
		g, mean := &groups[at], [2]float64{}
		if at < exponents {
			mean = [2]float64{g.sum[0] / g.count, g.sum[1] / g.count}
		}
		scatter := g.energy - mean[0]*g.sum[0] - mean[1]*g.sum[1]
		for plane, mean := range mean[:len(raw)] {
			v, prior := raw[plane][k], moved[plane][k]
			if scatter < mostlySignal*g.variance {
				v = prior + mean + (1-g.variance/max(scatter, g.variance))*(v-prior-mean)
			}
			moved[plane][k] = v
		}
	}
	return values
}

// byRow returns the value of each row at all of its places.
func byRow(s sparse.Support, ofRow []float64, factor float64) []float64 {
	values := make([]float64, s.Len())
	s.EachRow(func(i int) {
		for k := s.Start[i]; k < s.Start[i+1]; k++ {
			values[k] = factor * ofRow[i]
		}
	})
	return values
}
