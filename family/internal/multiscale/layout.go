package multiscale

import (
	"context"
	"math/rand/v2"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/geometry"
	"github.com/matprobe/matprobe/internal/parallel"
)

// layout is points in their order from fine to coarse, with their later neighbours.
type layout struct {
	order      []int32
	points     dense.Mat           // in that order
	neighbours geometry.Neighbours // of each step, as the user's indices; widened on demand
}

// newLayout orders the rows of points.
func newLayout(ctx context.Context, points dense.Mat, rng *rand.Rand) (*layout, error) {
	order, err := geometry.FineToCoarse(ctx, points, rng)
	if err != nil {
		return nil, err
	}
	l := &layout{order: make([]int32, len(order)), points: dense.New(points.Rows, points.Cols)}
	dense.GatherRows(l.points, points, order)
	for k, i := range order {
		l.order[k] = int32(i)
	}
	return l, nil
}

// inOrder returns n indices in their own order, with no neighbours.
func inOrder(n int) *layout {
	l := &layout{order: make([]int32, n)}
	for i := range l.order {
		l.order[i] = int32(i)
	}
	return l
}

// reserve finds at least so many neighbours of each point.
func (l *layout) reserve(ctx context.Context, count int) (err error) {
	if count <= l.neighbours.Width {
		return nil
	}
	l.neighbours = geometry.Neighbours{}
	nb, err := geometry.Later(ctx, l.points, count)
	if err != nil {
		return err
	}
	parallel.Range(len(nb.Indices), 1<<16, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			nb.Indices[k] = l.order[nb.Indices[k]]
		}
	})
	l.neighbours = nb
	return nil
}

// stencil is how many guides and near points a step has.
type stencil struct{ guides, near int }

// unknowns returns how many numbers a row's regression finds.
func (s stencil) unknowns() int { return s.guides + s.near + 1 }

// blank returns the zero matrix with a stencil whose neighbours have been reserved. Once there
// are no more points left than unknowns, each step is near all that follow it, and has no guides.
func (l *layout) blank(s stencil, field dense.Field, symmetry Symmetry) *Form {
	n := len(l.order)
	tail := max(0, n-s.unknowns())
	f := &Form{
		order: l.order, start: make([]int, n+1), guides: make([]int, n+1), near: make([]int, n+1),
		diagonal: newVector(field, n), symmetry: symmetry,
	}
	for k := range n {
		own := s
		if k >= tail {
			own = stencil{0, n - 1 - k}
		}
		f.start[k+1], f.guides[k+1], f.near[k+1] = f.start[k]+max(own.guides, own.near), f.guides[k]+own.guides, f.near[k]+own.near
	}
	f.neighbours = dense.Make[int32](f.start[n])
	parallel.Range(n, 1<<12, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			if list := f.neighbours[f.start[k]:f.start[k+1]]; k >= tail {
				copy(list, l.order[k+1:])
			} else if len(list) > 0 {
				copy(list, l.neighbours.Of(k, len(list)))
			}
		}
	})
	for side := range symmetry.sideCount() {
		f.sides[side] = weights{newVector(field, f.guides[n]), newVector(field, f.near[n])}
	}
	f.mirror()
	return f
}

// waves groups the first count steps so that those of a group touch no point in common,
// and each comes after all earlier steps that touch one of its own. Any number of threads
// then gives the result of one.
func (f *Form) waves(count int) [][]int32 {
	var waves [][]int32
	free := make([]int32, f.Size()) // the first wave in which each point is
	for k, i := range f.order[:count] {
		neighbours, wave := f.neighbours[f.start[k]:f.start[k+1]], free[i]
		for _, j := range neighbours {
			wave = max(wave, free[j])
		}
		for _, j := range neighbours {
			free[j] = wave + 1
		}
		if int(wave) == len(waves) {
			waves = append(waves, nil)
		}
		waves[wave] = append(waves[wave], int32(k))
	}
	return waves
}
