package toeplitz

import (
	"cmp"
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/fft"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// run adds probes and refits. Each probe is first tried on the fit that has not
// seen it, which shows how much of a residual leaks into the parameters.
type run struct {
	*learner
	oracle *oracle.Oracle
	stream *random.Stream
	plan   *fft.Plan // for the probes of a circulant
	fit    *regression
	trials trials
	shrink shrinkage // of the latest fit
	begun  bool      // the fit is no longer zero
	needs  int
}

func (l *learner) Start(o *oracle.Oracle) contract.Run {
	s := l.shape.transposedIf(l.flipped())
	r := &run{learner: l, oracle: o, stream: o.Stream("toeplitz"), fit: newRegression(s, min(l.expected()+2, 32))}
	if s.kind == Circulant {
		r.plan, r.fit.orthogonal = fft.NewPlan(s.cols), true
	}
	return r
}

func (r *run) Fitted(context.Context) (contract.Fitted, error) {
	return r.fitted(r.fit.shape, r.fit.member(r.shrink.of(r.fit.coordinates))), nil
}

func (r *run) Step(ctx context.Context) (contract.Standing, error) {
	room := r.oracle.Remaining()
	if room == 0 {
		return contract.Standing{}, oracle.ErrBudget
	}
	if !r.begun && r.edges() > 0 {
		r.begun = true
		return contract.Standing{}, r.readEdges(ctx, min(r.edges(), room))
	}
	first := r.fit.pairs()
	fresh, err := r.sample(ctx, min(r.width(), room))
	if err != nil {
		return contract.Standing{}, err
	}
	before := energyOfRows(fresh)
	r.shrink = shrinkage{}
	norm := math.Sqrt(dense.Dot(r.fit.coordinates, r.fit.coordinates) + before.Mean)
	if r.begun && math.Sqrt(before.Mean) <= 10*r.oracle.Floor()*norm {
		return contract.Standing{Norm: norm, Error: contract.Measured(before)}, nil
	}
	if first < r.fewest() {
		if r.fit.pairs() < r.fewest() && (r.edges() > 0 || r.oracle.Remaining() > 0) {
			return contract.Standing{}, nil
		}
		r.begun = true
		return contract.Standing{}, r.fit.solve(ctx)
	}
	r.trials.add(r.fit, first)
	if err := r.fit.solve(ctx); err != nil {
		return contract.Standing{}, err
	}
	return r.standing(before), nil
}

// sample adds Gaussian probes to the fit, or for a circulant vectors of random
// phase, and returns their residuals as rows.
func (r *run) sample(ctx context.Context, count int) (dense.Mat, error) {
	blocks := r.oracle.Scratch(count, r.fit.cols, r.fit.rows)
	x, ax := blocks[0], blocks[1]
	if r.stream.FillGaussian(x); r.plan != nil {
		randomPhases(r.plan, x)
	}
	if err := r.oracle.ApplyInto(ctx, ax, x, r.flipped()); err != nil {
		return dense.Mat{}, err
	}
	return r.fit.add(x, ax), nil
}

// edges returns how many of the first and last columns a run begins with.
func (l *learner) edges() int {
	s, budget := l.shape.transposedIf(l.flipped()), l.problem.Budget
	tight := budget > 0 && float64(budget) <= 2*s.load()
	if s.kind == Circulant || s.cols > s.rows+1 || !tight && s.diagonals() < manyDiagonals {
		return 0
	}
	return int(math.Ceil(s.load()))
}

// readEdges starts the fit from the columns that hold every parameter of a member.
func (r *run) readEdges(ctx context.Context, count int) error {
	s, diagonals := r.fit.shape, r.fit.sums
	edges := []int{0, s.cols - 1}[:count]
	blocks := r.oracle.Scratch(count, s.cols, s.rows)
	x, ax := blocks[0], blocks[1]
	x.Zero()
	for k, j := range edges {
		x.SetC(j, k, 1)
	}
	if err := r.oracle.ApplyInto(ctx, ax, x, r.flipped()); err != nil {
		return err
	}
	for k, j := range edges {
		s.column(diagonals).RowRange(s.diagonalOf(0, j), s.diagonalOf(0, j)+s.rows).CopyFrom(ax.ColRange(k, k+1))
	}
	for p := range s.planes() {
		coordinates := s.plane(r.fit.coordinates, p)
		for k, v := range s.free(s.plane(diagonals, p)) {
			coordinates[k] = v / r.fit.entry[k]
		}
	}
	return nil
}

// fewest returns the fewest probes that are worth a least squares fit.
func (r *run) fewest() int {
	if r.fit.kind == Circulant {
		return 1
	}
	return int(math.Ceil(2 * r.fit.load()))
}

// width returns the number of probes for the next step.
func (r *run) width() int {
	have, edges := r.fit.pairs(), r.edges() > 0
	switch {
	case r.problem.Block > 0:
		return r.problem.Block
	case edges && have == 0, !edges && have == r.fewest():
		return 1 // enough to recognise a member
	case have < r.fewest():
		return r.fewest() - have
	case r.problem.Untargeted():
		return r.oracle.Remaining()
	case r.trials.count < fewestTrials:
		return fewestTrials - r.trials.count
	}
	return sketch.Growth{}.Next(have, cmp.Or((2*r.needs+2)/3, have))
}

func energyOfRows(m dense.Mat) sketch.Energy { return sketch.EnergyOfGram(dense.MulT(m, m), m.Cols) }

// standing judges the fit, given the energy of the latest probes' residuals before it.
// After m probes the squared error exceeds the least by the share
//
//	γ/(m − γ), or γ/m for a circulant,
//
// times what shrinkage leaves of the noise. The trials measure γ and its margin.
func (r *run) standing(before sketch.Energy) contract.Standing {
	s := contract.Standing{Error: contract.Measured(before)}
	fitted, m := dense.Dot(r.fit.coordinates, r.fit.coordinates), r.fit.pairs()
	s.Norm, r.needs = math.Sqrt(fitted+before.Mean), 0
	if r.trials.count < fewestTrials {
		return s
	}
	within := energyOfRows(r.fit.residuals)
	load, margin := r.trials.leakage(r.fit.shape, within)
	if float64(m) < 2*load {
		return s
	}
	if !r.fit.orthogonal {
		margin *= unsettled
	}
	// A residual far below the last trial's has yet to be tried.
	if excess := r.fit.excess(load, m); within.Mean > before.Mean/100 {
		least := within.Mean * float64(m) / (float64(m) - r.fit.load())
		var left float64
		r.shrink, left = newShrinkage(r.fit.coordinates, r.trials.latest(), excess*least)
		// Noise above its estimate passes for signal, so what was removed counts twice in the margin.
		within.Mean, margin = least*(1+left*excess), min(margin, left+(margin-1)*(2-left))
		s.Error, s.Norm = contract.Measured(within), math.Sqrt(fitted+least*(1-excess))
		s.Ratio = contract.About(math.Sqrt(1+left*excess), math.Sqrt(1+margin*excess))
	}
	if allowed := r.problem.AllowedExcess(); allowed > 0 {
		r.needs = max(1, r.fit.probesFor(load, margin, allowed)-m)
		if r.trials.count >= window {
			s.Needs = r.needs
		}
	}
	return s
}
