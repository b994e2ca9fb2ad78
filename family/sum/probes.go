package sum

import (
	"context"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// draw adds up to count random pairs to s.
func (r *run) draw(ctx context.Context, s *side, count int) error {
	if count = min(count, r.oracle.Remaining()); count == 0 {
		return nil
	}
	s.probes = widen(s.probes, count, 0)
	r.collect()
	fresh := s.probes.ColRange(s.len()-count, s.len())
	if k, ok := r.part.(*known); ok && k.widest == 1 && s == r.sample {
		r.stream.FillSigns(fresh)
	} else {
		r.stream.FillGaussian(fresh)
	}
	return r.ask(ctx, s, count)
}

// ask gets the answers to the last count probes of s.
func (r *run) ask(ctx context.Context, s *side, count int) error {
	s.answers = widen(s.answers, count, s.probes.Stride)
	fresh, width := s.newest(count), count
	if r.lean() {
		width = 4 // an operator may copy the block that it is given
	}
	for lo := 0; lo < count; lo += width {
		hi := min(lo+width, count)
		if err := r.oracle.ApplyInto(ctx, fresh.answers.ColRange(lo, hi), fresh.probes.ColRange(lo, hi), s.transpose); err != nil {
			return err
		}
		r.collect()
	}
	fresh.add(-1, r.sparse.Sparse)
	return nil
}

// readRows reads whole rows, with one left product each.
func (r *run) readRows(ctx context.Context, rows []int) error {
	r.addUnits(rows)
	return r.ask(ctx, r.units, len(rows))
}

// addUnits adds the probes that read the given rows.
func (r *run) addUnits(rows []int) {
	r.units.probes = widen(r.units.probes, len(rows), 0)
	for _, i := range rows {
		r.units.probes.Set(i, len(r.read), 1)
		r.read = append(r.read, i)
	}
}

// probeVariables adds their unit vectors to the chosen probes, which tells their
// rows too.
func (r *run) probeVariables(ctx context.Context, variables []int) error {
	if len(variables) == 0 {
		return nil
	}
	units := unitVectors(r.Rows, variables)
	for _, s := range r.space.sides() {
		if err := r.ask(ctx, s, r.extend(s, units, dense.Eye(units.Cols))); err != nil {
			return err
		}
	}
	unread := slices.DeleteFunc(slices.Clone(variables), func(i int) bool { return slices.Contains(r.read, i) })
	if len(unread) > 0 {
		r.addUnits(unread)
		r.units.answers = widen(r.units.answers, len(unread), 0)
		rows, left := r.units.newest(len(unread)), r.space.left
		dense.Gemm(false, false, 1, left.answers, dense.TMul(left.probes, rows.probes), 0, rows.answers)
	}
	return nil
}

// extend adds to the probes of s the directions from·c, made orthonormal, and
// returns how many they are.
func (r *run) extend(s *side, from, c dense.Mat) int {
	old := s.len()
	c = c.ColRange(0, min(c.Cols, s.probes.Rows-old))
	capacity := 3 * (old + c.Cols) / 2
	if r.lean() {
		capacity = r.leanCapacity()
	}
	s.probes = widen(s.probes, c.Cols, capacity)
	fresh := s.probes.ColRange(old, s.len())
	dense.Gemm(false, false, 1, from, c, 0, fresh)
	for !orthonormalize(fresh, s.probes.ColRange(0, old)) {
		r.stream.FillGaussian(fresh)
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
