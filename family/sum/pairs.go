package sum

import (
	"context"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/linop"
)

// A run's stores hold products with A − S, for its present sparse term S. They are
// changed in place with S.

func (l *learner) newStore(transpose bool) *sketch.Store {
	if transpose {
		return &sketch.Store{X: l.Field.New(l.Rows, 0), AX: l.Field.New(l.Cols, 0), Transpose: true}
	}
	return &sketch.Store{X: l.Field.New(l.Cols, 0), AX: l.Field.New(l.Rows, 0)}
}

// lessSparse is the run's oracle for A − S.
type lessSparse struct {
	*oracle.Oracle
	sparse *linop.Sparse
	narrow bool // send a few probes at a time, since an operator may copy its block
}

func (r *run) lessSparse() lessSparse { return lessSparse{r.oracle, r.sparse.Sparse, r.lean} }

// ApplyInto implements [sketch.Oracle].
func (o lessSparse) ApplyInto(ctx context.Context, dst, x dense.Mat, transpose bool) error {
	width := x.Cols
	if o.narrow {
		width = 4
	}
	for lo := 0; lo < x.Cols; lo += width {
		hi := min(lo+width, x.Cols)
		if err := o.Oracle.ApplyInto(ctx, dst.ColRange(lo, hi), x.ColRange(lo, hi), transpose); err != nil {
			return err
		}
	}
	addProducts(&sketch.Store{X: x, AX: dst, Transpose: transpose}, -1, o.sparse)
	return nil
}

// draw adds up to count random pairs to the sample. For one entry a row, random signs
// leave S less variance than Gaussians do.
func (r *run) draw(ctx context.Context, count int) error {
	if count = min(count, r.oracle.Remaining()); count == 0 {
		return nil
	}
	x := r.Field.New(r.Cols, count)
	if k, ok := r.part.(*known); ok && k.widest == 1 {
		r.stream.FillSigns(x)
	} else {
		r.stream.FillGaussian(x)
	}
	ax := r.Field.New(r.Rows, count)
	if err := r.lessSparse().ApplyInto(ctx, ax, x, false); err != nil {
		return err
	}
	r.sample.Append(x, ax)
	return nil
}

// holdOut adds held-out pairs. They have a stream of their own, so that a tolerance does
// not change the other probes.
func (r *run) holdOut(ctx context.Context) error {
	have := r.held.Len()
	return r.held.Draw(ctx, r.lessSparse(), r.oracle.Stream("sum/held").Sub(have), min(max(4, have/2), r.oracle.Remaining()))
}

// addProducts adds c times the products with m to the answers.
func addProducts(s *sketch.Store, c float64, m *linop.Sparse) {
	if s.Len() == 0 {
		return
	}
	if s.Transpose {
		m = m.T()
	}
	places := rowfit.SupportOf(m)
	inPanels(s.AX.Field(), s.AX.Rows, s.Len(), func(lo, hi int, scratch dense.Mat) {
		sparseRows(scratch, m, places, lo, s.X)
		s.AX.RowRange(lo, hi).AddScaled(c, scratch)
	})
}

// answersLess returns the answers less the products with m.
func answersLess(s *sketch.Store, m *linop.Sparse) dense.Mat {
	rest := &sketch.Store{X: s.X, AX: s.AX.Clone(), Transpose: s.Transpose}
	addProducts(rest, -1, m)
	return rest.AX
}
