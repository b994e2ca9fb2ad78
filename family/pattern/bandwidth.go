package pattern

import (
	"context"
	"errors"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/rowfit"
)

// anyBand learns the narrowest band that meets a tolerance.
type anyBand struct{ problem contract.Problem }

// The first step of the search.
const firstPeriod, firstHeldOut = 3, 4

func (a anyBand) sized(ctx context.Context, halfWidth int) (*learner, error) {
	return prepare(ctx, Banded{HalfWidth: halfWidth}, a.problem)
}

// Cost implements [contract.Learner].
func (a anyBand) Cost() contract.Cost {
	p := a.problem
	const expected = 2*firstPeriod + firstHeldOut
	perProduct := 32 * int64(p.Rows+p.Cols)
	return contract.Cost{
		Expected: expected, Floor: 1, Parameters: min(p.Rows, p.Cols), Memory: expected * perProduct, PerProduct: perProduct,
		Notes: []string{"the width is not known in advance; half-bandwidth B takes from 2B+5 to 4B+4 products"},
	}
}

// Project implements [contract.Learner].
func (a anyBand) Project(ctx context.Context, m dense.Mat, tol float64) (contract.Fitted, error) {
	energy := make([]float64, max(m.Rows, m.Cols)) // by distance from the diagonal
	for _, plane := range rowfit.RowsOf(m) {
		for i := range m.Rows {
			for j, v := range plane.Row(i) {
				energy[max(i-j, j-i)] += v * v
			}
		}
	}
	b, spare := len(energy)-1, tol*tol*profileOf(energy).total
	for ; b > 0 && energy[b] <= spare; b-- {
		spare -= energy[b]
	}
	l, err := a.sized(ctx, b)
	if err != nil {
		return contract.Fitted{}, err
	}
	return l.Project(ctx, m, tol)
}

// Fit implements [contract.Fitter]. It returns the narrowest band that explains
// the pairs to within the tolerance, or else the one that explains them best.
func (a anyBand) Fit(ctx context.Context, pairs contract.Pairs) (contract.Fitted, error) {
	p := a.problem
	data := newSides(pairs, p)
	count := max(data.right.x.Cols, data.left.x.Cols)
	best, least := 0, math.Inf(1)
	for b := 0; b < max(p.Rows, p.Cols) && 2*b+2 < count && least > p.Tol*p.Tol; b += 1 + b/8 {
		l, err := a.sized(ctx, b)
		if err != nil {
			return contract.Fitted{}, err
		}
		_, misfit, err := l.regress(ctx, l.shape.support(), data, false)
		if err != nil {
			return contract.Fitted{}, err
		}
		if misfit *= float64(count-1) / float64(count-2*b-2); misfit < least {
			best, least = b, misfit
		}
	}
	l, err := a.sized(ctx, best)
	if err != nil {
		return contract.Fitted{}, err
	}
	return l.Fit(ctx, pairs)
}

// Start implements [contract.Learner].
func (a anyBand) Start(o *oracle.Oracle) contract.Run {
	signs := o.Stream("pattern/band").Signs(a.problem.Cols, 1).Data
	return &bandSearch{anyBand: a, oracle: o, stream: o.Stream(heldOutStream), signs: signs, aim: a.problem.Tol}
}

// bandSearch colours column j by j mod m, with random signs, which estimates
// every band of up to m diagonals at once. Doubling m splits each colour in
// two, and one half follows from the other, so no product is wasted. Held-out
// probes then give the error of each band.
//
// Such a periodic colouring may add every entry outside the band to one inside,
// which at worst doubles the expected squared error. That costs a diagonal or
// two, not the tolerance, because the error is measured.
type bandSearch struct {
	anyBand
	oracle *oracle.Oracle
	stream *random.Stream

	signs   []float64
	y       dense.Mat   // a column for each colour
	planes  rowfit.Rows // of y
	heldOut sketch.Store

	aim       float64 // the relative error sought
	halfWidth int
	close     bool         // the estimated error is within aim, if perhaps not its bound
	met       bool         // so is its bound
	sizedRun  contract.Run // takes over if other targets remain
}

// Step implements [contract.Run].
func (r *bandSearch) Step(ctx context.Context) (contract.Standing, error) {
	if r.met && r.sizedRun == nil {
		if p := r.problem; p.Eps > 0 || p.Accuracy > 0 {
			return r.handOver(ctx)
		}
		r.aim /= 2 // the final check found more error
	}
	if r.sizedRun != nil {
		return r.sizedRun.Step(ctx)
	}
	var err error
	switch held := r.heldOut.Len(); {
	case r.y.Cols == 0:
		if err = r.split(ctx); err == nil && r.oracle.Remaining() > 0 {
			err = r.heldOut.Draw(ctx, r.oracle, r.stream, min(firstHeldOut, r.oracle.Remaining()))
		}
	case held == 0 || r.close && !r.met && held < r.y.Cols:
		err = r.heldOut.Draw(ctx, r.oracle, r.stream, max(held, 1))
	default:
		err = r.split(ctx)
	}
	if err != nil || r.heldOut.Len() == 0 {
		return contract.Standing{}, err
	}
	return r.choose(ctx)
}

