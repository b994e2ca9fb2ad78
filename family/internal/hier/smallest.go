package hier

import (
	"context"

	"github.com/matprobe/matprobe/internal/dense"
)

// Smallest returns a form within the given distance of f that holds nearly the
// fewest numbers, with a leaf size of its own, and its distance from f.
func (f *Form) Smallest(ctx context.Context, distance float64) (*Form, float64, error) {
	g, leaf, moved, err := smallest(max(f.Tree.Leaf, leastLeaf), func(leaf int) (*Form, float64, error) {
		return f.WithLeaf(leaf).Truncate(ctx, Limit{Error: distance})
	})
	if err != nil {
		return nil, 0, err
	}
	return g.WithLeaf(leaf), moved, nil
}

// CompressSmallest is [Form.Smallest] for a dense matrix.
func CompressSmallest(ctx context.Context, a dense.Mat, symmetric bool, distance float64) (*Form, float64, error) {
	build := func(leaf int) (*Form, float64, error) {
		return compress(ctx, a, leaf, symmetric, Limit{Error: distance})
	}
	f, leaf, moved, err := smallest(4*leastLeaf, build)
	switch {
	case err != nil:
		return nil, 0, err
	case leaf >= a.Rows:
		return build(a.Rows) // if every entry is stored, they may as well be right
	}
	return f.WithLeaf(leaf), moved, nil
}

// smallest returns a form, the leaf size at which that holds the fewest numbers, and its
// distance. It builds the form with a first leaf size, and again if the ranks show that
// size to be far off. Merging leaves needs no new form, but wastes the error that was
// spent on them. That gains a nearly dense form too little for the time.
func smallest(leaf int, build func(leaf int) (*Form, float64, error)) (*Form, int, float64, error) {
	f, distance, err := build(leaf)
	if err != nil {
		return nil, 0, 0, err
	}
	merged, size := f.bestMerge()
	better := merged
	if rank := f.meanLeafRank(); float64(f.largestLeaf()) > max(4*rank, leastLeaf) {
		better = max(int(3*rank), leastLeaf)
	} else if merged < 4*f.largestLeaf() || size > f.Tree.N*f.Tree.N/nearlyDense {
		return f, merged, distance, nil
	}
	g, again, err := build(better)
	if err != nil {
		return nil, 0, 0, err
	}
	if leaf, other := g.bestMerge(); other < size {
		return g, leaf, again, nil
	}
	return f, merged, distance, nil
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
