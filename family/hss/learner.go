package hss

import (
	"cmp"
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

type learner struct {
	family  Family
	problem contract.Problem
	hier.Geometry

	rank, leaf int // at most n; 0 where the tolerance chooses
}

// Start implements [contract.Learner].
func (l *learner) Start(o *oracle.Oracle) contract.Run {
	if m := l.problem.Method; m == levittMartinsson || m == fresh {
		return &publishedRun{learner: l, source: hier.Source{Oracle: o, Geometry: l.Geometry, Symmetric: l.problem.Symmetric}}
	}
	sketch := hier.NewSketch(o, l.Geometry, l.problem)
	if l.rank == 0 {
		return &toleranceRun{learner: l, sketch: sketch, tolerance: hier.NewTolerance(sketch)}
	}
	return newRankRun(l, sketch)
}

// member is a model in the making.
type member struct {
	form *hier.Form
	hier.Trim
}

// truncate cuts a richer form down to the family's rank.
func (l *learner) truncate(ctx context.Context, f *hier.Form) (m member, err error) {
	m.form, m.Distance, err = f.WithLeaf(l.leaf).Truncate(ctx, hier.Limit{Rank: l.rank})
	return m, err
}

// shrink returns the smallest member within the given distance of f.
func (l *learner) shrink(ctx context.Context, f *hier.Form, distance float64) (m member, err error) {
	if l.leaf == 0 {
		m.form, m.Distance, err = f.Smallest(ctx, distance)
	} else {
		m.form, m.Distance, err = f.WithLeaf(l.leaf).Truncate(ctx, hier.Limit{Error: distance})
	}
	return m, err
}

// mend finds the shift that m needs, if the model must be positive semidefinite.
func (l *learner) mend(ctx context.Context, m member) (_ member, err error) {
	if l.problem.PSD {
		m.Shift, err = m.form.LeastShift(ctx)
	}
	return m, err
}

// within returns the mended member that cut gives for the largest distance, down
// to least, at which the cut and the shift together stay within room.
func (l *learner) within(ctx context.Context, room, least float64, cut func(distance float64) (member, error)) (m member, err error) {
	err = hier.Within(l.problem.Rows, room, least, func(distance float64) (_ hier.Trim, err error) {
		if m, err = cut(distance); err == nil {
			m, err = l.mend(ctx, m)
		}
		return m.Trim, err
	})
	return m, err
}

// fitted returns a mended member as a model. Where the rank is fixed, and so
// cannot rise to lessen the shift, it looks for a smaller patch.
func (l *learner) fitted(ctx context.Context, m member) (contract.Fitted, error) {
	f, n := m.form, l.problem.Rows
	if l.rank > 0 && m.WorthPatching(n) {
		var err error
		if f, m.Shift, err = f.Patched(ctx, m.Shift, l.rank, m.Distance); err != nil {
			return contract.Fitted{}, err
		}
	} else if m.Shift > 0 {
		f = f.Shifted(m.Shift)
	}
	name := Family{Rank: cmp.Or(l.family.Rank, f.Rank(), 1), Leaf: cmp.Or(l.family.Leaf, min(2*l.family.Rank, math.MaxInt32), f.Tree.Leaf)}
	out := contract.Fitted{Model: &Model{f, l.Order}, Family: name.String(), Shift: m.Shift}
	out.Notes = l.Notes(n, f.Parameters(), l.leaf == 0)
	return out, nil
}

// finish mends m and returns it as a model.
func (l *learner) finish(ctx context.Context, m member) (contract.Fitted, error) {
	m, err := l.mend(ctx, m)
	if err != nil {
		return contract.Fitted{}, err
	}
	return l.fitted(ctx, m)
}

func (l *learner) zero() member {
	return member{form: hier.Zero(hier.NewTree(l.problem.Rows, cmp.Or(l.leaf, min(8, l.problem.Rows))), l.problem.Field, l.problem.Symmetric)}
}

// Project implements [contract.Learner] by greedy truncation from the leaves up.
func (l *learner) Project(ctx context.Context, a dense.Mat, tol float64) (contract.Fitted, error) {
	a, symmetric := l.Order.Matrix(a), l.problem.Symmetric
	if l.rank > 0 {
		f, err := hier.Compress(ctx, a, l.leaf, symmetric, hier.Limit{Rank: l.rank})
		if err != nil {
			return contract.Fitted{}, err
		}
		return l.finish(ctx, member{form: f})
	}
	room, least := hier.ProjectionRoom(tol, a.Norm())
	m, err := l.within(ctx, room, least, func(distance float64) (m member, err error) {
		if m.Distance = distance; l.leaf > 0 {
			m.form, err = hier.Compress(ctx, a, l.leaf, symmetric, hier.Limit{Error: distance})
		} else {
			m.form, m.Distance, err = hier.CompressSmallest(ctx, a, symmetric, distance)
		}
		return m, err
	})
	if err != nil {
		return contract.Fitted{}, err
	}
	return l.fitted(ctx, m)
}
