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

// colouring is the default method. A round gives the columns m random colours,
// different within each row of the support and among near neighbours, and
// random signs z. It probes with one vector for each colour and reads off
//
//	B_ij = z_j·(A·X)[i, colour(j)].
//
// That is unbiased, and only the entries that share a colour with a place add
// noise. For a band of s diagonals the expected excess is at most 2s/(m−s+1),
// and far less if entries decay (derived). The first round is widened while that
// pays, and may be enough: see opening. Later ones come in pairs, whose
// disagreement measures the noise: see tally. Where A is nearly of low rank off
// the support, that part is learned and subtracted: see deflator.
type colouring struct {
	problem contract.Problem
	port    port
	support sparse.Support
	mirror  sparse.Mirror
	palette *palette
	rng     *rand.Rand

	opening    *opening // nil before the first round, and from the second on
	width      int      // of the widest round so far
	suspicious bool     // the witnesses saw more than the rounds
	plain      *tally
	deflator   *deflator
	best       *tally
}

func newColouring(p contract.Problem, port port, s sparse.Support, mirror sparse.Mirror, palette *palette) *colouring {
	c := &colouring{
		problem: p, port: port, support: s, mirror: mirror, palette: palette,
		rng: port.Stream("pattern/colours").Rand(), plain: newTally(s, mirror), deflator: newDeflator(p, port, s, mirror, palette.least),
	}
	c.best = c.plain
	return c
}

// widestStage returns the most probes that are sent and held at once. It allows
// more memory where width is known or meant to save products.
func (c *colouring) widestStage(widthPays bool) int {
	p, numbers := c.problem, int64(1<<26)
	if widthPays {
		numbers = 1 << 27
	}
	return max(2*firstWidth(c.palette.least), p.Block, blockWidth(p.Rows, p.Cols, int(min(numbers, p.Memory/32))))
}

func (c *colouring) estimate() []float64 {
	if c.best.values == nil {
		return make([]float64, c.support.Len())
	}
	return c.best.values
}

func (c *colouring) noisy() noisy {
	s, t := c.support, c.best
	answers := make([]float64, s.Rows)
	s.EachRow(func(i int) {
		row := t.values[s.Start[i]:s.Start[i+1]]
		answers[i] = dense.Dot(row, row) + t.energy[i]*max(0, 1-float64(len(row))/float64(t.probes))
	})
	return noisy{values: dense.Copy(t.values), variances: byRow(s, t.energy, 1), scales: byRow(s, answers, 1)}.mirrored(c.mirror)
}

func (c *colouring) step(ctx context.Context, g goal) (evidence, error) {
	e, err := c.advance(ctx, g)
	e.dwarfed = err == nil && c.plain.dwarfed(e.size, c.port.Floor())
	return e, err
}

func (c *colouring) advance(ctx context.Context, g goal) (evidence, error) {
	room, least := c.port.Remaining(), c.palette.least
	switch more, split := c.nextOfOpening(g.noise); {
	case more > 0:
		return c.judge(ctx, more)
	case split > 0:
		return c.widen(ctx, split)
	case room < least:
		return evidence{}, oracle.ErrBudget
	case c.plain.probes > 0:
		return c.nextStage(ctx, g)
	case c.support.Cols <= min(room, c.widestStage(true)) && (c.problem.Untargeted() || c.support.Cols <= 2*firstWidth(least)):
		s, err := c.ask(ctx, c.support.Cols)
		if err != nil {
			return evidence{}, err
		}
		return c.readOff(s[0]), nil
	case c.problem.Untargeted() && room <= min(c.widestStage(true), max(mostSketched, 4*least)):
		return c.onlyRound(ctx, room)
	}
	return c.open(ctx)
}

// ask draws rounds of the given widths and multiplies by them, all at once.
func (c *colouring) ask(ctx context.Context, widths ...int) (s stage, err error) {
	s = make(stage, len(widths))
	for k, m := range widths {
		if s[k], err = c.palette.draw(ctx, c.rng, c.support.Cols, m); err != nil {
			return nil, err
		}
		c.width = max(c.width, m)
	}
	var x, y dense.Mat
	if c.plain.probes == 0 || c.deflator.room > 0 { // the answers outlast this step
		x, y = c.port.Scratch(s.probes(), c.support.Cols)[0], dense.New(c.support.Rows, s.probes())
	} else {
		room := c.port.Scratch(s.probes(), c.support.Cols, c.support.Rows)
		x, y = room[0], room[1]
	}
	for k, r := range s {
		lo := s[:k].probes()
		r.fill(x.ColRange(lo, lo+r.colours), 0, 1)
	}
	if err := c.port.mul(ctx, y, x); err != nil {
		return nil, err
	}
	for k, r := range s {
		lo := s[:k].probes()
		s[k] = r.answered(c.support, y.ColRange(lo, lo+r.colours))
	}
	return s, nil
}

