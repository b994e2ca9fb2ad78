package matfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// variable is one array of a file, described but not yet read. One of read,
// values and refusal is set.
type variable struct {
	name  string // empty in a format that holds a single array
	shape []int
	text  bool // it holds no numbers, and so is never the matrix meant

	takesOptions bool // it is a text file

	read    func() (*Matrix, error)
	values  func() (planes, error) // a dense array of any shape, row-major
	refusal error
}

func (v variable) matrix() (m *Matrix, err error) {
	defer func() { err = v.wrap(err) }()
	switch {
	case v.refusal != nil:
		return nil, v.refusal
	case v.read != nil:
		return v.read()
	}
	if _, _, err := matrixDims(v.shape); err != nil {
		return nil, err
	}
	data, err := v.values()
	if err != nil {
		return nil, err
	}
	return denseMatrix(v.shape, data)
}

// wrap names v in an error.
func (v variable) wrap(err error) error {
	if err == nil || v.name == "" {
		return err
	}
	return fmt.Errorf("variable %s: %w", printable(v.name), explainEOF(err))
}

// extents returns the dimensions of v that are not 1: none for a scalar and one for a vector.
func (v variable) extents() []int {
	return slices.DeleteFunc(slices.Clone(v.shape), func(n int) bool { return n == 1 })
}

// suiteSparseMatrix is where the SuiteSparse collection keeps a problem's
// matrix, beside right-hand sides, coordinates and the like.
const suiteSparseMatrix = "Problem.A"

// choose picks the variable called want or, if want is empty, the one matrix.
func choose(vars []variable, want string, as role) (variable, error) {
	switch {
	case len(vars) == 0:
		return variable{}, errors.New("the file holds no arrays")
	case want == "":
		return obvious(vars, as)
	case len(vars) == 1 && vars[0].name == "":
		return variable{}, singleMatrixError(want)
	}
	for _, matches := range []func(name string) bool{
		func(name string) bool { return name == want },
		func(name string) bool { return strings.HasPrefix(name, want+".") }, // the fields of a struct
		func(name string) bool { return strings.HasSuffix(name, "."+want) }, // a field, of whichever struct
	} {
		if found := filter(vars, func(v variable) bool { return matches(v.name) }); len(found) > 0 {
			return obvious(found, as)
		}
	}
	return variable{}, fmt.Errorf("there is no variable %q; the file holds %s", want, describe(vars))
}

func singleMatrixError(want string) error {
	return fmt.Errorf("the file holds a single matrix and no variable %q; give the file name alone", want)
}

// obvious returns the one variable that can be meant. A variable that would be
// refused, such as a structured array, still counts: passing it over would return
// some other matrix in silence.
func obvious(vars []variable, as role) (variable, error) {
	if len(vars) == 1 {
		return vars[0], nil
	}
	candidates := filter(vars, func(v variable) bool { return !v.text && !slices.Contains(v.shape, 0) })
	if len(candidates) == 0 {
		return variable{}, fmt.Errorf("the file holds no matrix, only %s", describe(vars))
	}
	if as == asOperator && slices.ContainsFunc(candidates, func(v variable) bool { return v.name == suiteSparseMatrix }) {
		candidates = filter(candidates, func(v variable) bool {
			return v.name == suiteSparseMatrix || !strings.HasPrefix(v.name, "Problem.")
		})
	}
	byDimensions := func(a, b variable) int { return len(a.extents()) - len(b.extents()) }
	best := slices.MaxFunc(candidates, byDimensions)
	sides := best.extents()
	rivals := filter(candidates, func(v variable) bool {
		e := v.extents()
		companion := len(e) == 0 || as == asOperator && len(e) == 1 && slices.Contains(sides, e[0])
		return len(e) == len(sides) || !companion
	})
	if len(rivals) > 1 {
		if as != asOperator {
			best = slices.MinFunc(rivals, byDimensions)
		}
		return variable{}, fmt.Errorf("the file holds several matrices: %s; pick one as FILE:%s", describe(candidates), printable(best.name))
	}
	return best, nil
}

func filter(vars []variable, keep func(variable) bool) (kept []variable) {
	for _, v := range vars {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

// describe lists variables in one line.
func describe(vars []variable) string {
	const most = 30
	var parts []string
	for _, v := range vars[:min(most, len(vars))] {
		kind := formatShape(v.shape)
		if v.text {
			kind = "not numeric"
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", printable(v.name), kind))
	}
	if len(vars) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(vars)-most))
	}
	return strings.Join(parts, ", ")
}

// printable makes a name from a file safe to show in a one-line message.
func printable(name string) string {
	if len(name) > 100 || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return quote(name)
	}
	return name
}

// quote shows a piece of a file in a message.
func quote[T string | []byte](s T) string {
	const most = 40
	if len(s) > most {
		return strconv.Quote(string(s[:most])) + "…"
	}
	return strconv.Quote(string(s))
}
