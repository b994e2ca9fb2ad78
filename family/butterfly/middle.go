package butterfly

import (
	"context"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

// middle is the default method. A Gaussian probe that is zero outside one column
// node of the middle level sketches all the blocks of that node at once, and
// likewise for a row node with Aᵀ. Each block follows from its two sketches by
// generalized Nyström, and the other levels from those with no more products.
//
// With p nodes a side and blocks of rank r it takes about 2p(r+3) products, half
// that under symmetry, and keeps all their answers. The scheme is that of Li,
// Yang, Martin, Ho and Ying, "Butterfly Factorization" (2015). It is exact for a
// member; the widths and the damping are heuristics, and no ratio is proven.
type middle struct {
	*prober
	shape   shape
	strips  [2][]strip // by side, and by the node of the other side
	lanes   []*lane
	shared  bool // the sketches of the row side serve the column side too
	derived bool // the column side is made from the row side's answers: their sums at an odd depth, and their conjugates if need be
}

// strip is the probes on one node, and the sketches of that node's blocks.
type strip struct {
	probes dense.Mat
	blocks []blockSketch
}

// lane is strips that have one width: a single strip, or two of the row side
// whose sum makes one of the column side.
type lane struct {
	side, first, count int
	width, want        int
	most               int     // the width that leaves nothing to miss
	miss               float64 // the expected error, summed over the blocks
	slow               bool    // the last probes did little for it
}

func newMiddle(p *prober, s shape, symmetric bool) *middle {
	m := &middle{prober: p, shape: s, shared: symmetric && s.depth%2 == 0 && !p.conjugates}
	m.derived = symmetric && !m.shared
	for side := range m.strips {
		m.strips[side] = make([]strip, s.nodes(1-side))
		if symmetric && side == colSide {
			break
		}
		count := 1
		if m.derived {
			count += s.depth % 2
		}
		for first := 0; first < len(m.strips[side]); first += count {
			m.lanes = append(m.lanes, &lane{side: side, first: first, count: count, most: s.fullRank() + spareProbes})
		}
	}
	if m.shared {
		m.strips[colSide] = m.strips[rowSide]
	}
	return m
}

// strip returns a strip, which takes no memory until it is first needed.
func (m *middle) strip(side, node int) *strip {
	st := &m.strips[side][node]
	if st.blocks == nil {
		lo, hi := m.shape.span(1-side, node)
		st.probes, st.blocks = dense.New(hi-lo, 0), make([]blockSketch, m.shape.nodes(side))
		for own := range st.blocks {
			lo, hi = m.shape.span(side, own)
			st.blocks[own].height = hi - lo
		}
	}
	return st
}

// aim sets the width that the next call of ask brings l to.
func (l *lane) aim(width int) { l.want = max(l.width, min(width, l.most)) }

// pending returns the products that the lanes still want.
func (m *middle) pending() (products int) {
	for _, l := range m.lanes {
		products += (l.want - l.width) * l.count
	}
	return products
}

// held returns the products whose answers are kept, once those wanted are in.
func (m *middle) held() (products int) {
	for _, l := range m.lanes {
		products += l.want * l.count
	}
	return products
}

// miss returns the sum of what the sketches miss.
func (m *middle) miss() (total float64) {
	for _, l := range m.lanes {
		total += l.miss
	}
	return total
}

// ration lowers what the lanes want, evenly, to the given products.
func (m *middle) ration(products int) {
	for over := m.pending() - products; over > 0; {
		for _, l := range m.lanes {
			if over > 0 && l.want > l.width {
				l.want, over = l.want-1, over-l.count
			}
		}
	}
}

// ask brings as many lanes to the width that they want as the oracle allows. It
// returns [oracle.ErrBudget] if that is none.
func (m *middle) ask(ctx context.Context) error {
	before := m.oracle.Spent()
	for rest := m.lanes; len(rest) > 0 && m.worthStarting(m.pending()); {
		var batch []*lane
		for width := 0; len(rest) > 0 && width < m.batchWidth(); rest = rest[1:] {
			l := rest[0]
			if len(batch) > 0 && l.side != batch[0].side {
				break
			}
			if more := (l.want - l.width) * l.count; more > 0 && width+more <= m.oracle.Remaining() {
				batch, width = append(batch, l), width+more
			}
		}
		if len(batch) == 0 {
			break
		}
		if err := m.askBatch(ctx, batch); err != nil {
			return err
		}
	}
	if m.oracle.Spent() == before {
		return oracle.ErrBudget
	}
	return nil
}

// askBatch serves lanes of one side in one block of products.
func (m *middle) askBatch(ctx context.Context, batch []*lane) error {
	side := batch[0].side
	var requests []request
	for _, l := range batch {
		for node := l.first; node < l.first+l.count; node++ {
			lo, hi := m.shape.span(1-side, node)
			requests = append(requests, m.request(lo, hi, l.want-l.width))
		}
	}
	if err := m.send(ctx, side, requests); err != nil {
		return err
	}
	return arena.Each(ctx, len(batch), func(_ *arena.Scratch, k int) {
		l := batch[k]
		own, miss := requests[k*l.count:][:l.count], 0.0
		if m.derived {
			total := request{probes: own[0].probes.Clone(), answers: own[0].answers.Clone()}
			for _, r := range own[1:] {
				total.probes = dense.VStack(total.probes, r.probes)
				total.answers.AddScaled(1, r.answers)
			}
			if m.conjugates {
				total.probes.Conjugate()
				total.answers.Conjugate()
			}
			miss = m.extend(ctx, colSide, l.first/l.count, total)
		}
		for c, r := range own {
			miss += m.extend(ctx, side, l.first+c, r)
		}
		if m.shared {
			miss *= 2
		}
		l.slow = l.width > 0 && fellSlowly(l.miss, miss, l.want-l.width)
		l.width, l.miss = l.want, miss
	})
}

// extend adds answers to a strip, and returns what it then misses.
func (m *middle) extend(ctx context.Context, side, node int, r request) (miss float64) {
	st := m.strip(side, node)
	st.probes = dense.HStack(st.probes, r.probes)
	_ = arena.Each(ctx, len(st.blocks), func(w *arena.Scratch, own int) { // the caller sees that ctx has ended
		st.blocks[own].extend(w, r.answers.RowRange(m.shape.span(side, own)))
	})
	for own := range st.blocks {
		miss += st.blocks[own].expectedError()
	}
	return miss
}

// sketch returns the sketch of a middle block on one side.
func (m *middle) sketch(side, block int) *blockSketch {
	own, other := m.shape.pair(side, block)
	return &m.strips[side][other].blocks[own]
}

// tail estimates the squared distance of the middle blocks from a rank.
func (m *middle) tail(ctx context.Context, rank int) (float64, error) {
	tails := make([]float64, m.shape.blocks())
	err := arena.Each(ctx, len(tails), func(_ *arena.Scratch, block int) { tails[block] = sketchedTail(m.sketch(rowSide, block).r, rank) })
	return sum(tails), err
}

// draft recovers the middle blocks. It is of use until the sketches next grow.
func (m *middle) draft(ctx context.Context) (*draft, error) {
	s := m.shape
	for side := range m.strips {
		for node := range m.strips[side] {
			m.strip(side, node)
		}
	}
	d := newDraft(s, m.shared)
	d.size = m.held() * int(min(s.axes[rowSide], s.axes[colSide]))
	d.expand = func(w *arena.Scratch, side, block int, c dense.Mat) dense.Mat {
		return m.sketch(side, block).expand(w, c)
	}
	d.times = func(rank int) product {
		return func(ctx context.Context, dst, x dense.Mat) error { return m.times(ctx, d, rank, dst, x) }
	}
	return d, d.decompose(ctx, anyRank, func(w *arena.Scratch, block int) dense.Mat {
		i, _ := s.pair(rowSide, block)
		return nystrom(w, m.sketch(rowSide, block), m.sketch(colSide, block), m.strips[colSide][i].probes)
	})
}

// times sets dst to the product of x and the draft, with its blocks cut to a rank.
func (m *middle) times(ctx context.Context, d *draft, rank int, dst, x dense.Mat) error {
	s := m.shape
	dst.Zero()
	return arena.Each(ctx, s.nodes(rowSide), func(w *arena.Scratch, i int) {
		for j := range s.nodes(colSide) {
			block := s.block(rowSide, i, j)
			c := d.cores[block]
			k := min(rank, len(c.values))
			z := w.TMul(c.vectors[colSide].ColRange(0, k), m.sketch(colSide, block).coordinates(w, x.RowRange(s.span(colSide, j))))
			z.ScaleRows(c.values[:k])
			dst.RowRange(s.span(rowSide, i)).AddScaled(1, d.expand(w, rowSide, block, w.Mul(c.vectors[rowSide].ColRange(0, k), z)))
			w.Reset()
		}
	})
}
