package linop

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// trial finds by a few solves whether a matrix is singular, how much refinement
// its solves need and how accurate they are.
type trial struct {
	*factorization
	weights weights // make the equations comparable
	stream  *random.Stream
}

// fit is how well a vector x solves M·x = b. All three are the largest over the equations.
type fit struct {
	size     float64 // of |M|·|x|, weighted, which no scaling of the unknowns changes
	residual float64 // weighted
	backward float64 // the residual over |M|·|x| + |b|
}

// measure also sets excess = M·x − b, unless that is nil.
func (t *trial) measure(excess, x, b []float64) (all fit) {
	var merging sync.Mutex
	t.m.inParts(func(lo, hi int) {
		// The bits of sizes are in their order, with NaN last, and compare without branches.
		var size, residual, backward uint64
		for i := lo; i < hi; i++ {
			sum, scale := t.m.times(i, x)
			if size = max(size, math.Float64bits(scale*t.weights.at(i))); excess == nil {
				continue
			}
			excess[i] = sum - b[i]
			residual = max(residual, math.Float64bits(math.Abs(excess[i])*t.weights.at(i)))
			backward = max(backward, math.Float64bits(math.Abs(excess[i])/(scale+math.Abs(b[i]))))
		}
		merging.Lock()
		defer merging.Unlock()
		all = fit{max(all.size, math.Float64frombits(size)), max(all.residual, math.Float64frombits(residual)), max(all.backward, math.Float64frombits(backward))}
	})
	return all
}

// times returns entry i of M·x, and of (|A| + |shift|·I)·|x|, which is the scale of its rounding errors.
func (m *stored) times(i int, x []float64) (sum, scale float64) {
	sum = m.shift * x[i]
	scale = math.Abs(sum)
	cols, values := m.row(i)
	for k, v := range values {
		term := v * x[cols[k]]
		sum, scale = sum+term, scale+math.Abs(term)
	}
	return sum, scale
}

func (t *trial) size(x []float64) float64 { return t.measure(nil, x, nil).size }

func (t *trial) run(ctx context.Context) error {
	b := t.stream.Gaussian(t.m.n, 1).Data
	for i, w := range t.weights {
		b[i] /= w
	}
	x, size, err := t.calibrate(ctx, b)
	// A small solution to a random right-hand side rules out a small singular
	// value: the chance of this for a singular matrix is about 10⁻⁵.
	if err != nil || size*math.Sqrt(float64(t.m.n)) < 1e10 {
		return err
	}
	return t.checkCondition(ctx, x, size)
}

// calibrate solves M·x = b, refining until every equation holds to rounding,
// and sets later solves to refine as often as helped.
func (t *trial) calibrate(ctx context.Context, b []float64) (x []float64, size float64, err error) {
	const (
		stable   = 1e-13
		unusable = 1e-8
		noisy    = 1e-11
		maxSteps = 10
	)
	x, excess := dense.Copy(b), dense.Make[float64](len(b))
	if err := t.substitute(ctx, dense.Column(x), false); err != nil {
		return nil, 0, err
	}
	for previous := math.Inf(1); ; t.refinements++ {
		fit := t.measure(excess, x, b)
		// The inverse magnifies the residual about as much as it does b, whose entries are near 1.
		if fit.backward <= stable && fit.residual <= noisy {
			return x, fit.size, nil
		}
		if err := t.substitute(ctx, dense.Column(excess), false); err != nil {
			return nil, 0, err
		}
		if fit.backward > stable && t.refinements < maxSteps && (fit.backward > unusable || fit.backward < previous/2) {
			dense.Column(x).AddScaled(-1, dense.Column(excess))
			previous = fit.backward
			continue
		}
		// With a singular matrix, each step adds the same null vector again.
		forward := t.size(excess) / fit.size
		if !(fit.backward <= unusable && forward < 0.5/maxSteps) {
			return nil, 0, fmt.Errorf("%w to working precision: a solution has no reliable digits", ErrSingular)
		}
		if forward > noisy {
			t.noise = forward
		}
		return x, fit.size, nil
	}
}

// checkCondition fails if changing each entry in its last bits can make M
// singular, a property that no scaling of rows or columns alters. It runs the
// power method on M⁻¹·E, where E has the sizes of M's entries and the signs
// that do most harm, from a vector near the right null space and its size.
func (t *trial) checkCondition(ctx context.Context, right []float64, size float64) error {
	left, next := dense.Make[float64](t.m.n), dense.Make[float64](t.m.n)
	t.m.largest(next, left, t.weights, nil)
	t.stream.FillGaussian(dense.Column(next))
	dense.Column(left).ScaleRows(next)
	if err := t.substitute(ctx, dense.Column(left), true); err != nil {
		return err
	}
	for range 4 {
		t.m.inParts(func(lo, hi int) {
			for i := lo; i < hi; i++ {
				_, scale := t.m.times(i, right)
				next[i] = math.Copysign(scale/size, left[i])
			}
		})
		if err := t.substitute(ctx, dense.Column(next), false); err != nil {
			return err
		}
		right, next = next, right
		if size = t.size(right); size < 1/(4*epsilon) {
			return nil
		}
	}
	return fmt.Errorf("%w to working precision: its condition number is about %.0e however it is scaled", ErrSingular, size)
}
