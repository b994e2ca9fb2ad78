package driver

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
)

// credit estimates ⟨A, U⟩/‖U‖², for the part U of a candidate in the directions
// that the inputs miss. It is 1 if the family's structure fills those in rightly,
// and 0 if U is noise. The arguments are the candidate's squared norm, and U·G.
// The estimate is heuristic.
func (r *reference) credit(ctx context.Context, c *candidate, energy float64, u dense.Mat) float64 {
	side, p := r.pairs.Larger(), r.pairs
	// This is ‖A‖² if the inputs are white.
	shown := (p.AX.SumSquares() + p.ATY.SumSquares()) / (p.X.SumSquares()/float64(r.problem.Cols) + p.Y.SumSquares()/float64(r.problem.Rows))
	predicted := r.apply(ctx, c.whole.Model, side.X, side.Transpose)

	// No input, held out or not, tests what a model does to rough vectors if all
	// are smooth. Only a family that holds A can be believed there.
	untestable := sketch.Smooth(side.X) && roughness(u) > rougher*roughness(side.X)
	doubt := min(max(1, energy/shown), mostDoubt) // a model larger than the outputs show needs more evidence
	if untestable && (lacksFit(side, predicted, doubt) || r.turnsSign(u)) {
		return 0
	}
	if c.partial.Model == nil {
		if energy > untestedNorm*shown || untestedNorm*float64(r.equations()) < float64(c.whole.Model.Parameters()) {
			return 0
		}
		return 1
	}

	twin := r.unexcited(ctx, r.whole, c.twin, r.probes, r.across)
	gamma := 1 - doubt*r.variance(ctx, c, predicted, squaredDistance(u, twin))/u.SumSquares()
	if untestable {
		return gamma
	}
	// The partial model has as much of A, in more noise.
	return min(gamma, r.heldOutCredit(ctx, c)*max(1, twin.SumSquares()/u.SumSquares()))
}

// variance estimates the squared norm of the noise in a candidate, from the squared
// change that holding pairs out makes to it. The jackknife overstates that if the
// rest are barely enough. So it is capped by the noise that least squares would fit
// in the pairs, magnified as the change is.
func (r *reference) variance(ctx context.Context, c *candidate, predicted dense.Mat, change float64) float64 {
	side, s := r.pairs.Larger(), r.split
	jackknife := change * max(float64(len(s.in))/float64(len(s.out)), side.X.SumSquares()/s.energy-1)
	parameters := float64(c.whole.Model.Parameters())
	spare := float64(r.equations()) - parameters
	if spare <= 0 || change == 0 {
		return jackknife
	}
	visible := squaredDistance(predicted, r.apply(ctx, c.twin, side.X, side.Transpose))
	return min(jackknife, varianceMargin*squaredDistance(predicted, side.AX)*parameters/spare*change/visible)
}

// heldOutCredit returns an upper bound on the credit of the partial model, from
// what the held-out inputs hold of the directions that the others miss.
func (r *reference) heldOutCredit(ctx context.Context, c *candidate) float64 {
	held := r.held
	y := held.AX.Clone()
	y.AddScaled(-1, r.apply(ctx, r.partial.Operator(false), held.X, held.Transpose))
	u := r.unexcited(ctx, r.partial, c.partial.Model, held.X, held.Transpose)
	if r.inputs.lag > smoothLag { // the increments of a random walk are white
		y, u = increments(y), increments(u)
	}
	if u.SumSquares() == 0 {
		return 1
	}
	slope := dense.RealInner(y, u) / u.SumSquares()
	y.AddScaled(-slope, u)
	return slope + y.Norm()/u.Norm()/math.Sqrt(sketch.MeasureEnergy(u).Freedom+defaultChecks)
}

// lacksFit reports whether a model misses smooth pairs by more than their noise.
//
// Noise is alike along all the principal directions of the inputs, and is not
// correlated with the predictions. The error of a local operator that does not hold
// A is correlated with them, and grows as the square of the frequency. One that
// would stay small up to the highest frequency is let pass.
func lacksFit(pairs sketch.Store, predicted dense.Mat, doubt float64) bool {
	total := squaredDistance(predicted, pairs.AX)
	misfit := total / pairs.AX.SumSquares()
	if doubt*misfit > largeMisfit*largeMisfit {
		return true
	}
	axes := sketch.Axes(pairs.X, 1e-5)
	s, v := axes.S, axes.V
	b, residual := dense.Mul(predicted, v), dense.Mul(pairs.AX, v)
	residual.AddScaled(-1, b)
	sizes, errs, along := b.ColSumSquares(), residual.ColSumSquares(), make([]float64, len(s))
	for p := range b.Field().Planes() {
		dense.AddColDots(along, 1, b.Plane(p), residual.Plane(p))
	}
	strong := min(len(s), pairs.Len()*3/4)
	noise := max(0, total-floats.Sum(errs[:strong])) / float64(pairs.Len()-strong)

	var cosines, aligned float64 // both squared
	for j, e := range errs {
		cosine := along[j] * along[j] / (e*sizes[j] + 0x1p-1000)
		growth := math.Pow(float64(pairs.X.Rows)/float64(j+1), 4)
		cosines, aligned = cosines+cosine, max(aligned, cosine*e/sizes[j]*growth)
		if own := e / sizes[j]; e > aboveNoise*noise && own > steepMisfit*misfit && own*growth > largeMisfit*largeMisfit {
			return true
		}
	}
	chance := sketch.ChiSquared(float64(len(s)), 0.9999) / float64(b.Rows)
	return cosines > chance+ridgeBias && aligned > largeMisfit*largeMisfit
}

// turnsSign reports whether A acts on the inputs much as a multiple of the identity
// does, and the trace of U has the other sign. A stencil does that when it is too
// narrow, and swells at its ends to stand for what lies beyond them.
func (r *reference) turnsSign(u dense.Mat) bool {
	side := r.pairs.Larger()
	if side.X.Rows != side.AX.Rows {
		return false
	}
	cosine := dense.RealInner(side.X, side.AX) / (side.X.Norm() * side.AX.Norm())
	chance := 2 * u.Norm() / math.Sqrt(normProbes)
	return math.Abs(cosine) > definiteCosine && dense.RealInner(r.probes, u)*math.Copysign(1, cosine) < -chance
}

func roughness(x dense.Mat) float64 { return increments(x).Norm() / x.Norm() }

// increments returns the differences of successive rows.
func increments(x dense.Mat) dense.Mat {
	d := x.RowRange(1, x.Rows).Clone()
	d.AddScaled(-1, x.RowRange(0, x.Rows-1))
	return d
}
