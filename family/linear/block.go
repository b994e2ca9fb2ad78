package linear

import (
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// block is a group with an orthonormal basis of its span.
type block struct {
	*group
	basis  dense.Mat // a row for each place, and a column for each dimension
	change dense.Mat // each column's coefficients in the normalised members
}

// newBlock orthonormalises a group. It uses local, which has an entry for each
// place, as work space.
func newBlock(members []member, g *group, local []int32) *block {
	// Members are far from dependent if the inverse of their Cholesky factor is
	// below the first, and a combination of them below the second is rounding error.
	const independent, dependent = 1e3, 1e-13
	unit := g.stack(members, local)
	if r, ok := dense.Cholesky(dense.Gram(unit)); ok {
		change := dense.Eye(r.Rows)
		if dense.SolveTriangular(r, change, false); change.Norm() <= independent {
			dense.SolveTriangularRight(r, unit, false)
			return &block{g, unit, change}
		}
	}
	_, singular, change := dense.SVD(dense.RFactor(unit))
	rank := dense.Rank(singular, dependent)
	for k := range rank {
		singular[k] = 1 / singular[k]
	}
	change = change.ColRange(0, rank)
	change.ScaleCols(singular[:rank])
	return &block{g, dense.Mul(unit, change), change}
}

// stack returns the normalised members as columns, with a row for each place.
func (g *group) stack(members []member, local []int32) dense.Mat {
	for at, place := range g.places {
		local[place] = int32(at)
	}
	unit := dense.New(len(g.places), len(g.members))
	rows := 0 // of the dense members, whose group has every place
	for at, k := range g.members {
		m := &members[k]
		for n, place := range m.places {
			unit.Set(int(local[place]), at, m.values[n])
		}
		rows = max(rows, m.dense.Rows)
	}
	parallel.For(rows, func(i int) {
		for at, k := range g.members {
			if m := &members[k]; !m.dense.Empty() {
				to := unit.Data[i*m.dense.Cols*unit.Stride+at:]
				for j, v := range m.dense.Row(i) {
					to[j*unit.Stride] = m.normalised(v)
				}
			}
		}
	})
	return unit
}

// project is the block's share of [span.approach].
func (b *block) project(dst, x dense.Mat, coefficients []float64) {
	from, to := x, dst
	partial := len(b.places) < x.Cols
	if partial {
		from = dense.New(x.Rows, len(b.places))
		for k := range x.Rows {
			dense.Gather(from.Row(k), x.Row(k), b.places)
		}
		to = from
	}
	coordinates := dense.Mul(from, b.basis)
	dense.Gemm(false, true, 1, coordinates, b.basis, 0, to)
	for k := 0; partial && k < x.Rows; k++ {
		row := dst.Row(k)
		for at, v := range to.Row(k) {
			row[b.places[at]] = v
		}
	}
	if coefficients != nil {
		for at, c := range dense.MulT(coordinates, b.change).Row(0) {
			coefficients[b.members[at]] += c
		}
	}
}