// restart makes a stage the only one in the tally.
func (c *colouring) restart(s ...round) {
	c.plain = newTally(c.support, c.mirror)
	c.plain.add(s)
	c.best = c.plain
}

// onlyRound spends a budget on one round, which sets the columns of a colour
// farthest apart but cannot measure its own noise.
func (c *colouring) onlyRound(ctx context.Context, m int) (evidence, error) {
	s, err := c.ask(ctx, m)
	if err != nil {
		return evidence{}, err
	}
	c.deflator.keep(s)
	c.restart(s...)
	c.plain.measureDirections(s)
	e := c.plain.evidence(c.plain.offEnergy())
	e.assumed = true
	err = c.deflator.polish(ctx, c.plain, &e)
	return e, err
}

// readOff takes a round that gave every column a colour of its own, and is
// therefore exact.
func (c *colouring) readOff(r round) evidence {
	c.restart(r)
	c.deflator.giveUp()
	return evidence{size: squares(c.best.values), off: exactly(c.plain.off.total), freedom: 1, exact: true}
}

func (c *colouring) nextStage(ctx context.Context, g goal) (evidence, error) {
	s, err := c.askStage(ctx, g)
	if err != nil {
		return evidence{}, err
	}
	opening := c.opening
	c.opening, c.suspicious = nil, false
	if s[0].colours >= c.support.Cols {
		return c.readOff(s[0]), nil
	}
	c.deflator.add(s)
	c.plain.add(s)
	c.plain.measureDirections(s)

	off := c.plain.offEnergy()
	e := c.plain.evidence(off)
	c.best = c.plain
	if t := c.deflator.tally; t != nil {
		if deflated := t.evidence(off); deflated.bound+deflated.unlucky < e.bound+e.unlucky {
			c.best, e = t, deflated
		}
	}
	if opening != nil {
		// Any further round exposes what the first two hid.
		hidden := opening.witnesses.hidden(c.plain, c.best.values)
		c.plain.distrust(hidden)
		c.suspicious, e.unlucky = hidden > e.bound/10, e.unlucky+hidden
	}
	e.hopeful = c.deflator.hopeful(c.plain, c.port.Remaining())
	return e, nil
}

func (c *colouring) askStage(ctx context.Context, g goal) (stage, error) {
	if o := c.opening; o != nil {
		if m := o.twinWidth(g.noise); m <= c.port.Remaining() {
			twin, err := c.ask(ctx, m)
			c.plain = newTally(c.support, c.mirror)
			return append(stage{o.round}, twin...), err
		}
	}
	suggested, err := c.deflator.refit(ctx, c.plain, g)
	if err != nil {
		return nil, err
	}
	total, pair := c.stageSize(g.products, suggested)
	if pair {
		return c.ask(ctx, total/2, total-total/2)
	}
	return c.ask(ctx, total)
}

// stageSize returns how many probes to ask next, and whether as two rounds. The
// goal asks for wanted, and the deflator would stop at suggested.
func (c *colouring) stageSize(wanted, suggested int) (total int, pair bool) {
	room, least := c.port.Remaining(), c.palette.least
	// The forecast may be far too high, so grow by steps.
	total, pair = min(wanted, 2*c.plain.probes), true
	switch {
	case c.plain.decays() && c.best == c.plain && c.deflator.prior == nil:
		// Width pays, and the tally is a good enough twin for one wide round.
		total, pair = min(max(wanted, c.width), 3*c.width), false
	case suggested < math.MaxInt:
		total = min(total, suggested)
	case c.problem.Untargeted():
		total = wanted
	}
	if c.problem.Block > 0 {
		total = c.problem.Block
	}
	if c.suspicious || c.plain.lumpy() || c.best.lumpy() {
		// Rounds without spare colours hide a lone entry half of the time, and one
		// stage that outweighed the others could not be corrected by them.
		total, pair = max(min(total, max(c.plain.probes/2, c.problem.Block)), 2*firstWidth(least)), true
	} else if c.deflator.prior != nil {
		total = max(total, c.deflator.trial)
	}
	total = min(max(total, least), c.widestStage(!pair), room)
	if c.problem.Budget > 0 && room-total < least {
		total = room
	}
	if total >= c.support.Cols {
		return c.support.Cols, false
	}
	return total, pair && total >= 2*least
}
