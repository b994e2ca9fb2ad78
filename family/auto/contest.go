package auto

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
)

const (
	// roundingLevel is the relative error at which a model counts as exact.
	roundingLevel = 1e-13

	// tie is the factor by which errors may differ and leave the choice to size.
	tie = 1.05

	// useless is the relative error past which a model is said not to fit.
	useless = 0.5
)

// contest fits the candidates to one set of data and compares them.
type contest struct {
	problem contract.Problem
	norm    float64 // ‖A‖_F
	goal    float64 // the relative error that is good enough
	width   int     // pairs on a side
	ladders []ladder

	fit     func(l contract.Learner, pairs contract.Pairs, tol float64) (contract.Fitted, error)
	measure func(family.Model) (contract.Estimate, error)

	pairs    contract.Pairs // to fit
	matrix   dense.Mat      // to project, in their place
	blind    bool           // the pairs cannot be surveyed
	gaussian bool           // their inputs are
	past     *past

	surveys  map[int]survey // by ladder
	entrants []*entrant
	tied     float64 // the error that will do, once the goal has proved out of reach
}

// past is what the contests on a growing sketch have shown.
type past struct {
	width      int                // of the last
	guess      float64            // the least error that a fit has reached or a survey has promised
	floors     map[string]float64 // of the families that have had a trial
	candidates []family.Candidate // with the latest fit of each
}

func newPast() *past { return &past{guess: math.Inf(1), floors: map[string]float64{}} }

// entrant is one fit. Only one that may still win keeps its model.
type entrant struct {
	contract.Fitted
	asked      family.Family // if it is the fit of a rung to all its pairs
	learner    contract.Learner
	parameters int
	error      contract.Estimate
}

func (c *contest) meets(e *entrant) bool { return e != nil && e.error.Bound <= c.goal*c.norm }

// suffices reports whether only a smaller model could be preferred to e.
func (c *contest) suffices(e *entrant) bool { return c.meets(e) || e != nil && e.error.Value <= c.tied }

// target returns the error that suffices.
func (c *contest) target() float64 { return max(c.goal*c.norm, c.tied) }

// room returns the most parameters worth trying: fewer than any success has,
// and no more than half of a dense matrix that is not tiny.
func (c *contest) room() int {
	if w := c.winner(); c.suffices(w) {
		return w.parameters - 1
	}
	return max(c.problem.Rows*c.problem.Cols/2, 1<<13)
}

// winner returns the smallest entrant that meets the goal, or else the smallest
// of the most accurate. It is nil if there are none.
func (c *contest) winner() (best *entrant) {
	least, met := c.leastError(), slices.ContainsFunc(c.entrants, c.meets)
	for _, e := range c.entrants {
		eligible := c.meets(e) || !met && e.error.Value <= tie*least
		if eligible && (best == nil || e.parameters < best.parameters) {
			best = e
		}
	}
	return best
}

func (c *contest) leastError() float64 {
	least := math.Inf(1)
	for _, e := range c.entrants {
		least = min(least, e.error.Value)
	}
	return least
}

// run seeks, and settles if that fails.
func (c *contest) run(ctx context.Context) error {
	if err := c.seek(ctx); err != nil {
		return err
	}
	return c.settle(ctx)
}

// seek looks for the smallest model that suffices. It passes over a ladder that an
// earlier contest has given all the pairs that it takes.
func (c *contest) seek(ctx context.Context) error {
	for k, l := range c.ladders {
		if c.past.width >= l.mostPairs && c.tied == 0 {
			continue
		}
		if err := c.climb(ctx, k); err != nil {
			return err
		}
	}
	c.past.width = c.width
	return nil
}

// settle follows a seek that has missed the goal. It finds the most accurate
// model, trying the most promising ladder first, and then the smallest that ties.
func (c *contest) settle(ctx context.Context) error {
	if c.meets(c.winner()) || c.tied > 0 {
		return nil
	}
	type start struct {
		ladder, size int
		floor        float64
	}
	var starts []start
	for k := range c.ladders {
		s, err := c.look(ctx, k)
		if err != nil {
			return err
		}
		best := start{k, 0, math.Inf(1)}
		for size := 1; size <= s.largest && c.prepare(ctx, c.ladders[k].rung(size), 0) != nil; size++ {
			if floor := c.floor(k, size); floor <= best.floor {
				best.size, best.floor = size, floor
			}
		}
		starts = append(starts, best)
	}
	slices.SortStableFunc(starts, func(a, b start) int { return cmp.Compare(a.floor, b.floor) })
	for _, s := range starts {
		// A survey makes too little of the noise in a large fit, so step down while that pays.
		for size, last := s.size, math.Inf(1); size > 0 && c.floor(s.ladder, size) < tie*c.leastError(); size = size * 2 / 3 {
			e, err := c.try(ctx, s.ladder, size)
			if err != nil {
				return err
			}
			if e != nil && e.error.Value >= last {
				break
			} else if e != nil {
				last = e.error.Value
			}
		}
	}
	c.tied = tie * c.leastError()
	return c.seek(ctx)
}

