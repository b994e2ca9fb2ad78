package inverse

import (
	"context"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// run reads Gaussian pairs Y = A·X backwards, as X ≈ S·Y, and regresses each row of X on
// the rows of Y that its pattern names (derived). If no row has more than s places, s
// pairs recover a member, and from m the squared residual ‖I − SA‖²_F exceeds the least
// by a share of s/(m − s − 1), in expectation and for every A.
//
// The ratio is bounded by [excessLaw]. A run is at the noise when errors of the oracle's
// floor in Y explain the residual. The forward error ‖A − B‖ takes a factorisation, so it is
// measured only under a tolerance, on the latest few probes, which the fit leaves out.
type run struct {
	*learner
	oracle *oracle.Oracle
	stream *random.Stream
	pairs  sketch.Store

	fit    *regression     // nil before the first step
	fitted contract.Fitted // of fit, once it has been asked for
	needs  int
}

// Step implements [contract.Run].
func (r *run) Step(ctx context.Context) (s contract.Standing, err error) {
	count := min(r.stepSize(), r.oracle.Remaining())
	if count == 0 {
		return s, oracle.ErrBudget
	}
	if err := r.pairs.Draw(ctx, r.oracle, r.stream, count); err != nil {
		return s, err
	}
	used, held := r.pairs.Split(r.heldOut())
	if r.fit, err = regress(ctx, r.support, used.X, used.AX); err != nil {
		return s, err
	}
	r.fitted = contract.Fitted{}
	s.Norm = r.pairs.AX.Norm() / math.Sqrt(float64(r.pairs.Len()))
	if held.Len() > 0 {
		s.Error, err = r.forwardError(ctx, held)
	}
	if r.fit.spare() >= leastSpare {
		r.judge(&s)
	}
	r.needs = s.Needs
	return s, err
}

func (r *run) stepSize() int {
	if r.pairs.Len() > 0 && r.problem.Untargeted() {
		return r.problem.Budget
	}
	return sketch.Growth{First: r.support.Widest() + firstSpare, Least: leastStep, Block: r.problem.Block}.Next(r.pairs.Len(), r.needs)
}

// heldOut returns how many of the latest probes the fit leaves out.
func (r *run) heldOut() int {
	if r.problem.Tol == 0 {
		return 0
	}
	return max(0, min(mostHeldOut, r.pairs.Len()-r.support.Widest()-leastSpare, max(firstSpare-leastSpare, r.pairs.Len()/4)))
}

func (r *run) forwardError(ctx context.Context, held sketch.Store) (contract.Estimate, error) {
	fitted, err := r.Fitted(ctx)
	if err != nil {
		return contract.Estimate{}, err
	}
	e, err := held.Measure(ctx, fitted.Model)
	return contract.Measured(e), err
}

// judge adds the ratio, the forecast and the verdict on noise to a standing.
func (r *run) judge(s *contract.Standing) {
	p, law, m, floor := r.problem, r.fit.law(), r.fit.x.Cols, r.oracle.Floor()
	s.Ratio, s.Basis = contract.About(math.Sqrt(1+law.mean(m)), math.Sqrt(1+law.bound(m))), family.Theorem
	if p.Eps > 0 {
		s.Needs = max(0, law.pairsFor(p.AllowedExcess(), 2*p.Cols)-m)
	}
	// Rounding may explain a large residual too, but only that of a singular A.
	residual := r.fit.expected()
	settled := floor > roundingFloor && s.Ratio.Within(math.Sqrt(1+p.TargetExcess()))
	atNoise := residual <= r.fit.explained(floor) && (residual <= smallResidual || settled)
	switch {
	case p.Tol == 0 || s.Error.Within(p.Tol*s.Norm):
		if s.Noise = contract.AboveNoise; atNoise {
			s.Noise = contract.AtNoise
		}
	case atNoise && settled && s.Error.Value > outOfReach*p.Tol*s.Norm:
		s.State = contract.Unreachable
		s.Reason = fmt.Sprintf("%s magnifies the operator's noise (%.2g) to a relative error of about %.2g; make its answers more exact, or ask for less",
			r.family, r.oracle.Noise(), s.Error.Value/s.Norm)
	}
}

// Fitted implements [contract.Run].
func (r *run) Fitted(ctx context.Context) (_ contract.Fitted, err error) {
	if r.fit == nil {
		nothing := r.problem.Field.New(r.problem.Rows, 1)
		r.fit, err = regress(ctx, r.support, nothing, nothing)
	}
	if r.fitted.Model == nil && err == nil {
		r.fitted, err = r.finish(ctx, r.fit, r.oracle.Floor(), r.fit.expected())
	}
	return r.fitted, err
}
