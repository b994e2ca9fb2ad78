package geometry

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// Neighbours holds up to Width indices for each point, the nearest first.
type Neighbours struct {
	Width   int
	Indices []int32
}

// Of returns the first count neighbours of point i.
func (nb Neighbours) Of(i, count int) []int32 { return nb.Indices[i*nb.Width:][:count] }

// Nearest returns each point's k nearest, itself first. k is at most their number.
func Nearest(ctx context.Context, points dense.Mat, k int) (Neighbours, error) {
	nb := Neighbours{k, dense.Make[int32](points.Rows * k)}
	newTree(normalized(points), 0).query(ctx, func(i int32) (list []int32, after int32) {
		list = nb.Of(int(i), k)
		list[0] = i
		return list[1:], -1
	})
	return nb, context.Cause(ctx)
}

// Later returns for each point the k nearest of those after it, or all of those if
// they are fewer.
func Later(ctx context.Context, points dense.Mat, k int) (Neighbours, error) {
	n := points.Rows
	points, nb := normalized(points), Neighbours{k, dense.Make[int32](n * k)}
	// A tree serves the first half of its points, so that at least half are candidates.
	for first := 0; first < n; {
		end := first + (n-first+1)/2
		newTree(points, first).query(ctx, func(i int32) (list []int32, after int32) {
			if int(i) >= end {
				return nil, i
			}
			return nb.Of(int(i), min(k, n-1-int(i))), i
		})
		first = end
	}
	return nb, context.Cause(ctx)
}

// query fills the list of each point i with its nearest others, of those whose
// index exceeds after.
func (t *tree) query(ctx context.Context, of func(i int32) (list []int32, after int32)) {
	parallel.Range(len(t.index), 512, func(lo, hi int) {
		var best nearest
		for position := lo; position < hi && ctx.Err() == nil; position++ {
			own, x := t.index[position], t.at(position)
			list, after := of(own)
			if len(list) == 0 {
				continue
			}
			best.reset(list)
			t.search(1, 0, len(t.index), x, &best.reach, func(lo, hi int) {
				for k := lo; k < hi; k++ {
					if j := t.index[k]; j > after && j != own {
						if d := squaredDistance(x, t.at(k)); d < best.reach {
							best.insert(j, d)
						}
					}
				}
			})
		}
	})
}

// nearest is a sorted list of the nearest points so far.
type nearest struct {
	list      []int32
	distances []float64 // squared
	reach     float64   // the last of those, once the list is full
}

func (b *nearest) reset(list []int32) {
	b.list, b.distances, b.reach = list, b.distances[:0], math.Inf(1)
}

func (b *nearest) insert(j int32, distance float64) {
	if len(b.distances) < len(b.list) {
		b.distances = append(b.distances, distance)
	}
	distances, list := b.distances, b.list[:len(b.distances)]
	k := len(distances) - 1
	for ; k > 0 && distances[k-1] > distance; k-- {
		distances[k], list[k] = distances[k-1], list[k-1]
	}
	if distances[k], list[k] = distance, j; len(distances) == len(b.list) {
		b.reach = distances[len(distances)-1]
	}
}