// floor returns a hopeful guess at the error of one size of a ladder. For a family
// that sizes itself, it comes from its last fit.
func (c *contest) floor(k, size int) float64 {
	if f := c.ladders[k].unsized; f != nil {
		return c.past.floors[f.String()]
	}
	return c.surveys[k].floor(size)
}

// hopeless reports whether a fit with that floor could not suffice.
func (c *contest) hopeless(floor float64) bool { return len(c.entrants) > 0 && floor > 1.1*c.target() }

// look returns the survey of a ladder, which is empty if its least size is too large.
func (c *contest) look(ctx context.Context, k int) (s survey, err error) {
	l := c.ladders[k]
	if s, done := c.surveys[k]; done || c.prepare(ctx, l.rung(1), 0) == nil {
		return s, nil
	}
	width := min(c.width, l.mostPairs)
	if !c.matrix.Empty() {
		width = c.width
	}
	largest := min(l.largest(width), c.problem.Rows, c.problem.Cols)
	if largest > 0 && l.survey != nil && !c.blind {
		if s, err = l.survey(ctx, c, c.pairsFor(l), largest); errors.Is(err, family.ErrTooFewPairs) {
			largest, err = 0, nil
		}
	}
	if s.largest = largest; len(s.floors) > 0 {
		s.largest = len(s.floors)
	}
	if len(s.floors) > 1 { // the floor of a single size is only a bound
		c.past.guess = min(c.past.guess, slices.Min(s.floors))
	}
	c.surveys[k] = s
	return s, err
}

// pairsFor returns as many of the pairs as a ladder takes.
func (c *contest) pairsFor(l ladder) contract.Pairs {
	first := func(m dense.Mat) dense.Mat { return m.ColRange(0, min(m.Cols, l.mostPairs)) }
	return contract.Pairs{X: first(c.pairs.X), AX: first(c.pairs.AX), Y: first(c.pairs.Y), ATY: first(c.pairs.ATY)}
}

// climb starts at the least size that is not hopeless, goes up in growing steps until
// one suffices or is too large, and then bisects for the least that suffices.
func (c *contest) climb(ctx context.Context, k int) error {
	s, err := c.look(ctx, k)
	if err != nil || s.largest < 1 {
		return err
	}
	if c.ladders[k].unsized != nil {
		return c.aim(ctx, k)
	}
	for below, above, step := 0, s.largest+1, 1; below+1 < above; {
		size := min(below+step, above-1)
		if above <= s.largest {
			size = (below + above) / 2
		}
		if c.hopeless(s.floor(size)) {
			below = size
			continue
		}
		switch e, err := c.try(ctx, k, size); {
		case err != nil:
			return err
		case e == nil && !c.suffices(c.winner()):
			return context.Cause(ctx)
		case e == nil || c.suffices(e):
			above = size
		default:
			below, step = size, max(2*step, size/8)
		}
	}
	return context.Cause(ctx)
}

// aim fits a family that sizes itself, to falling shares of the target.
func (c *contest) aim(ctx context.Context, k int) error {
	l := c.ladders[k]
	if c.tied > 0 && c.hopeless(c.floor(k, 0)) {
		return nil
	}
	c.past.floors[l.unsized.String()] = 0
	for _, share := range []float64{0.85, 0.6, 0.3} {
		tol := share * max(c.goal, c.tied/c.norm)
		e, err := c.compete(ctx, l.unsized, tol, func(learner contract.Learner) (contract.Fitted, error) { return c.fit(learner, c.pairsFor(l), tol) })
		if e != nil && e.error.Value > 1.2*c.target() {
			c.past.floors[l.unsized.String()] = e.error.Value / 2
		}
		// Aiming lower cannot help a fit that lacks data.
		if e == nil || err != nil || c.suffices(e) || e.error.Value > 1.2*c.target() {
			return err
		}
	}
	return nil
}

