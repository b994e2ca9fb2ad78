package lowrank

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sketch"
	"github.com/matprobe/matprobe/oracle"
)

// side is the directions seen so far among the rows, or the columns, of A. Those
// that A has not yet been multiplied by are open, and the others closed.
type side struct {
	basis *sketch.Basis
	open  dense.Mat // orthonormal, as coordinates in basis
}

// extend adds y to the basis, as open directions, and returns its coordinates.
func (s *side) extend(y dense.Mat, negligible float64) dense.Mat {
	c := s.basis.Extend(y, negligible)
	old := s.open
	added := c.Rows - old.Rows
	s.open = padded(old, c.Rows, old.Cols+added)
	for j := range added {
		s.open.Set(old.Rows+j, old.Cols+j, 1)
	}
	return c
}

// openPart returns the projection of the coordinates c on the open directions.
func (s *side) openPart(c dense.Mat) dense.Mat { return dense.Mul(s.open, dense.TMul(s.open, c)) }

// openSpan returns an orthonormal basis of the open part of c, strongest first,
// and its singular values, leaving out the negligible.
func (s *side) openSpan(c dense.Mat, negligible float64) (span dense.Mat, sizes []float64) {
	u, sizes := dense.LeftSingular(dense.TMul(s.open, c))
	rank := 0
	for rank < len(sizes) && sizes[rank] > negligible {
		rank++
	}
	return dense.Mul(s.open, u.ColRange(0, rank)), sizes[:rank]
}

// close closes the orthonormal open directions x.
func (s *side) close(x dense.Mat) {
	if x.Cols < s.open.Cols {
		dense.FactorQR(dense.TMul(s.open, x)).ApplyQRight(s.open, false)
	}
	s.open = s.open.ColRange(x.Cols, s.open.Cols)
}

func padded(m dense.Mat, rows, cols int) dense.Mat {
	if m.Rows == rows && m.Cols == cols {
		return m
	}
	larger := dense.New(rows, cols)
	larger.Slice(0, m.Rows, 0, m.Cols).CopyFrom(m)
	return larger
}

// space is all that the products so far tell of A. With bases U and V,
//
//	A = U·core·Vᵀ + C,
//
// where the remainder C is A with the closed directions projected out on both
// sides. The two terms are orthogonal. Multiplying by the open part of each
// answer in turn is Golub–Kahan bidiagonalisation of C, with full
// reorthogonalisation. If A is symmetric, U is V and it is Lanczos.
type space struct {
	oracle      *oracle.Oracle
	left, right *side
	core        dense.Mat
	symmetric   bool
	largest     float64 // the largest answer to a unit vector
	absorbed    float64 // the energy that has moved from C to the core since it was last reset
}

func newSpace(o *oracle.Oracle, symmetric bool, capacity int) *space {
	rows, cols := o.Dims()
	s := &space{oracle: o, symmetric: symmetric, left: &side{basis: sketch.NewBasis(rows, capacity)}}
	s.right = s.left
	if !symmetric {
		s.right = &side{basis: sketch.NewBasis(cols, capacity)}
	}
	return s
}

// front is orthonormal open directions to multiply by A, or by Aᵀ.
type front struct {
	dense.Mat
	transpose bool
}

// sides returns where the probes and the answers of A, or of Aᵀ, lie.
func (s *space) sides(transpose bool) (in, out *side) {
	if transpose {
		return s.left, s.right
	}
	return s.right, s.left
}

// size returns the most terms that a model could have.
func (s *space) size() int { return min(s.core.Rows, s.core.Cols) }

// exhausted reports whether every direction of one side is closed, so that C is zero.
func (s *space) exhausted() bool {
	rows, cols := s.oracle.Dims()
	return s.core.Rows-s.left.open.Cols == rows || s.core.Cols-s.right.open.Cols == cols
}

// negligible returns the size of rounding errors in the answer to a unit vector.
func (s *space) negligible() float64 { return 2 * roundoff * s.largest }

// extend is side.extend that keeps the core in step.
func (s *space) extend(to *side, y dense.Mat, negligible float64) dense.Mat {
	c := to.extend(y, negligible)
	s.core = padded(s.core, s.left.basis.Len(), s.right.basis.Len())
	return c
}

// known returns core·x, or coreᵀ·x.
func (s *space) known(x dense.Mat, transpose bool) dense.Mat {
	if transpose {
		return dense.TMul(s.core, x)
	}
	return dense.Mul(s.core, x)
}

// remainder returns C·X for held-out probes X, until the next call or product.
func (s *space) remainder(h sketch.HeldOut) dense.Mat {
	in, out := s.sides(h.Transpose)
	r := s.oracle.Scratch(h.Len(), out.basis.Length())[0]
	r.CopyFrom(h.AX)
	dense.Gemm(true, false, -1, out.basis.Rows(), s.known(in.basis.Coordinates(h.X), h.Transpose), 1, r)
	return r
}

