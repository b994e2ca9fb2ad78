package lowrank

import (
	"cmp"
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// nystrom is the generalized Nyström method,
//
//	B = [AX·(YᵀAX)⁺·YᵀA]_k,
//
// for Gaussian X and Y of r and 2r columns, and for a positive semidefinite A
// the plain one, with Y = X. No probe depends on an answer. Before truncation
// the expected squared error is at most about 2(1 + k/(r−k−1)) times the least.
//
// Under a budget alone it takes one round. With a target r grows by half until
// held-out probes allow a stop, which is a heuristic. It has no estimate of
// the values' accuracy, which would take far more probes than ε does.
type nystrom struct {
	*learner
	oracle *oracle.Oracle
	stream *random.Stream

	right, left, held sketch.Store
	all               *Model
	spectrum          spectrum
}

func (l *learner) newNystrom(o *oracle.Oracle) *nystrom {
	return &nystrom{learner: l, oracle: o, stream: o.Stream("lowrank/nystrom"), left: sketch.Store{Transpose: true}, all: l.zero()}
}

// Step implements [contract.Run].
func (r *nystrom) Step(ctx context.Context) (contract.Standing, error) {
	if !r.Untargeted() && r.right.Len() == 0 && r.oracle.Remaining() >= 4*heldOutProbes {
		if err := r.held.Draw(ctx, r.oracle, r.stream, heldOutProbes); err != nil {
			return contract.Standing{}, err
		}
	}
	leftShare := 2
	if r.PSD {
		leftShare = 0
	}
	count := r.oracle.Remaining() / (1 + leftShare)
	if !r.Untargeted() {
		count = min(count, max(r.right.Len()/2, cmp.Or(r.rank, assumedRank)+4-r.right.Len()))
	}
	full := min(r.Rows, r.Cols) + 4
	if count = min(count, full-r.right.Len()); count == 0 {
		return contract.Standing{}, oracle.ErrBudget
	}
	if err := r.right.Draw(ctx, r.oracle, r.stream, count); err != nil {
		return contract.Standing{}, err
	}
	if err := r.left.Draw(ctx, r.oracle, r.stream, leftShare*count); err != nil {
		return contract.Standing{}, err
	}
	if err := r.checkProbes(r.right.X, r.right.AX, r.oracle.Floor()); err != nil {
		return contract.Standing{}, err
	}
	r.all = r.fromProbes()
	s := r.standing()
	s.Final = r.right.Len() == full || r.Accuracy > 0 && s.Ratio.Known && s.Ratio.Bound <= 1+cmp.Or(r.Eps, 0.1)
	return s, nil
}

func (r *nystrom) fromProbes() *Model {
	if r.PSD {
		w := sketch.Whiten(r.right.X, r.right.AX)
		return fromFactor(sketch.Nystrom(w.X, w.AX))
	}
	return FromProduct(sketch.GeneralizedNystrom(r.right.AX, r.left.X, r.left.AX, r.right.Len()))
}

// standing takes the error of the whole approximation to be spread over its
// terms unevenly: the k worst hold up to several times their share.
func (r *nystrom) standing() contract.Standing {
	s := &r.spectrum
	s.setValues(r.all, false)
	s.measure(r.all.residual(r.held))
	k := r.rankFor(*s)
	share := min(1, float64(k)/float64(r.right.Len()))
	guess, bound := share*s.remainder.Mean, min(1, 4*share)*s.remainder.High(nystromRisk)
	standing := r.standingOf(*s, guess, bound, r.oracle.Remaining()/3)
	if !standing.Error.Known {
		return standing
	}
	// The approximation is not a projection, so measure the model's own error.
	own := sketch.MeasureEnergy(r.nearest(r.all, k).residual(r.held))
	least := max(own.Low(nystromRisk)-bound, math.Pow(max(0, math.Sqrt(s.tail(k))-math.Sqrt(s.remainder.High(nystromRisk))), 2))
	standing.Ratio.Bound = ratio(bound, least)
	if !r.PSD && s.remainder.Mean > s.tail(k)/16 {
		standing.Error.Bound = max(standing.Error.Bound, math.Sqrt(own.Upper()))
	}
	return standing
}

// Fitted implements [contract.Run].
func (r *nystrom) Fitted(context.Context) (contract.Fitted, error) {
	fitted := r.sketched(r.all, r.rankFor(r.spectrum), r.held, r.oracle.Floor())
	if r.Accuracy > 0 && r.spectrum.remainder.Mean > math.Pow(magnification*r.oracle.Floor(), 2)*r.spectrum.tail(0) {
		fitted.Notes = []string{"this method does not aim at each value, so the last ones may be far too small; the default method does"}
	}
	return fitted, nil
}
