package butterfly

import (
	"math"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// blockSketch is the answers of one block to a growing set of Gaussian probes,
// kept as Q·R.
type blockSketch struct {
	height int
	pieces []piece // Q is their product
	r      dense.Mat

	// miss estimates the squared norm of the block outside the range of Q.
	miss float64

	// spare is the share of the probes that found nothing well above miss. It is
	// near 0 where the spectrum decays quickly, and near 1 for a long flat tail.
	spare float64
}

// piece is the reflections that one batch of answers added, from a row on.
type piece struct {
	row int
	*dense.Householder
}

// extend adds the answers y.
func (b *blockSketch) extend(w *arena.Scratch, y dense.Mat) {
	y = w.Clone(y)
	b.rotate(y)
	had, width := b.r.Rows, b.r.Cols
	r := y.Field().New(min(y.Rows, width+y.Cols), width+y.Cols)
	r.Slice(0, had, 0, width).CopyFrom(b.r)
	r.Slice(0, had, width, r.Cols).CopyFrom(y.RowRange(0, had))
	if had < y.Rows {
		h := dense.FactorQR(y.RowRange(had, y.Rows))
		h.RInto(r.Slice(had, r.Rows, width, r.Cols))
		b.pieces = append(b.pieces, piece{had, h})
	}
	b.r, b.miss = r, leaveOneOut(w, r)
	const wellAbove = 4
	useful := 0
	for i := range r.Rows {
		if square(real(r.AtC(i, i))) > wellAbove*b.miss {
			useful++
		}
	}
	b.spare = 1 - float64(useful)/float64(r.Cols+1)
}

// expectedError returns about how much of the squared error of the recovered
// block is due to this sketch: few spare probes magnify what it misses.
func (b *blockSketch) expectedError() float64 { return b.miss / b.spare }

// damping returns the weight of a ridge that suits the sketch. For a flat tail it
// gives the least expected error. With a quick decay, the last probe has found
// most of what miss counts.
func (b *blockSketch) damping() float64 {
	return math.Sqrt(float64(b.r.Cols)*b.miss) * b.spare
}

// rotate replaces y by its product with the transpose of the square Q.
func (b *blockSketch) rotate(y dense.Mat) {
	for _, p := range b.pieces {
		p.ApplyQ(y.RowRange(p.row, y.Rows), true)
	}
}

// coordinates returns Qᴴ·x.
func (b *blockSketch) coordinates(w *arena.Scratch, x dense.Mat) dense.Mat {
	y := w.Clone(x)
	b.rotate(y)
	return y.RowRange(0, b.r.Rows)
}

// expand returns Q·c.
func (b *blockSketch) expand(w *arena.Scratch, c dense.Mat) dense.Mat {
	y := w.MatIn(b.r.Field()|c.Field(), b.height, c.Cols)
	y.RowRange(c.Rows, y.Rows).Zero()
	y.RowRange(0, c.Rows).CopyFrom(c)
	for i := len(b.pieces) - 1; i >= 0; i-- {
		b.pieces[i].ApplyQ(y.RowRange(b.pieces[i].row, y.Rows), false)
	}
	return y
}

// leaveOneOut returns the mean squared distance of a column of the triangle r
// from the span of the others. For the answers to Gaussian probes that estimates,
// without bias, what one probe fewer would miss.
func leaveOneOut(w *arena.Scratch, r dense.Mat) (mean float64) {
	norm := r.Norm()
	if r.Rows < r.Cols || norm == 0 {
		return 0
	}
	unit := w.Clone(r)
	for i := range r.Cols {
		if math.Abs(real(r.AtC(i, i))) < square(rounding)*norm {
			return 0
		}
	}
	unit.Scale(1 / norm)
	inverse := dense.InvertTriangular(unit)
	if inverse.Field() == dense.Complex {
		inverse = inverse.Abs()
	}
	for i := range r.Cols {
		// A row that overflows stands for a distance of zero.
		if length := dense.Dot(inverse.Row(i), inverse.Row(i)); length < math.Inf(1) {
			mean += 1 / length
		}
	}
	return mean * square(norm) / float64(r.Cols)
}

// sketchedTail estimates the squared distance of a block from the given rank, from
// its answers to Gaussian probes. In expectation it is not too high.
func sketchedTail(answers dense.Mat, rank int) float64 {
	return tail(dense.SingularValues(answers), rank) / float64(max(answers.Cols-rank, 1))
}

// nystrom returns the core C of the generalized Nyström approximation
//
//	Q·C·Q'ᴴ = (A·X)·(Yᴴ·A·X)⁺·(Aᴴ·Y)ᴴ
//
// of a block, from its sketches A·X = Q·R and Aᴴ·Y = Q'·R'. The pseudoinverse is
// damped by what the sketches miss, so neither needs more probes than the other.
func nystrom(w *arena.Scratch, right, left *blockSketch, y dense.Mat) dense.Mat {
	s, t := right.r.Cols, left.r.Cols
	cross := w.TMul(right.coordinates(w, y), right.r)
	norm := cross.Norm()
	if norm == 0 {
		return dense.New(right.r.Rows, left.r.Rows)
	}
	damping := max(right.damping(), left.damping(), rounding/10*norm)
	stack := w.MatIn(cross.Field(), t+s, s)
	stack.RowRange(0, t).CopyFrom(cross)
	stack.RowRange(t, t+s).Zero()
	for i := range s {
		stack.SetC(t+i, i, complex(damping, 0))
	}
	q, triangle, _ := w.QR(stack, s)
	// In this order the two ill-conditioned triangles cancel.
	r := w.Clone(right.r)
	dense.SolveTriangularRight(triangle, r, false)
	return w.Mul(r, w.Product(true, true, q.RowRange(0, t), left.r))
}
