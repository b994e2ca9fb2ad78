package family

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/matprobe/matprobe/internal/record"
	"github.com/matprobe/matprobe/internal/usage"
	"github.com/matprobe/matprobe/linop"
)

// Table is a list of families, by which spellings and model files are read.
type Table []Entry

// Entry is a row of the table of families. It says how to parse a spelling,
// describe it in the help, decode a model file and run the shared tests.
type Entry struct {
	Name     string   // as in "hodlr"
	Spelling string   // as in "hodlr:K[,leaf=M]"
	Summary  string   // what the members are
	Methods  []Method // the default comes first
	Examples []string // small instances for the shared tests, as in "hodlr:2"

	Parse  func(Spec) (Family, error)
	Decode func(*record.Record) (Model, error)
}

// Spec is the part of a family's spelling that follows its name.
type Spec struct {
	Name string
	Text string // what follows the colon, or the name if a comma does, as in "8,leaf=64"

	// First is the family before the plus sign of a sum, and otherwise nil.
	First Family

	Files
}

// Files opens the files that a spelling names. Each matrix is a *linop.Dense
// or a *linop.Sparse.
type Files struct {
	ReadMatrix func(name string) (linop.Operator, error)
	ReadList   func(name string) ([]linop.Operator, error)
}

// SumName is the name of the entry for every family of the form F+lowrank:K.
const SumName = "+lowrank"

var sumSpelling = regexp.MustCompile(`^(.+?)\s*(\+)\s*(lowrank(?::[^./\\+]*)?)$`)

// split returns the first part of a sum, if the spelling is one, then the name
// of the entry and the text that follows it.
func split(spelling string) (first, name, text string) {
	spelling = strings.TrimSpace(spelling)
	if m := sumSpelling.FindStringSubmatch(spelling); m != nil {
		first, spelling = m[1], m[2]+m[3]
	}
	if i := strings.IndexAny(spelling, ":,"); i >= 0 {
		return first, spelling[:i], spelling[i+1:]
	}
	return first, spelling, ""
}

func (t Table) entry(name string) (Entry, error) {
	var spellings []string
	for _, e := range t {
		if strings.EqualFold(e.Name, name) {
			return e, nil
		}
		spellings = append(spellings, e.Spelling)
	}
	return Entry{}, usage.Errorf("unknown family %q; the families are %s", name, strings.Join(spellings, ", "))
}

// Parse returns the family that has the given spelling.
func (t Table) Parse(spelling string, files Files) (Family, error) {
	first, name, text := split(spelling)
	e, err := t.entry(name)
	if err != nil {
		return nil, err
	}
	spec := Spec{Name: e.Name, Text: text, Files: files}
	if e.Name == SumName {
		if inner, _, _ := split(first); first == "" || inner != "" {
			return nil, usage.Errorf("%q is not a family: a sum has two parts, as in diagonal+lowrank:10", spelling)
		}
		if spec.First, err = t.Parse(first, files); err != nil {
			return nil, err
		}
	}
	return e.Parse(spec)
}

// Decode returns the model that a record holds, given its family's spelling.
func (t Table) Decode(spelling string, r *record.Record) (Model, error) {
	_, name, _ := split(spelling)
	e, err := t.entry(name)
	if err != nil || e.Decode == nil {
		return nil, fmt.Errorf("its family %q is not known to this release", spelling)
	}
	if r.Rows < 1 || r.Cols < 1 || r.Rows > math.MaxInt32 || r.Cols > math.MaxInt32 || (r.Symmetric || r.PlainSymmetric) && r.Rows != r.Cols {
		return nil, fmt.Errorf("its shape cannot be %d×%d", r.Rows, r.Cols)
	}
	m, err := e.Decode(r)
	if err == nil && m.Traits().Complex != r.Complex {
		return nil, fmt.Errorf("it is marked %s, but its arrays are not", r.Field())
	}
	return m, err
}
