package hier

import (
	"math"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/family/internal/hier/spectrum"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// factors write a node's block row and column as d + u·(what its parent holds)·vᵀ.
type factors struct{ u, v, d dense.Mat }

// diagonal returns the node's whole diagonal block, given what its parent holds.
func (t factors) diagonal(w *arena.Scratch, held dense.Mat) dense.Mat {
	d := w.Clone(t.d)
	dense.Gemm(false, true, 1, w.Mul(t.u, held), t.v, 1, d)
	return d
}

// rule says how a node chooses its ranks.
type rule struct {
	rank  int     // the most
	floor float64 // a direction is kept only if it holds more squared norm than this
	kind  ruleKind

	// precise spends more time to keep rounding errors near the unit roundoff.
	precise bool
}

type ruleKind int

const (
	aboveFloor  ruleKind = iota // keep every direction above the floor
	aboveNoise                  // keep only those that also stand out from a flat tail
	fullRank                    // keep the full rank, by SVD
	oneSketch                   // the same, and as published do not average the two sides
	twoSketches                 // the same, and take the basis and the block from different halves of the columns
)

// fit is block nullification. Regressing the answers on the node's own probes
// removes the diagonal block, and leaves a sketch of the block row (or column),
// whose leading directions are the basis.
func (r rule) fit(w *arena.Scratch, store *arena.Store, s sample) (factors, loss) {
	right, left := r.analyseSides(w, store, s)
	t := factors{u: right.basis, v: left.basis, d: store.Clone(r.joinBlocks(w, right, left, s.symmetric()))}
	l := loss{expected: (right.expected + left.expected) / 2, seen: (right.seen + left.seen) / 2}
	l.measure(w, t, s, [2]float64{right.expected, left.expected})
	return t, l
}

func (r rule) analyseSides(w *arena.Scratch, store *arena.Store, s sample) (right, left analysis) {
	const worthAThread = 1 << 12 // entries
	switch {
	case s.symmetric():
		right = r.analyse(w, store, s[0].fitted())
		return right, right
	case entries(s[0].probes) < worthAThread:
		return r.analyse(w, store, s[0].fitted()), r.analyse(w, store, s[1].fitted())
	}
	var found [2]analysis
	spaces := [2]*arena.Scratch{w, arena.Get()}
	defer spaces[1].Release()
	parallel.For(2, func(i int) { found[i] = r.analyse(spaces[i], store, s[i].fitted()) })
	found[1].block = w.Clone(found[1].block)
	return found[0], found[1]
}

// analysis is what one side says of a node.
type analysis struct {
	block dense.Mat // the diagonal block, wrong only within the span of the basis
	basis dense.Mat

	// The squared error of the rows that the basis leaves out: as seen on the
	// fitted probes, which is too low, and as expected on new ones.
	seen, expected float64
}

func (r rule) analyse(w *arena.Scratch, store *arena.Store, s oneSide) analysis {
	forBlock := s
	if r.kind == twoSketches {
		s, forBlock = s.columns(0, s.width()/2), s.columns(s.width()/2, s.width())
	}
	block, residual := regress(w, s, r.precise)
	if r.kind == twoSketches {
		block, _ = regress(w, forBlock, r.precise)
	}
	size, free := s.probes.Rows, s.probes.Cols-s.probes.Rows
	var sp spectrum.Spectrum
	var rank int
	if r.kind >= fullRank {
		sp = spectrum.Exact(residual)
		rank = max(0, min(r.rank, sp.Vectors.Cols, free))
	} else {
		limit := max(0, min(r.rank, free-spareColumns))
		sp = spectrum.Quick(w, residual, limit+min(limit, lookAhead), r.floor*float64(free)/4)
		rank = r.choose(sp, min(limit, sp.Vectors.Cols), free)
	}
	// Both the basis and the block are regressions, and each magnifies the tail.
	spare := float64(max(free-rank, 2))
	magnified := (1 + float64(rank)/(spare-1)) * (1 + float64(size+rank)/2/float64(max(free-1, 1)))
	return analysis{
		block: block, basis: store.Clone(sp.Vectors.ColRange(0, rank)),
		seen: sp.Tails[rank] / float64(max(free, 1)), expected: sp.Tails[rank] / spare * magnified,
	}
}

// choose returns a rank up to limit, for a sketch with free columns.
func (r rule) choose(sp spectrum.Spectrum, limit, free int) int {
	rank := 0
	for rank < limit && sp.Gain(rank) > r.floor*float64(free-rank) {
		rank++
	}
	if r.kind != aboveNoise {
		return rank
	}
	// The top singular value of an a×b matrix of noise is about √a + √b entries.
	size := sp.Vectors.Rows
	for rank = min(rank, size*3/4); rank > 0; rank-- {
		a, b := float64(size-rank), float64(free-rank)
		if sp.Gain(rank-1) > noiseMargin*square(math.Sqrt(a+1)+math.Sqrt(b+1))*sp.Tails[rank]/(a*b) {
			break
		}
	}
	return rank
}

// regress returns the least-squares g in answers ≈ g·probes, and the residual.
// Gaussian probes are well conditioned, so the normal equations serve.
func regress(w *arena.Scratch, s oneSide, precise bool) (g, residual dense.Mat) {
	residual = w.Clone(s.answers)
	columns := w.T(s.probes)
	r := w.Mul(s.probes, columns)
	if !dense.CholeskyInPlace(r) || !evenDiagonal(r) {
		g = dense.LeastSquares(columns, s.answers.T()).T()
		dense.Gemm(false, false, -1, g, s.probes, 1, residual)
		return g, residual
	}
	removeFit := func() dense.Mat {
		gt := w.T(w.Mul(residual, columns))
		dense.SolveCholesky(r, gt)
		dense.Gemm(true, false, -1, gt, s.probes, 1, residual)
		return gt
	}
	gt := removeFit()
	if precise {
		gt.AddScaled(1, removeFit())
	}
	return w.T(gt), residual
}

// evenDiagonal reports whether a triangular factor shows no sign of being ill
// conditioned.
func evenDiagonal(r dense.Mat) bool {
	least, most := math.Inf(1), 0.0
	for i := range r.Rows {
		least, most = min(least, real(r.AtC(i, i))), max(most, real(r.AtC(i, i)))
	}
	return most <= 100*least
}

// joinBlocks joins the two sides' blocks G and Kᵀ. With P = I − UUᵀ and
// Q = I − VVᵀ, P·G and Kᵀ·Q are right, and the parent makes up the rest.
func (r rule) joinBlocks(w *arena.Scratch, right, left analysis, symmetric bool) dense.Mat {
	u, v, d := right.basis, left.basis, w.Clone(right.block)
	gap := w.T(left.block)
	gap.AddScaled(-1, d)
	if r.kind >= oneSketch && !symmetric {
		dense.Gemm(false, false, 1, u, w.TMul(u, gap), 1, d)
		return d
	}
	gap.Scale(0.5) // both sides estimate P·D·Q, so average them
	d.AddScaled(1, gap)
	dense.Gemm(false, false, 1, u, w.TMul(u, gap), 1, d)
	dense.Gemm(false, true, -1, w.Mul(gap, v), v, 1, d)
	if symmetric {
		d.Symmetrize()
	}
	return d
}

// bases returns the basis of a side's answers, and that of its probes.
func (t factors) bases(side int) (answers, probes dense.Mat) {
	if side == 1 {
		return t.v, t.u
	}
	return t.u, t.v
}

// pass returns what the node hands to its parent, allocated from keep.
func (t factors) pass(w, keep *arena.Scratch, s sample) sample {
	out := make(sample, len(s))
	for i, in := range s {
		u, v := t.bases(i)
		answers := keep.TMul(u, in.answers)
		if in.probes.Cols < u.Cols {
			dense.Gemm(true, false, -1, u, w.Product(i == 1, false, t.d, in.probes), 1, answers)
		} else {
			dense.Gemm(false, false, -1, w.Product(true, i == 1, u, t.d), in.probes, 1, answers)
		}
		out[i] = oneSide{keep.TMul(v, in.probes), answers, in.held}
	}
	return out
}
