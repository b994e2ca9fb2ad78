package hier

import (
	"context"

	"github.com/matprobe/matprobe/internal/dense"
)

// leastLeaf is the smallest leaf size chosen. Below it a node costs more in time
// than it can save in numbers.
const leastLeaf = 8

// Smallest returns a form within the given distance of f that holds nearly the
// fewest numbers, with a leaf size of its own, and its distance from f.
func (f *Form) Smallest(ctx context.Context, distance float64) (*Form, float64, error) {
	return smallest(max(f.Tree.Leaf, leastLeaf), func(leaf int) (*Form, float64, error) {
		return f.WithLeaf(leaf).Truncate(ctx, Limit{Error: distance})
	})
}

// CompressSmallest is [Form.Smallest] for a dense matrix.
func CompressSmallest(ctx context.Context, a dense.Mat, symmetric bool, distance float64) (*Form, float64, error) {
	build := func(leaf int) (*Form, float64, error) {
		return compress(ctx, a, leaf, symmetric, Limit{Error: distance})
	}
	f, moved, err := smallest(4*leastLeaf, build)
	if err == nil && f.Tree.Depth() == 0 {
		return build(a.Rows) // if every entry is stored, they may as well be right
	}
	return f, moved, err
}

// smallest builds a form with a first leaf size, and again if the ranks show that
// size to be far off. Merging leaves needs no new form, but wastes the error
// that was spent on them.
func smallest(leaf int, build func(leaf int) (*Form, float64, error)) (*Form, float64, error) {
	f, distance, err := build(leaf)
	if err != nil {
		return nil, 0, err
	}
	better, size := f.bestMerge()
	if rank := f.meanLeafRank(); float64(f.largestLeaf()) > max(4*rank, leastLeaf) {
		better = max(int(3*rank), leastLeaf)
	} else if better < 4*f.largestLeaf() || size > f.Tree.N*f.Tree.N/2 {
		return f.WithLeaf(better), distance, nil
	}
	g, again, err := build(better)
	if err != nil {
		return nil, 0, err
	}
	if _, other := g.bestMerge(); other < size {
		f, distance = g, again
	}
	better, _ = f.bestMerge()
	return f.WithLeaf(better), distance, nil
}

func (f *Form) largestLeaf() int {
	largest := 0
	for _, v := range f.Tree.Nodes {
		if v.IsLeaf() {
			largest = max(largest, v.Size())
		}
	}
	return largest
}

func (f *Form) meanLeafRank() float64 {
	sum := 0
	for i, v := range f.Tree.Nodes {
		if v.IsLeaf() {
			sum += entries(f.Blocks[i].U) + entries(f.Blocks[i].V)
		}
	}
	return float64(sum) / float64(2*f.Tree.N)
}

// bestMerge returns the leaf size, no less than the present one, at which f
// holds the fewest numbers, and that count.
func (f *Form) bestMerge() (leaf, size int) {
	leaf, size = f.largestLeaf(), f.Parameters()
	sides, above := sides(f.Symmetric), 0
	for depth := range f.Tree.Depth() {
		asLeaves, asParents := 0, 0
		first, end := f.Tree.Level(depth)
		for i := first; i < end; i++ {
			m, b := f.Tree.Nodes[i].Size(), &f.Blocks[i]
			asLeaves += m*m + m*(b.U.Cols+b.V.Cols)*sides/2
			asParents += (entries(b.U) + entries(b.V) + entries(b.Upper) + entries(b.Lower)) * sides / 2
		}
		if above+asLeaves < size {
			leaf, size = f.Tree.Nodes[end-1].Size(), above+asLeaves
		}
		above += asParents
	}
	return leaf, size
}
