package direct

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

// sizesOf returns ± the modulus of each entry of a column.
func sizesOf(x dense.Mat) []float64 {
	if x.Field() == dense.Complex {
		return x.Abs().Data
	}
	return x.Data
}

// measure takes the sizes of the entries of the residual, x and b. If the first is nil it finds only the size of the fit.
func (t *trial) measure(residual, x, b []float64) (all fit) {
	var merging sync.Mutex
	t.m.inParts(func(lo, hi int) {
		// The bits of sizes are in their order, with NaN last, and compare without branches.
		var size, largest, backward uint64
		for i := lo; i < hi; i++ {
			scale := t.m.reach(i, x)
			if size = max(size, math.Float64bits(scale*t.weights.at(i))); residual != nil {
				largest = max(largest, math.Float64bits(math.Abs(residual[i])*t.weights.at(i)))
				backward = max(backward, math.Float64bits(math.Abs(residual[i])/(scale+math.Abs(b[i]))))
			}
		}
		merging.Lock()
		defer merging.Unlock()
		all = fit{max(all.size, math.Float64frombits(size)), max(all.residual, math.Float64frombits(largest)), max(all.backward, math.Float64frombits(backward))}
	})
	return all
}

// reach returns entry i of (|A| + |shift|)·|x|, which is the scale of the rounding errors in M·x.
func (m *shifted) reach(i int, x []float64) float64 {
	scale := modulus(m.shiftAt(i)) * math.Abs(x[i])
	cols, sizes := m.sizesOfRow(i)
	for k, v := range sizes {
		scale += math.Abs(v * x[cols[k]])
	}
	return scale
}

func (t *trial) size(x dense.Mat) float64 { return t.measure(nil, sizesOf(x), nil).size }

func (t *trial) run(ctx context.Context) error {
	b := t.stream.Gaussian(t.m.n, 1)
	for i, w := range t.weights {
		b.Data[i] /= w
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
func (t *trial) calibrate(ctx context.Context, b dense.Mat) (x dense.Mat, size float64, err error) {
	const (
		stable   = 1e-13
		unusable = 1e-8
		noisy    = 1e-11
		maxSteps = 10
	)
	var left dense.Mat
	x, last := t.m.field.New(t.m.n, 1), fit{backward: math.Inf(1)}
	err = t.refine(ctx, x, b, false, maxSteps+1, func(_, residual dense.Mat) bool {
		previous := last.backward
		left, last = residual, t.measure(sizesOf(residual), sizesOf(x), b.Data)
		helps := last.backward > stable && t.refinements < maxSteps && (last.backward > unusable || last.backward < previous/2)
		if helps {
			t.refinements++
		}
		return !helps
	})
	// The inverse magnifies the residual about as much as it does b, whose entries are near 1.
	if err != nil || last.backward <= stable && last.residual <= noisy {
		return x, last.size, err
	}
	if err := t.substitute(ctx, left, false); err != nil {
		return x, 0, err
	}
	// With a singular matrix, each step adds the same null vector again.
	forward := t.size(left) / last.size
	if !(last.backward <= unusable && forward < 0.5/maxSteps) {
		return x, 0, fmt.Errorf("%w to working precision: a solution has no reliable digits", ErrSingular)
	}
	if forward > noisy {
		t.noise = forward
	}
	return x, last.size, nil
}

// checkCondition fails if changing each entry in its last bits can make M
// singular, a property that no scaling of rows or columns alters. It runs the
// power method on M⁻¹·E, where E has the sizes of M's entries and the phases
// that do most harm, from a vector near the right null space and its size.
func (t *trial) checkCondition(ctx context.Context, right dense.Mat, size float64) error {
	n := t.m.n
	inRow, inColumn := dense.Make[float64](n), dense.Make[float64](n)
	t.m.largest(inRow, inColumn, t.weights, nil)
	left, next := t.m.field.Promote(t.stream.Gaussian(n, 1)), t.m.field.New(n, 1)
	left.ScaleRows(inColumn)
	if err := t.substitute(ctx, left, true); err != nil {
		return err
	}
	toPhases(left)
	for range 4 {
		sizes := sizesOf(right)
		t.m.inParts(func(lo, hi int) {
			for i := lo; i < hi; i++ {
				inRow[i] = t.m.reach(i, sizes) / size
			}
		})
		next.CopyFrom(left)
		next.ScaleRows(inRow)
		if err := t.substitute(ctx, next, false); err != nil {
			return err
		}
		right, next = next, right
		if size = t.size(right); size < 1/(4*epsilon) {
			return nil
		}
	}
	return fmt.Errorf("%w to working precision: its condition number is about %.0e however it is scaled", ErrSingular, size)
}

// toPhases divides each entry of a column by its modulus. One that has no phase becomes ±1.
func toPhases(x dense.Mat) {
	re, im := planes(x)
	for i := range re {
		if size := modulus(number(re, im, i)); im != nil && size > 0 {
			re[i], im[i] = re[i]/size, im[i]/size
		} else {
			re[i] = math.Copysign(1, re[i])
		}
	}
}
