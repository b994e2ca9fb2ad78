package sum

import (
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// separate finds S from random pairs y = (S + L)·x without knowing L. The rows of
// y − S·x lie near one subspace, that of L. So each sweep whitens them by their own
// covariance, which discounts that subspace, and fits S again in those coordinates.
// It stops when the typical whitened row is at rounding, or has fallen by under a twentieth.
// It is given what a first S leaves, and refit returns what the next one does.
func separate(rest dense.Mat, rank int, refit func(whitening dense.Mat) (dense.Mat, error)) (err error) {
	weights, last, exact := ones(rest.Rows), math.Inf(1), square(rounding)*upperQuartile(rowSquares(rest))
	for sweep := range maxWhitenings {
		by, level := robustWhitening(rest, rank, weights)
		if level <= exact || sweep > 1 && level > (1-leastFall)*last {
			break
		}
		if rest, err = refit(by); err != nil {
			return err
		}
		last = level
	}
	return nil
}

// robustWhitening is whitening by Huber's covariance, in which no row counts for
// more than a typical one. A variable in large units would otherwise make a direction
// of its own, which would hide the error in its row of S. It updates the weights of
// the rows, and also returns the squared norm of a typical whitened row.
func robustWhitening(y dense.Mat, rank int, weights []float64) (by dense.Mat, level float64) {
	scratch := y.Field().New(y.Rows, y.Cols)
	for range maxReweightings {
		scratch.CopyFrom(y)
		scratch.ScaleRows(weights)
		by = whitening(scratch, rank)
		dense.Gemm(false, false, 1, y, by, 0, scratch)
		squares, settled := rowSquares(scratch), true
		if level = upperQuartile(squares); level == 0 {
			break
		}
		for i, v := range squares {
			w := math.Sqrt(level / max(v, level))
			weights[i], settled = w, settled && 3*w > weights[i]
		}
		if settled {
			break
		}
	}
	return by, level
}

// whitening returns the mixture of the columns of y that brings its singular values
// down to the first one after the rank.
func whitening(y dense.Mat, rank int) dense.Mat {
	axes := axesOf(y)
	return axes.Clipper(max(axes.S[min(rank, y.Rows-1, y.Cols-1)], rounding*axes.S[0], math.SmallestNonzeroFloat64))
}

// separable returns how many directions may be discounted, up to the rank, when rows
// of the given width are fitted to so many probes. If not all can be, some of L stays
// as noise, and it takes probes to spare to keep that from growing.
func separable(rank, probes, width int) int {
	if probes > rank+width {
		return rank
	}
	return max(0, (probes-width-2)/2)
}

// upperQuartile returns that of the positive values, from a sample of them.
func upperQuartile(values []float64) float64 {
	var some []float64
	for i := 0; i < len(values); i += 1 + len(values)/1024 {
		if values[i] > 0 {
			some = append(some, values[i])
		}
	}
	if len(some) == 0 {
		return slices.Max(values)
	}
	slices.Sort(some)
	return some[3*len(some)/4]
}
