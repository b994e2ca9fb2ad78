package lu

import (
	"slices"

	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/sparse"
)

// A part is a set of unknowns in an order of nested dissection. Its own
// unknowns come last and separate its children, so that eliminating one child
// fills in nothing of another.
type part struct {
	first, lo, hi int // its places are first to hi−1, and its own start at lo
	children      []*part

	rim      []int32 // the later places that its unknowns touch, ascending
	inParent []int32 // their positions among the parent's own places and rim
	entries  int     // that the factors of the whole part take
	start    int     // of those, within the parent's
	updates  int     // at most so many entries of updates are held along a path down from here
	depth    int     // the most rim places on a path down from here
}

const (
	leafSize  = 32      // a part this small is not cut
	heavySize = 1 << 11 // one this large is worth a thread
)

func (p *part) heavy() bool { return p.hi-p.first >= heavySize }

// eachChild visits the children, at once if that is worthwhile.
func (p *part) eachChild(visit func(k int, child *part)) {
	if p.heavy() {
		parallel.For(len(p.children), func(k int) { visit(k, p.children[k]) })
		return
	}
	for k, child := range p.children {
		visit(k, child)
	}
}

// position returns where a place lies among the own places and the rim.
func (p *part) position(place int32) int {
	if int(place) < p.hi {
		return int(place) - p.lo
	}
	k, _ := slices.BinarySearch(p.rim, place)
	return p.hi - p.lo + k
}

// dissection is an order for a pattern whose graph has small separators, as a mesh does.
type dissection struct {
	*ordering
	graph graph
	root  *part

	sparseFirst []int32 // an order with the same fill, which has all the pruned nodes before the core
}

// entries returns how many entries a factorisation takes.
func (d *dissection) entries() int { return d.root.entries + d.root.updates }

// dissect orders the unknowns, with those of the border last. The pruned nodes, if
// any, were pruned from g to leave the core, which alone is cut.
func dissect(pat sparse.Support, g graph, border []int, core graph, pruned []prunedNode) *dissection {
	n := g.size()
	c := cutter{core, make([]int32, 0, n), make([]int32, n), make([]bool, n)}
	sparseFirst := make([]int32, len(pruned), n)
	for k, t := range pruned {
		sparseFirst[k], c.seen[t.node] = t.node, true
	}
	var last []int32
	for _, i := range border {
		if !c.seen[i] {
			last, c.seen[i] = append(last, int32(i)), true
		}
	}
	for i, apart := range c.seen {
		if !apart {
			c.order = append(c.order, int32(i))
		}
	}
	root := &part{lo: len(c.order), hi: n - len(pruned)}
	c.order = append(c.order, last...)
	c.split(root)
	if sparseFirst = append(sparseFirst, c.order...); pruned != nil {
		c.order = graft(root, c.order, pruned)
	}
	d := &dissection{ordering: newOrdering(pat, c.order), graph: g, root: root, sparseFirst: sparseFirst}
	d.findRim(root)
	return d
}

// cutter rearranges order. The nodes that are seen are outside the part at hand.
type cutter struct {
	graph
	order, spare []int32
	seen         []bool
}

// split makes a child of each component of the nodes before p's own.
func (c *cutter) split(p *part) {
	nodes, at := c.spare[p.first:p.lo], p.first
	copy(nodes, c.order[p.first:p.lo])
	for _, i := range nodes {
		if !c.seen[i] {
			size := len(c.search(i, c.order[at:at], c.seen, nil))
			p.children = append(p.children, &part{first: at, lo: at, hi: at + size})
			at += size
		}
	}
	// The calling thread gets the largest, as only it cannot take up other work once it is done.
	slices.SortStableFunc(p.children, func(a, b *part) int { return (b.hi - b.first) - (a.hi - a.first) })
	p.eachChild(func(_ int, child *part) {
		if child.hi-child.first > leafSize {
			c.separate(child)
			c.split(child)
		}
	})
}

// separate searches a component again from its far end, and takes a narrow
// level near the middle for p's own nodes.
func (c *cutter) separate(p *part) {
	nodes := c.order[p.first:p.hi]
	unsee(c.seen, nodes)
	lo, hi, cost := 0, 0, 0.0
	c.search(nodes[len(nodes)-1], nodes[:0], c.seen, func(from, to int) {
		ratio := float64(to-from) / float64(from+1) / float64(len(nodes)-to+1)
		if central := to > len(nodes)/4 && from < 3*len(nodes)/4; central && (hi == 0 || ratio < cost) {
			lo, hi, cost = from, to, ratio
		}
	})
	// Only the nodes that touch the next level are needed. A level that ends
	// late is taken whole all the same, so that every part shrinks by a share.
	unsee(c.seen, nodes[hi:])
	whole := hi > 7*len(nodes)/8
	own, kept := c.spare[p.first:p.first], lo
	for _, i := range nodes[lo:hi] {
		if whole || slices.ContainsFunc(c.neighbours(i), func(j int32) bool { return !c.seen[j] }) {
			own = append(own, i)
		} else {
			nodes[kept], kept = i, kept+1
		}
	}
	unsee(c.seen, nodes[:kept])
	kept += copy(nodes[kept:], nodes[hi:])
	copy(nodes[kept:], own)
	p.lo = p.first + kept
}

// findRim completes p and all below it.
func (d *dissection) findRim(p *part) {
	p.eachChild(func(_ int, child *part) { d.findRim(child) })
	rim := make([]int32, 0, 128)
	for _, i := range d.order[p.lo:p.hi] {
		for _, j := range d.graph.neighbours(int32(i)) {
			rim = append(rim, d.place[j])
		}
	}
	for _, child := range p.children {
		rim = append(rim, child.rim...)
	}
	rim = slices.DeleteFunc(rim, func(place int32) bool { return int(place) < p.hi })
	slices.Sort(rim)
	p.rim = slices.Clone(slices.Compact(rim))
	waiting := 0
	for _, child := range p.children {
		waiting, p.updates = waiting+len(child.rim)*len(child.rim), max(p.updates, child.updates)
		child.inParent = make([]int32, len(child.rim))
		for k, place := range child.rim {
			child.inParent[k] = int32(p.position(place))
		}
		child.start = p.entries
		p.entries, p.depth = p.entries+child.entries, max(p.depth, child.depth)
	}
	p.entries += (p.hi - p.lo) * (p.hi - p.lo + 2*len(p.rim))
	p.updates += waiting
	p.depth += len(p.rim)
}
