package auto

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/sum"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/sketch"
)

// survey is what a quick look at the pairs says of a ladder.
type survey struct {
	floors []float64 // for each size from 1, a hopeful guess at the error of its fit

	// fit, if not nil, fits a size with the help of what the survey found.
	fit func(size int) (family.Fitted, error)
}

// trialPairs is how many pairs show whether a family with a few numbers for each
// row is hopeless.
const trialPairs = 4

// surveyByTrial enters a fit of f to a few pairs, once in a run. Least squares
// leaves no more of them than the best member would, however the sketch grows.
func surveyByTrial(ctx context.Context, c *contest, f family.Family) (survey, error) {
	floor, tried := c.past.floors[f.String()]
	if tried || c.problem.PSD || c.pairs.X.Cols < trialPairs {
		return survey{floors: []float64{floor}}, nil
	}
	few := sketch.HeldOut{X: c.pairs.X.ColRange(0, trialPairs), AX: c.pairs.AX.ColRange(0, trialPairs)}
	learner := c.prepare(ctx, f, 0)
	fitted, err := learner.(family.Fitter).Fit(ctx, family.Pairs{X: few.X, AX: few.AX})
	if err != nil {
		return survey{}, err
	}
	residual, err := few.Residual(ctx, fitted.Model)
	if err != nil {
		return survey{}, err
	}
	// Given pairs may differ in size, and these may be larger than most.
	floor = math.Sqrt(sketch.MeasureEnergy(residual).Low(0.05))
	if size := errorOf(few.AX).Value; size > c.norm {
		floor *= c.norm / size
	}
	c.past.floors[f.String()] = floor
	if c.pairs.X.Cols+c.pairs.Y.Cols == trialPairs {
		floor = math.Inf(1) // there is nothing more to fit
	} else if !c.hopeless(learner, floor) {
		return survey{floors: []float64{floor}}, nil
	}
	_, err = c.enter(f, learner, fitted)
	return survey{floors: []float64{floor}}, err
}

// surveyBands fits a few rows, drawn in proportion to what the diagonal leaves
// of them, and takes the share that each band leaves to hold for all.
func surveyBands(_ context.Context, c *contest, largest int) (survey, error) {
	const tried, outliers = 32, 2
	x, ax := c.pairs.X, c.pairs.AX
	left := make([]float64, ax.Rows)
	parallel.Range(ax.Rows, 1<<13, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if left[i] = dense.Dot(ax.Row(i), ax.Row(i)); i < x.Rows {
				along := dense.Dot(x.Row(i), ax.Row(i))
				left[i] = max(0, left[i]-along*along/max(dense.Dot(x.Row(i), x.Row(i)), math.SmallestNonzeroFloat64))
			}
		}
	})
	total := floats.CumSum(left, left)[ax.Rows-1]
	shares, s := dense.New(largest, tried), survey{floors: make([]float64, largest)}
	for k := range tried {
		i, _ := slices.BinarySearch(left, total*(float64(k)+0.5)/tried)
		shares.SetCol(k, bandShares(c.pairs, min(i, ax.Rows-1), largest))
	}
	// The noise in a fit falls with the pairs on the other side too.
	worth := float64(2/c.problem.Sides()) * float64(x.Cols+c.pairs.Y.Cols)
	for b := range s.floors {
		slices.Sort(shares.Row(b))
		share := floats.Sum(shares.Row(b)[:tried-outliers]) / tried
		s.floors[b] = math.Sqrt(share * total / float64(x.Cols-1) * worth / (worth - float64(2*b+3)))
	}
	return s, nil
}

// bandShares returns the best errors in row i of the half-widths from 1 on, as
// shares of the diagonal's. With the columns in order of distance from the
// diagonal, one triangle gives them all.
func bandShares(pairs family.Pairs, i, largest int) []float64 {
	var cols []int
	widths, m := make([]int, largest+1), pairs.X.Cols
	for b := range widths {
		for _, j := range slices.Compact([]int{i - b, i + b}) {
			if 0 <= j && j < pairs.X.Rows {
				cols = append(cols, j)
			}
		}
		widths[b] = len(cols)
	}
	rows := dense.New(len(cols)+1, m)
	dense.GatherRows(rows.RowRange(0, len(cols)), pairs.X, cols)
	copy(rows.Row(len(cols)), pairs.AX.Row(i))
	answers := dense.RFactor(rows.T()).Col(len(cols))
	left := func(w int) float64 { return dense.Dot(answers[w:], answers[w:]) / float64(m-w) }
	shares := make([]float64, largest)
	for b, w := range widths[1:] {
		if w < m && left(widths[0]) > 0 {
			shares[b] = left(w) / left(widths[0])
		}
	}
	return shares
}

func surveyRanks(_ context.Context, c *contest, largest int) (survey, error) {
	return survey{floors: rankFloors(c.pairs.AX, largest)}, nil
}

// surveySum separates the sparse term once for all the ranks up to that of f.
func surveySum(ctx context.Context, c *contest, f sum.Family) (survey, error) {
	p := c.problem.For(f)
	p.Tol = 0
	s, err := f.Separate(ctx, p, c.pairs)
	if err != nil {
		return survey{}, err
	}
	return survey{rankFloors(s.Rest.AX, f.Rank), func(rank int) (family.Fitted, error) { return s.Fit(ctx, rank) }}, nil
}

// rankFloors guesses the error of each rank from the spectrum of the answers. It
// is what that many directions leave of them, plus noise in the coefficients,
// which comes from what the best number of directions leaves.
func rankFloors(answers dense.Mat, largest int) []float64 {
	values, floors := dense.SingularValues(answers), make([]float64, largest)
	tail, noise := 0.0, math.Inf(1)
	for k := len(values) - 1; k > 0; k-- {
		spare := float64(answers.Cols - k)
		tail += values[k] * values[k]
		if noise = min(noise, tail/spare/spare); k <= largest {
			floors[k-1] = math.Sqrt(tail/spare + float64(k)*noise/2)
		}
	}
	return floors
}
