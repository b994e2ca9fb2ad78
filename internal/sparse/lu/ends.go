package lu

import (
	"cmp"
	"context"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// ends factorises a narrow band from its two ends at once. They stop as far
// apart as the band is wide, so that no row belongs to both, and leave a small
// dense middle. That is only another order of the columns, so pivoting is as
// stable as ever.
type ends struct {
	Determinant
	outer  [2]*strip
	middle *strip
}

func (p *band) factorFromBothEnds(ctx context.Context, m *system, pivoting Pivoting) (Factors, error) {
	n, gap := p.Rows, p.lower+p.upper
	top := &strip{first: 0, step: 1, count: (n - gap) / 2, lower: p.lower, upper: p.upper}
	bottom := &strip{first: n - 1, step: -1, count: n - gap - top.count, lower: p.upper, upper: p.lower}
	f := &ends{outer: [2]*strip{top, bottom}}
	err := f.both(1, func(s *strip) error {
		return s.factor(ctx, m.field, pivoting, func(rows front, plane, lo int) { p.load(rows, plane, s, &m.planes[plane], lo) })
	})
	if err != nil {
		return nil, err
	}
	f.middle = &strip{step: 1, count: gap, lower: max(0, gap-1), upper: max(0, gap-1)}
	if err := f.middle.factor(ctx, m.field, pivoting, f.loadMiddle); err != nil {
		return nil, err
	}
	f.Determinant = f.middle.det
	for _, s := range f.outer {
		f.merge(s.det)
	}
	return f, nil
}

// load fills in one plane of the rows of a strip from lo on.
func (p *band) load(rows front, plane int, s *strip, m *plane, lo int) {
	near, far := s.first+s.step*lo, s.first+s.step*(lo+rows.Rows-1)
	if b := p.full; b != nil && rows.planes == 1 && m.scales == nil && m.step == 0 && !rows.Empty() && b.Whole(min(near, far), max(near, far)+1) {
		loadFull(rows.Mat, m.values[b.Start(min(near, far)):][:rows.Rows*b.Width()], s, m.shift(0))
		return
	}
	for r := range rows.Rows {
		k := s.first + s.step*(lo+r)
		i := p.unknown(k)
		row, scale, from, to := rows.Data[r*rows.Stride+plane:], m.scale(i), p.Start[i], p.Start[i+1]
		p.spread(row, rows.planes*(s.lower-s.step*k), rows.planes*s.step, p.Col[from:to], m.values[from:to], scale)
		row[rows.planes*s.lower] += scale * m.shift(i)
	}
}

// loadFull is load for whole rows of a real, full band. From the far end, they are its values backward.
func loadFull(rows dense.Mat, values []float64, s *strip, shift float64) {
	data, at, width := rows.Data, 0, s.lower+1+s.upper
	if s.step < 0 {
		at = len(values) - 1
	}
	if width == rows.Stride {
		if copy(data, values); s.step < 0 {
			slices.Reverse(data)
		}
	} else {
		for r, step := 0, s.step; r < len(data); r += rows.Stride {
			for j := range data[r : r+width] {
				data[r+j], at = values[at], at+step
			}
		}
	}
	for at := s.lower; at < len(rows.Data); at += rows.Stride {
		rows.Data[at] += shift
	}
}

// spread sets row[origin + step·c] for the entry in each column c.
func (p *band) spread(row []float64, origin, step int, cols []int32, values []float64, scale float64) {
	if values = values[:len(cols)]; p.place == nil {
		for at, j := range cols {
			row[origin+step*int(j)] = scale * values[at]
		}
		return
	}
	for at, j := range cols {
		row[origin+step*int(p.place[j])] = scale * values[at]
	}
}

// loadMiddle takes the rows that the two ends have left over.
func (f *ends) loadMiddle(rows front, plane, lo int) {
	top, bottom, gap := f.outer[0].rest, f.outer[1].rest, f.middle.count
	for i := lo; i < min(lo+rows.Rows, gap); i++ {
		row := rows.Row(i - lo)[rows.planes*(gap-1-i)+plane:]
		for j := range gap {
			if i < top.lower {
				row[rows.planes*j] = top.at(i, j, plane)
			} else {
				row[rows.planes*j] = bottom.at(gap-1-i, gap-1-j, plane)
			}
		}
	}
}

// both works on the two ends, at once if so many vectors make that worthwhile.
func (f *ends) both(vectors int, work func(s *strip) error) error {
	top, bottom := f.outer[0], f.outer[1]
	if vectors*top.count*(top.lower+top.upper+4) < 1<<13 {
		return cmp.Or(work(top), work(bottom))
	}
	var errs [2]error
	parallel.For(2, func(k int) { errs[k] = work(f.outer[k]) })
	return cmp.Or(errs[:]...)
}

func (f *ends) Solve(ctx context.Context, b dense.Mat, transpose bool) error {
	if transpose { // the strips know only the plain one
		b.Conjugate()
		defer b.Conjugate()
	}
	// The last steps of both ends add into the middle, so they take turns.
	gap := f.middle.count
	apart := func(s *strip) int { return max(0, s.count-gap) }
	err := f.both(b.Cols, func(s *strip) error {
		for lo := 0; lo < apart(s) && ctx.Err() == nil; lo += sweepSteps {
			s.forward(b, lo, min(lo+sweepSteps, apart(s)), transpose)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	for _, s := range f.outer {
		s.forward(b, apart(s), s.count, transpose)
	}

	middle, padded := b.RowRange(f.outer[0].count, f.outer[0].count+gap), b.Field().New(3*gap, b.Cols)
	padded.RowRange(0, gap).CopyFrom(middle)
	f.middle.forward(padded, 0, gap, transpose)
	f.middle.backward(padded, 0, gap, transpose)
	middle.CopyFrom(padded.RowRange(0, gap))

	return f.both(b.Cols, func(s *strip) error {
		for hi := s.count; hi > 0 && ctx.Err() == nil; hi -= sweepSteps {
			s.backward(b, max(0, hi-sweepSteps), hi, transpose)
		}
		return ctx.Err()
	})
}

// sweepSteps is how far a solve goes between looks at its context.
const sweepSteps = 1 << 12
