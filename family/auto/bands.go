package auto

import (
	"context"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/rowfit"
)

// screenBands fits a few rows, drawn in proportion to what the diagonal leaves
// of them, and takes the share that each band leaves to hold for all.
func screenBands(_ context.Context, c *selection, pairs contract.Pairs, largest int) (screening, error) {
	if !c.matrix.Empty() {
		return screening{floors: tails(diagonalNorms(c.matrix), 2, largest)}, nil
	}
	const tried, outliers = 32, 2
	x, ax := pairs.X, pairs.AX
	left := make([]float64, ax.Rows)
	probes, answers := rowfit.RowsOf(x), rowfit.RowsOf(ax)
	parallel.Range(ax.Rows, 1<<13, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if left[i] = answers.Squares(i); i < x.Rows {
				along := probes.Inner(i, answers, i)
				left[i] = max(0, left[i]-real(along*cmplx.Conj(along))/max(probes.Squares(i), math.SmallestNonzeroFloat64))
			}
		}
	})
	total := floats.CumSum(left, left)[ax.Rows-1]
	shares, s := dense.New(largest, tried), screening{floors: make([]float64, largest)}
	for k := range tried {
		i, _ := slices.BinarySearch(left, total*(float64(k)+0.5)/tried)
		shares.SetCol(k, bandShares(pairs, min(i, ax.Rows-1), largest))
	}
	// The noise in a fit falls with the pairs on the other side too.
	worth := float64(2/c.problem.Sides()) * float64(x.Cols+pairs.Y.Cols)
	for b := range s.floors {
		slices.Sort(shares.Row(b))
		share := floats.Sum(shares.Row(b)[:tried-outliers]) / tried
		s.floors[b] = math.Sqrt(share * total / float64(x.Cols-1) * worth / (worth - float64(2*b+3)))
	}
	if !c.problem.PSD {
		s.fit = cutting(largest, func(ctx context.Context, b int) (contract.Fitted, error) { return c.fitBand(ctx, pairs, b) }, narrowed)
	}
	return s, nil
}

// narrowed returns the band of half-width b in a wider one.
func narrowed(m family.Model, b int) family.Model {
	entries := m.(family.SparseModel).Sparse()
	all := rowfit.SupportOf(entries)
	band, from := all.Select(func(i, k int) bool { return max(i-int(all.Col[k]), int(all.Col[k])-i) <= b })
	values := band.Zeros(m.Traits().Field())
	for p, plane := range all.Planes(rowfit.ValuesOf(entries)) {
		dense.Gather(band.Planes(values)[p], plane, from)
	}
	return pattern.NewModel(rowfit.Matrix(band, values), m.Traits().SelfAdjoint())
}

// fitBand fits a band. The family's own fit allows for any inputs, and on a wide
// band takes ten times as long as Gaussian probes need.
func (c *selection) fitBand(ctx context.Context, pairs contract.Pairs, b int) (contract.Fitted, error) {
	p := c.problem
	if b < large || !c.gaussian || pairs.X.Cols <= 2*b {
		return c.fitFamily(ctx, pattern.Banded{HalfWidth: b}, pairs)
	}
	s, values := rowfit.RegressBand(b, pairs.X, pairs.AX)
	if pairs.Y.Cols > 2*b {
		t, others := rowfit.RegressBand(b, pairs.Y, pairs.ATY)
		_, from := t.T()
		t.Column(others).Conjugate()
		for plane, own := range s.Planes(values) {
			other := t.Planes(others)[plane]
			for k, at := range from {
				own[k] = (own[k] + other[at]) / 2
			}
		}
	}
	if p.Symmetric {
		s.Mirror().Average(values)
	}
	return contract.Fitted{Model: pattern.NewModel(rowfit.Matrix(s, values), p.Symmetric)}, context.Cause(ctx)
}

// diagonalNorms returns the norm of the entries at each distance from the diagonal.
func diagonalNorms(a dense.Mat) []float64 {
	norms := make([]float64, max(a.Rows, a.Cols))
	for _, plane := range rowfit.RowsOf(a) {
		for i := range a.Rows {
			for j, v := range plane.Row(i) {
				norms[max(i-j, j-i)] += v * v
			}
		}
	}
	for d, v := range norms {
		norms[d] = math.Sqrt(v)
	}
	return norms
}

// bandShares returns the best errors in row i of the half-widths from 1 on, as
// shares of the diagonal's. With the columns in order of distance from the
// diagonal, one triangle gives them all.
func bandShares(pairs contract.Pairs, i, largest int) []float64 {
	var cols []int
	widths, m := make([]int, largest+1), pairs.X.Cols
	for b := range widths {
		for _, j := range slices.Compact([]int{i - b, i + b}) {
			if 0 <= j && j < pairs.X.Rows {
				cols = append(cols, j)
			}
		}
		widths[b] = len(cols)
	}
	rows := pairs.AX.Field().New(len(cols)+1, m)
	dense.GatherRows(rows.RowRange(0, len(cols)), pairs.X, cols)
	rows.RowRange(len(cols), rows.Rows).CopyFrom(pairs.AX.RowRange(i, i+1))
	answers := dense.RFactor(rows.T()).ColRange(len(cols), rows.Rows).Abs().Col(0)
	left := func(w int) float64 { return dense.Dot(answers[w:], answers[w:]) / float64(m-w) }
	shares := make([]float64, largest)
	for b, w := range widths[1:] {
		if w < m && left(widths[0]) > 0 {
			shares[b] = left(w) / left(widths[0])
		}
	}
	return shares
}