// handOver starts an ordinary run for the width that was found.
func (r *bandSearch) handOver(ctx context.Context) (contract.Standing, error) {
	rest := r.anyBand
	if rest.problem.Budget > 0 {
		if rest.problem.Budget = r.oracle.Remaining(); rest.problem.Budget < 2*r.halfWidth+1 {
			return contract.Standing{}, oracle.ErrBudget
		}
	}
	l, err := rest.sized(ctx, r.halfWidth)
	if err != nil {
		return contract.Standing{}, err
	}
	run := l.Start(r.oracle)
	s, err := run.Step(ctx)
	if !errors.Is(err, oracle.ErrBudget) {
		r.sizedRun = run
	}
	return s, err
}

// split doubles the number of colours, or asks the first ones.
func (r *bandSearch) split(ctx context.Context) error {
	p, old := r.problem, r.y.Cols
	m := 2 * old
	if old == 0 {
		m = min(max(firstPeriod, p.Block), max(r.oracle.Remaining(), 1))
	}
	m = min(m, p.Cols) // colours beyond that have no column
	if m == old || m-old > r.oracle.Remaining() {
		return oracle.ErrBudget
	}
	x := dense.New(p.Cols, m-old)
	for j, sign := range r.signs {
		if c := j % m; c >= old {
			x.Set(j, c-old, sign)
		}
	}
	y, err := r.oracle.Mul(ctx, x)
	if err != nil {
		return err
	}
	if old > 0 {
		r.y.ColRange(0, m-old).AddScaled(-1, y)
		y = dense.HStack(r.y, y)
	}
	r.y, r.planes = y, rowfit.RowsOf(y)
	return nil
}

// entry estimates the real or the imaginary part of A_ij.
func (r *bandSearch) entry(plane, i, j int) float64 {
	if plane >= len(r.planes) {
		return 0
	}
	y := &r.planes[plane]
	v := r.signs[j] * y.At(i, j%y.Cols)
	if r.problem.Symmetric || r.problem.PlainSymmetric {
		return (v + planeSign(plane, r.problem.Symmetric)*r.signs[i]*y.At(j, i%y.Cols)) / 2
	}
	return v
}

// choose finds the narrowest band that is safely within the aim, or else the
// nearest to A.
func (r *bandSearch) choose(ctx context.Context) (contract.Standing, error) {
	p, m := r.problem, r.y.Cols
	widest := (m - 1) / 2
	if m == p.Cols {
		widest = max(p.Rows, p.Cols) - 1
	}
	residual, size := r.heldOut.AX.Clone(), make([]float64, p.Rows)
	leastNorm := sketch.Energy{Mean: r.y.SumSquares(), Freedom: float64(m)}.Low(risk)
	best := contract.Standing{Error: contract.Guess(math.Inf(1))}
	r.met = false
	for b := 0; b <= widest && !r.met && ctx.Err() == nil; b++ {
		r.subtractDiagonals(residual, size, b)
		e := sketch.MeasureEnergy(residual)
		mean, bound := e.Mean, e.High(risk)
		// On average B has no more variance than A has energy outside the band.
		norm := math.Sqrt(max(profileOf(size).total, leastNorm))
		var shift float64
		if p.PSD && math.Sqrt(bound) <= r.aim*norm {
			fitted, err := r.band(ctx, b)
			if err != nil {
				return best, err
			}
			shift = fitted.Shift
		}
		added := float64(p.Rows) * shift * shift
		s := contract.Standing{Norm: norm, Error: contract.About(math.Sqrt(mean+added), math.Sqrt(bound+added)), Shift: shift}
		if r.met = s.Error.Bound <= r.aim*norm; r.met || s.Error.Value < 0.99*best.Error.Value {
			best, r.halfWidth = s, b
		}
	}
	r.close = best.Error.Value <= r.aim*best.Norm
	return best, context.Cause(ctx)
}

// subtractDiagonals takes the diagonals at distance b out of the held-out probes'
// residual, and adds their squares to the size of each row.
func (r *bandSearch) subtractDiagonals(residual dense.Mat, size []float64, b int) {
	into, probes := rowfit.RowsOf(residual), rowfit.RowsOf(r.heldOut.X)
	parallel.Range(residual.Rows, 1<<12, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			for j := i - b; j <= i+b; j += max(2*b, 1) {
				if j >= 0 && j < r.problem.Cols {
					re, im := r.entry(0, i, j), r.entry(1, i, j)
					into.Add(i, complex(-re, -im), probes, j)
					size[i] += re*re + im*im
				}
			}
		}
	})
}

// Fitted implements [contract.Run].
func (r *bandSearch) Fitted(ctx context.Context) (contract.Fitted, error) {
	if r.sizedRun != nil {
		return r.sizedRun.Fitted(ctx)
	}
	return r.band(ctx, r.halfWidth)
}

func (r *bandSearch) band(ctx context.Context, halfWidth int) (contract.Fitted, error) {
	l, err := r.sized(ctx, halfWidth)
	if err != nil {
		return contract.Fitted{}, err
	}
	return l.fill(ctx, r.entry)
}
