package lowrank

import (
	"context"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// sample is Gaussian probes X that played no part in building a space, and their
// products AX with its remainder C.
type sample struct {
	sketch.HeldOut
	in, out int     // how many directions of each side C leaves out
	energy  float64 // the last estimate of ‖C‖²_F
}

// draw adds probes to h. They are made orthogonal to the closed directions
// before they are sent, so that their noise is in proportion to C, not to A.
func (s *space) draw(ctx context.Context, h *sample, stream *random.Stream, count int) error {
	if count > s.oracle.Remaining() {
		return oracle.ErrBudget
	}
	if s.refresh(h); count <= 0 {
		return nil
	}
	in, out := s.sides(h.Transpose)
	x := stream.Gaussian(in.Length(), count)
	in.Remove(x, 0, in.closed)
	ax, err := s.oracle.Apply(ctx, x, h.Transpose)
	if err != nil {
		return err
	}
	out.Remove(ax, 0, out.closed)
	h.Append(x, ax)
	return nil
}

// refresh takes out of h's answers what the space has learned since the last call.
func (s *space) refresh(h *sample) {
	in, out := s.sides(h.Transpose)
	if h.Len() > 0 {
		closed := span{h.in, in.closed}
		known := dense.Mul(s.block(out.open(), closed, h.Transpose), dense.Mul(in.vectors(closed), h.X))
		dense.Gemm(true, false, -1, out.vectors(out.open()), known, 1, h.AX)
		out.Remove(h.AX, h.out, out.closed)
	}
	h.in, h.out = in.closed, out.closed
}
