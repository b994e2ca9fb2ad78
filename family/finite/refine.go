package finite

import (
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
)

// refineSlack is the ε of refine's ratio, 3+ε.
const refineSlack = 1.0

// refineSizes are the sizes of refine. Their orders are the theorem's, and their
// constants are ours.
type refineSizes struct {
	left, width     int // of the left sketch and of a right block
	rounds, blocks  int // rounds for one M, and blocks in each
	representatives int
	validation      int // probes that judge the result for each M
}

func newRefineSizes(n int) refineSizes {
	bits := math.Log2(float64(max(n, 4)))
	root := math.Sqrt(bits)
	width := max(4, int(math.Ceil(root)))
	return refineSizes{
		left: 2 * width, width: width, rounds: int(math.Ceil(root)), blocks: int(math.Ceil(bits / math.Log2(bits))),
		representatives: int(math.Ceil(math.Exp2(1.5 * root))), validation: 8,
	}
}

// products returns the typical cost.
func (s refineSizes) products() int { return firstProbes + s.left + s.validation + s.rounds*s.width }

// block is a right sketch Π, scaled to preserve norms.
type block struct {
	x       dense.Mat
	misfits []float64 // ‖(A − B)Π‖ for every member, once AΠ has been asked for
}

// refineRun is the two-sided method of arXiv:2507.19290, which reaches a ratio
// of 3+ε from Õ(√log N) products.
//
// Given M ≥ OPT, each round samples some survivors and draws right blocks Π. One
// left sketch ΨᵀA, asked for once, tells at no further cost whether some sampled
// member R has ‖(A − R)Π‖ near M. If that holds for every block, RΠ stands in
// for AΠ, and the survivor nearest to those is the answer. If it fails for one,
// few survivors can be good on that block, so asking for AΠ removes most.
//
// M is found by bisection on a geometric grid, one trial in each step. Trials
// share their sketches, and their results are compared on a sketch of its own.
// The member nearest on the right probes that were paid for joins them, which is
// our addition.
type refineRun struct {
	*learner
	oracle *oracle.Oracle
	sizes  refineSizes

	psi, atPsi dense.Mat
	check      *evidence // the validation sketch
	blocks     map[[2]int]*block
	low, high  float64 // the bracket of M
	best       int
	misfit     float64   // of the best, on the validation sketch
	asked      []float64 // every member's misfit on all the other right probes
}

// Fitted implements [contract.Run].
func (r *refineRun) Fitted(context.Context) (contract.Fitted, error) { return r.fitted(r.best) }

// Step implements [contract.Run].
func (r *refineRun) Step(ctx context.Context) (contract.Standing, error) {
	if r.asked == nil {
		return r.bracket(ctx)
	}
	if r.check == nil {
		if err := r.sketch(ctx); err != nil {
			return contract.Standing{}, err
		}
	}
	m := math.Sqrt(r.low) * math.Sqrt(r.high)
	member, found, err := r.trial(ctx, m)
	if err != nil {
		return contract.Standing{}, err
	}
	misfit := math.Inf(1)
	if found {
		if misfit, err = r.validate(ctx, member); err != nil {
			return contract.Standing{}, err
		}
	}
	root := math.Sqrt(float64(r.sizes.validation))
	if misfit/root <= (3+refineSlack)*m {
		r.high = m
	} else {
		r.low = m
	}
	s := contract.Standing{Norm: r.check.pairs.AX.Norm() / root, Final: r.high <= (1+refineSlack/12)*r.low}
	if s.Final {
		s.Ratio = contract.AtMost(3 + refineSlack)
		_, err = r.validate(ctx, least(r.asked))
	}
	s.Error = r.sampledError(r.misfit, r.sizes.validation)
	return s, err
}

// bracket takes the member nearest on two probes, whose misfit is within a
// factor √(6N) of OPT.
func (r *refineRun) bracket(ctx context.Context) (contract.Standing, error) {
	x, ax, err := newEvidence(r.oracle).draw(ctx, min(firstProbes, r.oracle.Remaining()))
	if err != nil {
		return contract.Standing{}, err
	}
	r.scale = r.oracle.Scale()
	misfits, err := r.misfits(ctx, r.all(), x, ax, false)
	if err != nil {
		return contract.Standing{}, err
	}
	r.asked, r.best = misfits, least(misfits)
	e, root := r.sampledError(misfits[r.best], x.Cols), math.Sqrt(6*float64(r.Count))
	r.low, r.high = e.Value/root, e.Value*root
	return contract.Standing{Norm: ax.Norm() / math.Sqrt(float64(x.Cols)), Error: e}, nil
}

