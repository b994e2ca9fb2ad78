package dense

// bidiagonalize destroys w, which is not wide. The right reflections act on all columns but the first.
func bidiagonalize(w *Mat) (b bidiagonal, left, right reflections) {
	f, m, n := w.field(), w.Rows, w.Cols
	b = bidiagonal{d: make([]float64, n), e: make([]float64, n)}
	left.reset(f, n, m)
	right.reset(f, n-1, n-1)
	uncached := func(j int) bool { return j+1 < n && (m-j)*(n-j) > cachedEntries }
	j := 0
	if uncached(j) {
		a := newDeferred(w)
		for ; uncached(j); j++ {
			u, v := left.vector(j), right.vector(j)
			a.readLine(true, j, j, &u)
			b.d[j] = left.annihilate(j)
			x, y := a.next(j, j+1)
			x.set(AsIs, &u)
			a.multiply(true, j, j+1, left.factor(j, true), &u, &y)
			a.terms++

			a.readLine(false, j, j+1, &v)
			v.apply(Conjugated)
			b.e[j] = right.annihilate(j)
			x, y = a.next(j+1, j+1)
			y.set(Conjugated, &v)
			a.multiply(false, j+1, j+1, right.factor(j, false), &v, &x)
			a.terms++
			a.flushIfFull(j + 1)
		}
		a.flush(j)
	}
	sums := make([]float64, f.Planes()*m)
	for ; j < n; j++ {
		if b.d[j] = left.eliminate(j, w, n); j+1 < n {
			b.e[j] = right.eliminateRow(j, w, sums[f.Planes()*(j+1):])
		}
	}
	return b, left, right
}

// eliminateRow finds the reflection that clears row j of w beyond column j+1, applies it
// to the later rows, and returns the entry that is left. sums has room for an entry for each.
func (h *reflections) eliminateRow(j int, w *Mat, sums []float64) float64 {
	v := h.realVector(j)
	if copy(v, w.re().from(j, j+1).data); w.imag != nil {
		update(assign, 1, len(v), -1, w.im().from(j, j+1), corner{data: h.imagVector(j)})
	}
	image, m := h.annihilate(j), w.Rows-j-1
	var p product
	p.m, p.n, p.k, p.alpha = m, 1, len(v), 1
	if w.imag == nil {
		clear(sums)
		p.a.set(w.from(j+1, j+1), false)
		p.b.set(corner{v, len(v)}, true)
		p.c.set(corner{sums, 1}, false)
		rowDots(&p)
		rankOne(h.tau[j], sums, v, w.from(j+1, j+1))
		return image
	}
	x, y := &vector{v, h.imagVector(j)}, &vector{sums[:m], sums[m:]}
	p.computeWith(p.a.operand(w, j+1, j+1, AsIs), p.b.vector(x, AsIs), p.c.vector(y, AsIs))
	y.scale(h.factor(j, false))
	p.n, p.k, p.alpha, p.beta = len(v), 1, -1, 1
	p.computeWith(p.a.vector(y, AsIs), p.b.vector(x, Adjoint), p.c.operand(w, j+1, j+1, AsIs))
	return image
}

// tridiagonalize destroys the Hermitian w. The reflections act on all rows but the first.
func tridiagonalize(w *Mat) (t tridiagonal, q reflections) {
	n, a := w.Rows, newDeferred(w)
	t.d, t.e = make([]float64, n), make([]float64, n)
	q.reset(w.field(), n-1, n-1)
	for j := 0; ; j++ {
		row, _ := a.next(j, j) // its place is free until the product below
		a.readLine(false, j, j, &row)
		if t.d[j] = row.re[0]; j == n-1 {
			return t, q
		}
		v := q.vector(j)
		p, y := a.next(j+1, j+1)
		v.set(Conjugated, &p)
		t.e[j] = q.annihilate(j)

		// Reflecting both sides subtracts p·vᴴ + v·pᴴ.
		a.multiply(false, j+1, j+1, q.factor(j, false), &v, &p)
		p.addScaled(complex(-real(q.factor(j, true)*v.dot(&p))/2, 0), &v)
		y.set(Conjugated, &v)
		a.terms++
		x, y := a.next(j+1, j+1)
		x.set(AsIs, &v)
		y.set(Conjugated, &p)
		a.terms++
		a.flushIfFull(j + 1)
	}
}

