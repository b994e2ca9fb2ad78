package dense

import "math"

// Householder is a = Q·R for an m×n matrix a of any shape, with the m×m Q kept
// as k = min(m, n) reflections. The diagonal of R is real.
type Householder struct {
	reflections
	r    Mat       // k×n
	room []float64 // of r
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
	w := new(workspace).copyOf(&a, false)
	h.reset(a.field(), min(a.Rows, a.Cols), a.Rows)
	h.triangularize(&w.Mat)
	h.keepTriangle(w)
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
	room *Loan
}

// copyOf makes w a copy of a, or of aᴴ.
func (w *workspace) copyOf(a *Mat, transpose bool) *workspace {
	f, rows, cols := a.field(), a.Rows, a.Cols
	if transpose {
		rows, cols = cols, rows
	}
	size := f.Planes() * rows * padded(cols)
	if w.room = Borrow(size); cols%8 != 0 {
		clear(w.room.Data[:size])
	}
	w.lay(f, rows, cols, padded(cols), w.room.Data)
	w.setTo(AdjointIf(transpose), a)
	w.unit = w.normalize()
	return w
}

// keepTriangle takes R from the upper triangle of w, and ends the use of w.
func (h *Householder) keepTriangle(w *workspace) {
	k, n := len(h.tau), w.Cols
	h.room = zeroed(h.room, w.field().Planes()*k*n)
	h.r.lay(w.field(), k, n, n, h.room)
	keep := func(to, from corner) {
		for i := range k {
			copy(to.from(i, i).data[:n-i], from.from(i, i).data)
		}
	}
	if keep(h.r.re(), w.re()); w.imag != nil {
		keep(h.r.im(), w.im())
	}
	if w.unit != 1 {
		h.r.Scale(w.unit)
	}
	w.room.Release()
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

// eliminatePanel is eliminate for columns lo to hi−1, in one pass over a real w for each.
func (h *reflections) eliminatePanel(w *Mat, lo, hi int) {
	if w.imag != nil {
		for j := lo; j < min(hi, len(h.tau)); j++ {
			h.eliminate(j, w, hi)
		}
		return
	}
	room := Borrow(roundUp(hi, 8))
	defer room.Release()
	sums := room.Data[:roundUp(hi, 8)] // the inner products of column j with the others
	ready := false
	for j, last := lo, min(hi, len(h.tau))-1; j <= last; j++ {
		x, start := h.realVector(j), (j+1)&^7
		if !ready && j < last {
			w.from(j, j).readCol(x)
			Gemm(false, false, 1, rowOf(x), w.from(j, j).mat(len(x), len(sums)-j), 0, rowOf(sums[j:]))
			clear(sums[:j])
		}
		if ready = j < last && safeSquare(sums[j]); !ready {
			h.eliminate(j, w, hi)
			continue
		}
		head := x[0]
		image := -math.Copysign(math.Sqrt(sums[j]), head)
		reflectAhead(j+1-start, head, image, x[1:], h.realVector(j+1), sums[start:], w.from(j, start))
		w.from(j, j).data[0] = image
		h.settle(j, image)
	}
}

// eliminate finds the reflection that clears column j of w below the diagonal, applies
// it to the later columns before hi, and returns the new entry on the diagonal.
func (h *reflections) eliminate(j int, w *Mat, hi int) float64 {
	diagonal := w.re().from(j, j)
	if diagonal.readCol(h.realVector(j)); w.imag != nil {
		w.im().from(j, j).readCol(h.imagVector(j))
	}
	image := h.annihilate(j)
	// Starting at a cache line spoils only entries below the diagonal, which are dead.
	if j+1 < hi {
		h.applyOne(j, w, (j+1)&^7, hi, true)
	}
	if diagonal.data[0] = image; w.imag != nil {
		w.im().from(j, j).data[0] = 0
	}
	return image
}
