package pattern

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/sparse"
)

// colouring is the default method: probing by graph colouring, with random signs.
//
// A round gives the columns m random colours, different within each row of the support
// and among near neighbours, and signs z. Probe c holds the signs of the columns of
// colour c, and
//
//	B_ij = z_j·(A·X)[i, colour(j)].
//
// That is unbiased. Its variance comes from the entries off the support that collide
// with a place, by having its colour. For a band of s diagonals the expected excess is at
// most 2s/(m−s+1), and far less if entries decay (derived). A run goes so:
//
//  1. Ask one round, and a few held-out Gaussian probes that estimate its variance.
//  2. While that estimate says that it pays, refine the round's colours: see [firstRound].
//  3. Ask a second round. From then on the disagreement of rounds measures the
//     variance, and they are averaged: see [average].
//  4. Ask more rounds, in pairs or one wide one at a time. If A has low stable rank off
//     the support, subtract a low-rank control variate from them: see [deflator].
//
// After each step, [assessment] turns the variance into the bounds on which the driver stops.
// A matrix with few columns, or a modest budget and no target, gets [colouring.onlyRound] instead.
type colouring struct {
	problem  contract.Problem
	part     submatrix
	support  sparse.Support
	mirror   symmetry
	colourer *colourer
	rng      *rand.Rand

	first      *firstRound // nil before the first round, and from the second on
	width      int         // the most colours in a round so far
	undeflated *average    // of all rounds
	deflator   *deflator
	chosen     *average // that one or the deflator's, whichever has the lower bound
}

func newColouring(p contract.Problem, part submatrix, s sparse.Support, mirror symmetry, colourer *colourer) *colouring {
	c := &colouring{
		problem: p, part: part, support: s, mirror: mirror, colourer: colourer,
		rng: part.Stream("pattern/colours").Rand(), undeflated: newAverage(s, mirror), deflator: newDeflator(p, part, s, mirror, colourer.least),
	}
	c.chosen = c.undeflated
	return c
}

func (c *colouring) step(ctx context.Context, g goal) (e assessment, err error) {
	room, least, columns := c.part.Remaining(), c.colourer.least, c.support.Cols
	untargeted := c.problem.Untargeted()
	switch heldOut, refined := c.planFirstRound(g.variance); {
	case heldOut > 0:
		e, err = c.assessFirstRound(ctx, heldOut)
	case refined > 0:
		e, err = c.refineFirstRound(ctx, refined)
	case room < least:
		err = oracle.ErrBudget
	case c.undeflated.probes > 0:
		e, err = c.addStage(ctx, g)
	case columns <= min(room, c.mostAtOnce(true)) && (untargeted || columns <= 2*firstWidth(least)):
		e, err = c.onlyRound(ctx, columns)
	case untargeted && room <= min(c.mostAtOnce(true), max(mostSketched, 4*least)):
		e, err = c.onlyRound(ctx, room)
	default:
		e, err = c.askFirstRound(ctx)
	}
	e.hugeRows = err == nil && c.undeflated.hugeRows(e.size, c.part.Floor())
	return e, err
}

// addStage asks the next rounds, and assesses the better of the two averages.
func (c *colouring) addStage(ctx context.Context, g goal) (assessment, error) {
	s, err := c.askStage(ctx, g)
	if err != nil {
		return assessment{}, err
	}
	first := c.first
	c.first = nil
	if s[0].colours >= c.support.Cols {
		return c.exact(s[0]), nil
	}
	c.deflator.add(s)
	c.undeflated.add(s)
	c.undeflated.measureStableRank(s)

	off := c.undeflated.offEnergy()
	e := c.undeflated.assess(off)
	c.chosen = c.undeflated
	if a := c.deflator.average; a != nil {
		if deflated := a.assess(off); deflated.bound < e.bound {
			c.chosen, e = a, deflated
		}
	}
	if first != nil {
		// Any further round exposes what the first two both hid.
		e.undetected = first.heldOut.undetected(c.undeflated, c.chosen.values)
		c.undeflated.addVariance(e.undetected)
	}
	e.accelerating = c.deflator.mayPay(c.undeflated, c.part.Remaining())
	return e, nil
}

// askStage asks a second round to pair with the first, or else a new stage.
func (c *colouring) askStage(ctx context.Context, g goal) (stage, error) {
	if f := c.first; f != nil {
		if m := f.secondWidth(g.variance); m <= c.part.Remaining() {
			second, err := c.ask(ctx, m)
			c.undeflated = newAverage(c.support, c.mirror)
			return append(stage{f.round}, second...), err
		}
	}
	untilRefit, err := c.deflator.refit(ctx, c.undeflated, g)
	if err != nil {
		return nil, err
	}
	total, pair := c.stageSize(g.products, untilRefit)
	if pair {
		return c.ask(ctx, total/2, total-total/2)
	}
	return c.ask(ctx, total)
}