// deferred is the matrix a − xᵀ·y, over the first terms rows of x and y. Updates
// of rank one gather there, to reach a in one product instead of a pass each.
type deferred struct {
	a, x, y Mat
	terms   int
	weights vector // with an entry for each term
}

func newDeferred(a *Mat) *deferred {
	d, f, most := &deferred{a: *a}, a.field(), min(reflectionBlock, roundUp(a.Cols/8+1, 2))
	m, n := padded(a.Rows), padded(a.Cols)
	room := Make[float64](f.Planes() * most * (m + n + 1))
	d.x.lay(f, most, m, m, room)
	d.y.lay(f, most, n, n, room[f.Planes()*most*m:])
	room = room[f.Planes()*most*(m+n):]
	if d.weights.re = room[:most]; f == Complex {
		d.weights.im = room[most:]
	}
	return d
}

// next views the two factors of the next update, from row i and from column j.
func (d *deferred) next(i, j int) (x, y vector) {
	return d.x.line(d.terms, i, d.a.Rows-i), d.y.line(d.terms, j, d.a.Cols-j)
}

// readLine copies the row that starts at entry (i, j) into out, or the column.
func (d *deferred) readLine(column bool, i, j int, out *vector) {
	near, far := &d.x, &d.y
	if column {
		out.readCol(len(out.re), &d.a, i, j)
		near, far, i, j = far, near, j, i
	} else {
		row := d.a.line(i, j, len(out.re))
		out.set(AsIs, &row)
	}
	d.weights.readCol(d.terms, near, 0, i)
	d.subtract(far, j, out)
}

// multiply sets out to c·b·v, or to c·bᵀ·conj(v), for the part b from entry (i, j) on.
func (d *deferred) multiply(transposed bool, i, j int, c complex128, v, out *vector) {
	near, far, opB, opV, nearFrom, farFrom := &d.y, &d.x, AsIs, AsIs, j, i
	if transposed {
		near, far, opB, opV, nearFrom, farFrom = far, near, PlainTransposed, Conjugated, i, j
	}
	alpha := real(c)
	if out.im != nil {
		alpha = 1
	}
	var p product
	p.m, p.n, p.k, p.alpha = len(out.re), 1, len(v.re), alpha
	p.computeWith(p.a.operand(&d.a, i, j, opB), p.b.vector(v, opV), p.c.vector(out, AsIs))
	if d.terms > 0 {
		p.m, p.alpha, p.beta = d.terms, alpha, 0
		p.computeWith(p.a.operand(near, 0, nearFrom, AsIs), p.b.vector(v, opV), p.c.vector(&d.weights, AsIs))
		d.subtract(far, farFrom, out)
	}
	if out.im != nil {
		out.scale(c)
	}
}

// subtract takes from out the weighted rows of a factor, from column j on.
func (d *deferred) subtract(factor *Mat, j int, out *vector) {
	if d.terms > 0 {
		var p product
		p.m, p.n, p.k, p.alpha, p.beta = 1, len(out.re), d.terms, -1, 1
		weights := &vector{d.weights.re[:d.terms], d.weights.im}
		p.computeWith(p.a.vector(weights, PlainTransposed), p.b.operand(factor, 0, j, AsIs), p.c.vector(out, PlainTransposed))
	}
}

func (d *deferred) flushIfFull(j int) {
	if d.terms == d.x.Rows {
		d.flush(j)
	}
}

// flush applies the updates to a from entry (j, j) on.
func (d *deferred) flush(j int) {
	var p product
	p.m, p.n, p.k, p.alpha, p.beta = d.a.Rows-j, d.a.Cols-j, d.terms, -1, 1
	p.computeWith(p.a.operand(&d.x, 0, j, PlainTransposed), p.b.operand(&d.y, 0, j, AsIs), p.c.operand(&d.a, j, j, AsIs))
	d.terms = 0
}
