package lowrank

import (
	"cmp"
	"context"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// heldOutProbes is how many probes steer the published methods.
const heldOutProbes = 6

// rsvd is the randomized SVD with power steps (Halko, Martinsson and Tropp):
//
//	Q = orth((AAᵀ)^q·A·Ω),  B = Q·[QᵀA]_k,
//
// for a Gaussian Ω of k + p columns, in 2(q+1)(k+p) products. With q = 0 the
// expected squared error is at most 1 + k/(p−1) times the least. Here p is 10,
// and the stop is a heuristic: steps follow until the gain from the next ones,
// extrapolated from the last, is small. Without a rank the block doubles until
// the tolerance is in reach.
type rsvd struct {
	*learner
	oracle *oracle.Oracle
	stream *random.Stream
	held   sketch.Store

	width     int
	halfSteps int       // taken at this width
	next      dense.Mat // orthonormal probes for the next step
	all       *Model    // QQᵀA
	spectrum  spectrum
}

func (l *learner) rsvdWidth() int { return l.capped(float64(cmp.Or(l.rank, assumedRank) + 10)) }

func (l *learner) newRSVD(o *oracle.Oracle) *rsvd {
	r := &rsvd{learner: l, oracle: o, stream: o.Stream("lowrank/rsvd"), width: l.rsvdWidth(), all: l.zero()}
	r.next, r.held.Transpose = r.all.v, true // the side on which a step leaves residuals
	return r
}

// Step implements [contract.Run].
func (r *rsvd) Step(ctx context.Context) (contract.Standing, error) {
	room := r.oracle.Remaining()
	if r.next.Cols == 0 {
		if !r.Untargeted() && room >= 4*heldOutProbes {
			if err := r.held.Draw(ctx, r.oracle, r.stream, heldOutProbes); err != nil {
				return contract.Standing{}, err
			}
		}
		// Share the budget evenly among whole steps.
		room = r.oracle.Remaining()
		r.width = min(r.width, room/2)
		if r.Untargeted() && r.width > 0 {
			r.width = r.capped(float64(room / (room / (2 * r.width)) / 2))
		}
	}
	if r.width == 0 || 2*r.width > room {
		return contract.Standing{}, oracle.ErrBudget
	}
	probes, _ := dense.QR(dense.HStack(r.next, r.stream.GaussianIn(r.Field, r.Cols, r.width-r.next.Cols)))
	y, err := r.oracle.Mul(ctx, probes)
	if err != nil {
		return contract.Standing{}, err
	}
	if err := r.checkProbes(probes, y, r.oracle.Floor()); err != nil {
		return contract.Standing{}, err
	}
	q, halfway := dense.QR(y)
	z, err := r.oracle.MulT(ctx, q)
	if err != nil {
		return contract.Standing{}, err
	}
	v, s, u := dense.SVD(z)
	r.all, r.next = NewSVD(dense.Mul(q, u), s, v), v
	return r.standing(dense.SingularValues(halfway)), nil
}

// standing judges the last step by what its second half gained on its first.
func (r *rsvd) standing(halfway []float64) contract.Standing {
	s := &r.spectrum
	s.setValues(r.all, false)
	s.measure(r.all.residual(r.held))
	k := min(r.rankFor(*s), r.width)
	gained := max(0, energyBeyond(s.values[:k], halfway))
	r.halfSteps += 2
	// Where there is no gap the gains fall like 1/t², so t times the last remains.
	standing := r.standingOf(*s, gained/2, gained*max(1, float64(r.halfSteps)/2), r.oracle.Remaining()/(2*r.width))
	rose := 0.0
	for j := range min(k, r.all.denoised(r.oracle.Floor()).Rank()) {
		rose = max(rose, 1-halfway[j]/s.values[j])
	}
	standing.Accuracy = contract.About(rose/2, rose*float64(r.halfSteps))
	if r.width < r.rank {
		standing.Ratio = contract.Guess(standing.Ratio.Value)
	}
	if r.rank == 0 && k > r.width*3/4 {
		r.width, r.halfSteps = max(r.width, min(r.capped(float64(2*r.width)), r.oracle.Remaining()/2)), 0
	}
	standing.Final = r.next.Cols == min(r.Rows, r.Cols) && r.halfSteps > 2
	return standing
}

// Fitted implements [contract.Run].
func (r *rsvd) Fitted(context.Context) (contract.Fitted, error) {
	return r.sketched(r.all, r.rankFor(r.spectrum), r.held, r.oracle.Floor()), nil
}
