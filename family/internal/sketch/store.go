package sketch

import (
	"context"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

// Oracle answers probes. It is an [oracle.Oracle], or a view of one that reorders
// its indices or leaves some out.
type Oracle interface {
	Dims() (rows, cols int)
	Field() dense.Field
	Remaining() int
	ApplyInto(ctx context.Context, dst, x dense.Mat, transpose bool) error
}

// Store holds probes X and their answers AX = A·X, or Aᴴ·X if Transpose is set,
// oldest first and in the oracle's field. The zero value has none.
//
// Growing never writes to the pairs that are there, so copies and views of a store
// stay valid. After an error it is as it was.
type Store struct {
	X, AX     dense.Mat
	Transpose bool

	draws     []draw // that made the probes, if Draw made them all
	forgotten bool
}

// draw is a block of Gaussian probes, and its stream as that was before.
type draw struct {
	stream random.Stream
	count  int
}

// Len returns the number of pairs.
func (s *Store) Len() int { return s.X.Cols }

// Draw adds count Gaussian probes from the stream. If fewer products remain it
// draws none, and returns [oracle.ErrBudget].
func (s *Store) Draw(ctx context.Context, o Oracle, stream *random.Stream, count int) error {
	d := draw{*stream, count}
	err := s.grow(ctx, o, count, stream.FillGaussian)
	if err == nil {
		s.draws = append(slices.Clip(s.draws), d)
	}
	return err
}

// Ask adds a copy of the given probes.
func (s *Store) Ask(ctx context.Context, o Oracle, x dense.Mat) error {
	s.Recall()
	return s.grow(ctx, o, x.Cols, func(dst dense.Mat) { dst.CopyFrom(x) })
}

// grow adds count probes, which fill writes in their place.
func (s *Store) grow(ctx context.Context, o Oracle, count int, fill func(dense.Mat)) error {
	if count > o.Remaining() {
		return oracle.ErrBudget
	}
	out, in := o.Dims()
	if s.Transpose {
		out, in = in, out
	}
	kept := s.X
	if s.forgotten {
		kept = dense.Mat{}
	}
	x, probes := widened(o.Field(), kept, in, count)
	ax, answers := widened(o.Field(), s.AX, out, count)
	fill(probes)
	if err := o.ApplyInto(ctx, answers, probes, s.Transpose); err != nil {
		return err
	}
	if s.X, s.AX = x, ax; s.forgotten {
		s.X = dense.Mat{Rows: in, Cols: ax.Cols}
	}
	return nil
}

// widened returns a copy of m with count more columns, and a view of those.
func widened(field dense.Field, m dense.Mat, rows, count int) (all, added dense.Mat) {
	all = field.New(rows, m.Cols+count)
	if m.Cols > 0 {
		all.ColRange(0, m.Cols).CopyFrom(m)
	}
	return all, all.ColRange(m.Cols, all.Cols)
}

// Append adds pairs that were answered elsewhere. An empty store keeps the matrices
// themselves.
func (s *Store) Append(x, ax dense.Mat) {
	if s.Recall(); s.Len() > 0 {
		x, ax = dense.HStack(s.X, x), dense.HStack(s.AX, ax)
	}
	s.X, s.AX = x, ax
}

// Forget frees the probes, which are half of the store, if Draw made them all. X then
// has only its shape until Recall. Draw may go on meanwhile.
func (s *Store) Forget() {
	drawn := 0
	for _, d := range s.draws {
		drawn += d.count
	}
	if drawn == s.Len() {
		s.X, s.forgotten = dense.Mat{Rows: s.X.Rows, Cols: drawn}, true
	}
}

// Recall draws forgotten probes again from their seeds.
func (s *Store) Recall() {
	if !s.forgotten {
		return
	}
	s.X, s.forgotten = s.AX.Field().New(s.X.Rows, s.X.Cols), false
	at := 0
	for _, d := range s.draws {
		d.stream.FillGaussian(s.X.ColRange(at, at+d.count))
		at += d.count
	}
}

// Range views the pairs from lo to hi−1.
func (s *Store) Range(lo, hi int) Store {
	s.Recall()
	return Store{X: s.X.ColRange(lo, hi), AX: s.AX.ColRange(lo, hi), Transpose: s.Transpose}
}

// Mirror returns the pairs of the other side that these give for free if A is complex and equals
// its plain transpose: their conjugates. Held-out pairs must stay out of a fit on both sides.
func (s *Store) Mirror() Store {
	s.Recall()
	return Store{X: s.X.As(dense.Conjugated), AX: s.AX.As(dense.Conjugated), Transpose: !s.Transpose}
}

// Split views the older pairs, for a fit, and the newest count, which it holds out.
func (s *Store) Split(count int) (older, newest Store) {
	at := s.Len() - count
	return s.Range(0, at), s.Range(at, s.Len())
}

// Take removes the oldest count pairs and returns them.
func (s *Store) Take(count int) Store {
	taken, rest := s.Split(s.Len() - count)
	if rest.Len() > 0 {
		taken.X, taken.AX = taken.X.Clone(), taken.AX.Clone()
	}
	if count > rest.Len() { // let go of the memory
		rest.X, rest.AX = rest.X.Clone(), rest.AX.Clone()
	}
	*s = rest
	return taken
}

// Residual returns (B − A)·X, or the same with the transposes.
func (s *Store) Residual(ctx context.Context, b linop.Operator) (dense.Mat, error) {
	s.Recall()
	r := s.AX.Field().New(s.AX.Rows, s.AX.Cols)
	err := linop.Product(ctx, r, b, s.X, s.Transpose)
	r.AddScaled(-1, s.AX)
	return r, err
}

// Measure estimates ‖A − B‖²_F, if the probes are Gaussian and played no part in choosing b.
func (s *Store) Measure(ctx context.Context, b linop.Operator) (Energy, error) {
	r, err := s.Residual(ctx, b)
	return MeasureEnergy(r), err
}
