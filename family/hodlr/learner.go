package hodlr

import (
	"cmp"
	"context"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/family/internal/hier/peel"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

type learner struct {
	family  Family
	problem contract.Problem
	hier.Geometry

	rank, leaf int // at most n; 0 where the tolerance chooses
}

func (l *learner) sides() int { return l.problem.Sides() }

// tree returns the family's tree, or one that refines any that may be chosen.
func (l *learner) tree() *hier.Tree {
	return hier.NewTree(l.problem.Rows, cmp.Or(l.leaf, peel.SmallestLeaf))
}

// Start implements [contract.Learner].
func (l *learner) Start(o *oracle.Oracle) contract.Run {
	if m := l.problem.Method; m == peeling || m == nystrom {
		return &publishedRun{learner: l, oracle: o, stream: o.Stream("hodlr/" + m)}
	}
	return newRun(l, o)
}

// asker returns products in the tree's order.
func (l *learner) asker(o *oracle.Oracle) peel.Ask {
	return func(ctx context.Context, x dense.Mat, transpose bool) (dense.Mat, error) {
		return l.Order.Ask(ctx, o, x, transpose)
	}
}

// member is a model in the making.
type member struct {
	matrix *peel.Matrix
	nested *hier.Form // the same, if its shift was looked for
	hier.Trim
}

func (l *learner) zero() member {
	return member{matrix: peel.Zero(l.tree(), l.problem.Field, l.problem.Symmetric)}
}

// mended returns a matrix with the shift that it needs, if the model must be
// positive semidefinite.
func (l *learner) mended(ctx context.Context, matrix *peel.Matrix, distance float64) (member, error) {
	m := member{matrix: matrix, Trim: hier.Trim{Distance: distance}}
	if !l.problem.PSD {
		return m, nil
	}
	var err error
	if m.nested, err = solvable(ctx, matrix); err == nil {
		m.Shift, err = m.nested.LeastShift(ctx)
	}
	return m, err
}

// project returns the member nearest to f if the family has a rank. Otherwise it
// returns the smallest within room of f, counting any shift; a cut by less than
// least is not worth trying.
func (l *learner) project(ctx context.Context, f *hier.Form, room, least float64) (m member, err error) {
	p, err := peel.NewProjector(ctx, f, l.leaf, l.rank)
	if err != nil {
		return m, err
	}
	if l.rank > 0 {
		room, least = 0, 0
	}
	err = hier.Within(l.problem.Rows, room, least, func(slack float64) (hier.Trim, error) {
		matrix, distance, err := p.Project(ctx, peel.Cut{Rank: l.rank, Slack: slack})
		if err == nil && l.prefersDense(matrix) {
			matrix, distance, err = wholeOf(ctx, f)
		}
		if err == nil {
			m, err = l.mended(ctx, matrix, distance)
		}
		return m.Trim, err
	})
	return m, err
}

// prefersDense reports whether m is for solves and saves too few numbers to be worth its
// error, which solves magnify. Each tighter tolerance would cost another projection.
func (l *learner) prefersDense(m *peel.Matrix) bool {
	n := float64(l.problem.Rows)
	return l.problem.Solving && l.leaf == 0 && float64(m.Parameters()) > nearlyDense*n*n
}

// wholeOf returns f as a single leaf, and its distance.
func wholeOf(ctx context.Context, f *hier.Form) (*peel.Matrix, float64, error) {
	p, err := peel.NewProjector(ctx, f, f.Tree.N, 0)
	if err != nil {
		return nil, 0, err
	}
	return p.Project(ctx, peel.Cut{})
}

// onTree returns the matrix on the learner's tree that is nearest to f under a cut.
func (l *learner) onTree(ctx context.Context, f *hier.Form, cut peel.Cut) (*peel.Matrix, error) {
	p, err := peel.NewProjector(ctx, f, l.tree().Leaf, cut.Rank)
	if err != nil {
		return nil, err
	}
	m, _, err := p.Project(ctx, cut)
	return m, err
}

// truncate is project for a matrix on the learner's tree.
func (l *learner) truncate(ctx context.Context, rich *peel.Matrix, room, least float64) (member, error) {
	if l.rank > 0 {
		matrix, distance := rich.Truncated(peel.Cut{Rank: l.rank})
		return l.mended(ctx, matrix, distance)
	}
	f, err := rich.Nested(ctx)
	if err != nil {
		return member{}, err
	}
	return l.project(ctx, f, room, least)
}

// patched returns the matrix of a member that needs a shift, made positive
// semidefinite, and the shift that has the norm of what was added. Where the rank is
// fixed, and so cannot rise to lessen the shift, it looks for a smaller patch.
func (l *learner) patched(ctx context.Context, m member) (*peel.Matrix, float64, error) {
	if l.rank == 0 || !m.WorthPatching(l.problem.Rows) {
		return m.matrix.Shifted(m.Shift), m.Shift, nil
	}
	f, err := m.matrix.Nested(ctx)
	if err != nil {
		return nil, 0, err
	}
	f, shift, err := f.Patched(ctx, m.Shift, l.rank, m.Distance)
	if err != nil {
		return nil, 0, err
	}
	matrix, err := l.onTree(ctx, f, peel.Cut{Rank: l.rank})
	return matrix, shift, err
}

// fitted returns a member as a model.
func (l *learner) fitted(ctx context.Context, m member) (contract.Fitted, error) {
	matrix, name, n := m.matrix, l.family, l.problem.Rows
	if m.Shift > 0 {
		var err error
		if matrix, m.Shift, err = l.patched(ctx, m); err != nil {
			return contract.Fitted{}, err
		}
	}
	name.Rank, name.Leaf = cmp.Or(name.Rank, matrix.Rank(), 1), cmp.Or(name.Leaf, 4*name.Rank, matrix.Tree.Leaf)
	model := &Model{matrix: matrix, order: l.Order}
	if m.Shift == 0 {
		model.nested.Store(m.nested)
	}
	out := contract.Fitted{Model: model, Family: name.String(), Shift: m.Shift}
	out.Notes = l.Notes(n, matrix.Parameters(), l.leaf == 0)
	return out, nil
}

// Project implements [contract.Learner] by a singular value decomposition of each block.
func (l *learner) Project(ctx context.Context, a dense.Mat, tol float64) (contract.Fitted, error) {
	f := peel.DenseForm(l.Order.Matrix(a), cmp.Or(l.leaf, peel.SmallestLeaf), l.problem.Symmetric)
	room, least := hier.ProjectionRoom(tol, a.Norm())
	m, err := l.project(ctx, f, room, least)
	if err != nil {
		return contract.Fitted{}, err
	}
	return l.fitted(ctx, m)
}
