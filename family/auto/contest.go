package auto

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/matprobe/matprobe/family"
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
	problem family.Problem
	norm    float64 // ‖A‖_F
	goal    float64 // the relative error that is good enough
	width   int     // pairs on a side

	fit     func(l family.Learner, tol float64) (family.Fitted, error)
	measure func(family.Model) (family.Estimate, error)

	// pairs are those that fit uses, if surveys of them can spare some fits.
	pairs family.Pairs
	past  *past

	entrants []*entrant
}

// past is what the contests on a growing sketch have shown.
type past struct {
	reached    float64            // an error that some fit has surely reached
	floors     map[string]float64 // of the families that have had a trial
	candidates []family.Candidate // with the latest fit of each
}

func newPast() *past { return &past{reached: math.Inf(1), floors: map[string]float64{}} }

// entrant is one fit. Only one that may still win keeps its model.
type entrant struct {
	family.Fitted
	learner    family.Learner
	parameters int
	error      family.Estimate
}

func (c *contest) meets(e *entrant) bool { return e != nil && e.error.Bound <= c.goal*c.norm }

// room returns the most parameters worth trying: fewer than any success has,
// and no more than half of a dense matrix that is not tiny.
func (c *contest) room() int {
	if w := c.winner(); c.meets(w) {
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

func (c *contest) run(ctx context.Context) error {
	for _, l := range ladders(c.problem) {
		if err := c.climb(ctx, l); err != nil {
			return err
		}
	}
	for _, e := range c.entrants {
		c.past.reached = min(c.past.reached, e.error.Bound)
		others := slices.DeleteFunc(c.past.candidates, func(old family.Candidate) bool { return old.Family == e.Family })
		c.past.candidates = append(others, family.Candidate{Family: e.Family, Parameters: e.parameters, Relative: c.relative(e)})
	}
	return nil
}

// hopeless reports whether a fit with so large an error could neither meet the
// goal nor win without it. To beat a smaller model it must be clearly better.
func (c *contest) hopeless(l family.Learner, floor float64) bool {
	w, bar := c.winner(), tie*min(c.leastError(), c.past.reached)
	if w == nil {
		return false
	}
	if l.Cost().Parameters > w.parameters {
		bar = min(bar, w.error.Value/tie)
	}
	return floor > max(1.1*c.goal*c.norm, bar)
}

// climb tries growing sizes until one meets the goal or is too large, and then
// bisects for the least that meets it.
func (c *contest) climb(ctx context.Context, l ladder) error {
	largest := min(l.largest(c.width), c.problem.Rows, c.problem.Cols)
	below, above, bisecting := 0, largest+1, false
	look := sync.OnceValues(func() (survey, error) {
		if l.survey == nil || c.pairs.X.Empty() {
			return survey{}, nil
		}
		return l.survey(ctx, c, largest)
	})
	for below+1 < above {
		size := min(below+1+below/2, above-1)
		if bisecting {
			size = (below + above) / 2
		}
		f, aim := l.rung(size)
		e, skipped, err := c.try(ctx, f, aim*c.goal, size, look)
		switch {
		case err != nil && !errors.Is(err, family.ErrTooFewPairs):
			return err
		case skipped:
			below = size
		case e == nil && !c.meets(c.winner()):
			return context.Cause(ctx)
		case e == nil || c.meets(e):
			above, bisecting = size, true
		case aim > 0 && e.error.Value > 1.2*c.goal*c.norm:
			return nil // aiming lower cannot help a fit that lacks data
		default:
			below = size
		}
	}
	return context.Cause(ctx)
}

// try enters one size of a ladder, unless its survey shows that to be hopeless.
// The entrant is nil if the family cannot serve this problem or is too large.
func (c *contest) try(ctx context.Context, f family.Family, tol float64, size int, look func() (survey, error)) (e *entrant, skipped bool, err error) {
	learner := c.prepare(ctx, f, tol)
	if learner == nil {
		return nil, false, nil
	}
	s, err := look()
	if err != nil {
		return nil, false, err
	}
	var fitted family.Fitted
	switch {
	case s.floors != nil && c.hopeless(learner, s.floors[size-1]):
		return nil, true, nil
	case s.fit != nil:
		fitted, err = s.fit(size)
	default:
		fitted, err = c.fit(learner, tol)
	}
	if err == nil {
		e, err = c.enter(f, learner, fitted)
	}
	return e, false, err
}

// prepare returns nil if the family cannot serve this problem, or is too large.
func (c *contest) prepare(ctx context.Context, f family.Family, tol float64) family.Learner {
	p := c.problem.For(f)
	p.Tol, p.Budget = tol, max(c.width, 1)
	// The one family that sizes itself takes no fewer numbers than this.
	parameters := 7 * p.Sides() * p.Rows / 2
	if f.Info().Unsized && parameters > c.room() {
		return nil
	}
	learner, refusal := f.Prepare(ctx, p)
	if refusal != nil || !f.Info().Unsized && learner.Cost().Parameters > c.room() && len(c.entrants) > 0 {
		return nil
	}
	return learner
}

// enter measures a fit. It returns nil if the fit is too large.
func (c *contest) enter(f family.Family, learner family.Learner, fitted family.Fitted) (e *entrant, err error) {
	fitted.Family = cmp.Or(fitted.Family, f.String())
	e = &entrant{Fitted: fitted, learner: learner, parameters: fitted.Model.Parameters()}
	if e.parameters > c.room() && len(c.entrants) > 0 {
		return nil, nil
	}
	if e.error, err = c.measure(fitted.Model); err != nil || math.IsNaN(e.error.Value) {
		return nil, err
	}
	c.entrants = append(c.entrants, e)
	for _, loser := range c.entrants {
		if loser != c.winner() && loser.error.Value > tie*c.leastError() {
			loser.Model = nil
		}
	}
	return e, nil
}

// result returns the winner, with the list of all that were tried.
func (c *contest) result() family.Fitted {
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
	return fitted
}

func (c *contest) relative(e *entrant) float64 {
	if e.error.Value == 0 {
		return 0
	}
	return min(e.error.Value/c.norm, math.MaxFloat64)
}