// try enters one size of a ladder, unless it has been entered already.
func (c *contest) try(ctx context.Context, k, size int) (*entrant, error) {
	l, s := c.ladders[k], c.surveys[k]
	f := l.rung(size)
	if at := slices.IndexFunc(c.entrants, func(e *entrant) bool { return e.asked == f }); at >= 0 {
		return c.entrants[at], nil
	}
	e, err := c.compete(ctx, f, 0, func(learner contract.Learner) (contract.Fitted, error) {
		if s.fit != nil {
			return s.fit(ctx, size)
		}
		return c.fit(learner, c.pairsFor(l), 0)
	})
	if e != nil {
		e.asked = f
	}
	return e, err
}

// compete enters a fit of f. The entrant is nil if the family cannot serve this
// problem, is too large or has too few pairs.
func (c *contest) compete(ctx context.Context, f family.Family, tol float64, fit func(contract.Learner) (contract.Fitted, error)) (*entrant, error) {
	learner := c.prepare(ctx, f, tol)
	if learner == nil {
		return nil, nil
	}
	fitted, err := fit(learner)
	if errors.Is(err, family.ErrTooFewPairs) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return c.enter(f, learner, fitted)
}

// prepare returns nil if the family cannot serve this problem, or is too large.
func (c *contest) prepare(ctx context.Context, f family.Family, tol float64) contract.Learner {
	p := c.problemFor(f, tol)
	// The one family that sizes itself takes no fewer numbers than this.
	parameters := 7 * p.Sides() * p.Rows / 2
	if f.Info().Unsized && parameters > c.room() {
		return nil
	}
	learner, refusal := contract.Prepare(ctx, f, p)
	if refusal != nil || !f.Info().Unsized && learner.Cost().Parameters > c.room() && len(c.entrants) > 0 {
		return nil
	}
	return learner
}

func (c *contest) problemFor(f family.Family, tol float64) contract.Problem {
	p := c.problem.For(f)
	p.Tol, p.Budget = tol, max(c.width, 1)
	return p
}

// enter measures a fit. It returns nil if the fit is too large.
func (c *contest) enter(f family.Family, learner contract.Learner, fitted contract.Fitted) (e *entrant, err error) {
	fitted.Family = cmp.Or(fitted.Family, f.String())
	e = &entrant{Fitted: fitted, learner: learner, parameters: fitted.Model.Parameters()}
	if e.parameters > c.room() && len(c.entrants) > 0 {
		return nil, nil
	}
	if e.error, err = c.measure(fitted.Model); err != nil || math.IsNaN(e.error.Value) {
		return nil, err
	}
	c.entrants, c.past.guess = append(c.entrants, e), min(c.past.guess, e.error.Value)
	others := slices.DeleteFunc(c.past.candidates, func(old family.Candidate) bool { return old.Family == e.Family })
	c.past.candidates = append(others, family.Candidate{Family: e.Family, Parameters: e.parameters, Relative: c.relative(e)})
	for _, loser := range c.entrants {
		if loser != c.winner() && loser.error.Value > tie*c.leastError() {
			loser.Model = nil
		}
	}
	return e, nil
}

// result returns the winner, with the list of all that were tried.
func (c *contest) result() contract.Fitted {
	w := c.winner()
	fitted := w.Fitted
	fitted.Method, fitted.Notes = "", slices.Clone(w.Notes)
	fitted.Candidates = slices.Clone(c.past.candidates)
	slices.SortStableFunc(fitted.Candidates, func(a, b family.Candidate) int { return a.Parameters - b.Parameters })
	if relative := c.relative(w); !c.meets(w) && (c.problem.Tol > 0 && relative > c.problem.Tol || relative > useless) {
		fitted.Notes = append(fitted.Notes, fmt.Sprintf(
			"nothing fits: no family came nearer than %s, with a relative error of %.3g; another ordering (see points), more products or a family that auto does not try may help",
			w.Family, relative))
	}
	if p := c.problem; !p.Transpose && (c.relative(w) > roundingLevel || !c.matrix.Empty()) {
		fitted.Notes = append(fitted.Notes, "a transpose would help, since lowrank, hss and the sums need one: supply it, or declare the operator symmetric if it is")
	}
	return fitted
}

func (c *contest) relative(e *entrant) float64 {
	if e.error.Value == 0 {
		return 0
	}
	return min(e.error.Value/c.norm, math.MaxFloat64)
}
