package dense

import "math"

// factorComplex is [LQ.Factor] for a complex matrix. With real and imaginary parts
// interleaved, a row is one real vector, and a complex reflection along v is two real
// ones, along v and i·v. So the real kernel applies two at a time.
func (f *LQ) factorComplex(tread int) {
	a, lanes := &f.a, vectorLanes()
	stride, end := padded(2*a.Cols), roundUp(2*a.Cols, lanes)
	height := roundUp(a.Rows, 2)
	f.interleaved = Resize(f.interleaved, (height+2*lqBlock+1)*stride+lqBlock*lqBlock)
	z := corner{f.interleaved, stride}
	v, y, planes := z.from(height, 0), z.from(height+lqBlock, 0), a.planar()
	for i := range a.Rows {
		x := planes.row(i, a.Cols)
		interleave(AsComplex(z.row(i, end)), x.re, x.im)
		clear(z.row(i, end)[2*a.Cols:])
	}
	z.from(a.Rows, 0).zero(height-a.Rows, end)
	for j := 0; j < a.Rows; j += 2 {
		start := 2 * j &^ (lanes - 1)
		n, head := min(roundUp(2*tread*(j+2), lanes), end)-start, 2*j-start
		twoReflections(n, head, z.from(j, start), v.from(0, start), y.from(0, start))
		if rest := a.Rows - j - 2; rest > 0 {
			blockReflect(rest, n, v.from(0, start), y.from(0, start), z.from(j+2, start))
		}
	}
	for i := range a.Rows {
		x := planes.row(i, i+1)
		deinterleave(x.re, x.im, AsComplex(z.row(i, end)))
	}
}

// twoReflections makes two interleaved rows a of length n lower triangular from the place
// head on. The product of the reflections is I − vᵀ·y, for the four real rows v and y.
// It uses the 16 numbers after the rows of y.
func twoReflections(n, head int, a, v, y corner) {
	along := func(x []float64, k int) complex128 { return complex(Dot(x, v.row(k, n)), Dot(x, v.row(k+1, n))) }
	first := reflectionOfRow(a.row(0, n), head, v.row(0, n), v.row(1, n))
	next := a.row(1, n)
	weight := first * along(next, 0)
	Axpy(-real(weight), v.row(0, n), next)
	Axpy(-imag(weight), v.row(1, n), next)
	second := reflectionOfRow(next, head+2, v.row(2, n), v.row(3, n))
	cross := -first * along(v.row(0, n), 2) * second
	mix := (*[lqBlock * lqBlock]float64)(y.from(lqBlock, 0).data)
	*mix = [...]float64{
		real(first), imag(first), real(cross), imag(cross),
		-imag(first), real(first), -imag(cross), real(cross),
		0, 0, real(second), imag(second),
		0, 0, -imag(second), real(second),
	}
	var p product
	p.m, p.n, p.k, p.alpha = lqBlock, n, lqBlock, 1
	p.a.set(corner{mix[:], lqBlock}, false)
	p.b.set(v, false)
	p.c.set(y, false)
	tiles(&p, prefetch{})
}

// reflectionOfRow finds the v and t for which b − t·(b·vᴴ)·v takes the row x, from the place
// head on, to a real number there. It stores that number in x, and i·v in turned.
func reflectionOfRow(x []float64, head int, v, turned []float64) (t complex128) {
	clear(v[:head])
	copy(v[head:], x[head:])
	squares := Dot(v, v)
	image := -math.Copysign(math.Sqrt(squares), x[head])
	if squares > 0x1p-1000 {
		t = 1 / complex(squares-image*x[head], -image*x[head+1])
	}
	v[head] -= image
	x[head], x[head+1] = image, 0
	to := AsComplex(turned)
	for k, entry := range AsComplex(v)[:len(to)] {
		to[k] = complex(-imag(entry), real(entry))
	}
	return t
}
