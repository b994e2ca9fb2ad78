package hier

import (
	"context"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// Given is a sketch made of pairs that someone else chose, in the tree's order.
type Given struct {
	search
	multiscale *multiscaleFit
}

// NewGiven prepares pairs for fitting to the tolerance of p, or as well as possible
// if it has none. A symmetric matrix pools both sides. The error wraps
// [family.ErrTooFewPairs] unless each side has least independent inputs.
func NewGiven(pairs contract.Pairs, g Geometry, p contract.Problem, least int) (Given, error) {
	symmetric := p.Symmetric
	if p.PlainSymmetric && pairs.Y.Empty() {
		pairs = pairs.Mirrored()
	}
	p.PlainSymmetric = false
	s := sample{{probes: pairs.X, answers: pairs.AX}, {probes: pairs.Y, answers: pairs.ATY}}
	switch {
	case !symmetric:
	case pairs.X.Empty():
		s = s[1:]
	case pairs.Y.Empty():
		s = s[:1]
	default:
		s = batches{s[:1], s[1:]}.joined(arena.Heap)
	}
	for i := range s {
		if s[i] = whitened(s[i]); s[i].probes.Cols >= max(least, 1) {
			continue
		}
		need := fmt.Sprintf("%d independent pairs", max(least, 1))
		if !symmetric {
			need += " with the matrix and as many with its transpose (or only the first, if it is symmetric)"
		}
		return Given{}, fmt.Errorf("%w: a nested fit needs %s, but one side has %d", family.ErrTooFewPairs, need, s[i].probes.Cols)
	}
	data := batches{s}
	norm := math.Sqrt(data.normSquared())
	// Hold out only what the fit can spare.
	data = data.holding(min(heldColumns(data.columns(0), 1), data.columns(0)-least), 0)
	return Given{search{data, floors{data.size(), norm, p.Tol * norm, rounding * norm}}, newMultiscaleFit(g, p)}, nil
}

// whitened returns combinations of the pairs whose inputs are orthogonal, and as
// long as Gaussian vectors. Inputs that depend on the others are dropped.
func whitened(s oneSide) oneSide {
	if s.probes.Empty() {
		return oneSide{}
	}
	mix := sketch.Axes(s.probes, dependentInput).Whitener(0)
	// The columns are sorted by strength, and any may be held out.
	rotation, _ := dense.QR(random.New(0, "hier/whiten").Gaussian(mix.Cols, mix.Cols))
	rotation.Scale(math.Sqrt(float64(s.probes.Rows)))
	mix = dense.Mul(mix, rotation)
	return oneSide{probes: dense.Mul(s.probes, mix), answers: dense.Mul(s.answers, mix)}
}

// Columns returns the number of independent pairs on the side that has fewer.
func (g Given) Columns() int { return g.data.holding(0, 0).width() }

// Norm returns ‖A‖_F as the pairs show it.
func (g Given) Norm() float64 { return g.floors.norm }

// Fit returns the nested form of the shape that fits best, and an estimate of its
// error.
func (g Given) Fit(ctx context.Context) (*Form, contract.Estimate, error) {
	held := g.data.held() > 0 // or nothing could tell the shapes apart
	best, err := g.bestTree(ctx, g.start(richTree), held)
	if err == nil && held {
		best, err = g.multiscale.compete(ctx, g.search, best)
	}
	if err == nil && held && !best.error.Within(g.floors.goal/2) {
		best, err = g.refit(ctx, best)
	}
	if err != nil {
		return nil, contract.Estimate{}, err
	}
	f, err := best.build(ctx)
	return f, best.error, err
}
