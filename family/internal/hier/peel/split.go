package peel

import (
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/dense"
)

// Splitter is a peeler that samples a level by splitting Gaussian probes whose
// answers are known. It asks for the part of a probe on the left children, and
// gets the part on the right children by subtraction, at half the usual price.
type Splitter struct {
	*Peeler
	sampled dense.Mat // the next level's blocks on Gaussian probes
	cursor  int       // the next probe to split
}

// NewSplitter returns a splitter that knows nothing yet.
func NewSplitter(t *hier.Tree, field dense.Field, symmetric bool, ask Ask) *Splitter {
	return &Splitter{Peeler: NewPeeler(t, field, symmetric, ask), sampled: dense.New(t.N, 0)}
}

// Leak returns an estimate of the error of the known blocks.
func (s *Splitter) Leak() float64 { return s.leak }

// NodeSize returns the size of the largest diagonal block that is still unknown.
func (s *Splitter) NodeSize() int {
	_, end := s.known.Tree.Level(s.depth)
	return s.known.Tree.Nodes[end-1].Size()
}

// spare is how many probes must lie beyond a rank, to show that it is one.
const spare = 2

// Demand is what a level must meet to count as low rank.
type Demand struct {
	Least, Most int     // ranks: blocks keep Least terms if they have them, and may need Most
	Goal        float64 // the error allowed to all levels together
	Exact       float64 // the error of rounding
}

// Attempt tries to learn the next level from ax = A·x, which must have more
// than 2·d.Most + 2 columns. After a failure, a later attempt builds on the
// same products.
func (s *Splitter) Attempt(ctx context.Context, x, ax dense.Mat, d Demand) (ok bool, err error) {
	for want := max(min(s.known.Rank(), d.Most), d.Least) + spare; ; {
		if err := s.split(ctx, x, ax, want-s.sampled.Cols); err != nil {
			return false, err
		}
		r := s.analyse(s.sampled)
		ranks, dropped, ok := r.resolve(s.slack(d.Goal), spare)
		if !ok {
			if want = min(r.width+max(1, r.width/4), d.Most+spare); want <= r.width {
				return false, nil
			}
			continue
		}
		if d.Least > 0 {
			ranks, dropped = r.ranks(Cut{Rank: max(d.Least, slices.Max(ranks)), Slack: s.slack(d.Exact) / 10}, r.depth)
		}
		// A narrow sketch magnifies noise, and the levels below magnify that again.
		if want = min(2*slices.Max(ranks)+spare, x.Cols); dropped > d.Exact && want > r.width {
			continue
		}
		if err := s.project(ctx, r, func(i int) int { return ranks[i] }, r.width); err != nil {
			return false, err
		}
		s.leak, s.sampled = math.Hypot(s.leak, dropped), dense.New(x.Rows, 0)
		return true, nil
	}
}

// split adds the next count probes to the sample of the next level.
func (s *Splitter) split(ctx context.Context, x, ax dense.Mat, count int) error {
	if count <= 0 {
		return nil
	}
	t := s.known.Tree
	g, ag := s.known.Field.New(t.N, count), s.known.Field.New(t.N, count)
	for j := range count {
		from := (s.cursor + j) % x.Cols
		g.ColRange(j, j+1).CopyFrom(x.ColRange(from, from+1))
		ag.ColRange(j, j+1).CopyFrom(ax.ColRange(from, from+1))
	}
	whole, err := s.known.Residual(ctx, g, ag, false)
	if err != nil {
		return err
	}
	first, end := s.next()
	for i := first + 1; i < end; i += 2 {
		rowsOf(t, i, g).Zero()
	}
	part, err := s.rest(ctx, g, false)
	if err != nil {
		return err
	}
	for i := first; i < end; i += 2 {
		rowsOf(t, i, part).Scale(-1)
		rowsOf(t, i, part).AddScaled(1, rowsOf(t, i, whole))
	}
	s.sampled, s.cursor = dense.HStack(s.sampled, part), (s.cursor+count)%x.Cols
	return nil
}

// Over returns the known blocks together with the leaves and the deeper blocks
// of rest, which must be on the same tree.
func (s *Splitter) Over(rest *Matrix) *Matrix {
	_, end := rest.Tree.Level(s.depth)
	return rest.withBlocks(func(i int) Block {
		if i < end {
			return s.known.Block(i)
		}
		return rest.Block(i)
	})
}
