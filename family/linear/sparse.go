package linear

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/internal/sparse/lu"
)

// errNearlyDependent reports members whose Gram matrix cannot be solved with.
var errNearlyDependent = errors.New("its overlapping sparse matrices are nearly, but not exactly, dependent")

// sparsePart is normalised members that overlap and stay sparse. With M for the
// matrix that has one in each row, it projects by Mᵀ(MMᵀ)⁻¹M.
type sparsePart struct {
	members []int
	sparse.Support
	values []float64

	// Set by prepare.
	solve    func(ctx context.Context, c dense.Mat) error // replaces c by (MMᵀ)⁻¹·c
	rank     int
	leverage []float64 // an estimate of the projector's diagonal
}

func newSparsePart(p *places, members []member, chosen []int) *sparsePart {
	part := &sparsePart{members: chosen, Support: sparse.Support{Rows: len(chosen), Cols: p.Len(), Start: []int{0}}}
	for _, k := range chosen {
		part.Col, part.values = append(part.Col, members[k].places...), append(part.values, members[k].values...)
		part.Start = append(part.Start, len(part.Col))
	}
	return part
}

// weight returns the factor that makes the members' energy their rank.
func (p *sparsePart) weight() float64 { return float64(p.rank) / float64(p.Rows) }

// inner sets c = M·x.
func (p *sparsePart) inner(c, x []float64) {
	dense.SparseMul(dense.Column(c), p.Start, p.Col, p.values, dense.Column(x))
}

// combine adds Mᵀ·c to x.
func (p *sparsePart) combine(x, c []float64) {
	for k, weight := range c {
		values := p.values[p.Start[k]:]
		for at, place := range p.Row(k) {
			x[place] += weight * values[at]
		}
	}
}

// project adds the projection of x to dst, and its coefficients to
// coefficients unless that is nil.
func (p *sparsePart) project(ctx context.Context, dst, x, coefficients []float64) error {
	if p.Rows == 0 {
		return nil
	}
	c := make([]float64, p.Rows)
	p.inner(c, x)
	if err := p.solve(ctx, dense.Column(c)); err != nil {
		return err
	}
	p.combine(dst, c)
	if coefficients != nil {
		for at, k := range p.members {
			coefficients[k] += c[at]
		}
	}
	return nil
}

// prepare chooses a solver, and estimates the rank and the leverage.
func (p *sparsePart) prepare(ctx context.Context) error {
	const samples = 8
	if p.Rows == 0 {
		return nil
	}
	stream := random.New(0, "overlap")
	noise := func() []float64 { return stream.Signs(p.Cols, 1).Col(0) }
	if err := p.chooseSolver(ctx, noise()); err != nil {
		return err
	}
	if err := p.settles(ctx, noise()); err != nil {
		return err
	}
	p.leverage = make([]float64, p.Cols)
	var trace float64
	for range samples {
		z := make([]float64, p.Cols)
		if err := p.project(ctx, z, noise(), nil); err != nil {
			return err
		}
		for place, v := range z {
			p.leverage[place] += v * v / samples
		}
		trace += dense.Dot(z, z) / samples
	}
	// A shortfall within the noise of the estimate is no sign of dependence.
	if p.rank = int(math.Round(trace)); trace+3*math.Sqrt(2*trace/samples) >= float64(p.Rows) {
		p.rank = p.Rows
	}
	return nil
}

// settles checks that a few projections leave nothing of the span in x, which
// they overwrite. They do not if a combination of members is small enough for
// gramShift to damp it, yet more than rounding error.
func (p *sparsePart) settles(ctx context.Context, x []float64) error {
	const passes, settled = 6, 1e-7
	for range passes {
		step := make([]float64, len(x))
		if err := p.project(ctx, step, x, nil); err != nil || dense.Norm2(step) <= settled {
			return err
		}
		dense.Axpy(-1, step, x)
	}
	return errNearlyDependent
}

// chooseSolver iterates if that converges quickly on the trial values, and
// otherwise factorises.
func (p *sparsePart) chooseSolver(ctx context.Context, trial []float64) error {
	iterate := func(limit int) error {
		c := make([]float64, p.Rows)
		p.inner(c, trial)
		p.solve = func(ctx context.Context, c dense.Mat) error {
			if err := p.iterate(ctx, c, 2*limit); !errors.Is(err, krylov.ErrNotConverged) {
				return err
			}
			return nil
		}
		return p.iterate(ctx, dense.Column(c), limit)
	}
	if quick := min(100, p.Rows*p.Rows/len(p.values)); quick > 0 && iterate(quick) == nil {
		return nil
	}
	err := p.factorise(ctx)
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if err := iterate(mostIterations); err == nil || ctx.Err() != nil {
		return err
	}
	return errNearlyDependent
}

// iterate solves with the Gram matrix by conjugate gradients, without forming it.
func (p *sparsePart) iterate(ctx context.Context, c dense.Mat, limit int) error {
	x, image := make([]float64, p.Cols), make([]float64, p.Rows)
	gram := func(_ context.Context, dst, c dense.Mat) error {
		clear(x)
		p.combine(x, c.Col(0))
		p.inner(image, x)
		dst.SetCol(0, image)
		return nil
	}
	_, err := krylov.CG(ctx, c, gram, c.Clone(), krylov.Options{Tol: gramTol, MaxIterations: limit})
	return err
}

// factorise makes solves direct. Past the limits it returns errors.ErrUnsupported.
func (p *sparsePart) factorise(ctx context.Context) error {
	gram, values, err := p.gram(ctx)
	if err != nil {
		return err
	}
	plan, err := lu.NewPlan(ctx, gram)
	if err != nil {
		return err
	}
	var norm float64
	for k := range gram.Rows {
		var sum float64
		for _, v := range values[gram.Start[k]:gram.Start[k+1]] {
			sum += math.Abs(v)
		}
		norm = max(norm, sum)
	}
	factors, err := plan.Factor(ctx, lu.Matrix{Values: values, Shift: dense.Constant(gram.Rows, complex(gramShift*norm, 0))}, lu.Partial)
	p.solve = func(ctx context.Context, c dense.Mat) error { return factors.Solve(ctx, c, false) }
	return err
}

// gram returns MMᵀ.
func (p *sparsePart) gram(ctx context.Context) (sparse.Support, []float64, error) {
	gram := sparse.Support{Rows: p.Rows, Cols: p.Rows, Start: []int{0}}
	byPlace, from := p.T()
	var work float64
	for place := range byPlace.Rows {
		sharing := float64(len(byPlace.Row(place)))
		work += sharing * sharing
	}
	if work > mostGramWork {
		return gram, nil, errors.ErrUnsupported
	}
	var values []float64
	sorted := gathered(p.values, from)
	sum, seenBy := make([]float64, p.Rows), slices.Repeat([]int{-1}, p.Rows)
	for k := range p.Rows {
		for at, place := range p.Row(k) {
			for n, other := range byPlace.Row(int(place)) {
				if seenBy[other] != k {
					seenBy[other], sum[other], gram.Col = k, 0, append(gram.Col, other)
				}
				sum[other] += p.values[p.Start[k]+at] * sorted[byPlace.Start[place]+n]
			}
		}
		row := gram.Col[gram.Start[k]:]
		slices.Sort(row)
		values, gram.Start = append(values, gathered(sum, row)...), append(gram.Start, len(gram.Col))
		if len(values) > mostGramEntries {
			return gram, nil, errors.ErrUnsupported
		}
		if err := context.Cause(ctx); err != nil {
			return gram, nil, err
		}
	}
	return gram, values, nil
}
