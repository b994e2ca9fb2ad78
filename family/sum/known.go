package sum

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/internal/usage"
	"github.com/matprobe/matprobe/linop"
)

// known is a sparse term whose places are given.
type known struct {
	places int
	widest int
	field  dense.Field
	psd    bool

	realDiagonal bool // the term is complex and Hermitian

	support sparse.Support
	mirror  sparse.Mirror // nil unless the term is symmetric
	plain   bool          // it then equals its plain transpose
}

// newKnown lays f on the problem, whose Symmetric it clears if the pattern is not.
func newKnown(ctx context.Context, f pattern.Family, p *contract.Problem) (*known, error) {
	alone, err := contract.Prepare(ctx, f, contract.Problem{Rows: p.Rows, Cols: p.Cols, Memory: p.Memory, Method: "gaussian", Points: p.Points})
	if err != nil {
		return nil, err
	}
	k := &known{places: alone.Cost().Parameters, widest: alone.Cost().Parameters / p.Rows, field: p.Field, psd: p.PSD}
	if p.Memory > 0 && 48*int64(k.places) > p.Memory {
		return k, nil // enough for Cost, by which the job is refused
	}
	if k.support, err = pattern.SupportFor(ctx, f, *p); err != nil {
		return nil, err
	}
	k.widest = k.support.Widest()
	diagonal := true
	for _, e := range placesOf(k.zero()) {
		diagonal = diagonal && e.Row == e.Col
	}
	if p.PSD && !diagonal {
		return nil, usage.Errorf("%v plus low rank cannot be kept positive semidefinite, as diagonal+lowrank can; declare it only symmetric", f)
	}
	if p.PaidSides() == 1 && !diagonal {
		if mirror := k.support.Mirror(); mirror.Whole() {
			k.mirror, k.plain = mirror, p.PlainSymmetric
		} else {
			p.Symmetric = false
		}
	}
	k.realDiagonal = p.Symmetric && p.Field == dense.Complex
	return k, nil
}

func (k *known) size() int { return k.places }

func (k *known) probes(excess float64) int {
	width := float64(k.widest)
	if k.mirror != nil {
		width = (width + 1) / 2
	}
	return k.widest + 1 + int(min(math.Ceil(width/excess), 1<<30))
}

func (k *known) zero() *linop.Sparse {
	return rowfit.MatrixIn(k.field, k.support, k.support.Zeros(k.field))
}

// member returns the member nearest to the given values, which it keeps.
func (k *known) member(values []float64) *linop.Sparse {
	if k.plain {
		k.mirror.AveragePlain(values)
	} else {
		k.mirror.Average(values)
	}
	if k.realDiagonal && k.mirror == nil { // the diagonal is all there is
		clear(values[k.places:])
	}
	if k.psd {
		for i, v := range values {
			values[i] = max(v, 0)
		}
	}
	return rowfit.MatrixIn(k.field, k.support, values)
}

func (k *known) findsSupport() bool { return false }
func (k *known) doubled() part      { return k }

func (k *known) moved(s *linop.Sparse, change []float64) *linop.Sparse {
	return k.member(floats.AddTo(make([]float64, len(change)), valuesOf(s), change))
}

func (k *known) nearest(a matrix) sparseTerm {
	return sparseTerm{Sparse: k.member(a.entries(k.support))}
}

