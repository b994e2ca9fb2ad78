package pattern

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
)

// opening is the first round of a colouring, until its twin is asked. While the
// witnesses can measure it, it may be widened instead, and may be all it takes.
type opening struct {
	round
	witnesses witnesses
	*finding      // nil if they cannot
	tries     int // splits that were meant to be the last

	earlier []narrower // the widths that it has had, from the first
	ceiling float64    // on its noise, going by what the last split removed; +Inf before any
}

// narrower is an earlier width of the first round, and how much more noise it had.
type narrower struct {
	colours int
	removed float64
}

// firstWidth returns the colours of the first round: enough spare ones that two
// rounds seldom hide the same entry, and that a member is recognised.
func firstWidth(least int) int { return least + max(3, least/8) }

// witnessCount returns how many Gaussian probes follow the first round. A tolerance
// gets enough of them to be met without a second.
func witnessCount(p contract.Problem) int {
	if p.Tol > 0 {
		return 4
	}
	return 2
}

// open asks one round and the witnesses.
func (c *colouring) open(ctx context.Context) (evidence, error) {
	room, least := c.port.Remaining(), c.palette.least
	extra := min(witnessCount(c.problem), room-least)
	m := room - extra
	if m/2 >= least {
		m = min(max(firstWidth(least), c.problem.Block), m/2)
	}
	s, err := c.ask(ctx, m)
	if err != nil {
		return evidence{}, err
	}
	c.opening = &opening{round: s[0], ceiling: math.Inf(1), witnesses: witnesses{port: c.port, support: c.support, stream: c.port.Stream("pattern/witness")}}
	c.restart(s...)
	return c.judge(ctx, extra)
}

// judge adds so many witnesses, and measures the first round by them all.
func (c *colouring) judge(ctx context.Context, more int) (e evidence, err error) {
	o := c.opening
	if more > 0 {
		err = o.witnesses.add(ctx, more)
	}
	if err == nil {
		e, o.finding = o.witnesses.judge(o.round, c.plain)
	}
	return e, err
}

// nextOfOpening returns how many witnesses to add or how many colours to split,
// for the given allowance of noise. Both are 0 if it is time for the twin.
func (c *colouring) nextOfOpening(allowed float64) (more, split int) {
	o, room := c.opening, c.port.Remaining()
	if o == nil || o.finding == nil || o.bound <= allowed || c.problem.Block > firstWidth(c.palette.least) {
		return 0, 0
	}
	m, block := o.colours, max(c.problem.Block, 1)
	split = min((o.toSplit(allowed)+block-1)/block*block, m)
	// Leave room for a twin, unless this step may be the last.
	if split > min(room, c.widestStage(true)-m, c.support.Cols/2-m) || split == m && room < 3*m {
		split = 0
	}
	enough := o.surer < 0.9*allowed && o.surer+o.likely()-o.noise < allowed
	if o.witnesses.x.Cols == 2 && room >= 2 && enough && (split == 0 || split > 2) {
		return 2, 0
	}
	return 0, split
}

// likely returns the noise to plan with: that of entries which do not decay,
// unless the witnesses clearly say otherwise.
func (f *finding) likely() float64 {
	if math.Abs(f.noise-f.flat) < 2*f.deviation {
		return f.flat
	}
	return f.noise
}

// toSplit returns how many colours are worth splitting. If they should be enough
// to end the run, it counts that as a try.
func (o *opening) toSplit(allowed float64) int {
	if o.noise > o.ceiling+o.deviation {
		return 0 // the witnesses err on the high side, and always will
	}
	// Splitting them all halves flat noise, and removes nearly all of what decays.
	noise, slack := o.likely(), o.bound-o.noise
	fall := max(noise-o.deviation, 0) * (1 - min(noise/o.flat, 1)/2)
	switch count := float64(o.colours) * (noise + slack - allowed) / fall; {
	case count < 1.2*float64(o.twinWidth(allowed)) && slack < 0.8*allowed && o.tries < 2:
		o.tries++
		return min(max(1, int(math.Ceil(count))), o.colours)
	case min(o.noise-o.deviation, o.ceiling) < 1.45*allowed:
		return 0 // a twin halves the noise too, and measures it better
	case len(o.earlier) == 0 || noise < 0.8*o.flat: // slow decay shows only at some width
		return o.colours
	}
	return 0
}

// twinWidth returns the colours of the second round. The mean of two rounds has
// a quarter of the sum of their noise, so it may do with fewer than the first.
func (o *opening) twinWidth(allowed float64) int {
	if o.finding == nil || len(o.earlier) == 0 {
		return o.colours
	}
	own, width := min(o.likely()+o.deviation, 1.25*o.ceiling), o.colours
	room := 4*allowed/usualMargin - own
	if room > o.flat {
		width = max(o.earlier[0].colours, int(math.Ceil(float64(o.colours)*o.flat/room)))
	}
	for _, e := range o.earlier {
		if own+e.removed < room {
			return min(width, e.colours)
		}
	}
	return width
}

// widen splits some colours of the first round.
func (c *colouring) widen(ctx context.Context, count int) (evidence, error) {
	o, m := c.opening, c.opening.colours
	wide, parents := o.widened(count)
	x, y := c.port.Scratch(count, c.support.Cols)[0], dense.New(c.support.Rows, wide.colours)
	wide.fill(x, m, 1)
	if err := c.port.mul(ctx, y.ColRange(m, wide.colours), x); err != nil {
		return evidence{}, err
	}
	o.answers(c.support, y.ColRange(0, m))
	c.support.EachRow(func(i int) {
		row := y.Row(i)
		for k, parent := range parents {
			row[parent] -= row[m+k]
		}
	})
	o.round, c.width = wide.answered(c.support, y), wide.colours
	before := c.plain.values
	c.restart(o.round)

	removed := squares(difference(before, c.plain.values))
	o.earlier = append(o.earlier, narrower{colours: m})
	for k := range o.earlier {
		o.earlier[k].removed += removed
	}
	// A split removes at least half of a colour's noise, unless entries grow with distance.
	o.ceiling = removed * (2*float64(m)/float64(count) - 1)
	return c.judge(ctx, 0)
}
