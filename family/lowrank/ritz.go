package lowrank

import (
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// ritz is the Ritz pairs of A on the closed directions of a space, with their
// vectors as coordinates. Their residuals are known exactly, and lie along open directions.
type ritz struct {
	*Model
	left, right dense.Mat // the open coordinates of Av − θu and of Aᵀu − θv
	residuals   []float64 // ‖Av − θu‖² + ‖Aᵀu − θv‖²
}

func (s *space) ritz() ritz {
	rows, cols := span{0, s.left.closed}, span{0, s.right.closed}
	m := s.decompose(s.block(rows, cols, false))
	left, right := dense.Mul(s.block(s.left.open(), cols, false), m.v), dense.Mul(s.block(s.right.open(), rows, true), m.u)
	return ritz{m, left, s.mirror(right), dense.VStack(left, right).ColSumSquares()}
}

// open returns the residuals that A, or Aᵀ, can be multiplied by.
func (r ritz) open(transpose bool) dense.Mat {
	if transpose {
		return r.left
	}
	return r.right
}

// lockable returns the first k pairs, and any others whose residuals are as small.
func (r ritz) lockable(k int) *Model {
	worst := slices.Max(append([]float64{0}, r.residuals[:min(k, r.Rank())]...))
	return r.filter(func(j int) bool { return r.residuals[j] <= worst })
}

// unpaired returns the front that leads on from the closed directions outside the
// pairs m. Golub–Kahan has one when it has multiplied by a new vector of one side, and
// not yet by its partner on the other.
func (s *space) unpaired(m *Model, negligible float64) (f front) {
	for _, transpose := range []bool{false, s.opposite(false)} {
		in, out := s.sides(transpose)
		answers := s.block(span{0, out.closed}, in.open(), transpose).Clone()
		deflate(answers, m, transpose)
		if f = s.rotateToFront(answers.As(s.flip()), negligible, transpose); f.width > 0 {
			break
		}
	}
	return f
}

// coupling returns the squared norm of the core outside its closed directions.
func (s *space) coupling() float64 {
	return s.block(s.left.open(), s.right.all(), false).SumSquares() + s.block(s.left.all(), s.right.open(), false).SumSquares()
}

// residuals returns the larger of ‖Av − su‖ and ‖Aᵀu − sv‖ for each term of m, a
// model of a or of its top left corner.
func residuals(a dense.Mat, m *Model) []float64 {
	norms := func(answers, vectors dense.Mat) []float64 {
		scaled := vectors.Clone()
		scaled.ScaleCols(m.s)
		answers.RowRange(0, vectors.Rows).AddScaled(-1, scaled)
		return answers.ColNorms()
	}
	left, right := norms(dense.Mul(a.ColRange(0, m.v.Rows), m.v), m.u), norms(dense.TMul(a.RowRange(0, m.u.Rows), m.u), m.v)
	for j := range left {
		left[j] = max(left[j], right[j])
	}
	return left
}

// residuals is the same for the model of A that m stands for. They are exact for
// closed vectors and exact answers. An open part is taken to be stretched by the given factor.
func (s *space) residuals(core dense.Mat, m *Model, stretch float64) []float64 {
	open := dense.VStack(m.u.RowRange(s.left.closed, m.u.Rows), m.v.RowRange(s.right.closed, m.v.Rows)).ColNorms()
	norms := residuals(core, m)
	for j := range norms {
		norms[j] = math.Hypot(norms[j], stretch*open[j])
	}
	return withNoise(norms, m, s.oracle.Noise())
}
