package butterfly

import (
	"fmt"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
)

// Cost implements [contract.Learner].
func (l *learner) Cost() contract.Cost {
	s, rank := l.shape, l.rank
	var cost contract.Cost
	if rank == 0 {
		rank = min(fourierRank(s.leaf(), l.problem.Tol), s.fullRank())
		cost.Notes = append(cost.Notes, fmt.Sprintf("the ranks are not known in advance; this takes %d, as for a Fourier transform", rank))
	}
	rank = min(rank, s.fullRank())
	parameters := s.parameters(float64(rank))
	products, memory, fits := l.middleCost(rank)
	if l.problem.Method == levelsMethod || !fits {
		if l.problem.Method == middleMethod {
			cost.Notes = append(cost.Notes, "the sketches of the middle method would not fit in memory, so the levels method would run")
		}
		products, memory = 2*l.strips(s)*(rank+firstSpare), l.levelsMemory(s, rank+firstSpare/2)
	}
	cost.Expected, cost.Parameters, cost.Memory = products+heldOutProbes, int(min(parameters, 1<<62)), int64(min(memory, 1<<62))
	if l.rank == 0 {
		// A guess must not make the driver read a matrix whose ranks may be low,
		// or refuse one. The pilot soon knows, and the run keeps to the memory.
		cost.Expected = min(cost.Expected, max(min(l.problem.Rows, l.problem.Cols)-1, smallestSampled))
		cost.Memory = min(cost.Memory, max(l.problem.Memory/2, int64(l.levelsMemory(s, 1))))
		return cost
	}
	// Any matrix that is zero outside K rows and K columns of each middle node is a
	// member, so a dense one of that size must be read.
	cost.Floor = s.nodes(rowSide) * rank
	return cost
}

// middleCost predicts the products and the bytes of the middle method at a rank.
func (l *learner) middleCost(rank int) (products int, memory float64, fits bool) {
	products = l.strips(l.shape) * (min(rank, l.shape.fullRank()) + spareProbes)
	memory = l.middleMemory(l.shape, products)
	return products, memory, memory <= float64(l.problem.Memory)
}

// smallestSampled is the size up to which a matrix is read rather than searched
// for its ranks.
const smallestSampled = 128

// fourierRank returns about the rank that the blocks of a real Fourier transform
// need for a tolerance.
func fourierRank(leaf int, tol float64) int {
	digits := max(0, min(16, -math.Log10(tol)))
	return leaf + int(digits*(1+0.5*math.Log2(float64(leaf))))
}

// strips returns how many middle nodes are probed.
func (l *learner) strips(s shape) int {
	if l.problem.PaidSides() == 1 {
		return s.nodes(colSide)
	}
	return s.nodes(rowSide) + s.nodes(colSide)
}

// blockOverhead is the bytes that a block takes besides its numbers, at one level.
const blockOverhead = 200

// middleMemory returns the bytes that the middle method takes to keep the answers
// to that many products and to factor them.
func (l *learner) middleMemory(s shape, products int) float64 {
	const garbage = 1.75 // the collector lets the heap grow
	width := float64(products) / float64(l.strips(s))
	rank := width
	if l.rank > 0 {
		rank = min(rank, float64(l.rank))
	}
	answers := width * (float64(s.axes[rowSide])*float64(s.nodes(colSide)) + float64(s.axes[colSide])*float64(s.nodes(rowSide)))
	if l.problem.Symmetric && s.depth%2 == 0 {
		answers /= 2
	}
	small := float64(s.blocks()) * (6*width*width + blockOverhead)
	return garbage*8*(answers+small+s.parameters(rank)) + l.probeMemory(width+float64(batchWidth(l.problem.Rows, l.problem.Cols)))
}

// levelsMemory returns the bytes that a pass of the levels method takes with
// bases of that rank: those bases, the model cut from them and the one before.
func (l *learner) levelsMemory(s shape, rank int) float64 {
	const copies = 4
	overhead := blockOverhead * float64(s.blocks()) * float64(s.depth+1)
	return copies*8*s.parameters(float64(rank)) + overhead + 2*l.probeMemory(float64(rank+firstSpare))
}

// probeMemory returns the bytes of a block of probes and its answers.
func (l *learner) probeMemory(width float64) float64 {
	return 3 * 8 * float64(max(l.problem.Rows, l.problem.Cols)) * width
}

// affordableRank returns the highest rank of bases, up to most, that a pass of
// the levels method can hold.
func (l *learner) affordableRank(s shape, most int) int {
	rank := 1
	for rank < most && l.levelsMemory(s, rank+1) <= float64(l.problem.Memory) {
		rank++
	}
	return rank
}
