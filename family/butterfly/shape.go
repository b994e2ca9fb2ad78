package butterfly

import (
	"github.com/matprobe/matprobe/internal/dense"
)

// The two sides of a matrix. Whatever belongs to a side has its length: so the
// sketches of the row side are answers A·X, and those of the column side Aᵀ·Y.
const (
	rowSide = 0
	colSide = 1
)

// axis is the binary tree over that many indices, in which every node of size m
// splits at ⌊m/2⌋. Deep nodes of a short axis are empty.
type axis int

// span returns the indices lo to hi−1 of node i at a depth.
func (n axis) span(depth, i int) (lo, hi int) {
	hi = int(n)
	for bit := depth - 1; bit >= 0; bit-- {
		if mid := lo + (hi-lo)/2; i>>bit&1 == 0 {
			hi = mid
		} else {
			lo = mid
		}
	}
	return lo, hi
}

func (n axis) size(depth, i int) int {
	lo, hi := n.span(depth, i)
	return hi - lo
}

// largest returns the size of the largest node at a depth.
func (n axis) largest(depth int) int { return (int(n)-1)>>depth + 1 }

// rows views the rows of x that belong to node i at a depth.
func (n axis) rows(x dense.Mat, depth, i int) dense.Mat { return x.RowRange(n.span(depth, i)) }

// shape is the two trees of a butterfly.
type shape struct {
	axes  [2]axis
	depth int
}

func newShape(rows, cols, leaf int) shape {
	s := shape{axes: [2]axis{axis(rows), axis(cols)}}
	for s.leaf() > leaf {
		s.depth++
	}
	return s
}

// guessShape returns the shape that suits a Fourier transform, where the search
// for a depth starts. That search keeps to even depths, which cost at most 6%
// more products than the best odd one, and half as many under symmetry.
func guessShape(rows, cols int) shape {
	const leaf = 32
	s := newShape(rows, cols, leaf)
	s.depth += s.depth % 2
	return s
}

// deeper returns s with more levels, or fewer, and whether there is such a shape.
func (s shape) deeper(levels int) (shape, bool) {
	s.depth += levels
	return s, s.depth == 0 || s.depth > 0 && max(s.axes[rowSide], s.axes[colSide]).largest(s.depth-1) > 1
}

// leaf returns the size of the largest leaf.
func (s shape) leaf() int { return max(s.axes[rowSide], s.axes[colSide]).largest(s.depth) }

// blocks returns how many blocks each level has.
func (s shape) blocks() int { return 1 << s.depth }

// inner returns the depth of a side's nodes at the middle level.
func (s shape) inner(side int) int { return (s.depth + side) / 2 }

// nodes returns how many nodes a side has at the middle level.
func (s shape) nodes(side int) int { return 1 << s.inner(side) }

// span returns the indices of one of those nodes.
func (s shape) span(side, node int) (lo, hi int) { return s.axes[side].span(s.inner(side), node) }

// block numbers the middle blocks row by row, given a node of side and one of
// the other side.
func (s shape) block(side, own, other int) int {
	if side == colSide {
		own, other = other, own
	}
	return own*s.nodes(colSide) + other
}

// pair undoes block.
func (s shape) pair(side, block int) (own, other int) {
	row, col := block/s.nodes(colSide), block%s.nodes(colSide)
	if side == colSide {
		return col, row
	}
	return row, col
}

// fullRank returns the most rank that a middle block can have.
func (s shape) fullRank() int {
	return min(s.axes[rowSide].largest(s.inner(rowSide)), s.axes[colSide].largest(s.inner(colSide)))
}

// outer returns the depth at which a side's factors end. Deeper nodes are no
// larger than rank, so their blocks have that rank whatever they hold.
func (s shape) outer(side, rank int) int {
	depth := s.inner(side)
	for depth < s.depth && s.axes[side].largest(depth+1) > rank {
		depth++
	}
	return depth
}

// parameters returns about how many numbers a model of that rank holds.
func (s shape) parameters(rank float64) float64 {
	var perBlock float64
	for side, n := range s.axes {
		outer := s.outer(side, int(rank))
		perBlock += rank * (float64(n)/float64(int64(1)<<outer) + 2*rank*float64(outer-s.inner(side)))
	}
	return perBlock * float64(s.blocks())
}

// levels returns how many levels have factors, at a rank.
func (s shape) levels(rank int) int {
	return 1 + s.outer(rowSide, rank) + s.outer(colSide, rank) - s.depth
}