// separate works on panels of rows, each with its own whitening, so that its
// working memory does not grow with the matrix.
func (k *known) separate(ctx context.Context, s *linop.Sparse, data regression, rank int) (sparseTerm, error) {
	if data.x.Cols <= k.widest {
		return sparseTerm{Sparse: s}, nil
	}
	rows, values := k.support.Rows, rowfit.ValuesOf(s)
	errs := make([]error, max(1, rows/max(1<<15, 100*data.x.Cols)))
	parallel.For(len(errs), func(panel int) {
		lo, hi := panel*rows/len(errs), (panel+1)*rows/len(errs)
		support, probes := k.support, data.x
		if len(errs) > 1 {
			support, probes = k.panel(lo, hi, data.x)
		}
		var found []float64
		if found, errs[panel] = separatePanel(ctx, support, probes, data.y.RowRange(lo, hi), rank); errs[panel] == nil {
			for p, plane := range support.Planes(found) {
				dense.Axpy(1, plane, k.support.Planes(values)[p][k.support.Start[lo]:k.support.Start[hi]])
			}
		}
	})
	return sparseTerm{Sparse: k.member(values)}, cmp.Or(errs...)
}

// separatePanel returns the values on the support that y = A·x points to.
func separatePanel(ctx context.Context, support sparse.Support, x, y dense.Mat, rank int) ([]float64, error) {
	values, rest := support.Zeros(y.Field()), y.Clone()
	refit := func(by dense.Mat) (dense.Mat, error) {
		step, err := rowfit.Regress(ctx, support, dense.Mul(x, by), dense.MulInPlace(rest, by), rowfit.Options{})
		dense.Axpy(1, step.Values, values)
		support.Residual(rest, values, x, y)
		return rest, err
	}
	if _, err := refit(dense.Eye(x.Cols)); err != nil {
		return nil, err
	}
	return values, separate(rest, separable(rank, x.Cols, support.Widest()), refit)
}

// panel returns rows lo to hi−1 of the support without most columns that they do
// not use, and the rows of x that match the others.
func (k *known) panel(lo, hi int, x dense.Mat) (sparse.Support, dense.Mat) {
	first := k.support.Start[lo]
	part := sparse.Support{Rows: hi - lo, Start: slices.Clone(k.support.Start[lo : hi+1]), Col: slices.Clone(k.support.Col[first:k.support.Start[hi]])}
	for i := range part.Start {
		part.Start[i] -= first
	}
	if len(part.Col) > 0 {
		if lo, hi := slices.Min(part.Col), slices.Max(part.Col); int(hi-lo) <= len(part.Col) { // as in a band
			for i := range part.Col {
				part.Col[i] -= lo
			}
			part.Cols = int(hi-lo) + 1
			return part, x.RowRange(int(lo), int(hi)+1)
		}
	}
	used := slices.Compact(slices.Sorted(slices.Values(part.Col)))
	for i, j := range part.Col {
		at, _ := slices.BinarySearch(used, j)
		part.Col[i] = int32(at)
	}
	part.Cols = len(used)
	probes := x.Field().New(len(used), x.Cols)
	dense.GatherRows(probes, x, used)
	return part, probes
}

func (k *known) refit(ctx context.Context, s *linop.Sparse, data regression) (sparseTerm, error) {
	if data.x.Cols <= k.widest {
		return sparseTerm{Sparse: s, excess: math.Inf(1), bound: math.Inf(1)}, nil
	}
	fit, err := rowfit.Regress(ctx, k.support, data.x, data.y, rowfit.Options{Gains: true})
	if err != nil {
		return sparseTerm{}, err
	}
	var variance, squares float64
	for i, noise := range fit.Noise {
		for at := k.support.Start[i]; at < k.support.Start[i+1]; at++ {
			// L follows part of any change, which leaves S less curvature to be found by.
			curvature := max((1-data.leverage[0][i])*(1-data.leverage[1][k.support.Col[at]]), leastCurvature)
			v := noise * fit.Gains[at] / curvature
			if k.mirror.Paired(at) || k.realDiagonal && int(k.support.Col[at]) == i {
				v /= 2
			}
			variance, squares = variance+v, squares+v*v
		}
	}
	// The margin is wide, as a few loose entries may hold most of the variance.
	return sparseTerm{Sparse: k.moved(s, fit.Values), excess: variance, bound: variance + varianceDeviations*math.Sqrt(2*squares)}, nil
}
