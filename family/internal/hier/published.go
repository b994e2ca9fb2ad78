package hier

import (
	"context"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// Source is an operator as a hierarchical method sees it.
type Source struct {
	Oracle *oracle.Oracle
	Geometry
	Symmetric bool
}

// Dims implements sketch.Oracle.
func (s Source) Dims() (rows, cols int) { return s.Oracle.Dims() }

// Field implements sketch.Oracle.
func (s Source) Field() dense.Field { return s.Oracle.Field() }

// Remaining implements sketch.Oracle.
func (s Source) Remaining() int { return s.Oracle.Remaining() }

// ApplyInto implements sketch.Oracle, in the tree's order.
func (s Source) ApplyInto(ctx context.Context, dst, x dense.Mat, transpose bool) error {
	if s.Order == nil {
		return s.Oracle.ApplyInto(ctx, dst, x, transpose)
	}
	answer, err := s.Oracle.Apply(ctx, s.Order.ToUser(x), transpose)
	if err == nil {
		dense.GatherRows(dst, answer, s.Order)
	}
	return err
}

// ask returns a sample with the given probes for each side.
func (s Source) ask(ctx context.Context, probes func(side int) dense.Mat) (sample, error) {
	out := make(sample, sides(s.Symmetric))
	for i := range out {
		x := probes(i)
		answers, err := s.Order.Ask(ctx, s.Oracle, x, i == 1)
		if err != nil {
			return nil, err
		}
		out[i] = oneSide{probes: x, answers: answers}
	}
	return out, nil
}

// OneSketch returns the fit of the given rank from one sketch of 3·rank columns
// on each side, with leaves of at most 2·rank: Levitt and Martinsson's method.
func (s Source) OneSketch(ctx context.Context, rank int) (*Form, error) {
	n, _ := s.Oracle.Dims()
	stream := s.Oracle.Stream("hier/one")
	data, err := s.ask(ctx, func(int) dense.Mat { return stream.GaussianIn(s.Field(), n, 3*rank) })
	if err != nil {
		return nil, err
	}
	c := newSweep(NewTree(n, 2*rank), s.Symmetric)
	if err := c.finish(ctx, batches{data}, fixed(rank, oneSketch)); err != nil {
		return nil, err
	}
	return c.form(ctx)
}

// FreshSketches returns the fit of the given rank on t, in which every level
// draws two new sketches of the given width on each side, one for its bases and
// one for its diagonal blocks. The root needs only the second.
func (s Source) FreshSketches(ctx context.Context, t *Tree, rank, width int) (*Form, error) {
	stream := s.Oracle.Stream("hier/fresh")
	c := newSweep(t, s.Symmetric)
	for c.next >= 0 {
		columns, kind := 2*width, twoSketches
		if c.next == 0 {
			columns, kind = width, oneSketch
		}
		data, err := s.ask(ctx, func(side int) dense.Mat { return c.probes(stream, s.Field(), side, columns) })
		if err != nil {
			return nil, err
		}
		if c.passed, err = c.replay(ctx, data); err != nil {
			return nil, err
		}
		if err := c.fitTo(ctx, c.next, batches{data}, fixed(rank, kind)); err != nil {
			return nil, err
		}
	}
	return c.form(ctx)
}

func fixed(rank int, kind ruleKind) rules {
	return func(int) rule { return rule{rank: rank, kind: kind, precise: true} }
}

// probes returns vectors that lie in the bases fitted so far and are Gaussian
// there, so that the levels below add no noise to the next one.
func (c *sweep) probes(stream *random.Stream, field dense.Field, side, columns int) dense.Mat {
	x := stream.GaussianIn(field, c.tree.N, columns)
	if c.next == c.tree.Depth() {
		return x
	}
	basis := func(i int) dense.Mat {
		_, v := c.factors[i].bases(side)
		return v
	}
	var lift func(i int, coefficients dense.Mat)
	lift = func(i int, coefficients dense.Mat) {
		v, lower := c.tree.Nodes[i], dense.Mul(basis(i), coefficients)
		if v.IsLeaf() {
			x.RowRange(v.Lo, v.Hi).CopyFrom(lower)
			return
		}
		lift(v.Left, lower.RowRange(0, basis(v.Left).Cols))
		lift(v.Left+1, lower.RowRange(basis(v.Left).Cols, lower.Rows))
	}
	first, end := c.tree.Level(c.next + 1)
	for i := first; i < end; i++ {
		lift(i, stream.GaussianIn(field, basis(i).Cols, columns))
	}
	return x
}
