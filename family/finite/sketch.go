package finite

import (
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/oracle"
)

// samples returns how many real probes m of the list's field are worth. A Hermitian form
// on a complex Gaussian vector is distributed as the mean of a real one on two.
func (l *list) samples(m int) int { return l.field.Planes() * m }

// sketchSize returns how many Gaussian probes make the nearest of the members on
// them be within ratio of the best. A member that much farther than the best
// looks nearer on m samples with probability at most (2·ratio/(1+ratio²))^m.
func (l *list) sketchSize(ratio float64) int {
	if l.Count == 1 {
		return firstProbes
	}
	perProbe := float64(l.samples(1)) * math.Log1p((ratio-1)*(ratio-1)/(2*ratio))
	return int(max(firstProbes, min(math.Ceil(math.Log(float64(l.Count-1)/risk)/perProbe), 1<<40)))
}

// distortion returns the most by which m probes understate the ratio of any of
// the members. It holds for all m at once.
func (l *list) distortion(m int) float64 {
	k := float64(l.samples(m))
	c := math.Pow(float64(max(l.Count-1, 1))*k*(k+1)/risk, 1/k)
	return c + math.Sqrt(c*c-1)
}

// choice is a member and what is known of it.
type choice struct {
	member       int
	ratio, error contract.Estimate
	basis        family.Basis
}

// sketchRun returns the member B that minimises ‖(A − B)G‖ for a Gaussian G,
// which grows at each step.
//
// After m probes, with l₁ ≤ l₂ the two least of those norms, the ratio is at
// most distortion(m)·l₁/l₂. It is also at most 1+ε once m reaches
// [list.sketchSize], which is O(log N/ε²). That order is published (arXiv:2507.19290);
// the constants and the sequential rule are ours.
type sketchRun struct {
	*learner
	*evidence
	live    []int     // the members that may be the best, in order
	misfits []float64 // ‖(A − B)G‖ for each of them
	chosen  choice
	sizes   map[int]*sizes // of the members that have been chosen
	twins   map[[2]int]gap // between a leader and its close rivals
}

func newSketchRun(l *learner, o *oracle.Oracle) *sketchRun {
	return &sketchRun{
		learner: l, evidence: newEvidence(o), live: l.all(), misfits: make([]float64, l.Count),
		sizes: map[int]*sizes{}, twins: map[[2]int]gap{},
	}
}

// Fitted implements [contract.Run].
func (r *sketchRun) Fitted(context.Context) (contract.Fitted, error) {
	return r.fitted(r.chosen.member)
}

// Step implements [contract.Run].
func (r *sketchRun) Step(ctx context.Context) (s contract.Standing, err error) {
	count := r.stepWidth()
	if left := r.cols - r.probes(); left > 0 {
		count = min(count, left)
	}
	if err := r.grow(ctx, count); err != nil {
		return s, err
	}
	if r.probes() >= r.cols {
		return r.solve(ctx)
	}
	if r.chosen, err = r.leader(ctx); err != nil {
		return s, err
	}
	return r.standing(ctx)
}

func (r *sketchRun) stepWidth() int {
	m := r.probes()
	count := sketch.Growth{First: firstProbes, Block: r.problem.Block}.Next(m, 0)
	if left := r.sketchSize(1+r.eps()) - m; left > 0 && r.problem.Block == 0 {
		count = min(count, left)
	}
	return min(count, r.oracle.Remaining())
}

// grow draws more probes, and drops the members that they rule out.
func (r *sketchRun) grow(ctx context.Context, count int) error {
	x, ax, err := r.draw(ctx, count)
	if err != nil {
		return err
	}
	r.scale = r.oracle.Scale()
	misfits, err := r.list.misfits(ctx, r.live, x, ax, false)
	if err != nil {
		return err
	}
	for place, misfit := range misfits {
		r.misfits[place] = math.Hypot(r.misfits[place], misfit)
	}
	best, tied := slices.Min(r.misfits), false
	limit := r.distortion(r.probes()) * best
	r.keep(func(place int) bool {
		if r.misfits[place] > best*(1+sameMisfit) {
			return r.misfits[place] <= limit
		}
		first := !tied
		tied = true
		return first
	})
	return nil
}

// keep drops the live members for whose places wanted, called in order, is false.
func (r *sketchRun) keep(wanted func(place int) bool) {
	kept := 0
	for place := range r.live {
		if wanted(place) {
			r.live[kept], r.misfits[kept] = r.live[place], r.misfits[place]
			kept++
		}
	}
	r.live, r.misfits = r.live[:kept], r.misfits[:kept]
}

// solve finishes a run whose probes span every direction.
func (r *sketchRun) solve(ctx context.Context) (contract.Standing, error) {
	a := r.whole()
	member, distance, err := r.nearest(ctx, a, r.live)
	r.chosen = choice{member: member}
	return exactly(a.Norm(), distance), err
}

// leader returns the member that is nearest on the probes.
func (r *sketchRun) leader(ctx context.Context) (choice, error) {
	place, m := least(r.misfits), r.probes()
	bound, err := r.ratioBound(ctx, place)
	if m >= r.sketchSize(1+r.eps()) {
		bound = min(bound, 1+r.eps())
	}
	return choice{
		member: r.live[place], ratio: contract.About(bound, bound), basis: family.Theorem,
		error: r.sampledError(r.misfits[place], m),
	}, err
}