// sketch asks for the left sketch and the validation sketch.
func (r *refineRun) sketch(ctx context.Context) (err error) {
	r.sizes, r.blocks = newRefineSizes(r.Count), map[[2]int]*block{}
	if r.oracle.Remaining() < r.sizes.left+r.sizes.validation {
		return oracle.ErrBudget
	}
	r.psi = r.normPreserving(r.oracle.Stream("finite/left"), r.rows, r.sizes.left)
	if r.atPsi, err = r.oracle.MulT(ctx, r.psi); err != nil {
		return err
	}
	r.check = newEvidence(r.oracle)
	r.check.stream = r.oracle.Stream("finite/validation")
	if _, _, err = r.check.draw(ctx, r.sizes.validation); err != nil {
		return err
	}
	r.misfit = math.Inf(1)
	_, err = r.validate(ctx, r.best)
	return err
}

func (l *list) normPreserving(stream *random.Stream, rows, cols int) dense.Mat {
	x := stream.GaussianIn(l.field, rows, cols)
	x.Scale(1 / math.Sqrt(float64(cols)))
	return x
}

// validate returns a member's misfit on the validation sketch, and keeps the best.
func (r *refineRun) validate(ctx context.Context, member int) (float64, error) {
	misfits, err := r.misfits(ctx, []int{member}, r.check.pairs.X, r.check.pairs.AX, false)
	if err != nil {
		return 0, err
	}
	if misfits[0] < r.misfit {
		r.best, r.misfit = member, misfits[0]
	}
	return misfits[0], nil
}

// trial runs the method for one guess m at OPT. It finds nothing if m is too small.
func (r *refineRun) trial(ctx context.Context, m float64) (member int, found bool, err error) {
	survivors := r.all()
	rng := r.oracle.Stream("finite/representatives").Rand()
	for round := 0; round < r.sizes.rounds && len(survivors) > 0; round++ {
		sample := slices.Clone(survivors)
		rng.Shuffle(len(sample), func(i, j int) { sample[i], sample[j] = sample[j], sample[i] })
		sample = sample[:min(len(sample), r.sizes.representatives)]

		standIns, offender, err := r.simulate(ctx, round, sample, (1+refineSlack/6)*m)
		if err != nil {
			return 0, false, err
		}
		if offender == nil {
			member, err = r.nearestTo(ctx, round, standIns, survivors)
			return member, true, err
		}
		if err := r.ask(ctx, offender); err != nil {
			return 0, false, err
		}
		survivors = slices.DeleteFunc(survivors, func(i int) bool { return offender.misfits[i] > (1+refineSlack/12)*m })
	}
	if len(survivors) == 0 {
		return 0, false, nil
	}
	return survivors[0], true, nil
}

func (r *refineRun) block(round, j int) *block {
	key := [2]int{round, j}
	if r.blocks[key] == nil {
		r.blocks[key] = &block{x: r.normPreserving(r.oracle.Stream("finite/blocks").Sub(round).Sub(j), r.cols, r.sizes.width)}
	}
	return r.blocks[key]
}

// simulate returns, for each block of a round, the sampled member R that
// minimises ‖Ψᵀ(A − R)Π‖. If that exceeds limit it returns the block instead,
// preferring one that is already paid for.
func (r *refineRun) simulate(ctx context.Context, round int, sample []int, limit float64) (standIns []int, offender *block, err error) {
	for j := range r.sizes.blocks {
		b := r.block(round, j)
		core, misfits := dense.TMul(r.atPsi, b.x), make([]float64, len(sample))
		err := r.differences(ctx, sample, b.x, r.field.New(r.rows, b.x.Cols), false, func(place int, bx dense.Mat) {
			d := dense.TMul(r.psi, bx)
			d.AddScaled(-1, core)
			misfits[place] = d.Norm()
		})
		if err != nil {
			return nil, nil, err
		}
		best := least(misfits)
		standIns = append(standIns, sample[best])
		if misfits[best] > limit && (offender == nil || b.misfits != nil) {
			offender = b
		}
	}
	return standIns, offender, nil
}

// ask pays for a block, unless an earlier trial did.
func (r *refineRun) ask(ctx context.Context, b *block) error {
	if b.misfits != nil {
		return nil
	}
	ax, err := r.oracle.Mul(ctx, b.x)
	if err != nil {
		return err
	}
	b.misfits, err = r.misfits(ctx, r.all(), b.x, ax, false)
	for i, misfit := range b.misfits {
		r.asked[i] = math.Hypot(r.asked[i], misfit*math.Sqrt(float64(b.x.Cols)))
	}
	return err
}

// nearestTo returns the survivor B that minimises the largest ‖(R − B)Π‖.
func (r *refineRun) nearestTo(ctx context.Context, round int, standIns, survivors []int) (int, error) {
	worst := make([]float64, len(survivors))
	for j, standIn := range standIns {
		x := r.block(round, j).x
		rx, err := r.times(ctx, standIn, x)
		if err != nil {
			return 0, err
		}
		misfits, err := r.misfits(ctx, survivors, x, rx, false)
		if err != nil {
			return 0, err
		}
		for place, misfit := range misfits {
			worst[place] = max(worst[place], misfit)
		}
	}
	return survivors[least(worst)], nil
}
