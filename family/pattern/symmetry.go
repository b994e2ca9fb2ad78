package pattern

import (
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/internal/sparse"
)

// symmetry pairs the places whose values A makes equal, or conjugate. The zero value pairs none.
type symmetry struct {
	sparse.Mirror
	plain bool // A is complex, and equals Aᵀ rather than Aᴴ
}

// mirrored reports whether each column of A gives a row.
func mirrored(p contract.Problem) bool { return p.Symmetric || p.PlainSymmetric }

func symmetryOf(p contract.Problem, s sparse.Support) symmetry {
	if !mirrored(p) {
		return symmetry{}
	}
	return symmetry{s.Mirror(), p.PlainSymmetric}
}

func (m symmetry) known() bool { return m.Mirror != nil }

// selfAdjoint reports whether A = Aᴴ is known.
func (m symmetry) selfAdjoint() bool { return m.known() && !m.plain }

// Average gives the values that symmetry.
func (m symmetry) Average(values []float64) {
	if m.plain {
		m.AveragePlain(values)
	} else {
		m.Mirror.Average(values)
	}
}

// planeSign returns what a plane of some values is multiplied by, if they are to be conjugated.
func planeSign(plane int, conjugate bool) float64 {
	if conjugate && plane == 1 {
		return -1
	}
	return 1
}
