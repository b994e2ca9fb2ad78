package covariance

import (
	"fmt"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/random"
)

// standardized is samples in a form that does not depend on their units. Row i
// of z is variable i, centred and of length 1, so z·zᵀ is the correlation.
//
// A family that is not the same in all units needs the samples in their own. The
// deviations are then 1, and z·zᵀ is the covariance.
type standardized struct {
	z               dense.Mat
	draws           int // how many samples there are, but for copies
	mean, deviation []float64
	level           float64 // the mean of the diagonal of z·zᵀ
}

// standardize takes over samples with one variable in each row. A constant
// variable gets a deviation of 0.
func standardize(variables dense.Mat, draws int) *standardized {
	n, weight := variables.Rows, 1/float64(variables.Cols)
	d := &standardized{z: variables, draws: draws, mean: make([]float64, n), deviation: make([]float64, n), level: 1}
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
			d.mean[i], d.deviation[i] = origin+offset, length/d.length()
		}
	})
	return d
}

// length returns that of a centred variable whose deviation is 1.
func (d *standardized) length() float64 {
	return math.Sqrt(float64(d.z.Cols) * float64(d.freedom()) / float64(d.draws))
}

// check returns an error that names a variable without a usable deviation.
func (d *standardized) check() error {
	if d.draws < 3 {
		return fmt.Errorf("%w: at least 3 must differ, but they are copies of %d", ErrDegenerate, d.draws)
	}
	if i := slices.Index(d.deviation, 0); i >= 0 {
		return fmt.Errorf("%w: variable %d (columns count from 0) is constant; remove it", ErrDegenerate, i)
	}
	if i := slices.IndexFunc(d.deviation, func(s float64) bool { return !(1e-140 < s && s < 1e140) }); i >= 0 {
		return fmt.Errorf("variable %d has a deviation of %.3g, whose square is out of range; change its units", i, d.deviation[i])
	}
	return nil
}

// keepUnits gives the variables their deviations back.
func (d *standardized) keepUnits() {
	d.z.ScaleRows(d.deviation)
	d.level = dense.Dot(d.deviation, d.deviation) / float64(d.z.Rows)
	d.deviation = slices.Repeat([]float64{1}, d.z.Rows)
}

// logUnits returns what the units take from the log-likelihood of a sample.
func (d *standardized) logUnits() (sum float64) {
	for _, s := range d.deviation {
		sum += math.Log(s)
	}
	return sum
}

// freedom returns the degrees of freedom that remain once the mean is removed.
func (d *standardized) freedom() int { return d.draws - 1 }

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

// fold is samples to fit, and others, standardized like them, to judge the fit by.
type fold struct {
	train   *standardized
	heldOut dense.Mat // one sample in each column
}

// newFold holds out the samples from lo to hi−1, which leaves so many draws. A variable that
// is constant without them is taken to be independent of the others, with its given deviation.
func newFold(samples dense.Mat, lo, hi, draws int, deviation []float64, keepUnits bool) fold {
	rest := dense.New(samples.Cols, samples.Rows-(hi-lo))
	rest.ColRange(0, lo).TransposeFrom(samples.RowRange(0, lo))
	rest.ColRange(lo, rest.Cols).TransposeFrom(samples.RowRange(hi, samples.Rows))
	f, noise := fold{standardize(rest, draws), samples.RowRange(lo, hi).T()}, random.New(0, "covariance/constant")
	for i, s := range f.train.deviation {
		if s == 0 {
			rest.RowRange(i, i+1).CopyFrom(standardize(noise.Gaussian(1, rest.Cols), draws).z)
			f.train.deviation[i] = deviation[i]
		}
	}
	if keepUnits {
		f.train.keepUnits()
	}
	for i, mean := range f.train.mean {
		for j, v := range f.heldOut.Row(i) {
			f.heldOut.Row(i)[j] = (v - mean) / f.train.deviation[i]
		}
	}
	return f
}
