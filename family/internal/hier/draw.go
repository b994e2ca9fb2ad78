package hier

import (
	"context"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// held returns how many of the columns on a side are held out.
func held(columns, sides int) int { return min(max(4, columns/24)/sides, columns/3) }

// RankColumns returns the columns on each side, held-out ones included, at which a
// sketch first recovers a matrix of the given rank.
func RankColumns(rank int, symmetric bool) int {
	width := RankWidth(rank)
	return width + max(4/sides(symmetric), held(width+width/16, sides(symmetric)))
}

// plan returns how many columns to add to each side.
func (s *Sketch) plan(goal float64) int {
	p, columns := s.problem, s.Columns()
	if s.atOnce() {
		return s.source.Oracle.Remaining()
	}
	const firstWidth = 10
	count := firstWidth + 4/s.sides()
	if columns > 0 {
		count = max(s.trend.step(goal), held(2*columns, s.sides()))
	}
	if columns < s.Landmark {
		count = min(count, s.Landmark-columns)
	}
	if block := (p.Block + s.sides() - 1) / s.sides(); block > 0 {
		count = (count + block - 1) / block * block
	}
	return count
}

// draw adds count columns to each side.
func (s *Sketch) draw(ctx context.Context, count int) error {
	batch, err := s.source.ask(ctx, func(side int) dense.Mat { return s.streams[side].Gaussian(s.problem.Rows, count) })
	if err != nil {
		return err
	}
	for _, side := range batch {
		s.squares += square(side.answers.Norm())
	}
	out := held(s.Columns()+count, s.sides())
	s.data = append(s.data, batch).holding(out)
	return nil
}

func probeStreams(o *oracle.Oracle) [2]*random.Stream {
	return [2]*random.Stream{o.Stream("hier/right"), o.Stream("hier/left")}
}

// forgetProbes frees the probes, which are half of the sketch's memory, and keeps
// only their shapes.
func (s *Sketch) forgetProbes() {
	s.replaceProbes(func(_ int, x dense.Mat) dense.Mat { return dense.Mat{Rows: x.Rows, Cols: x.Cols} })
}

// recallProbes draws forgotten probes again. They are always the oldest.
func (s *Sketch) recallProbes() {
	streams := probeStreams(s.source.Oracle)
	s.replaceProbes(func(side int, x dense.Mat) dense.Mat {
		if x.Data != nil {
			return x
		}
		return streams[side].Gaussian(x.Rows, x.Cols)
	})
}

// replaceProbes leaves the old batches as they were, since a fit that was put off
// may hold them.
func (s *Sketch) replaceProbes(with func(side int, x dense.Mat) dense.Mat) {
	s.data = slices.Clone(s.data)
	for b, batch := range s.data {
		s.data[b] = slices.Clone(batch)
		for i := range batch {
			s.data[b][i].probes = with(i, batch[i].probes)
		}
	}
}
