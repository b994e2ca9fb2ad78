package auto

import (
	"context"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/hss"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/lowrank"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/family/sum"
	"github.com/matprobe/matprobe/family/toeplitz"
)

// ladder is a family in its sizes from 1 up.
type ladder struct {
	// largest returns the last size worth fitting to so many pairs a side.
	largest func(width int) int

	// mostPairs is the most on a side that it is given. Its time grows as their
	// square or cube, and most ladders are fitted in vain.
	mostPairs int

	rung    func(size int) family.Family
	unsized family.Family // if not nil, it finds the size for a tolerance by itself

	// survey, if not nil, looks at the pairs once for all the sizes up to largest.
	survey func(ctx context.Context, c *contest, pairs contract.Pairs, largest int) (survey, error)
}

// The most pairs on a side for each kind of ladder.
const (
	mostForSums    = 128
	mostForBands   = 320
	mostForNested  = 320
	mostForLowRank = 400
)

// single returns the ladder of a family that has one size, fitted by least squares.
func single(f family.Family, fewestPairs int) ladder {
	return ladder{
		largest:   func(width int) int { return min(1, width/fewestPairs) },
		mostPairs: mostForLowRank,
		rung:      func(int) family.Family { return f },
		survey: func(ctx context.Context, c *contest, _ contract.Pairs, _ int) (survey, error) {
			return surveyByTrial(ctx, c, f)
		},
	}
}

// sized returns a ladder whose size k needs about pairsPerSize·k + spare pairs.
func sized(pairsPerSize float64, spare, mostPairs int, rung func(size int) family.Family) ladder {
	return ladder{largest: func(width int) int { return int(float64(width-spare) / pairsPerSize) }, mostPairs: mostPairs, rung: rung}
}

// summed returns the ladder of a pattern plus low rank.
func summed(first pattern.Family, spare int) ladder {
	l := sized(1.25, spare, mostForSums, func(k int) family.Family { return sum.Family{First: first, Rank: k} })
	l.survey = func(ctx context.Context, c *contest, pairs contract.Pairs, largest int) (survey, error) {
		return surveySum(ctx, c, pairs, sum.Family{First: first, Rank: largest})
	}
	return l
}

// ladders lists the candidates, the small and the quickly fitted first, so that a
// success among them spares fitting the rest. The last few need both sides.
func ladders(p contract.Problem, bothSides bool) []ladder {
	bands := sized(2.3, 1, mostForBands, func(b int) family.Family { return pattern.Banded{HalfWidth: b} })
	ranks := sized(1.1, 1, mostForLowRank, func(k int) family.Family { return lowrank.Family{Rank: k} })
	nested := sized(3.3, 4, mostForNested, func(k int) family.Family { return hss.Family{Rank: k} })
	bands.survey, ranks.survey, nested.unsized = surveyBands, surveyRanks, hss.Family{}
	all := []ladder{single(pattern.Diagonal{}, 1), bands, single(toeplitz.Circulant, 1), single(toeplitz.Toeplitz, 4), single(toeplitz.Hankel, 4)}
	if bothSides {
		all = append(all, ranks, summed(pattern.Diagonal{}, 3), summed(pattern.Banded{HalfWidth: 1}, 8), nested)
	}
	return slices.DeleteFunc(all, func(l ladder) bool { return p.Equilibrated && !l.rung(1).Info().Rescales })
}
