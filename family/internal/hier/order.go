package hier

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

// Order lists the user's index at each position of a tree. It is nil if the
// two agree.
type Order []int

// Geometry is where the indices lie.
type Geometry struct {
	Order  Order
	Points dense.Mat // one in each row, in the tree's order; empty if there are none

	// Dimension is 2 or 3 if the points are not on curves, and otherwise 1.
	Dimension int
}

// NewGeometry finds an order in which the nodes of every [Tree] hold points that
// lie close together, given one point in each row or none. Points on curves are
// followed along them; any others are bisected recursively.
func NewGeometry(ctx context.Context, points dense.Mat) (Geometry, error) {
	g := Geometry{Dimension: 1}
	if points.Empty() {
		return g, nil
	}
	c, err := bisect(ctx, points)
	if err != nil {
		return g, err
	}
	if g.Order = c.order; c.locallyStraight() {
		along, err := c.followCurves(ctx)
		if err != nil {
			return g, err
		}
		if c.nearlyAsCompact(along) {
			g.Order = along
		}
	} else {
		g.Dimension = min(points.Cols, 3)
	}
	if slices.IsSorted(g.Order) {
		g.Order = nil
	}
	g.Points = g.Order.ToTree(points)
	return g, nil
}

// Notes returns what a report should say of a model with so many numbers, of order n.
// chosen says that a tolerance chose its leaves.
func (g Geometry) Notes(n, parameters int, chosen bool) (notes []string) {
	if chosen && parameters == n*n {
		notes = append(notes, fmt.Sprintf("the structure does not fit: no model is much smaller than the dense matrix, of %d numbers; "+
			"another ordering of the indices may help (see points)", n*n))
	}
	if g.Dimension > 1 && g.Points.Cols <= mostCoordinates && n >= leastForAdvice {
		notes = append(notes, "the points fill an area or a volume, where these ranks grow with n; the family multiscale usually does better there")
	}
	return notes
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
	out := x.Field().New(x.Rows, x.Cols)
	dense.GatherRows(out, x, o)
	return out
}

// ToUser undoes ToTree.
func (o Order) ToUser(x dense.Mat) dense.Mat {
	if o == nil || x.Empty() {
		return x
	}
	out := x.Field().New(x.Rows, x.Cols)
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
	out := a.Field().New(a.Rows, a.Cols)
	for p := range a.Field().Planes() {
		for i, from := range o {
			dense.Gather(out.Plane(p).Row(i), a.Plane(p).Row(from), o)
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
