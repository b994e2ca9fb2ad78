// Package linear learns the nearest linear combination of q given matrices, in
// about √q products.
//
// Let P₁, P₂, … be an orthonormal basis of their span, and S = Σ PᵢPᵢᵀ. The
// eigenvalues of S say how many parameters lie along each direction of the
// rows. The learner reads UᵀA for the r leading eigenvectors U, samples AG for
// s Gaussian columns G, and returns the member B that minimises
//
//	‖Uᵀ(A − B)‖² + ‖(I − UUᵀ)(A − B)G‖²/s.
//
// The next eigenvalue t is at most q/(r+1), and the squared error exceeds the
// best by a share of about t/(s − t − 1), so r and s both grow as √q. The same
// is planned for Aᵀ, and the cheaper is run. Without a transpose r is 0.
// For a complex A, read adjoints for the transposes.
//
// The estimator and its order of cost are from an unrefereed note by
// M. Colbrook. The constants are derived, and the stopping rule is a heuristic.
package linear

import (
	"cmp"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/linop"
)

// Family is the span of some matrices. Its models are of type [Model].
type Family struct {
	// Basis holds matrices of one shape, which may be dependent, zero or of
	// any scale. A *linop.Sparse is never made dense. Any operator other than
	// that or a *linop.Dense is read, one product for each column.
	// They may be complex if A is, and so are their weights then.
	Basis []linop.Operator

	Name string // where the basis came from, for the family's spelling
}

// The names of the methods.
const (
	methodJackknife = "jackknife"
	methodOneRound  = "one-round"
)

func methods() []family.Method {
	return []family.Method{
		{Name: methodJackknife, Mark: family.Heuristic, Summary: "one-round, grown until fits that leave some probes out agree"},
		{Name: methodOneRound, Mark: family.Derived, Summary: "reads the directions that hold most parameters, and samples the rest"},
	}
}

// Info implements [family.Family].
func (Family) Info() family.Info { return family.Info{Methods: methods(), Complex: true} }

// Driver implements [family.Family].
func (f Family) Driver() family.Driver { return driver.For(f) }

func (f Family) String() string { return "linear:" + cmp.Or(f.Name, "given") }

// Entries returns the package's row of the table of families.
func Entries() []family.Entry {
	return []family.Entry{{
		Name: "linear", Spelling: "linear:FILE", Summary: "linear combinations of the matrices in FILE",
		Examples: []string{"linear:basis.npz"}, Methods: methods(), Parse: parse, Decode: decode,
	}}
}

func parse(s family.Spec) (family.Family, error) {
	name, err := contract.File(s)
	if err != nil {
		return nil, err
	}
	basis, err := s.ReadList(name)
	if err != nil {
		return nil, err
	}
	return Family{Basis: basis, Name: name}, nil
}
