package main

import (
	avo "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tiles emits the matrix product. A tile of c stays in registers while entries
// of a are broadcast against rows of b, so a may have any strides.
func (s *isa) tiles() {
	s.begin("tiles", "func(m, n, k int, alpha float64, a *float64, aRow, aCol int, b *float64, bRow int, beta float64, c *float64, cRow, aAhead, aAheadStep, bAhead int)")
	left, a, c := avo.AllocLocal(8), avo.AllocLocal(8), avo.AllocLocal(8)
	s.panels(s.lanes/2, func(vectors int, start operand.Mem) {
		avo.MOVQ(param("m"), left)
		avo.MOVQ(param("a"), a)
		avo.MOVQ(shifted("c", start), c)
		tallest := 8
		if vectors == s.lanes/2 {
			tallest = 6
		}
		cover := func(half bool) {
			for _, height := range []int{tallest, 4, 2, 1} {
				t := tile{s, height, vectors, half}
				while(left, height, height, func() {
					t.accumulate(a, shifted("b", start))
					t.write(c)
					advance(a, height, "aRow")
				})
			}
		}
		if !s.wide() || vectors == s.lanes/2 {
			cover(false)
			return
		}
		avo.CMPQ(s.filled, imm(s.lanes/2))
		branch(avo.JG, func() { cover(true) }, func() { cover(false) })
	})
	end()
}

// tile is a block of c that fits in registers.
type tile struct {
	*isa
	height, vectors int
	half            bool // the last vector has half the width, at half the cost on some processors
}

// in returns vector register i at the width of the tile's vector j.
func (s tile) in(i, j int) reg.Register {
	if s.half && j == s.vectors-1 {
		return s.vec(i).AsY()
	}
	return s.vec(i)
}

func (s tile) accumulate(first operand.Mem, b reg.Register) {
	height, vectors := s.height, s.vectors
	a, aCol, bRow := newRows(first, "aRow", height), stride("aCol"), stride("bRow")
	// A tall tile prefetches a. Under a short one it is b that streams past.
	var ahead, aheadStep reg.Register
	if height > 4 {
		ahead, aheadStep = stride("aAhead"), stride("aAheadStep")
		avo.ADDQ(first, ahead)
	} else {
		ahead, aheadStep = stride("bAhead"), bRow
		avo.ADDQ(b, ahead)
	}
	s.zero(height * vectors)
	repeat(param("k"), func() {
		for j := range vectors {
			s.load(s.at(b, j), s.in(-2-j, j), j == vectors-1)
			if j == 0 || height <= 4 && j*s.lanes%8 == 0 {
				avo.PREFETCHT0(s.at(ahead, j))
			}
		}
		for i := range height {
			avo.VBROADCASTSD(a.row(i), s.vec(-1))
			for j := range vectors {
				avo.VFMADD231PD(s.in(-2-j, j), s.in(-1, j), s.in(i*vectors+j, j))
			}
		}
		a.move(aCol)
		avo.ADDQ(bRow, b)
		avo.ADDQ(aheadStep, ahead)
	})
}

// write stores the tile and moves next past it.
func (s tile) write(next operand.Mem) {
	const alpha, beta, old = -1, -2, -3
	height, vectors := s.height, s.vectors
	avo.VBROADCASTSD(arg("alpha"), s.vec(alpha))
	avo.VBROADCASTSD(arg("beta"), s.vec(beta))
	c, cRow := clone(next), stride("cRow")
	finish := func(keep bool) {
		for i := range height {
			for j := range vectors {
				sum := s.in(i*vectors+j, j)
				avo.VMULPD(s.in(alpha, j), sum, sum)
				if keep {
					s.load(s.at(c, j), s.in(old, j), j == vectors-1)
					avo.VFMADD231PD(s.in(old, j), s.in(beta, j), sum)
				}
			}
			avo.ADDQ(cRow, c)
		}
		// Stores come last: a masked one would stall the load of the row it borders.
		avo.MOVQ(next, c)
		for i := range height {
			for j := range vectors {
				s.store(s.in(i*vectors+j, j), s.at(c, j), j == vectors-1)
			}
			avo.ADDQ(cRow, c)
		}
	}
	bits := param("beta")
	avo.ADDQ(bits, bits) // drops the sign, so that −0 is zero too
	branch(avo.JNE, func() { finish(false) }, func() { finish(true) })
	avo.MOVQ(c, next)
}

// rowDots emits the product of rows with rows, vectorised along them.
func (s *isa) rowDots() {
	s.begin("rowDots", "func(m, n, k int, alpha float64, a *float64, aRow int, b *float64, bRow int, c *float64, cRow, cCol int)")
	rowsLeft, colsLeft := avo.AllocLocal(8), avo.AllocLocal(8)
	a, b, cFirst, c := avo.AllocLocal(8), avo.AllocLocal(8), avo.AllocLocal(8), avo.AllocLocal(8)
	s.setMask(arg("k"))
	avo.MOVQ(param("m"), rowsLeft)
	avo.MOVQ(param("a"), a)
	avo.MOVQ(param("c"), cFirst)
	// A single column leaves registers for more rows, and more streams keep memory busier.
	for _, shape := range [][2]int{{8, 1}, {4, s.lanes / 2}, {1, s.lanes / 2}} {
		height, widest := shape[0], shape[1]
		skip := label()
		if widest == 1 {
			avo.CMPQ(arg("n"), imm(1))
			avo.JNE(operand.LabelRef(skip))
		}
		while(rowsLeft, height, height, func() {
			avo.MOVQ(param("n"), colsLeft)
			avo.MOVQ(param("b"), b)
			avo.MOVQ(clone(cFirst), c)
			for width := widest; width > 0; width-- {
				while(colsLeft, width, width, func() {
					s.dotTile(height, width, a, b, c)
					advance(b, width, "bRow")
					advance(c, width, "cCol")
				})
			}
			advance(a, height, "aRow")
			advance(cFirst, height, "cRow")
		})
		avo.Label(skip)
	}
	end()
}

func (s *isa) dotTile(height, width int, aFirst, bFirst, cFirst operand.Mem) {
	a, b := newRows(aFirst, "aRow", height), newRows(bFirst, "bRow", width)
	step := func(masked bool) {
		for j := range width {
			s.load(b.row(j), s.vec(-2-j), masked)
		}
		for i := range height {
			s.load(a.row(i), s.vec(-1), masked)
			if !masked {
				avo.PREFETCHT0(a.row(i).Offset(512))
			}
			for j := range width {
				avo.VFMADD231PD(s.vec(-2-j), s.vec(-1), s.vec(i*width+j))
			}
		}
	}
	s.zero(height * width)
	while(param("k"), s.lanes+1, s.lanes, func() {
		step(false)
		a.move(imm(8 * s.lanes))
		b.move(imm(8 * s.lanes))
	})
	step(true)

	alpha := s.vec(-2).AsX()
	avo.VMOVSD(arg("alpha"), alpha)
	c, cRow := newRows(cFirst, "cCol", width), stride("cRow")
	for i := range height {
		for j := range width {
			sum := s.vec(i*width + j)
			s.sumLanes(sum, s.vec(-1))
			avo.VFMADD213SD(c.row(j), alpha, sum.AsX())
			avo.VMOVSD(sum.AsX(), c.row(j))
		}
		c.move(cRow)
	}
}

// eightRows emits the addition of eight weighted rows to one.
func (s *isa) eightRows() {
	s.begin("eightRows", "func(n int, weights, b *float64, bRow int, c *float64)")
	s.setMask(arg("n"))
	weights := param("weights")
	for i := range 8 {
		avo.VBROADCASTSD(operand.Mem{Base: weights, Disp: 8 * i}, s.vec(i))
	}
	b, c, sum := newRows(param("b"), "bRow", 8), param("c"), s.vec(-2)
	step := func(masked bool) {
		s.load(s.at(c, 0), sum, masked)
		for i := range 8 {
			s.load(b.row(i), s.vec(-1), masked)
			avo.PREFETCHT0(b.row(i).Offset(512))
			avo.VFMADD231PD(s.vec(-1), s.vec(i), sum)
		}
		s.store(sum, s.at(c, 0), masked)
	}
	while(param("n"), s.lanes+1, s.lanes, func() {
		step(false)
		b.move(imm(8 * s.lanes))
		avo.ADDQ(imm(8*s.lanes), c)
	})
	step(true)
	end()
}

// sparseRows emits the sparse product. It gives up at an index that is out of range.
func (s *isa) sparseRows() {
	s.begin("sparseRows", "func(m, n int, rowStart *int, col *int32, val *float64, entries int, x *float64, xRows, xRow int, dst *float64, dstRow int) bool")
	fail := label()
	s.panels(4, func(vectors int, start operand.Mem) {
		rowStart, col, val := param("rowStart"), param("col"), param("val")
		x, xRow, dst, dstRow := shifted("x", start), stride("xRow"), shifted("dst", start), stride("dstRow")
		repeat(param("m"), func() {
			s.zero(2 * vectors)
			p, stop := clone(operand.Mem{Base: rowStart}), clone(operand.Mem{Base: rowStart, Disp: 8})
			avo.CMPQ(stop, arg("entries"))
			avo.JA(operand.LabelRef(fail))
			avo.CMPQ(p, stop)
			avo.JA(operand.LabelRef(fail))
			branch(avo.JEQ, func() {
				for line := range 3 {
					avo.PREFETCHT0(operand.Mem{Base: val, Index: p, Scale: 8, Disp: 2048 + 64*line})
				}
				avo.PREFETCHT0(operand.Mem{Base: col, Index: p, Scale: 4, Disp: 1024})
				avo.PREFETCHT0(s.at(dst, 0).Offset(1024))
				top, done, row := label(), label(), avo.GP64()
				avo.Label(top)
				// Entries alternate between two sums, so that neither waits for the other.
				for half := range 2 {
					avo.MOVLQSX(operand.Mem{Base: col, Index: p, Scale: 4}, row)
					avo.CMPQ(row, arg("xRows"))
					avo.JAE(operand.LabelRef(fail))
					avo.IMULQ(xRow, row)
					avo.VBROADCASTSD(operand.Mem{Base: val, Index: p, Scale: 8}, s.vec(-1))
					for j := range vectors {
						s.load(s.at(x, j).Idx(row, 1), s.vec(-2), j == vectors-1)
						avo.VFMADD231PD(s.vec(-2), s.vec(-1), s.vec(half*vectors+j))
					}
					avo.INCQ(p)
					avo.CMPQ(p, stop)
					if half == 0 {
						avo.JEQ(operand.LabelRef(done))
					}
				}
				avo.JNE(operand.LabelRef(top))
				avo.Label(done)
				for j := range vectors {
					avo.VADDPD(s.vec(vectors+j), s.vec(j), s.vec(j))
				}
				// In a band, later rows need the rows of x that follow the last one used.
				avo.PREFETCHT0(s.at(x, 0).Idx(row, 1).Offset(1024))
			}, nil)
			for j := range vectors {
				s.store(s.vec(j), s.at(dst, j), j == vectors-1)
			}
			avo.ADDQ(dstRow, dst)
			avo.ADDQ(imm(8), rowStart)
		})
	})
	succeedUnless(fail)
}

// succeedUnless ends a kernel that returns true, or false from the given label.
func succeedUnless(fail string) {
	finish := func(ok uint8) {
		result := avo.GP8()
		avo.MOVB(operand.U8(ok), result)
		avo.Store(result, avo.ReturnIndex(0))
		end()
	}
	finish(1)
	avo.Label(fail)
	finish(0)
}

// indexedRows emits the product of one sparse row with a matrix, or that of its
// transpose with one dense row, which stays in registers either way.
func (s *isa) indexedRows() {
	s.begin("indexedRows", "func(scatter, count, n int, c float64, index *int32, values, m *float64, mRows, mRow int, row *float64) bool")
	fail := label()
	s.panels(8, func(vectors int, start operand.Mem) {
		weight, entry, c := s.vec(-1), s.vec(-2), s.vec(-3)
		index, values, m, mRow, row := param("index"), param("values"), shifted("m", start), stride("mRow"), shifted("row", start)
		avo.VBROADCASTSD(arg("c"), c)
		for j := range vectors {
			s.load(s.at(row, j), s.vec(j), j == vectors-1)
		}
		each := func(use func(at operand.Mem, j int)) {
			repeat(param("count"), func() {
				offset := avo.GP64()
				avo.MOVLQSX(operand.Mem{Base: index}, offset)
				avo.CMPQ(offset, arg("mRows"))
				avo.JAE(operand.LabelRef(fail))
				avo.IMULQ(mRow, offset)
				avo.VBROADCASTSD(operand.Mem{Base: values}, weight)
				avo.VMULPD(c, weight, weight)
				for j := range vectors {
					s.load(s.at(m, j).Idx(offset, 1), entry, j == vectors-1)
					use(s.at(m, j).Idx(offset, 1), j)
				}
				avo.ADDQ(imm(4), index)
				avo.ADDQ(imm(8), values)
			})
		}
		avo.CMPQ(arg("scatter"), imm(0))
		branch(avo.JEQ, func() {
			each(func(at operand.Mem, j int) {
				avo.VFMADD231PD(s.vec(j), weight, entry)
				s.store(entry, at, j == vectors-1)
			})
		}, func() {
			each(func(_ operand.Mem, j int) { avo.VFMADD231PD(entry, weight, s.vec(j)) })
			for j := range vectors {
				s.store(s.vec(j), s.at(row, j), j == vectors-1)
			}
		})
	})
	succeedUnless(fail)
}
