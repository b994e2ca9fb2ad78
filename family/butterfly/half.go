package butterfly

import (
	"slices"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// half is the factors of one side: a basis for every block of the middle level,
// nested in those of the levels further out.
//
// At depth d it has a matrix for each of its own nodes i at that depth and each
// node j of the other side at the complementary depth. At the outer depth that
// is the basis itself, with a row for each index of i. Further in, it combines
// the bases of (2i, j/2) and (2i+1, j/2), with a row for each of their columns.
type half struct {
	axis         axis
	depth        int           // of the trees
	inner, outer int           // the depths that have factors
	levels       [][]dense.Mat // from the inner depth on
}

func newHalf(s shape, side, outer int) *half {
	h := &half{axis: s.axes[side], depth: s.depth, inner: s.inner(side), outer: outer}
	for range outer - h.inner + 1 {
		h.levels = append(h.levels, make([]dense.Mat, s.blocks()))
	}
	return h
}

func (h *half) at(depth, own, other int) *dense.Mat {
	return &h.levels[depth-h.inner][other<<depth|own]
}

// middle returns the matrix of a middle block, for the half of that side of s.
func (h *half) middle(s shape, side, block int) *dense.Mat {
	own, other := s.pair(side, block)
	return h.at(h.inner, own, other)
}

// inputs returns how many rows the matrix of a block has.
func (h *half) inputs(depth, own, other int) int {
	if depth == h.outer {
		return h.axis.size(depth, own)
	}
	return h.at(depth+1, 2*own, other/2).Cols + h.at(depth+1, 2*own+1, other/2).Cols
}

// withMiddle returns h with other matrices at the middle level.
func (h half) withMiddle(middle []dense.Mat) *half {
	h.levels = append([][]dense.Mat{middle}, h.levels[1:]...)
	return &h
}

// conjugate returns a copy of h with the conjugates of its matrices.
func (h half) conjugate() half {
	h.levels = slices.Clone(h.levels)
	for d, level := range h.levels {
		h.levels[d] = make([]dense.Mat, len(level))
		for k, w := range level {
			h.levels[d][k] = w.As(dense.Conjugated)
		}
	}
	return h
}

// window is some of the blocks at one depth: owns of the half's own nodes from
// own on, with others of the other side's nodes from other on.
type window struct{ depth, own, owns, other, others int }

// whole returns the window of all the middle blocks.
func (h *half) whole() window {
	return window{depth: h.inner, owns: 1 << h.inner, others: 1 << (h.depth - h.inner)}
}

// below returns the blocks that those of w are nested in.
func (w window) below() window {
	return window{w.depth + 1, 2 * w.own, 2 * w.owns, w.other / 2, (w.others + 1) / 2}
}

// nodes returns the nodes of the k-th block.
func (w window) nodes(k int) (own, other int) { return w.own + k%w.owns, w.other + k/w.owns }

// layer is coefficients in the bases of the blocks of a window, for some vectors.
type layer struct {
	window
	start []int // the first row of each block
	z     dense.Mat
	room  []float64 // that holds z
}

var spareLayers = sync.Pool{New: func() any { return new(layer) }}

// newLayer returns a layer with arbitrary contents.
func (h *half) newLayer(w window, field dense.Field, vectors int) *layer {
	l := spareLayers.Get().(*layer)
	l.window, l.start = w, append(l.start[:0], 0)
	rows := 0
	for other := w.other; other < w.other+w.others; other++ {
		for own := w.own; own < w.own+w.owns; own++ {
			rows += h.at(w.depth, own, other).Cols
			l.start = append(l.start, rows)
		}
	}
	l.room = dense.Resize(l.room, field.Planes()*rows*vectors)
	l.z = field.Wrap(rows, vectors, l.room)
	return l
}

func (l *layer) release() { spareLayers.Put(l) }

// of views the coefficients of count blocks, those of own and the nodes after it.
func (l *layer) of(own, other, count int) dense.Mat {
	k := (other-l.other)*l.owns + own - l.own
	return l.z.RowRange(l.start[k], l.start[k+count])
}

// spread calls visit(0), …, visit(n−1), in parallel if l is large enough to pay.
func (l *layer) spread(n int, visit func(k int)) {
	const entriesPerTask = 1 << 11
	tasks := min(64, 1+l.z.Rows*l.z.Cols/entriesPerTask)
	parallel.Range(n, (n+tasks-1)/tasks, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			visit(k)
		}
	})
}

// gather multiplies x by the transposed basis of every block of w. The rows of x
// are the indices of the own nodes of w.
func (h *half) gather(x dense.Mat, w window) *layer {
	var input func(own, other int) dense.Mat
	if w.depth == h.outer {
		first, _ := h.axis.span(w.depth, w.own)
		input = func(own, _ int) dense.Mat {
			lo, hi := h.axis.span(w.depth, own)
			return x.RowRange(lo-first, hi-first)
		}
	} else {
		below := h.gather(x, w.below())
		defer below.release()
		input = func(own, other int) dense.Mat { return below.of(2*own, other/2, 2) }
	}
	l := h.newLayer(w, x.Field(), x.Cols)
	l.spread(w.owns*w.others, func(k int) {
		own, other := w.nodes(k)
		if basis := h.at(w.depth, own, other); basis.Cols > 0 {
			dense.Gemm(true, false, 1, *basis, input(own, other), 0, l.of(own, other, 1))
		}
	})
	return l
}

// scatter is the transpose of gather for a whole level. It sets y, and releases l.
func (h *half) scatter(y dense.Mat, l *layer) {
	// combine sets dst to the sum of what count blocks of one own node hold.
	combine := func(dst dense.Mat, own, first, count int) {
		for k := 0; k < count && dst.Rows > 0; k++ {
			dense.Gemm(false, false, 1, *h.at(l.depth, own, first+k), l.of(own, first+k, 1), float64(min(k, 1)), dst)
		}
	}
	for l.depth < h.outer {
		below := h.newLayer(l.below(), y.Field(), y.Cols)
		l.spread(l.owns*below.others, func(k int) {
			own, parent := l.nodes(k)
			combine(below.of(2*own, parent, 2), own, 2*parent, 2)
		})
		l.release()
		l = below
	}
	l.spread(l.owns, func(own int) { combine(h.axis.rows(y, l.depth, own), own, 0, l.others) })
	l.release()
}
