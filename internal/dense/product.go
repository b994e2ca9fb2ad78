package dense

import "github.com/matprobe/matprobe/internal/parallel"

// Gemm sets c = alpha·op(a)·op(b) + beta·c, where op takes the adjoint if asked. With
// beta = 0 the old c is not read. c must share no entry with a or b.
func Gemm(transA, transB bool, alpha float64, a, b Mat, beta float64, c Mat) {
	gemm(AdjointIf(transA), AdjointIf(transB), alpha, &a, &b, beta, &c)
}

func gemm(opA, opB Op, alpha float64, a, b *Mat, beta float64, c *Mat) {
	k := a.Cols
	if opA.transposes() {
		k = a.Rows
		a.mustBe(k, c.Rows)
	} else {
		a.mustBe(c.Rows, k)
	}
	if opB.transposes() {
		b.mustBe(c.Cols, k)
	} else {
		b.mustBe(k, c.Cols)
	}
	var p product
	p.m, p.n, p.k, p.alpha, p.beta = c.Rows, c.Cols, k, alpha, beta
	if a.imag != nil || b.imag != nil || c.imag != nil {
		p.computeOn(opA, opB, a, b, c)
		return
	}
	p.a.set(a.from(0, 0), opA.transposes())
	p.b.set(b.from(0, 0), opB.transposes())
	p.c.set(c.from(0, 0), false)
	p.compute()
}

// Mul returns a·b.
func Mul(a, b Mat) Mat {
	c := (a.field() | b.field()).New(a.Rows, b.Cols)
	gemm(AsIs, AsIs, 1, &a, &b, 0, &c)
	return c
}

// TMul returns aᴴ·b.
func TMul(a, b Mat) Mat {
	c := (a.field() | b.field()).New(a.Cols, b.Cols)
	gemm(Adjoint, AsIs, 1, &a, &b, 0, &c)
	return c
}

// MulT returns a·bᴴ.
func MulT(a, b Mat) Mat {
	c := (a.field() | b.field()).New(a.Rows, b.Rows)
	gemm(AsIs, Adjoint, 1, &a, &b, 0, &c)
	return c
}

// MulInPlace overwrites the first columns of a with a·b, and returns them. b may
// not be wider than a.
func MulInPlace(a, b Mat) Mat {
	f := a.Field()
	parallel.Range(a.Rows, max(blockRows, a.rowGrain()/4), func(lo, hi int) {
		old, room := f.Borrow(hi-lo, a.Cols)
		defer room.Release()
		rows := a.RowRange(lo, hi)
		old.CopyFrom(rows)
		Gemm(false, false, 1, old, b, 0, rows.ColRange(0, b.Cols))
	})
	return a.ColRange(0, b.Cols)
}

// Gram returns aᴴ·a, exactly Hermitian, in about half the time of TMul.
func Gram(a Mat) Mat {
	n := a.Cols
	g := a.field().New(n, n)
	var p product
	p.m, p.n, p.k, p.alpha, p.upper = n, n, a.Rows, 1, true
	p.computeOn(Adjoint, AsIs, &a, &a, &g)
	re, im := g.re(), g.im()
	for i := 1; i < n; i++ {
		re.from(0, i).readCol(re.row(i, i))
	}
	for i := 0; i < n && g.imag != nil; i++ {
		row := im.row(i, i+1)
		for j := range i {
			row[j] = -im.data[j*n+i]
		}
		row[i] = 0
	}
	return g
}

// strided is a matrix without a shape, which may be transposed.
type strided struct {
	data     []float64
	row, col int // the steps to the next row and to the next column
}

// set fills s in place, which is much quicker than copying it from view.
func (s *strided) set(c corner, transposed bool) {
	s.data, s.row, s.col = c.data, c.stride, 1
	if transposed {
		s.row, s.col = 1, c.stride
	}
}

func (m Mat) view(transposed bool) (s strided) {
	s.set(m.from(0, 0), transposed)
	return s
}

// corner views s from column j on as it lies in memory: transposed, unless its rows are contiguous.
func (s *strided) corner(j int) corner { return corner{s.data[j*s.col:], s.row * s.col} }

func (s strided) t() strided { return strided{s.data, s.col, s.row} }

// from views s from entry (i, j) on.
func (s strided) from(i, j int) strided { return strided{s.data[i*s.row+j*s.col:], s.row, s.col} }

// mat gives a shape to s, whose rows must be contiguous.
func (s strided) mat(rows, cols int) Mat { return corner{s.data, s.row}.mat(rows, cols) }

