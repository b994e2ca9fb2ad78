package butterfly

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// prober asks for products with Gaussian probes that are zero outside one node.
type prober struct {
	oracle     *oracle.Oracle
	stream     *random.Stream
	conjugates bool      // any symmetry is the plain one of a complex matrix, whose two sides are conjugates
	reversed   reversal  // the order of the probes and the answers
	x, y       []float64 // room for a block of probes, all zero between calls, and for its answers
}

// request is probes on the indices from lo on, and then their answers.
type request struct {
	lo              int
	probes, answers dense.Mat
}

func (p *prober) request(lo, hi, width int) request {
	return request{lo: lo, probes: p.stream.GaussianIn(p.oracle.Field(), hi-lo, width)}
}

// batchWidth returns how many products are worth sending together.
func (p *prober) batchWidth() int { return batchWidth(p.oracle.Dims()) }

func batchWidth(rows, cols int) int { return max(1, min(64, 1<<22/max(rows, cols))) }

// send answers the requests in one block of products, with A for the row side
// and with Aᵀ for the column side. The answers last until the next call.
func (p *prober) send(ctx context.Context, side int, requests []request) error {
	width := 0
	for _, r := range requests {
		width += r.probes.Cols
	}
	out, in := p.oracle.Dims()
	field := p.oracle.Field()
	if size := field.Planes() * max(out, in) * width; len(p.x) < size {
		p.x, p.y = make([]float64, size+size/2), make([]float64, size+size/2)
	}
	if side == colSide {
		out, in = in, out
	}
	x, y := field.Wrap(in, width, p.x), field.Wrap(out, width, p.y)
	first := 0
	for k, r := range requests {
		end := first + r.probes.Cols
		place := x.Slice(r.lo, r.lo+r.probes.Rows, first, end)
		place.CopyFrom(r.probes)
		defer place.Zero()
		requests[k].answers, first = y.ColRange(first, end), end
	}
	return p.reversed.around(side, y, x, func(y, x dense.Mat) error { return p.oracle.ApplyInto(ctx, y, x, side == colSide) })
}

// worthStarting reports whether to begin on that many products. If the oracle
// does not allow them all, it may yet, but only where products spent make
// reading the matrix cheaper.
func (p *prober) worthStarting(products int) bool {
	o := p.oracle
	return products <= o.Remaining() || o.Spent() == 0 || o.ReadCost() < min(o.Dims())
}

// fellSlowly reports whether an error fell too little, over some more probes,
// to be that of a quickly decaying spectrum.
func fellSlowly(before, after float64, probes int) bool {
	return after*math.Pow(slowGain, float64(probes)) > before
}

// stride returns how many probes to add to a sketch whose squared error is over
// its goal by a factor. It takes the spectrum to decay quickly from here on,
// unless it was just seen not to, so it seldom overshoots.
func stride(width int, over float64, slow bool) int {
	least, most := 1.0, float64(max(2, width/2))
	if slow {
		least = max(1, float64(width/4))
	}
	steps := math.Round(math.Log(over) / math.Log(gainPerProbe))
	if math.IsNaN(steps) {
		return int(least)
	}
	return int(max(least, min(steps, most)))
}