// ask multiplies by f and returns the next front, which is empty if the answers
// hold nothing new.
func (s *space) ask(ctx context.Context, f front) (front, link, error) {
	in, out := s.sides(f.transpose)
	room := s.oracle.Scratch(f.Cols, in.basis.Length(), out.basis.Length())
	x, y := room[0], room[1]
	in.basis.CombineInto(x, f.Mat)
	if err := s.oracle.ApplyInto(ctx, y, x, f.transpose); err != nil {
		return front{}, link{}, err
	}
	s.largest = max(s.largest, y.Norm()/math.Sqrt(float64(y.Cols)))
	next, l := s.absorb(f, s.extend(out, y, s.negligible()))
	return next, l, nil
}

// adopt is ask for the open part of Gaussian probes whose answers are known
// already. It also returns that part's mean squared length, which is 0 if
// nothing of them is open.
func (s *space) adopt(h sketch.HeldOut) (next front, l link, mass float64) {
	in, out := s.sides(h.Transpose)
	size := h.AX.Norm() / math.Sqrt(float64(h.Len()))
	probes := s.extend(in, h.X, 1e-8)
	answers := s.extend(out, h.AX, 2*roundoff*size)
	probes = padded(probes, in.basis.Len(), probes.Cols)
	x, _ := in.openSpan(probes, 1e-2)
	if x.Cols == 0 {
		return front{}, link{}, 0
	}
	open := in.openPart(probes)
	probes.AddScaled(-1, open)
	answers.AddScaled(-1, s.known(probes, h.Transpose))
	answers = dense.Mul(answers, dense.LeastSquares(dense.TMul(x, open), dense.Eye(x.Cols)))
	s.largest = max(s.largest, answers.Norm()/math.Sqrt(float64(x.Cols)))
	next, l = s.absorb(front{x, h.Transpose}, answers)
	return next, l, open.SumSquares() / float64(h.Len())
}

// absorb enters into the core the coordinates of the answers to f.
func (s *space) absorb(f front, answer dense.Mat) (front, link) {
	in, out := s.sides(f.transpose)
	x := padded(f.Mat, in.basis.Len(), f.Cols)
	answer.AddScaled(-1, s.known(x, f.transpose))
	in.close(x)
	s.absorbed += answer.SumSquares()

	var l link
	if s.symmetric {
		own := dense.TMul(x, answer)
		l.diagonal = own.At(0, 0)
		if own.Rows > 1 {
			l.diagonal = dense.SingularValues(own)[0]
		}
		s.absorbed += answer.SumSquares() - own.SumSquares()
		dense.Gemm(false, false, -0.5, x, own, 1, answer)
	}
	if s.symmetric || !f.transpose {
		dense.Gemm(false, true, 1, answer, x, 1, s.core)
	}
	if s.symmetric || f.transpose {
		dense.Gemm(false, true, 1, x, answer, 1, s.core)
	}
	span, sizes := out.openSpan(answer, s.negligible())
	if len(sizes) > 0 {
		l.beside = sizes[0]
	}
	return front{span, !f.transpose && !s.symmetric}, l
}

// completed returns the core with the Nyström guess for its unknown corner,
// between the open directions, if A is or seems semidefinite.
func (s *space) completed(psd bool, reach float64) (core dense.Mat, guessed bool) {
	open := s.left.open
	if !s.symmetric || open.Cols == 0 || open.Cols == open.Rows {
		return s.core, false
	}
	closed := dense.FactorQR(open).QCols(open.Cols, open.Rows)
	answers := dense.Mul(s.core, closed)
	sign := 1.0
	if !psd && dense.Inner(closed, answers) < 0 {
		sign = -1
	}
	t := dense.TMul(closed, answers)
	t.Scale(sign)
	for j := range t.Rows {
		t.Set(j, j, t.At(j, j)+s.oracle.Floor()*s.largest)
	}
	r, definite := dense.Cholesky(t)
	if !definite {
		return s.core, false
	}
	factor := dense.TMul(open, answers)
	dense.SolveTriangularRight(r, factor, false)
	if !psd && factor.SumSquares() > reach*float64(open.Cols) {
		return s.core, false
	}
	factor = dense.Mul(open, factor)
	core = s.core.Clone()
	dense.Gemm(false, true, sign, factor, factor, 1, core)
	return core, true
}

// lift returns the model of A that a model of the core stands for.
func (s *space) lift(m *Model) *Model {
	if s.symmetric {
		return NewEigen(s.left.basis.Combine(m.u), m.s)
	}
	return NewSVD(s.left.basis.Combine(m.u), m.s, s.right.basis.Combine(m.v))
}
