package lowrank

import (
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
)

// Shorten writes the pairs in bases of the spans of their vectors: those with an
// entry for each row of A, and those with one for each column. If A is symmetric
// the spans are one. It also returns the way back for a model of the short pairs.
func (l *learner) Shorten(p contract.Pairs) (contract.Pairs, func(family.Model) family.Model) {
	var rows, cols sketch.Span
	if l.Symmetric {
		rows = sketch.Shorten(&p.AX, &p.ATY, &p.X, &p.Y)
		cols = rows
	} else {
		rows, cols = sketch.Shorten(&p.AX, &p.Y), sketch.Shorten(&p.ATY, &p.X)
	}
	return p, func(m family.Model) family.Model { return lengthen(m.(*Model), rows, cols).fixSigns() }
}

// lengthen returns the model of A that a model of the short pairs stands for.
func lengthen(m *Model, rows, cols sketch.Span) *Model {
	orthonormal := func(q dense.Mat) bool {
		gram := dense.Gram(q)
		gram.AddScaled(-1, dense.Eye(q.Cols))
		return gram.Norm() <= 64*roundoff*float64(q.Cols)
	}
	u := rows.Vectors(m.u)
	if m.symmetric {
		if orthonormal(u) {
			return NewEigen(u, m.s)
		}
		core := dense.Eye(m.Rank())
		core.ScaleCols(m.s)
		return FromSymmetric(u, core)
	}
	v := cols.Vectors(m.v)
	if orthonormal(u) && orthonormal(v) {
		return NewSVD(u, m.s, v)
	}
	u.ScaleCols(m.s)
	return FromProduct(u, v)
}
