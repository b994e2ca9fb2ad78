package hier

import (
	"context"
	"errors"
	"slices"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

// Order lists the user's index at each position of a tree. It is nil if the
// two agree.
type Order []int

// NewOrder returns an order in which the nodes of every [Tree] hold points that
// lie close together, given one point in each row. Points on curves are
// followed along them; any others are bisected recursively. Without points it
// is nil.
func NewOrder(ctx context.Context, points dense.Mat) (Order, error) {
	if points.Empty() {
		return nil, nil
	}
	c, err := bisect(ctx, points)
	if err != nil {
		return nil, err
	}
	order := c.order
	if c.locallyStraight() {
		along, err := c.followCurves(ctx)
		if err != nil {
			return nil, err
		}
		if c.nearlyAsCompact(along) {
			order = along
		}
	}
	if slices.IsSorted(order) {
		return nil, nil
	}
	return order, nil
}

// Check returns an error unless o is nil or a permutation of 0 to n−1.
func (o Order) Check(n int) error {
	if o == nil {
		return nil
	}
	bad := errors.New("the order is not a permutation of the indices")
	if len(o) != n {
		return bad
	}
	seen := make([]bool, n)
	for _, i := range o {
		if i < 0 || i >= n || seen[i] {
			return bad
		}
		seen[i] = true
	}
	return nil
}

// ToTree returns x with its rows in the tree's order. It may be x itself.
func (o Order) ToTree(x dense.Mat) dense.Mat {
	if o == nil || x.Empty() {
		return x
	}
	out := dense.New(x.Rows, x.Cols)
	dense.GatherRows(out, x, o)
	return out
}

// ToUser undoes ToTree.
func (o Order) ToUser(x dense.Mat) dense.Mat {
	if o == nil || x.Empty() {
		return x
	}
	out := dense.New(x.Rows, x.Cols)
	dense.ScatterRows(out, x, o)
	return out
}

// Pairs returns p in the tree's order.
func (o Order) Pairs(p contract.Pairs) contract.Pairs {
	return contract.Pairs{X: o.ToTree(p.X), AX: o.ToTree(p.AX), Y: o.ToTree(p.Y), ATY: o.ToTree(p.ATY)}
}

// Matrix returns a with its rows and columns in the tree's order. It may be a
// itself.
func (o Order) Matrix(a dense.Mat) dense.Mat {
	if o == nil {
		return a
	}
	out := dense.New(a.Rows, a.Cols)
	for i, from := range o {
		to, row := out.Row(i), a.Row(from)
		for j, k := range o {
			to[j] = row[k]
		}
	}
	return out
}

// Ask returns A·x, or Aᵀ·x, with x and the answer in the tree's order.
func (o Order) Ask(ctx context.Context, a *oracle.Oracle, x dense.Mat, transpose bool) (dense.Mat, error) {
	answer, err := a.Apply(ctx, o.ToUser(x), transpose)
	if err != nil {
		return dense.Mat{}, err
	}
	return o.ToTree(answer), nil
}
