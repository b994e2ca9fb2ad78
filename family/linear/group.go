package linear

import (
	"slices"

	"github.com/matprobe/matprobe/internal/parallel"
)

// group is members that are linked by overlapping supports. Different groups
// are orthogonal.
type group struct {
	members  []int
	places   []int32 // increasing; nil for a group of one
	nonzeros int
}

// fill returns how many numbers the group holds if its zeros are stored too.
func (g *group) fill() int { return len(g.members) * len(g.places) }

func (g *group) add(k int, m *member) {
	g.members, g.nonzeros = append(g.members, k), g.nonzeros+m.nonzeros
}

// groups locates the members, and returns their groups in the order of their
// first members. Zero matrices are in none.
func groups(members []member, p *places) []*group {
	whole := &group{}
	for k := range members {
		if members[k].nonzeros > 0 {
			whole.add(k, &members[k])
		}
	}
	// A dense member is taken to link all the others, unless they are many and sparse.
	linked := anyDense(members) && len(whole.members) > 1 && len(whole.members)*p.Len() <= mostFill*whole.nonzeros
	parallel.Range(len(members), len(members)/64, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			if !linked {
				members[k].list()
			}
			members[k].locate(p)
		}
	})
	if !linked {
		return overlapping(members, p.Len())
	}
	whole.places = make([]int32, p.Len())
	for place := range whole.places {
		whole.places[place] = int32(place)
	}
	return []*group{whole}
}

func anyDense(members []member) bool {
	return slices.ContainsFunc(members, func(m member) bool { return !m.dense.Empty() })
}

// overlapping returns the groups of members that are listed and located.
func overlapping(members []member, places int) []*group {
	parent := make([]int32, len(members))
	root := func(k int32) int32 {
		for parent[k] != k {
			parent[k] = parent[parent[k]]
			k = parent[k]
		}
		return k
	}
	owner := slices.Repeat([]int32{-1}, places)
	for k := range members {
		parent[k] = int32(k)
		for _, at := range members[k].places {
			if owner[at] < 0 {
				owner[at] = int32(k)
			} else if a, b := root(owner[at]), root(int32(k)); a != b {
				parent[max(a, b)] = min(a, b)
			}
		}
	}
	var all []*group
	of := make([]*group, len(members))
	for k := range members {
		if members[k].nonzeros == 0 {
			continue
		}
		if of[k] = of[root(int32(k))]; of[k] == nil {
			of[k] = &group{}
			all = append(all, of[k])
		}
		of[k].add(k, &members[k])
	}
	for at, k := range owner {
		if k >= 0 && len(of[k].members) > 1 {
			of[k].places = append(of[k].places, int32(at))
		}
	}
	return all
}
