package covariance

import (
	"fmt"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// standardized is samples in a form that does not depend on their units. Row i
// of z is variable i, centred and of length 1, so z·zᵀ is the correlation.
type standardized struct {
	z               dense.Mat
	mean, deviation []float64
}

// standardize takes over samples with one variable in each row.
func standardize(variables dense.Mat) (*standardized, error) {
	n, count, weight := variables.Rows, float64(variables.Cols), 1/float64(variables.Cols)
	d := &standardized{z: variables, mean: make([]float64, n), deviation: make([]float64, n)}
	parallel.Range(n, 256, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row := d.z.Row(i)
			// Measuring from the first sample keeps a large mean from costing digits.
			origin, offset := row[0], 0.0
			for _, v := range row {
				offset += (v - origin) * weight
			}
			for k, v := range row {
				row[k] = v - origin - offset
			}
			length := dense.Norm2(row)
			d.z.RowRange(i, i+1).Scale(1 / length)
			d.mean[i], d.deviation[i] = origin+offset, length/math.Sqrt(count-1)
		}
	})
	if i := slices.Index(d.deviation, 0); i >= 0 {
		return nil, fmt.Errorf("%w: variable %d (columns count from 0) is constant; remove it", ErrDegenerate, i)
	}
	if i := slices.IndexFunc(d.deviation, func(s float64) bool { return !(1e-140 < s && s < 1e140) }); i >= 0 {
		return nil, fmt.Errorf("variable %d has a deviation of %.3g, whose square is out of range; change its units", i, d.deviation[i])
	}
	return d, nil
}

// freedom returns the degrees of freedom that remain once the mean is removed.
func (d *standardized) freedom() int { return d.z.Cols - 1 }

// units returns the factors u that turn the correlation M, or its inverse, into
// the covariance diag(u)·M·diag(u), or its inverse.
func (d *standardized) units(precision bool) []float64 {
	u := slices.Clone(d.deviation)
	if precision {
		for i, s := range u {
			u[i] = 1 / s
		}
	}
	return u
}
