package sum

import (
	"context"

	"github.com/matprobe/matprobe/internal/dense"
)

// draw adds up to count random pairs to s.
func (r *run) draw(ctx context.Context, s *side, count int) error {
	if count = min(count, r.oracle.Remaining()); count == 0 {
		return nil
	}
	s.probes = widen(s.probes, count, 0)
	fresh := s.probes.ColRange(s.len()-count, s.len())
	if k, ok := r.part.(*known); ok && k.widest == 1 && s == r.sample {
		r.stream.FillSigns(fresh)
	} else if s == r.held { // a tolerance must not change the other probes
		r.oracle.Stream("sum/held").Sub(s.len()).FillGaussian(fresh)
	} else {
		r.stream.FillGaussian(fresh)
	}
	return r.ask(ctx, s, count)
}

// ask gets the answers to the last count probes of s.
func (r *run) ask(ctx context.Context, s *side, count int) error {
	s.answers = widen(s.answers, count, s.probes.Stride)
	fresh, width := s.newest(count), count
	if r.lean {
		width = 4 // an operator may copy the block that it is given
	}
	for lo := 0; lo < count; lo += width {
		hi := min(lo+width, count)
		if err := r.oracle.ApplyInto(ctx, fresh.answers.ColRange(lo, hi), fresh.probes.ColRange(lo, hi), s.transpose); err != nil {
			return err
		}
	}
	fresh.add(-1, r.sparse.Sparse)
	return nil
}

// extend adds to the probes of s the directions from·c, made orthonormal, and
// returns how many they are.
func (r *run) extend(s *side, from, c dense.Mat) int {
	old := s.len()
	c = c.ColRange(0, min(c.Cols, s.probes.Rows-old))
	capacity := 3 * (old + c.Cols) / 2
	if r.lean {
		capacity = r.leanCapacity()
	}
	s.probes = widen(s.probes, c.Cols, capacity)
	fresh := s.probes.ColRange(old, s.len())
	dense.Gemm(false, false, 1, from, c, 0, fresh)
	for done := old; done < s.len(); r.stream.FillGaussian(fresh) { // in place of directions that add nothing
		fresh.ScaleCols(mapped(fresh.ColNorms(), func(length float64) float64 { return 1 / max(length, 0x1p-1000) }))
		projectOut := func(y dense.Mat) dense.Mat { return dense.ProjectOut(y, s.probes.ColRange(0, done)) }
		projectOut(fresh)
		q, _, _ := dense.Orthonormalize(fresh, 1e-14, projectOut)
		fresh.ColRange(0, q.Cols).CopyFrom(q)
		done, fresh = done+q.Cols, fresh.ColRange(q.Cols, fresh.Cols)
	}
	return c.Cols
}

// restart keeps of s only the directions that the terms use.
func (r *run) restart(s *side) {
	f := r.terms.u
	if f.own != s {
		f = r.terms.v
	}
	keep, _ := dense.QR(f.within)
	s.probes, s.answers = dense.MulInPlace(s.probes, keep), dense.MulInPlace(s.answers, keep)
}
