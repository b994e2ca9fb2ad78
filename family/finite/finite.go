// Package finite finds the member of a finite set of matrices that is nearest
// to A. A [Family] lists its members. An [Implicit] family is too large to list,
// and is described by its projection, which maps a matrix to the closest member.
//
// With N members, random probes from one side need about log N products, and
// probes from both sides about √log N: Amsel, Avi, Chen, Duman Keles, Hegde,
// Musco, Musco and Persson, "Query Efficient Structured Matrix Learning",
// arXiv:2507.19290.
package finite

import (
	"context"
	"fmt"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/internal/usage"
	"github.com/matprobe/matprobe/linop"
)

// Family is a list of matrices, given either by Members or by Count and Member.
// The report's Member is the index of the one that was chosen, from 0.
//
// A member may be any operator of the shape of A, and complex if A is. The model
// shares its memory.
type Family struct {
	Members []linop.Operator

	// Member returns member i, for i from 0 to Count−1, and the same matrix each
	// time. It is called many times for each member, never concurrently, and only
	// a few of its results are kept.
	Count  int
	Member func(i int) (linop.Operator, error)

	File string // where the members came from, for the report
}

// The names of the methods.
const (
	methodRace        = "race"
	methodSketch      = "sketch"
	methodRefine      = "refine"
	methodDeflate     = "deflate"
	methodNonadaptive = "nonadaptive"
)

var methods = []family.Method{
	{Name: methodRace, Mark: family.Heuristic, Summary: "sketch, going on to deflate with the same probes when the contenders are close"},
	{Name: methodSketch, Mark: family.Published, Summary: "the member nearest on random probes from one side: about log N/ε² products"},
	{Name: methodRefine, Mark: family.Published, Transpose: true, Summary: "narrows the list from both sides, to a ratio of 4: about √log N products"},
	{Name: methodDeflate, Mark: family.Derived, Transpose: true, Summary: "measures the largest part of the residual exactly and samples the rest: about √log N/ε products"},
	{Name: methodNonadaptive, Mark: family.Derived, Transpose: true, Summary: "deflate with all its probes drawn beforehand"},
}

// Entries returns the family's row of the table of families.
func Entries() []family.Entry {
	return []family.Entry{{
		Name: "finite", Spelling: "finite:FILE", Methods: methods, Examples: []string{"finite:list.npz"},
		Summary: "one of the matrices in FILE",
		Parse:   parse, Decode: decode,
	}}
}

func parse(spec family.Spec) (family.Family, error) {
	file, err := contract.File(spec)
	if err != nil {
		return nil, err
	}
	members, err := spec.ReadList(file)
	if err != nil {
		return nil, err
	}
	return Family{Members: members, File: file}, nil
}

// String implements [family.Family].
func (f Family) String() string {
	if f.File == "" {
		return "finite"
	}
	return "finite:" + f.File
}

// Info implements [family.Family].
func (Family) Info() family.Info { return family.Info{Methods: methods, Complex: true} }

// Driver implements [family.Family].
func (f Family) Driver() family.Driver { return driver.For(f) }

// Prepare implements [contract.Family]. Under PSD it refuses a list unless every
// member is known to be positive semidefinite.
func (f Family) Prepare(ctx context.Context, p contract.Problem) (contract.Learner, error) {
	switch {
	case len(f.Members) > 0 && (f.Count != 0 || f.Member != nil):
		return nil, usage.Errorf("%s: give Members, or Count and Member, but not both", f)
	case len(f.Members) == 0 && f.Count <= 0:
		return nil, fmt.Errorf("%s has no members", f)
	case len(f.Members) == 0 && f.Member == nil:
		return nil, usage.Errorf("%s: Count is %d, but there is no function Member", f, f.Count)
	}
	l, err := newList(ctx, f, p)
	if err != nil {
		return nil, err
	}
	return &learner{list: l, problem: p}, nil
}
