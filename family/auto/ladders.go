package auto

import (
	"context"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/hss"
	"github.com/matprobe/matprobe/family/lowrank"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/family/sum"
	"github.com/matprobe/matprobe/family/toeplitz"
)

// ladder is a family in its sizes from 1 up.
type ladder struct {
	// largest returns the last size worth fitting to so many pairs a side.
	largest func(width int) int

	// rung returns the family of a size, and for one that sizes itself the
	// share of the goal that it should aim for.
	rung func(size int) (f family.Family, aim float64)

	// survey, if not nil, looks at the pairs once for all the sizes up to largest.
	survey func(ctx context.Context, c *contest, largest int) (survey, error)
}

// single returns the ladder of a family that has one size, fitted by least squares.
func single(f family.Family, fewestPairs int) ladder {
	return ladder{
		largest: func(width int) int { return min(1, width/fewestPairs) },
		rung:    func(int) (family.Family, float64) { return f, 0 },
		survey:  func(ctx context.Context, c *contest, _ int) (survey, error) { return surveyByTrial(ctx, c, f) },
	}
}

// sized returns a ladder whose size k needs about pairsPerSize·k + spare pairs.
func sized(pairsPerSize float64, spare int, f func(size int) family.Family) ladder {
	return ladder{
		largest: func(width int) int { return int(float64(width-spare) / pairsPerSize) },
		rung:    func(size int) (family.Family, float64) { return f(size), 0 },
	}
}

// summed returns the ladder of a pattern plus low rank.
func summed(first pattern.Family, spare int) ladder {
	l := sized(1.25, spare, func(k int) family.Family { return sum.Family{First: first, Rank: k} })
	l.survey = func(ctx context.Context, c *contest, largest int) (survey, error) {
		return surveySum(ctx, c, sum.Family{First: first, Rank: largest})
	}
	return l
}

// ladders lists the candidates, the small and the quickly fitted first, so that a
// success among them spares fitting the rest.
func ladders(p family.Problem) []ladder {
	nested := sized(3.3, 2, func(k int) family.Family { return hss.Family{Rank: k} })
	if p.Tol > 0 {
		aims := []float64{0.85, 0.6, 0.3}
		nested = ladder{
			largest: func(width int) int { return len(aims) * min(1, width/8) },
			rung:    func(size int) (family.Family, float64) { return hss.Family{}, aims[size-1] },
		}
	}
	bands := sized(2.3, 1, func(b int) family.Family { return pattern.Banded{HalfWidth: b} })
	ranks := sized(1.1, 1, func(k int) family.Family { return lowrank.Family{Rank: k} })
	bands.survey, ranks.survey = surveyBands, surveyRanks
	return []ladder{
		single(pattern.Diagonal{}, 1),
		bands,
		single(toeplitz.Circulant, 1),
		single(toeplitz.Toeplitz, 4),
		single(toeplitz.Hankel, 4),
		ranks,
		summed(pattern.Diagonal{}, 3),
		summed(pattern.Banded{HalfWidth: 1}, 8),
		nested,
	}
}
