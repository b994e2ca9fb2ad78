package sum

import (
	"context"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
)

// space is the search space of a two-sided block Davidson method for R = A − S. It holds
// orthonormal probes Q on the right and P on the left, with R·Q and Rᵀ·P. These tell all of R
// but the corner (I − PPᵀ)·R·(I − QQᵀ). If A is symmetric the two sides are one.
//
// Package lowrank keeps the answers too in an orthonormal basis. Here they change with S in
// every sweep, and orthonormalising them each time makes a large run half as slow again.
type space struct {
	left, right *sketch.Store
	psd         bool
	resolution  float64 // the size below which a term hardly matters
}

func (s *space) symmetric() bool { return s.left == s.right }

func (s *space) sides() []*sketch.Store {
	if s.symmetric() {
		return []*sketch.Store{s.right}
	}
	return []*sketch.Store{s.left, s.right}
}

func (r *run) clearSpace() {
	right := r.newStore(false)
	r.space = &space{left: right, right: right, psd: r.PSD}
	if !r.Symmetric {
		r.space.left = r.newStore(true)
	}
	r.terms = r.space.decompose(0)
}

// ask gets the answers to the last count probes of s.
func (r *run) ask(ctx context.Context, s *sketch.Store, count int) error {
	s.AX = widen(s.AX, count, s.X.Stride)
	_, fresh := s.Split(count)
	return r.lessSparse().ApplyInto(ctx, fresh.AX, fresh.X, s.Transpose)
}

// mirrors reports whether each chosen pair gives one of the other side for free, since A is
// complex and equals its plain transpose. A lean run's restarts would part the sides.
func (l *learner) mirrors() bool { return l.PlainSymmetric && !l.startsLean() }

// mirror gives the other side the conjugates of the last count pairs of s. They are taken
// of A itself, as S may lack its symmetry.
func (r *run) mirror(s *sketch.Store, count int) {
	_, fresh := s.Split(count)
	fresh.AX = fresh.AX.Clone()
	addProducts(&fresh, 1, r.sparse.Sparse)
	image, other := fresh.Mirror(), r.space.left
	if s == other {
		other = r.space.right
	}
	addProducts(&image, -1, r.sparse.Sparse)
	other.Append(image.X, image.AX)
}

// extend adds to the probes of s the directions from·c, made orthonormal, and
// returns how many they are.
func (r *run) extend(s *sketch.Store, from, c dense.Mat) int {
	old := s.Len()
	c = c.ColRange(0, min(c.Cols, s.X.Rows-old))
	capacity := 3 * (old + c.Cols) / 2
	if r.lean {
		capacity = r.leanCapacity()
	}
	s.X = widen(s.X, c.Cols, capacity)
	fresh := s.X.ColRange(old, s.Len())
	dense.Gemm(false, false, 1, from, c, 0, fresh)
	for done := old; done < s.Len(); r.stream.FillGaussian(fresh) { // in place of directions that add nothing
		fresh.ScaleCols(mapped(fresh.ColNorms(), func(length float64) float64 { return 1 / max(length, 0x1p-1000) }))
		projectOut := func(y dense.Mat) dense.Mat { return dense.ProjectOut(y, s.X.ColRange(0, done)) }
		projectOut(fresh)
		q, _, _ := dense.Orthonormalize(fresh, 1e-14, projectOut)
		fresh.ColRange(0, q.Cols).CopyFrom(q)
		done, fresh = done+q.Cols, fresh.ColRange(q.Cols, fresh.Cols)
	}
	return c.Cols
}

// widen returns m with count more columns. If it must move, the new buffer has
// at least the given capacity.
func widen(m dense.Mat, count, capacity int) dense.Mat {
	if m.Field() == dense.Complex { // whose views cannot grow
		return dense.HStack(m, dense.New(m.Rows, count))
	}
	width := m.Cols + count
	if m.Cols == 0 || width > m.Stride {
		wider := dense.New(m.Rows, max(width, capacity))
		wider.ColRange(0, m.Cols).CopyFrom(m)
		m = wider
	}
	return dense.Mat{Rows: m.Rows, Cols: width, Stride: m.Stride, Data: m.Data[:m.Rows*m.Stride]}
}
