package dense

import "math"

// Householder is a = Q·R for an m×n matrix a of any shape, with the m×m Q kept
// as k = min(m, n) reflections.
type Householder struct {
	reflections
	r Mat // k×n
}

// R returns a copy of the k×n upper triangular factor.
func (h *Householder) R() Mat { return h.r.Clone() }

// RInto is R into dst.
func (h *Householder) RInto(dst Mat) { dst.CopyFrom(h.r) }

// FactorQR factorises a.
func FactorQR(a Mat) *Householder {
	h := new(Householder)
	h.Factor(a)
	return h
}

// Factor makes h the factorisation of a, in the memory that h has already if
// that is enough. The zero Householder is ready for it.
func (h *Householder) Factor(a Mat) {
	w := newWorkspace(a, false)
	h.reset(min(a.Rows, a.Cols), a.Rows)
	h.triangularize(&w.Mat)
	h.keepTriangle(&w)
}

// padded returns a stride for n columns that keeps rows aligned with cache
// lines, yet does not map them all to a few sets of the cache.
func padded(n int) int {
	if n = roundUp(n, 8); n%64 == 0 {
		return n + 8
	}
	return n
}

// workspace is a normalised copy of a matrix for a factorisation to destroy.
// Its rows are padded with zeros to whole vectors.
type workspace struct {
	Mat
	unit float64 // what the matrix was divided by
	room *[]float64
}

func newWorkspace(a Mat, transpose bool) workspace {
	w := workspace{Mat: Mat{Rows: a.Rows, Cols: a.Cols}}
	if transpose {
		w.Rows, w.Cols = a.Cols, a.Rows
	}
	w.Stride = padded(w.Cols)
	w.room = borrow(w.Rows * w.Stride)
	if w.Data = (*w.room)[:w.Rows*w.Stride]; w.Cols%8 != 0 {
		clear(w.Data)
	}
	if transpose {
		w.TransposeFrom(a)
	} else {
		w.CopyFrom(a)
	}
	w.unit = w.normalize()
	return w
}

// keepTriangle takes R from the upper triangle of w, and ends the use of w.
func (h *Householder) keepTriangle(w *workspace) {
	k, n := len(h.tau), w.Cols
	h.r = Wrap(k, n, zeroed(h.r.Data, k*n))
	for i := range k {
		copy(h.r.from(i, i).data[:n-i], w.from(i, i).data)
	}
	if w.unit != 1 {
		h.r.Scale(w.unit)
	}
	giveBack(w.room)
}

// triangularize finds the reflections that make the workspace w upper
// triangular. What it leaves below the diagonal is of no use.
func (h *reflections) triangularize(w *Mat) {
	if w.Rows*w.Cols <= cachedEntries {
		h.eliminatePanel(w, 0, w.Cols)
		return
	}
	for lo := 0; lo < len(h.tau); lo += reflectionBlock {
		hi := min(w.Cols, lo+reflectionBlock)
		if h.eliminatePanel(w, lo, hi); hi < w.Cols {
			h.applyBlock(lo, min(hi, len(h.tau)), w.Slice(lo, w.Rows, hi, w.Cols), true)
		}
	}
}

// eliminatePanel is eliminate for columns lo to hi−1, in one pass over w for each.
func (h *reflections) eliminatePanel(w *Mat, lo, hi int) {
	room := borrow(roundUp(hi, 8))
	defer giveBack(room)
	sums := (*room)[:roundUp(hi, 8)] // the inner products of column j with the others
	ready := false
	for j, last := lo, min(hi, len(h.tau))-1; j <= last; j++ {
		x, start := h.vector(j), (j+1)&^7
		if !ready && j < last {
			w.from(j, j).readCol(x)
			Gemm(false, false, 1, rowOf(x), Mat{len(x), len(sums) - j, w.Stride, w.from(j, j).data}, 0, rowOf(sums[j:]))
			clear(sums[:j])
		}
		if ready = j < last && safeSquare(sums[j]); !ready {
			h.eliminate(j, w, hi)
			continue
		}
		head := x[0]
		image := -math.Copysign(math.Sqrt(sums[j]), head)
		reflectAhead(j+1-start, head, image, x[1:], h.vector(j+1), sums[start:], w.from(j, start))
		w.from(j, j).data[0] = image
		h.settle(j, image)
	}
}

// eliminate finds the reflection that clears column j of w below the diagonal,
// and applies it to the later columns before hi.
func (h *reflections) eliminate(j int, w *Mat, hi int) {
	diagonal := w.from(j, j)
	diagonal.readCol(h.vector(j))
	image := h.annihilate(j)
	// Starting at a cache line spoils only entries below the diagonal, which are dead.
	if j+1 < hi {
		h.applyOne(j, w, (j+1)&^7, hi)
	}
	diagonal.data[0] = image
}
