package linop

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/banded"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// nearlyDiagonal is the inverse of a matrix in which most unknowns, or all,
// have an equation to themselves.
type nearlyDiagonal struct {
	entries  []float64 // their pivots, without the shift
	shift    float64
	negative bool // some pivot is

	coupled []int         // the other unknowns, ascending; their entries are stand-ins
	core    Factorization // of those
}

// factorNearlyDiagonal returns nil if s is not nearly diagonal, or if a pivot
// is in doubt, which is left to elimination and its checks.
func (s *Sparse) factorNearlyDiagonal(ctx context.Context, shift float64) (Factorization, error) {
	d := &nearlyDiagonal{entries: s.val, shift: shift}
	var core []Triplet
	if b, ok := s.fullBand(); !ok || b.Width() > 1 {
		if d.coupled = s.coupled(s.rows / 8); d.coupled == nil {
			return nil, nil
		}
		core = d.split(s)
	}
	if !d.checkPivots() {
		return nil, nil
	}
	err := ctx.Err()
	if n := len(d.coupled); n > 0 {
		d.core, err = assemble(n, n, len(core), [][]Triplet{core}, 0).Factor(ctx, shift)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// coupled lists the rows and columns of the entries off the diagonal, or
// returns nil if those entries are more than limit.
func (s *Sparse) coupled(limit int) []int {
	if s.NNZ() > s.rows+limit {
		return nil
	}
	indices := []int{}
	for e := range s.Entries() {
		if e.Row != e.Col {
			if indices = append(indices, e.Row, e.Col); len(indices) > 2*limit {
				return nil
			}
		}
	}
	slices.Sort(indices)
	return slices.Compact(indices)
}

// split takes the pivots from s, and returns the entries of the coupled unknowns.
func (d *nearlyDiagonal) split(s *Sparse) (core []Triplet) {
	d.entries = dense.Make[float64](s.rows)
	i := 0
	for e := range s.Entries() {
		for i < len(d.coupled) && d.coupled[i] < e.Row {
			i++
		}
		if i == len(d.coupled) || d.coupled[i] != e.Row {
			d.entries[e.Row] = e.Value
			continue
		}
		j, _ := slices.BinarySearch(d.coupled, e.Col)
		core = append(core, Triplet{int32(i), int32(j), e.Value})
	}
	for _, i := range d.coupled {
		d.entries[i] = 1 + 2*math.Abs(d.shift)
	}
	return core
}

// checkPivots reports whether every pivot is finite and clear of cancellation.
func (d *nearlyDiagonal) checkPivots() bool {
	var doubtful, negative atomic.Bool
	parallel.Range(len(d.entries), 1<<16, func(lo, hi int) {
		least, signs := margin*math.Abs(d.shift), uint64(0)
		for _, v := range d.entries[lo:hi] {
			if size := math.Abs(v + d.shift); !(size > least && size <= math.MaxFloat64) {
				doubtful.Store(true)
			}
			signs |= math.Float64bits(v + d.shift)
		}
		negative.CompareAndSwap(false, signs>>63 == 1)
	})
	d.negative = negative.Load()
	return !doubtful.Load()
}

func (d *nearlyDiagonal) Dims() (rows, cols int) { return len(d.entries), len(d.entries) }

func (d *nearlyDiagonal) Traits() Traits {
	if d.core != nil {
		return TraitsOf(d.core)
	}
	return Traits{Transpose: true, Symmetric: true}
}

func (d *nearlyDiagonal) Definite() bool { return !d.negative && (d.core == nil || d.core.Definite()) }

func (d *nearlyDiagonal) LogDet() (logAbs, sign float64, err error) {
	det, coupled := banded.NewDeterminant(), d.coupled
	for i, v := range d.entries {
		if len(coupled) > 0 && coupled[0] == i {
			coupled = coupled[1:]
		} else {
			det.Multiply(v + d.shift)
		}
	}
	if logAbs, sign = det.LogDet(); d.core == nil {
		return logAbs, sign, nil
	}
	coreLog, coreSign, err := d.core.LogDet()
	return logAbs + coreLog, sign * coreSign, err
}

func (d *nearlyDiagonal) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return d.mul(ctx, dst, x, false)
}

func (d *nearlyDiagonal) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return d.mul(ctx, dst, x, true)
}

func (d *nearlyDiagonal) mul(ctx context.Context, dst, x *mat.Dense, transpose bool) error {
	if err := ready(ctx, dst, d, x, transpose); err != nil {
		return err
	}
	to, from := dense.Of(dst), dense.Of(x)
	parallel.Range(to.Rows, 1<<15/to.Cols, func(lo, hi int) { d.divide(to.RowRange(lo, hi), from.RowRange(lo, hi), d.entries[lo:hi]) })
	if d.core == nil {
		return nil
	}
	in, out := dense.New(len(d.coupled), to.Cols), dense.New(len(d.coupled), to.Cols)
	dense.GatherRows(in, from, d.coupled)
	err := Apply(ctx, out.Dense(), d.core, in.Dense(), transpose)
	dense.ScatterRows(to, out, d.coupled)
	return err
}

func (d *nearlyDiagonal) divide(to, from dense.Mat, entries []float64) {
	if to.Stride == 1 && from.Stride == 1 {
		y, x, shift := to.Data[:len(entries)], from.Data[:len(entries)], d.shift
		for i, v := range entries {
			y[i] = x[i] / (v + shift)
		}
		return
	}
	for i, v := range entries {
		row, pivot := to.Row(i), v+d.shift
		for j, x := range from.Row(i) {
			row[j] = x / pivot
		}
	}
}
