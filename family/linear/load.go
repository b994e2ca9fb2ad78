package linear

import (
	"cmp"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// load is S = Σ PᵢPᵢᵀ for the left side, or Σ PᵢᵀPᵢ for the right. For a unit
// vector u, uᵀSu is how many parameters a product with u bears on.
//
// Sparse members that overlap stand in for an orthonormal basis of their span,
// so their share is an approximation, but one with the right range and trace.
//
// A complex S is held as the real matrix that acts on the [stacked] parts of u, or of
// its conjugate on the right.
type load struct {
	span  *span
	on    side
	whole []float64 // the diagonal of S

	index, line []int32 // of each place: the entry of a stacked probe that meets it, and its line across

	// S is a diagonal plus FFᵀ for each term F, which only findTerms adds.
	diagonal []float64
	terms    []term
}

// term is what some basis matrices have in one column, or in one row.
type term struct {
	from  dense.Mat // the entries, with a column for each basis matrix
	rows  []int     // which rows of from; nil for all, which then fill a probe
	index []int     // of each of those rows, in a probe
}

func newLoad(s *span, on side) *load {
	n, index := s.field.Planes()*s.length(on), s.indexByPlace(on, s.length(on))
	l := &load{span: s, on: on, index: index, line: s.indexByPlace(on.other(), 0), whole: dense.Make[float64](n), diagonal: dense.Make[float64](n)}
	for at, place := range s.overlap.Col {
		l.whole[index[place]] += s.overlap.weight() * s.overlap.values[at] * s.overlap.values[at]
	}
	if s.overlap.Rows > 0 {
		l.addCancelling(index, s.overlap.leverage)
	}
	for place, v := range s.disjoint.values {
		l.whole[index[place]] += v * v
	}
	for _, b := range s.blocks {
		for at, place := range b.places {
			l.whole[index[place]] += dense.Dot(b.basis.Row(at), b.basis.Row(at))
		}
	}
	l.whole = l.whole[:s.length(on)] // the imaginary parts repeat it
	return l
}

// addCancelling makes up for parameters that only differences of members reveal,
// where the sampled leverage is far above what the members themselves show.
func (l *load) addCancelling(index []int32, leverage []float64) {
	sampled := make([]float64, len(l.whole))
	for place, v := range leverage {
		sampled[index[place]] += v
	}
	for i, v := range sampled {
		if v > 2*l.whole[i]+3 {
			l.diagonal[i], l.whole[i] = l.diagonal[i]+v-l.whole[i], v
		}
	}
}

// findTerms finds the terms.
func (l *load) findTerms() {
	s := l.span
	for _, k := range s.overlap.members {
		values := slices.Clone(s.members[k].values)
		asRow(values).Scale(math.Sqrt(s.overlap.weight()))
		l.add(s.members[k].places, dense.Column(values))
	}
	for _, k := range s.disjoint.members {
		l.add(s.members[k].places, dense.Column(s.members[k].values))
	}
	for _, b := range s.blocks {
		if s.full && len(b.places) == s.Len() && (s.field == dense.Real || l.on == left) {
			l.addWhole(b.basis)
		} else {
			l.add(b.places, b.basis)
		}
	}
}

// addWhole takes in basis matrices whose entries, row by row, are the columns of basis.
func (l *load) addWhole(basis dense.Mat) {
	within, between := basis.Stride, l.span.Cols*basis.Stride
	if l.on == left {
		within, between = between, within
	}
	for line := range l.span.length(l.on.other()) {
		l.terms = append(l.terms, term{from: dense.Mat{Rows: len(l.diagonal), Cols: basis.Cols, Stride: within, Data: basis.Data[line*between:]}})
	}
}

// add takes in basis matrices, whose values at the given places are the columns of basis.
func (l *load) add(at []int32, basis dense.Mat) {
	index, line := l.index, l.line
	order := make([]int, len(at))
	for k := range order {
		order[k] = k
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(line[at[a]], line[at[b]]), a-b) })
	for count := 0; len(order) > 0; order = order[count:] {
		for count = 1; count < len(order) && line[at[order[count]]] == line[at[order[0]]]; {
			count++
		}
		if k := order[0]; count == 1 {
			l.diagonal[index[at[k]]] += dense.Dot(basis.Row(k), basis.Row(k))
			continue
		}
		st := term{from: basis, rows: order[:count], index: make([]int, count)}
		for n, k := range st.rows {
			st.index[n] = int(index[at[k]])
		}
		l.terms = append(l.terms, st)
	}
}

// mul returns S·x.
func (l *load) mul(x dense.Mat) dense.Mat {
	if x.Field() == dense.Real {
		return l.mulStacked(x)
	}
	op := [2]dense.Op{right: dense.Conjugated, left: dense.AsIs}[l.on]
	y := l.mulStacked(stacked(x.As(op)))
	return dense.FromPlanes(y.RowRange(0, x.Rows), y.RowRange(x.Rows, y.Rows)).As(op)
}

func (l *load) mulStacked(x dense.Mat) dense.Mat {
	// The terms are shared out in a way that does not depend on the threads.
	sums := make([]dense.Mat, max(1, min(8, 1<<20/(x.Rows*x.Cols))))
	parallel.For(len(sums), func(k int) {
		sums[k] = dense.New(x.Rows, x.Cols)
		addTerms(sums[k], l.terms[k*len(l.terms)/len(sums):(k+1)*len(l.terms)/len(sums)], x)
	})
	y := x.Clone()
	y.ScaleRows(l.diagonal)
	for _, sum := range sums {
		y.AddScaled(1, sum)
	}
	return y
}

// addTerms adds Σ FFᵀ·x to y.
func addTerms(y dense.Mat, terms []term, x dense.Mat) {
	var space [3][]float64
	work := func(k, rows, cols int) dense.Mat {
		space[k] = dense.Resize(space[k], rows*cols)
		return dense.Wrap(rows, cols, space[k])
	}
	for _, st := range terms {
		inner := work(0, st.from.Cols, x.Cols)
		if st.rows == nil {
			dense.Gemm(true, false, 1, st.from, x, 0, inner)
			dense.Gemm(false, false, 1, st.from, inner, 1, y)
			continue
		}
		f, own := work(1, len(st.index), st.from.Cols), work(2, len(st.index), x.Cols)
		dense.GatherRows(f, st.from, st.rows)
		dense.GatherRows(own, x, st.index)
		dense.Gemm(true, false, 1, f, own, 0, inner)
		dense.Gemm(false, false, 1, f, inner, 0, own)
		for k, i := range st.index {
			dense.Axpy(1, own.Row(k), y.Row(i))
		}
	}
}