// sampledError returns the error of a member that was picked from the list for its
// misfit on m probes.
func (l *list) sampledError(misfit float64, m int) contract.Estimate {
	_, high := oracle.Spread(l.samples(m), risk/float64(l.Count))
	rms := misfit / math.Sqrt(float64(m))
	return contract.About(rms, high*rms)
}

// ratioBound bounds the ratio of the live member at a place. A rival that the
// probes cannot tell from it does no harm if the two are close to each other.
func (r *sketchRun) ratioBound(ctx context.Context, leader int) (float64, error) {
	m, goal := r.probes(), 1+r.eps()
	reach := r.distortion(m) * r.misfits[leader]
	low, _ := oracle.Spread(r.samples(m), risk/10/float64(m*(m+1)))
	bound := 1.0
	for place, misfit := range r.misfits {
		if place == leader || misfit == 0 {
			continue
		}
		ratio := reach / misfit
		if ratio > goal && bound <= goal && misfit <= goal*r.misfits[leader] {
			g, err := r.twinGap(ctx, r.live[leader], r.live[place])
			if err != nil {
				return 0, err
			}
			ratio = min(ratio, 1+math.Sqrt((g.squared+3*g.deviation)*float64(m))/(low*misfit))
		}
		bound = max(bound, ratio)
	}
	return bound, nil
}

func (r *sketchRun) twinGap(ctx context.Context, i, j int) (gap, error) {
	if g, ok := r.twins[[2]int{i, j}]; ok {
		return g, nil
	}
	b, err := r.at(i)
	if err != nil {
		return gap{}, err
	}
	c, err := r.at(j)
	if err != nil {
		return gap{}, err
	}
	rough := r.metric()
	rough.accuracy = twinAccuracy
	g, err := rough.between(ctx, b, c)
	r.twins[[2]int{i, j}] = g
	return g, err
}

// forecast returns about how many more probes the leader's bound needs.
func (r *sketchRun) forecast(goal float64) int {
	if len(r.live) < 2 {
		return 0
	}
	leader := least(r.misfits)
	second := math.Inf(1)
	for place, misfit := range r.misfits {
		if place != leader {
			second = min(second, misfit)
		}
	}
	more := 1
	for more < 1<<20 && r.distortion(r.probes()+more)*r.misfits[leader] > goal*second {
		more += 1 + more/4
	}
	return more
}

// standing reports on the chosen member.
func (r *sketchRun) standing(ctx context.Context) (contract.Standing, error) {
	norm, err := r.norm(ctx)
	c := r.chosen
	s := contract.Standing{Norm: norm, Error: c.error, Ratio: c.ratio, Basis: c.basis, Final: len(r.live) == 1 && r.problem.Tol == 0}
	if s.Ratio.Value > max(looseRatio, 1+r.eps()) {
		s.Ratio = contract.AtMost(s.Ratio.Bound)
	}
	if norm == 0 && r.problem.Tol > 0 && c.error.Bound > 0 {
		s.Error = contract.Guess(c.error.Value) // a tolerance cannot be judged yet
	}
	return s, err
}

// sizes is what is known of a member B, from the first few probes X.
type sizes struct {
	probes                    int
	answers, stretched, error float64 // ‖AX‖, ‖BX‖ and ‖(A − B)X‖
	norm                      float64 // ‖B‖, or 0 until it is needed
}

// norm estimates ‖A‖, or returns 0 if the probes are too few. A member near A
// is stretched by the probes as A is, and its own norm is known.
func (r *sketchRun) norm(ctx context.Context) (float64, error) {
	i, m := r.chosen.member, r.probes()
	b, err := r.at(i)
	if err != nil {
		return 0, err
	}
	if r.sizes[i] == nil {
		r.sizes[i] = &sizes{}
	}
	s := r.sizes[i]
	bx, err := product(ctx, b, r.scale, r.pairs.X.ColRange(s.probes, m), false)
	if err != nil {
		return 0, r.fault(i, err)
	}
	ax := r.pairs.AX.ColRange(s.probes, m)
	s.probes, s.answers, s.stretched = m, math.Hypot(s.answers, ax.Norm()), math.Hypot(s.stretched, bx.Norm())
	bx.AddScaled(-1, ax)
	if s.error = math.Hypot(s.error, bx.Norm()); s.error >= s.stretched/2 {
		if m < fewestForNorm {
			return 0, nil
		}
		// The error is then much of A, and the luck of the probes cancels in their quotient.
		if e := r.chosen.error; e.Known && e.Value > 0 && s.error > 0 {
			return e.Value * s.answers / s.error, nil
		}
		return s.answers / math.Sqrt(float64(m)), nil
	}
	if s.norm == 0 {
		rough := r.metric()
		rough.accuracy = normAccuracy
		g, err := rough.between(ctx, b, nil)
		if err != nil {
			return 0, err
		}
		s.norm = math.Sqrt(g.squared)
	}
	return s.norm * s.answers / s.stretched, nil
}
