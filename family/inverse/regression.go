package inverse

import (
	"context"
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
)

// regression is the S on a support that minimises ‖X − S·Y‖_F, for pairs Y = A·X.
type regression struct {
	rowfit.Fit
	support    sparse.Support
	x, y       dense.Mat
	given      bool // the inputs are the user's, and need not be white
	transposed bool // the pairs and the support are those of Aᴴ

	answers []float64 // the squared norm of each row of Y
}

func regress(ctx context.Context, s sparse.Support, x, y dense.Mat) (*regression, error) {
	fit, err := rowfit.Regress(ctx, s, y, x, rowfit.Options{})
	f := &regression{Fit: fit, support: s, x: x, y: y, answers: make([]float64, s.Rows)}
	rows := rowfit.RowsOf(y)
	s.EachRow(func(i int) { f.answers[i] = rows.Squares(i) })
	return f, err
}

// spare returns how many pairs the longest row has left over.
func (f *regression) spare() int { return f.x.Cols - f.support.Widest() }

// residual returns the first columns of X − S·Y, for the S that has these values.
func (f *regression) residual(values []float64, count int) dense.Mat {
	r := f.x.Field().New(f.x.Rows, count)
	f.support.Residual(r, values, f.y.ColRange(0, count), f.x.ColRange(0, count))
	return r
}

// relative returns the root of an energy for each pair, over that of an input.
func (f *regression) relative(energy float64) float64 {
	return math.Sqrt(energy * float64(f.x.Cols) / max(f.x.SumSquares(), math.SmallestNonzeroFloat64))
}

// seen returns ‖X − S·Y‖_F/‖X‖_F.
func (f *regression) seen() float64 {
	return f.residual(f.Values, f.x.Cols).Norm() / max(f.x.Norm(), math.SmallestNonzeroFloat64)
}

// expected estimates the same for new pairs, which for white inputs is ‖I − SA‖_F/√n.
// It is NaN if the pairs are too few to tell.
func (f *regression) expected() float64 {
	if f.spare() < leastSpare {
		return math.NaN()
	}
	return f.relative(floats.Sum(f.Noise) * (1 + excessLaw{weights: f.weights(), field: f.x.Field()}.mean(f.x.Cols)))
}

// explained returns as much of that as errors of the given relative size in the
// answers would cause.
func (f *regression) explained(floor float64) float64 {
	var energy float64
	for _, parts := range f.support.Planes(f.Values) {
		for k, j := range f.support.Col {
			energy += parts[k] * parts[k] * f.answers[j]
		}
	}
	return floor * f.relative(energy/float64(f.x.Cols))
}

// weights returns, for each s, the share of the least squared error that lies in
// rows with s places.
func (f *regression) weights() []float64 {
	weights := make([]float64, f.support.Widest()+1)
	for i, noise := range f.Noise {
		weights[len(f.support.Row(i))] += noise + math.SmallestNonzeroFloat64
	}
	total := floats.Sum(weights)
	for s := range weights {
		weights[s] /= total
	}
	return weights
}

// law returns that of the excess, if the inputs are Gaussian.
func (f *regression) law() excessLaw {
	compared := min(f.x.Cols, mostCompared)
	free := float64(f.spare()) / float64(f.x.Cols) // the fit weakens every correlation by this factor
	directions := sketch.MeasureEnergy(f.residual(f.Values, compared)).Freedom / float64(compared*f.x.Field().Planes())
	return excessLaw{f.weights(), max(1, directions*free*free), f.x.Field()}
}

// excessLaw is the law of ‖I − SA‖²_F/min − 1, for a regression on m Gaussian pairs.
//
// A row of X and its s regressors in Y are jointly Gaussian, so for every A that row's
// excess is χ²(s)/χ²(m − s + 1), with mean s/(m − s − 1). The rows share their probes. If
// their residuals span d directions, the sum is taken to follow an F law with s·d and
// (m − s + 1)·min(s, d)·(m − s)/m degrees of freedom. That is exact for d = 1, and has
// the variance of the trace of an inverse Wishart matrix where all rows have the same regressors.
// Complex pairs double all degrees of freedom, and the mean is then s/(m − s).
type excessLaw struct {
	weights    []float64 // see [regression.weights]
	directions float64
	field      dense.Field
}

func (law excessLaw) widest() int { return len(law.weights) - 1 }

func (law excessLaw) mean(m int) (mean float64) {
	for s, w := range law.weights {
		mean += w * float64(s) / float64(m-s+1-2/law.field.Planes())
	}
	return mean
}

// bound returns the excess that is passed with the chance [sketch.Risk].
func (law excessLaw) bound(m int) float64 {
	var width float64
	for s, w := range law.weights {
		width += w * float64(s)
	}
	spare, planes := float64(m-law.widest()), float64(law.field.Planes())
	f := distuv.F{
		D1: min(planes*width*law.directions, mostFreedom),
		D2: min(planes*(spare+1)*max(1, min(width, law.directions)*spare/float64(m)), mostFreedom),
	}
	return law.mean(m) * f.Quantile(1-sketch.Risk) / f.Mean()
}

// pairsFor returns the fewest pairs whose bound is within an excess, or most if they are more.
func (law excessLaw) pairsFor(excess float64, most int) int {
	least := law.widest() + leastSpare
	return min(most, least+sort.Search(max(0, most-least), func(more int) bool { return law.bound(least+more) <= excess }))
}
