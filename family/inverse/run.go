package inverse

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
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
	x, y   *dense.Columns

	fit    *regression     // nil before the first step
	fitted contract.Fitted // of fit, once it has been asked for
	needs  int
}

func newRun(l *learner, o *oracle.Oracle) *run {
	n := l.problem.Rows
	return &run{learner: l, oracle: o, stream: o.Stream("inverse"), x: dense.NewColumns(n, 0), y: dense.NewColumns(n, 0)}
}

// Step implements [contract.Run].
func (r *run) Step(ctx context.Context) (s contract.Standing, err error) {
	count := min(r.stepSize(), r.oracle.Remaining())
	if count == 0 {
		return s, oracle.ErrBudget
	}
	probes := r.x.Grow(count)
	r.stream.FillGaussian(probes)
	if err := r.oracle.ApplyInto(ctx, r.y.Grow(count), probes, false); err != nil {
		return s, err
	}
	x, y := r.x.Mat(), r.y.Mat()
	used := x.Cols - r.heldOut(count)
	if r.fit, err = regress(ctx, r.support, x.ColRange(0, used), y.ColRange(0, used)); err != nil {
		return s, err
	}
	r.fitted = contract.Fitted{}
	s.Norm = y.Norm() / math.Sqrt(float64(y.Cols))
	if used < x.Cols {
		s.Error, err = r.forwardError(ctx, sketch.HeldOut{X: x.ColRange(used, x.Cols), AX: y.ColRange(used, x.Cols)})
	}
	if r.fit.spare() >= leastSpare {
		r.judge(&s)
	}
	r.needs = s.Needs
	return s, err
}

func (r *run) stepSize() int {
	m, p := r.x.Mat().Cols, r.problem
	switch {
	case m == 0:
		return r.support.Widest() + firstSpare
	case p.Untargeted():
		return p.Budget
	case p.Block > 0:
		return p.Block
	case r.needs > 0: // the law is known better from more pairs
		return min(r.needs, 2*m)
	}
	return max(mostHeldOut, int(growth*float64(m)))
}

// heldOut returns how many of the latest probes the fit leaves out, after a step of count.
func (r *run) heldOut(count int) int {
	spare := r.x.Mat().Cols - r.support.Widest()
	switch {
	case r.problem.Tol == 0 || spare <= leastSpare:
		return 0
	case spare <= firstSpare:
		return spare - leastSpare
	}
	return min(max(count, firstSpare-leastSpare), mostHeldOut, spare-leastSpare)
}

func (r *run) forwardError(ctx context.Context, held sketch.HeldOut) (contract.Estimate, error) {
	fitted, err := r.Fitted(ctx)
	if err != nil {
		return contract.Estimate{}, err
	}
	residual, err := held.Residual(ctx, fitted.Model)
	e := sketch.MeasureEnergy(residual)
	return contract.About(math.Sqrt(e.Mean), math.Sqrt(e.High(tail))), err
}

// judge adds the ratio, the forecast and the verdict on noise to a standing.
func (r *run) judge(s *contract.Standing) {
	p, law, m, floor := r.problem, r.fit.law(), r.fit.x.Cols, r.oracle.Floor()
	s.Ratio, s.Basis = contract.About(math.Sqrt(1+law.mean(m)), math.Sqrt(1+law.bound(m))), family.Theorem
	if p.Eps > 0 {
		s.Needs = max(0, law.pairsFor(p.AllowedExcess(), 2*p.Cols)-m)
	}
	// A singular A has a large residual that rounding may explain.
	residual := r.fit.expected()
	settled := residual <= smallResidual || floor > roundingFloor && s.Ratio.Within(math.Sqrt(1+p.TargetExcess()))
	switch {
	case p.Tol > 0 && !s.Error.Within(p.Tol*s.Norm):
	case residual <= r.fit.explained(floor) && settled:
		s.Noise = contract.AtNoise
	default:
		s.Noise = contract.AboveNoise
	}
}

// Fitted implements [contract.Run].
func (r *run) Fitted(ctx context.Context) (_ contract.Fitted, err error) {
	if r.fit == nil {
		nothing := dense.New(r.problem.Rows, 1)
		r.fit, err = regress(ctx, r.support, nothing, nothing)
	}
	if r.fitted.Model == nil && err == nil {
		r.fitted, err = r.finish(ctx, r.fit, r.oracle.Floor(), r.fit.expected())
	}
	return r.fitted, err
}
