package toeplitz

import (
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// shrinkage scales bands of neighbouring parameters toward zero, each by the
// share of its energy that is not noise, as in the James–Stein estimator. Where
// the diagonals of A decay, that removes most of the excess. The zero value
// changes nothing.
type shrinkage struct {
	width int
	gains []float64
}

// newShrinkage takes the noise in the coordinates to have the given energy, and
// to be spread as that of the scores is. It also returns the share of it that is left.
func newShrinkage(coordinates []float64, scores dense.Mat, noise float64) (s shrinkage, left float64) {
	q := len(coordinates)
	s.width = max(16, int(math.Sqrt(float64(q))))
	s.gains = make([]float64, (q+s.width-1)/s.width)
	shares, total := make([]float64, len(s.gains)), scores.SumSquares()
	if !(total > 0 && noise > 0) {
		return shrinkage{}, 1
	}
	parallel.Range(q, s.width, func(lo, hi int) {
		b, energy := lo/s.width, dense.Dot(coordinates[lo:hi], coordinates[lo:hi])
		if shares[b] = scores.ColRange(lo, hi).SumSquares() / total; energy > noise*shares[b] {
			s.gains[b] = 1 - noise*shares[b]/energy
		}
	})
	// Stein's estimate of the risk, whose second term is the price of choosing a gain.
	for b, gain := range s.gains {
		if gain > 0 {
			left += shares[b] * (gain + 4*(1-gain)/float64(s.width))
		}
	}
	return s, left
}

// of returns the shrunk coordinates.
func (s shrinkage) of(coordinates []float64) []float64 {
	shrunk := dense.Copy(coordinates)
	for b, gain := range s.gains {
		dense.Column(shrunk[b*s.width : min((b+1)*s.width, len(shrunk))]).Scale(gain)
	}
	return shrunk
}
