package oracle

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/cmplx"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// pair is a probe, its answer and the probe's norm.
type pair struct {
	x, ax dense.Mat
	norm  float64
}

// adjointTest holds the first few pairs of each side, with which later ones are
// compared at no cost in products.
type adjointTest struct {
	sides  [2][]pair // indexed by side
	blocks [2]int    // how many blocks of each side have been compared
	within int       // and how many have had their probes compared with each other
	gain   float64   // the largest ‖Ax‖/‖x‖ among the pairs
}

const (
	adjointPairs  = 3 // pairs kept on each side, and taken from each block
	adjointBlocks = 4 // blocks compared on each side

	longVectors = 1 << 18 // past this length of a pair, only one is kept
)

func side(transpose bool) int {
	if transpose {
		return 1
	}
	return 0
}

// checkAdjoint tests ⟨y, Ax⟩ = ⟨Aᵀy, x⟩ between a new block and earlier pairs.
func (o *Oracle) checkAdjoint(ctx context.Context, x, ax dense.Mat, transpose bool) error {
	w := &o.adjoint
	own, other := side(transpose), side(!transpose && !o.oneSided())
	if !o.traits.Transpose && !o.oneSided() {
		return nil
	}
	keep := adjointPairs
	if x.Rows+ax.Rows > longVectors {
		keep = 1
	}
	if len(w.sides[own]) >= keep && (len(w.sides[other]) == 0 || w.blocks[own] >= adjointBlocks) {
		return nil
	}
	take := keep
	if len(w.sides[other]) > 0 || own == other {
		take = adjointPairs
		w.blocks[own]++
	}
	take = min(take, x.Cols)
	if failed := o.judgeAdjoint(w.admit(x.ColRange(0, take), ax.ColRange(0, take), own, other, keep)); failed != nil {
		return o.diagnose(ctx, x.ColRange(0, 1), ax.ColRange(0, 1), transpose, failed)
	}
	return nil
}

// admit keeps up to keep pairs on their own side. It returns the gap between the
// two inner products of the new pairs with those kept on the other side, relative
// to the size that they would have for random probes, or do have if that is more.
// The second gap is that of products without conjugation, which suit the plain transpose.
func (w *adjointTest) admit(x, ax dense.Mat, own, other, keep int) (adjoint, plain float64) {
	norms, answers := x.ColSumSquares(), ax.ColSumSquares()
	// Each kept pair meets the columns from this one on, so never itself.
	from := make([]int, len(w.sides[other]))
	for j := range norms {
		if norms[j] = math.Sqrt(norms[j]); norms[j] == 0 {
			continue
		}
		w.gain = max(w.gain, math.Sqrt(answers[j])/norms[j])
		if len(w.sides[own]) < keep {
			w.sides[own] = append(w.sides[own], pair{x.ColRange(j, j+1).Clone(), ax.ColRange(j, j+1).Clone(), norms[j]})
			from = append(from, j+1)
		}
	}
	typical := w.gain / math.Sqrt(float64(min(x.Rows, ax.Rows)))
	gap := func(op dense.Op) float64 {
		var gaps, sizes float64
		for i, q := range w.sides[other] {
			lefts, rights := inners(op, q.x, ax), inners(op, q.ax, x)
			for j := from[i]; j < x.Cols; j++ {
				if norms[j] > 0 {
					left, right := over(over(lefts.AtC(0, j), norms[j]), q.norm), over(over(rights.AtC(0, j), norms[j]), q.norm)
					gaps, sizes = math.Hypot(gaps, cmplx.Abs(left-right)), math.Hypot(sizes, max(cmplx.Abs(left), cmplx.Abs(right), typical))
				}
			}
		}
		return gaps / cmp.Or(sizes, 1)
	}
	if adjoint = gap(dense.Adjoint); ax.Field() == dense.Real {
		return adjoint, adjoint
	}
	return adjoint, gap(dense.PlainTransposed)
}

// inners returns op(a)·b.
func inners(op dense.Op, a, b dense.Mat) dense.Mat {
	if op == dense.PlainTransposed {
		a = a.As(dense.Conjugated)
	}
	return dense.TMul(a, b)
}

func over(z complex128, d float64) complex128 { return complex(real(z)/d, imag(z)/d) }

// judgeAdjoint takes the relative mismatches of the two sides, as each other's adjoint
// and as each other's plain transpose.
func (o *Oracle) judgeAdjoint(mismatch, other float64) error {
	if o.mirrored {
		mismatch, other = other, mismatch
	}
	allowed := max(o.tolerableNoise(), min(10*o.noise, 10*maxNoise))
	switch {
	case mismatch <= allowed:
		o.noise = max(o.noise, mismatch/2)
		return nil
	case o.traits.Complex && o.oneSided():
		return fmt.Errorf("%w: the products differ from that by %s", linop.FalseSymmetry(!o.mirrored, other <= allowed), o.describeSkew(mismatch))
	case o.traits.Symmetric:
		return fmt.Errorf("%w: ⟨y, Ax⟩ and ⟨Ay, x⟩ differ by %s", ErrNotSymmetric, o.describeSkew(mismatch))
	case other <= allowed:
		return fmt.Errorf("%w by a conjugation: either the plain transpose Aᵀ was given as the adjoint Aᴴ, or the adjoint as the transpose", ErrBadTranspose)
	case o.traits.Complex:
		return fmt.Errorf("%w: ⟨y, Ax⟩ and ⟨Aᴴy, x⟩ differ by %s", ErrBadTranspose, describe(mismatch))
	}
	return fmt.Errorf("%w: ⟨y, Ax⟩ and ⟨Aᵀy, x⟩ differ by %s", ErrBadTranspose, describe(mismatch))
}

// CheckStored tests a claim of symmetry on the entries of a stored matrix, where
// probes would miss a fault among the small ones.
func (o *Oracle) CheckStored() error {
	switch {
	case o.traits.Symmetric:
		return linop.CheckHermitian(o.a, o.tolerableNoise())
	case o.mirrored:
		return linop.CheckSymmetric(o.a, o.tolerableNoise())
	}
	return nil
}
