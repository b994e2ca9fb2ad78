package finite

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

// gap is the squared distance between two members, with its standard deviation
// if it was sampled. It costs no product with A.
type gap struct{ squared, deviation float64 }

// metric measures gaps on the scale of the oracle's answers.
type metric struct {
	scale    float64
	accuracy float64 // the relative deviation to aim for
	seed     uint64
}

// between returns ‖b − c‖², or ‖b‖² if c is nil.
func (r metric) between(ctx context.Context, b, c linop.Operator) (gap, error) {
	if isStored(b) && (c == nil || isStored(c)) {
		return gap{squared: r.stored(planeOf(b, 0), planeOf(c, 0)) + r.stored(planeOf(b, 1), planeOf(c, 1))}, nil
	}
	return r.sampled(ctx, difference{b, c, r.scale})
}

// stored subtracts real entries row by row, in time that is linear in them. Nil stands for zeros.
func (r metric) stored(b, c linop.Operator) float64 {
	if b == nil {
		b, c = c, b
	}
	if b == nil {
		return 0
	}
	rows, _ := b.Dims()
	var sumOver func(lo, hi int) float64
	sparseB, okB := b.(*linop.Sparse)
	if sparseC, okC := c.(*linop.Sparse); okB && (okC || c == nil) {
		sumOver = r.sparseRows(sparseB, sparseC)
	} else {
		sumOver = r.denseRows(b, c)
	}
	grain := 1 + rows*(1<<16)/(1+parameters(b))
	sums := make([]float64, (rows+grain-1)/grain)
	parallel.Range(rows, grain, func(lo, hi int) { sums[lo/grain] = sumOver(lo, hi) })
	return floats.Sum(sums)
}

// sparseRows returns the function that gives the squared distance between some
// rows of b and c, which may be nil.
func (r metric) sparseRows(b, c *linop.Sparse) func(lo, hi int) float64 {
	start, col, values := b.CSR()
	var startC []int
	var colC []int32
	var valuesC []float64
	if c != nil {
		startC, colC, valuesC = c.CSR()
	}
	return func(lo, hi int) (sum float64) {
		for i := lo; i < hi; i++ {
			k, l, end := start[i], 0, 0
			if c != nil {
				l, end = startC[i], startC[i+1]
			}
			for k < start[i+1] || l < end {
				inB, inC := l == end || k < start[i+1] && col[k] <= colC[l], k == start[i+1] || l < end && colC[l] <= col[k]
				var d float64
				if inB {
					d, k = r.scale*values[k], k+1
				}
				if inC {
					d, l = d-r.scale*valuesC[l], l+1
				}
				sum += d * d
			}
		}
		return sum
	}
}

// denseRows is sparseRows where either matrix is dense.
func (r metric) denseRows(b, c linop.Operator) func(lo, hi int) float64 {
	_, cols := b.Dims()
	addB, addC := rowAdder(b), rowAdder(c)
	return func(lo, hi int) (sum float64) {
		row := make([]float64, cols)
		for i := lo; i < hi; i++ {
			addB(row, i, r.scale)
			addC(row, i, -r.scale)
			sum += dense.Dot(row, row)
			clear(row)
		}
		return sum
	}
}

// rowAdder returns a function that adds weight times row i of a stored matrix,
// or of nil, to dst.
func rowAdder(b linop.Operator) func(dst []float64, i int, weight float64) {
	switch b := b.(type) {
	case *linop.Dense:
		m := dense.Of(b.Matrix())
		return func(dst []float64, i int, weight float64) { dense.Axpy(weight, m.Row(i), dst) }
	case *linop.Sparse:
		start, col, values := b.CSR()
		return func(dst []float64, i int, weight float64) {
			for k := start[i]; k < start[i+1]; k++ {
				dst[col[k]] += weight * values[k]
			}
		}
	}
	return func([]float64, int, float64) {}
}

// difference is scale·(b − c), where c may be nil.
type difference struct {
	b, c  linop.Operator
	scale float64
}

func (d difference) field() dense.Field {
	if d.c == nil {
		return linop.TraitsOf(d.b).Field()
	}
	return linop.TraitsOf(d.b).Field() | linop.TraitsOf(d.c).Field()
}

func (d difference) times(ctx context.Context, x dense.Mat, transpose bool) (dense.Mat, error) {
	x = d.field().Promote(x)
	dx, err := product(ctx, d.b, d.scale, x, transpose)
	if err != nil || d.c == nil {
		return dx, err
	}
	cx, err := product(ctx, d.c, d.scale, x, transpose)
	dx.AddScaled(-1, cx)
	return dx, err
}

// sampled widens a Hutch++ estimate until it is accurate enough, or until
// summing over all the columns is no dearer.
func (r metric) sampled(ctx context.Context, d difference) (gap, error) {
	rows, cols := d.b.Dims()
	stream := random.New(r.seed, "finite/gaps")
	for width := 12; 4*width < cols; {
		g, err := d.estimate(ctx, stream, width)
		if err != nil || g.deviation <= r.accuracy*g.squared || 2*width*max(rows, cols) > panelEntries {
			return g, err
		}
		width *= 3
	}
	var sum float64
	err := unitPanels(rows, cols, func(_ int, units dense.Mat) error {
		columns, err := d.times(ctx, units, false)
		sum += columns.SumSquares()
		return err
	})
	return gap{squared: sum}, err
}

// estimate measures the leading part of d exactly, if d has a transpose, and
// samples the rest.
func (d difference) estimate(ctx context.Context, stream *random.Stream, width int) (gap, error) {
	_, cols := d.b.Dims()
	dx, err := d.times(ctx, stream.SignsIn(d.field(), cols, 2*width), false)
	if err != nil {
		return gap{}, err
	}
	var exact float64
	if hasTranspose(d.b) && (d.c == nil || hasTranspose(d.c)) {
		q, _ := dense.QR(dx.ColRange(0, width))
		dtq, err := d.times(ctx, q, true)
		if err != nil {
			return gap{}, err
		}
		exact, dx = dtq.SumSquares(), dx.ColRange(width, 2*width)
		dense.ProjectOut(dx, q)
	}
	rest := sketch.MeasureEnergy(dx)
	return gap{exact + rest.Mean, rest.Mean * math.Sqrt(2/rest.Freedom)}, nil
}

// unitPanels passes use the columns of the identity of order cols, a few at a
// time, with the index of the first.
func unitPanels(rows, cols int, use func(first int, units dense.Mat) error) error {
	units := dense.New(cols, max(1, min(cols, 128, panelEntries/max(rows, cols))))
	for first := 0; first < cols; first += units.Cols {
		panel := units.ColRange(0, min(units.Cols, cols-first))
		for j := range panel.Cols {
			panel.Set(first+j, j, 1)
		}
		if err := use(first, panel); err != nil {
			return err
		}
		panel.RowRange(first, first+panel.Cols).Zero()
	}
	return nil
}
