package hier

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// sampler draws Gaussian pairs with A and, unless it is symmetric, with Aᵀ. The newest
// few of those with A are held out. Each draw has stores of its own, since to widen one
// would copy it.
type sampler struct {
	oracle  sketch.Oracle
	streams []*random.Stream // of each side
	draws   [][]sketch.Store

	// mirrors says that A is complex and equals its plain transpose. Only its right side is
	// then drawn and counted, and the pairs that are not held out give the left.
	mirrors bool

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
	s.draws = append(s.draws, stores)
	if s.mirrors {
		s.draws[len(s.draws)-1] = append(stores, s.mirrored(s.width, width))
	}
	s.width, s.held = width, held
	return nil
}

// mirrored returns the left pairs that follow from the right ones from lo to hi−1.
func (s *sampler) mirrored(lo, hi int) sketch.Store {
	n, _ := s.oracle.Dims()
	left := sketch.Store{X: dense.Complex.New(n, 0), AX: dense.Complex.New(n, 0), Transpose: true}
	for _, stores := range s.draws {
		right := &stores[0]
		if from, to := max(lo, 0), min(hi, right.Len()); from < to {
			part := right.Range(from, to)
			part = part.Mirror()
			left.Append(part.X, part.AX)
		}
		lo, hi = lo-right.Len(), hi-right.Len()
	}
	return left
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
