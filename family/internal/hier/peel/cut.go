package peel

import (
	"cmp"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/dense"
)

// Cut says what a truncation may drop.
type Cut struct {
	Rank  int     // the most that a block keeps; 0 for no limit
	Slack float64 // the Frobenius norm of what may be dropped besides
}

// spectra is the singular values of each stored block of a matrix.
type spectra struct {
	tree      *hier.Tree
	symmetric bool
	values    [][]float64
}

// ranks returns what each block above the given depth keeps under a cut, and the
// norm of what is dropped. The slack goes to the terms that buy the least
// squared error for each number that they store.
func (s spectra) ranks(cut Cut, depth int) (ranks []int, dropped float64) {
	type term struct {
		node         int
		value, worth float64
	}
	copies := 1.0
	if s.symmetric {
		copies = math.Sqrt2
	}
	_, end := s.tree.Level(depth)
	ranks = make([]int, end)
	var terms []term
	for i, values := range s.values[:end] {
		ranks[i] = min(dense.Rank(values, 0), cmp.Or(cut.Rank, len(values)))
		dropped = math.Hypot(dropped, copies*dense.Norm2(values[ranks[i]:]))
		for _, v := range values[:ranks[i]] {
			if copies*v <= cut.Slack {
				terms = append(terms, term{i, copies * v / cut.Slack, v / math.Sqrt(float64(s.termSize(i)))})
			}
		}
	}
	slices.SortFunc(terms, func(a, b term) int { return cmp.Or(cmp.Compare(a.worth, b.worth), a.node-b.node) })
	spent := 0.0
	for _, t := range terms {
		if spent+t.value*t.value <= 1 {
			spent += t.value * t.value
			ranks[t.node]--
		}
	}
	return ranks, math.Hypot(dropped, cut.Slack*math.Sqrt(spent))
}

// termSize returns the numbers that a unit of rank takes in the block of node i.
func (s spectra) termSize(i int) int { return s.tree.Nodes[i].Size() + s.tree.Nodes[sibling(i)].Size() }

// bestLeaf returns the leaf size, no less than the tree's own, that gives the
// smallest matrix under a cut. It judges all of them by the ranks on the whole
// tree.
func (s spectra) bestLeaf(cut Cut) int {
	t := s.tree
	ranks, _ := s.ranks(cut, t.Depth())
	best, least, above := t.Leaf, math.MaxInt, 0
	for depth := range t.Depth() + 1 {
		first, end := t.Level(depth)
		leaf, leaves, ended := 0, 0, 0
		for i := first; i < end; i++ {
			size := t.Nodes[i].Size()
			leaf, leaves = max(leaf, size), leaves+size*size
			if t.Nodes[i].IsLeaf() {
				ended += size * size
			}
			if i > 0 {
				above += ranks[i] * s.termSize(i)
			}
		}
		if above+leaves < least {
			best, least = max(leaf, t.Leaf), above+leaves
		}
		above += ended
	}
	return best
}

// worthSplitting reports whether halving the leaves would save a twenty-fifth of
// the numbers, if their blocks have the ranks of the smallest so far.
func (s spectra) worthSplitting(cut Cut) bool {
	t := s.tree
	ranks, _ := s.ranks(cut, t.Depth())
	total, saved := 0, 0
	for i, v := range t.Nodes {
		if i > 0 {
			total += ranks[i] * s.termSize(i)
		}
		if m := v.Size(); v.IsLeaf() {
			total, saved = total+m*m, saved+m*m/2-2*m*ranks[i]
		}
	}
	return 25*saved > total && LargestLeaf(t) > SmallestLeaf
}

// SmallestLeaf is the size below which a choice of leaves does not split them.
const SmallestLeaf = 8

// Truncated returns the nearest matrix that a cut allows, and its distance.
func (m *Matrix) Truncated(cut Cut) (*Matrix, float64) {
	s := spectra{m.Tree, m.Symmetric, make([][]float64, len(m.Ranks))}
	for i := range s.values {
		s.values[i] = m.S[m.starts[i].s:m.starts[i+1].s]
	}
	ranks, dropped := s.ranks(cut, m.Tree.Depth())
	return m.withBlocks(func(i int) Block { return m.Block(i).leading(ranks[i]) }), dropped
}
