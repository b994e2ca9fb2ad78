// Package sparse learns a sparse matrix whose support is not known. The best
// member keeps the largest entries of A.
package sparse

import (
	"context"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/family/internal/pursuit"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/record"
	"github.com/matprobe/matprobe/internal/usage"
	"github.com/matprobe/matprobe/linop"
)

// Family is the matrices with at most Count nonzeros, anywhere: in all, or in
// each row if PerRow is set. Its models are those of package pattern.
//
// The method finds each row's entries by orthogonal matching pursuit on shared
// Gaussian probes, of which a row with t entries takes about 1.5t·ln(n/t). Of S
// entries in all, only S/t rows can be longer than t, so given Aᵀ it reads those
// rows with one product each, and takes about 2√(S ln n) products at worst. That
// is our own derivation, and the rule for stopping is a heuristic.
type Family struct {
	Count  int
	PerRow bool
}

var methods = []family.Method{{
	Name: "pursuit", Mark: family.Derived,
	Summary: "matching pursuit on each row; given the transpose, it reads the rows that hold many entries",
}}

func (f Family) String() string {
	if f.PerRow {
		return fmt.Sprint("sparserows:", f.Count)
	}
	return fmt.Sprint("sparse:", f.Count)
}

// Info implements [family.Family].
func (Family) Info() family.Info { return family.Info{Methods: methods, Rescales: true, Complex: true} }

// Driver implements [family.Family].
func (f Family) Driver() family.Driver { return driver.For(f) }

// Prepare implements [contract.Family].
func (f Family) Prepare(_ context.Context, p contract.Problem) (contract.Learner, error) {
	if f.Count < 1 || f.Count > math.MaxInt32 {
		return nil, usage.Errorf("%v: the number of nonzeros must be from 1 to %d", f, math.MaxInt32)
	}
	if p.PSD {
		return nil, usage.Errorf("%v cannot be kept positive semidefinite; declare the operator only symmetric", f)
	}
	l := &learner{Problem: p, limit: pursuit.Limit(f)}
	if err := l.limit.CheckSize(p.Rows, p.Cols); err != nil {
		return nil, fmt.Errorf("%v: %w", f, err)
	}
	return l, nil
}

// Entries returns the package's rows of the table of families.
func Entries() []family.Entry {
	entry := func(name, summary, example string, perRow bool) family.Entry {
		return family.Entry{
			Name: name, Spelling: name + ":S", Summary: summary, Examples: []string{example}, Methods: methods, Decode: decode,
			Parse: func(s family.Spec) (family.Family, error) {
				count, err := contract.RequiredSize(s, 1)
				return Family{Count: count, PerRow: perRow}, err
			},
		}
	}
	return []family.Entry{
		entry("sparserows", "at most S nonzeros in each row, anywhere", "sparserows:2", true),
		entry("sparse", "at most S nonzeros in all, anywhere", "sparse:60", false),
	}
}

// decode returns the [*pattern.Model] that a record holds.
func decode(r *record.Record) (family.Model, error) { return pattern.Decode(r) }

// learner is the method, prepared for one problem.
type learner struct {
	contract.Problem
	limit pursuit.Limit
}

// Cost implements [contract.Learner]. It expects a matrix near a member whose
// entries are spread evenly over the rows.
func (l *learner) Cost() contract.Cost {
	size := l.limit.Size(l.Rows, l.Cols)
	perRow := float64(size) / float64(l.Rows)
	probes := pursuit.Probes(perRow+1, l.Cols)
	cost := contract.Cost{Floor: size / max(l.Rows, l.Cols), Parameters: size, PerProduct: 8 * int64(2*l.Rows+3*l.Cols)}
	if l.Transpose && !l.limit.PerRow {
		worst := 2 * math.Sqrt(float64(size)*math.Log(float64(l.Cols)+1))
		probes = min(probes, worst/1.5)
		cost.Notes = []string{fmt.Sprintf("a member takes at most about %.0f products whatever its support (derived)", math.Ceil(worst))}
	}
	cost.Expected = int(min(max(probes, perRow+perRow/l.TargetExcess()), math.MaxInt32)) + 1
	cost.Memory = cost.PerProduct*int64(min(cost.Expected, l.Cols)) + 128*int64(l.Rows) + 200*int64(size)
	return cost
}

// Project implements [contract.Learner].
func (l *learner) Project(ctx context.Context, a dense.Mat, _ float64) (contract.Fitted, error) {
	s := l.choose(l.limit.ReadAll(a))
	return contract.Fitted{Model: l.model(s.Matrix(), s.Symmetric)}, context.Cause(ctx)
}

// choose returns the best member that the rows point to.
func (l *learner) choose(rows []pursuit.Row) pursuit.Selection {
	var best pursuit.Selection
	switch slack := min(pursuit.SymmetrySlack, l.TargetExcess()/20); {
	case l.Symmetric:
		_, best = l.limit.SelectSymmetric(rows, slack)
	case l.PlainSymmetric:
		_, best = l.limit.SelectPlainSymmetric(rows, slack)
	default:
		best = l.limit.Select(rows, l.Cols)
	}
	return best.In(l.Field)
}

// model returns a member, which may have the symmetry of A.
func (l *learner) model(member *linop.Sparse, symmetric bool) *pattern.Model {
	if symmetric && l.PlainSymmetric {
		return pattern.NewPlainSymmetricModel(member)
	}
	return pattern.NewModel(member, symmetric)
}
