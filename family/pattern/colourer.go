package pattern

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sparse"
)

// colourer draws colourings of one support.
type colourer struct {
	least int // the fewest colours that it can do with

	// base is a colouring with that many, and byRow and byColumn are the support
	// and its transpose. All are empty if any least successive columns may
	// simply be given different colours.
	base            []int32
	byRow, byColumn sparse.Support
}

// newColourer returns a colourer for s, or nil if it would need so many colours
// that regression is cheaper.
func newColourer(ctx context.Context, s sparse.Support) (*colourer, error) {
	const mostVisits = 1 << 33
	widest, extent, work := s.Widest(), 1, 0.0
	for i := range s.Rows {
		if row := s.Row(i); len(row) > 0 {
			extent = max(extent, int(row[len(row)-1]-row[0])+1)
			work += float64(len(row)) * float64(len(row))
		}
	}
	if 4*extent <= 5*widest || 2*widest >= s.Cols {
		return &colourer{least: extent}, nil
	}
	if work > mostVisits || widest == 0 {
		return nil, nil
	}
	p := &colourer{base: make([]int32, s.Cols), byRow: s}
	p.byColumn, _ = s.T()
	takenBy := slices.Repeat([]int{-1}, 3*widest+1)
	for j := range s.Cols {
		if j%1024 == 0 && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		for _, i := range p.byColumn.Row(j) {
			for _, k := range s.Row(int(i)) {
				if int(k) >= j {
					break
				}
				takenBy[p.base[k]] = j
			}
		}
		c := slices.IndexFunc(takenBy, func(by int) bool { return by != j })
		if c == 3*widest {
			return nil, nil
		}
		p.base[j], p.least = int32(c), max(p.least, c+1)
	}
	return p, nil
}

// choices returns how many of the m colours are open to a column, which takes one at random. The
// others, those of its nearest neighbours, are ruled out. Half of the spare
// colours thus buy distance, and half keep any two far columns from sharing a
// colour often.
func (p *colourer) choices(m int) int { return (m - p.least + 2) / 2 }

// draw returns a round of m colours, at least p.least, for so many columns.
func (p *colourer) draw(ctx context.Context, rng *rand.Rand, columns, m int) (round, error) {
	code := dense.Make[int32](columns)
	switch {
	case m >= columns:
		colourInTurn(code, rng, m, 1)
	case p.base == nil:
		colourInTurn(code, rng, m, p.choices(m))
	default:
		for j := range code {
			code[j] = uncoloured
		}
		if !p.recolour(ctx, code, rng, m) {
			// From a valid colouring no column can run out of colours. The second
			// pass evens out the classes.
			copy(code, p.base)
			p.recolour(ctx, code, rng, m)
			p.recolour(ctx, code, rng, m)
		}
	}
	for word := range slices.Chunk(code, 64) {
		signs := rng.Uint64()
		for j, colour := range word {
			word[j], signs = colour<<1|int32(signs&1), signs>>1
		}
	}
	return round{colours: m, code: code, collision: 1 / float64(m)}, context.Cause(ctx)
}

// colourInTurn gives each column one of the choices colours that the
// m − choices columns before it do not have.
func colourInTurn(colour []int32, rng *rand.Rand, m, choices int) {
	order := rng.Perm(m)
	free, recent := order[:choices], order[choices:]
	// Each pick takes one digit of a random fraction, of which 48 bits are used.
	picks, oldest := 48/bits.Len(uint(choices)), 0
	for some := range slices.Chunk(colour, picks) {
		fraction := rng.Uint64()
		for j := range some {
			var pick uint64
			pick, fraction = bits.Mul64(fraction, uint64(choices))
			some[j] = int32(free[pick])
			if len(recent) > 0 {
				free[pick], recent[oldest] = recent[oldest], free[pick]
				if oldest++; oldest == len(recent) {
					oldest = 0
				}
			}
		}
	}
}

const uncoloured = -1

// recolour gives each column in turn a random colour that no column near it
// has. It reports false if one is left without a choice.
func (p *colourer) recolour(ctx context.Context, colour []int32, rng *rand.Rand, m int) bool {
	near := neighbours{
		colourer: p, colour: colour,
		rowSeen: make([]int32, p.byRow.Rows), columnSeen: make([]int32, len(colour)), ruledOut: make([]int32, m),
	}
	for j := range colour {
		if j%1024 == 0 && ctx.Err() != nil {
			break
		}
		if near.ruleOut(int32(j)); near.free == 0 {
			return false
		}
		c := rng.IntN(m)
		for near.ruledOut[c] == near.mark {
			c = rng.IntN(m)
		}
		colour[j] = int32(c)
	}
	return true
}

// neighbours searches outward from a column, in the graph that joins the
// columns of each row. Its slices hold mark where the present search has been.
type neighbours struct {
	*colourer
	colour                        []int32
	rowSeen, columnSeen, ruledOut []int32
	mark                          int32
	queue                         []int32
	free                          int // colours not ruled out
}

// ruleOut marks the colours that column j must not have, and then those of its
// nearest neighbours until few choices are left.
func (n *neighbours) ruleOut(j int32) {
	m := len(n.ruledOut)
	n.mark, n.free, n.queue = j+1, m, n.queue[:0]
	n.columnSeen[j] = n.mark
	n.expand(j, 0)
	keep := n.choices(m)
	for next, work := 0, 0; next < len(n.queue) && n.free > keep && work < 16*m; next++ {
		work += n.expand(n.queue[next], keep)
	}
	// Where the graph ends, columns that are near in the user's order come next.
	for k := j - 1; k >= max(0, j-int32(m)) && n.free > keep; k-- {
		n.cross(k)
	}
}

// expand visits the columns that share a row with column j, and rules their
// colours out while more than keep are free. It returns the work that it did.
func (n *neighbours) expand(j int32, keep int) (work int) {
	for _, i := range n.byColumn.Row(int(j)) {
		if work++; n.rowSeen[i] == n.mark {
			continue
		}
		n.rowSeen[i] = n.mark
		for _, k := range n.byRow.Row(int(i)) {
			if n.free == keep {
				return work
			}
			if work++; n.columnSeen[k] != n.mark {
				n.columnSeen[k], n.queue = n.mark, append(n.queue, k)
				n.cross(k)
			}
		}
	}
	return work
}

func (n *neighbours) cross(k int32) {
	if c := n.colour[k]; c != uncoloured && n.ruledOut[c] != n.mark {
		n.ruledOut[c] = n.mark
		n.free--
	}
}
