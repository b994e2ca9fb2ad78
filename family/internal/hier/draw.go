package hier

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/random"
)

// sampler draws Gaussian pairs with A and, unless it is symmetric, with Aᵀ. The newest
// few of those with A are held out. Each draw has stores of its own, since to widen one
// would copy it.
type sampler struct {
	oracle  sketch.Oracle
	streams []*random.Stream // of each side
	draws   [][]sketch.Store

	width, held int     // pairs to fit on each side, and pairs held out
	squares     float64 // of all the answers
}

func newSampler(o sketch.Oracle, symmetric bool, stream func(name string) *random.Stream) sampler {
	return sampler{oracle: o, streams: []*random.Stream{stream("hier/right"), stream("hier/left")}[:sides(symmetric)]}
}

func (s *sampler) sides() int { return len(s.streams) }

// Columns returns the number of products for each side.
func (s *sampler) Columns() int { return s.width + s.held/s.sides() }

// heldColumns returns how many of so many columns are held out.
func heldColumns(columns, sides int) int {
	return min(max(fewestHeld, columns/columnsPerHeld)/sides, columns/3)
}

// RankColumns returns the columns, held-out ones included, at which a sketch first
// recovers a matrix of the given rank.
func RankColumns(rank int, symmetric bool) int {
	width := RankWidth(rank)
	return width + max(fewestHeld/sides(symmetric), heldColumns(width+width/16, sides(symmetric)))
}

// draw adds count columns.
func (s *sampler) draw(ctx context.Context, count int) error {
	columns := s.Columns() + count
	width := max(s.width, columns-heldColumns(columns, s.sides()))
	held := (columns - width) * s.sides()
	counts := [2]int{width + held - s.width - s.held, width - s.width}
	stores := make([]sketch.Store, s.sides())
	for side := range stores {
		stores[side].Transpose = side == 1
		if err := stores[side].Draw(ctx, s.oracle, s.streams[side], counts[side]); err != nil {
			return err
		}
		s.squares += stores[side].AX.SumSquares()
	}
	s.draws, s.width, s.held = append(s.draws, stores), width, held
	return nil
}

// data views all the pairs. Probes that were forgotten have only their shapes.
func (s *sampler) data() batches {
	data := make(batches, len(s.draws))
	for k, stores := range s.draws {
		for _, store := range stores {
			data[k] = append(data[k], oneSide{probes: store.X, answers: store.AX})
		}
	}
	return data.holding(s.held, 0)
}

// sampledNorm estimates ‖A‖_F from the answers.
func (s *sampler) sampledNorm() float64 {
	return math.Sqrt(s.squares / float64(max(1, s.sides()*s.Columns())))
}

// eachStore calls do, which is to forget or to recall probes, on all the stores.
func (s *sampler) eachStore(do func(*sketch.Store)) {
	for _, stores := range s.draws {
		for side := range stores {
			do(&stores[side])
		}
	}
}
