package sum

import (
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/sparse"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/pursuit"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sketch"
	"github.com/matprobe/matprobe/linop"
)

// unknown is a sparse term whose places must be found.
type unknown struct {
	limit      pursuit.Limit
	rows, cols int
	symmetric  bool
	cheap      bool
}

func newUnknown(ctx context.Context, f sparse.Family, p family.Problem) (*unknown, error) {
	if _, err := f.Prepare(ctx, p); err != nil {
		return nil, err
	}
	return &unknown{pursuit.Limit(f), p.Rows, p.Cols, p.Symmetric, p.Cheap}, nil
}

func (u *unknown) size() int { return u.limit.Size(u.rows, u.cols) }

func (u *unknown) probes(excess float64) int {
	perRow := float64(u.size()) / float64(u.rows)
	return int(min(max(pursuit.Probes(perRow+0.5, u.cols), perRow+perRow/excess), 1<<30))
}

func (u *unknown) zero() *linop.Sparse {
	return u.limit.Select(make([]pursuit.Row, u.rows), u.cols).Matrix()
}

// choose returns the member that the rows point to, and the selection that is
// best to use in the end.
func (u *unknown) choose(rows []pursuit.Row) (estimate, pursuit.Selection) {
	if !u.symmetric {
		s := u.limit.Select(rows, u.cols)
		return estimate{Sparse: s.Matrix()}, s
	}
	symmetric, best := u.limit.SelectSymmetric(rows, pursuit.SymmetrySlack)
	e := estimate{Sparse: symmetric.Matrix()}
	if !best.Symmetric {
		e.lopsided = best.Matrix()
	}
	return e, best
}

func (u *unknown) nearest(a dense.Mat) estimate {
	e, _ := u.choose(u.limit.ReadAll(a))
	return e
}

// separate whitens the residual by its own covariance, down to the level of the
// directions that the low-rank term leaves alone, and searches every row in
// those coordinates. Each sweep removes entries, and so lowers that level.
func (u *unknown) separate(ctx context.Context, s *linop.Sparse, ev evidence, rank int) (estimate, error) {
	const maxSweeps = 30
	whole := u.restored(s, ev)
	for _, line := range whole.lines {
		keepOutliers(line)
	}
	// Whitening would hide a column of large entries, so search once without it.
	e, err := u.search(ctx, s, whole, 0)
	if err != nil {
		return e, err
	}
	rest := newSpectrum(e.Sparse, whole, rank)
	if old := newSpectrum(s, whole, rank); old.tail < rest.tail {
		e.Sparse, rest = s, old
	}
	rounding := 1e-14 * whole.y.Norm()
	for range maxSweeps {
		if rest.tail <= rounding {
			return estimate{Sparse: e.Sparse}, nil
		}
		by := rest.whitening()
		if e, err = u.search(ctx, e.Sparse, evidence{x: dense.Mul(ev.x, by), y: dense.Mul(whole.y, by), lines: whole.lines}, 0); err != nil {
			return e, err
		}
		last := rest.tail
		if rest = newSpectrum(e.Sparse, whole, rank); rest.tail > 0.95*last {
			break
		}
	}
	if rest.tail > 100*rounding {
		e.heavy = rest.heavyRows(ev.lines)
	}
	return e, nil
}

// spectrum is what a sparse term leaves of the answers, with its singular values
// and right vectors.
type spectrum struct {
	residual, v dense.Mat
	values      []float64
	tail        float64 // the norm of all but the terms of L
	level       float64 // the first value after those of L
}

func newSpectrum(s *linop.Sparse, ev evidence, rank int) spectrum {
	sp := spectrum{residual: dense.New(ev.y.Rows, ev.y.Cols)}
	rowfit.SupportOf(s).Residual(sp.residual, s.Values(), ev.x, ev.y)
	sp.values, sp.v = rightSingular(sp.residual)
	count := min(ev.y.Rows, ev.y.Cols)
	sp.values, sp.v = sp.values[:count], sp.v.ColRange(0, count)
	rest := sp.values[min(rank, count-1):]
	// Whitening any further would hide the rows that have a direction to themselves.
	sp.tail, sp.level = dense.Norm2(rest), rest[0]
	return sp
}

// whitening returns the mixture of the probes that brings the values down to level.
func (s spectrum) whitening() dense.Mat {
	by := s.v.Clone()
	by.ScaleCols(mapped(s.values, func(v float64) float64 { return s.level / max(v, s.level) }))
	return by
}

// keepOutliers zeroes the entries of a row that the low-rank term could account
// for, while that term is not known: those that do not stand out from the median.
func keepOutliers(line []float64) {
	sizes := mapped(line, math.Abs)
	slices.Sort(sizes)
	for j, v := range line {
		if math.Abs(v) <= 6*sizes[len(sizes)/2] {
			line[j] = 0
		}
	}
}

// heavyRows returns the rows that have leading directions nearly to themselves.
// Such a row may hold more entries than the probes can find, and would then take
// up a term of L.
func (s spectrum) heavyRows(read lines) (heavy []int) {
	bulk := max(s.values[len(s.values)/2], s.level/5)
	by := s.v.ColRange(0, dense.Rank(s.values, bulk/s.values[0])).Clone()
	by.ScaleCols(mapped(s.values[:by.Cols], func(v float64) float64 { return (1 - bulk/v) / v }))
	leading := dense.Mul(s.residual, by)
	least := max(0.2, 8*leading.SumSquares()/float64(leading.Rows))
	for i := range leading.Rows {
		if read[i] == nil && dense.Dot(leading.Row(i), leading.Row(i)) > least {
			heavy = append(heavy, i)
		}
	}
	return heavy
}

// restored returns the evidence with s added back.
func (u *unknown) restored(s *linop.Sparse, ev evidence) evidence {
	pairs := side{probes: ev.x, answers: ev.y.Clone()}
	pairs.add(1, s)
	whole := evidence{x: ev.x, y: pairs.answers, lines: lines{}}
	for i, line := range ev.lines {
		whole.lines[i] = slices.Clone(line)
	}
	for e := range s.Entries() {
		if line := whole.lines[e.Row]; line != nil {
			line[e.Col] += e.Value
		}
	}
	return whole
}

func (u *unknown) refit(ctx context.Context, s *linop.Sparse, ev evidence) (estimate, error) {
	return u.search(ctx, s, u.restored(s, ev), sketch.MeasureEnergy(ev.y).Directions)
}

// search finds the entries of the matrix that the evidence is of, trying those
// of s first.
func (u *unknown) search(ctx context.Context, s *linop.Sparse, ev evidence, directions float64) (estimate, error) {
	search := pursuit.Search{Limit: u.limit, Floor: 1e-32 * ev.y.SumSquares() / float64(ev.x.Cols*u.rows), Share: 0.02, Noise: 0.1, Cheap: u.cheap}
	rows := make([]pursuit.Row, u.rows)
	for i, line := range ev.lines {
		rows[i] = u.limit.ReadRow(line, search.Floor)
	}
	pursuit.Seed(rows, s)
	if err := search.Update(ctx, rows, ev.x, ev.y); err != nil {
		return estimate{}, err
	}
	e, best := u.choose(rows)
	doubt := best.Doubt(nil, directions)
	e.excess, e.bound, e.error = doubt.Variance, doubt.Bound, best.Error
	// Where one row holds much of the doubt, its search may have failed. It has
	// then kept wrong columns, which hide most of what it missed.
	for _, row := range doubt.Rows {
		if row > best.Error/50 {
			e.bound += 2 * row
		}
	}
	return e, nil
}