// stageSize returns how many probes the next [stage] has, and whether as two rounds. Stages grow
// faster than other sketches, since a wide round is better than several narrow ones.
func (c *colouring) stageSize(forecast, untilRefit int) (total int, pair bool) {
	room, least := c.part.Remaining(), c.colourer.least
	total, pair = min(forecast, 2*c.undeflated.probes), true
	switch {
	case c.undeflated.decays() && c.chosen == c.undeflated && c.deflator.untested == nil:
		// Width pays, and the average so far can measure one wide round.
		total, pair = min(max(forecast, c.width), 3*c.width), false
	case untilRefit < math.MaxInt:
		total = min(total, untilRefit)
	case c.problem.Untargeted():
		total = forecast
	}
	if c.problem.Block > 0 {
		total = c.problem.Block
	}
	if c.undeflated.concentrated() || c.chosen.concentrated() {
		// Rounds without spare colours hide a lone entry half of the time, and one
		// stage that outweighed the others could not be corrected by them.
		total, pair = max(min(total, max(c.undeflated.probes/2, c.problem.Block)), 2*firstWidth(least)), true
	} else if c.deflator.untested != nil {
		total = max(total, c.deflator.leastTest)
	}
	total = min(max(total, least), c.mostAtOnce(!pair), room)
	if c.problem.Budget > 0 && room-total < least {
		total = room
	}
	if total >= c.support.Cols {
		return c.support.Cols, false
	}
	return total, pair && total >= 2*least
}

// mostAtOnce returns the most probes that are sent and held at once. One round gets
// more memory than a pair, since its width saves products.
func (c *colouring) mostAtOnce(oneRound bool) int {
	p, numbers := c.problem, int64(1<<26)
	if oneRound {
		numbers = 1 << 27
	}
	return max(2*firstWidth(c.colourer.least), p.Block, blockWidth(p.Rows, p.Cols, int(min(numbers, p.Memory/32))))
}

// ask draws rounds of the given widths and multiplies by them, all at once.
func (c *colouring) ask(ctx context.Context, widths ...int) (s stage, err error) {
	s = make(stage, len(widths))
	for k, m := range widths {
		if s[k], err = c.colourer.draw(ctx, c.rng, c.support.Cols, m); err != nil {
			return nil, err
		}
		c.width = max(c.width, m)
	}
	var x, y dense.Mat
	if c.undeflated.probes == 0 || c.deflator.room > 0 { // the answers outlast this step
		x, y = c.part.Scratch(s.probes(), c.support.Cols)[0], c.problem.Field.New(c.support.Rows, s.probes())
	} else {
		room := c.part.Scratch(s.probes(), c.support.Cols, c.support.Rows)
		x, y = room[0], room[1]
	}
	for k, r := range s {
		lo := s[:k].probes()
		r.fill(x.ColRange(lo, lo+r.colours), 0, 1)
	}
	if err := c.part.ApplyInto(ctx, y, x, false); err != nil {
		return nil, err
	}
	for k, r := range s {
		lo := s[:k].probes()
		s[k] = r.answered(c.support, y.ColRange(lo, lo+r.colours))
	}
	return s, nil
}

// resetAverage makes a round the only one in the average.
func (c *colouring) resetAverage(r round) {
	c.undeflated = newAverage(c.support, c.mirror)
	c.undeflated.add(stage{r})
	c.chosen = c.undeflated
}

// onlyRound spends everything on one round, which sets the columns of a colour
// farthest apart but cannot measure its own variance.
func (c *colouring) onlyRound(ctx context.Context, m int) (assessment, error) {
	s, err := c.ask(ctx, m)
	if err != nil {
		return assessment{}, err
	}
	if m == c.support.Cols {
		return c.exact(s[0]), nil
	}
	c.deflator.keep(s)
	c.resetAverage(s[0])
	c.undeflated.measureStableRank(s)
	e := c.undeflated.assess(c.undeflated.offEnergy())
	e.assumed = true
	err = c.deflator.deflateOnlyRound(ctx, c.undeflated, &e)
	return e, err
}

// exact takes a round that gave every column a colour of its own.
func (c *colouring) exact(r round) assessment {
	c.resetAverage(r)
	c.deflator.giveUp()
	return assessment{size: squares(c.chosen.values), off: exactly(c.undeflated.off.total), freedom: 1, exact: true}
}

func (c *colouring) estimate() []float64 {
	if c.chosen.values == nil {
		return c.support.Zeros(c.problem.Field)
	}
	return c.chosen.values
}

func (c *colouring) unbiased() unbiased {
	s, a := c.support, c.chosen
	answers := make([]float64, s.Rows)
	s.EachRow(func(i int) {
		answers[i] = s.RowSquares(a.values, i) + a.rowEnergy[i]*max(0, 1-float64(len(s.Row(i)))/float64(a.probes))
	})
	return unbiased{values: dense.Copy(a.values), variances: byRow(s, a.rowEnergy, 1), scales: byRow(s, answers, 1)}.mirrored(c.mirror)
}
