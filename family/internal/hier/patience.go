package hier

import (
	"context"
	"math"
)

// The error of a fit hardly falls until the sketch is wide enough for the rank, and
// then it may fall at once. So its trend says that sampling has lost only after the
// widths at which the rank can be expected.

const (
	// patientColumns is the width by which a rank of about 150 has shown itself.
	patientColumns = 500

	// columnsPerFace is the width for each index on a face of a cube of points, which
	// is about the rank of a differential operator's inverse.
	columnsPerFace = 4
)

func (s *Sketch) leastPatience() int { return min(s.problem.Rows/8, patientColumns) }

// extendPatience works out how wide a sketch the points call for, once that matters.
func (s *Sketch) extendPatience(ctx context.Context) error {
	p, o := s.problem, s.source.Oracle
	if s.patience > 0 || s.Columns() < s.leastPatience() {
		return nil
	}
	s.patience = 1
	if p.Eps == 0 && p.Tol > 0 && p.Symmetric && o.Spent()+o.ReadCost() <= p.Rows {
		s.patience = p.Rows / 2 // reading would reuse every product, so waiting costs none
	}
	if p.Points.Cols < 2 {
		return nil
	}
	c, err := bisect(ctx, p.Points)
	if err == nil && !c.locallyStraight() {
		face := math.Pow(float64(p.Rows), 1-1/float64(min(p.Points.Cols, 3)))
		s.patience = max(s.patience, min(int(columnsPerFace*face), p.Rows*2/3/s.sides()))
	}
	return err
}

// Needs returns how many more products a relative error of goal will take, at
// most n. While a sudden fall of the error is still worth waiting for, it
// returns no more than that wait, nor than have been spent.
func (s *Sketch) Needs(goal float64) int {
	n, columns := s.problem.Rows, s.Columns()
	needs := min(s.trend.needs(goal), float64(n))
	if columns < s.leastPatience() {
		needs = min(needs, float64(columns))
	} else if columns < s.patience {
		needs = min(needs, float64(min(columns, s.patience-columns)))
	}
	return min(int(math.Ceil(needs))*s.sides(), n)
}

// Hopeless reports whether the sketch is wide, and the goal still so far away
// that going on would take nearly as many products as the matrix has rows. A run
// that has a budget too small for that may as well spend it.
func (s *Sketch) Hopeless(goal float64) bool {
	p, columns := s.problem, s.Columns()
	if 0 < p.Budget && p.Budget < p.Rows+s.sides()*columns {
		return false
	}
	return columns >= max(patientColumns, s.patience) && s.trend.needs(goal) > float64(max(p.Rows/4, 4*columns))
}
