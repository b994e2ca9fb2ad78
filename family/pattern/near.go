package pattern

import (
	"context"
	"fmt"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/geometry"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/internal/usage"
	"github.com/matprobe/matprobe/linop"
)

// Near is the family of square matrices whose row i is zero outside the K points nearest
// to point i, itself included. Without points the indices lie on a line. A positive
// semidefinite model has the mirror images of those places too.
type Near struct{ K int }

func (f Near) String() string { return fmt.Sprint("near:", f.K) }

// Info implements [family.Family].
func (Near) Info() family.Info {
	i := info()
	i.Points = true
	return i
}

// Driver implements [family.Family].
func (f Near) Driver() family.Driver { return driver.For(f) }

// Support implements [Family], for indices on a line.
func (f Near) Support(rows, cols int) (*linop.Sparse, error) {
	s, err := f.neighbours(context.Background(), contract.Problem{Rows: rows, Cols: cols})
	if err != nil {
		return nil, err
	}
	return ones(s), nil
}

// Prepare implements [contract.Family].
func (f Near) Prepare(ctx context.Context, p contract.Problem) (contract.Learner, error) {
	s, err := f.neighbours(ctx, p)
	if err != nil {
		return nil, err
	}
	return newLearner(ctx, f, shapeOfSupport(s), p)
}

// neighbours returns the places of f for the points of p.
func (f Near) neighbours(ctx context.Context, p contract.Problem) (sparse.Support, error) {
	if f.K < 1 {
		return sparse.Support{}, usage.Errorf("near needs 1 neighbour or more, not %d", f.K)
	}
	if err := p.RequireSquare(f); err != nil {
		return sparse.Support{}, err
	}
	n, k := p.Rows, min(f.K, p.Rows)
	if err := checkSize(f, n, n, n*k); err != nil {
		return sparse.Support{}, err
	}
	if bytes := 4 * int64(n) * int64(k); p.Memory > 0 && bytes > p.Memory {
		return sparse.Support{}, fmt.Errorf("the pattern of %s alone takes %d bytes, but the limit on memory is %d", f, bytes, p.Memory)
	}
	var s sparse.Support
	if p.Points.Empty() {
		s = shape{rows: n, cols: n, places: n * k, span: func(i int) (lo, hi int) {
			lo = min(max(i-k/2, 0), n-k)
			return lo, lo + k
		}}.support()
	} else {
		nearest, err := geometry.Nearest(ctx, p.Points, k)
		if err != nil {
			return sparse.Support{}, err
		}
		s = sparse.Support{Rows: n, Cols: n, Start: dense.Make[int](n + 1), Col: nearest.Indices}
		for i := range s.Start {
			s.Start[i] = i * k
		}
		s.EachRow(func(i int) { slices.Sort(s.Row(i)) })
	}
	if p.PSD {
		s = withMirrorImages(s)
	}
	return s, nil
}

// withMirrorImages returns the union of a square support and its transpose.
func withMirrorImages(s sparse.Support) sparse.Support {
	t, _ := s.T()
	union := sparse.Support{Rows: s.Rows, Cols: s.Cols, Start: make([]int, 1, s.Rows+1)}
	for i := range s.Rows {
		row := slices.Concat(s.Row(i), t.Row(i))
		slices.Sort(row)
		union.Col = append(union.Col, slices.Compact(row)...)
		union.Start = append(union.Start, union.Len())
	}
	return union
}

// SupportFor returns the places of f for a problem, whose points it heeds.
func SupportFor(ctx context.Context, f Family, p contract.Problem) (sparse.Support, error) {
	if near, ok := f.(Near); ok {
		return near.neighbours(ctx, p)
	}
	places, err := f.Support(p.Rows, p.Cols)
	if err != nil {
		return sparse.Support{}, err
	}
	return rowfit.SupportOf(places), nil
}
