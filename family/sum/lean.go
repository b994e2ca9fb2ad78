package sum

import (
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
)

// A lean run forgets most of its random probes once they have started the search space,
// and keeps that space small by thick restarts. That costs more products, and holds its
// memory near 3 times the size of the model.

// startsLean reports whether the low-rank term is so large, or memory so short, that
// the run should be lean.
func (l *learner) startsLean() bool {
	entries := int64(l.rank) * int64(l.Field.Planes()*(l.Rows+l.Cols)) / 2
	return (entries >= largeBlock || l.Memory > 0 && 16*8*entries > l.Memory) && l.firstSample() > 2*l.leanSample() && !l.preconditions()
}

// leanSample and leanCapacity return how many random and how many chosen probes
// a lean run keeps.
func (l *learner) leanSample() int   { return l.part.probes(0.1) }
func (l *learner) leanCapacity() int { return l.rank + spareTerms + max(4, l.rank/12) }

// restart is a thick restart: it keeps of s only the directions that the terms use.
func (r *run) restart(s *sketch.Store) {
	f := r.terms.u
	if f.own != s {
		f = r.terms.v
	}
	keep, _ := dense.QR(f.within)
	s.X, s.AX = dense.MulInPlace(s.X, keep), dense.MulInPlace(s.AX, keep)
}

// forgetSample keeps only the first few random pairs.
func (r *run) forgetSample() {
	kept := r.sample.Range(0, min(r.sample.Len(), r.leanSample()))
	r.sample.X, r.sample.AX = kept.X.Clone(), kept.AX.Clone()
}