// product stands for c = alpha·a·b + beta·c, with a of shape m×k and b of shape k×n.
type product struct {
	m, n, k     int
	alpha, beta float64
	a, b, c     strided

	// With upper, only the entries (i, j) with i ≤ j + offset are wanted.
	upper  bool
	offset int
}

// block narrows p to the rows from i and the columns from j, at most m and n of them.
func (p *product) block(i, m, j, n int) product {
	q := *p
	q.m, q.n = min(m, p.m-i), min(n, p.n-j)
	q.a, q.b, q.c = p.a.from(i, 0), p.b.from(0, j), p.c.from(i, j)
	if p.upper {
		q.offset += j - i
		q.m = min(q.m, q.n+q.offset)
	}
	return q
}

// terms narrows p to at most k terms of the inner sum, from term l on. Only the
// first of them scale c.
func (p *product) terms(l, k int) product {
	q := *p
	q.k, q.a, q.b = min(k, p.k-l), p.a.from(0, l), p.b.from(l, 0)
	if l > 0 {
		q.beta = 1
	}
	return q
}

// cost is the number of multiplications, counting thin sides as what they cost in memory traffic.
func (p *product) cost() int { return max(p.m, 8) * max(p.n, 8) * p.k }

// taskCost is the least work that is worth handing to another thread.
const taskCost = 1 << 20

// transpose turns p into cᵀ = bᵀ·aᵀ.
func (p *product) transpose() {
	p.m, p.n = p.n, p.m
	p.a.data, p.b.data = p.b.data, p.a.data
	p.a.row, p.a.col, p.b.row, p.b.col = p.b.col, p.b.row, p.a.col, p.a.row
	p.c.row, p.c.col = p.c.col, p.c.row
}

func (p *product) compute() {
	// A contiguous column is a row as well, and the kernels run along rows.
	if p.n == 1 && p.m >= farStride && p.c.row == 1 && p.a.row == 1 {
		q := *p
		q.transpose()
		q.c.row = q.n
		q.compute()
		return
	}
	switch {
	case p.m == 0 || p.n == 0:
	case p.k == 0 || p.alpha == 0:
		p.scaleResult()
	case p.cost() < 2*taskCost:
		p.serial()
	case p.k > 4*max(p.m, p.n) && p.m*p.n <= 1<<18,
		p.k >= 1024 && p.m*p.n <= 1<<17 && (p.a.col != 1 && p.n <= thin || p.b.row != 1 && p.m <= thin):
		splitTerms(*p)
	default:
		splitResult(*p)
	}
}

// scaleResult multiplies c by beta.
func (p *product) scaleResult() {
	if p.beta == 0 {
		p.c.mat(p.m, p.n).Zero()
	} else if p.beta != 1 {
		p.c.mat(p.m, p.n).Scale(p.beta)
	}
}

// splitTerms shares out the inner sum, for a result that is too small to share
// out, or where that would cut the rows of the large operand into short pieces.
func splitTerms(p product) {
	grain := max(taskCost*p.k/p.cost(), min(4*max(p.m, p.n), 32*min(p.m, p.n), p.k/4), 256)
	sum := sumOverRows(p.k, grain, p.m, p.n, func(part Mat, lo, hi int) {
		q := p.terms(lo, hi-lo)
		q.c, q.beta = part.view(false), 1
		q.serial()
	})
	p.scaleResult()
	p.c.mat(p.m, p.n).AddScaled(1, sum)
}

// splitResult shares out blocks of c. Their size depends on the shape alone.
func splitResult(p product) {
	const rowUnit, colUnit, enough = 24, 32, 16
	rows, cols := min(p.m, max(768, 4*taskCost*p.m/p.cost())), p.n
	if p.m > thin {
		cols = min(p.n, 512)
	}
	count := func(n, size int) int { return (n + size - 1) / size }
	for count(p.m, rows)*count(p.n, cols) < enough && max(rows, 8)*max(cols, 8)*p.k >= 2*taskCost && max(rows, cols) > 2*colUnit {
		if rows >= cols {
			rows /= 2
		} else {
			cols /= 2
		}
	}
	rows, cols = roundUp(count(p.m, count(p.m, rows)), rowUnit), roundUp(count(p.n, count(p.n, cols)), colUnit)
	across := count(p.n, cols)
	parallel.For(count(p.m, rows)*across, func(task int) {
		if q := p.block(task/across*rows, rows, task%across*cols, cols); q.m > 0 {
			q.serial()
		}
	})
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
